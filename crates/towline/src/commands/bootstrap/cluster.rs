//! The few calls to the new cluster's API server, each bounded in time.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, ListParams, LogParams, Patch, PatchParams,
};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use towline_core::bootstrap::{Kind, name_of, namespace_of};
use towline_diagnostic::{Diagnostic, Result};

const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_LOG_LINES: i64 = 10_000;

pub(super) struct Cluster {
    client: Client,
    runtime: Runtime,
    pub(super) url: String,
}

#[derive(Debug)]
pub(super) enum Failure {
    /// No answer came.
    Unreachable(String),
    /// The same call may succeed later.
    Busy(String),
    NotFound(String),
    Refused(String),
}

pub(super) type Answer<T> = Result<T, Failure>;

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unreachable(cause)
        | Self::Busy(cause)
        | Self::NotFound(cause)
        | Self::Refused(cause)) = self;
        f.write_str(cause)
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else {
            let innermost =
                std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
                    error.source()
                })
                .last();
            return Self::Unreachable(innermost.map(ToString::to_string).unwrap_or_default());
        };
        match status.code {
            404 => Self::NotFound(status.message),
            408 | 409 | 429 | 500.. => Self::Busy(status.message),
            _ => Self::Refused(status.message),
        }
    }
}

/// Tries again for as long as that may help, and `patience` allows.
pub(super) fn retry<T>(patience: Duration, mut attempt: impl FnMut() -> Answer<T>) -> Answer<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(Failure::Unreachable(_) | Failure::Busy(_)) if start.elapsed() < patience => {
                std::thread::sleep(
                    (start.elapsed() / 4).clamp(Duration::from_millis(100), Duration::from_secs(2)),
                );
            }
            outcome => return outcome,
        }
    }
}

impl Cluster {
    /// Reads the kubeconfig, and makes no call yet.
    pub(super) fn new(kubeconfig: Option<&Path>) -> Result<Self> {
        let unusable = |cause: &dyn fmt::Display| {
            let name = kubeconfig.map_or("the default kubeconfig".into(), Path::to_string_lossy);
            // The parser's further lines quote the file, which holds a key.
            let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
            Diagnostic::error(format!("cannot use {name}: {cause}"))
                .with_help("pass an administrator's kubeconfig for the new cluster as --kubeconfig")
        };
        let file = kubeconfig
            .map_or_else(Kubeconfig::read, Kubeconfig::read_from)
            .map_err(|error| unusable(&error))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| unusable(&error))?;
        let config =
            runtime.block_on(Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()));
        let mut config = config.map_err(|error| unusable(&error))?;
        config.default_retry = false;
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = runtime
            .block_on(async { Client::try_from(config) })
            .map_err(|error| unusable(&error))?;
        Ok(Self { client, runtime, url })
    }

    pub(super) fn ping(&self) -> Answer<()> {
        self.call(self.client.apiserver_version()).map(drop)
    }

    /// The live object with the name and the namespace of `object`.
    pub(super) fn get(&self, kind: Kind, object: &Value) -> Answer<Option<Value>> {
        Ok(self.call(self.api_of(kind, object).get_opt(name_of(object)))?.map(|live| json!(live)))
    }

    pub(super) fn apply(&self, kind: Kind, object: &Value) -> Answer<()> {
        let params = PatchParams::apply("towline").force();
        self.call(self.api_of(kind, object).patch(name_of(object), &params, &Patch::Apply(object)))
            .map(drop)
    }

    /// What is gone already is fine.
    pub(super) fn delete(&self, kind: Kind, object: &Value) -> Answer<()> {
        match self
            .call(self.api_of(kind, object).delete(name_of(object), &DeleteParams::background()))
        {
            Ok(_) | Err(Failure::NotFound(_)) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    /// A kind that the cluster does not know has no objects.
    pub(super) fn list(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        labels: &str,
    ) -> Answer<Vec<Value>> {
        let complete = |live: DynamicObject| {
            let mut object = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": live.metadata});
            live.data
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| object[key] = value.clone());
            object
        };
        match self.call(self.api(kind, namespace).list(&ListParams::default().labels(labels))) {
            Ok(list) => Ok(list.into_iter().map(complete).collect()),
            Err(Failure::NotFound(_)) => Ok(Vec::new()),
            Err(failure) => Err(failure),
        }
    }

    pub(super) fn logs(&self, pod: &Value) -> Answer<String> {
        let pods =
            Api::<Pod>::namespaced(self.client.clone(), namespace_of(pod).unwrap_or_default());
        self.call(pods.logs(
            name_of(pod),
            &LogParams { tail_lines: Some(MAX_LOG_LINES), ..LogParams::default() },
        ))
    }

    fn api_of(&self, kind: Kind, object: &Value) -> Api<DynamicObject> {
        self.api(kind, namespace_of(object))
    }

    fn api(&self, kind: Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = kind.api_version.rsplit_once('/').unwrap_or(("", kind.api_version));
        let resource = ApiResource::from_gvk_with_plural(
            &kube::api::GroupVersionKind::gvk(group, version, kind.name),
            kind.plural,
        );
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }

    fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Answer<T> {
        let answer =
            self.runtime.block_on(async { tokio::time::timeout(CALL_TIMEOUT, request).await });
        Ok(answer
            .map_err(|_| Failure::Unreachable(format!("no answer within {CALL_TIMEOUT:?}")))??)
    }
}
