use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::placement::{self, PAUSE_KEY, PAUSE_SPELLING};
use towline_manifest::{Manifests, Object, Reversible, label_key};

use super::target::{Target, summary};
use super::{Filter, Filtered};

pub(super) const EXAMPLES: &str = "\
Examples:
  kubectl get daemonset retina-agent -n kube-system -o yaml | towline resume | kubectl replace -f -
  towline resume retina.yaml --key non-existing-key --in-place";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Resume {
    #[command(flatten)]
    pub target: Target,
    /// Also undo a pause made by hand: stop asking for this node label, in the affinity and the node selector
    #[arg(long, value_name = "LABEL", value_parser = label_key)]
    pub key: Option<String>,
}

impl Filter for Resume {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let key = self.key.as_deref().unwrap_or(PAUSE_KEY);
        let mut paused = self.target.matching(files)?;
        paused.retain(|workload| placement::is_paused(workload, key));
        let paused = self.target.unambiguous(paused)?;
        let edit =
            Reversible { annotation: PAUSE_SPELLING, undo: &|draft| placement::resume(draft, key) };
        let revert = |file: &Manifests| {
            let own: Vec<&Object> =
                paused.iter().copied().filter(|object| object.is_in(file)).collect();
            edit.revert(file, &own, &[])
        };
        Ok(Filtered {
            texts: files.iter().map(revert).collect::<Result<_>>()?,
            diagnostics: Vec::from_iter(paused.is_empty().then(|| self.nothing_to_do())),
            summary: summary("Resumed", &paused),
            instead: None,
        })
    }
}

impl Resume {
    fn nothing_to_do(&self) -> Diagnostic {
        match &self.key {
            Some(key) => Diagnostic::warning(format!(
                "nothing asks for the node label `{key}`, so nothing changes"
            )),
            None => Diagnostic::note("nothing was paused by towline, so nothing changes")
                .with_help("for a pause made by hand, name the label that no node has with --key"),
        }
    }
}
