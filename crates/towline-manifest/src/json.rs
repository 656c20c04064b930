//! Objects that arrive as values, such as those of an admission review. They have no formatting to preserve.

use std::slice;

use serde_json::Value;
use towline_diagnostic::Source;

use crate::Manifests;

impl Manifests {
    /// Wraps one object. Its text, and the text of every edit, is JSON with one object per line.
    pub fn from_value(name: &str, object: &Value) -> Self {
        let file = Self::read(&Source::new(name, lines(slice::from_ref(object))));
        Self { has_formatting: false, ..file }
    }
}

/// Writes each document that is not null on its own line, in JSON that is also valid YAML.
pub(crate) fn lines(documents: &[Value]) -> String {
    let present = documents.iter().filter(|document| !document.is_null());
    // A value always serializes, and this is faster than its `Display`.
    let line = |document| serde_json::to_string(document).unwrap_or_default();
    let mut text = present.map(line).collect::<Vec<_>>().join("\n");
    if !text.is_ascii() || text.contains('\x7f') {
        // JSON allows control characters and line separators in this range, which YAML rejects or folds.
        let escape = |c: char| match c {
            '\x7f'..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
            _ => c.to_string(),
        };
        text = text.chars().map(escape).collect();
    }
    text
}
