//! A small blocking Kubernetes client, in which every call has a timeout.

use std::error::Error;
use std::time::{Duration, Instant};
use std::{fmt, iter, thread};

use futures_util::{AsyncReadExt, StreamExt, io, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, ListParams, LogParams, Patch, PatchParams,
};
use kube::{Client, Config};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use towline_core::bootstrap::{Kind, name_of, namespace_of};
use towline_diagnostic::Result;

pub(crate) const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_LOG_LINES: i64 = 10_000;
const MAX_RESPONSE_BYTES: u64 = 128 << 20;
const MAX_MESSAGE_BYTES: usize = 1000;
const PARALLEL_CALLS: usize = 8;
/// For requests that may each hang until their timeout.
const PARALLEL_READS: usize = 32;

pub(crate) const PODS: Kind = Kind::new("v1", "Pod", "pods");
pub(crate) const EVENTS: Kind = Kind::new("v1", "Event", "events");

pub(crate) struct Cluster {
    client: Client,
    runtime: Runtime,
    pub(crate) url: String,
}

#[derive(Debug)]
pub(crate) enum ApiError {
    /// The same call may succeed later, for example because the API server did not respond.
    Retryable(String),
    NotFound(String),
    Rejected(String),
}

pub(crate) type ApiResult<T> = Result<T, ApiError>;

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Retryable(cause) | Self::NotFound(cause) | Self::Rejected(cause)) = self;
        f.write_str(cause)
    }
}

/// Why a `GET` failed, for callers that must tell the API server's answers apart.
#[derive(Debug)]
pub(crate) enum GetError {
    Status(u16, String),
    Transport(String),
    /// Has the time that it was given.
    TimedOut(Duration),
}

impl fmt::Display for GetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(_, message) | Self::Transport(message) => {
                f.write_str(message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].trim())
            }
            Self::TimedOut(waited) => write!(f, "no response within {:.1}s", waited.as_secs_f64()),
        }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else {
            let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
            return Self::Retryable(causes.last().map(ToString::to_string).unwrap_or_default());
        };
        match status.code {
            404 => Self::NotFound(status.message),
            408 | 409 | 429 | 500.. => Self::Retryable(status.message),
            _ => Self::Rejected(status.message),
        }
    }
}

/// Retries transient errors until `timeout` has passed.
pub(crate) fn retry<T>(
    timeout: Duration,
    mut attempt: impl FnMut() -> ApiResult<T>,
) -> ApiResult<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(ApiError::Retryable(_)) if start.elapsed() < timeout => {
                let pause = start.elapsed() / 4;
                thread::sleep(pause.clamp(Duration::from_millis(100), Duration::from_secs(2)));
            }
            result => return result,
        }
    }
}

