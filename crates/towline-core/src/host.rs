//! The interface through which operations reach the outside world.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use towline_chart::{Diagnose, HelmVersion, Limits, Renderer};
use towline_diagnostic::{Diagnostic, DiagnosticId, Result};

/// Provides files, time and entropy to operations.
pub trait Host {
    /// Reads a file, or standard input for `-`. Fails if it is larger than `limit` bytes.
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>>;

    /// Downloads an HTTP URL of at most `limit` bytes. Only [`crate::chart::Online`] can.
    fn download(&self, url: &str, _limit: u64) -> Result<Vec<u8>> {
        let url = crate::input::redacted(url);
        Err(Diagnostic::error(format!("cannot download {url}: towline has no network here"))
            .with_help("download it first, and pass the file or its contents"))
    }

    /// The type of the entry at `path`, following symlinks, or `None` if it does not exist.
    fn kind(&self, path: &Path) -> Option<EntryKind>;

    /// The entries of a folder, sorted bytewise by name.
    fn list(&self, folder: &Path) -> Result<Vec<Entry>>;

    /// The time since the Unix epoch.
    fn now(&self) -> Duration;

    /// A fresh seed that is suitable for generating keys.
    fn entropy(&self) -> Result<[u8; 32]>;

    /// The limits for rendering a user's chart. Only the host knows how much stack it has.
    fn render_limits(&self) -> Limits;

    /// The version of Helm to reproduce if a request names none.
    fn helm_version(&self) -> Result<HelmVersion> {
        Ok(HelmVersion::default())
    }

    /// What locates the cause of a failed render. A host that must stay small has none, and so has no tracer.
    fn diagnose(&self) -> Option<Diagnose> {
        None
    }
}

/// An entry of a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its name within the folder.
    pub name: String,
    /// Its type, following symlinks.
    pub kind: EntryKind,
}

/// The type of an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A pipe, socket, device or dangling symlink.
    Other,
}

/// A host with fixed files, time and entropy.
#[derive(Clone, Debug, Default)]
pub struct MemoryHost {
    files: BTreeMap<PathBuf, Vec<u8>>,
    now: Duration,
    seed: [u8; 32],
    limits: Limits,
    diagnose: Option<Diagnose>,
}

impl MemoryHost {
    /// A host without files, with this seed and the current time and limits of `host`.
    pub(crate) fn frozen(host: &dyn Host, seed: [u8; 32]) -> Self {
        let (limits, diagnose) = (host.render_limits(), host.diagnose());
        Self { now: host.now(), seed, limits, diagnose, ..Self::default() }
    }

    /// Makes a failed render run again with the tracer.
    pub(crate) fn with_tracer(self) -> Self {
        Self { diagnose: Some(Renderer::diagnose), ..self }
    }

    /// Adds a file. Standard input is the file `-`.
    #[must_use]
    pub fn with_file(mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.into(), bytes.into());
        self
    }

    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        let following = self.files.range(folder.to_path_buf()..);
        following.map_while(move |(path, _)| path.strip_prefix(folder).ok())
    }
}

impl Host for MemoryHost {
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        match self.files.get(path) {
            Some(bytes) if bytes.len() as u64 > limit => Err(crate::input::too_large(path, limit)),
            Some(bytes) => Ok(bytes.clone()),
            None => Err(Diagnostic::error(format!("cannot read {}: no such file", path.display()))
                .with_id(DiagnosticId::NotFound)),
        }
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        let is_file = self.below(path).next()?.as_os_str().is_empty();
        Some(if is_file { EntryKind::File } else { EntryKind::Folder })
    }

    fn list(&self, folder: &Path) -> Result<Vec<Entry>> {
        let entry = |rest: &Path| {
            let mut parts = rest.iter();
            let name = parts.next()?.to_string_lossy().into_owned();
            let kind = if parts.next().is_some() { EntryKind::Folder } else { EntryKind::File };
            Some(Entry { name, kind })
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

    fn render_limits(&self) -> Limits {
        self.limits
    }

    fn diagnose(&self) -> Option<Diagnose> {
        self.diagnose
    }
}
