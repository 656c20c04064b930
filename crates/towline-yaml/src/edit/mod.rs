//! Edits in place: the caller says what the documents are to mean, and only the difference is written.

mod align;
mod block;
mod diff;
mod flow;
mod habits;
mod layout;
mod render;
mod scalars;
mod spelling;
mod stream;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Source};

pub use spelling::{Spelling, respell, spellings};

use crate::{Node, parse};

/// A pass may change what an alias elsewhere means, which the next one mends.
const PASSES: [Care; 6] = [
    Care::KeepAliases,
    Care::Usual,
    Care::Usual,
    Care::QuoteLines,
    Care::QuoteLines,
    Care::QuoteLines,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Care {
    /// An alias that differs may follow its anchor by itself.
    KeepAliases,
    Usual,
    /// A `|` text can be disturbed by the comment or the end of file after it; one in quotes cannot.
    QuoteLines,
}

/// The source's text, changed as little as it takes to mean `intended`, in the style that it already has.
///
/// `intended` has a value for each document that [`parse`] gives. Null removes one, and further values are
/// appended. An alias is written out where it must differ from its anchor. The result has been read back and compared.
pub fn rewrite(source: &Source, intended: &[Value]) -> Result<String> {
    let original = parse(source)?;
    let kept: Vec<&Value> = intended.iter().filter(|value| !value.is_null()).collect();
    let (mut current, mut documents) = (source.clone(), original.clone());
    let mut wanted: Vec<&Value> = intended.iter().collect();
    for care in PASSES {
        let text =
            apply(current.text(), stream::splices(current.text(), &documents, &wanted, care));
        current = Source::new(source.name(), text.ok_or_else(|| unsafe_edit(&original, intended))?);
        documents = parse(&current).map_err(|_| unsafe_edit(&original, intended))?;
        if documents.iter().map(Node::to_json).eq(kept.iter().copied().cloned()) {
            return Ok(current.text().to_owned());
        }
        wanted.clone_from(&kept);
    }
    Err(unsafe_edit(&original, intended))
}

fn unsafe_edit(documents: &[Node], intended: &[Value]) -> Diagnostic {
    let error = Diagnostic::error("this cannot be edited without changing something else").with_help(
        "write out the anchors, aliases and `<<` keys here, as `yq 'explode(.)'` does, and run this again",
    );
    let changed = documents.iter().zip(intended).find(|(node, value)| node.to_json() != **value);
    let Some((mut node, mut value)) = changed else { return error };
    let mut place = node.entries().first().map_or(&node.place, |entry| &entry.key_place);
    while let Some((entry, inner)) = node.entries().iter().find_map(|entry| {
        value
            .get(&entry.key)
            .filter(|inner| entry.value.to_json() != **inner)
            .map(|inner| (entry, inner))
    }) {
        (node, value, place) = (&entry.value, inner, &entry.key_place);
    }
    error.at(place, "the edit starts in here")
}

/// Text to put in place of a range of bytes.
struct Splice(Range<usize>, String);

/// Insertions at one place keep their order. `None` if two splices overlap.
fn apply(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|Splice(range, _)| (range.start, range.end));
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for Splice(range, new) in splices {
        edited += text.get(copied..range.start)?;
        edited += &new;
        copied = range.end;
    }
    Some(edited + text.get(copied..)?)
}
