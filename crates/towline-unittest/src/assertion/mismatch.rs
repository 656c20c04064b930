//! Describes why an assertion does not hold.

use towline_chart::PathSegment;
use towline_core::line_diff;
use towline_diagnostic::{Diagnostic, Source, counted, nearest};

use crate::{JsonPath, Value};

const CONTEXT_LINES: usize = 3;
/// How many lines of a value, or keys of a map, a message shows.
const MAX_SHOWN: usize = 40;

/// One reason why an assertion failed.
pub(crate) struct Mismatch {
    pub(crate) diagnostic: Diagnostic,
    pub(crate) field: Option<Field>,
}

/// A position in the rendered output.
pub(crate) struct Field {
    pub(crate) template: String,
    pub(crate) document: usize,
    pub(crate) path: Option<Vec<PathSegment>>,
}

impl From<Diagnostic> for Mismatch {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, field: None }
    }
}

/// A mismatch within one document.
pub(super) struct Finding<'a> {
    pub(super) diagnostic: Diagnostic,
    /// The part of the document that is wrong.
    pub(super) value: Option<&'a Value>,
}

impl From<Diagnostic> for Finding<'_> {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, value: None }
    }
}

impl<'a> Finding<'a> {
    pub(super) fn new(message: String, value: &'a Value) -> Self {
        Self { diagnostic: Diagnostic::error(message), value: Some(value) }
    }

    pub(super) fn wrong_type(subject: &str, wanted: &str, actual: &'a Value) -> Self {
        Self::new(format!("{subject} should be {wanted}, but is {}", actual.describe()), actual)
            .showing("actual", actual)
    }

    /// For a path that selects nothing. Names the nearest one that does.
    pub(super) fn missing(path: &'a JsonPath, document: &'a Value) -> Self {
        let end = path.dead_end(document);
        let mut finding = Self::new(format!("`{}` does not exist", path.as_str()), end.value);
        let content = match end.value {
            Value::Map(map) if !map.is_empty() => {
                let keys = || map.iter().map(|(key, _)| key);
                let dotted = |start: &str| keys().find(|key| key.starts_with(&format!("{start}.")));
                if let Some(key) =
                    end.key.and_then(|key| nearest(key, keys()).or_else(|| dotted(key)))
                {
                    let path = format!("{}{}", end.path, step_to(key));
                    let help = format!("did you mean `{}`?", path.trim_start_matches('.'));
                    finding.diagnostic = finding.diagnostic.with_help(help);
                }
                format!("has the keys {}", keys().take(MAX_SHOWN).collect::<Vec<_>>().join(", "))
            }
            Value::List(items) => format!("is a list of {}", counted(items.len(), "item")),
            other => format!("is {}", other.describe()),
        };
        finding.with_note(match end.path {
            "" => format!("the document {content}"),
            path => format!("the nearest path is `{path}`, which {content}"),
        })
    }

    pub(super) fn with_note(self, note: String) -> Self {
        Self { diagnostic: self.diagnostic.with_note(note), ..self }
    }

    pub(super) fn showing(self, label: &str, value: &Value) -> Self {
        let text = value.to_yaml();
        let mut lines: Vec<&str> = text.lines().take(MAX_SHOWN + 1).collect();
        lines.iter_mut().skip(MAX_SHOWN).for_each(|line| *line = "...");
        let separator = if lines.len() > 1 { "\n" } else { " " };
        self.with_note(format!("{label}:{separator}{}", lines.join("\n")))
    }

    pub(super) fn comparing(self, expected: &Value, actual: &Value) -> Self {
        if expected == actual {
            return self.showing("both", actual);
        }
        let (old, new) = (expected.to_yaml(), actual.to_yaml());
        let finding = if old == new {
            self.showing("both print as", actual)
        } else {
            self.with_note(diff(&old, &new))
        };
        let (expected, actual) =
            (expected.difference(actual).describe(), actual.difference(expected).describe());
        if expected == actual {
            finding
        } else {
            finding.with_note(format!("expected {expected}, but found {actual}"))
        }
    }

    /// `stored` is the snapshot, if it differs from the value.
    pub(super) fn comparing_snapshot(self, stored: Option<&str>) -> Self {
        let Some((stored, actual)) = stored.zip(self.value) else { return self };
        let nodes = towline_yaml::parse(&Source::new("snapshot", stored)).unwrap_or_default();
        let expected = nodes.first().and_then(|node| Value::from_node(node).ok());
        let diagnostic = (self.diagnostic.with_note(diff(stored, &actual.to_yaml())))
            .with_help("if the change is intended, run again with -u");
        Self {
            diagnostic,
            value: Some(expected.map_or(actual, |expected| actual.difference(&expected))),
        }
    }
}

fn step_to(key: &str) -> String {
    let is_plain = key.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    if is_plain { format!(".{key}") } else { format!("[{key:?}]") }
}

fn diff(expected: &str, actual: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (expected.lines().collect(), actual.lines().collect());
    let mut text = String::from("- expected, + actual");
    for (index, hunk) in line_diff::hunks(&old, &new, CONTEXT_LINES).iter().enumerate() {
        text += if index > 0 { "\n  ..." } else { "" };
        text.extend(hunk.lines.iter().map(|line| format!("\n{} {}", line.sign, line.text)));
    }
    text
}
