//! A layout as a tar file, read in place. The file is untrusted, and nothing of it is ever unpacked.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tar::EntryType;
use towline_diagnostic::{Diagnostic, Result, io_error};

use super::{BLOB_FOLDER, Blobs, INDEX_FILE, Index, Layout, MARKER_FILE, MAX_INDEX_BYTES};
use crate::blob::{self, Chunks};
use crate::{Descriptor, Digest, printable};

pub(super) const MAX_ENTRIES: usize = 200_000;
/// The header of one entry, with its long name and its extended records.
const MAX_HEADER_BYTES: u64 = 64 << 10;

pub(super) struct Archive {
    pub(super) path: PathBuf,
    pub(super) file: Arc<File>,
    pub(super) places: HashMap<Digest, Range<u64>>,
}

pub(super) fn open(path: &Path) -> Result<Layout> {
    let file = File::open(path).map_err(|error| io_error("read", path, &error))?;
    let unreadable = |cause: &str| {
        Diagnostic::error(format!(
            "cannot read {} as a bundle: {}",
            path.display(),
            printable(cause)
        ))
        .with_help("a bundle is an uncompressed tar file; if this was one, copy it again")
    };
    let mut files = scan(&file).map_err(|error| unreadable(&error.to_string()))?;
    let index = files.remove(INDEX_FILE).filter(|_| files.remove(MARKER_FILE).is_some());
    let index = index.ok_or_else(|| unreadable("it holds no OCI layout"))?;
    if index.end - index.start > MAX_INDEX_BYTES {
        return Err(unreadable(&format!("its index is larger than {} MiB", MAX_INDEX_BYTES >> 20)));
    }
    let mut places = HashMap::new();
    for (name, place) in files {
        let hex = name.strip_prefix(BLOB_FOLDER).and_then(|rest| rest.strip_prefix('/'));
        let digest = hex.and_then(Digest::from_hex);
        let digest =
            digest.ok_or_else(|| unreadable(&format!("`{name}` is no part of a layout")))?;
        places.insert(digest, place);
    }
    let archive = Archive { path: path.to_owned(), file: file.into(), places };
    let name = path.display().to_string();
    let index = Index::parse(&blob::collect(archive.read(index))?, &name)?;
    Ok(Layout::new(name, Arc::new(archive), index))
}

/// Where each regular file lies. Refuses all that two readers could take differently, or that could lead elsewhere.
fn scan(file: &File) -> io::Result<HashMap<String, Range<u64>>> {
    let length = file.metadata()?.len();
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed { file, allowance: &allowance });
    let mut files = HashMap::new();
    for (count, entry) in archive.entries_with_seek()?.enumerate() {
        let entry = entry.map_err(|_| io::Error::other("it is no tar file, or is damaged"))?;
        allowance.set(MAX_HEADER_BYTES);
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let name = path.strip_prefix("./").unwrap_or(&path);
        let start = entry.raw_file_position();
        let place = start..start.saturating_add(entry.size());
        let fault = match entry.header().entry_type() {
            _ if count >= MAX_ENTRIES => &format!("is past the limit of {MAX_ENTRIES} entries"),
            _ if name.starts_with('/') || name.split(['/', '\\']).any(|part| part == "..") => {
                "leads out of it"
            }
            EntryType::Directory if place.is_empty() => continue,
            EntryType::Regular if place.end > length => "is cut off",
            EntryType::Regular => match files.insert(name.to_owned(), place) {
                Some(_) => "is there twice",
                None => continue,
            },
            _ => "is not a regular file",
        };
        return Err(io::Error::other(format!("`{name}` {fault}")));
    }
    Ok(files)
}

/// Bounds what the tar reader takes into memory. It passes over contents by seeking, which is free.
struct Rationed<'a> {
    file: &'a File,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or(io::ErrorKind::InvalidData)?);
        Ok(count)
    }
}

impl Seek for Rationed<'_> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

impl Archive {
    pub(super) fn read(&self, place: Range<u64>) -> Chunks {
        blob::from_file(self.file.clone(), self.path.clone(), place)
    }
}

impl Blobs for Archive {
    fn get(&self, digest: Digest) -> Result<Option<(u64, Chunks)>> {
        Ok(self
            .places
            .get(&digest)
            .map(|place| (place.end - place.start, self.read(place.clone()))))
    }

    fn put(&self, _descriptor: &Descriptor, _chunks: Chunks) -> Result<()> {
        Err(Diagnostic::error(format!("{} is open for reading only", self.path.display())))
    }

    fn list(&self) -> Result<Vec<Digest>> {
        Ok(self.places.keys().copied().collect())
    }
}
