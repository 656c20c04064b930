//! Counts the keys and values of a large file before it is parsed, since a tree at the limit takes 2 GiB.

use std::borrow::Cow;
use std::ops::Range;

use towline_diagnostic::{Result, Source};

use super::limits::MAX_NODES;
use super::{Builder, Documents, ParseBudget, Style};
use crate::{Node, Scalar};

/// Fails if a file has more keys and values than may be parsed. Any other error is left to the parser.
pub fn check_size(source: &Source) -> Result<()> {
    // Without aliases, which have their own limit, each takes a byte or more.
    if source.text().len() < MAX_NODES {
        return Ok(());
    }
    let mut earlier = ParseBudget::default();
    for span in Node::streams(source.text()) {
        let mut documents = Documents { earlier, ..Documents::new(source, span, NoTree) };
        let result = documents.try_for_each(|document| document);
        earlier.nodes = documents.usage().nodes;
        if earlier.nodes > MAX_NODES {
            return result;
        }
    }
    Ok(())
}

struct NoTree;

impl Builder for NoTree {
    type Key = ();
    type Value = ();

    fn key(&mut self, _: Cow<'_, str>, _: Range<usize>) {}

    fn scalar(&mut self, _: Scalar<'_>, _: Range<usize>) {}

    fn list(&mut self, _: Vec<()>, _: Style, _: Range<usize>) {}

    fn map(&mut self, _: Vec<((), ())>, _: Style, _: Range<usize>) {}

    fn alias(&mut self, (): &(), _: Range<usize>) {}

    fn merged(&mut self, (): ()) -> Option<Vec<((), ())>> {
        Some(Vec::new())
    }
}
