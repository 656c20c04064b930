//! Writing files so that a failure or a kill leaves each one whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;
use towline_core::{Access, OutputFile};
use towline_diagnostic::{Diagnostic, Result};

/// A kubelet starts every file in its static pod folder, except those whose names begin with a dot.
pub(crate) const TEMPORARY_PREFIX: &str = ".towline-";

/// Writes every file beside its final place first, and only then renames them, in order.
pub(crate) fn write_all(files: &[OutputFile]) -> Result<()> {
    files
        .iter()
        .map(Staged::new)
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .try_for_each(Staged::commit)
}

/// A file that is written, but not yet under its name. Dropping it removes it.
pub(crate) struct Staged {
    temporary: TempPath,
    target: PathBuf,
}

impl Staged {
    pub(crate) fn new(file: &OutputFile) -> Result<Self> {
        Self::write(file).map_err(|error| io_error("write", &file.path, &error))
    }

    fn write(file: &OutputFile) -> io::Result<Self> {
        // Through a link, so that the link stays one.
        let target = fs::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone());
        let replaced = fs::metadata(&target).ok();
        if replaced.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("something that is no regular file has that name"));
        }
        let folder = target
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;

        let is_private = file.access == Access::Secret || replaced.is_some();
        let mut temporary = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .make_in(folder, |path| create(path, is_private))?;
        temporary.write_all(&file.bytes)?;
        if let Some(replaced) = replaced {
            keep_owner(temporary.as_file(), &replaced);
            if file.access == Access::Ordinary {
                temporary.as_file().set_permissions(replaced.permissions())?;
            }
            // Else a power cut could leave an empty file where a good one was.
            temporary.as_file().sync_data()?;
        }
        Ok(Self { temporary: temporary.into_temp_path(), target })
    }

    pub(crate) fn commit(self) -> Result<()> {
        self.temporary
            .persist(&self.target)
            .map_err(|failure| io_error("write", &self.target, &failure.error))
    }
}

fn create(path: &Path, is_private: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_private { 0o600 } else { 0o666 });
    options.write(true).create_new(true).open(path)
}

fn keep_owner(file: &File, replaced: &fs::Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away; anyone else's edit makes the file theirs, as in any editor.
        let _ = fchown(file, Some(replaced.uid()), Some(replaced.gid()));
    }
}

/// `cannot VERB PATH: cause`, with the fix where the cause shows one.
pub(crate) fn io_error(verb: &str, path: &Path, error: &io::Error) -> Diagnostic {
    let diagnostic = Diagnostic::error(format!("cannot {verb} {}: {error}", path.display()));
    match error.kind() {
        ErrorKind::NotFound => {
            diagnostic.with_help("check the path; a relative one starts at the current folder")
        }
        ErrorKind::PermissionDenied => {
            diagnostic.with_help(format!("run this as a user who may {verb} it"))
        }
        ErrorKind::IsADirectory => diagnostic.with_help("name a file, not a folder"),
        _ => diagnostic,
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn output(path: PathBuf, access: Access) -> OutputFile {
        OutputFile { path, bytes: b"new".to_vec(), access }
    }

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn replacing_keeps_the_mode_and_the_link_and_a_secret_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link, key] = ["file", "link", "pki/key"].map(|name| folder.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();

        write_all(&[output(link.clone(), Access::Ordinary), output(key.clone(), Access::Secret)])
            .unwrap();

        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!((mode(&file), mode(&key)), (0o640, 0o600));
    }

    #[test]
    fn one_file_that_cannot_be_written_leaves_all_as_they_were() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("file");
        fs::write(&file, "old").unwrap();

        write_all(&[
            output(file.clone(), Access::Ordinary),
            output(file.join("below"), Access::Ordinary),
        ])
        .unwrap_err();

        assert_eq!(fs::read(&file).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
