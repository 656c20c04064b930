//! Descriptors, and the manifest fields that are needed to follow references.
//!
//! Existing manifests are always copied as bytes, because serialising one again would change its digest.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};

use crate::{Digest, sanitized};

pub(crate) const OCI_MANIFEST: &str = towline_core::chart::oci::MANIFEST;
pub(crate) const OCI_INDEX: &str = "application/vnd.oci.image.index.v1+json";
/// The config of an artifact that needs none: `{}`.
pub(crate) const EMPTY: &str = "application/vnd.oci.empty.v1+json";
pub(crate) const MANIFEST_TYPES: [&str; 4] = [
    OCI_MANIFEST,
    OCI_INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];

/// The size that the distribution specification asks every registry to accept.
pub(crate) const MAX_MANIFEST_BYTES: u64 = 4 << 20;

pub(crate) type Annotations = BTreeMap<String, String>;

/// The address of a blob or a manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    #[serde(default)]
    pub(crate) media_type: String,
    /// The digest of the content.
    pub digest: Digest,
    pub(crate) size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) artifact_type: Option<String>,
    #[serde(default, deserialize_with = "nullable", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) annotations: Annotations,
    /// `platform`, `urls` and any other fields.
    #[serde(flatten)]
    pub(crate) other: BTreeMap<String, Value>,
    /// The content itself, for a generated manifest that is not in any store.
    #[serde(skip)]
    pub(crate) content: Option<Bytes>,
}

impl Descriptor {
    pub(crate) fn new(media_type: &str, digest: Digest, size: u64) -> Self {
        Self {
            media_type: media_type.to_owned(),
            digest,
            size,
            artifact_type: None,
            annotations: Annotations::new(),
            other: BTreeMap::new(),
            content: None,
        }
    }

    pub(crate) fn of(media_type: &str, bytes: &[u8]) -> Self {
        Self::new(media_type, Digest::of(bytes), bytes.len() as u64)
    }

    /// Returns a copy without the annotations and other fields that belong to the referring manifest.
    pub(crate) fn bare(&self) -> Self {
        let content = self.content.clone();
        Self { content, ..Self::new(&self.media_type, self.digest, self.size) }
    }

    #[must_use]
    pub(crate) fn annotated(mut self, key: &str, value: impl Into<String>) -> Self {
        self.annotations.insert(key.to_owned(), value.into());
        self
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub(crate) fn is_manifest(&self) -> bool {
        MANIFEST_TYPES.contains(&self.media_type.as_str())
    }

    /// Whether this is a non-distributable layer, such as an old Windows base layer. Nodes fetch it from its `urls`.
    pub(crate) fn is_foreign(&self) -> bool {
        self.other.contains_key("urls")
            && [".foreign.", ".nondistributable."].iter().any(|word| self.media_type.contains(word))
    }
}

/// An image manifest or an index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Manifest {
    pub(crate) schema_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) artifact_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) config: Option<Descriptor>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "Vec::is_empty")]
    pub(crate) layers: Vec<Descriptor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) manifests: Option<Vec<Descriptor>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) subject: Option<Descriptor>,
    #[serde(deserialize_with = "nullable", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) annotations: Annotations,
}

impl Manifest {
    pub(crate) fn image(config: Descriptor, layers: Vec<Descriptor>) -> Self {
        Self { config: Some(config), layers, ..Self::empty(OCI_MANIFEST) }
    }

    pub(crate) fn index(manifests: Vec<Descriptor>) -> Self {
        Self { manifests: Some(manifests), ..Self::empty(OCI_INDEX) }
    }

    fn empty(media_type: &str) -> Self {
        Self { schema_version: 2, media_type: Some(media_type.to_owned()), ..Self::default() }
    }

    /// `what` describes the input in errors.
    pub(crate) fn parse(bytes: &[u8], what: &str) -> Result<Self> {
        let manifest: Self = parse_json(bytes, what)?;
        match manifest.schema_version {
            2 => Ok(manifest),
            1 => Err(Diagnostic::error(format!("{what} uses Docker's obsolete schema 1"))
                .with_help("rebuild the image, or convert it with a container runtime")),
            _ => Err(Diagnostic::error(format!("{what} is neither an OCI manifest nor an index"))),
        }
    }

    /// The media type, inferred for early OCI manifests that omit it.
    pub(crate) fn kind(&self) -> &str {
        let implied = if self.config.is_some() { OCI_MANIFEST } else { OCI_INDEX };
        self.media_type.as_deref().unwrap_or(implied)
    }

    pub(crate) fn entries(&self) -> &[Descriptor] {
        self.manifests.as_deref().unwrap_or_default()
    }

    /// The blobs and manifests that must be stored before this manifest.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Descriptor> {
        let all = self.config.iter().chain(&self.layers).chain(self.entries());
        all.filter(|child| !child.is_foreign())
    }

    pub(crate) fn refers_to(&self, subject: Digest) -> bool {
        self.subject.as_ref().is_some_and(|named| named.digest == subject)
    }

    /// The entry for this manifest in a referrers list.
    pub(crate) fn as_referrer(&self, descriptor: &Descriptor) -> Descriptor {
        let config_type = || self.config.as_ref().map(|config| config.media_type.clone());
        Descriptor {
            artifact_type: self.artifact_type.clone().or_else(config_type),
            annotations: self.annotations.clone(),
            ..descriptor.bare()
        }
    }
}

pub(crate) fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| {
        Diagnostic::error(format!("cannot read {what}: {}", sanitized(&error.to_string())))
    })
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<Bytes> {
    let failed = |error| Diagnostic::error(format!("cannot write JSON: {error}"));
    serde_json::to_vec(value).map(Bytes::from).map_err(failed)
}

/// Go writes an empty list or map as `null`.
fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
