//! Finds and adds keys in the text of a values file.

use serde::Serialize;
use serde_json::{Value, json};
use towline_chart::{Chart, PathSegment};
use towline_diagnostic::{Result, Source};
use towline_yaml::{Node, edit, parse};

use crate::preview::editor_text;
use crate::preview::outcome::Location;
use crate::preview::release::VALUES_FILE;

/// The typed values, with one more key.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Override {
    pub(super) text: String,
    /// Where its value is.
    pub(super) location: Option<Location>,
}

/// The path of the first key on a line. Within a multi-line value, it is that value's.
pub(super) fn path_on_line(source: &Source, line: usize) -> Option<Vec<PathSegment>> {
    let text = source.text()[source.line_span(line)].trim_start();
    if text.is_empty() || text.starts_with('#') {
        return None;
    }
    let documents = parse(source).ok()?;
    let mut node = documents.iter().rfind(|document| document.place.line() <= line)?;
    let mut path = Vec::new();
    // The children of an alias are written elsewhere.
    while !node.place.text().starts_with('*') {
        let mut entries = node.entries().iter().filter(|entry| !entry.is_merged);
        let on_line = entries.clone().find(|entry| entry.key_place.line() == line);
        if let Some(entry) = on_line.or_else(|| entries.rfind(|it| it.key_place.line() < line)) {
            path.push(PathSegment::Key(entry.key.clone()));
            node = &entry.value;
        } else if let Some(index) = node.items().iter().rposition(|it| it.place.line() <= line) {
            path.push(PathSegment::Index(index));
            node = &node.items()[index];
        } else {
            break;
        }
        if on_line.is_some() {
            break;
        }
    }
    (!path.is_empty()).then_some(path)
}

/// If `file` is the values.yaml of this chart or of a subchart, the path of that chart's values.
pub(super) fn prefix_of(chart: &Chart, file: &str) -> Option<Vec<PathSegment>> {
    if chart.values().ok().flatten().is_some_and(|source| source.name() == file) {
        return Some(Vec::new());
    }
    chart.subcharts().iter().find_map(|subchart| {
        let (mut prefix, name) = (prefix_of(subchart, file)?, &subchart.metadata().name);
        let declared = chart.metadata().dependencies.iter().flatten().find(|it| it.name == *name);
        prefix.insert(0, PathSegment::Key(declared.map_or(&**name, |it| it.local_name()).into()));
        Some(prefix)
    })
}

/// The start of a path, up to its first list. Helm does not merge lists, so an override must have all of one.
pub(super) fn keys_of(path: &[PathSegment]) -> &[PathSegment] {
    &path[..path.iter().take_while(|step| matches!(step, PathSegment::Key(_))).count()]
}

/// Adds the keys of `path` with this value, unless the text has them. Comments and formatting are kept.
pub(super) fn add(text: &str, path: &[PathSegment], value: Value) -> Result<Override> {
    let mut source = editor_text(VALUES_FILE, text)?;
    let mut documents = parse(&source)?;
    if find(&documents, keys_of(path)).is_none() {
        let mut intended: Vec<Value> = documents.iter().map(Node::to_json).collect();
        let mut last = intended.pop().unwrap_or_default();
        let slot = keys_of(path).iter().fold(&mut last, |map, step| {
            let PathSegment::Key(key) = step else { return map };
            if !map.is_object() {
                *map = json!({});
            }
            &mut map[key]
        });
        *slot = value;
        let edited = if documents.is_empty() {
            // `rewrite` would start a second document.
            let comments = text.lines().map(|line| format!("{line}\n"));
            comments.collect::<String>() + &towline_yaml::to_string(&last)?
        } else {
            intended.push(last);
            edit::rewrite(&source, &intended)?
        };
        source = Source::new(VALUES_FILE, edited);
        documents = parse(&source)?;
    }
    let location = find(&documents, path).map(|node| Location::from(&node.place));
    Ok(Override { text: source.text().to_owned(), location })
}

fn find<'a>(documents: &'a [Node], path: &[PathSegment]) -> Option<&'a Node> {
    documents.iter().rev().find_map(|document| Some(document.find(path)?.1))
}
