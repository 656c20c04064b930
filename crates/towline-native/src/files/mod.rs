//! Atomic file writes: a failure or a kill never leaves a partial file, and a concurrent edit is never lost.

mod lock;
mod pending;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pending::Pending;
pub use pending::changed;
use towline_core::{Access, OutputFile};
use towline_diagnostic::{Result, io_error};

use crate::DeferredInterrupts;

/// A kubelet starts every file in its static pod folder, except those whose names begin with a dot.
const TEMPORARY_PREFIX: &str = ".towline-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Each lock uses a file descriptor, and a fleet has thousands of folders. The layout's lock serialises fleet builds.
const MAX_LOCKS: usize = 128;

/// Writes all files under temporary names, and then renames them in order.
pub fn write_all(files: &[OutputFile]) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let staging = Staging::default();
    files.iter().try_for_each(|file| staging.add(file))?;
    staging.commit()
}

/// Like [`write_all`] for each file, so that one failure does not stop the others. Each folder is prepared only once.
pub fn write_each(files: &[OutputFile]) -> Vec<Result<()>> {
    if files.is_empty() {
        return Vec::new();
    }
    let staging = Staging::default();
    files.iter().map(|file| staging.add(file).and_then(|()| staging.staged().commit())).collect()
}

/// Atomically creates a folder that contains these files. Their paths are relative to it.
pub fn write_new_folder(folder: &Path, files: &[(&Path, &[u8])]) -> Result<()> {
    let write = || {
        let mut staged = Staged::default();
        reject_dangling_link(folder)?;
        staged.enter(folder_of(folder))?;
        let private = temporary_name().tempdir_in(folder_of(folder))?;
        let new = private.path().join("new");
        for (name, bytes) in files {
            fs::create_dir_all(folder_of(&new.join(name)))?;
            fs::write(new.join(name), bytes)?;
        }
        fs::rename(new, folder)
    };
    write().map_err(|error| io_error("write", folder, &error))
}

/// Files written under temporary names, from any thread. Dropping it without a commit removes them.
#[derive(Default)]
pub struct Staging(Mutex<Staged>);

#[derive(Default)]
struct Staged {
    files: Vec<Pending>,
    entered: HashSet<PathBuf>,
    /// A shared lock on a folder tells other runs that the temporary files in it are still in use.
    locks: Vec<File>,
    /// The folders that were created, parents first.
    created: Vec<PathBuf>,
    /// Dropped last, so that Ctrl-C ends the process only once the temporary files are gone.
    interrupts: DeferredInterrupts,
}

impl Staging {
    fn add(&self, file: &OutputFile) -> Result<()> {
        self.staged().interrupts.check()?;
        self.write(file).map_err(|error| io_error("write", &file.path, &error))
    }

    /// Stages a file. If it already has these contents, it is not touched and keeps its modification time.
    pub fn add_if_changed(&self, file: &OutputFile) -> Result<()> {
        let has_size = |old: fs::Metadata| old.len() == file.bytes.len() as u64;
        let is_unchanged = fs::metadata(&file.path).is_ok_and(has_size)
            && fs::read(&file.path).is_ok_and(|old| old == file.bytes);
        if !is_unchanged {
            return self.add(file);
        }
        let entered = self.staged().enter(folder_of(&file.path));
        entered.map_err(|error| io_error("write", &file.path, &error))
    }

    /// Renames all staged files to their final paths, unless one of those has changed since it was read.
    pub fn commit(self) -> Result<()> {
        self.staged().commit()
    }

    fn write(&self, file: &OutputFile) -> io::Result<()> {
        // Write through symlinks instead of replacing them.
        let target = fs::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone());
        let replaced = fs::metadata(&target).ok();
        if replaced.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("it exists and is not a regular file"));
        }
        if replaced.is_none() {
            reject_dangling_link(&target)?;
        }
        self.staged().enter(folder_of(&target))?;

        let is_private = file.access == Access::Secret || replaced.is_some();
        let mut temporary =
            temporary_name().make_in(folder_of(&target), |path| create(path, is_private))?;
        temporary.as_file_mut().write_all(&file.bytes)?;
        if let Some(replaced) = replaced {
            keep_owner(temporary.as_file(), &replaced);
            if file.access == Access::Ordinary {
                temporary.as_file().set_permissions(replaced.permissions())?;
            }
            // Otherwise, a power failure could replace a good file with an empty one.
            temporary.as_file().sync_data()?;
        }
        let (temporary, replaces) = (temporary.into_temp_path(), file.replaces.clone());
        self.staged().files.push(Pending { temporary, target, replaces });
        Ok(())
    }

    fn staged(&self) -> MutexGuard<'_, Staged> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Staged {
    fn commit(&mut self) -> Result<()> {
        let files = std::mem::take(&mut self.files);
        self.interrupts.check()?;
        files.iter().try_for_each(Pending::check)?;
        files.into_iter().try_for_each(Pending::rename)?;
        self.created.clear();
        Ok(())
    }

    /// Prepares a folder for temporary files.
    fn enter(&mut self, folder: &Path) -> io::Result<()> {
        if self.entered.contains(folder) {
            return Ok(());
        }
        let is_missing = |above: &&Path| !above.as_os_str().is_empty() && !above.exists();
        let missing: Vec<&Path> = folder.ancestors().take_while(is_missing).collect();
        self.created.extend(missing.iter().rev().map(PathBuf::from));
        fs::create_dir_all(folder)?;
        // This run may already have staged files there through another path.
        if self.entered.insert(fs::canonicalize(folder)?) && missing.is_empty() {
            remove_leftovers(folder);
        }
        self.entered.insert(folder.to_owned());
        if self.locks.len() < MAX_LOCKS {
            self.locks.extend(lock::acquire(folder, File::try_lock_shared));
        }
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.files.clear();
        self.created.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Removes the temporary files of runs that were killed, unless another run is writing into the folder now.
pub fn remove_leftovers(folder: &Path) {
    let Some(_alone) = File::open(folder).ok().filter(|it| it.try_lock().is_ok()) else { return };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX) {
            // Best effort: a leftover file is harmless.
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}

/// Removes a file, and succeeds if there is none.
pub fn remove_if_exists(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.map_err(|error| io_error("remove", path, &error)),
    }
}

/// Explains a path that cannot be created although it does not exist. The system only says "File exists".
pub fn reject_dangling_link(path: &Path) -> io::Result<()> {
    let mut missing = path.ancestors().take_while(|above| !above.exists());
    match missing.find_map(|above| Some((above.display(), fs::read_link(above).ok()?))) {
        Some((link, target)) => Err(io::Error::other(format!(
            "{link} is a symlink to {}, which does not exist",
            target.display()
        ))),
        None => Ok(()),
    }
}

/// Waits for the lock on a lock file, which it creates if needed. Closing the file releases the lock.
pub fn wait_for_lock(path: &Path) -> Result<File> {
    fs::create_dir_all(folder_of(path))
        .and_then(|()| File::options().append(true).create(true).open(path))
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|error| io_error("lock", path, &error))
}

/// The parent folder of a file, or `.`.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary_name() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX);
    builder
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
        // Only root may change the owner. Any other user becomes the owner, as with any editor.
        let _ = fchown(file, Some(replaced.uid()), Some(replaced.gid()));
    }
}
