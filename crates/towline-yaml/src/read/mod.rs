//! The parser, which can build any kind of tree.
//!
//! It follows the grammar of the Go library that Helm and Kubernetes use, which is YAML 1.1 but stricter in some places
//! and looser in others. A YAML 1.2 parser would reject charts that Helm renders, and accept charts that Helm rejects.

mod block;
mod block_scalar;
mod count;
mod cursor;
mod flow;
mod item;
mod limits;
mod scalars;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

pub use count::check_size;
use cursor::Cursor;
use item::Anchored;
pub use limits::ParseBudget;
use limits::{MAX_HELM_NODES, MAX_NODES, Size};
use towline_diagnostic::{Place, Result, Source};

use crate::Scalar;

/// How a collection is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// With indentation.
    Block,
    /// In brackets or braces, as in JSON.
    Flow,
}

/// Builds the caller's kind of tree, bottom up.
///
/// Spans are byte ranges in the source. They exclude anchors, tags and the header of a block scalar.
pub trait Builder {
    /// The type of a map's keys.
    type Key;
    /// The type of a node.
    type Value: Clone;

    /// Creates a key from a scalar that has been converted to a string.
    fn key(&mut self, text: Cow<'_, str>, span: Range<usize>) -> Self::Key;
    /// Creates a leaf node.
    fn scalar(&mut self, scalar: Scalar<'_>, span: Range<usize>) -> Self::Value;
    /// Creates a list from its finished items.
    fn list(&mut self, items: Vec<Self::Value>, style: Style, span: Range<usize>) -> Self::Value;
    /// Creates a map. A key may occur more than once; the last one wins.
    fn map(
        &mut self,
        entries: Vec<(Self::Key, Self::Value)>,
        style: Style,
        span: Range<usize>,
    ) -> Self::Value;
    /// Copies an anchored value for the alias at `span`.
    fn alias(&mut self, anchored: &Self::Value, span: Range<usize>) -> Self::Value;
    /// The entries that `<<: value` adds: those of a map, or of a list of maps from its last to its first.
    fn merged(&mut self, value: Self::Value) -> Option<Vec<(Self::Key, Self::Value)>>;
}

/// Parses the first document in a span, as Helm does. Also returns the position of any text that follows it without
/// a `---`, which Helm ignores.
pub fn first_document<B: Builder>(
    source: &Source,
    span: Range<usize>,
    builder: B,
    budget: &mut ParseBudget,
) -> Result<(Option<B::Value>, Option<Place>)> {
    let mut documents = Documents {
        is_for_helm: true,
        max_nodes: MAX_HELM_NODES,
        earlier: *budget,
        ..Documents::new(source, span, builder)
    };
    let document = documents.document();
    *budget = documents.usage();
    Ok((document?, documents.trailing_text()?))
}

/// An iterator over the documents of a stream. An empty document is null. Ends after the first error.
pub(crate) struct Documents<'a, B: Builder> {
    cursor: Cursor<'a>,
    builder: B,
    /// kubectl accepts `\/` and surrogate pairs in JSON files. Helm rejects them, as well as infinity and NaN.
    is_for_helm: bool,
    anchors: HashMap<&'a str, Anchored<'a, B::Value>>,
    /// Where the last node ended. A block collection ends there, not at the comments after it.
    end: usize,
    /// The size of everything parsed so far.
    size: Size,
    /// The part of `size` that was expanded from aliases.
    alias_size: Size,
    anchored_bytes: usize,
    earlier: ParseBudget,
    max_nodes: usize,
    depth: usize,
    /// The greatest depth within the current node.
    deepest: usize,
    /// The number of levels in the most recently finished collection.
    height: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Start,
    AfterDocument,
    Failed,
}

impl<'a, B: Builder> Documents<'a, B> {
    /// Parses only `span`. Positions are still relative to the whole source.
    pub(crate) fn new(source: &'a Source, span: Range<usize>, builder: B) -> Self {
        Self {
            end: span.start,
            cursor: Cursor::new(source, span),
            builder,
            is_for_helm: false,
            anchors: HashMap::new(),
            size: Size::default(),
            alias_size: Size::default(),
            anchored_bytes: 0,
            earlier: ParseBudget::default(),
            max_nodes: MAX_NODES,
            depth: 0,
            deepest: 0,
            height: 0,
            state: State::Start,
        }
    }

    fn trailing_text(&mut self) -> Result<Option<Place>> {
        self.cursor.skip_trivia();
        if self.cursor.is_at_directive() {
            return self.cursor.skip_directive().map(|()| None);
        }
        let Cursor { source, at, .. } = self.cursor;
        Ok((!self.cursor.is_at_document_end()).then(|| source.place(at..self.cursor.line_end())))
    }

    fn document(&mut self) -> Result<Option<B::Value>> {
        if self.state == State::Start {
            self.cursor.check_characters()?;
        }
        if !self.start_document()? {
            return Ok(None);
        }
        self.anchors.clear();
        let root = self.block_item(block::Parent::DOCUMENT)?;
        self.value(root).map(Some)
    }

    /// Skips markers and directives. Returns false at the end of the stream.
    fn start_document(&mut self) -> Result<bool> {
        let cursor = &mut self.cursor;
        let (mut needs_marker, mut has_directive) = (self.state == State::AfterDocument, false);
        loop {
            cursor.skip_byte_order_mark();
            cursor.skip_trivia();
            if cursor.skip_marker("---") {
                self.end = cursor.at;
                return Ok(true);
            } else if cursor.skip_marker("...") {
                needs_marker = false;
            } else if cursor.is_at_directive() {
                cursor.skip_directive()?;
                has_directive = true;
            } else if has_directive || needs_marker && !cursor.is_at_end() {
                return Err(cursor.syntax_error("did not find expected <document start>"));
            } else {
                return Ok(!cursor.is_at_end());
            }
        }
    }
}

impl<B: Builder> Iterator for Documents<'_, B> {
    type Item = Result<B::Value>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.state == State::Failed {
            return None;
        }
        let document = self.document();
        self.state = if document.is_ok() { State::AfterDocument } else { State::Failed };
        document.transpose()
    }
}
