//! A layout as a folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tempfile::NamedTempFile;
use towline_diagnostic::{Diagnostic, Result, io_error};

use super::{BLOB_FOLDER, Blobs, INDEX_FILE, Index, Layout, MARKER, MARKER_FILE, MAX_INDEX_BYTES};
use crate::blob::{self, Chunks};
use crate::plan::Plan;
use crate::{Descriptor, Digest, Item, lock};

const TEMPORARY_PREFIX: &str = ".towline-";
/// Lists the blobs that a writer has added or outdated, while it is at work, so the next one knows what a kill left.
const BUSY_FILE: &str = ".towline-writing";

struct Folder {
    path: PathBuf,
    /// The blobs that were not there before, until an index names them.
    uncommitted: Mutex<Vec<Digest>>,
}

pub(super) fn open(path: &Path) -> Result<Layout> {
    let folder = Folder::new(path);
    let index = folder.read_index()?.ok_or_else(|| {
        Diagnostic::error(format!("{} is no OCI layout: it has no {INDEX_FILE}", path.display()))
    })?;
    Ok(Layout::new(path.display().to_string(), folder, index))
}

impl Folder {
    fn new(path: &Path) -> Arc<Self> {
        Arc::new(Self { path: path.to_owned(), uncommitted: Mutex::default() })
    }

    fn blob_path(&self, digest: Digest) -> PathBuf {
        self.path.join(BLOB_FOLDER).join(digest.hex())
    }

    fn read_index(&self) -> Result<Option<Index>> {
        let path = self.path.join(INDEX_FILE);
        let Some((size, chunks)) = read(&path)? else { return Ok(None) };
        if size > MAX_INDEX_BYTES {
            let limit = format!("it is larger than {} MiB", MAX_INDEX_BYTES >> 20);
            return Err(io_error("read", &path, &io::Error::other(limit)));
        }
        Index::parse(&blob::collect(chunks)?, &self.path.display().to_string()).map(Some)
    }

    fn note_as_suspect(&self, digests: &[Digest]) -> Result<()> {
        let path = self.path.join(BUSY_FILE);
        let lines: String = digests.iter().map(|digest| digest.hex() + "\n").collect();
        let list = File::options().append(true).create(true).open(&path);
        list.and_then(|mut list| list.write_all(lines.as_bytes()))
            .map_err(|error| io_error("write", &path, &error))
    }

    fn noted_as_suspect(&self) -> Result<Vec<Digest>> {
        let Some((_, chunks)) = read(&self.path.join(BUSY_FILE))? else { return Ok(Vec::new()) };
        let list = blob::collect(chunks)?;
        Ok(String::from_utf8_lossy(&list).lines().filter_map(Digest::from_hex).collect())
    }

    fn write(&self, path: &Path, chunks: Chunks) -> Result<NamedTempFile> {
        let failed = |error| io_error("write", path, &error);
        let mut file = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .make_in(&self.path, |path| File::create_new(path))
            .map_err(failed)?;
        for chunk in chunks {
            file.write_all(&chunk?).map_err(failed)?;
        }
        Ok(file)
    }
}

fn rename(file: NamedTempFile, path: &Path) -> Result<()> {
    file.persist(path).map(drop).map_err(|failure| io_error("write", path, &failure.error))
}

