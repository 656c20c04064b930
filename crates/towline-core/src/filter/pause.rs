//! Pauses and resumes workloads.

use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::placement::{self, PAUSE_FORMATTING_KEY, PAUSE_KEY};
use towline_manifest::{Manifests, Object, ObjectEditor, ReversibleEdit};

use super::target::summary;
use super::{AdmissionPolicy, Filter, Filtered, Target};

/// Stops the pods of workloads until they are resumed.
#[derive(Clone, Debug, Default)]
pub struct Pause {
    /// The workloads to pause.
    pub target: Target,
    /// Generates an admission policy instead of editing the workloads.
    pub policy: Option<AdmissionPolicy>,
}

impl Filter for Pause {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let workloads = self.target.choose(files)?;
        if let Some(policy) = &self.policy {
            return policy.generate(files, &self.target, &workloads, |policy| policy.pause());
        }
        let mut changes = Vec::new();
        for workload in &workloads {
            let mut editor = ObjectEditor::new(workload);
            placement::pause(&mut editor)?;
            changes.push(editor.finish());
        }
        let edit = ReversibleEdit {
            annotation: PAUSE_FORMATTING_KEY,
            undo: &|editor| placement::resume(editor, PAUSE_KEY),
        };
        let filtered = Filtered::new(files, &changes, |file, changes| {
            edit.apply(file, changes.to_vec(), &[], &[])
        })?;
        Ok(Filtered { summary: summary("Paused", &workloads), ..filtered })
    }
}

/// Undoes a [`Pause`].
#[derive(Clone, Debug, Default)]
pub struct Resume {
    /// The workloads to resume.
    pub target: Target,
    /// The node label of a manual pause, to remove from the affinity and the node selector.
    pub key: Option<String>,
}

impl Filter for Resume {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let key = self.key.as_deref().unwrap_or(PAUSE_KEY);
        let mut paused = self.target.matching(files)?;
        paused.retain(|workload| placement::is_paused(workload, key));
        let paused = self.target.unambiguous(paused)?;
        let edit = ReversibleEdit {
            annotation: PAUSE_FORMATTING_KEY,
            undo: &|editor| placement::resume(editor, key),
        };
        let revert = |file: &Manifests, own: &[(&Object, ())]| {
            edit.revert(file, &Vec::from_iter(own.iter().map(|(object, ())| *object)), &[])
        };
        let changes: Vec<_> = paused.iter().map(|object| (*object, ())).collect();
        Ok(Filtered {
            diagnostics: Vec::from_iter(paused.is_empty().then(|| self.nothing_to_do())),
            summary: summary("Resumed", &paused),
            ..Filtered::new(files, &changes, revert)?
        })
    }
}

impl Resume {
    fn nothing_to_do(&self) -> Diagnostic {
        match &self.key {
            Some(key) => Diagnostic::warning(format!(
                "no workload requires the node label `{key}`; nothing changed"
            )),
            None => Diagnostic::note("no workload was paused by towline; nothing changed")
                .with_help("to undo a manual pause, pass its node label with --key"),
        }
    }
}
