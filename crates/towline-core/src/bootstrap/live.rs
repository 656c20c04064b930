//! Objects as the cluster has them.

use serde_json::{Value, json};
use towline_diagnostic::Diagnostic;

use super::Kind;
use super::objects::{OWNER_LABEL, POD_SECURITY};

/// What the cluster has under the name of an object that `up` wants.
pub enum Standing {
    /// Nothing, or what `up` made.
    Own,
    /// A namespace that is used as it is, with what to say about that.
    Borrowed(Diagnostic),
    /// Something that is being deleted, with the reason to wait.
    Leaving(String),
    /// Someone else's, with the reason to stop.
    Taken(String),
}

impl Standing {
    pub fn of(kind: Kind, wanted: &Value, live: Option<&Value>) -> Self {
        let Some(live) = live else { return Self::Own };
        let name = describe(kind, wanted);
        let owner = |object: &Value| object["metadata"]["labels"][OWNER_LABEL].clone();
        if live["metadata"]["deletionTimestamp"].is_string() {
            Self::Leaving(format!("{name} is still being deleted"))
        } else if owner(live) == owner(wanted) {
            Self::Own
        } else if kind.name == "Namespace" {
            Self::Borrowed(borrowed_namespace(live, wanted))
        } else {
            Self::Taken(format!("{name} exists, and `bootstrap up` did not make it"))
        }
    }
}

fn borrowed_namespace(live: &Value, wanted: &Value) -> Diagnostic {
    let name = name_of(live);
    match pod_security_of(wanted).filter(|level| pod_security_of(live) != Some(level)) {
        Some(level) => Diagnostic::warning(format!(
            "the namespace {name} was there already, so its labels are left alone"
        ))
        .with_help(format!(
            "agents on the host's network need the Pod Security level {level} there"
        )),
        None => Diagnostic::note(format!(
            "the namespace {name} was there already, so `bootstrap down` will leave it"
        )),
    }
}

/// The Pod Security level that a namespace enforces.
fn pod_security_of(namespace: &Value) -> Option<&str> {
    namespace["metadata"]["labels"][format!("{POD_SECURITY}/enforce")].as_str()
}

/// The selector of the objects of one bootstrap tunnel, or of any.
pub fn owned_by(tunnel: Option<&str>) -> String {
    tunnel.map_or(OWNER_LABEL.to_owned(), |name| format!("{OWNER_LABEL}={name}"))
}

/// The selector of a workload's pods; `None` for any other object.
pub fn pods_of(workload: &Value) -> Option<String> {
    workload["spec"].get("template")?;
    let labels = workload["spec"]["selector"]["matchLabels"].as_object()?.iter();
    let pairs = labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default()));
    Some(pairs.collect::<Vec<_>>().join(","))
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str()
}

/// `Kind namespace/name`
pub fn describe(kind: Kind, object: &Value) -> String {
    match namespace_of(object) {
        Some(namespace) => format!("{} {namespace}/{}", kind.name, name_of(object)),
        None => format!("{} {}", kind.name, name_of(object)),
    }
}

/// Fit to be attached to a report: of a Secret's values, only certificates stay.
pub fn without_keys(mut object: Value) -> Value {
    let is_secret = object["kind"] == "Secret";
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.shift_remove("managedFields");
        // kubectl keeps a copy of the whole object in one.
        metadata.retain(|field, _| !is_secret || field != "annotations");
    }
    let values = object.get_mut("data").and_then(Value::as_object_mut).filter(|_| is_secret);
    values
        .into_iter()
        .flatten()
        .filter(|(key, _)| !key.ends_with(".crt"))
        .for_each(|(_, value)| *value = json!(""));
    object
}
