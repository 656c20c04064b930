//! The files and flags that values were merged from.

use std::cell::OnceCell;
use std::sync::Arc;

use towline_diagnostic::{Place, Source};
use towline_go::sort;
use towline_yaml::{Data, Node};

use super::snapshot::Snapshot;
use crate::{HelmVersion, PathSegment};

#[derive(Clone, Debug)]
pub(super) enum Layer {
    /// A values file, of which Helm 3 reads only the first document.
    File(Source, HelmVersion),
    /// One `path=value` of a flag.
    Assignment(Vec<PathSegment>, Place),
    /// Values that a program supplied.
    Data(Arc<Snapshot>),
}

/// Finds the layer that set a value. It parses each file once, when it is first needed.
pub(crate) struct Locator(Vec<(Layer, OnceCell<Vec<Node>>)>);

impl Locator {
    pub(super) fn new(layers: &[Layer]) -> Self {
        Self(layers.iter().map(|layer| (layer.clone(), OnceCell::new())).collect())
    }

    /// Where a path of the merged values is written. The last layer that has the path is the one that set it.
    pub(crate) fn place(&self, path: &[PathSegment]) -> Option<Place> {
        self.0.iter().rev().find_map(|(layer, documents)| match layer {
            Layer::File(source, helm) => {
                let documents = documents.get_or_init(|| {
                    let count =
                        if helm.behaviour().merges_values_documents { usize::MAX } else { 1 };
                    let documents = Node::documents(source, 0..source.text().len()).flatten();
                    let mut documents: Vec<Node> = documents.take(count).collect();
                    documents.iter_mut().for_each(sort_keys);
                    documents
                });
                documents
                    .iter()
                    .rev()
                    .find_map(|document| Some(Some(find_sorted(document, path)?.clone())))
            }
            Layer::Assignment(assigned, place) => (path.starts_with(assigned)
                || assigned.starts_with(path))
            .then(|| Some(place.clone())),
            Layer::Data(values) => path.iter().try_fold(&**values, Snapshot::child).map(|_| None),
        })?
    }
}

/// `explain` looks up every value of a file, so each search must be binary. Repeated keys keep their order.
fn sort_keys(node: &mut Node) {
    match &mut node.data {
        Data::Map(entries, _) => {
            sort::by(entries, |a, b| a.key.cmp(&b.key));
            entries.iter_mut().for_each(|entry| sort_keys(&mut entry.value));
        }
        Data::List(items, _) => items.iter_mut().for_each(sort_keys),
        Data::Scalar(_) => {}
    }
}

/// Like [`find`], after [`sort_keys`].
fn find_sorted<'a>(document: &'a Node, path: &[PathSegment]) -> Option<&'a Place> {
    let found = path.iter().try_fold((&document.place, document), |(_, node), step| match step {
        PathSegment::Key(key) => {
            let up_to_key = &node.entries()[..node.entries().partition_point(|it| it.key <= *key)];
            up_to_key.last().filter(|it| it.key == *key).map(|it| (&it.key_place, &it.value))
        }
        PathSegment::Index(_) => node.find(std::slice::from_ref(step)),
    });
    found.map(|(place, _)| place)
}
