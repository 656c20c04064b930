//! Selects a chart in a registry, and saves a chart from any source.

use std::path::{Path, PathBuf};

use towline_chart::Chart;
use towline_core::OutputFile;
use towline_core::chart::{ChartSource, newest_tag, skipped_tag_warning};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Reference, is_tag, version_to_tag};
use towline_oci::{
    Access, ChartArtifact, Descriptor, Digest, Registry, RegistryOptions, Repository, Store,
};
use towline_provenance::Verified;
use towline_repository::Paths;

use crate::fetch::Download;
use crate::provenance::Keyring;

/// Which version of a chart to pull, and how to connect to its registry or repository.
#[derive(Clone, Default)]
pub struct PullOptions {
    /// An exact version or a range. `None` selects the newest release.
    pub version: Option<String>,
    /// Include pre-releases when there is no `version`.
    pub devel: bool,
    /// TLS, credentials and retries.
    pub registry: RegistryOptions,
    /// The URL of the repository that contains the chart.
    pub repository: Option<String>,
    /// Also send a repository's password to other hosts that its index names.
    pub pass_credentials: bool,
    /// Helm's list of repositories, and the caches.
    pub paths: Paths,
    /// Require a provenance file that a key in this keyring signed.
    pub verify: Option<Keyring>,
    /// Shows a warning.
    pub warn: Option<fn(&Diagnostic)>,
}

/// A downloaded chart, with the registry that it came from.
pub(crate) struct RemoteChart {
    pub(crate) chart: Chart,
    pub(crate) artifact: ChartArtifact,
    /// Includes the selected tag.
    pub(crate) reference: Reference,
    pub(crate) manifest: Descriptor,
    pub(crate) registry: Registry,
    pub(crate) verified: Option<Verified>,
}

impl PullOptions {
    pub(crate) fn download(&self, url: &str) -> Result<RemoteChart> {
        let mut reference = Reference::url(url)?;
        let registry = Registry::new(&reference.host, self.registry.clone(), Access::Pull)?;
        reference.tag = self.select_tag(&registry, &reference)?;
        let repository = Repository::new(&registry, &reference.repository);
        let manifest = repository.find(reference.version().unwrap_or_default())?;
        if let (Some(tag), Some(_)) = (&reference.tag, &reference.digest)
            && let Some(tagged) = registry.resolve(&reference.repository, tag)?
            && tagged.digest != manifest.digest
        {
            let message = format!("the tag of {reference} points to {}", tagged.digest);
            return Err(Diagnostic::error(message).with_help("use either the tag or the digest"));
        }
        let artifact = ChartArtifact::load(repository, &manifest)?;
        let chart = Chart::from_archive(&reference.to_string(), &artifact.archive)?;
        let ChartArtifact { archive, provenance, .. } = &artifact;
        let verified =
            self.check(&reference, provenance.as_deref(), &chart.archive_name(), archive)?;
        Ok(RemoteChart { chart, artifact, reference, manifest, registry, verified })
    }

    /// Returns `None` if the chart is identified by its digest alone.
    fn select_tag(&self, registry: &dyn Store, chart: &Reference) -> Result<Option<String>> {
        let version = self.version.as_deref().map(str::trim).filter(|version| !version.is_empty());
        let as_tag = version.map(version_to_tag).filter(|tag| is_tag(tag));
        if let (Some(tag), Some(version)) = (&chart.tag, version)
            && as_tag.as_ref() != Some(tag)
        {
            let message = format!("the reference has the tag {tag}, but --version is {version}");
            return Err(Diagnostic::error(message).with_help("use only one of them"));
        }
        if chart.tag.is_some() || chart.digest.is_some() {
            return Ok(chart.tag.clone().or(as_tag));
        }
        // Some registries allow anonymous pulls, but not listing tags.
        if let Some(tag) = as_tag
            && registry.resolve(&chart.repository, &tag)?.is_some()
        {
            return Ok(Some(tag));
        }
        let tags = registry.tags(&chart.repository)?;
        let tag = newest_tag(&tags, self.range(), &chart.name())?;
        if let Some((warn, warning)) = self.warn.zip(skipped_tag_warning(&tags, self.range(), &tag))
        {
            warn(&warning);
        }
        Ok(Some(tag))
    }
}

/// A request to download a chart into a folder.
pub struct PullRequest {
    /// The chart's URL, `repo/chart`, a chart in a bundle, or its name in the repository of the options.
    pub reference: String,
    /// The version and the registry settings.
    pub options: PullOptions,
    /// The output folder.
    pub destination: PathBuf,
    /// Also save the provenance file.
    pub provenance: bool,
    /// Unpack the chart into this folder, relative to `destination`, instead of saving its archive.
    pub untar: Option<PathBuf>,
}

/// The result of a [`PullRequest`]. The caller writes `files`.
pub struct PullResult {
    /// For a chart in a registry, its reference with the selected tag, and the digest of its manifest.
    pub manifest: Option<(Reference, Digest)>,
    /// The signer, if verification was requested.
    pub verified: Option<Verified>,
    /// The path of the archive, or of the unpacked chart.
    pub path: PathBuf,
    /// The archive and the provenance file, if requested.
    pub files: Vec<OutputFile>,
    /// Set if the requested provenance file does not exist.
    pub warning: Option<Diagnostic>,
}

impl PullRequest {
    /// Downloads the chart and, if requested, verifies and unpacks it.
    pub fn run(&self) -> Result<PullResult> {
        // As in Helm, a local folder does not hide `repo/chart` here.
        let no_files = towline_core::MemoryHost::default();
        let source = ChartSource::parse(&self.reference).locate_for(&no_files, &self.options);
        let Download { chart, archive, file_name: name, provenance, verified, manifest } =
            self.options.fetch(&source, self.provenance)?;
        let unsigned = format!("{source} has no provenance file");
        let warning =
            (self.provenance && provenance.is_none()).then(|| Diagnostic::warning(unsigned));

        let path = self.destination.join(name);
        let keep_provenance = self.provenance || verified.is_some() && self.untar.is_none();
        let mut files = Vec::new();
        if let Some(provenance) = provenance.filter(|_| keep_provenance) {
            files.push(OutputFile::ordinary(path.with_added_extension("prov"), provenance));
        }
        let path = if let Some(parent) = &self.untar {
            let folder = self.destination.join(parent).join(&chart.metadata().name);
            if folder.symlink_metadata().is_ok() {
                return Err(Diagnostic::error(format!("{} already exists", folder.display()))
                    .with_help("remove it, or choose another folder with --untardir"));
            }
            unpack(&chart, &folder).map(|()| folder)?
        } else {
            files.push(OutputFile::ordinary(path.clone(), archive));
            path
        };
        Ok(PullResult { manifest, verified, path, files, warning })
    }
}

fn unpack(chart: &Chart, folder: &Path) -> Result<()> {
    let entries = chart.entries()?;
    let relative = |name| Path::new(str::split_once(name, '/').map_or(name, |(_, rest)| rest));
    let files: Vec<_> = entries.iter().map(|(name, bytes)| (relative(name), &bytes[..])).collect();
    towline_native::files::write_new_folder(folder, &files)
}
