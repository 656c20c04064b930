//! The files that a tar file is written to. They have temporary names until they are complete and on disk.

use std::fs::{self, File, TryLockError};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_native::files::folder_of;

use super::archive_writer::Written;
use super::partial_path;
use super::parts::{self, Table};
use super::volume::Volume;
use crate::blob::Chunks;

/// How often the file is synced while it is filled.
const SYNC_INTERVAL: Duration = Duration::from_millis(100);

/// Where to write a bundle.
#[derive(Clone, Debug)]
pub struct Output {
    /// The tar file. Its parts add `.001`, `.002` and so on.
    pub path: PathBuf,
    /// Cut the file into parts of this many bytes.
    pub part_size: Option<u64>,
}

/// The temporary files. Offsets are relative to the tar file's first entry.
pub(super) struct Staged {
    path: PathBuf,
    targets: Vec<PathBuf>,
    volume: Arc<Volume>,
    table: Option<Table>,
}

impl Staged {
    /// Opens the files for `size` bytes, and keeps what an interrupted run wrote to them.
    pub(super) fn open(Output { path, part_size }: &Output, size: u64) -> Result<Self> {
        let table = part_size.map(|part_size| Table::new(size, part_size)).transpose()?;
        let (targets, part_size, length) = match &table {
            Some(table) => {
                parts::finish_renaming(path)?;
                let targets = (0..table.count()).map(|index| parts::path_of(path, index));
                (targets.collect(), table.part_size, table.length)
            }
            // Resolve a symlink, so that it is not replaced by a file.
            None => (vec![fs::canonicalize(path).unwrap_or(path.clone())], u64::MAX, size),
        };
        let failed = |error| io_error("write", path, &error);
        let first = create(&targets[0]).and_then(locked).map_err(failed)?.into();
        targets[1..].iter().try_for_each(|part| create(part).map(drop)).map_err(failed)?;
        let paths = targets.iter().map(|target| partial_path(target)).collect();
        let volume = Volume { paths, first, part_size, length }.into();
        Ok(Self { path: path.clone(), targets, volume, table })
    }

    fn start(&self) -> u64 {
        self.table.as_ref().map_or(0, Table::size)
    }

    pub(super) fn read(&self, range: Range<u64>) -> Chunks {
        self.volume.read(self.start() + range.start..self.start() + range.end)
    }

    pub(super) fn write(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.volume.write(bytes, self.start() + offset)
    }

    /// Reserves the space and runs `write`. If that fails, what it wrote is kept for the next run.
    pub(super) fn fill(&self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        self.reserve().and_then(|()| self.while_syncing(write)).map_err(|error| {
            let paths = &self.volume.paths;
            if paths.iter().all(|path| fs::metadata(path).is_ok_and(|file| file.len() == 0)) {
                self.discard();
                return error;
            }
            let partial = paths[0].display();
            error.with_note(format!("run the same command again to resume from {partial}"))
        })
    }

    /// Removes the files. The first goes last, because it has the lock.
    pub(super) fn discard(&self) {
        self.volume.paths.iter().rev().for_each(|path| drop(fs::remove_file(path)));
    }

    /// Preallocates the files. This detects a full disk before any download, and reduces contention between writes.
    fn reserve(&self) -> Result<()> {
        for index in 0..self.targets.len() {
            let mut has_room = true;
            self.volume.change(index, |file| {
                has_room = allocate(file, self.volume.size_of(index));
                // Release the blocks that were allocated before the failure.
                if has_room { Ok(()) } else { file.set_len(file.metadata()?.len()) }
            })?;
            if !has_room {
                let (path, wanted) = (self.path.display(), self.volume.length.div_ceil(1 << 20));
                let message = format!("cannot write {path}: its disk has no room for {wanted} MiB");
                return Err(Diagnostic::error(message));
            }
        }
        Ok(())
    }

    /// Left alone, the kernel would start writing only at the final sync, when the download is over.
    fn while_syncing(&self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let (finished, is_finished) = mpsc::channel::<()>();
        let sync = move || {
            let mut indexes = (0..self.targets.len()).cycle();
            while is_finished.recv_timeout(SYNC_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                self.volume.change(indexes.next().unwrap_or_default(), File::sync_data)?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let syncing = thread::Builder::new().spawn_scoped(scope, sync);
            let written = write();
            drop(finished);
            // A disk reports a failed write to only one sync, so this error must not be lost.
            written.and(syncing.ok().and_then(|thread| thread.join().ok()).unwrap_or(Ok(())))
        })
    }

    /// Syncs the files, and gives them their names.
    pub(super) fn commit(self) -> Result<Written> {
        let Self { path, targets, volume, table } = self;
        let is_split = table.is_some();
        table.map_or(Ok(()), |table| table.write_to(&volume))?;
        for (index, target) in targets.iter().enumerate() {
            volume.change(index, |file| {
                // Truncate what an earlier run left.
                file.set_len(volume.size_of(index))?;
                if let Ok(replaced) = fs::metadata(target) {
                    file.set_permissions(replaced.permissions())?;
                }
                file.sync_data()
            })?;
        }
        for (partial, target) in volume.paths.iter().zip(&targets) {
            fs::rename(partial, target).map_err(|error| io_error("write", target, &error))?;
        }
        // Not every system can sync a folder.
        let _ = File::open(folder_of(&targets[0])).and_then(|folder| folder.sync_all());
        if is_split {
            parts::remove_from(&path, targets.len());
        }
        Ok(Written { size: volume.length, parts: if is_split { targets } else { Vec::new() } })
    }
}

/// Opens the temporary file of `target`.
fn create(target: &Path) -> io::Result<File> {
    let partial = partial_path(target);
    let is_special = |path: &Path| fs::symlink_metadata(path).is_ok_and(|found| !found.is_file());
    if is_special(target) || is_special(&partial) {
        return Err(io::Error::other("the path exists and is not a regular file"));
    }
    target.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().read(true).write(true).create(true).truncate(false).open(partial)
}

fn locked(file: File) -> io::Result<File> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another command is writing it")),
        // Continue on a file system that does not support locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// Returns false if the disk is full. Other errors are ignored, since not every file system can preallocate.
#[cfg(target_os = "linux")]
fn allocate(file: &File, bytes: u64) -> bool {
    use rustix::fs::{FallocateFlags, fallocate};
    fallocate(file, FallocateFlags::KEEP_SIZE, 0, bytes) != Err(rustix::io::Errno::NOSPC)
}

#[cfg(not(target_os = "linux"))]
fn allocate(_: &File, _: u64) -> bool {
    true
}
