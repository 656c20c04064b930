use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::placement::{self, Conversion};
use towline_manifest::{Draft, Manifests};

use super::target::Target;
use super::{Filter, Filtered};

pub(super) const EXAMPLES: &str = "\
Examples:
  towline convert agent.yaml --to deployment --replicas 2
  kubectl get deployment konnectivity-agent -n kube-system -o yaml | towline convert --to daemonset";

#[derive(Clone, Debug, clap::Args)]
pub struct Convert {
    /// The kind that it becomes
    #[arg(long, value_name = "KIND", ignore_case = true)]
    pub to: Kind,
    /// How many pods the Deployment has [default: 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(i32::MAX)))]
    pub replicas: Option<u32>,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Kind {
    Deployment,
    DaemonSet,
}

impl Filter for Convert {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let conversion = match (self.to, self.replicas) {
            (Kind::Deployment, replicas) => Conversion::ToDeployment { replicas },
            (Kind::DaemonSet, None) => Conversion::ToDaemonSet,
            (Kind::DaemonSet, Some(_)) => {
                return Err(Diagnostic::error(
                    "a DaemonSet has no replicas: it runs one pod on each node",
                )
                .with_help("leave out --replicas"));
            }
        };
        let (mut changes, mut diagnostics, mut summary) = (Vec::new(), Vec::new(), Vec::new());
        for workload in self.target.choose(files)? {
            if workload.kind() == "StatefulSet" {
                return Err(Diagnostic::error(format!("{workload} cannot be converted"))
                    .at(workload.place(), "its pods would lose their names and their volumes")
                    .with_help("choose a DaemonSet or a Deployment with --name"));
            }
            let mut draft = Draft::of(workload);
            diagnostics.extend(placement::convert(&mut draft, conversion)?);
            changes.push(draft.finish());
            summary.push(match conversion.kind() {
                kind if kind == workload.kind() => format!("{workload} is a {kind} already."),
                kind => format!(
                    "Converted {workload} to a {kind}. Delete the old one once the new one runs."
                ),
            });
        }
        Ok(Filtered {
            diagnostics,
            summary: summary.join("\n"),
            ..Filtered::by(files, &changes, Manifests::rewrite)?
        })
    }
}
