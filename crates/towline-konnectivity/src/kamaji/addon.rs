//! Injects a tunnel into a Kamaji control plane by writing `spec.addons.konnectivity`, and ejects it again.

use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::{Manifests, Object, ObjectEditor, ReversibleEdit};

use super::Tenant;
use crate::Tunnel;
use crate::inject::Edited;

/// Records the add-on as it was before the first injection. Users' manifests store these names.
const RECORD: &str = "towline.dev/injected-addon";
const SPELLING: &str = "towline.dev/injected-addon-spelling";

const ADDONS: [&str; 2] = ["spec", "addons"];
const ADDON: &str = "konnectivity";

const REVERSIBLE: ReversibleEdit<'static> = ReversibleEdit { annotation: SPELLING, undo: &undo };

/// A request to inject one Tunnel into one control plane.
pub struct AddonInjection<'a> {
    /// The tunnel to inject.
    pub tunnel: &'a Tunnel,
    /// Its `spec`, without defaults.
    pub spec: &'a Value,
    /// The control plane to edit.
    pub tenant: Tenant<'a>,
    /// The `spec` that `import` gives for the control plane, or null if it has no tunnel.
    ///
    /// Only what differs from this is written, which preserves every setting that a Tunnel cannot hold.
    pub imported: &'a Value,
}

impl AddonInjection<'_> {
    /// Returns the edited files, one of which must contain the control plane.
    pub fn run(&self, files: &[Manifests]) -> Result<Edited> {
        let (object, name) = (self.tenant.object, self.tunnel.name());
        let mut editor = ObjectEditor::new(object);
        let earlier: Option<Value> = editor.read_record(RECORD)?;
        let mut trial = editor.clone();
        for end in ["server", "agent"] {
            trial.map(&["spec", "addons", ADDON, end])?;
            trial.list(&["spec", "addons", ADDON, end, "extraArgs"])?;
        }

        let old = editor.get(&ADDONS)[ADDON].clone();
        let new = self.addon(&old);
        let mut summary = format!("{object} already has the tunnel {name}.");
        if new != old {
            let original = earlier.map_or(old, |record| record["addon"].clone());
            editor.set(&ADDONS, ADDON, new)?;
            editor.write_record(RECORD, &json!({"tunnel": name, "addon": original}))?;
            summary = format!(
                "Injected the tunnel {name} into {object}.\nKamaji creates its certificates and its agents."
            );
        }
        let (mut edit, mut texts) = (vec![editor.finish()], Vec::new());
        for file in files {
            texts.push(REVERSIBLE.apply(file, file.take_own(&mut edit), &[], &[])?);
        }
        Ok(Edited { texts, diagnostics: Vec::new(), summary })
    }
}

/// Whether `inject` has changed the add-on of this control plane.
pub fn is_injected(tenant: &Tenant<'_>) -> bool {
    tenant.object.annotation(RECORD).is_some()
}

/// Restores the add-on that these control planes had before the first injection.
pub fn eject(files: &[Manifests], tenants: &[Tenant<'_>]) -> Result<Edited> {
    let (mut injected, mut diagnostics, mut summary) = (Vec::new(), Vec::new(), Vec::new());
    for tenant @ Tenant { object } in tenants {
        if is_injected(tenant) {
            injected.push(*object);
            summary.push(format!("Ejected the tunnel from {object}."));
        } else if tenant.has_tunnel() {
            let message = format!(
                "the add-on of {object} was not written by towline, so it is left unchanged"
            );
            diagnostics.push(
                Diagnostic::warning(message).at(tenant.field("addons.konnectivity").place, ""),
            );
        } else {
            diagnostics
                .push(Diagnostic::note(format!("{object} has no tunnel, so nothing changes")));
        }
    }
    diagnostics.retain(|_| injected.is_empty());
    let mut texts = Vec::new();
    for file in files {
        let own: Vec<&Object> = injected.iter().copied().filter(|it| it.is_in(file)).collect();
        texts.push(REVERSIBLE.revert(file, &own, &[])?);
    }
    Ok(Edited { texts, diagnostics, summary: summary.join("\n") })
}

fn undo(editor: &mut ObjectEditor<'_>) -> Result<()> {
    let Some(record) = editor.read_record::<Value>(RECORD)? else { return Ok(()) };
    match &record["addon"] {
        Value::Null => editor.remove(&ADDONS, ADDON),
        original => editor.set(&ADDONS, ADDON, original.clone())?,
    }
    editor.remove_annotation(RECORD);
    Ok(())
}
