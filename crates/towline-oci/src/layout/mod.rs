//! OCI image layouts: one index of names over blobs that lie in memory, in a folder or in a tar file.

mod archive;
pub(crate) mod archive_writer;
mod folder;
mod index;
mod memory;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
pub use folder::FolderWriter;
use index::Index;
pub use index::Name;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{is_repository, is_tag};

use crate::blob::{self, Chunks, Opener};
use crate::chart::{self, Stored};
use crate::manifest::Manifest;
use crate::{Descriptor, Digest, Repository, Store, attachments, lock};

const MARKER_FILE: &str = "oci-layout";
const MARKER: &[u8] = br#"{"imageLayoutVersion":"1.0.0"}"#;
const INDEX_FILE: &str = "index.json";
const BLOB_FOLDER: &str = "blobs/sha256";
const MAX_INDEX_BYTES: u64 = 64 << 20;

/// Where the content of a layout lies.
trait Blobs: Send + Sync {
    /// The size and the bytes.
    fn get(&self, digest: Digest) -> Result<Option<(u64, Chunks)>>;

    /// The blob appears under its digest only once all of it is there.
    fn put(&self, descriptor: &Descriptor, chunks: Chunks) -> Result<()>;

    fn list(&self) -> Result<Vec<Digest>>;
}

pub struct Layout {
    name: String,
    blobs: Arc<dyn Blobs>,
    index: Mutex<Index>,
    /// Written or read whole since it was opened. A copy asks for a blob once for each repository that has it.
    sound: Mutex<HashSet<Digest>>,
    /// By subject. Worked out on first use, since it takes reading manifests.
    referrers: Mutex<Option<HashMap<Digest, Vec<Descriptor>>>>,
}

impl Layout {
    fn new(name: String, blobs: Arc<dyn Blobs>, index: Index) -> Self {
        let (sound, referrers) = Default::default();
        Self { name, blobs, index: Mutex::new(index), sound, referrers }
    }

    /// `name` is for messages.
    pub fn in_memory(name: impl Into<String>) -> Self {
        Self::new(name.into(), Arc::new(memory::Memory::default()), Index::default())
    }

    /// Opens a folder or a tar file for reading.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() { folder::open(path) } else { archive::open(path) }
    }

    pub fn is_folder(path: &Path) -> bool {
        path.join(MARKER_FILE).is_file()
    }

    /// The file that changes whenever the layout at `path` does.
    pub fn index_file(path: &Path) -> std::path::PathBuf {
        if path.is_dir() { path.join(INDEX_FILE) } else { path.to_owned() }
    }

    /// A layout has one pool of blobs, so content can be read without naming a repository.
    pub fn content(&self) -> Repository<'_> {
        Repository::new(self, "")
    }

    pub(crate) fn add(&self, media_type: &str, bytes: Bytes) -> Result<Descriptor> {
        let descriptor = Descriptor::of(media_type, &bytes);
        if !self.has("", &descriptor)? {
            self.put("", &descriptor, &|| Ok(blob::whole(bytes.clone())))?;
        }
        Ok(descriptor)
    }

    pub(crate) fn add_manifest(
        &self,
        name: Option<&Name>,
        manifest: &Manifest,
    ) -> Result<Descriptor> {
        let descriptor = self.add(manifest.kind(), manifest.to_bytes()?)?;
        self.list(name.cloned(), descriptor.clone());
        Ok(descriptor)
    }

    fn list(&self, name: Option<Name>, descriptor: Descriptor) {
        lock(&self.index).insert(name, descriptor);
        *lock(&self.referrers) = None;
    }

    /// All that the index lists.
    pub(crate) fn entries(&self) -> Vec<(Option<Name>, Descriptor)> {
        lock(&self.index).entries().map(|(name, entry)| (name.cloned(), entry.clone())).collect()
    }

    pub(crate) fn digests(&self) -> Result<Vec<Digest>> {
        self.blobs.list()
    }

    pub(crate) fn size_of(&self, digest: Digest) -> Result<Option<u64>> {
        Ok(self.blobs.get(digest)?.map(|(size, _)| size))
    }

    /// The named entries, under names that a registry takes.
    ///
    /// Other programs name an entry by a tag alone. A chart then goes by its own name, anything else by `fallback`.
    pub fn artifacts(&self, fallback: &str) -> Result<Vec<Stored>> {
        let mut artifacts = Vec::new();
        for (name, manifest) in self.entries() {
            let Some(mut name) = name else { continue };
            if name.repository.is_empty() {
                let own = chart::name_of(self.content(), &manifest)?;
                name.repository = own.unwrap_or_else(|| fallback.to_owned());
            }
            if !is_repository(&name.repository) || !is_tag(&name.tag) {
                return Err(Diagnostic::error(format!(
                    "{} holds `{}`, which is no name for a registry",
                    self.name,
                    crate::printable(&name.to_string())
                )));
            }
            artifacts.push(Stored { name, manifest: manifest.bare() });
        }
        Ok(artifacts)
    }

    fn find_referrers(&self) -> Result<HashMap<Digest, Vec<Descriptor>>> {
        let mut by_subject: HashMap<_, Vec<_>> = HashMap::new();
        for (name, entry) in self.entries() {
            if name.is_none() && entry.is_manifest() {
                let manifest = self.content().manifest(&entry)?;
                if let Some(subject) = &manifest.subject {
                    by_subject
                        .entry(subject.digest)
                        .or_default()
                        .push(manifest.as_referrer(&entry));
                }
            }
        }
        Ok(by_subject)
    }
}

