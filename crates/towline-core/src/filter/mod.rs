//! Operations that edit manifests and preserve everything else in them, including comments and layout.

mod convert;
mod exclude;
mod inject;
mod kamaji;
mod pause;
mod policy;
mod target;

pub use convert::{Convert, WorkloadKind};
pub use exclude::Exclude;
pub use inject::{Eject, Inject, is_tunnel, tunnels_in};
pub(crate) use inject::{has_control_plane, runs_api_server};
pub use pause::{Pause, Resume};
pub use policy::AdmissionPolicy;
pub use target::Target;
use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::{Manifests, Object};

/// An edit of manifests in memory.
pub trait Filter {
    /// Applies the edit to the objects of these files.
    fn apply(&self, files: &[Manifests]) -> Result<Filtered>;
}

/// The result of a [`Filter`].
#[derive(Debug, Default)]
pub struct Filtered {
    /// The new text of each file.
    pub texts: Vec<String>,
    /// The admission policy that was generated instead of an edit, as a YAML stream.
    pub policy: Option<String>,
    /// Warnings and notes about the edit.
    pub diagnostics: Vec<Diagnostic>,
    /// What was done, and what to do next.
    pub summary: String,
}

impl Filtered {
    /// Applies `changes`, which are in the order of `files`, to each file with `write`.
    pub(crate) fn new<T>(
        files: &[Manifests],
        mut changes: &[(&Object, T)],
        write: impl Fn(&Manifests, &[(&Object, T)]) -> Result<String>,
    ) -> Result<Self> {
        let mut texts = Vec::new();
        for file in files {
            let count = changes.iter().take_while(|(object, _)| object.is_in(file)).count();
            texts.push(write(file, &changes[..count])?);
            changes = &changes[count..];
        }
        debug_assert!(changes.is_empty(), "the changes are out of order");
        Ok(Self { texts, ..Self::default() })
    }
}
