use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::placement::{self, NodeLabel};
use towline_manifest::{Draft, Manifests, Object};

use super::policy::PolicyOptions;
use super::target::{Target, summary};
use super::{Filter, Filtered};

pub(super) const EXAMPLES: &str = "\
Examples:
  towline exclude retina.yaml --label agentpool=ingress --in-place
  towline exclude retina.yaml --label agentpool=ingress --undo --in-place
  towline exclude retina.yaml --label node-role.kubernetes.io/control-plane --policy | kubectl apply -f -";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Exclude {
    /// Keep it off the nodes with this label; KEY alone stands for any value. May be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", required = true)]
    pub labels: Vec<NodeLabel>,
    /// Let it run on those nodes again
    #[arg(long, conflicts_with = "policy")]
    pub undo: bool,
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub policy: PolicyOptions,
}

impl Filter for Exclude {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let workloads = self.target.choose(files)?;
        if self.policy.policy {
            return self
                .policy
                .print(files, &self.target, &workloads, |policy| policy.exclude(&self.labels));
        }
        let (mut changes, mut diagnostics) = (Vec::new(), Vec::new());
        for workload in &workloads {
            let mut draft = Draft::of(workload);
            for label in &self.labels {
                if !self.undo {
                    diagnostics.extend(placement::exclude(&mut draft, label)?);
                } else if !placement::undo_exclude(&mut draft, label) {
                    diagnostics.push(not_excluded(workload, label));
                }
            }
            changes.push(draft.finish());
        }
        let summary = match (self.undo, diagnostics.is_empty()) {
            (false, _) => summary("Excluded those nodes for", &workloads),
            (true, true) => summary("Stopped excluding those nodes for", &workloads),
            (true, false) => String::new(),
        };
        Ok(Filtered { diagnostics, summary, ..Filtered::by(files, &changes, Manifests::rewrite)? })
    }
}

fn not_excluded(workload: &Object, label: &NodeLabel) -> Diagnostic {
    Diagnostic::warning(format!("{workload} has no requirement that excludes just `{label}`"))
        .at(workload.place(), "so there is nothing to undo for that label")
        .with_help("give the label as it was given to `towline exclude`")
}
