//! Lists the images of a chart, a Tunnel, a bundle or plain manifests.

use std::path::Path;

use towline_core::chart::{ChartSource, Fetcher};
use towline_core::images::ImageScan;
use towline_core::{MemoryHost, input};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Inventory, Prefix, Relocation};
use towline_konnectivity::Invalid;
use towline_native::NativeHost;
use towline_oci::Layout;
use towline_oci::bundle::{Bundle, Member};

use crate::bundle::{BundleFile, Selection};
use crate::input::{Input, is_text};
use crate::received::ChartInBundle;
use crate::source::{LoadedSource, SourceOptions};
use crate::{Ui, mirror};

/// A request to list images, or to generate the values that relocate them.
pub struct ImagesRequest {
    /// The chart or Tunnel. A path may also be a Bundle file, a bundle, or a file or folder of manifests.
    pub source: SourceOptions,
    /// The `oci://` URL of a mirror to generate values for.
    pub values_for: Option<String>,
}

/// The result of an [`ImagesRequest`].
pub enum ImagesResult {
    /// The images found by rendering a chart.
    Rendered(Inventory),
    /// The images in a bundle.
    Bundled(Vec<Member>),
    /// The mirror values, and warnings about the images that they may not relocate.
    Values(String, Vec<Diagnostic>),
}

impl ImagesRequest {
    /// Reads the bundle's contents, or renders the chart.
    pub fn run(&self, ui: &dyn Ui) -> Result<ImagesResult, Invalid> {
        if let ChartSource::Path(path) = &self.source.source
            && let Some(ChartInBundle { file, name }) = bundle_at(path)?
        {
            return Ok(self.bundled(&file, name.as_deref())?);
        } else if BundleFile::is_at(&self.source.source) {
            if self.values_for.is_some() {
                let error =
                    Diagnostic::error("--values-for needs a chart or a bundle, not a Bundle file");
                return Err(error
                    .with_help("`push --values-out` writes the values of all its charts")
                    .into());
            }
            let loaded = Selection::of(self.source.clone()).load(Path::new(""), ui)?;
            return Ok(ImagesResult::Rendered(loaded.inventory));
        }
        match self.source.source.locate(&NativeHost, self.source.pull.repository()) {
            ChartSource::Path(path) if is_text(&path)? => self.text(&path, ui),
            ChartSource::Path(path) if is_manifest_folder(&path) => {
                let paths = input::manifest_files(&NativeHost, &[path])?;
                let files = paths.iter().map(|path| input::read_manifests(&NativeHost, path));
                let files = files.collect::<Result<Vec<_>>>()?;
                Ok(self.manifests(self.source.scan.run_on_manifests(&files)?)?)
            }
            _ => Ok(self.result(self.source.scan_images(&self.source.load(ui)?)?)?),
        }
    }

    fn bundled(&self, file: &Path, chart: Option<&str>) -> Result<ImagesResult> {
        let layout = Layout::open(file)?;
        let bundle = Bundle::required(&layout)?;
        match (&self.values_for, chart) {
            (Some(url), _) => values_for(url, &bundle.chart(chart)?.install.relocation, Vec::new()),
            (None, None) => Ok(ImagesResult::Bundled(bundle.contents.images)),
            (None, Some(_)) => {
                Err(Diagnostic::error("a bundle does not record which chart uses an image")
                    .with_help(format!(
                        "list all its images with `towline images {}`",
                        input::shell_path(file)
                    )))
            }
        }
    }

    /// Reads a Tunnel or manifests. The path may be a pipe, so it is read only once.
    fn text(&self, path: &Path, ui: &dyn Ui) -> Result<ImagesResult, Invalid> {
        let SourceOptions { scan, pull, .. } = &self.source;
        let file = input::read_manifests(&NativeHost, path)?;
        if file.objects.is_empty() {
            return Err(Diagnostic::error(format!("{} contains no objects", input::name(path)))
                .with_help("pass manifests, a chart, a Tunnel or a bundle")
                .into());
        }
        let mut objects = file.objects.iter();
        let has_kind = objects.clone().any(|object| !object.kind().is_empty());
        if has_kind
            && !objects
                .any(|it| it.api_version().starts_with("towline.dev") || it.kind() == "Tunnel")
        {
            return Ok(self.manifests(scan.run_on_manifests(&[file])?)?);
        }
        let tunnel =
            scan.tunnel(&MemoryHost::default().with_file(path, file.source.text()), path)?;
        let source = LoadedSource::of_tunnel(tunnel, pull.version.as_deref(), ui)?;
        Ok(self.result(self.source.scan_images(&source)?)?)
    }

    fn manifests(&self, inventory: Inventory) -> Result<ImagesResult> {
        if let Some(url) = &self.values_for {
            let help = format!(
                "pass the chart itself, or edit the manifests with `towline relocate {url}`"
            );
            return Err(Diagnostic::error("rendered manifests have no values").with_help(help));
        }
        Ok(ImagesResult::Rendered(inventory))
    }

    fn result(&self, scan: ImageScan) -> Result<ImagesResult> {
        let Some(url) = &self.values_for else { return Ok(ImagesResult::Rendered(scan.inventory)) };
        values_for(url, &scan.relocation()?, scan.inventory.warnings)
    }
}

/// A bundle may also be unpacked into a folder.
fn bundle_at(path: &Path) -> Result<Option<ChartInBundle>> {
    if path.is_dir()
        && let Input::Layout(file) = Input::detect(path)?
    {
        return Ok(Some(ChartInBundle { file, name: None }));
    }
    Ok(ChartInBundle::parse(path))
}

/// A folder with a part of a chart is not one, so that the error names the missing Chart.yaml.
fn is_manifest_folder(path: &Path) -> bool {
    path.is_dir() && ["Chart.yaml", "values.yaml"].iter().all(|name| !path.join(name).exists())
}

fn values_for(
    url: &str,
    relocation: &Relocation,
    mut warnings: Vec<Diagnostic>,
) -> Result<ImagesResult> {
    let prefix = Prefix::parse(url)?;
    warnings.extend(mirror::unreached_warning(relocation, "the chart", Some(&prefix)));
    Ok(ImagesResult::Values(mirror::values(relocation, &prefix)?, warnings))
}
