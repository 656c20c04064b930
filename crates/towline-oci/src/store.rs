use bytes::Bytes;
use towline_diagnostic::{Diagnostic, Result};

use crate::blob::{self, Chunks, Opener};
use crate::manifest::{MAX_MANIFEST_BYTES, Manifest};
use crate::{Descriptor, Digest};

/// Holds blobs and manifests by digest, and names some manifests by repository and tag.
pub trait Store: Send + Sync {
    /// How a message names a repository of this store.
    fn describe(&self, repository: &str) -> String;

    /// The manifest that a tag or a digest stands for.
    fn resolve(&self, repository: &str, version: &str) -> Result<Option<Descriptor>>;

    fn tags(&self, repository: &str) -> Result<Vec<String>>;

    /// The manifests that are said to have this subject.
    fn referrers(&self, repository: &str, subject: Digest) -> Result<Vec<Descriptor>>;

    /// The content, not yet verified: read through a [`Repository`].
    fn open(&self, repository: &str, descriptor: &Descriptor) -> Result<Chunks>;

    fn has(&self, repository: &str, descriptor: &Descriptor) -> Result<bool>;

    fn put(&self, repository: &str, descriptor: &Descriptor, content: Opener<'_>) -> Result<()>;

    /// Stores a manifest whose children are there, under a tag or under its digest alone, and lists it among the
    /// referrers of its subject.
    fn publish(
        &self,
        repository: &str,
        tag: Option<&str>,
        descriptor: &Descriptor,
        manifest: Bytes,
    ) -> Result<()>;
}

/// One repository of a store. All that is read through it is verified.
#[derive(Clone, Copy)]
pub struct Repository<'a> {
    pub store: &'a dyn Store,
    pub name: &'a str,
}

impl<'a> Repository<'a> {
    pub fn new(store: &'a dyn Store, name: &'a str) -> Self {
        Self { store, name }
    }

    pub(crate) fn describe(self) -> String {
        self.store.describe(self.name)
    }

    pub(crate) fn resolve(self, version: &str) -> Result<Option<Descriptor>> {
        self.store.resolve(self.name, version)
    }

    /// The manifest of a tag or a digest that must be there.
    pub fn find(self, version: &str) -> Result<Descriptor> {
        self.resolve(version)?.ok_or_else(|| {
            Diagnostic::error(format!("{} has no `{version}`", self.describe()))
                .with_help("check the name and the version")
        })
    }

    pub(crate) fn open(self, descriptor: &Descriptor) -> Result<Chunks> {
        let chunks = match &descriptor.content {
            Some(bytes) => blob::whole(bytes.clone()),
            None => self.store.open(self.name, descriptor)?,
        };
        Ok(blob::verified(chunks, descriptor, self.describe()))
    }

    pub(crate) fn read(self, descriptor: &Descriptor, limit: u64) -> Result<Bytes> {
        if descriptor.size > limit {
            return Err(Diagnostic::error(format!(
                "{} in {} has {} bytes, more than the limit of {} MiB for its kind",
                descriptor.digest,
                self.describe(),
                descriptor.size,
                limit >> 20
            )));
        }
        blob::collect(self.open(descriptor)?)
    }

    /// A manifest, a config or a signature: anything that is parsed.
    pub(crate) fn document(self, descriptor: &Descriptor) -> Result<Bytes> {
        self.read(descriptor, MAX_MANIFEST_BYTES)
    }

    pub(crate) fn manifest(self, descriptor: &Descriptor) -> Result<Manifest> {
        let what = format!("the manifest {} in {}", descriptor.digest, self.describe());
        Manifest::parse(&self.document(descriptor)?, &what)
    }
}
