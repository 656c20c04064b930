//! What an edit and its undoing would not bring back: `~` for null, an alias, the spaces in `[ ]`.

use serde::{Deserialize, Serialize};
use towline_diagnostic::Source;

use super::layout::{Member, line_end};
use super::stream::is_json;
use super::{Splice, apply};
use crate::{Node, parse};

/// How one value of a document was written. Users store these in annotations, so the fields cannot change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    /// The keys and indices that lead to the value.
    path: Vec<String>,
    /// The fingerprint of the text to replace, so that nothing is replaced that was edited since.
    replaces: u32,
    text: String,
}

impl Spelling {
    /// Whether it is about the value at this path, or one inside it.
    pub fn lies_in(&self, path: &[String]) -> bool {
        self.path.starts_with(path)
    }

    fn splice(&self, document: &Node) -> Option<Splice> {
        let member = self.path.iter().try_fold(Member::document(document), |member, step| {
            let is_step = |(index, inner): &(usize, Member<'_>)| {
                inner.key.map_or(index.to_string() == *step, |key| key == step)
            };
            member.members().into_iter().enumerate().rfind(is_step).map(|(_, inner)| inner)
        })?;
        (fingerprint(text_of(&member)) == self.replaces)
            .then(|| Splice(member.lead..reach(&member), self.text.clone()))
    }
}

/// What turns the text of `restored` into that of `original`, two documents that mean the same.
pub fn spellings(original: &Node, restored: &Node) -> Vec<Spelling> {
    let mut found = Vec::new();
    compare(&Member::document(original), &Member::document(restored), &mut Vec::new(), &mut found);
    found
}

fn compare(
    original: &Member<'_>,
    restored: &Member<'_>,
    path: &mut Vec<String>,
    found: &mut Vec<Spelling>,
) {
    if text_of(original) == text_of(restored) {
        return;
    }
    let (ours, theirs) = (original.members(), restored.members());
    if ours.is_empty() || frame(original, &ours) != frame(restored, &theirs) {
        let (replaces, text) = (fingerprint(text_of(restored)), text_of(original).to_owned());
        return found.push(Spelling { path: path.clone(), replaces, text });
    }
    for (index, (original, restored)) in ours.iter().zip(&theirs).enumerate() {
        path.push(original.key.map_or_else(|| index.to_string(), str::to_owned));
        compare(original, restored, path, found);
        path.pop();
    }
}

fn text_of<'a>(member: &Member<'a>) -> &'a str {
    member.text().get(member.lead..reach(member)).unwrap_or_default()
}

/// The end of a value, or of the comment after it, which stays on its line when the value moves below.
fn reach(member: &Member<'_>) -> usize {
    let rest = member.text()[member.end..].trim_start_matches([' ', '\t']);
    if rest.starts_with(['#', '\r', '\n']) || rest.is_empty() {
        line_end(member.text(), member.end)
    } else {
        member.end
    }
}

/// The text around a collection's values: keys, dashes, commas and comments.
fn frame<'a>(collection: &Member<'a>, members: &[Member<'a>]) -> Vec<Option<&'a str>> {
    let starts = std::iter::once(collection.lead).chain(members.iter().map(reach));
    let ends = members.iter().map(|member| member.lead).chain([reach(collection)]);
    starts.zip(ends).map(|(start, end)| collection.text().get(start..end)).collect()
}

/// FNV-1a.
fn fingerprint(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The source's text with those spellings of its documents that still fit. `None` if they would change a meaning.
pub fn respell(source: &Source, spellings: &[(&Node, &Spelling)]) -> Option<String> {
    let splices = spellings.iter().filter_map(|(document, spelling)| spelling.splice(document));
    let text = apply(source.text(), splices.collect())?;
    let meaning =
        |source: &Source| Some(parse(source).ok()?.iter().map(Node::to_json).collect::<Vec<_>>());
    let is_same = meaning(&Source::new("", &text))? == meaning(source)?;
    (is_same && is_json(&text) == is_json(source.text())).then_some(text)
}
