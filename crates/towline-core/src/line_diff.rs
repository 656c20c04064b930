//! Compares two texts line by line.

use std::ops::Range;

use serde::Serialize;
use similar::{Algorithm, ChangeTag, DiffOp, capture_diff_slices, group_diff_ops};

/// Changed lines that are close to each other, with the lines around them.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Hunk {
    /// As in a unified diff: `@@ -1,4 +1,5 @@`.
    pub header: String,
    /// In the order of the texts.
    pub lines: Vec<DiffLine>,
}

/// A line of a hunk.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DiffLine {
    /// Whether it was added, removed or kept.
    #[cfg_attr(test, ts(type = r#""+" | "-" | " ""#))]
    pub sign: char,
    /// The line number in the old text for a removed line, otherwise in the new text.
    /// It is 0 in a comparison of fields.
    pub number: usize,
    /// Without its line break.
    pub text: String,
}

/// Returns the changes, each with up to `context` unchanged lines on either side.
pub fn hunks(old: &[&str], new: &[&str], context: usize) -> Vec<Hunk> {
    let groups = group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), context);
    groups.iter().map(|ops| hunk(ops, old, new)).collect()
}

fn hunk(ops: &[DiffOp], old: &[&str], new: &[&str]) -> Hunk {
    let extent = |side: fn(&DiffOp) -> Range<usize>| {
        let length: usize = ops.iter().map(|op| side(op).len()).sum();
        let start = ops.first().map_or(0, |op| side(op).start);
        format!("{},{length}", start + usize::from(length > 0))
    };
    let lines = ops.iter().flat_map(|op| op.iter_changes(old, new)).map(|change| DiffLine {
        sign: match change.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        },
        number: change.new_index().or(change.old_index()).unwrap_or_default() + 1,
        text: change.value().to_owned(),
    });
    let header = format!("@@ -{} +{} @@", extent(DiffOp::old_range), extent(DiffOp::new_range));
    Hunk { header, lines: lines.collect() }
}
