//! The chart or file that the command was given, as it is on disk now.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};
use towline_artifact::pull::PullOptions;
use towline_chart::{Chart, Downloader};
use towline_core::Host;
use towline_core::chart::{self, ChartSource, Fetcher, ValueSources};
use towline_core::preview::{Attachment, AttachmentRequest};
use towline_diagnostic::{Diagnostic, Result};
use towline_native::NativeHost;

use super::disk::Disk;
use crate::commands::chart::flags::{ReleaseArgs, ValueArgs};
use crate::commands::registry::flags::{RegistryArgs, VersionArgs};

#[derive(clap::Args)]
pub(super) struct OpenArgs {
    /// A Tunnel or manifest file; or the release name [default: release-name], and a chart folder, .tgz, REPO/NAME or URL
    #[arg(value_name = "TUNNEL|[NAME] CHART")]
    first: Option<String>,
    #[arg(hide = true)]
    second: Option<String>,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    release: ReleaseArgs,
    /// Another chart or version for the Compare tab: a folder, .tgz, REPO/NAME or URL
    #[arg(long, value_name = "CHART", requires = "first")]
    compare: Option<String>,
    /// Like --version, for the chart of --compare [default: the newest release]
    #[arg(long, value_name = "VERSION", requires = "compare")]
    compare_version: Option<String>,
    #[command(flatten)]
    version: VersionArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

pub(super) struct Opened {
    /// As messages name it.
    name: String,
    /// The same for each run on this chart or file. The page keeps the work on each one apart.
    scope: String,
    request: AttachmentRequest,
    disk: Disk,
    last: Attachment,
}

type Downloads = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;

impl OpenArgs {
    /// Fails for input that is invalid now. Errors that appear later are shown in the page.
    pub(super) fn open(self) -> Result<Option<Opened>> {
        let values = ValueSources::from(self.values);
        let has_values = values != ValueSources::default();
        let (name, reference) = match (self.first, self.second) {
            (name, Some(chart)) => (name, chart),
            (Some(reference), None) => (None, reference),
            (None, None) if has_values => return Err(needs_chart()),
            (None, None) => return Ok(None),
        };
        let is_for_chart = name.is_some() || self.compare.is_some() || has_values;

        // Standard input has the password only once.
        let remote = self.compare.as_ref().filter(|_| self.version.is_local(&reference));
        let mut fetcher = self.version.fetcher(remote.unwrap_or(&reference), &self.registry)?;
        let (mut disk, downloads) = (Disk::default(), Downloads::default());
        disk.downloader = fetcher.downloader().map(|inner| recording(inner, downloads.clone()));
        let repository = fetcher.repository.clone();
        // With --repo, one of two charts may still be local.
        let mut locate = |reference: &str, version: &Option<String>| {
            let is_local = self.compare.is_some() && self.version.is_local(reference);
            fetcher.repository = repository.clone().filter(|_| !is_local);
            fetcher.version.clone_from(version);
            locate(reference, &fetcher, &disk)
        };
        let (source, path) = locate(&reference, &self.version.version)?;
        let compared = self.compare.as_ref().map(|it| locate(it, &self.compare_version));

        let mut request = AttachmentRequest::new(&disk, path.clone())?;
        if is_for_chart && !request.is_chart() {
            return Err(needs_chart().with_note(format!("{source} is not a chart")));
        }
        request.compared = compared.transpose()?.map(|(_, path)| path);
        let mut release = self.release.with_helm_namespace().named(name);
        for path in [&path].into_iter().filter(|_| request.is_chart()).chain(&request.compared) {
            let chart = chart::load(&disk, path)?;
            if !release.skip_schema_validation {
                download_schemas(&chart.with_downloader(disk.downloader.as_ref()));
            }
        }
        let helm = release.helm_version(&NativeHost)?;

        release.helm_version = Some(helm.to_string());
        values.read(&disk, helm)?;
        (request.release, request.values) = (release, values);
        request.downloads = downloads.lock().unwrap_or_else(PoisonError::into_inner).clone();

        let name = source.to_string();
        let scope = match &source {
            ChartSource::Path(path) => path.canonicalize().ok(),
            _ => None,
        };
        let scope = scope.map_or_else(|| name.clone(), |path| path.display().to_string());
        disk.start_reading();
        let last = request.read(&disk);
        last.error.clone().map_or(Ok(()), Err)?;
        Ok(Some(Opened { name, scope, request, disk, last }))
    }
}

impl Opened {
    pub(super) fn status(&mut self) -> Value {
        let revision = self.current().revision.clone();
        let Self { name, scope, request, .. } = self;
        json!({"name": name, "scope": scope, "kind": request.kind(), "revision": revision})
    }

    pub(super) fn current(&mut self) -> &Attachment {
        if self.last.error.is_some() || self.disk.may_have_changed() {
            self.disk.start_reading();
            self.last = self.request.read(&self.disk);
        }
        &self.last
    }
}

/// Returns where a chart or file comes from, and the path at which `disk` has it.
fn locate(reference: &str, fetcher: &PullOptions, disk: &Disk) -> Result<(ChartSource, PathBuf)> {
    let source = ChartSource::parse(reference).locate(&NativeHost, fetcher.repository());
    if let ChartSource::Path(path) = &source {
        fetcher.verify(path)?;
        return Ok((source.clone(), path.clone()));
    }
    let download = fetcher.fetch(&source, false)?;
    // Two downloads, or a download and a local archive, may have the same file name.
    let mut path = PathBuf::from(&download.file_name);
    while disk.kind(&path).is_some() {
        path = PathBuf::from("downloaded").join(path);
    }
    disk.add_file(path.clone(), download.archive);
    Ok((source, path))
}

/// Compiling a schema downloads what it refers to. The page reports an error, if its render needs that schema.
fn download_schemas(chart: &Chart) {
    let _ = chart.schema();
    chart.subcharts().iter().for_each(download_schemas);
}

fn recording(download: Downloader, downloads: Downloads) -> Downloader {
    Arc::new(move |url, limit| {
        let bytes = download(url, limit)?;
        let mut downloads = downloads.lock().unwrap_or_else(PoisonError::into_inner);
        downloads.insert(url.to_owned(), bytes.clone());
        Ok(bytes)
    })
}

fn needs_chart() -> Diagnostic {
    Diagnostic::error("values, a release name and --compare apply only to a chart")
        .with_help("pass a chart, as in `towline preview ./my-chart -f production.yaml`")
}