impl Cluster {
    /// Does not connect yet.
    pub(crate) fn from_config(mut config: Config) -> Result<Self, Box<dyn Error>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        config.default_retry = false;
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = runtime.block_on(async { Client::try_from(config) })?;
        Ok(Self { client, runtime, url })
    }

    pub(crate) fn ping(&self) -> ApiResult<()> {
        self.call(self.client.apiserver_version()).map(drop)
    }

    /// Gets the live object with the same name and namespace as `object`.
    pub(crate) fn get(&self, kind: Kind, object: &Value) -> ApiResult<Option<Value>> {
        Ok(self.call(self.api_of(kind, object).get_opt(name_of(object)))?.map(|live| json!(live)))
    }

    pub(crate) fn apply(&self, kind: Kind, object: &Value) -> ApiResult<()> {
        let params = PatchParams::apply("towline").force();
        self.call(self.api_of(kind, object).patch(name_of(object), &params, &Patch::Apply(object)))
            .map(drop)
    }

    /// Succeeds if the object is already gone.
    pub(crate) fn delete(&self, kind: Kind, object: &Value) -> ApiResult<()> {
        let params = DeleteParams::background();
        match self.call(self.api_of(kind, object).delete(name_of(object), &params)) {
            Ok(_) | Err(ApiError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Returns no objects if the cluster does not have this kind.
    pub(crate) fn list(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        labels: &str,
    ) -> ApiResult<Vec<Value>> {
        let complete = |live: DynamicObject| {
            let mut object = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": live.metadata});
            for (key, value) in live.data.as_object().into_iter().flatten() {
                object[key] = value.clone();
            }
            object
        };
        match self.call(self.api(kind, namespace).list(&ListParams::default().labels(labels))) {
            Ok(list) => Ok(list.into_iter().map(complete).collect()),
            Err(ApiError::NotFound(_)) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn logs(&self, pod: &Value) -> ApiResult<String> {
        let namespace = namespace_of(pod).unwrap_or_default();
        let pods = Api::<Pod>::namespaced(self.client.clone(), namespace);
        let params = LogParams { tail_lines: Some(MAX_LOG_LINES), ..LogParams::default() };
        self.call(pods.logs(name_of(pod), &params))
    }

    /// Reads any path, which must be percent-encoded.
    pub(crate) fn get_json(&self, path: &str) -> ApiResult<Value> {
        self.runtime.block_on(self.json_at(path))
    }

    /// Reads several paths at a time. The results are in the same order.
    pub(crate) fn get_each_json(&self, paths: &[String]) -> Vec<ApiResult<Value>> {
        let calls = stream::iter(paths).map(|path| self.json_at(path));
        self.runtime.block_on(calls.buffered(PARALLEL_CALLS).collect())
    }

    /// Reads paths as text, many at a time. Each may take `timeout`, and none goes past `deadline`.
    pub(crate) fn get_each(
        &self,
        paths: &[String],
        timeout: Duration,
        deadline: Instant,
    ) -> Vec<Result<String, GetError>> {
        let calls = stream::iter(paths).map(|path| async move {
            let timeout = timeout.min(deadline.saturating_duration_since(Instant::now()));
            let response = tokio::time::timeout(timeout, self.bytes_at(path)).await;
            match response.map_err(|_| GetError::TimedOut(timeout))? {
                Ok(Some(bytes)) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
                Ok(None) => Err(GetError::Transport(too_large())),
                Err(kube::Error::Api(status)) => Err(GetError::Status(status.code, status.message)),
                Err(error) => Err(GetError::Transport(ApiError::from(error).to_string())),
            }
        });
        self.runtime.block_on(calls.buffered(PARALLEL_READS).collect())
    }

    async fn json_at(&self, path: &str) -> ApiResult<Value> {
        let bytes = with_timeout(self.bytes_at(path)).await?;
        serde_json::from_slice(&bytes.ok_or_else(|| ApiError::Rejected(too_large()))?)
            .map_err(|cause| ApiError::Retryable(format!("the response is not JSON: {cause}")))
    }

    /// Returns `None` if the response exceeds the limit.
    async fn bytes_at(&self, path: &str) -> kube::Result<Option<Vec<u8>>> {
        let body = loop {
            let request = http::Request::get(path).body(Vec::new());
            match self.client.request_stream(request.map_err(kube::Error::HttpError)?).await {
                Err(kube::Error::Api(status)) if status.code == 429 => {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                body => break body?,
            }
        };
        let mut bytes = Vec::new();
        let length = io::copy_buf(body.take(MAX_RESPONSE_BYTES + 1), &mut bytes).await;
        Ok((length.map_err(kube::Error::ReadEvents)? <= MAX_RESPONSE_BYTES).then_some(bytes))
    }

    fn api_of(&self, kind: Kind, object: &Value) -> Api<DynamicObject> {
        self.api(kind, namespace_of(object))
    }

    fn api(&self, kind: Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = kind.api_version.rsplit_once('/').unwrap_or(("", kind.api_version));
        let gvk = kube::api::GroupVersionKind::gvk(group, version, kind.name);
        let resource = ApiResource::from_gvk_with_plural(&gvk, kind.plural);
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }

    fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> ApiResult<T> {
        self.runtime.block_on(with_timeout(request))
    }
}

async fn with_timeout<T>(request: impl Future<Output = kube::Result<T>>) -> ApiResult<T> {
    let timed_out = |_| ApiError::Retryable(format!("no response within {CALL_TIMEOUT:?}"));
    Ok(tokio::time::timeout(CALL_TIMEOUT, request).await.map_err(timed_out)??)
}

fn too_large() -> String {
    format!("the response exceeds the limit of {} MiB", MAX_RESPONSE_BYTES >> 20)
}
