//! The value that a node should have after an edit.

use serde_json::Value;

use crate::{Data, Node, PathSegment};

/// New text for the string at a path.
pub struct Replacement {
    /// The keys and indexes that lead to the string.
    pub path: Vec<PathSegment>,
    /// The new string.
    pub text: String,
}

/// An intended value whose unchanged parts refer to the parsed tree, so that they cost no memory.
#[derive(Clone)]
pub enum Intended<'a> {
    /// The value that this node has.
    Same(&'a Node),
    /// A new value. As a document or one of [`Self::Items`], null means that it is removed.
    Value(&'a Value),
    /// The value that this node has, with some of its strings replaced.
    Replaced(&'a Node, &'a [Replacement]),
    /// A list: what becomes of each existing item, followed by the items to append.
    Items(Vec<Self>),
    /// This map, with a new value for one of its keys.
    Entry(&'a Node, &'a str, Box<Self>),
}

impl Intended<'_> {
    /// Whether it is a null value.
    pub(crate) fn is_removal(&self) -> bool {
        matches!(self, Self::Value(Value::Null))
    }

    /// Builds the whole value.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Same(node) => node.to_json(),
            Self::Value(value) => (*value).clone(),
            Self::Replaced(node, replacements) => {
                let mut root = node.to_json();
                for Replacement { path, text } in *replacements {
                    let old = path.iter().try_fold(&mut root, |value, step| match step {
                        PathSegment::Key(key) => value.get_mut(key),
                        PathSegment::Index(index) => value.get_mut(index),
                    });
                    if let Some(old) = old {
                        *old = text.as_str().into();
                    }
                }
                root
            }
            Self::Items(items) => kept(items).map(Self::to_json).collect(),
            Self::Entry(map, key, value) => {
                let entries = map.entries().iter().map(|entry| {
                    let value = if entry.key == *key { value } else { &Self::Same(&entry.value) };
                    (entry.key.clone(), value.to_json())
                });
                entries.collect()
            }
        }
    }

    /// Whether `node` has this value.
    pub fn matches(&self, node: &Node) -> bool {
        match self {
            Self::Same(same) => is_written_alike(same, node) || same.to_json() == node.to_json(),
            Self::Value(value) => node.to_json() == **value,
            Self::Replaced(..) => node.to_json() == self.to_json(),
            Self::Items(items) => {
                matches!(node.data, Data::List(..))
                    && kept(items).count() == node.items().len()
                    && kept(items).zip(node.items()).all(|(item, node)| item.matches(node))
            }
            Self::Entry(map, key, value) => {
                let others = |map: &Node| -> Value {
                    let others = map.entries().iter().filter(|entry| entry.key != *key);
                    others.map(|entry| (entry.key.clone(), entry.value.to_json())).collect()
                };
                node.entry(key).is_some_and(|entry| value.matches(&entry.value))
                    && others(map) == others(node)
            }
        }
    }
}

pub(super) fn kept<'s, 'a>(all: &'s [Intended<'a>]) -> impl Iterator<Item = &'s Intended<'a>> {
    all.iter().filter(|it| !it.is_removal())
}

/// Whether both have the same scalars and keys in the same order, which is quicker to tell than an equal value.
fn is_written_alike(a: &Node, b: &Node) -> bool {
    match (&a.data, &b.data) {
        (Data::Scalar(a), Data::Scalar(b)) => a == b,
        (Data::List(a, _), Data::List(b, _)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_written_alike(a, b))
        }
        (Data::Map(a, _), Data::Map(b, _)) => {
            a.len() == b.len()
                && a.iter()
                    .zip(b)
                    .all(|(a, b)| a.key == b.key && is_written_alike(&a.value, &b.value))
        }
        _ => false,
    }
}
