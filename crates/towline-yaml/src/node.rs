//! A YAML tree with source positions.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::Value;
use towline_diagnostic::{Place, Result, Source};

use crate::read::Documents;
use crate::{Builder, ParseBudget, PathSegment, Scalar, Style, check_size, first_document};

/// Parses a stream, and returns its non-empty documents.
pub fn parse(source: &Source) -> Result<Vec<Node>> {
    check_size(source)?;
    documents(source).collect()
}

/// Parses the first document, as Helm does for Chart.yaml and an index. Returns `None` if it is empty.
pub fn parse_first(source: &Source) -> Result<Option<Node>> {
    Node::first(source, 0..source.text().len(), &mut ParseBudget::default())
}

/// Like [`parse`], one document at a time.
pub(crate) fn documents(source: &Source) -> impl Iterator<Item = Result<Node>> {
    Node::streams(source.text()).into_iter().flat_map(|span| Node::documents(source, span))
}

/// A value and its position in the source.
#[derive(Clone, Debug)]
pub struct Node {
    /// The value, with aliases resolved.
    pub data: Data,
    /// Where the value is written. For an alias this is the alias itself, while its children point into the anchor.
    pub place: Place,
}

/// The content of a [`Node`].
#[derive(Clone, Debug)]
pub enum Data {
    /// Null, a boolean, a number or a string.
    Scalar(Scalar<'static>),
    /// A sequence.
    List(Vec<Node>, Style),
    /// A mapping, in source order. Duplicate keys are kept, and `<<` is replaced by the entries that it merges.
    Map(Vec<Entry>, Style),
}

/// A key and its value in a map.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key, converted as by [`Scalar::into_text`].
    pub key: String,
    /// Where the key is written.
    pub key_place: Place,
    /// The value, which is null if none is written.
    pub value: Node,
    /// Whether the entry comes from `<<`, and so is written in another map.
    pub is_merged: bool,
}

impl Node {
    /// Splits the text between JSON objects that are concatenated without `---`, as `jq` prints them.
    pub fn streams(text: &str) -> Vec<Range<usize>> {
        let opens_object = |at: usize| text[at..].trim_start().starts_with('{');
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        let (mut spans, mut start) = (Vec::new(), 0);
        while opens_object(start)
            && matches!(values.next(), Some(Ok(_)))
            && opens_object(values.byte_offset())
        {
            spans.push(start..values.byte_offset());
            start = values.byte_offset();
        }
        spans.push(start..text.len());
        spans
    }

    /// Parses the non-empty documents in a span of a source, up to the first error.
    pub fn documents(source: &Source, span: Range<usize>) -> impl Iterator<Item = Result<Self>> {
        Documents::new(source, span, NodeBuilder(source))
            .filter(|document| !document.as_ref().is_ok_and(Self::is_null))
    }

    /// Parses the first document in a span of a source, as Helm does. Returns `None` if it is empty.
    pub fn first(
        source: &Source,
        span: Range<usize>,
        budget: &mut ParseBudget,
    ) -> Result<Option<Self>> {
        let (document, _) = first_document(source, span, NodeBuilder(source), budget)?;
        Ok(document.filter(|document| !document.is_null()))
    }

    /// Whether the value is `null`, `~` or empty.
    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Scalar(Scalar::Null))
    }

    /// The value, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Data::Scalar(Scalar::Text(text)) = &self.data { Some(text) } else { None }
    }

    /// The value, if it is an integer that fits an `i64`.
    pub fn as_i64(&self) -> Option<i64> {
        if let Data::Scalar(Scalar::Int(value)) = self.data { Some(value) } else { None }
    }

    /// The value, if it is a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Scalar(Scalar::Bool(value)) = self.data { Some(value) } else { None }
    }

    /// The items of a list. Empty for any other value.
    pub fn items(&self) -> &[Self] {
        if let Data::List(items, _) = &self.data { items } else { &[] }
    }

    /// The entries of a map. Empty for any other value.
    pub fn entries(&self) -> &[Entry] {
        if let Data::Map(entries, _) = &self.data { entries } else { &[] }
    }

    /// The last entry with this key, which overrides any earlier ones.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().rfind(|entry| entry.key == key)
    }

    /// The value of a key. Null counts as absent, as it does for Kubernetes.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    /// The value at a path of keys, such as `["spec", "replicas"]`.
    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The node at a path, even if it is null, and the place of its key. An item of a list stands for its own key.
    pub fn find(&self, path: &[PathSegment]) -> Option<(&Place, &Self)> {
        path.iter().try_fold((&self.place, self), |(_, node), step| match step {
            PathSegment::Key(key) => node.entry(key).map(|entry| (&entry.key_place, &entry.value)),
            PathSegment::Index(index) => node.items().get(*index).map(|item| (&item.place, item)),
        })
    }

    /// Converts the value to JSON. Infinity and NaN, which JSON lacks, become null.
    pub fn to_json(&self) -> Value {
        match &self.data {
            Data::Scalar(Scalar::Null) => Value::Null,
            Data::Scalar(Scalar::Bool(value)) => Value::from(*value),
            Data::Scalar(Scalar::Int(value)) => Value::from(*value),
            Data::Scalar(Scalar::Uint(value)) => Value::from(*value),
            Data::Scalar(Scalar::Float(value)) => Value::from(*value),
            Data::Scalar(Scalar::Text(text)) => Value::from(&**text),
            Data::List(items, _) => items.iter().map(Self::to_json).collect(),
            Data::Map(entries, _) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect()
            }
        }
    }

    /// Like [`Self::to_json`], but frees the tree as it goes.
    pub fn into_json(self) -> Value {
        match self.data {
            Data::Scalar(_) => self.to_json(),
            Data::List(items, _) => items.into_iter().map(Self::into_json).collect(),
            Data::Map(entries, _) => {
                entries.into_iter().map(|entry| (entry.key, entry.value.into_json())).collect()
            }
        }
    }
}

