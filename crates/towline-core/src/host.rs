use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use towline_diagnostic::{Diagnostic, Result};

/// All that an operation can learn about the world.
pub trait Host {
    /// The bytes of a file, or of standard input for `-`. More than `limit` bytes is an error.
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>>;

    /// What is at a path, following links; `None` if nothing is.
    fn kind(&self, path: &Path) -> Option<EntryKind>;

    /// The entries of a folder, sorted bytewise by name.
    fn list(&self, folder: &Path) -> Result<Vec<Entry>>;

    /// The time since the Unix epoch.
    fn now(&self) -> Duration;

    /// A fresh seed, fit for making keys.
    fn entropy(&self) -> Result<[u8; 32]>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    /// A pipe, a socket, a device or a link to nothing.
    Other,
}

/// A host whose files, time and entropy are all given in advance.
#[derive(Clone, Debug, Default)]
pub struct MemoryHost {
    /// Standard input is the file `-`.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub now: Duration,
    pub seed: [u8; 32],
}

impl MemoryHost {
    #[must_use]
    pub fn with_file(mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.into(), bytes.into());
        self
    }

    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.files
            .range(folder.to_path_buf()..)
            .map_while(move |(path, _)| path.strip_prefix(folder).ok())
    }
}

impl Host for MemoryHost {
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        match self.files.get(path) {
            Some(bytes) if bytes.len() as u64 > limit => Err(crate::input::too_large(path, limit)),
            Some(bytes) => Ok(bytes.clone()),
            None => Err(Diagnostic::error(format!("cannot read {}: no such file", path.display()))),
        }
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        self.below(path).next().map(|rest| {
            if rest.as_os_str().is_empty() { EntryKind::File } else { EntryKind::Folder }
        })
    }

    fn list(&self, folder: &Path) -> Result<Vec<Entry>> {
        let entry = |rest: &Path| {
            let mut parts = rest.iter();
            let name = parts.next()?.to_string_lossy().into_owned();
            Some(Entry {
                name,
                kind: if parts.next().is_some() { EntryKind::Folder } else { EntryKind::File },
            })
        };
        let mut entries: Vec<Entry> = self.below(folder).filter_map(entry).collect();
        entries.dedup();
        Ok(entries)
    }

    fn now(&self) -> Duration {
        self.now
    }

    fn entropy(&self) -> Result<[u8; 32]> {
        Ok(self.seed)
    }
}
