//! A container's command line, word by word, as the kubelet hands it over.

use std::collections::HashMap;
use std::ops::Range;

use towline_diagnostic::Place;

use crate::Container;
use crate::pod::{list, text};

/// Linux passes no longer argument to a program. It also bounds variables that are built from each other.
const MAX_WORD_BYTES: usize = 128 << 10;

/// One argument, as the program receives it.
#[derive(Clone, Debug)]
pub struct Word {
    /// With each `$(VAR)` replaced whose value the manifest gives.
    pub text: String,
    pub place: Place,
    pub slot: Slot,
}

impl Word {
    /// Whether the text is final: no `$(VAR)`, `${PLACEHOLDER}`, `{{ template }}` or shell variable is left in it.
    pub fn is_known(&self) -> bool {
        let is_shell = matches!(self.slot.embedding, Embedding::Shell(_));
        !(["$(", "${", "{{"].iter().any(|mark| self.text.contains(mark))
            || is_shell && self.text.contains(['$', '`']))
    }
}

/// Where a word is stored, for an edit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// `command` or `args`.
    pub field: &'static str,
    pub index: usize,
    pub embedding: Embedding,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Embedding {
    /// The word is the whole item.
    Item,
    /// These bytes of a shell script, quotes included.
    Shell(Range<usize>),
    /// These bytes of a JSON text, quotes included.
    Json(Range<usize>),
}

impl Container<'_> {
    /// `command`, then `args`, as written.
    pub(crate) fn words(self) -> Vec<Word> {
        let words_of = |field| {
            list(self.node, field).iter().enumerate().map(move |(index, item)| Word {
                text: item.as_str().unwrap_or(item.place.text()).to_owned(),
                place: item.place.clone(),
                slot: Slot { field, index, embedding: Embedding::Item },
            })
        };
        words_of("command").chain(words_of("args")).collect()
    }

    pub(crate) fn expand(self, words: &mut [Word]) {
        if !words.iter().any(|word| word.text.contains('$')) {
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
        for word in words {
            word.text = expand(&word.text, &variables);
        }
    }
}

/// As the kubelet does it: `$$` is `$`, and a reference to an unknown variable stays.
fn expand(written: &str, variables: &HashMap<&str, String>) -> String {
    let (mut expanded, mut rest) = (String::new(), written);
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let reference = after.strip_prefix('(').and_then(|inner| inner.split_once(')'));
        match reference.and_then(|(name, after)| Some((variables.get(name)?, after))) {
            Some((value, _)) if expanded.len() + value.len() > MAX_WORD_BYTES => {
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

/// The words that are embedded in `item`, given in order. Each gets a place of its own if it can be seen in the file.
pub(crate) fn embedded(
    item: &Word,
    embedding: fn(Range<usize>) -> Embedding,
    parts: Vec<(String, Range<usize>)>,
) -> Vec<Word> {
    let mut unseen = item.place.span();
    let source = item.place.source();
    let word = |(text, span): (String, Range<usize>)| {
        let written = item.text.get(span.clone()).unwrap_or_default();
        let place =
            source.text()[unseen.clone()].find(written).map_or(item.place.clone(), |offset| {
                let start = unseen.start + offset;
                unseen.start = start + written.len();
                source.place(start..unseen.start)
            });
        Word { text, place, slot: Slot { embedding: embedding(span), ..item.slot.clone() } }
    };
    parts.into_iter().map(word).collect()
}
