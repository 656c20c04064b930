//! Builds the JSON Schemas of towline's own kinds.

use serde_json::{Value, json};

/// A map with only these fields, each with its description.
pub fn object<const N: usize>(described: [(&str, &str, Value); N]) -> Value {
    // Not generic, so that the WebAssembly modules have one copy of it.
    fn describe(described: Vec<(&str, &str, Value)>) -> Value {
        let shapes = described
            .into_iter()
            .map(|(name, text, shape)| (name, with(json!({"description": text}), shape)));
        fields(&[], shapes.collect())
    }
    describe(described.into())
}

/// A map with only these fields.
pub fn fields(required: &[&str], shapes: Vec<(&str, Value)>) -> Value {
    let mut schema = json!({"type": "object", "additionalProperties": false});
    // `json!` would copy the whole subtree at each level.
    schema["properties"] = shapes.into_iter().collect();
    if required.is_empty() { schema } else { requiring(required, schema) }
}

/// Makes these fields of a map required.
pub fn requiring(names: &[&str], schema: Value) -> Value {
    with(schema, json!({"required": names}))
}

/// A list of at most `limit` items.
pub fn list_of(item: Value, limit: impl Into<u16>) -> Value {
    let mut schema = json!({"type": "array", "maxItems": limit.into()});
    schema["items"] = item;
    schema
}

/// Adds the keywords of `more`.
pub fn with(mut schema: Value, more: Value) -> Value {
    if let (Some(keywords), Value::Object(more)) = (schema.as_object_mut(), more) {
        keywords.extend(more);
    }
    schema
}

/// Any string.
pub fn string() -> Value {
    json!({"type": "string"})
}

/// `true` or `false`.
pub fn boolean() -> Value {
    json!({"type": "boolean"})
}

/// A string that matches a regex. `expected` describes it in errors.
pub fn pattern(pattern: &str, expected: &str) -> Value {
    json!({"type": "string", "pattern": pattern, "patternErrorMessage": expected})
}

/// One of these strings.
pub fn string_enum(values: &[&str]) -> Value {
    json!({"type": "string", "enum": values})
}
