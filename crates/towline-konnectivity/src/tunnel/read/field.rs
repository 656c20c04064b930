use serde_json::Value;
use towline_diagnostic::Place;
use towline_yaml::Node;

use crate::tunnel::conform::{is_refused, text_of};

/// A field of a conformed document: given, absent, or already refused.
#[derive(Clone)]
pub(super) struct Field<'a> {
    path: String,
    node: Option<&'a Node>,
    /// Its key, or that of the nearest section around it that is written.
    key: &'a Place,
    is_refused: bool,
}

impl<'a> Field<'a> {
    pub(super) fn spec(document: &'a Node) -> Option<Self> {
        let (node, key) = (document.get("spec")?, &document.entry("spec")?.key_place);
        Some(Self { path: String::new(), node: Some(node), key, is_refused: is_refused(node) })
    }

    /// The field at a path with dots, such as `endpoint.host`.
    pub(super) fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |parent, name| {
            let entry = parent.node.and_then(|node| node.entry(name));
            let node = entry.map(|entry| &entry.value).filter(|node| !node.is_null());
            let dot = if parent.path.is_empty() { "" } else { "." };
            Self {
                path: format!("{}{dot}{name}", parent.path),
                node,
                key: entry.map_or(parent.key, |entry| &entry.key_place),
                is_refused: parent.is_refused || node.is_some_and(is_refused),
            }
        })
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Self> {
        self.node.map_or(&[][..], Node::items).iter().map(|item| Self {
            path: self.path.clone(),
            node: Some(item),
            key: &item.place,
            is_refused: is_refused(item),
        })
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    pub(super) fn node(&self) -> Option<&'a Node> {
        self.node.filter(|_| !self.is_refused)
    }

    /// Its value if that is a scalar, else its key.
    pub(super) fn place(&self) -> &'a Place {
        let is_scalar = |node: &&Node| node.entries().is_empty() && node.items().is_empty();
        self.node.filter(is_scalar).map_or(self.key, |node| &node.place)
    }

    pub(super) fn is_given(&self) -> bool {
        self.node.is_some()
    }

    pub(super) fn is_absent(&self) -> bool {
        self.node.is_none() && !self.is_refused
    }

    pub(super) fn is(&self, word: &str) -> bool {
        self.node.and_then(Node::as_str) == Some(word)
    }

    /// Whether it is the word that is also its default.
    pub(super) fn is_default(&self, word: &str) -> bool {
        self.is_absent() || self.is(word)
    }

    pub(super) fn is_true(&self) -> bool {
        self.node.and_then(Node::as_bool) == Some(true)
    }

    pub(super) fn text(&self) -> Option<String> {
        self.node.and_then(text_of)
    }

    pub(super) fn number(&self) -> Option<u16> {
        self.node?.as_i64()?.try_into().ok()
    }

    /// This field over some defaults, as Helm merges values: maps by key, where null removes one.
    pub(super) fn over(&self, mut defaults: Value) -> Value {
        if let Some(node) = self.node() {
            merge(&mut defaults, node);
        }
        defaults
    }
}

fn merge(target: &mut Value, node: &Node) {
    let towline_yaml::Data::Map(entries, _) = &node.data else {
        *target = node.to_json();
        return;
    };
    let mut map = match target.take() {
        Value::Object(map) => map,
        _ => serde_json::Map::new(),
    };
    for entry in entries.iter().filter(|entry| !is_refused(&entry.value)) {
        if entry.value.is_null() {
            map.shift_remove(&entry.key);
        } else {
            merge(map.entry(&entry.key).or_insert(Value::Null), &entry.value);
        }
    }
    *target = Value::Object(map);
}