struct NodeBuilder<'a>(&'a Source);

impl Builder for NodeBuilder<'_> {
    /// The key, its position, and whether it is merged.
    type Key = (String, Place, bool);
    type Value = Node;

    fn key(&mut self, text: Cow<'_, str>, span: Range<usize>) -> Self::Key {
        (text.into_owned(), self.0.place(span), false)
    }

    fn scalar(&mut self, scalar: Scalar<'_>, span: Range<usize>) -> Node {
        Node { data: Data::Scalar(scalar.into_owned()), place: self.0.place(span) }
    }

    fn list(&mut self, items: Vec<Node>, style: Style, span: Range<usize>) -> Node {
        Node { data: Data::List(exact(items.into_iter()), style), place: self.0.place(span) }
    }

    fn map(&mut self, entries: Vec<(Self::Key, Node)>, style: Style, span: Range<usize>) -> Node {
        let entry =
            |((key, key_place, is_merged), value)| Entry { key, key_place, value, is_merged };
        let entries = exact(entries.into_iter().map(entry));
        Node { data: Data::Map(entries, style), place: self.0.place(span) }
    }

    fn alias(&mut self, anchored: &Node, span: Range<usize>) -> Node {
        Node { data: anchored.data.clone(), place: self.0.place(span) }
    }

    fn merged(&mut self, value: Node) -> Option<Vec<(Self::Key, Node)>> {
        let maps = if let Data::List(items, _) = value.data { items } else { vec![value] };
        let mut merged = Vec::new();
        for map in maps.into_iter().rev() {
            let Data::Map(entries, _) = map.data else { return None };
            let mark = |entry: Entry| ((entry.key, entry.key_place, true), entry.value);
            merged.extend(entries.into_iter().map(mark));
        }
        Some(merged)
    }
}

/// `collect` would keep the parser's vector, whose spare capacity doubles the size of a tree.
fn exact<T>(items: impl ExactSizeIterator<Item = T>) -> Vec<T> {
    let mut all = Vec::with_capacity(items.len());
    all.extend(items);
    all
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Vec<Node>> {
        parse(&Source::new("f", text))
    }

    #[test]
    fn anchors_merges_repeated_keys_and_boolean_keys_read_as_in_helm() {
        let nodes = read(
            "---\n# empty\n---\na: &a {x: 1, z: 1}\nb: {<<: [*a, {x: 9}], z: 2}\non: 1\non: !!str 2\ne:\n",
        );
        let documents: Vec<_> = nodes.unwrap().iter().map(Node::to_json).collect();
        let (a, b) = (json!({"x": 1, "z": 1}), json!({"x": 1, "z": 2}));
        assert_eq!(documents, [json!({"a": a, "b": b, "true": "2", "e": null})]);
    }

    #[test]
    fn a_place_covers_exactly_what_is_written() {
        let nodes = read("é: 1.30\nb:\n  c: \"x\" # why\n\n# next\nd: [1, 2] \n").unwrap();
        let written = |key| nodes[0].get(key).unwrap().place.text();
        assert_eq!([written("é"), written("b"), written("d")], ["1.30", "c: \"x\"", "[1, 2]"]);
    }

    #[test]
    fn a_tab_as_indentation_is_explained() {
        let error = read("a:\n\tb: 1\n").unwrap_err();
        assert_eq!(error.labels()[0].place.line(), 2);
        assert!(error.help().unwrap().contains("tabs"));
    }

    #[test]
    fn an_alias_bomb_is_rejected() {
        let level = |n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1);
        let text = format!("a0: &a0 x\n{}", (1..30).map(level).collect::<String>());
        assert!(read(&text).unwrap_err().message().contains("aliases expand"));
    }

    #[test]
    fn depth_is_limited_even_when_aliases_build_it() {
        let chain = (1..300).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect::<String>();
        for text in [format!("a0: &a0 x\n{chain}"), "- ".repeat(250)] {
            assert!(read(&text).unwrap_err().message().contains("levels deep"));
        }
    }
}
