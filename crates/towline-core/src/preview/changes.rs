//! Diffs two sets of objects.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write as _;

use serde::Serialize;
use towline_diagnostic::Result;

use super::Outcome;
use super::objects::Manifest;
use crate::chart::diff;
use crate::line_diff::{DiffLine, Hunk, hunks};

const CONTEXT_LINES: usize = 3;

/// The objects that differ between two renders.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Difference {
    pub(super) changes: Vec<Change>,
    /// The same, for a terminal or a file.
    pub(super) text: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Change {
    /// The manifest's id.
    pub(super) id: String,
    pub(super) status: Status,
    pub(super) hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Added,
    Removed,
    Changed,
}

/// Compares the text of objects, and formats the result as a unified diff.
pub fn diff_objects(before: &[Manifest], after: &[Manifest]) -> Outcome<Difference> {
    Outcome::of(|_| Ok(Difference::of_text(&Vec::from_iter(before), &Vec::from_iter(after))))
}

impl Difference {
    pub(super) fn of_text(before: &[&Manifest], after: &[&Manifest]) -> Self {
        let changes = between(before, after);
        Self { text: unified(&changes), changes }
    }

    /// The result of `towline diff`.
    pub(super) fn of_fields(diff: &diff::Diff) -> Result<Self> {
        let changes = diff.sections()?.into_iter().map(|(id, change, lines)| {
            let status = match change {
                diff::Change::Added => Status::Added,
                diff::Change::Removed => Status::Removed,
                diff::Change::Changed => Status::Changed,
            };
            let lines = lines.into_iter().map(|(sign, text)| DiffLine { sign, number: 0, text });
            Change {
                id,
                status,
                hunks: vec![Hunk { header: String::new(), lines: lines.collect() }],
            }
        });
        Ok(Self { changes: changes.collect(), text: diff.to_text(false)? })
    }
}

pub(super) fn between(before: &[&Manifest], after: &[&Manifest]) -> Vec<Change> {
    let (earlier, removed) = pair(before, after);
    let changed = after.iter().zip(earlier).filter_map(|(new, old)| match old {
        Some(old) if old.text == new.text => None,
        Some(old) => Some(Change::new(&new.id, Status::Changed, &old.text, &new.text)),
        None => Some(Change::new(&new.id, Status::Added, "", &new.text)),
    });
    let removed = removed.iter().map(|old| Change::new(&old.id, Status::Removed, &old.text, ""));
    changed.chain(removed).collect()
}

/// Returns the previous version of each new object, and the old objects that were removed.
/// A renamed object is matched by its template and kind.
fn pair<'a>(
    before: &[&'a Manifest],
    after: &[&Manifest],
) -> (Vec<Option<&'a Manifest>>, Vec<&'a Manifest>) {
    let mut unpaired: HashMap<&str, &Manifest> =
        before.iter().map(|old| (&*old.id, *old)).collect();
    let mut earlier: Vec<_> = after.iter().map(|new| unpaired.remove(&*new.id)).collect();
    let mut alike = HashMap::<_, VecDeque<&Manifest>>::new();
    for old in before.iter().filter(|old| unpaired.contains_key(&*old.id)) {
        alike.entry((&old.source, &old.kind)).or_default().push_back(old);
    }
    for (new, slot) in after.iter().zip(&mut earlier).filter(|(_, slot)| slot.is_none()) {
        let renamed = alike.get_mut(&(&new.source, &new.kind)).and_then(VecDeque::pop_front);
        *slot = renamed.and_then(|old| unpaired.remove(&*old.id));
    }
    (earlier, before.iter().copied().filter(|old| unpaired.contains_key(&*old.id)).collect())
}

impl Change {
    fn new(id: &str, status: Status, old: &str, new: &str) -> Self {
        let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
        Self { id: id.to_owned(), status, hunks: hunks(&old, &new, CONTEXT_LINES) }
    }
}

/// A unified diff in which each object counts as a file.
fn unified(changes: &[Change]) -> String {
    let mut text = String::new();
    for Change { id, hunks, .. } in changes {
        let _ = writeln!(text, "--- {id}\n+++ {id}");
        for Hunk { header, lines } in hunks {
            let _ = writeln!(text, "{header}");
            text.extend(lines.iter().map(|line| format!("{}{}\n", line.sign, line.text)));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::super::objects::IdAllocator;
    use super::*;

    fn changes(before: &[[&str; 3]], after: &[[&str; 3]]) -> Vec<Change> {
        let [before, after] = [before, after].map(|objects| {
            let manifest = |[kind, name, text]: &[&str; 3]| {
                IdAllocator::default().manifest(kind, name, "t", text)
            };
            objects.iter().map(manifest).collect::<Vec<_>>()
        });
        between(&Vec::from_iter(&before), &Vec::from_iter(&after))
    }

    #[test]
    fn a_renamed_object_is_one_change_and_an_untouched_one_is_none() {
        let before = [["A", "kept", "1"], ["A", "old", "2"], ["B", "gone", "3"]];
        let found = changes(&before, &[["A", "new", "4"], ["A", "kept", "1"], ["C", "come", "5"]]);
        let found: Vec<_> =
            found.iter().map(|change| (change.id.as_str(), change.status)).collect();
        assert_eq!(
            found,
            [("A new", Status::Changed), ("C come", Status::Added), ("B gone", Status::Removed)]
        );
    }

    #[test]
    fn a_diff_has_three_lines_of_context_and_the_usual_headers() {
        let before = [["A", "a", "1\n2\n3\n4\n5\n6"]];
        let found = changes(&before, &[["A", "a", "1\n2\n3\n4\nx\n6"], ["B", "b", "y"]]);
        assert_eq!(
            unified(&found),
            "--- A a\n+++ A a\n@@ -2,5 +2,5 @@\n 2\n 3\n 4\n-5\n+x\n 6\n--- B b\n+++ B b\n@@ -0,0 +1,1 @@\n+y\n"
        );
    }
}
