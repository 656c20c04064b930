//! A copy of template values that can be shared between threads.
//!
//! Template values use `Rc` and are mutated in place, so each render gets its own copy.

use std::mem;

use towline_template::{List, Map, Value};

use crate::PathSegment;

/// A value from a file or a flag. Unlike JSON, it can contain invalid UTF-8, from `--set-file`.
#[derive(Clone, Debug, Default)]
pub(super) enum Snapshot {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Box<[u8]>),
    List(Vec<Self>),
    /// Sorted by key.
    Map(Vec<Entry>),
}

type Entry = (Box<[u8]>, Snapshot);

/// The index of a key, or the index to insert it at.
pub(super) fn position(entries: &[Entry], key: &str) -> Result<usize, usize> {
    entries.binary_search_by(|(other, _)| other[..].cmp(key.as_bytes()))
}

impl Snapshot {
    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int64(number) => Self::Int(*number),
            Value::Float(number) => Self::Float(*number),
            Value::String(text) => Self::String(text.as_bytes().into()),
            Value::List(list) => Self::List(list.iter().map(Self::of).collect()),
            Value::Map(map) => Self::Map(
                map.borrow().iter().map(|(key, value)| (key[..].into(), Self::of(value))).collect(),
            ),
            _ => Self::Null,
        }
    }

    pub(super) fn child(&self, step: &PathSegment) -> Option<&Self> {
        match (self, step) {
            (Self::Map(entries), PathSegment::Key(key)) => {
                position(entries, key).ok().map(|at| &entries[at].1)
            }
            (Self::List(items), PathSegment::Index(index)) => items.get(*index),
            _ => None,
        }
    }

    /// Merges maps, and replaces everything else.
    pub(super) fn merge(&mut self, other: &Self) {
        let (Self::Map(entries), Self::Map(overrides)) = (&mut *self, other) else {
            return self.clone_from(other);
        };
        let mut old = mem::take(entries).into_iter().peekable();
        for (key, value) in overrides {
            entries.extend(std::iter::from_fn(|| old.next_if(|(other, _)| other < key)));
            let same = old.next_if(|(other, _)| other == key);
            let mut entry = same.unwrap_or_else(|| (key.clone(), Self::Null));
            entry.1.merge(value);
            entries.push(entry);
        }
        entries.extend(old);
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Nil,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int64(*number),
            Self::Float(number) => Value::Float(*number),
            Self::String(text) => text[..].into(),
            Self::List(items) => items.iter().map(Self::to_value).collect::<List>().into(),
            Self::Map(entries) => {
                Map::from_iter(entries.iter().map(|(key, value)| (&key[..], value.to_value())))
                    .into()
            }
        }
    }
}
