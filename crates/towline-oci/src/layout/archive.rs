//! A layout as a tar file, read in place. The file is untrusted, and is never unpacked.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use tar::EntryType;
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_native::files::changed;

use super::parts::Parts;
use super::volume::Volume;
use super::{BLOB_FOLDER, Blobs, INDEX_FILE, Index, Layout, MARKER_FILE, MAX_INDEX_BYTES};
use crate::blob::{self, Chunks};
use crate::{Descriptor, Digest, sanitized};

pub(super) const MAX_ENTRIES: usize = 200_000;
/// The limit for one entry's header, including its long name and its extended records.
const MAX_HEADER_BYTES: u64 = 64 << 10;

pub(super) struct Archive {
    name: String,
    pub(super) volume: Arc<Volume>,
    pub(super) parts: Option<Arc<Parts>>,
    ranges: HashMap<Digest, Range<u64>>,
    /// That of the first file when it was opened. The first of several parts has the checksums of all.
    version: Option<(u64, SystemTime)>,
}

impl Archive {
    /// Fails if the file has been rewritten or replaced since it was opened.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        let path = &self.volume.paths[0];
        if version(fs::metadata(path)) == self.version { Ok(()) } else { Err(changed(path)) }
    }
}

/// A file's size and modification time. A bundle is too large to keep for a comparison of its bytes.
fn version(metadata: io::Result<Metadata>) -> Option<(u64, SystemTime)> {
    metadata.and_then(|it| Ok((it.len(), it.modified()?))).ok()
}

pub(super) fn open(path: &Path) -> Result<Layout> {
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file.into())));
    let (length, first) = opened.map_err(|error| io_error("read", path, &error))?;
    let volume = Volume { paths: vec![path.to_owned()], first, part_size: u64::MAX, length };
    read(path, volume.into(), None)
}

pub(super) fn open_parts(whole: &Path) -> Result<Layout> {
    let parts = Arc::new(Parts::open(whole)?);
    let layout = read(whole, parts.volume.clone(), Some(parts.clone()));
    layout.map_err(|error| parts.check().err().unwrap_or(error))
}

fn read(path: &Path, volume: Arc<Volume>, parts: Option<Arc<Parts>>) -> Result<Layout> {
    let (name, version) = (path.display().to_string(), version(volume.first.metadata()));
    let unreadable = |cause: &str| {
        Diagnostic::error(format!("cannot read {name} as a bundle: {}", sanitized(cause)))
            .with_help("a bundle is an uncompressed tar file; if this was one, copy it again")
    };
    let mut files = scan(&volume).map_err(|error| unreadable(&error.to_string()))?;
    let index = files.remove(INDEX_FILE).filter(|_| files.remove(MARKER_FILE).is_some());
    let index = index.ok_or_else(|| unreadable("it contains no OCI layout"))?;
    if index.end - index.start > MAX_INDEX_BYTES {
        return Err(unreadable(&format!("its index is larger than {} MiB", MAX_INDEX_BYTES >> 20)));
    }
    let mut ranges = HashMap::new();
    for (name, range) in files {
        let hex = name.strip_prefix(BLOB_FOLDER).and_then(|rest| rest.strip_prefix('/'));
        let digest = hex.and_then(Digest::from_hex);
        let digest =
            digest.ok_or_else(|| unreadable(&format!("`{name}` is not part of a layout")))?;
        ranges.insert(digest, range);
    }
    let index = Index::parse(&blob::collect(volume.read(index))?, &name)?;
    let archive = Arc::new(Archive { name: name.clone(), volume, parts, ranges, version });
    Ok(Layout { archive: Some(archive.clone()), ..Layout::new(name, archive, index) })
}

/// Returns the byte range of each regular file. Rejects ambiguous entries, links, and paths that escape the archive.
fn scan(volume: &Arc<Volume>) -> io::Result<HashMap<String, Range<u64>>> {
    let budget = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(LimitedReader { volume, position: 0, budget: &budget });
    let mut files = HashMap::new();
    for (count, entry) in archive.entries_with_seek()?.enumerate() {
        let entry = entry.map_err(|_| io::Error::other("it is not a tar file, or is damaged"))?;
        budget.set(MAX_HEADER_BYTES);
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let name = path.strip_prefix("./").unwrap_or(&path);
        let start = entry.raw_file_position();
        let range = start..start.saturating_add(entry.size());
        let problem = match entry.header().entry_type() {
            _ if count >= MAX_ENTRIES => &format!("exceeds the limit of {MAX_ENTRIES} entries"),
            _ if name.starts_with('/') || name.split(['/', '\\']).any(|part| part == "..") => {
                "points outside the archive"
            }
            EntryType::Directory if range.is_empty() => continue,
            EntryType::Regular if range.end > volume.length => "is truncated",
            EntryType::Regular => match files.insert(name.to_owned(), range) {
                Some(_) => "appears twice",
                None => continue,
            },
            _ => "is not a regular file",
        };
        return Err(io::Error::other(format!("`{name}` {problem}")));
    }
    Ok(files)
}

/// Limits how much the tar reader loads into memory. It skips file contents by seeking, which does not count.
struct LimitedReader<'a> {
    volume: &'a Arc<Volume>,
    position: u64,
    budget: &'a Cell<u64>,
}

impl Read for LimitedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.position..self.position.saturating_add(buffer.len() as u64);
        let chunk = self.volume.read(wanted).next().transpose().map_err(io::Error::other)?;
        let count = chunk.unwrap_or_default().as_ref().read(buffer)?;
        self.position += count as u64;
        let left = self.budget.get().checked_sub(count as u64);
        self.budget.set(left.ok_or(io::ErrorKind::InvalidData)?);
        Ok(count)
    }
}

impl Seek for LimitedReader<'_> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        let position = match position {
            io::SeekFrom::Start(offset) => Some(offset),
            io::SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            io::SeekFrom::End(offset) => self.volume.length.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Blobs for Archive {
    fn get(&self, digest: Digest) -> Result<Option<(u64, Chunks)>> {
        let range = self.ranges.get(&digest).cloned();
        Ok(range.map(|range| (range.end - range.start, self.volume.read(range))))
    }

    fn put(&self, _descriptor: &Descriptor, _chunks: Chunks) -> Result<()> {
        Err(Diagnostic::error(format!("{} is open for reading only", self.name)))
    }

    fn list(&self) -> Result<Vec<Digest>> {
        Ok(self.ranges.keys().copied().collect())
    }

    fn damaged_file(&self, digest: Digest) -> Option<String> {
        let range = self.ranges.get(&digest)?;
        let parts = self.parts.as_ref().map(|parts| parts.damaged(range.clone()).join(" and "));
        Some(parts.filter(|names| !names.is_empty()).unwrap_or_else(|| self.name.clone()))
    }
}
