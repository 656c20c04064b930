//! OCI image layouts: an index of names, and blobs stored in memory, in a folder or in a tar file.

mod archive;
pub(crate) mod archive_writer;
mod folder;
mod index;
mod memory;
mod output;
mod parts;
mod union;
mod volume;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use archive_writer::Written;
use bytes::Bytes;
pub use folder::FolderWriter;
use index::Index;
pub use index::Name;
pub use output::Output;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{is_repository, is_tag};

use crate::blob::{self, Chunks, Opener, Origin};
use crate::manifest::{Manifest, to_json};
use crate::{Descriptor, Digest, Item, Repository, Store, attachments, chart, lock};

const MARKER_FILE: &str = "oci-layout";
const MARKER: &[u8] = br#"{"imageLayoutVersion":"1.0.0"}"#;
const INDEX_FILE: &str = "index.json";
const BLOB_FOLDER: &str = "blobs/sha256";
const MAX_INDEX_BYTES: u64 = 64 << 20;
/// The unit of a tar file.
const BLOCK: u64 = 512;

/// The blob storage of a layout.
trait Blobs: Send + Sync {
    /// Returns a blob's size and content.
    fn get(&self, digest: Digest) -> Result<Option<(u64, Chunks)>>;

    /// Stores a blob. It becomes visible only when it is complete.
    fn put(&self, descriptor: &Descriptor, chunks: Chunks) -> Result<()>;

    fn list(&self) -> Result<Vec<Digest>>;

    /// Names the file to copy again, for a blob that was found to be corrupt.
    fn damaged_file(&self, _digest: Digest) -> Option<String> {
        None
    }
}

/// A named manifest in a layout.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// Its repository and tag.
    pub name: Name,
    /// The descriptor of its manifest.
    pub manifest: Descriptor,
}

/// An OCI image layout.
pub struct Layout {
    name: String,
    blobs: Arc<dyn Blobs>,
    /// Set if the blobs are in a tar file.
    archive: Option<Arc<archive::Archive>>,
    index: Mutex<Index>,
    /// Blobs written or verified since opening. Cached because a copy checks a blob once per repository.
    verified: Mutex<HashSet<Digest>>,
    /// Referrers by subject. Computed on first use, because that requires reading manifests.
    referrers: Mutex<Option<HashMap<Digest, Vec<Descriptor>>>>,
}

impl Layout {
    fn new(name: String, blobs: Arc<dyn Blobs>, index: Index) -> Self {
        let (verified, referrers) = Default::default();
        Self { name, blobs, archive: None, index: Mutex::new(index), verified, referrers }
    }

    /// Creates an empty layout in memory. `name` identifies it in messages.
    pub fn in_memory(name: impl Into<String>) -> Self {
        Self::new(name.into(), Arc::new(memory::Memory::default()), Index::default())
    }

