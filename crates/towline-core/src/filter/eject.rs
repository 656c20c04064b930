use towline_diagnostic::Result;
use towline_konnectivity::inject;
use towline_manifest::Manifests;

use super::{Filter, Filtered};

pub(super) const EXAMPLES: &str = "\
Examples:
  towline eject /etc/kubernetes/manifests/kube-apiserver.yaml --in-place
  kubectl get deployment apiserver -o yaml | towline eject | kubectl replace -f -";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Eject {
    /// Only from this API server: NAME, KIND/NAME or NAMESPACE/NAME
    #[arg(long)]
    pub target: Option<String>,
}

impl Filter for Eject {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        inject::eject(files, self.target.as_deref()).map(Filtered::from)
    }
}
