//! The last step of a write: a rename that does not overwrite someone else's edit.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use towline_core::{Host, Replaces};
use towline_diagnostic::{Diagnostic, DiagnosticId, Result, io_error};

use super::lock;
use crate::NativeHost;

/// A complete temporary file.
pub(super) struct Pending {
    pub(super) temporary: TempPath,
    pub(super) target: PathBuf,
    pub(super) replaces: Replaces,
}

impl Pending {
    /// Fails if the target is not as it was read.
    pub(super) fn check(&self) -> Result<()> {
        let is_as_read = match &self.replaces {
            Replaces::Anything => true,
            Replaces::Nothing => !self.target.exists(),
            Replaces::Only(old) => {
                NativeHost.read(&self.target, old.len() as u64).is_ok_and(|now| now == *old)
            }
        };
        if is_as_read { Ok(()) } else { Err(changed(&self.target)) }
    }

    pub(super) fn rename(self) -> Result<()> {
        let renamed = match self.replaces {
            Replaces::Anything => self.temporary.persist(&self.target),
            Replaces::Nothing => self.temporary.persist_noclobber(&self.target),
            Replaces::Only(_) => {
                // Without the lock, two runs could both pass the check before either renames.
                let _lock = lock::acquire(&self.target, File::try_lock);
                self.check()?;
                self.temporary.persist(&self.target)
            }
        };
        renamed.map_err(|failure| match failure.error.kind() {
            ErrorKind::AlreadyExists => changed(&self.target),
            _ => io_error("write", &self.target, &failure.error),
        })
    }
}

/// The error for a file that another program changed between the read and the write.
pub fn changed(path: &Path) -> Diagnostic {
    Diagnostic::error(format!(
        "{} changed after it was read, and was not overwritten",
        path.display()
    ))
    .with_id(DiagnosticId::FileChanged)
    .with_help("run the command again once the other program has finished")
}
