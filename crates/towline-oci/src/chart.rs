//! A Helm chart as an OCI artifact.

use bytes::Bytes;
use serde_json::{Value, json};
use towline_core::chart::oci::{self, ARCHIVE, CONFIG, PROVENANCE};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{is_repository, is_tag, version_to_tag};

use crate::manifest::{MAX_MANIFEST_BYTES, Manifest, OCI_MANIFEST, parse_json};
use crate::{Artifact, Descriptor, Digest, Layout, Name, Repository, sanitized};

/// The layer type before Helm 3.7.
const LEGACY_ARCHIVE: &str = "application/tar+gzip";

/// Helm's size limit for an unpacked chart.
const MAX_ARCHIVE_BYTES: u64 = 100 << 20;

/// How many entries of an index are searched for a chart.
const MAX_INDEX_ENTRIES: usize = 2000;

/// A packaged chart, in the form that stores use.
pub struct ChartArtifact {
    /// Chart.yaml as JSON, byte for byte as Helm writes it.
    config: Bytes,
    /// The parsed `config`.
    metadata: Value,
    /// The chart's .tgz.
    pub archive: Vec<u8>,
    /// The .prov file, if the chart is signed.
    pub provenance: Option<Vec<u8>>,
}

impl ChartArtifact {
    /// Creates an unsigned artifact. `config` is Chart.yaml as JSON.
    pub fn new(config: String, archive: Vec<u8>) -> Result<Self> {
        let metadata = parse_json(config.as_bytes(), "the chart's metadata")?;
        Ok(Self { config: config.into(), metadata, archive, provenance: None })
    }

    /// Returns `NAME:VERSION`, with the version as a tag.
    pub fn artifact_name(&self) -> Result<Name> {
        let (chart, version) = (text(&self.metadata, "name"), text(&self.metadata, "version"));
        let name = Name::new(chart, version_to_tag(version));
        if !is_repository(chart) || chart.contains('/') {
            let chart = chart.escape_debug();
            let message = format!("the chart name `{chart}` is not a valid repository name");
            let help = "in Chart.yaml, use lower-case letters and digits, with `-` between them";
            return Err(Diagnostic::error(message).with_help(help));
        }
        if !is_tag(&name.tag) {
            let message = format!("the version `{}` is not a valid tag", version.escape_debug());
            let help = "in Chart.yaml, use a semantic version of at most 128 characters";
            return Err(Diagnostic::error(message).with_help(help));
        }
        Ok(name)
    }

    /// Adds the chart to a layout. `created`, in seconds since the Unix epoch, is the only other input to its digest.
    pub fn store(self, layout: &Layout, created: u64) -> Result<Artifact> {
        let name = self.artifact_name()?;
        let config = layout.add(CONFIG, self.config)?;
        let mut layers = vec![layout.add(ARCHIVE, self.archive.into())?];
        if let Some(provenance) = self.provenance {
            layers.push(layout.add(PROVENANCE, provenance.into())?);
        }
        let manifest = oci::manifest(&self.metadata, json!(config), json!(layers), created);
        let manifest = layout.add(OCI_MANIFEST, manifest.into())?;
        layout.list(Some(name.clone()), manifest.clone());
        Ok(Artifact { name, manifest })
    }

    /// Reads and verifies the chart that the manifest `root` describes, or that is an entry of that index.
    pub fn load(from: Repository<'_>, root: &Descriptor) -> Result<Self> {
        let manifest = from.manifest(root)?;
        let manifest = chart_in_index(from, root.digest, &manifest)?.unwrap_or(manifest);
        let layer = |types: &[&str]| {
            manifest.layers.iter().find(|layer| types.contains(&layer.media_type.as_str()))
        };
        let (Some((config, metadata)), Some(archive)) =
            (config(from, &manifest)?, layer(&[ARCHIVE, LEGACY_ARCHIVE]))
        else {
            return Err(not_a_chart(from, root.digest, &manifest));
        };
        let provenance = layer(&[PROVENANCE]).map(|layer| from.read(layer, MAX_MANIFEST_BYTES));
        Ok(Self {
            config,
            metadata,
            archive: from.read(archive, MAX_ARCHIVE_BYTES)?.into(),
            provenance: provenance.transpose()?.map(Bytes::into),
        })
    }
}

/// Finds the entry with Helm's config type. Among several, it takes the chart that the repository is named after.
fn chart_in_index(
    from: Repository<'_>,
    digest: Digest,
    index: &Manifest,
) -> Result<Option<Manifest>> {
    let mut entries: Vec<_> = index.entries().iter().filter(|entry| entry.is_manifest()).collect();
    // A mirror may lack some of an image's platforms, so those are read only if nothing else is a chart.
    let has_platform = |entry: &Descriptor| entry.other.contains_key("platform");
    entries.sort_by_key(|entry| has_platform(entry));
    let mut charts = Vec::new();
    for entry in entries.into_iter().take(MAX_INDEX_ENTRIES) {
        if has_platform(entry) && !charts.is_empty() {
            break;
        }
        let manifest = from.manifest(entry)?;
        if let Some((_, metadata)) = config(from, &manifest)? {
            charts.push((text(&metadata, "name").to_owned(), entry.digest, manifest));
        }
    }
    if charts.len() <= 1 {
        return Ok(charts.pop().map(|(.., manifest)| manifest));
    }
    let mut named = charts.iter().filter(|(name, ..)| from.name.rsplit('/').next() == Some(name));
    if let (Some((.., manifest)), None) = (named.next(), named.next()) {
        return Ok(Some(manifest.clone()));
    }
    let notes = charts.iter().map(|(name, digest, _)| format!("{} is {digest}", sanitized(name)));
    let error =
        notes.fold(from.error(digest, "is an index of several charts"), Diagnostic::with_note);
    Err(error.with_help("select one with oci://HOST/NAME@DIGEST"))
}

/// The name in Chart.yaml, if the manifest is a chart's.
pub(crate) fn name_of(from: Repository<'_>, root: &Descriptor) -> Result<Option<String>> {
    Ok(config(from, &from.manifest(root)?)?.map(|(_, metadata)| text(&metadata, "name").to_owned()))
}

fn config(from: Repository<'_>, manifest: &Manifest) -> Result<Option<(Bytes, Value)>> {
    let config = manifest.config.as_ref().filter(|config| config.media_type == CONFIG);
    let Some(config) = config else { return Ok(None) };
    let bytes = from.document(config)?;
    let metadata = parse_json(&bytes, &format!("the chart's metadata in {}", from.describe()))?;
    Ok(Some((bytes, metadata)))
}

fn not_a_chart(from: Repository<'_>, digest: Digest, manifest: &Manifest) -> Diagnostic {
    let config_type = manifest.config.as_ref().map(|config| config.media_type.as_str());
    let kind = manifest.artifact_type.as_deref().or(config_type).unwrap_or(manifest.kind());
    Diagnostic::error(format!("{}@{digest} is not a Helm chart", from.describe()))
        .with_note(format!("its type is {}", sanitized(kind)))
}

fn text<'a>(map: &'a Value, field: &str) -> &'a str {
    map[field].as_str().unwrap_or_default()
}
