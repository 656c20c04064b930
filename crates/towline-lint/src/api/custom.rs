//! The kinds that CustomResourceDefinitions add.

use std::collections::BTreeMap;

use towline_yaml::Node;

use super::group_of;

/// The CRDs that a release can rely on, by group and kind. Of two for the same kind, the first is used.
#[derive(Default)]
pub(crate) struct Definitions<'a>(BTreeMap<(&'a str, &'a str), CustomKind<'a>>);

/// The `spec` of a CRD.
#[derive(Clone, Copy)]
pub(crate) struct CustomKind<'a>(&'a Node);

impl<'a> Definitions<'a> {
    /// Keeps the objects that are CRDs.
    pub(crate) fn among(objects: impl IntoIterator<Item = &'a Node>) -> Self {
        let is_crd = |object: &&Node| text(object, &["kind"]) == "CustomResourceDefinition";
        let mut kinds = BTreeMap::new();
        for kind in
            objects.into_iter().filter(is_crd).filter_map(|crd| crd.get("spec")).map(CustomKind)
        {
            kinds.entry((kind.group(), kind.name())).or_insert(kind);
        }
        Self(kinds)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = CustomKind<'a>> {
        self.0.values().copied()
    }

    /// Finds the CRD of a kind, whichever versions it serves.
    pub(crate) fn find(&self, api_version: &str, kind: &str) -> Option<CustomKind<'a>> {
        self.0.get(&(group_of(api_version), kind)).copied()
    }
}

impl<'a> CustomKind<'a> {
    pub(crate) fn name(self) -> &'a str {
        text(self.0, &["names", "kind"])
    }

    pub(crate) fn group(self) -> &'a str {
        text(self.0, &["group"])
    }

    pub(crate) fn is_namespaced(self) -> bool {
        text(self.0, &["scope"]) != "Cluster"
    }

    /// Each API version that it serves, with its entry in `versions`.
    pub(crate) fn served(self) -> impl Iterator<Item = (String, &'a Node)> {
        let versions = self.0.get("versions").map_or(&[][..], Node::items).iter();
        let served = versions.filter(|it| it.get("served").and_then(Node::as_bool) == Some(true));
        served
            .map(move |version| (format!("{}/{}", self.group(), text(version, &["name"])), version))
    }
}

fn text<'a>(node: &'a Node, path: &[&str]) -> &'a str {
    node.at(path).and_then(Node::as_str).unwrap_or_default()
}
