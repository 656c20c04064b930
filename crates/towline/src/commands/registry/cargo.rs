//! What a path holds that could be pushed or served, as a layout.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use towline_chart::{Chart, MAX_CHART_BYTES, MAX_FILE_BYTES, Metadata};
use towline_core::tunnel::LAYOUT_FOLDER;
use towline_core::{Host, input};
use towline_diagnostic::{Result, io_error};
use towline_oci::Layout;
use towline_oci::chart::{self, Stored};

use crate::commands::chart::source_date_epoch;
use crate::commands::hosts::Plugin;
use crate::host::NativeHost;
use crate::terminal;

pub(super) enum Cargo {
    /// A folder, a tar file, or a bundle in either form.
    Layout(PathBuf),
    /// A .tgz or a folder.
    Chart(PathBuf),
}

impl Cargo {
    /// Goes by content, whatever the name ends in.
    pub(super) fn at(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            let is_tar = start_of(path)?.get(257..) == Some(b"ustar");
            return Ok(if is_tar { Self::Layout(path.into()) } else { Self::Chart(path.into()) });
        }
        let layout = [path.to_owned(), path.join(LAYOUT_FOLDER)]
            .into_iter()
            .find(|path| Layout::is_folder(path));
        Ok(match layout {
            Some(layout) if !path.join("Chart.yaml").exists() => Self::Layout(layout),
            _ => Self::Chart(path.into()),
        })
    }

    /// Neither a folder nor an archive. A pipe counts as text, since looking would use it up.
    pub(super) fn is_text(path: &Path) -> Result<bool> {
        if !path.is_file() {
            return Ok(input::is_stdin(path) || path.exists() && !path.is_dir());
        }
        Ok(!start_of(path)?.starts_with(b"\x1f\x8b")
            && path.extension().is_none_or(|end| end != "tgz"))
    }

    pub(super) fn open(&self) -> Result<Layout> {
        match self {
            Self::Layout(path) => Layout::open(path),
            Self::Chart(path) => {
                let layout = Layout::in_memory(path.display().to_string());
                match Plugin::at(path, source_date_epoch()?)? {
                    Some(plugin) => plugin.store(&layout, path)?,
                    None => drop(packaged(path)?.1.store(&layout, source_date_epoch()?)?),
                }
                Ok(layout)
            }
        }
    }

    /// The repository of what has only a tag and is no chart: the name of the file, as far as a registry takes it.
    pub(super) fn fallback_name(&self) -> String {
        let (Self::Layout(path) | Self::Chart(path)) = self;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        if towline_images::is_repository(&stem) { stem } else { "layout".to_owned() }
    }
}

fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(262).read_to_end(&mut start));
    read.map(|_| start).map_err(|error| io_error("read", path, &error))
}

pub(super) fn package(loaded: Chart) -> Result<(Chart, chart::Chart)> {
    let archive = loaded.to_archive(source_date_epoch()?)?;
    let artifact = chart::Chart::new(loaded.metadata().to_json(), archive)?;
    Ok((loaded, artifact))
}

/// A folder is packaged. An archive keeps its bytes, and takes along the provenance file beside it.
pub(super) fn packaged(path: &Path) -> Result<(Chart, chart::Chart)> {
    if path.is_dir() {
        let loaded = towline_core::chart::load(&NativeHost, path)?;
        loaded.check_dependencies()?;
        // Now, while there is still time to stop the upload.
        towline_core::chart::packaging_warnings(&loaded)?.iter().for_each(terminal::report);
        return package(loaded);
    }
    let archive = NativeHost.read(path, MAX_CHART_BYTES)?;
    let loaded = Chart::from_archive(&path.display().to_string(), &archive)?;
    let mut artifact = chart::Chart::new(loaded.metadata().to_json(), archive)?;
    let provenance = path.with_added_extension("prov");
    if provenance.exists() {
        artifact.provenance = Some(NativeHost.read(&provenance, MAX_FILE_BYTES)?);
    }
    Ok((loaded, artifact))
}

/// Puts a chart's archive into a layout as NAME:VERSION, with the manifest that `push` would give it.
pub(crate) fn store_chart(
    layout: &Layout,
    metadata: &Metadata,
    archive: Vec<u8>,
) -> Result<Stored> {
    chart::Chart::new(metadata.to_json(), archive)?.store(layout, source_date_epoch()?)
}
