//! The filters: `inject`, `eject`, `pause`, `resume`, `exclude` and `convert`.

mod files;
mod placement;
mod placement_live;

use serde_json::Value;
use towline_diagnostic::Source;
use towline_testkit::Cmd;
use towline_yaml::Node;

/// A DaemonSet that a provider manages: on the node's network, and with two alternatives in its affinity.
const NODE_AGENT: &str = include_str!("fixtures/node-agent.yaml");
const TUNNEL_AGENT: &str = include_str!("fixtures/tunnel-agent.yaml");

fn filter(arguments: &str, input: &str) -> Cmd {
    crate::towline().words(arguments).stdin(input)
}

fn objects(text: &str) -> Vec<Value> {
    let documents = towline_yaml::parse(&Source::new("output", text)).unwrap();
    let listed = |node: &Node| match node.get("items") {
        Some(items) => items.items().iter().map(Node::to_json).collect(),
        None => vec![node.to_json()],
    };
    documents.iter().flat_map(listed).collect()
}

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in:\n{message}");
    }
}
