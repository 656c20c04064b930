//! A container's arguments, with variables expanded as the kubelet does.

use std::collections::HashMap;
use std::ops::Range;

use towline_diagnostic::Place;

use crate::Container;
use crate::pod::{list, text};

/// Linux's limit on the length of one argument. It also bounds variables that are built from each other.
const MAX_ARGUMENT_BYTES: usize = 128 << 10;

/// One argument, as the program receives it.
#[derive(Clone, Debug)]
pub struct Argument {
    /// The text, with each `$(VAR)` expanded if the manifest defines its value.
    pub text: String,
    /// Its source location, for diagnostics.
    pub place: Place,
    /// Its position in the container, for edits.
    pub position: ArgumentPosition,
}

impl Argument {
    /// Whether the text is final, with no `$(VAR)`, `${PLACEHOLDER}`, `{{ template }}` or shell variable
    /// left.
    pub fn is_known(&self) -> bool {
        let is_shell = matches!(self.position.embedding, Embedding::Shell(_));
        !(["$(", "${", "{{"].iter().any(|mark| self.text.contains(mark))
            || is_shell && self.text.contains(['$', '`']))
    }
}

/// The position of an argument in a container spec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentPosition {
    /// The list that contains it: `command` or `args`.
    pub field: &'static str,
    /// The index of the list item.
    pub index: usize,
    /// Which part of that item it is.
    pub embedding: Embedding,
}

/// How an argument is stored in a `command` or `args` item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Embedding {
    /// The argument is the entire item.
    Item,
    /// A byte range of a shell script, including quotes.
    Shell(Range<usize>),
    /// A byte range of JSON text, including quotes.
    Json(Range<usize>),
}

impl Container<'_> {
    /// Returns `command` followed by `args`, unexpanded.
    pub(crate) fn arguments(self) -> Vec<Argument> {
        let arguments_in = |field| {
            list(self.node, field).iter().enumerate().map(move |(index, item)| Argument {
                text: item.as_str().unwrap_or(item.place.text()).to_owned(),
                place: item.place.clone(),
                position: ArgumentPosition { field, index, embedding: Embedding::Item },
            })
        };
        arguments_in("command").chain(arguments_in("args")).collect()
    }

    pub(crate) fn expand(self, arguments: &mut [Argument]) {
        if !arguments.iter().any(|argument| argument.text.contains('$')) {
            return;
        }
        let mut variables = HashMap::new();
        for entry in list(self.node, "env") {
            let name = text(entry, "name").unwrap_or_default();
            if entry.get("valueFrom").is_some() {
                variables.remove(name);
            } else {
                let value =
                    entry.get("value").map(|value| value.as_str().unwrap_or(value.place.text()));
                variables.insert(name, expand(value.unwrap_or_default(), &variables));
            }
        }
        for argument in arguments {
            argument.text = expand(&argument.text, &variables);
        }
    }
}

/// Expands variables as the kubelet does: `$$` becomes `$`, and references to unknown variables are kept.
fn expand(written: &str, variables: &HashMap<&str, String>) -> String {
    let (mut expanded, mut rest) = (String::new(), written);
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let reference = after.strip_prefix('(').and_then(|inner| inner.split_once(')'));
        match reference.and_then(|(name, after)| Some((variables.get(name)?, after))) {
            Some((value, _)) if expanded.len() + value.len() > MAX_ARGUMENT_BYTES => {
                return written.to_owned();
            }
            Some((value, after)) => {
                expanded += value;
                rest = after;
            }
            None => {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }
    expanded + rest
}

/// Builds the arguments embedded in `item` from `parts`, which must be in order. An argument that appears
/// verbatim in the file gets its exact location; the others get the item's.
pub(crate) fn embedded(
    item: &Argument,
    embedding: fn(Range<usize>) -> Embedding,
    parts: Vec<(String, Range<usize>)>,
) -> Vec<Argument> {
    let mut remaining = item.place.span();
    let source = item.place.source();
    let argument = |(text, span): (String, Range<usize>)| {
        let written = item.text.get(span.clone()).unwrap_or_default();
        let mut place = item.place.clone();
        if let Some(offset) = source.text()[remaining.clone()].find(written) {
            let start = remaining.start + offset;
            remaining.start = start + written.len();
            place = source.place(start..remaining.start);
        }
        let position = ArgumentPosition { embedding: embedding(span), ..item.position.clone() };
        Argument { text, place, position }
    };
    parts.into_iter().map(argument).collect()
}
