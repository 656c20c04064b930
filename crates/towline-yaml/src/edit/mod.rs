//! In-place edits: the caller passes the intended values, and only the text that differs is changed.

mod align;
mod block;
mod diff;
mod flow;
mod formatting;
mod intended;
mod layout;
mod original_text;
mod render;
mod scalars;
mod stream;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Source};

pub use intended::{Intended, Replacement};
pub use original_text::{OriginalText, original_texts, restore_texts};

use crate::node::documents;
use crate::{Node, parse};

/// One pass can change the value of an alias elsewhere, which the next pass fixes.
const CORRECTIONS: [Strategy; 5] = [
    Strategy::Normal,
    Strategy::Normal,
    Strategy::QuoteLines,
    Strategy::QuoteLines,
    Strategy::QuoteLines,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    /// For the first pass. Leaves aliases unchanged, since editing their anchors may be enough.
    KeepAliases,
    Normal,
    /// Quotes multi-line strings, since a following comment or the end of the file can change a block scalar.
    QuoteLines,
}

/// Returns the source with the smallest edits, in its existing style, that make it parse to `intended`.
///
/// `intended` has a value for each document that [`parse`] returns. Null removes a document, and extra values are
/// appended. An alias is expanded where it must differ from its anchor. The result is verified by parsing it again.
pub fn rewrite(source: &Source, intended: &[Value]) -> Result<String> {
    let intended: Vec<Intended> = intended.iter().map(Intended::Value).collect();
    rewrite_parts(source, &Vec::from_iter(&parse(source)?), &intended)
}

/// Like [`rewrite`], for a source that is already parsed. It builds values only for the parts that change.
pub fn rewrite_parts(source: &Source, original: &[&Node], intended: &[Intended]) -> Result<String> {
    let unsafe_edit = || unsafe_edit(original, intended);
    let named = |text: Option<String>| {
        text.map(|text| Source::new(source.name(), text)).ok_or_else(unsafe_edit)
    };
    let mut current = named(draft(source, original, intended))?;
    let mut corrections = CORRECTIONS.into_iter();
    while !has_values(&current, intended) {
        let strategy = corrections.next().ok_or_else(unsafe_edit)?;
        let documents = parse(&current).map_err(|_| unsafe_edit())?;
        let kept: Vec<Intended> = intended::kept(intended).cloned().collect();
        let splices = stream::splices(current.text(), &Vec::from_iter(&documents), &kept, strategy);
        current = named(apply(current.text(), splices))?;
    }
    Ok(current.text().to_owned())
}

/// The first attempt of [`rewrite_parts`], which is not verified. The caller must compare it with a known text or value.
pub fn draft(source: &Source, original: &[&Node], intended: &[Intended]) -> Option<String> {
    let text = source.text();
    apply(text, stream::splices(text, original, intended, Strategy::KeepAliases))
}

/// Parses one document at a time, so that a long stream is not held in memory twice.
fn has_values(source: &Source, intended: &[Intended]) -> bool {
    let mut documents = documents(source);
    let is_next = |it: &Intended| matches!(documents.next(), Some(Ok(node)) if it.matches(&node));
    intended::kept(intended).all(is_next) && documents.next().is_none()
}

fn unsafe_edit(documents: &[&Node], intended: &[Intended]) -> Diagnostic {
    let error = Diagnostic::error("this cannot be edited without changing something else").with_help(
        "expand the anchors, aliases and `<<` keys here, for example with `yq 'explode(.)'`, and retry",
    );
    let changed = documents.iter().zip(intended).find(|(node, it)| !it.matches(node));
    let Some((mut node, value)) = changed.map(|(node, it)| (*node, it.to_json())) else {
        return error;
    };
    let mut value = &value;
    let mut place = node.entries().first().map_or(&node.place, |entry| &entry.key_place);
    while let Some((entry, inner)) = node.entries().iter().find_map(|entry| {
        Some((entry, value.get(&entry.key).filter(|inner| entry.value.to_json() != **inner)?))
    }) {
        (node, value, place) = (&entry.value, inner, &entry.key_place);
    }
    error.at(place, "the edit is within this key")
}

/// A range of bytes and its replacement.
struct Splice(Range<usize>, String);

fn insertion(at: usize, text: String) -> Splice {
    Splice(at..at, text)
}

/// Insertions at the same offset keep their order. Returns `None` if two splices overlap.
fn apply(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|Splice(range, _)| (range.start, range.end));
    let added: usize = splices.iter().map(|Splice(_, new)| new.len()).sum();
    let (mut edited, mut copied) = (String::with_capacity(text.len() + added), 0);
    for Splice(range, new) in splices {
        edited += text.get(copied..range.start)?;
        edited += &new;
        copied = range.end;
    }
    Some(edited + text.get(copied..)?)
}
