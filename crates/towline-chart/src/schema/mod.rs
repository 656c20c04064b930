//! values.schema.json: JSON Schema from draft 4 to 2020-12, following Helm where the drafts allow a choice.
//!
//! Patterns and URLs use Go's syntax, `format` is enforced up to draft 7, and the host downloads remote references.

mod address;
mod draft;
mod evaluate;
mod format;
mod helm_message;
mod json;
mod read;
mod remote;
mod rule;
mod subschema;
#[cfg(test)]
mod tests;
mod violation;

use std::fmt;
use std::sync::{Arc, OnceLock};

use draft::Draft;
use read::{Reader, SchemaError};
pub use remote::Downloader;
use remote::RemoteDocuments;
use serde_json::Value;
use subschema::Subschema;
use towline_diagnostic::{Diagnostic, Place, Result, Source};
use towline_yaml::Node;
pub use violation::Violation;

use crate::File;
use crate::budget::limit_error;

/// A compiled JSON Schema. Safe to share between threads.
pub struct Schema {
    name: String,
    /// The root comes first.
    subschemas: Vec<Subschema>,
}

impl Schema {
    /// Parses and checks a schema, and resolves its references.
    pub fn compile(source: &Source) -> Result<Self> {
        Self::compile_with(source, None)
    }

    fn compile_with(source: &Source, download: Option<&Downloader>) -> Result<Self> {
        let remote = download.map(RemoteDocuments::new);
        let document: Value = parse(source)?;
        let subschemas = Reader::document(&document, Draft::NEWEST)
            .and_then(|reader| reader.with_remote(remote.as_ref()).link());
        let subschemas = subschemas.map_err(|error| {
            let mut fetched = remote.iter().flat_map(RemoteDocuments::fetched);
            match fetched.find(|(_, document)| contains(document, error.at())) {
                Some((source, document)) => explain(source, document, error),
                None => explain(source, &document, error),
            }
        })?;
        Ok(Self { name: source.name().to_owned(), subschemas })
    }

    /// Fails if it refers to a URN that it does not define.
    pub(crate) fn check_urns(&self) -> Result<()> {
        let Some(urn) = self.subschemas.iter().find_map(|it| it.unknown_urn.as_ref()) else {
            return Ok(());
        };
        Err(Diagnostic::error(format!("{} refers to {urn}, which is not defined", self.name))
            .with_help("copy that schema into `$defs`, or pass --skip-schema-validation"))
    }

    /// Returns every violation, sorted by path. Fails only if validation exceeds a limit.
    pub fn validate(&self, values: &Value) -> Result<Vec<Violation>> {
        evaluate::violations(&self.subschemas, values).map_err(|limit| {
            limit_error(format!("validating the values against {} {limit}", self.name))
                .with_help("simplify its `$ref`s, or pass --skip-schema-validation")
        })
    }
}

/// A chart's values.schema.json. It is compiled once for all clones, and only on first use, because the schema of a
/// disabled subchart may be invalid.
#[derive(Clone)]
pub(crate) struct SchemaFile {
    pub(crate) file: File,
    pub(crate) download: Option<Downloader>,
    compiled: Arc<OnceLock<Result<Schema>>>,
    with_downloads: Arc<OnceLock<Result<Schema>>>,
}

impl SchemaFile {
    pub(crate) fn new(file: File) -> Self {
        Self { file, download: None, compiled: Arc::default(), with_downloads: Arc::default() }
    }

    /// Compiles the schema without downloads, since it may belong to a disabled subchart.
    pub(crate) fn prepare(&self, origin: &str) -> &Result<Schema> {
        self.compiled.get_or_init(|| Schema::compile(&self.file.source(origin)?))
    }

    pub(crate) fn compiled(&self, origin: &str) -> Result<&Schema> {
        let compile = || Schema::compile_with(&self.file.source(origin)?, self.download.as_ref());
        let compiled = match self.prepare(origin) {
            Err(_) if self.download.is_some() => self.with_downloads.get_or_init(compile),
            compiled => compiled,
        };
        compiled.as_ref().map_err(Clone::clone)
    }
}

impl fmt::Debug for SchemaFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.fmt(f)
    }
}

pub(crate) fn parse<T: serde::de::DeserializeOwned>(source: &Source) -> Result<T> {
    serde_json::from_str(source.text()).map_err(|error| {
        let at = source.line_span(error.line()).start + error.column().saturating_sub(1);
        let cause = error.to_string();
        let help = match source.text().trim_start().chars().next() {
            None => "write `{}` for a schema that accepts all values, or remove the file",
            Some('`') => "remove the Markdown code fence",
            Some(_) => "JSON does not allow comments or trailing commas",
        };
        Diagnostic::error("the schema is not valid JSON")
            .at(&source.place(at..at + 1), cause.split(" at line ").next().unwrap_or(""))
            .with_help(help)
    })
}

fn explain(source: &Source, document: &Value, error: SchemaError<'_>) -> Diagnostic {
    let name = source.name();
    let (at, cause, message, fix) = match error {
        SchemaError::Invalid(at, cause) => {
            (at, cause, format!("{name} is not a valid JSON Schema"), "fix the schema")
        }
        SchemaError::Remote(at, url) => {
            let message = format!("{name} refers to {url}, which towline does not fetch");
            let cause = "only the native towline downloads, and only a `$ref` to an HTTP URL";
            (at, cause.to_owned(), message, "copy that schema into `$defs`")
        }
        SchemaError::Download(at, error) => {
            let message =
                format!("cannot load a schema that {name} refers to: {}", error.message());
            (at, String::new(), message, "check the URL, copy that schema into `$defs`")
        }
    };
    let help = format!("{fix}, or pass --skip-schema-validation");
    let error = Diagnostic::error(message).with_help(help);
    // The YAML parser keeps positions, and accepts nearly all JSON.
    let nodes = towline_yaml::parse(source).unwrap_or_default();
    match nodes.first().and_then(|node| place_of(at, document, node)) {
        Some(place) => error.at(place, cause),
        None => error.with_note(format!("{:.80} {cause}", at.to_string())),
    }
}

fn contains(value: &Value, wanted: &Value) -> bool {
    let entries = value.as_object().into_iter().flat_map(|entries| entries.values());
    let mut children = entries.chain(value.as_array().into_iter().flatten());
    std::ptr::eq(value, wanted) || children.any(|child| contains(child, wanted))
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
