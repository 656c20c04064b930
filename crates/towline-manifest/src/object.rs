use std::fmt;
use std::sync::Arc;

use towline_diagnostic::Place;
use towline_yaml::{Data, Node};

use crate::{Manifests, Pod};

/// What the API server and the controllers wrote about an object.
pub const SERVER_METADATA: [&str; 10] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// One Kubernetes object: a whole document, or an item of a List. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Object {
    document: Arc<Node>,
    /// Which of its file's documents that is.
    pub(crate) index: usize,
    /// Its index in each List around it, from the outermost on.
    pub(crate) path: Vec<usize>,
}

impl Object {
    pub(crate) fn new(document: Arc<Node>, index: usize, path: Vec<usize>) -> Self {
        Self { document, index, path }
    }

    pub fn node(&self) -> &Node {
        self.node_at(&self.path)
    }

    fn node_at(&self, path: &[usize]) -> &Node {
        path.iter().fold(&self.document, |list, at| items(list).get(*at).unwrap_or(list))
    }

    /// The keys and indices that lead to it from the top of its document.
    pub(crate) fn steps(&self) -> Vec<String> {
        let steps = self.path.iter().enumerate().flat_map(|(depth, at)| {
            let key = self.node_at(&self.path[..depth]).get("items").map(|_| "items".to_owned());
            key.into_iter().chain([at.to_string()])
        });
        steps.collect()
    }

    /// Whether it was read as part of these manifests.
    pub fn is_in(&self, manifests: &Manifests) -> bool {
        manifests
            .documents
            .get(self.index)
            .is_some_and(|document| Arc::ptr_eq(document, &self.document))
    }

    /// Empty where there is none. The items of a `PodList` from the API server name none, and are Pods.
    pub fn kind(&self) -> &str {
        let of_list = || kind(self.node_at(self.path.split_last()?.1))?.strip_suffix("List");
        kind(self.node()).or_else(of_list).unwrap_or_default()
    }

    pub fn api_version(&self) -> &str {
        self.text(&["apiVersion"]).unwrap_or_default()
    }

    /// Empty where there is none.
    pub fn name(&self) -> &str {
        self.text(&["metadata", "name"]).unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.text(&["metadata", "namespace"]).filter(|namespace| !namespace.is_empty())
    }

    /// Whether it goes by `NAME`, `KIND/NAME` or `NAMESPACE/NAME`. A kind may be written as kubectl takes it.
    pub fn is_called(&self, name: &str) -> bool {
        let Some((scope, name)) = name.split_once('/') else { return self.name() == name };
        let kind = match scope.strip_suffix(".apps").unwrap_or(scope) {
            "ds" => "daemonset",
            "deploy" => "deployment",
            "sts" => "statefulset",
            kind => kind.strip_suffix('s').unwrap_or(kind),
        };
        self.name() == name
            && (self.kind().eq_ignore_ascii_case(kind) || self.namespace() == Some(scope))
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.text(&["metadata", "labels", key])
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.text(&["metadata", "annotations", key])
    }

    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        self.node().at(path)
    }

    pub fn text(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.as_str()
    }

    /// Whether it was exported from an API server.
    pub fn is_live(&self) -> bool {
        self.text(&["metadata", "uid"]).is_some_and(|uid| !uid.is_empty())
    }

    /// Whether it is a Pod or a ReplicaSet that a workload's controller made.
    pub fn is_made_by_workload(&self) -> bool {
        let owners = self.at(&["metadata", "ownerReferences"]).map_or(&[][..], Node::items);
        owners.iter().any(|owner| {
            matches!(kind(owner), Some("Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet"))
        })
    }

    /// A short place that stands for the object in a message: its name, else its first key.
    pub fn place(&self) -> &Place {
        let first_key = || self.node().entries().first().map(|entry| &entry.key_place);
        let name = self.at(&["metadata", "name"]).map(|name| &name.place);
        name.or_else(first_key).unwrap_or(&self.node().place)
    }

    /// The pod that it is or makes. It is found by shape, so custom workloads and objects without a kind have one too.
    pub fn pod(&self) -> Option<Pod<'_>> {
        Pod::of(self)
    }

    /// How many items it has, if it is a List. A List has no name, which tells it from an `AllowList`.
    pub(crate) fn list_length(&self) -> Option<usize> {
        let node = self.node();
        let is_list = match kind(node) {
            Some("List") => true,
            Some(kind) => {
                kind.ends_with("List") && self.name().is_empty() && node.entry("items").is_some()
            }
            None => matches!(node.data, Data::List(..)),
        };
        is_list.then(|| items(node).len())
    }
}

fn kind(node: &Node) -> Option<&str> {
    node.get("kind")?.as_str()
}

fn items(list: &Node) -> &[Node] {
    list.get("items").unwrap_or(list).items()
}

/// The same object of the same reading, not one with the same content.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.document, &other.document) && self.path == other.path
    }
}

/// As in `Deployment kube-system/apiserver`.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.kind().is_empty() { "object" } else { self.kind() })?;
        match (self.namespace(), self.name()) {
            (_, "") => Ok(()),
            (Some(namespace), name) => write!(f, " {namespace}/{name}"),
            (None, name) => write!(f, " {name}"),
        }
    }
}