    /// Opens a folder, a tar file or its parts for reading.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return folder::open(path);
        }
        parts::find(path).map_or_else(|| archive::open(path), |whole| archive::open_parts(&whole))
    }

    /// Reads several layouts as one. If two have the same name for a manifest, the later one wins.
    pub fn union(layouts: &[&Self]) -> Self {
        let mut index = Index::default();
        for (name, entry) in layouts.iter().flat_map(|layout| layout.entries()) {
            index.insert(name, entry);
        }
        let names: Vec<&str> = layouts.iter().map(|layout| layout.name.as_str()).collect();
        let blobs = union::Union(layouts.iter().map(|layout| layout.blobs.clone()).collect());
        Self::new(names.join(" or "), Arc::new(blobs), index)
    }

    /// Whether `path` names a tar file in parts, or one of those parts.
    pub fn is_split(path: &Path) -> bool {
        !path.is_dir() && parts::find(path).is_some()
    }

    /// Finishes renaming the parts that a killed run wrote. Call it before opening a layout in order to replace it.
    pub fn recover(path: &Path) -> Result<()> {
        parts::find(path).map_or(Ok(()), |whole| parts::finish_renaming(&whole))
    }

    /// Whether `path` is a folder that contains a layout.
    pub fn is_folder(path: &Path) -> bool {
        path.join(MARKER_FILE).is_file()
    }

    /// The file that changes whenever the layout at `path` does.
    pub fn index_file(path: &Path) -> PathBuf {
        if path.is_dir() {
            return path.join(INDEX_FILE);
        }
        parts::find(path).map_or_else(|| path.to_owned(), |whole| parts::path_of(&whole, 0))
    }

    fn parts(&self) -> Option<&parts::Parts> {
        self.archive.as_ref()?.parts.as_deref()
    }

    /// The size and the parts of its tar file. For a folder, the size of its blobs.
    pub fn files(&self) -> Result<Written> {
        let sizes = |digest| self.size_of(digest).map(Option::unwrap_or_default);
        let size = match &self.archive {
            Some(archive) => archive.volume.length,
            None => self.digests()?.into_iter().map(sizes).sum::<Result<_>>()?,
        };
        let parts = self.parts().map(|parts| parts.volume.paths.clone()).unwrap_or_default();
        Ok(Written { size, parts })
    }

    /// The output that replaces this layout, which was opened at `path`, with files of the same form.
    pub(crate) fn replacement(&self, path: &Path) -> Output {
        let path = self.parts().map_or(path, |parts| &parts.whole).to_owned();
        Output { path, part_size: self.parts().map(|parts| parts.volume.part_size) }
    }

    /// Reads every part of a split tar file, and names the damaged ones.
    pub(crate) fn check_parts(&self) -> Result<()> {
        self.parts().map_or(Ok(()), parts::Parts::check)
    }

    /// A repository that can read any content, since all repositories of a layout share their blobs.
    pub fn content(&self) -> Repository<'_> {
        Repository::new(self, "")
    }

    pub(crate) fn add(&self, media_type: &str, bytes: Bytes) -> Result<Descriptor> {
        let descriptor = Descriptor::of(media_type, &bytes);
        if !self.has("", &descriptor)? {
            self.put("", &descriptor, &|| Ok(blob::from_bytes(bytes.clone())))?;
        }
        Ok(descriptor)
    }

    pub(crate) fn add_manifest(
        &self,
        name: Option<&Name>,
        manifest: &Manifest,
    ) -> Result<Descriptor> {
        let descriptor = self.add(manifest.kind(), to_json(manifest)?)?;
        self.list(name.cloned(), descriptor.clone());
        Ok(descriptor)
    }

    pub(crate) fn list(&self, name: Option<Name>, descriptor: Descriptor) {
        lock(&self.index).insert(name, descriptor);
        *lock(&self.referrers) = None;
    }

    /// All entries of the index.
    pub(crate) fn entries(&self) -> Vec<(Option<Name>, Descriptor)> {
        lock(&self.index).entries().map(|(name, entry)| (name.cloned(), entry.clone())).collect()
    }

    pub(crate) fn digests(&self) -> Result<Vec<Digest>> {
        self.blobs.list()
    }

    pub(crate) fn size_of(&self, digest: Digest) -> Result<Option<u64>> {
        Ok(self.blobs.get(digest)?.map(|(size, _)| size))
    }

    /// The named entries, with names that are valid in a registry.
    ///
    /// Other tools name an entry by its tag only. Its repository is then the chart's name, or else `fallback`.
    pub fn artifacts(&self, fallback: &str) -> Result<Vec<Artifact>> {
        let mut artifacts = Vec::new();
        for (name, manifest) in self.entries() {
            let Some(mut name) = name else { continue };
            if name.repository.is_empty() {
                let chart_name = chart::name_of(self.content(), &manifest)?;
                name.repository = chart_name.unwrap_or_else(|| fallback.to_owned());
            }
            if !is_repository(&name.repository) || !is_tag(&name.tag) {
                let (layout, name) = (&self.name, crate::sanitized(&name.to_string()));
                let message =
                    format!("{layout} contains `{name}`, which is not a valid name in a registry");
                return Err(Diagnostic::error(message));
            }
            artifacts.push(Artifact { name, manifest: manifest.bare() });
        }
        Ok(artifacts)
    }

    /// Turns artifacts of this layout into items to copy.
    pub fn items(&self, artifacts: &[Artifact]) -> Vec<Item<'_>> {
        let item = |it: &Artifact| Item::named(self.content(), &it.manifest, it.name.clone());
        artifacts.iter().map(item).collect()
    }

    fn find_referrers(&self) -> Result<HashMap<Digest, Vec<Descriptor>>> {
        let mut by_subject: HashMap<_, Vec<_>> = HashMap::new();
        for (name, entry) in self.entries() {
            if name.is_none() && entry.is_manifest() {
                let manifest = self.content().manifest(&entry)?;
                if let Some(subject) = &manifest.subject {
                    let referrer = manifest.as_referrer(&entry);
                    by_subject.entry(subject.digest).or_default().push(referrer);
                }
            }
        }
        Ok(by_subject)
    }
}

