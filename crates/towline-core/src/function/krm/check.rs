//! The kind `Check`.
//!
//! kustomize fails a validator that prints its items, and empties the build of a transformer that does not. It gives
//! both the same input, so only the kustomization tells which this is.

use std::path::Path;
use std::slice;

use towline_diagnostic::{Result, Source};
use towline_yaml::Node;

use super::resource_list::{Items, Outcome, ResourceList};
use super::spec::{Spec, annotation, choice};
use crate::inspect::check::Policy;
use crate::{Host, input};

const ROLE: &str = "towline.dev/role";

/// kustomize puts it on each item, and no other orchestrator does.
const KUSTOMIZE_ID: &str = "kustomize.config.k8s.io/id";

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) fn run(host: &dyn Host, list: &ResourceList, config: &Node) -> Result<Outcome> {
    let policy: Policy = Spec::of(config)?.flags(&[])?;
    let is_validator = match annotation(config, ROLE) {
        Some(role) => choice(role, ROLE, &["validator", "transformer"])? == "validator",
        None => {
            list.items().iter().any(|item| annotation(item, KUSTOMIZE_ID).is_some())
                && !is_transformer(host, config)
        }
    };
    let mut report = towline_check::check_manifests(slice::from_ref(&list.manifests));
    Ok(Outcome {
        fails: policy.apply(&mut report),
        diagnostics: report.findings.into_iter().map(|finding| finding.diagnostic).collect(),
        items: if is_validator { Items::Withheld } else { Items::Unchanged },
    })
}

/// Whether the kustomization in the working folder shows that it is one.
fn is_transformer(host: &dyn Host, config: &Node) -> bool {
    let documents =
        |source: Result<Source>| source.and_then(|it| towline_yaml::parse(&it)).unwrap_or_default();
    let in_file = |path: &str| documents(input::read_text(host, Path::new(path)));
    let Some(kustomization) = KUSTOMIZATIONS.into_iter().flat_map(in_file).next() else {
        return false;
    };
    let listed = |field| kustomization.get(field).map_or(&[][..], Node::items);
    let identity = |node: &Node| {
        [node.get("kind"), node.at(&["metadata", "name"])].map(|it| it.map(Node::to_json))
    };
    // An entry is the path of a config, or the config itself.
    let mut transformers =
        listed("transformers").iter().filter_map(Node::as_str).flat_map(|entry| {
            if entry.contains('\n') {
                documents(Ok(Source::new("", entry)))
            } else {
                in_file(entry)
            }
        });
    listed("validators").is_empty()
        || transformers.any(|other| identity(&other) == identity(config))
}
