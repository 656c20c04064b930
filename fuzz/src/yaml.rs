//! Reading YAML, and reading back what the two writers make of it.

use serde_json::Value;
use towline_chart::Values;
use towline_diagnostic::{Result, Source};
use towline_yaml::Node;

use super::accepted;

pub(super) fn meaning(text: &str) -> Result<Vec<Value>> {
    Ok(towline_yaml::parse(&Source::new("f", text))?.iter().map(Node::to_json).collect())
}

/// The input is a file.
pub fn yaml_read(input: &[u8]) -> bool {
    let Some(source) = accepted(Source::decode("f", input.to_vec())) else { return false };
    assert_eq!(source.encode(source.text()), input);
    accepted(Values::from_yaml(&source));
    let Some(documents) = accepted(meaning(source.text())) else { return false };
    for document in documents {
        let document = serde_json::json!({"in": document});
        let written = towline_yaml::to_string(&document).unwrap();
        assert_reads_back(&written, &document);
        if let Ok(written) = towline_yaml::helm::to_string(&document)
            && !helm_changes(&document)
        {
            assert_reads_back(&written, &document);
        }
    }
    true
}

/// Numbers are compared as Helm holds them, as floats.
fn assert_reads_back(written: &str, document: &Value) {
    match meaning(written) {
        Err(error) if error.message().contains("levels deep") => {}
        read => assert_eq!(
            read.unwrap().iter().map(|read| Values::from_json(read).to_json()).collect::<Vec<_>>(),
            [Values::from_json(document).to_json()],
            "{written}"
        ),
    }
}

/// Helm's `toYaml` folds a NEL as a line break and leaves the key `<<` unquoted, so ours does too.
fn helm_changes(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\u{85}'),
        Value::Array(items) => items.iter().any(helm_changes),
        Value::Object(map) => map.contains_key("<<") || map.values().any(helm_changes),
        _ => false,
    }
}
