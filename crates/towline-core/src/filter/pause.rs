use towline_diagnostic::Result;
use towline_manifest::placement::{self, PAUSE_KEY, PAUSE_SPELLING};
use towline_manifest::{Draft, Manifests, Reversible};

use super::policy::PolicyOptions;
use super::target::{Target, summary};
use super::{Filter, Filtered};

pub(super) const EXAMPLES: &str = "\
Examples:
  kubectl get daemonset retina-agent -n kube-system -o yaml | towline pause | kubectl replace -f -
  towline pause manifests/ --name retina-agent --in-place
  towline pause retina.yaml --policy | kubectl apply -f -";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Pause {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub policy: PolicyOptions,
}

impl Filter for Pause {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let workloads = self.target.choose(files)?;
        if self.policy.policy {
            return self.policy.print(files, &self.target, &workloads, |policy| policy.pause());
        }
        let mut changes = Vec::new();
        for workload in &workloads {
            let mut draft = Draft::of(workload);
            placement::pause(&mut draft)?;
            changes.push(draft.finish());
        }
        let edit = Reversible {
            annotation: PAUSE_SPELLING,
            undo: &|draft| placement::resume(draft, PAUSE_KEY),
        };
        let filtered =
            Filtered::by(files, &changes, |file, changes| edit.apply(file, changes, &[], &[]))?;
        Ok(Filtered { summary: summary("Paused", &workloads), ..filtered })
    }
}
