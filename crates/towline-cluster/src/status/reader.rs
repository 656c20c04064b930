//! Reads from one API server until a deadline. It can send nothing but `GET`.

use std::time::{Duration, Instant};

use kube::Config;
use serde_json::Value;
use towline_core::bootstrap::{Kind, name_of, namespace_of};
use towline_diagnostic::{Result, Source};
use towline_go::url::{self, Part};
use towline_manifest::Manifests;
use towline_tunnel_check::status::redact_secret;

use crate::client::{CALL_TIMEOUT, Cluster, GetError};
use crate::connection::{Connection, unusable};

/// For an address that may drop every packet.
pub(super) const SHORT_TIMEOUT: Duration = Duration::from_secs(5);

const PAGE_SIZE: &str = "500";

pub(super) struct Reader {
    /// The context's name, which starts the names of its objects in findings.
    pub(super) name: String,
    pub(super) config: Config,
    cluster: Cluster,
    deadline: Instant,
}

impl Reader {
    /// Reads the kubeconfig, but does not connect yet. `flag` is the one that selects the context.
    pub(super) fn new(connection: &Connection, flag: &str, deadline: Instant) -> Result<Self> {
        let config = connection.config(flag)?;
        let cluster = Cluster::from_config(config.clone()).map_err(unusable)?;
        let name = connection.context_name().unwrap_or_else(|| "cluster".to_owned());
        Ok(Self { name, config, cluster, deadline })
    }

    /// The same cluster and user, with other settings.
    pub(super) fn with(&self, config: Config) -> Option<Self> {
        let cluster = Cluster::from_config(config.clone()).ok()?;
        Some(Self { name: self.name.clone(), config, cluster, deadline: self.deadline })
    }

    pub(super) fn url(&self) -> &str {
        &self.cluster.url
    }

    /// Reads paths at the same time. A quarter of the remaining time is left for whatever comes next.
    pub(super) fn get_each(
        &self,
        paths: &[String],
        timeout: Duration,
    ) -> Vec<Result<String, GetError>> {
        let reserve = self.deadline.saturating_duration_since(Instant::now()) / 4;
        self.cluster.get_each(paths, timeout, self.deadline - reserve)
    }

    pub(super) fn text(&self, path: &str, timeout: Duration) -> Result<String, GetError> {
        let mut responses = self.get_each(&[path.to_owned()], timeout);
        responses.pop().unwrap_or(Err(GetError::TimedOut(Duration::ZERO)))
    }

    fn json(&self, path: &str) -> Result<Value, GetError> {
        let value =
            serde_json::from_str(&self.text(path, CALL_TIMEOUT)?).ok().filter(Value::is_object);
        value.ok_or_else(|| GetError::Transport("the response is not a JSON object".to_owned()))
    }

    /// Returns `None` if the object does not exist.
    pub(super) fn get(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, GetError> {
        match self.json(&format!("{}/{}", collection(kind, Some(namespace)), escape(name))) {
            Err(GetError::Status(404, _)) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Lists objects page by page, and keeps what `convert` makes of each.
    pub(super) fn list_as<T>(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        filter: &[(&str, &str)],
        convert: impl Fn(Value) -> Option<T>,
    ) -> Result<Vec<T>, GetError> {
        let (mut found, mut next) = (Vec::new(), String::new());
        loop {
            let parameters =
                query(&[filter, &[("limit", PAGE_SIZE), ("continue", &next)]].concat());
            let mut page = self.json(&format!("{}?{parameters}", collection(kind, namespace)))?;
            let items = page["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
            for mut item in items {
                // The API server omits the type of a list's items.
                let Some(fields) = item.as_object_mut() else { continue };
                fields.shift_insert(0, "kind".to_owned(), kind.name.into());
                fields.shift_insert(0, "apiVersion".to_owned(), kind.api_version.into());
                found.extend(convert(item));
            }
            match page["metadata"]["continue"].as_str() {
                Some(token) if !token.is_empty() => next = token.to_owned(),
                _ => return Ok(found),
            }
        }
    }

    pub(super) fn list(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        filter: &[(&str, &str)],
    ) -> Result<Vec<Manifests>, GetError> {
        self.list_as(kind, namespace, filter, |object| Some(self.manifests(object)))
    }

    /// Makes an object a file of its own, named as in `roma/kube-system/daemonset/konnectivity-agent`.
    pub(super) fn manifests(&self, mut object: Value) -> Manifests {
        let kind = object["kind"].as_str().unwrap_or_default().to_lowercase();
        let path = [Some(&*self.name), namespace_of(&object), Some(&kind), Some(name_of(&object))];
        let name = path.into_iter().flatten().collect::<Vec<_>>().join("/");
        if kind == "secret" {
            object = redact_secret(&object);
        } else if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.shift_remove("managedFields");
        }
        let text = towline_yaml::to_string(&object).unwrap_or_else(|_| object.to_string());
        Manifests::read(&Source::new(name, text))
    }
}

pub(super) fn collection(kind: Kind, namespace: Option<&str>) -> String {
    let root = if kind.api_version.contains('/') { "apis" } else { "api" };
    let scope = namespace.map(|it| format!("/namespaces/{}", escape(it))).unwrap_or_default();
    format!("/{root}/{}{scope}/{}", kind.api_version, kind.plural)
}

pub(super) fn query(parameters: &[(&str, &str)]) -> String {
    let pairs = parameters.iter().map(|(key, value)| format!("{key}={}", escape(value)));
    pairs.collect::<Vec<_>>().join("&")
}

/// Encodes a name or a parameter.
pub(super) fn escape(text: &str) -> String {
    String::from_utf8_lossy(&url::escape(text.as_bytes(), Part::Query)).into_owned()
}
