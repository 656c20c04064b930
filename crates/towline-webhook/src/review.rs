//! Answers an AdmissionReview. Every object is allowed; the only question is its patch.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use towline_core::function::{Mutated, Mutations};
use towline_core::input::json_has_at_most;
use towline_diagnostic::{Diagnostic, printable};
use towline_konnectivity::Invalid;

use crate::metrics::Verdict;

/// An API server may truncate a longer warning.
const MAX_WARNING_CHARS: usize = 256;
/// It drops warnings once they total 4,096 characters.
const MAX_WARNINGS: usize = 8;
/// A value takes two bytes in a request, and up to 1 kB in a review. Two reviews must fit into the chart's 512 MiB.
const MAX_VALUES: usize = 200_000;

/// Parsing the objects is most of the work, so each is parsed only when needed: as a `Value`, or else `IgnoredAny`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<New, Old> {
    api_version: String,
    request: Request<New, Old>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<New, Old> {
    uid: String,
    #[serde(default)]
    operation: String,
    #[serde(default)]
    resource: Resource,
    #[serde(default)]
    sub_resource: String,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    name: String,
    object: Option<New>,
    old_object: Option<Old>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    group: String,
    resource: String,
}

/// Formats as `daemonsets kube-system/agent`.
impl<New, Old> fmt::Display for Request<New, Old> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.resource.resource, self.namespace, self.name)
    }
}

/// The response to a review.
pub(crate) struct Answer {
    /// The AdmissionReview to send back.
    pub(crate) review: Value,
    pub(crate) verdict: Verdict,
    /// Why the object could not be changed, for the log.
    pub(crate) failures: Vec<Diagnostic>,
}

/// A JSON Patch, which may be empty, and its warnings.
#[derive(Default)]
struct Change {
    patch: json_patch::Patch,
    warnings: Vec<Diagnostic>,
}

/// Fails only if the body is not an AdmissionReview.
pub(crate) fn answer(mutations: &Mutations, body: &[u8]) -> serde_json::Result<Answer> {
    let parsed = match json_has_at_most(body, MAX_VALUES) {
        true => parse::<Value, IgnoredAny>(body).map_err(|error| error.to_string()),
        false => Err(format!("the request has more than {MAX_VALUES} values")),
    };
    match parsed {
        Ok(mut review) => {
            let change = change(mutations, &mut review.request, body);
            Ok(respond(&review, change))
        }
        // The object may be too large or nested too deeply, in a review that is otherwise valid.
        Err(cause) => {
            let error = Diagnostic::error(format!("cannot read it: {cause}"));
            Ok(respond(&parse::<IgnoredAny, IgnoredAny>(body)?, Err(error.into())))
        }
    }
}

fn parse<New: DeserializeOwned, Old: DeserializeOwned>(
    body: &[u8],
) -> serde_json::Result<Review<New, Old>> {
    serde_json::from_slice(body)
}

fn change(
    mutations: &Mutations,
    request: &mut Request<Value, IgnoredAny>,
    body: &[u8],
) -> Result<Change, Invalid> {
    let is_write = matches!(&*request.operation, "CREATE" | "UPDATE");
    let Some(object) = request.object.take().filter(|_| is_write) else {
        return Ok(Change::default());
    };
    if !object["metadata"].is_object() {
        return Err(Diagnostic::error("it has no metadata").into());
    }
    let object = prepared(object, &request.namespace);
    let Mutated { object: mutated, warnings } = match &*request.sub_resource {
        "" => mutations.apply(&object)?,
        "scale" => scaled(mutations, request, object.clone()),
        _ => return Ok(Change::default()),
    };
    if mutated == object {
        return Ok(Change::default());
    }
    if request.operation == "UPDATE" && is_immutable(&object) && !was_mutated(mutations, body) {
        return Ok(Change::default());
    }
    Ok(Change { patch: json_patch::diff(&object, &mutated), warnings })
}

/// Removes the managed fields, which are often half of an object, and fills in its namespace. The patch is computed
/// from the result, so it contains neither change.
fn prepared(mut object: Value, namespace: &str) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.shift_remove("managedFields");
        if !namespace.is_empty() {
            metadata.insert("namespace".to_owned(), namespace.into());
        }
    }
    object
}

/// Keeps `kubectl scale` and autoscalers from starting a paused workload.
fn scaled(
    mutations: &Mutations,
    request: &Request<Value, IgnoredAny>,
    mut scale: Value,
) -> Mutated {
    let kind = match (&*request.resource.group, &*request.resource.resource) {
        ("apps", "deployments") => "Deployment",
        ("apps", "statefulsets") => "StatefulSet",
        _ => "",
    };
    if let Some(replicas) = scale.pointer_mut("/spec/replicas")
        && mutations.pauses(kind, &request.namespace, &request.name)
    {
        *replicas = 0.into();
    }
    Mutated { object: scale, warnings: Vec::new() }
}

/// Whether the API server rejects an update that changes the fields that configs edit.
fn is_immutable(object: &Value) -> bool {
    matches!(
        (object["apiVersion"].as_str(), object["kind"].as_str()),
        (Some("v1"), Some("Pod")) | (Some("batch/v1"), Some("Job"))
    ) || object["immutable"] == true
}

/// Whether the stored object already has the changes. An immutable object must keep them if so, and cannot get them
/// if not.
fn was_mutated(mutations: &Mutations, body: &[u8]) -> bool {
    let Ok(Review { request, .. }) = parse::<IgnoredAny, Value>(body) else { return false };
    let old = request.old_object.map(|old| prepared(old, &request.namespace));
    old.is_some_and(|old| mutations.apply(&old).is_ok_and(|mutated| mutated.object == old))
}

fn respond<New, Old>(review: &Review<New, Old>, change: Result<Change, Invalid>) -> Answer {
    let request = &review.request;
    let mut response = json!({"uid": request.uid, "allowed": true});
    let (verdict, warnings) = match change {
        Ok(change) if change.patch.is_empty() => (Verdict::Unchanged, Vec::new()),
        Ok(Change { patch, warnings }) => {
            response["patchType"] = "JSONPatch".into();
            response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
            (Verdict::Patched, warnings)
        }
        Err(invalid) => {
            // Without its labels, which would quote the object and any secret in it.
            let failure = |error: Diagnostic| {
                let message = format!("{request} was admitted unchanged: {}", error.message());
                let warning = Diagnostic::warning(printable(&message));
                error.help().into_iter().fold(warning, Diagnostic::with_help)
            };
            (
                Verdict::Failed,
                invalid.into_errors().into_iter().take(MAX_WARNINGS).map(failure).collect(),
            )
        }
    };
    if !warnings.is_empty() {
        response["warnings"] = warnings.iter().take(MAX_WARNINGS).map(one_line).collect();
    }
    Answer {
        review: json!({"apiVersion": review.api_version, "kind": "AdmissionReview", "response": response}),
        verdict,
        failures: if verdict == Verdict::Failed { warnings } else { Vec::new() },
    }
}

/// A warning travels in an HTTP header, so the API server drops one with a control character.
fn one_line(warning: &Diagnostic) -> String {
    let help = warning.help().map(|help| format!("; {help}")).unwrap_or_default();
    printable(&format!("towline: {}{help}", warning.message()))
        .chars()
        .take(MAX_WARNING_CHARS)
        .collect()
}

#[cfg(test)]
mod tests;
