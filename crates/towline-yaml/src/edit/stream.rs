//! Whole documents: changing, removing and appending them.

use std::ops::Range;

use serde_json::Value;

use super::block::insertion;
use super::diff::Editor;
use super::habits::Habits;
use super::layout::{Member, line_end, line_start, skip_trivia, spans_lines, whole_lines};
use super::render::Renderer;
use super::{Care, Splice};
use crate::Node;

pub(super) fn splices(
    text: &str,
    documents: &[Node],
    intended: &[&Value],
    care: Care,
) -> Vec<Splice> {
    let mut splices = Vec::new();
    let mut removed_to = 0;
    for (index, (document, value)) in documents.iter().zip(intended).enumerate() {
        if value.is_null() {
            let before = documents[..index].last().map_or(0, |node| Member::document(node).end);
            let range = extent(&Member::document(document), before.max(removed_to), removed_to);
            removed_to = range.end;
            splices.push(Splice(range, String::new()));
        } else {
            splices.extend(Editor::document(document, value, care));
        }
    }
    let added = intended.iter().skip(documents.len()).filter(|value| !value.is_null());
    splices
        .extend(added.map(|value| insertion(text.len(), appended(text, documents, value, care))));
    splices
}

/// A document with its `---`, or with the next one where it has none. Comments between the two go with it.
fn extent(document: &Member<'_>, previous_end: usize, removed_to: usize) -> Range<usize> {
    let text = document.text();
    let marker = text[previous_end.min(document.start)..document.start]
        .rmatch_indices("---")
        .map(|(offset, _)| previous_end + offset)
        .find(|at| line_start(text, *at) == *at);
    let start = marker.unwrap_or(document.start);
    let next = skip_trivia(text, document.end);
    if next < line_end(text, document.end) || line_start(text, start) < previous_end {
        return start..document.end;
    }
    let lines = whole_lines(text, start..document.end);
    if line_start(text, start) > removed_to {
        return lines;
    }
    let has_bare_marker = marker.is_none() && text[next..line_end(text, next)].trim_end() == "---";
    let rest = &text[line_end(text, if has_bare_marker { next } else { document.end })..];
    let rest =
        rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(['\r', '\n'])).unwrap_or(rest);
    lines.start.max(removed_to)..text.len() - rest.len()
}

/// A further document in the style of the first. The file ends as it did, with or without a line end.
fn appended(text: &str, documents: &[Node], value: &Value, care: Care) -> String {
    let habits = documents.first().map_or(Habits::KUBECTL, Habits::of);
    let line_end = habits.line_end;
    // kubectl reads a file that starts as JSON as a series of JSON values, in which `---` has no place.
    let is_json = habits.quotes_keys && is_json(text);
    let render = Renderer { habits, care };
    let document = match documents.first().filter(|_| render.habits.is_flow) {
        Some(first) => render.flow_value(
            value,
            spans_lines(first.place.text()).then_some(""),
            render.flow_quotes(),
        ),
        None => render.block_members(value).join(line_end),
    };
    let marker = if is_json { String::new() } else { format!("---{line_end}") };
    match ["\r\n", "\n", "\r"].into_iter().find(|last| text.ends_with(last)) {
        Some(last) => format!("{marker}{document}{last}"),
        None => format!("{line_end}{marker}{document}"),
    }
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::Deserializer::from_str(text)
        .into_iter::<serde::de::IgnoredAny>()
        .all(|value| value.is_ok())
}
