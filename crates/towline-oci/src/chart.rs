//! A Helm chart as an OCI artifact.

use bytes::Bytes;
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{is_repository, is_tag, version_to_tag};

use crate::manifest::{Annotations, MAX_MANIFEST_BYTES, Manifest, parse_json};
use crate::spec::annotation;
use crate::{Artifact, Descriptor, Digest, Layout, Name, Repository, sanitized};

const CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
const ARCHIVE: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// The layer type before Helm 3.7.
const LEGACY_ARCHIVE: &str = "application/tar+gzip";
const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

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
        let annotations = annotations(&self.metadata, created)?;
        let manifest = Manifest { annotations, ..Manifest::image(config, layers) };
        Ok(Artifact { manifest: layout.add_manifest(Some(&name), &manifest)?, name })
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

/// As in Helm, the chart's annotations override the derived ones, except for the title and the version.
fn annotations(metadata: &Value, created: u64) -> Result<Annotations> {
    let time = i64::try_from(created).ok().and_then(|t| jiff::Timestamp::from_second(t).ok());
    let time = time.ok_or_else(|| {
        Diagnostic::error(format!("the timestamp {created} is after the year 9999"))
            .with_help("SOURCE_DATE_EPOCH counts seconds, not milliseconds")
    })?;
    let author = |maintainer: &Value| match (text(maintainer, "name"), text(maintainer, "email")) {
        (name, "") => name.to_owned(),
        (name, email) => format!("{name} ({email})"),
    };
    let authors: Vec<_> =
        metadata["maintainers"].as_array().into_iter().flatten().map(author).collect();
    let (created, authors) = (time.to_string(), authors.join(", "));
    let derived = [
        (annotation::CREATED, created.as_str()),
        (annotation::AUTHORS, &authors),
        (annotation::DESCRIPTION, text(metadata, "description")),
        (annotation::URL, text(metadata, "home")),
        (annotation::SOURCE, metadata["sources"][0].as_str().unwrap_or_default()),
    ];
    let custom = metadata["annotations"].as_object().into_iter().flatten();
    let custom = custom.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)));
    let fixed = [
        (annotation::TITLE, text(metadata, "name")),
        (annotation::VERSION, text(metadata, "version")),
    ];
    let derived = derived.into_iter().filter(|(_, value)| !value.trim().is_empty());
    let all = derived.chain(custom).chain(fixed);
    Ok(all.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}