impl Store for Layout {
    fn describe(&self, _repository: &str) -> String {
        self.name.clone()
    }

    fn resolve(&self, repository: &str, version: &str) -> Result<Option<Descriptor>> {
        let Ok(digest) = version.parse() else {
            // A tag that cosign derives from a digest means the same in every repository.
            let names = [repository, ""].map(|repository| Name::new(repository, version));
            let names = &names[..if attachments::is_legacy_tag(version) { 2 } else { 1 }];
            let index = lock(&self.index);
            return Ok(names.iter().find_map(|name| index.get(name)).map(Descriptor::bare));
        };
        let Some(size) = self.size_of(digest)? else { return Ok(None) };
        let manifest = self.content().manifest(&Descriptor::new("", digest, size))?;
        Ok(Some(Descriptor::new(manifest.kind(), digest, size)))
    }

    fn tags(&self, repository: &str) -> Result<Vec<String>> {
        let index = lock(&self.index);
        let names = index.entries().filter_map(|(name, _)| name);
        Ok(names
            .filter(|name| name.repository == repository)
            .map(|name| name.tag.clone())
            .collect())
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
        let fault = match self.blobs.get(descriptor.digest)? {
            Some((size, chunks)) if size == descriptor.size => return Ok(chunks),
            Some((size, _)) => format!("is corrupt: it has {size} bytes, not {}", descriptor.size),
            None => "is missing".to_owned(),
        };
        Err(Diagnostic::error(format!("{} in {} {fault}", descriptor.digest, self.name))
            .with_help("get a good copy, or make it again"))
    }

    /// Reads the blob, since nothing vouches for a file's content. A damaged one is then written again.
    fn has(&self, _repository: &str, descriptor: &Descriptor) -> Result<bool> {
        if lock(&self.sound).contains(&descriptor.digest) {
            return Ok(true);
        }
        let stored = Descriptor { content: None, ..descriptor.bare() };
        let is_sound = self.content().open(&stored).and_then(blob::drain).is_ok();
        lock(&self.sound).extend(is_sound.then_some(descriptor.digest));
        Ok(is_sound)
    }

    fn put(&self, _repository: &str, descriptor: &Descriptor, content: Opener<'_>) -> Result<()> {
        self.blobs.put(descriptor, content()?)?;
        lock(&self.sound).insert(descriptor.digest);
        Ok(())
    }

    fn publish(
        &self,
        repository: &str,
        tag: Option<&str>,
        descriptor: &Descriptor,
        manifest: Bytes,
    ) -> Result<()> {
        let descriptor = self.add(&descriptor.media_type, manifest)?;
        self.list(tag.map(|tag| Name::new(repository, tag)), descriptor);
        Ok(())
    }
}
