//! The names in index.json.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use towline_diagnostic::{Diagnostic, Result};

use crate::manifest::{Manifest, to_json};
use crate::{Descriptor, Digest, sanitized};

const REF_NAME: &str = "org.opencontainers.image.ref.name";

/// The name of a layout entry: `REPOSITORY:TAG`, or only a tag.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub(crate) repository: String,
    pub(crate) tag: String,
}

impl Name {
    pub(crate) fn new(repository: impl Into<String>, tag: impl Into<String>) -> Self {
        Self { repository: repository.into(), tag: tag.into() }
    }

    /// Reads the name from an index entry's annotation.
    pub(crate) fn of(entry: &Descriptor) -> Option<Self> {
        let text = entry.annotation(REF_NAME)?;
        let parts = text.rsplit_once(':').filter(|(repository, _)| !repository.is_empty());
        let (repository, tag) = parts.unwrap_or(("", text));
        Some(Self::new(repository, tag))
    }

    /// Annotates a descriptor with this name.
    pub(crate) fn entry(&self, descriptor: Descriptor) -> Descriptor {
        descriptor.annotated(REF_NAME, self.to_string())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.repository.is_empty() { "" } else { ":" };
        write!(f, "{}{colon}{}", self.repository, self.tag)
    }
}

/// Sorted, so that its bytes do not depend on the order of insertion.
#[derive(Clone, Default)]
pub(super) struct Index {
    pub(super) named: BTreeMap<Name, Descriptor>,
    /// Referrers, and images known only by digest.
    unnamed: BTreeMap<Digest, Descriptor>,
    /// Entries whose name now points to a different manifest.
    pub(super) replaced: Vec<Descriptor>,
}

impl Index {
    pub(super) fn parse(bytes: &[u8], layout: &str) -> Result<Self> {
        let what = format!("the index of {layout}");
        let mut index = Self::default();
        for entry in Manifest::parse(bytes, &what)?.manifests.unwrap_or_default() {
            index.insert(Name::of(&entry), entry);
        }
        let Some(name) = index.replaced.first().and_then(Name::of) else { return Ok(index) };
        let name = sanitized(&name.to_string());
        Err(Diagnostic::error(format!("{what} has two manifests named `{name}`")))
    }

    pub(super) fn to_bytes(&self) -> Result<Bytes> {
        to_json(&Manifest::index(self.entries().map(|(_, entry)| entry.clone()).collect()))
    }

    pub(super) fn insert(&mut self, name: Option<Name>, descriptor: Descriptor) {
        let digest = descriptor.digest;
        let before = match name {
            Some(name) => self.named.insert(name.clone(), name.entry(descriptor)),
            None => self.unnamed.insert(digest, descriptor),
        };
        self.replaced.extend(before.filter(|before| before.digest != digest));
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (Option<&Name>, &Descriptor)> {
        let named = self.named.iter().map(|(name, entry)| (Some(name), entry));
        named.chain(self.unnamed.values().map(|entry| (None, entry)))
    }
}
