//! What Go's `encoding/json` writes differently from `serde_json`.

/// Escapes the characters of JSON text that are special in HTML and JavaScript, as Go does by default.
pub fn html_escaped(json: String) -> String {
    let escape = |json: String, c: char| json.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(json, escape)
}
