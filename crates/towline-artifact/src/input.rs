//! Detects what a local path contains, and opens it as an OCI layout.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use towline_chart::{Chart, MAX_CHART_BYTES, MAX_FILE_BYTES};
use towline_core::tunnel::LAYOUT_FOLDER;
use towline_core::{Host, chart, input};
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_native::{NativeHost, source_date_epoch};
use towline_oci::{ChartArtifact, Layout};

use crate::Ui;
use crate::plugin::Plugin;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// A local path that can be pushed or served.
pub(crate) enum Input {
    /// An OCI layout or a bundle, as a folder or a tar file.
    Layout(PathBuf),
    /// A chart or a Helm plugin, as a folder or a .tgz.
    Package(PathBuf),
}

impl Input {
    /// Detects the input type from its content, not its extension.
    pub(crate) fn detect(path: &Path) -> Result<Self> {
        if let Some(url) = path.to_str().filter(|text| text.contains("://") && !path.exists()) {
            let url = input::redacted(url);
            return Err(Diagnostic::error(format!("{url} is a URL, but this command needs a local file"))
                .with_help(format!("download it first with `towline pull {url}`, or with its images with `towline bundle`")));
        }
        if !path.is_dir() {
            let is_tar = Layout::is_split(path) || is_tar(path)?;
            return Ok(if is_tar { Self::Layout(path.into()) } else { Self::Package(path.into()) });
        }
        let candidates = [path.to_owned(), path.join(LAYOUT_FOLDER)];
        Ok(match candidates.into_iter().find(|path| Layout::is_folder(path)) {
            Some(layout) if !path.join("Chart.yaml").exists() => Self::Layout(layout),
            _ => Self::Package(path.into()),
        })
    }

    pub(crate) fn open(&self, ui: &dyn Ui) -> Result<Layout> {
        match self {
            Self::Layout(path) => Layout::open(path),
            Self::Package(path) => {
                let layout = Layout::in_memory(path.display().to_string());
                match Plugin::load(path, source_date_epoch()?)? {
                    Some(plugin) => plugin.store(ui, &layout, path)?,
                    None => {
                        let (loaded, artifact) = load_chart(ui, path)?;
                        // For a folder, this is among the packaging warnings.
                        let warning = chart::version_warning(&loaded.metadata().version);
                        warning.iter().filter(|_| !path.is_dir()).for_each(|it| ui.report(it));
                        artifact.store(&layout, source_date_epoch()?)?
                    }
                };
                Ok(layout)
            }
        }
    }

    /// The repository for layout entries that have only a tag and are not charts: the file name, if it is valid.
    pub(crate) fn fallback_name(&self) -> String {
        let (Self::Layout(path) | Self::Package(path)) = self;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        if towline_images::is_repository(&stem) { stem } else { "layout".to_owned() }
    }
}

/// Whether a path is neither a folder nor a .tgz. A pipe counts as text, because reading it would consume it.
pub(crate) fn is_text(path: &Path) -> Result<bool> {
    if !path.is_file() {
        return Ok(input::is_stdin(path) || path.exists() && !path.is_dir());
    }
    let is_gzip = read_magic(path)?.starts_with(GZIP_MAGIC);
    Ok(!is_gzip && path.extension().is_none_or(|extension| extension != "tgz"))
}

/// Whether a path is an uncompressed tar file, whole or in parts.
pub(crate) fn is_archive(path: &Path) -> bool {
    !input::is_stdin(path) && (Layout::is_split(path) || path.is_file() && is_tar(path) == Ok(true))
}

fn is_tar(path: &Path) -> Result<bool> {
    Ok(read_magic(path)?.get(257..) == Some(b"ustar"))
}

/// Whether a path is a regular file that starts like a .tgz.
pub(crate) fn is_gzip(path: &Path) -> bool {
    path.is_file() && read_magic(path).is_ok_and(|start| start.starts_with(GZIP_MAGIC))
}

/// Reads enough of a file to recognise gzip and tar.
fn read_magic(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(262).read_to_end(&mut start));
    read.map(|_| start).map_err(|error| io_error("read", path, &error))
}

pub(crate) fn package_chart(chart: Chart, timestamp: u64) -> Result<(Chart, ChartArtifact)> {
    let artifact = ChartArtifact::new(chart.metadata().to_json(), chart.to_archive(timestamp)?)?;
    Ok((chart, artifact))
}

/// Packages a chart folder, or reads a .tgz unchanged together with its provenance file.
pub(crate) fn load_chart(ui: &dyn Ui, path: &Path) -> Result<(Chart, ChartArtifact)> {
    if path.is_dir() {
        let chart = chart::load(&NativeHost, path)?;
        chart.check_dependencies()?;
        chart::packaging_warnings(&chart)?.iter().for_each(|warning| ui.report(warning));
        return package_chart(chart, source_date_epoch()?);
    }
    let explain = |error| chart::explain_not_an_archive(&NativeHost, path, error);
    let archive = NativeHost.read(path, MAX_CHART_BYTES).map_err(explain)?;
    let chart = Chart::from_archive(&path.display().to_string(), &archive).map_err(explain)?;
    let mut artifact = ChartArtifact::new(chart.metadata().to_json(), archive)?;
    let provenance = path.with_added_extension("prov");
    if provenance.exists() {
        artifact.provenance = Some(NativeHost.read(&provenance, MAX_FILE_BYTES)?);
    }
    Ok((chart, artifact))
}
