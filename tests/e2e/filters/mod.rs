//! The filters: `inject`, `eject`, `pause`, `resume`, `exclude` and `convert`.

mod files;
mod inject;
mod inject_live;
mod inject_properties;
mod inject_static;
mod placement;
mod placement_live;
mod styles;

use std::fmt::Debug;
use std::time::{Duration, Instant};

use serde_json::Value;
use towline_diagnostic::Source;
use towline_testkit::{Cluster, Cmd, Folder};
use towline_yaml::Node;

/// A DaemonSet that a provider manages: on the node's network, and with two alternatives in its affinity.
pub(crate) const NODE_AGENT: &str = include_str!("fixtures/node-agent.yaml");
const TUNNEL_AGENT: &str = include_str!("fixtures/tunnel-agent.yaml");

/// A hosted API server with two replicas and an egress file in which everything is dialled directly.
pub(crate) const HOSTED: &str = include_str!("fixtures/hosted-apiserver.yaml");
pub(crate) const STATIC_POD: &str = include_str!("fixtures/static-apiserver.yaml");

/// The flags of `inject` for a Tunnel named roma, to which more fields can be appended.
const INJECT: &str = "inject --name roma --set kubernetesVersion=1.34,endpoint.host=192.0.2.1";
const STANDALONE: &str =
    "server.placement=Deployment,transport=TCP,protocol=HTTPConnect,agentAuth=MutualTLS";

fn filter(arguments: &str, input: &str) -> Cmd {
    crate::towline().words(arguments).stdin(input)
}

pub(crate) fn objects(text: &str) -> Vec<Value> {
    let documents = towline_yaml::parse(&Source::new("output", text)).unwrap();
    let listed = |node: &Node| match node.get("items") {
        Some(items) => items.items().iter().map(Node::to_json).collect(),
        None => vec![node.to_json()],
    };
    documents.iter().flat_map(listed).collect()
}

#[track_caller]
pub(crate) fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in:\n{message}");
    }
}

fn in_folder(folder: &Folder, arguments: &str) -> Cmd {
    crate::towline().words(arguments).dir(folder)
}

#[track_caller]
fn named<'a>(items: &'a Value, name: &str) -> &'a Value {
    items.as_array().unwrap().iter().find(|item| item["name"] == name).expect(name)
}

#[track_caller]
fn eventually<T: PartialEq + Debug>(expected: T, observe: impl Fn() -> T) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while observe() != expected {
        assert!(Instant::now() < deadline, "expected {expected:?}, but it stays {:?}", observe());
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn export(cluster: &Cluster, what: &str) -> String {
    cluster.kubectl().words("get -o yaml --show-managed-fields").words(what).ok()
}
