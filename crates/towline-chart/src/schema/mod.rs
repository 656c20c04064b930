//! values.schema.json: JSON Schema from draft 4 to 2020-12, with Helm's choices where the drafts leave one.
//!
//! Patterns and URLs are Go's, `format` counts up to draft 7, and nothing is ever fetched.

mod address;
mod evaluate;
mod file;
mod format;
mod json;
mod link;
mod read;
mod rule;
mod subschema;
#[cfg(test)]
mod tests;
mod violation;

pub(crate) use file::SchemaFile;
use read::{Flaw, Reader};
use serde_json::Value;
use subschema::{Draft, Subschema};
use towline_diagnostic::{Diagnostic, Place, Result, Source};
use towline_yaml::Node;
pub use violation::{Step, Violation};

/// A compiled JSON Schema. Safe to share between threads.
pub struct Schema {
    name: String,
    /// The root comes first.
    subschemas: Vec<Subschema>,
}

impl Schema {
    pub fn compile(source: &Source) -> Result<Self> {
        let document: Value = parse(source)?;
        let subschemas = Reader::document(&document, Draft::NEWEST).and_then(Reader::link);
        let subschemas = subschemas.map_err(|flaw| explain(source, &document, flaw))?;
        Ok(Self { name: source.name().to_owned(), subschemas })
    }

    /// All that is wrong with the values, sorted by path; nothing if they are valid. It fails only past a limit.
    pub fn validate(&self, values: &Value) -> Result<Vec<Violation>> {
        evaluate::violations(&self.subschemas, values).map_err(|limit| {
            Diagnostic::error(format!("checking the values against {} {limit}", self.name))
                .with_help("simplify its `$ref`s, or pass --skip-schema-validation")
        })
    }
}

pub(crate) fn parse<T: serde::de::DeserializeOwned>(source: &Source) -> Result<T> {
    serde_json::from_str(source.text()).map_err(|error| {
        let at = source.line_span(error.line()).start + error.column().saturating_sub(1);
        let cause = error.to_string();
        Diagnostic::error("the schema is not valid JSON")
            .at(&source.place(at..at + 1), cause.split(" at line ").next().unwrap_or(""))
            .with_help("JSON has no comments, and no comma after the last item")
    })
}

fn explain(source: &Source, document: &Value, flaw: Flaw<'_>) -> Diagnostic {
    let name = source.name();
    let (error, at, cause) = match flaw {
        Flaw::Invalid(at, cause) => (
            Diagnostic::error(format!("{name} is no valid JSON Schema"))
                .with_help("mend the schema, or pass --skip-schema-validation"),
            at,
            cause,
        ),
        Flaw::Remote(at, url) => (
            Diagnostic::error(format!("{name} refers to {url}, which towline does not fetch"))
                .with_help("copy that schema into `$defs`, or pass --skip-schema-validation"),
            at,
            String::new(),
        ),
    };
    // JSON is YAML, near enough, and that reader keeps positions.
    let nodes = towline_yaml::parse(source).unwrap_or_default();
    match nodes.first().and_then(|node| place_of(at, document, node)) {
        Some(place) => error.at(place, cause),
        None => error.with_note(format!("{:.80} {cause}", at.to_string())),
    }
}

fn place_of<'a>(wanted: &Value, value: &Value, node: &'a Node) -> Option<&'a Place> {
    match value {
        _ if std::ptr::eq(wanted, value) => Some(&node.place),
        Value::Array(items) => {
            items.iter().zip(node.items()).find_map(|(item, node)| place_of(wanted, item, node))
        }
        Value::Object(entries) => (node.entries().iter().rev())
            .find_map(|entry| place_of(wanted, entries.get(&*entry.key)?, &entry.value)),
        _ => None,
    }
}
