use towline_diagnostic::Result;
use towline_manifest::placement::{self, NodeLabel};
use towline_manifest::{Draft, Manifests};

use super::policy::PolicyOptions;
use super::target::{Target, summary};
use super::{Filter, Filtered};

pub(super) const EXAMPLES: &str = "\
Examples:
  towline exclude retina.yaml --label agentpool=ingress --in-place
  towline exclude retina.yaml --label node-role.kubernetes.io/control-plane --policy | kubectl apply -f -";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Exclude {
    /// Keep it off the nodes with this label; KEY alone stands for any value. May be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", required = true)]
    pub labels: Vec<NodeLabel>,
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
                diagnostics.extend(placement::exclude(&mut draft, label)?);
            }
            changes.push(draft.finish());
        }
        let summary = summary("Excluded those nodes for", &workloads);
        Ok(Filtered { diagnostics, summary, ..Filtered::by(files, &changes, Manifests::rewrite)? })
    }
}