/// Refuses a link, which could lead out of the layout, and a pipe, which could block for ever.
fn read(path: &Path) -> Result<Option<(u64, Chunks)>> {
    let opened = fs::symlink_metadata(path).and_then(|metadata| match metadata.is_file() {
        true => Ok((metadata.len(), File::open(path)?)),
        false => Err(io::Error::other("it is not a regular file")),
    });
    match opened {
        Ok((size, file)) => Ok(Some((size, blob::from_file(file.into(), path.into(), 0..size)))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(io_error("read", path, &error)),
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().display().to_string());
    let names: io::Result<_> = fs::read_dir(folder).and_then(|entries| entries.map(name).collect());
    names.map_err(|error| io_error("list", folder, &error))
}

impl Blobs for Folder {
    fn get(&self, digest: Digest) -> Result<Option<(u64, Chunks)>> {
        read(&self.blob_path(digest))
    }

    fn put(&self, descriptor: &Descriptor, chunks: Chunks) -> Result<()> {
        let path = self.blob_path(descriptor.digest);
        let file = self.write(&path, chunks)?;
        if !path.exists() {
            lock(&self.uncommitted).push(descriptor.digest);
            self.note_as_suspect(&[descriptor.digest])?;
        }
        rename(file, &path)
    }

    fn list(&self) -> Result<Vec<Digest>> {
        let names = names_in(&self.path.join(BLOB_FOLDER))?;
        Ok(names.iter().filter_map(|name| Digest::from_hex(name)).collect())
    }
}

/// Adds to a layout in a folder, from any number of threads. Readers see nothing of it before [`Self::commit`], and
/// dropping it instead takes back what was written.
pub struct FolderWriter {
    layout: Layout,
    folder: Arc<Folder>,
    /// The marker file. Its lock makes a second writer wait, whose index would else drop this one's entries.
    _lock: File,
    /// The folders that did not exist, deepest first.
    created: Vec<PathBuf>,
    /// What writers that were killed had added or outdated.
    strays: Vec<Digest>,
}

impl FolderWriter {
    /// Creates the folder if need be, and keeps what it holds.
    pub fn open(path: &Path) -> Result<Self> {
        let blobs = path.join(BLOB_FOLDER);
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let created = blobs.ancestors().take_while(is_missing).map(Path::to_owned).collect();
        let marker = fs::create_dir_all(&blobs).and_then(|()| lock_marker(path));
        let marker = marker.map_err(|error| io_error("write", path, &error))?;
        let is_leftover = |name: &&String| name.starts_with(TEMPORARY_PREFIX) && *name != BUSY_FILE;
        for left_by_a_kill in names_in(path)?.iter().filter(is_leftover) {
            let _ = fs::remove_file(path.join(left_by_a_kill));
        }
        let folder = Folder::new(path);
        let index = folder.read_index().map_err(|error| {
            error.with_help(format!("remove {} to start it anew", path.display()))
        })?;
        let layout =
            Layout::new(path.display().to_string(), folder.clone(), index.unwrap_or_default());
        let strays = folder.noted_as_suspect()?;
        Ok(Self { layout, folder, _lock: marker, created, strays })
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Replaces the index in one step, and then removes the blobs that it no longer reaches.
    pub fn commit(mut self) -> Result<()> {
        self.replace_index()
    }

    fn replace_index(&mut self) -> Result<()> {
        let path = self.folder.path.join(INDEX_FILE);
        let index = lock(&self.layout.index).clone();
        let file = self.folder.write(&path, blob::whole(index.to_bytes()?))?;
        if path.exists() {
            // Else a power cut could leave an empty index where a good one was.
            file.as_file().sync_data().map_err(|error| io_error("write", &path, &error))?;
        }
        // What cannot be told apart from content in use stays; it harms no reader.
        let orphans = self.orphans(&index).unwrap_or_default();
        self.folder.note_as_suspect(&orphans)?;
        rename(file, &path)?;
        self.created.clear();
        *lock(&self.folder.uncommitted) = orphans;
        self.strays.clear();
        Ok(())
    }

    fn orphans(&self, index: &Index) -> Result<Vec<Digest>> {
        if index.replaced.is_empty() && self.strays.is_empty() {
            return Ok(Vec::new());
        }
        let in_use = self.below(index.entries().map(|(_, entry)| entry))?;
        let mut suspects = self.below(index.replaced.iter())?;
        suspects.extend(&self.strays);
        Ok(suspects.difference(&in_use).copied().collect())
    }

    fn below<'a>(&self, roots: impl Iterator<Item = &'a Descriptor>) -> Result<HashSet<Digest>> {
        let items: Vec<_> = roots.map(|root| Item::unnamed(self.layout.content(), root)).collect();
        Ok(Plan::new(&items)?.contents().map(|node| node.descriptor.digest).collect())
    }
}

fn lock_marker(path: &Path) -> io::Result<File> {
    let mut marker = File::options().append(true).create(true).open(path.join(MARKER_FILE))?;
    marker.lock()?;
    if marker.metadata()?.len() == 0 {
        marker.write_all(MARKER)?;
    }
    Ok(marker)
}

impl Drop for FolderWriter {
    fn drop(&mut self) {
        for digest in lock(&self.folder.uncommitted).drain(..) {
            let _ = fs::remove_file(self.folder.blob_path(digest));
        }
        if self.strays.is_empty() {
            let _ = fs::remove_file(self.folder.path.join(BUSY_FILE));
        }
        if self.created.contains(&self.folder.path) && !self.folder.path.join(INDEX_FILE).exists() {
            let _ = fs::remove_file(self.folder.path.join(MARKER_FILE));
            let _ = self.created.iter().try_for_each(fs::remove_dir);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Store;
    use crate::chart::Chart;

    fn write(path: &Path, charts: &[(&str, &str)]) -> FolderWriter {
        let writer = FolderWriter::open(path).unwrap();
        for (name, archive) in charts {
            let metadata = json!({"name": name, "version": "1.0.0"});
            let chart = Chart::new(metadata.to_string(), archive.as_bytes().into()).unwrap();
            chart.store(writer.layout(), 0).unwrap();
        }
        writer
    }

    fn kill(writer: FolderWriter) {
        writer._lock.unlock().unwrap();
        std::mem::forget(writer);
    }

    fn state(path: &Path) -> (Vec<u8>, HashSet<Digest>) {
        let digests = Layout::open(path).unwrap().digests().unwrap();
        (fs::read(path.join(INDEX_FILE)).unwrap(), digests.into_iter().collect())
    }

    #[test]
    fn a_layout_depends_on_what_it_holds_and_not_on_how_it_came_to() {
        let [once, twice] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        write(once.path(), &[("a", "new"), ("b", "shared")]).commit().unwrap();
        write(twice.path(), &[("b", "shared"), ("a", "shared")]).commit().unwrap();
        write(twice.path(), &[("a", "new")]).commit().unwrap();

        assert_eq!(state(once.path()), state(twice.path()));
        assert_eq!(Layout::open(twice.path()).unwrap().tags("b").unwrap(), ["1.0.0"]);
    }

    #[test]
    fn a_writer_that_is_dropped_leaves_no_trace() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("dist/oci");
        drop(write(&path, &[("a", "1")]));
        assert_eq!(names_in(folder.path()).unwrap(), [""; 0]);

        write(&path, &[("a", "1")]).commit().unwrap();
        let before = state(&path);
        drop(write(&path, &[("a", "2"), ("b", "1")]));
        assert_eq!(state(&path), before);
    }

    #[test]
    fn what_a_writer_outdated_just_before_it_was_killed_goes_with_the_next_commit() {
        let [clean, killed] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        write(killed.path(), &[("a", "old")]).commit().unwrap();
        let mut writer = write(killed.path(), &[("a", "new")]);
        writer.replace_index().unwrap();
        kill(writer);

        for folder in [&clean, &killed] {
            write(folder.path(), &[("a", "new")]).commit().unwrap();
        }
        assert_eq!(state(clean.path()), state(killed.path()));
    }

    #[test]
    fn the_blobs_of_a_writer_that_was_killed_go_with_the_next_commit_and_no_others() {
        let [clean, killed] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        kill(write(killed.path(), &[("b", "never named")]));
        drop(write(killed.path(), &[]));

        for folder in [&clean, &killed] {
            let foreign = Folder::new(folder.path()).blob_path(Digest::of(b"foreign"));
            fs::create_dir_all(foreign.parent().unwrap()).unwrap();
            fs::write(&foreign, "foreign").unwrap();
            write(folder.path(), &[("a", "1")]).commit().unwrap();
            assert!(foreign.exists() && !folder.path().join(BUSY_FILE).exists());
        }
        assert_eq!(state(clean.path()), state(killed.path()));
    }

    #[test]
    fn writing_again_mends_a_damaged_blob() {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), &[("a", "good")]).commit().unwrap();
        let blob = Folder::new(folder.path()).blob_path(Digest::of(b"good"));
        fs::write(&blob, "evil").unwrap();
        write(folder.path(), &[("a", "good")]).commit().unwrap();
        assert_eq!(fs::read(blob).unwrap(), b"good");
    }
}
