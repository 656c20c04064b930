//! values.schema.json.

mod effort;
mod file;
mod violation;

use std::error::Error;

use boon::{CompileError, Compiler, SchemaIndex, Schemas, UrlLoader};
pub(crate) use file::SchemaFile;
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_template::go;
pub use violation::{Step, Violation};

/// The address that Helm gives the schema, against which a relative `$ref` is resolved.
const URL: &str = "file:///values.schema.json";

/// A compiled JSON Schema. Safe to share between threads.
pub struct Schema {
    document: Value,
    compiled: Schemas,
    root: SchemaIndex,
}

impl Schema {
    pub fn compile(source: &Source) -> Result<Self> {
        let document: Value = parse(source)?;
        effort::check(source.name(), &document)?;
        // Patterns stay as written where they can, since messages quote them.
        let (compiled, root) = compile(&document)
            .or_else(|_| compile(&with_go_patterns(&document)))
            .map_err(|error| explain(source, &error))?;
        Ok(Self { document, compiled, root })
    }

    /// All that is wrong with the values, sorted by path; nothing if they are valid.
    pub fn validate(&self, values: &Value) -> Vec<Violation> {
        match self.compiled.validate(values, self.root) {
            Ok(()) => Vec::new(),
            Err(error) => violation::list(&error, &self.document),
        }
    }
}

fn compile(document: &Value) -> Result<(Schemas, SchemaIndex), Box<CompileError>> {
    let (mut compiler, mut compiled) = (Compiler::new(), Schemas::new());
    compiler.use_loader(Box::new(Offline));
    compiler.add_resource(URL, document.clone())?;
    let root = compile_from_below(&mut compiler, &mut compiled, document, format!("{URL}#"))?;
    Ok((compiled, root))
}

/// Helm reads patterns in Go's syntax, which allows more than the validator's: `{{` for two braces, or `[\w-.]`.
fn with_go_patterns(schema: &Value) -> Value {
    let translate =
        |pattern: &str| go::regex::translate(pattern).unwrap_or_else(|_| pattern.to_owned());
    let entry = |key: &str, value: &Value| match (key, value) {
        ("pattern", Value::String(pattern)) => translate(pattern).into(),
        ("patternProperties", Value::Object(entries)) => entries
            .iter()
            .map(|(pattern, inner)| (translate(pattern), with_go_patterns(inner)))
            .collect(),
        ("const" | "enum", _) => value.clone(),
        _ => with_go_patterns(value),
    };
    match schema {
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| (key, entry(key, value))).collect()
        }
        Value::Array(items) => items.iter().map(with_go_patterns).collect(),
        other => other.clone(),
    }
}

/// The time of one call to the compiler is quadratic in the subschemas that are new to it.
fn compile_from_below(
    compiler: &mut Compiler,
    compiled: &mut Schemas,
    schema: &Value,
    url: String,
) -> Result<SchemaIndex, Box<CompileError>> {
    // Up to draft 7, what stands beside a reference does not count.
    let properties = schema["properties"].as_object().filter(|_| schema.get("$ref").is_none());
    for (key, inner) in properties.into_iter().flatten() {
        if inner.get("properties").is_some() && key.bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            compile_from_below(compiler, compiled, inner, format!("{url}/properties/{key}"))?;
        }
    }
    Ok(compiler.compile(&url, compiled)?)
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

struct Offline;

impl UrlLoader for Offline {
    fn load(&self, url: &str) -> Result<Value, Box<dyn Error>> {
        // Helm lets anything pass for a URN.
        if url.starts_with("urn:") { Ok(Value::Bool(true)) } else { Err("not loaded".into()) }
    }
}

fn explain(source: &Source, error: &CompileError) -> Diagnostic {
    let name = source.name();
    match error {
        CompileError::LoadUrlError { url, .. } | CompileError::UnsupportedUrlScheme { url } => {
            let error =
                Diagnostic::error(format!("{name} refers to {url}, which towline does not fetch"))
                    .with_help("copy that schema into `$defs`, or pass --skip-schema-validation");
            let written = url.trim_start_matches("file:///");
            match source.text().find(written) {
                Some(at) => error.at(&source.place(at..at + written.len()), ""),
                None => error,
            }
        }
        CompileError::ValidationError { src, .. } => {
            let error = Diagnostic::error(format!("{name} is no valid JSON Schema"));
            let violations = violation::list(src, &Value::Null);
            violations.iter().fold(error, |error, violation| error.with_note(violation.to_string()))
        }
        other => Diagnostic::error(format!("{name} is no valid JSON Schema"))
            .with_note(format!("{other:#}").replace(URL, "")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn compile(schema: &Value) -> Result<Schema> {
        Schema::compile(&Source::new("values.schema.json", schema.to_string()))
    }

    #[test]
    fn each_failure_has_its_path_and_cause() {
        let schema = json!({"required": ["host"], "additionalProperties": false, "properties": {
            "kind": {"enum": ["DaemonSet", "Deployment"]},
            "replicas": {"type": "integer"},
            "ports": {"items": {"anyOf": [{"type": "string"}, {"type": "integer", "minimum": 1}]}},
        }});
        let values = json!({"kind": "daemonset", "replica": 1, "replicas": "2", "ports": [1, 0]});
        let violations = compile(&schema).unwrap().validate(&values);
        assert_eq!(
            violations.iter().map(ToString::to_string).collect::<Vec<_>>(),
            [
                "host: is required",
                r#"kind: must be one of "DaemonSet", "Deployment""#,
                "ports[1]: must be >=1, but got 0",
                "replica: is not a known key",
                "replicas: must be integer, not string",
            ]
        );
        assert_eq!(violations[3].help.as_deref(), Some("did you mean `replicas`?"));
    }

    #[test]
    fn references_that_multiply_or_never_end_are_refused() {
        for (count, copies) in [(40, 2), (5000, 1)] {
            let link = |n: usize| vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); copies];
            let chain: Value =
                (0..count).map(|n| (n.to_string(), json!({"allOf": link(n)}))).collect();
            let error = compile(&json!({"$ref": "#/$defs/0", "$defs": chain})).err().unwrap();
            assert!(error.message().contains("limit"), "{error}");
        }
    }

    #[test]
    fn a_pattern_in_gos_syntax_is_understood() {
        let schema = compile(&json!({"items": {"pattern": r"^{{[\w-.]+}}$"}})).unwrap();
        let violations = schema.validate(&json!(["{{a-b.c}}", "a"]));
        assert_eq!(violations.iter().map(Violation::path_text).collect::<Vec<_>>(), ["[1]"]);
    }

    #[test]
    fn a_remote_reference_is_named_and_never_fetched() {
        let error = compile(&json!({"$ref": "https://schemas.example/a.json"})).err().unwrap();
        assert_eq!(error.labels()[0].place.text(), "https://schemas.example/a.json");
    }
}
