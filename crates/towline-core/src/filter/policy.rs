use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::placement::{Policy, PolicyVersion};
use towline_manifest::{Manifests, Object};

use super::Filtered;
use super::target::Target;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct PolicyOptions {
    /// Print a MutatingAdmissionPolicy and its binding in place of the edit, which holds when the workload's owner
    /// applies it again. Kubernetes 1.33 to 1.35 need the MutatingAdmissionPolicy feature gate
    #[arg(long, conflicts_with = "in_place")]
    pub policy: bool,
    /// The cluster's version, which decides the policy's apiVersion [default: 1.34]
    #[arg(long, value_name = "VERSION", requires = "policy")]
    pub kube_version: Option<PolicyVersion>,
}

impl PolicyOptions {
    pub(super) fn print(
        &self,
        files: &[Manifests],
        target: &Target,
        workloads: &[&Object],
        objects: impl Fn(&Policy<'_>) -> [Value; 2],
    ) -> Result<Filtered> {
        let version = self.kube_version.unwrap_or(PolicyVersion::V1Beta1);
        let mut filtered = Filtered::unchanged(files)?;
        let mut all = Vec::new();
        for workload in workloads {
            let namespace = workload.namespace().or(target.namespace.as_deref());
            if workload.name().is_empty() {
                return Err(Diagnostic::error("a policy needs the workload's name")
                    .at(workload.place(), "this has no `metadata.name`"));
            }
            if namespace.is_none() {
                let message = format!("the policy holds for {workload} in every namespace");
                let warning =
                    Diagnostic::warning(message).at(workload.place(), "this names no namespace");
                filtered.diagnostics.push(warning.with_help("give one with --in-namespace"));
            }
            all.extend(objects(&Policy { workload, namespace, version }));
        }
        let requirements = format!("This policy {}.", version.requirements());
        filtered.instead = Some(format!("# {requirements}\n{}", towline_yaml::to_stream(&all)?));
        filtered.summary = format!(
            "{requirements} For another version, give --kube-version.\n\
             It acts on the workload's next update; `kubectl rollout restart` makes one."
        );
        Ok(filtered)
    }
}
