//! What a field that the schema lacks was meant to be.

use serde_json::Value;
use towline_diagnostic::Diagnostic;
use towline_yaml::Entry;

use super::join;
use crate::tunnel::json_schema;

pub(super) fn is_slip(typed: &str, meant: &str) -> bool {
    typed.len().abs_diff(meant.len()) <= 1
}

pub(super) fn unknown_field(
    entry: &Entry,
    guess: Option<&str>,
    schema: &Value,
    path: &str,
) -> Diagnostic {
    let key = entry.key.as_str();
    let spec = &json_schema()["properties"]["spec"];
    let elsewhere = home_of(key, spec, "spec").filter(|_| guess.is_none_or(|g| !is_slip(key, g)));
    let help = match (elsewhere, guess) {
        _ if path == "spec" && key == "spec" => "leave out `spec.`, where paths start".to_owned(),
        (Some(home), _) => format!("`{key}` belongs under `{home}`"),
        (None, Some(guess)) => format!("did you mean `{guess}`?"),
        (None, None) => {
            let known = schema["properties"].as_object().into_iter().flat_map(|map| map.keys());
            format!("the fields here are {}", known.cloned().collect::<Vec<_>>().join(", "))
        }
    };
    Diagnostic::error(format!("unknown field `{}`", join(path, key)))
        .at(&entry.key_place, "")
        .with_help(help)
}

/// The section that has a field of this name, for one that is indented wrongly.
fn home_of(key: &str, spec: &Value, path: &str) -> Option<String> {
    let sections = spec["properties"].as_object()?;
    if sections.contains_key(key) {
        return Some(path.to_owned());
    }
    let homes = sections.iter().filter(|(_, section)| section["properties"].get(key).is_some());
    let homes: Vec<String> = homes.map(|(name, _)| format!("{path}.{name}")).collect();
    (!homes.is_empty()).then(|| homes.join("` or `"))
}
