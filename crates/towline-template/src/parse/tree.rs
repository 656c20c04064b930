//! The syntax tree. Its functions are resolved, and it refers to its source only by spans, so any thread can build it.

use std::iter;
use std::ops::Range;

use super::arena::{Arena, Id, Ids};
use crate::{Function, Str};

/// A range of bytes of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    /// Creates a span. Every limit on text is far below 4 GiB.
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// The span as an index.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

pub(crate) struct Tree {
    pub(crate) top: Block,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) parts: Parts,
    /// A tree can take thirty times the memory of its source.
    pub(crate) bytes: usize,
}

/// Everything that the ids of a tree refer to.
pub(crate) struct Parts {
    pub(crate) nodes: Arena<Node>,
    pub(crate) branches: Arena<Branch>,
    pub(crate) pipelines: Arena<Pipeline>,
    pub(crate) commands: Arena<Command>,
    pub(crate) operands: Arena<Operand>,
    unescaped: Arena<Box<[u8]>>,
}

impl Parts {
    /// Reserves what a typical source of this length needs.
    pub(super) fn for_source(bytes: usize) -> Self {
        Self {
            nodes: Arena::with_capacity(bytes / 32),
            branches: Arena::with_capacity(bytes / 128),
            pipelines: Arena::with_capacity(bytes / 256),
            commands: Arena::with_capacity(bytes / 32),
            operands: Arena::with_capacity(bytes / 32),
            unescaped: Arena::with_capacity(0),
        }
    }

    /// Frees the spare capacity, and returns the remaining size in bytes.
    pub(super) fn shrink(&mut self) -> usize {
        self.nodes.shrink()
            + self.branches.shrink()
            + self.pipelines.shrink()
            + self.commands.shrink()
            + self.operands.shrink()
            + self.unescaped.shrink()
    }

    pub(super) fn add_unescaped(&mut self, text: Vec<u8>) -> Text {
        Text::Unescaped(self.unescaped.push(text.into()))
    }

    pub(super) fn bytes<'a>(&'a self, text: Text, source: &'a [u8]) -> &'a [u8] {
        match text {
            Text::Verbatim(span) => source.get(span.range()).unwrap_or_default(),
            Text::Unescaped(id) => &self.unescaped[id],
        }
    }

    #[inline]
    pub(crate) fn string(&self, text: Text, source: &Str) -> Str {
        match text {
            Text::Verbatim(span) => source.slice(span.range()),
            Text::Unescaped(id) => Str::from(&*self.unescaped[id]),
        }
    }
}

/// The top level of a file, or the content of one `define` or `block`.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) nodes: Ids<Node>,
    /// Whether it contains only whitespace and comments.
    pub(crate) is_blank: bool,
}

pub(crate) struct Definition {
    pub(crate) name: Text,
    pub(crate) opening: Span,
    pub(crate) block: Block,
}

#[derive(Clone, Copy)]
pub(crate) enum Node {
    Text(Span),
    Action(Pipeline),
    /// `if` or `with`, and every `else if` or `else with` after it.
    Choice {
        branches: Ids<Branch>,
        otherwise: Ids<Node>,
        sets_dot: bool,
    },
    Range {
        each: Id<Branch>,
        otherwise: Ids<Node>,
    },
    Template(Invocation),
    Break,
    Continue,
}

#[derive(Clone, Copy)]
pub(crate) struct Branch {
    pub(crate) pipeline: Pipeline,
    pub(crate) nodes: Ids<Node>,
}

#[derive(Clone, Copy)]
pub(crate) struct Invocation {
    pub(crate) span: Span,
    pub(crate) name: Text,
    pub(crate) dot: Option<Id<Pipeline>>,
}

/// Identifies a variable name. It is unique within a scope.
pub(crate) type VariableId = u16;

#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    pub(crate) span: Span,
    pub(crate) target: Target,
    /// Never empty.
    pub(crate) commands: Ids<Command>,
}

/// The variables to the left of `:=` or `=`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    /// The first of two, in a `range`.
    pub(crate) key: Option<VariableId>,
    pub(crate) value: Option<VariableId>,
    pub(crate) is_assignment: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Command {
    pub(crate) head: Operand,
    pub(crate) args: Ids<Operand>,
}

/// A term, and the `.a.b` after it.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub(crate) span: Span,
    pub(crate) term: Term,
    /// Where the fields start. They end with the operand.
    fields_start: u32,
}

impl Operand {
    /// `fields` is an empty span at the end of the term if there are none.
    pub(super) fn new(start: Span, term: Term, fields: Span) -> Self {
        Self { span: start.to(fields), term, fields_start: fields.start }
    }

    #[inline]
    pub(crate) fn has_fields(&self) -> bool {
        self.fields_start < self.span.end
    }

    /// The name of each field, and whether it is the last.
    #[inline]
    pub(crate) fn fields(&self, source: &Str) -> impl Iterator<Item = (Str, bool)> {
        let (mut dot, end) = (self.fields_start as usize, self.span.end as usize);
        iter::from_fn(move || {
            let start = dot + 1;
            let rest = source.get(start..end)?;
            dot = start + rest.iter().position(|byte| *byte == b'.').unwrap_or(rest.len());
            Some((source.slice(start..dot), dot == end))
        })
    }

    pub(crate) fn field_names(&self, source: &Str) -> Vec<Str> {
        self.fields(source).map(|(name, _)| name).collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Term {
    Dot,
    Variable(VariableId),
    Function(&'static Function),
    /// `and` or `or`, which stops at the first argument with this truth value.
    Logic(bool),
    Pipeline(Id<Pipeline>),
    Constant(Constant),
}

#[derive(Clone, Copy)]
pub(crate) enum Constant {
    Nil,
    Bool(bool),
    Int(i64),
    /// An integer too large for `int`. It only fails when it is used as one.
    Uint(u64),
    Float(f64),
    String(Text),
}

/// The content of a quoted string.
#[derive(Clone, Copy)]
pub(crate) enum Text {
    Verbatim(Span),
    Unescaped(Id<Box<[u8]>>),
}
