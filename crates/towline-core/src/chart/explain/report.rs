//! The answers of `explain`, as text and as JSON.

use std::fmt::Write as _;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use towline_chart::{
    ComputedValue, Origin, PathSegment, Renderer, Role, Setting, ValuePath, ValueUse, Values,
};
use towline_diagnostic::{Diagnostic, Place, Result, printable};

use super::fields::{Leaf, Object};

/// Text cuts a value off after this many characters.
const MAX_SHOWN: usize = 80;

/// The fields that match a request.
#[derive(Serialize)]
pub struct Explanation {
    pub(super) fields: Vec<Field>,
    #[serde(skip)]
    pub(super) value: Option<ValuePath>,
    /// The render's warnings, and a note if the value reaches no field.
    #[serde(skip)]
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) struct Field {
    object: String,
    namespace: Option<String>,
    path: ValuePath,
    content: Value,
    origin: Origin,
    /// The length of the shortest start of `path` below which all fields match.
    subtree_depth: usize,
}

impl Field {
    pub(super) fn new(object: &Object, leaf: &Leaf, origin: Origin, subtree_depth: usize) -> Self {
        let is_secret = object.kind == "Secret"
            && matches!(leaf.path.first(), Some(PathSegment::Key(key)) if key == "data" || key == "stringData");
        Self {
            object: object.title(),
            namespace: object.namespace.clone(),
            path: leaf.path.clone().into(),
            content: if is_secret { "(hidden)".into() } else { leaf.value.to_json() },
            origin,
            subtree_depth,
        }
    }
}

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Origin { template, calls, values, .. } = &self.origin;
        let calls = calls.iter().map(|call| located(json!({"name": call.name}), Some(&call.place)));
        let values = values.iter().map(|value| {
            located(
                json!({"path": value.path.to_string(), "role": role(value)}),
                place(&value.setting),
            )
        });
        let field = json!({
            "object": self.object,
            "namespace": self.namespace,
            "field": self.path.to_string(),
            "value": self.content,
            "template": located(json!({}), template.as_ref()),
            "calls": calls.collect::<Value>(),
            "values": values.collect::<Value>(),
        });
        field.serialize(serializer)
    }
}

impl Explanation {
    /// Lists each object's fields, each with its template line and its values.
    pub fn to_text(&self) -> String {
        let mut lines = Vec::new();
        for fields in
            self.fields.chunk_by(|a, b| (&a.object, &a.namespace) == (&b.object, &b.namespace))
        {
            lines.extend((!lines.is_empty()).then(String::new));
            let namespace = fields[0].namespace.as_ref().map(|name| format!(" in {name}"));
            lines.push(format!("{}{}", fields[0].object, namespace.unwrap_or_default()));
            let mut decided = Vec::new();
            for field in fields {
                let is_asked =
                    |it: &&ValueUse| self.value.as_ref().is_none_or(|path| it.involves(path));
                let values: Vec<_> = field.origin.values.iter().filter(is_asked).collect();
                if self.value.is_some() && values.iter().all(|value| value.role == Role::Condition)
                {
                    decided.push(&field.path[..field.subtree_depth]);
                } else {
                    describe(field, &values, &mut lines);
                }
            }
            decided.dedup();
            lines.extend(decided.into_iter().map(|path| match path {
                [] => "  decides the whole object".to_owned(),
                path => format!("  decides {}", ValuePath::from(path)),
            }));
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }
}

fn describe(field: &Field, values: &[&ValueUse], lines: &mut Vec<String>) {
    lines.push(format!("  {}: {}", field.path, shortened(&field.content)));
    let mut row = |label: &str, text: String| lines.push(format!("    {label:<11}{text}"));
    field.origin.template.iter().for_each(|place| row("template", place.to_string()));
    for call in &field.origin.calls {
        let name = call.name.as_ref().map(|name| format!("  {name}")).unwrap_or_default();
        row("called at", format!("{}{name}", call.place));
    }
    for value in values {
        let label = if value.role == Role::Condition { "condition" } else { "value" };
        row(label, format!("{}  {}", value.path, where_set(&value.setting)));
    }
}

/// Every computed value, with where it was set.
pub struct ComputedValues(Vec<ComputedValue>);

impl ComputedValues {
    /// Merges the user's values with the defaults. No template runs, so this also works for a chart that fails.
    pub fn new(renderer: &Renderer, values: &Values) -> Result<Self> {
        renderer.computed_values(values).map(Self)
    }

    /// One line for each value.
    pub fn to_text(&self) -> String {
        self.0.iter().fold(String::new(), |mut text, ComputedValue { path, value, setting }| {
            let line = format!("{path}: {value}  # {}", where_set(setting));
            // Writing to a `String` cannot fail.
            let _ = writeln!(text, "{}", printable(&line));
            text
        })
    }
}

impl Serialize for ComputedValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = self.0.iter().map(|ComputedValue { path, value, setting }| {
            located(json!({"path": path.to_string(), "value": value}), place(setting))
        });
        json!({"values": values.collect::<Value>()}).serialize(serializer)
    }
}

fn located(mut record: Value, place: Option<&Place>) -> Value {
    record["file"] = place.map(|place| place.source().name()).into();
    record["line"] = place.map(Place::line).into();
    record
}

fn place(setting: &Option<Setting>) -> Option<&Place> {
    setting.as_ref()?.place.as_ref()
}

/// A file and line, or the name of a flag.
fn where_set(setting: &Option<Setting>) -> String {
    match place(setting) {
        Some(flag) if flag.source().name().starts_with("--set") => flag.source().name().to_owned(),
        Some(place) => place.to_string(),
        None => "not set".to_owned(),
    }
}

fn role(value: &ValueUse) -> &'static str {
    match value.role {
        Role::Copied => "copied",
        Role::Computed => "computed",
        Role::Condition => "condition",
    }
}

fn shortened(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