/// The name of a file until it is complete.
fn partial_path(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

/// A header that depends on nothing but its arguments. `name` must fit in 100 bytes.
fn tar_header(name: &str, kind: tar::EntryType, size: u64) -> tar::Header {
    let mut header = tar::Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header.set_cksum();
    header
}

impl Store for Layout {
    fn describe(&self, _repository: &str) -> String {
        self.name.clone()
    }

    fn origin(&self, _repository: &str, digest: Digest) -> Origin {
        let (blobs, name) = (self.blobs.clone(), self.name.clone());
        Box::new(move || blobs.damaged_file(digest).unwrap_or_else(|| name.clone()))
    }

    fn resolve(&self, repository: &str, version: &str) -> Result<Option<Descriptor>> {
        let Ok(digest) = version.parse() else {
            // A tag that cosign derives from a digest means the same in every repository.
            let names = [repository, ""].map(|repository| Name::new(repository, version));
            let names = &names[..if attachments::is_legacy_tag(version) { 2 } else { 1 }];
            let index = lock(&self.index);
            return Ok(names.iter().find_map(|name| index.named.get(name)).map(Descriptor::bare));
        };
        let Some(size) = self.size_of(digest)? else { return Ok(None) };
        let manifest = self.content().manifest(&Descriptor::new("", digest, size))?;
        Ok(Some(Descriptor::new(manifest.kind(), digest, size)))
    }

    fn tags(&self, repository: &str) -> Result<Vec<String>> {
        let index = lock(&self.index);
        let names = index.entries().filter_map(|(name, _)| name);
        let names = names.filter(|name| name.repository == repository);
        Ok(names.map(|name| name.tag.clone()).collect())
    }

    fn referrers(&self, _repository: &str, subject: Digest) -> Result<Vec<Descriptor>> {
        let mut cached = lock(&self.referrers);
        let by_subject = match &mut *cached {
            Some(by_subject) => by_subject,
            None => cached.insert(self.find_referrers()?),
        };
        Ok(by_subject.get(&subject).cloned().unwrap_or_default())
    }

    fn open(&self, _repository: &str, descriptor: &Descriptor) -> Result<Chunks> {
        let problem = match self.blobs.get(descriptor.digest)? {
            Some((size, chunks)) if size == descriptor.size => return Ok(chunks),
            Some((size, _)) => format!("is corrupt: it has {size} bytes, not {}", descriptor.size),
            None => "is missing".to_owned(),
        };
        let error = self.content().error(descriptor.digest, &problem);
        Err(error.with_help("get an intact copy, or recreate it"))
    }

    /// Verifies the blob, because a file may be damaged. A damaged blob counts as missing, so it is rewritten.
    fn has(&self, _repository: &str, descriptor: &Descriptor) -> Result<bool> {
        if lock(&self.verified).contains(&descriptor.digest) {
            return Ok(true);
        }
        let stored = Descriptor { content: None, ..descriptor.bare() };
        let is_intact = self.content().open(&stored).and_then(blob::drain).is_ok();
        lock(&self.verified).extend(is_intact.then_some(descriptor.digest));
        Ok(is_intact)
    }

    fn put(&self, _repository: &str, descriptor: &Descriptor, content: Opener<'_>) -> Result<()> {
        self.blobs.put(descriptor, content()?)?;
        lock(&self.verified).insert(descriptor.digest);
        Ok(())
    }

    fn publish(&self, item: &Item<'_>, manifest: Bytes) -> Result<()> {
        self.list(item.name(), self.add(&item.root.media_type, manifest)?);
        Ok(())
    }
}
