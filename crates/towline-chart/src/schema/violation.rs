//! From the validator's tree of errors to the few lines that a user needs.

use std::fmt;

use boon::{ErrorKind, InstanceToken, ValidationError};
use serde_json::Value;
use towline_diagnostic::nearest;

/// One way in which values break a schema. `Display` prints the path and the cause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Violation {
    /// The value at fault. For an unknown or a missing key, it ends in that key.
    pub path: Vec<Step>,
    /// Reads on from the path: "is required", "must be integer, not string".
    pub cause: String,
    pub help: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Violation {
    /// The path as `--set` takes it: `tolerations[0].key`.
    pub fn path_text(&self) -> String {
        let steps = self.path.iter().map(|step| match step {
            Step::Key(key) => format!(".{}", key.replace('.', "\\.")),
            Step::Index(index) => format!("[{index}]"),
        });
        let text: String = steps.collect();
        text.strip_prefix('.').unwrap_or(&text).to_owned()
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() { "the top level".to_owned() } else { self.path_text() };
        write!(f, "{path}: {}", self.cause)
    }
}

pub(super) fn list(error: &ValidationError<'_, '_>, schema: &Value) -> Vec<Violation> {
    let mut violations = collect(error, schema);
    violations.sort();
    violations.dedup();
    violations
}

fn collect(error: &ValidationError<'_, '_>, schema: &Value) -> Vec<Violation> {
    let violation = |key: Option<&str>, cause: String, help| {
        let steps = error.instance_location.tokens.iter().map(|token| match token {
            InstanceToken::Prop(key) => Step::Key(key.to_string()),
            InstanceToken::Item(index) => Step::Index(*index),
        });
        Violation { path: steps.chain(key.map(|key| Step::Key(key.into()))).collect(), cause, help }
    };
    match &error.kind {
        ErrorKind::Required { want } => {
            want.iter().map(|key| violation(Some(key), "is required".into(), None)).collect()
        }
        ErrorKind::AdditionalProperties { got } => (got.iter())
            .map(|key| {
                let help = suggest(key, error.schema_url, schema);
                violation(Some(key), "is not a known key".into(), help)
            })
            .collect(),
        ErrorKind::PropertyName { prop } => {
            vec![violation(Some(prop), "is not allowed as a key".into(), None)]
        }
        ErrorKind::AnyOf | ErrorKind::OneOf(None) if !error.causes.is_empty() => {
            closest_alternative(error, schema)
        }
        ErrorKind::Group
        | ErrorKind::Schema { .. }
        | ErrorKind::Reference { .. }
        | ErrorKind::AllOf
            if !error.causes.is_empty() =>
        {
            error.causes.iter().flat_map(|cause| collect(cause, schema)).collect()
        }
        kind => vec![violation(None, cause(kind), None)],
    }
}

/// Of alternatives that all fail, the user most likely meant one of the right type, and the one with fewest faults.
fn closest_alternative(error: &ValidationError<'_, '_>, schema: &Value) -> Vec<Violation> {
    let is_wrong_type = |alternative: &&ValidationError<'_, '_>| {
        let mut inner = *alternative;
        while let [only] = &inner.causes[..] {
            inner = only;
        }
        matches!(inner.kind, ErrorKind::Type { .. })
            && inner.instance_location.tokens.len() == error.instance_location.tokens.len()
    };
    let collect = |alternative| collect(alternative, schema);
    let of_right_type = error.causes.iter().filter(|alternative| !is_wrong_type(alternative));
    of_right_type.map(collect).min_by_key(Vec::len).unwrap_or_else(|| {
        let all = error.causes.iter().flat_map(collect);
        let joined = all.reduce(|mut joined, next| {
            let wanted = joined.cause.split(", not ").next().unwrap_or("");
            joined.cause = format!("{wanted} or {}", next.cause.trim_start_matches("must be "));
            joined
        });
        joined.into_iter().collect()
    })
}

fn cause(kind: &ErrorKind<'_, '_>) -> String {
    match kind {
        ErrorKind::Type { got, want } => {
            let wanted: Vec<String> = want.iter().map(|kind| kind.to_string()).collect();
            format!("must be {}, not {got}", wanted.join(" or "))
        }
        ErrorKind::Enum { want } => {
            let wanted: Vec<String> = want.iter().map(Value::to_string).collect();
            format!("must be one of {}", wanted.join(", "))
        }
        ErrorKind::Const { want } => format!("must be {want}"),
        ErrorKind::Pattern { want, .. } => format!("must match the pattern {want}"),
        ErrorKind::FalseSchema | ErrorKind::Not => "is not allowed here".into(),
        ErrorKind::OneOf(Some(_)) => "fits more than one of the schema's alternatives".into(),
        other => other.to_string(),
    }
}

fn suggest(key: &str, schema_url: &str, schema: &Value) -> Option<String> {
    let (_, pointer) = schema_url.split_once('#')?;
    let known = schema.pointer(&pointer.replace("%24", "$"))?.get("properties")?.as_object()?;
    nearest(key, known.keys().map(String::as_str)).map(|known| format!("did you mean `{known}`?"))
}
