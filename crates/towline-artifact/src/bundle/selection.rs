//! Loads and renders the charts that `bundle` or `push` is asked for, and collects their images.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use towline_core::chart::{ChartSource, Fetcher, newest_tag};
use towline_core::images::ImageScan;
use towline_core::{OutputFile, input};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_images::{Inventory, Reference, SkippedImage, tag_to_version};
use towline_konnectivity::Invalid;
use towline_native::NativeHost;
use towline_oci::bundle::{BundleSpec, ChartSpec, ImageSpec, Install, Lock, Platform, Resolved};
use towline_oci::signature::{self, PublicKey};
use towline_oci::{Access, Registry, RegistryOptions};

use super::file::{BundleFile, ChartEntry};
use super::hosts::{Hosts, server_of};
use crate::Ui;
use crate::source::{LoadedSource, SourceOptions};

/// The charts and images to copy.
pub struct Selection {
    /// A chart, a Tunnel or a Bundle file. Its registry settings also apply to the images.
    pub source: SourceOptions,
    /// The platforms to keep. Empty keeps those of the Bundle file, or all.
    pub platforms: BTreeSet<Platform>,
    /// The lock file. Defaults to `NAME.images.lock`.
    pub lock: Option<PathBuf>,
    /// Use the digests in the lock file, and fail if it is out of date.
    pub locked: bool,
    /// The login host defaults to the charts' registry, or else to the images'.
    pub hosts: Hosts,
}

/// A [`Selection`] whose charts are rendered. Its images are not looked up yet.
pub(crate) struct Loaded {
    name: Option<String>,
    charts: Vec<LoadedChart>,
    pub(crate) inventory: Inventory,
    /// The images that only `--image` or the lock file names.
    added: BTreeSet<Reference>,
    platforms: Vec<Platform>,
    /// The local files that the charts came from.
    pub(super) inputs: Vec<PathBuf>,
    pub(super) lock_path: PathBuf,
    locked: Option<Lock>,
    hosts: Hosts,
    options: RegistryOptions,
    /// A chart's connection settings also apply to the images in its registry.
    chart_options: BTreeMap<String, RegistryOptions>,
    registries: BTreeMap<String, Registry>,
}

pub(super) struct LoadedChart {
    pub(super) name: String,
    pub(super) source: LoadedSource,
    pub(super) scan: ImageScan,
    /// All but the relocation, which takes many renders to find.
    pub(super) install: Install,
}

impl LoadedChart {
    pub(super) fn new(options: &SourceOptions, source: LoadedSource) -> Result<Self> {
        let agent_namespace = source.tunnel.as_ref().map(|it| it.agent().namespace.clone());
        let install = Install { agent_namespace, ..Install::default() };
        let (name, scan) = (source.item()?.repository, options.scan_images(&source)?);
        Ok(Self { name, source, scan, install })
    }
}

impl Selection {
    /// Selects all of a source, with no lock file.
    pub(crate) fn of(source: SourceOptions) -> Self {
        let (platforms, hosts) = Default::default();
        Self { source, platforms, lock: None, locked: false, hosts }
    }

    /// Downloads and renders the charts. The default lock file is next to `output`.
    pub(crate) fn load(mut self, output: &Path, ui: &dyn Ui) -> Result<Loaded, Invalid> {
        let (options, scan) = (self.source.pull.registry.clone(), self.source.scan.clone());
        let skips = SkippedImage::parse_all(&scan.skip_images)?;
        let source = self.source.source.locate(&NativeHost, self.source.pull.repository());
        let mut loaded = Loaded {
            name: None,
            charts: Vec::new(),
            inventory: Inventory::default(),
            added: BTreeSet::new(),
            platforms: Vec::from_iter(self.platforms.clone()),
            inputs: Vec::new(),
            lock_path: PathBuf::new(),
            locked: None,
            hosts: self.hosts.clone(),
            options,
            chart_options: BTreeMap::new(),
            registries: BTreeMap::new(),
        };
        if let ChartSource::Path(path) = &source {
            loaded.inputs.push(path.clone());
        }
        if let Some(file) = BundleFile::read(&source, &self.source)? {
            (loaded.lock_path, loaded.locked) = self.lock_of(&file.lock_name, output)?;
            loaded.add_file(file, ui)?;
        } else {
            loaded.hosts.infer_login(
                "charts",
                server_of(&source).into_iter().collect(),
                &loaded.options,
            )?;
            self.source.pull.registry = loaded.hosts.options_for_chart(&source, &loaded.options);
            let chart = self.source.load(ui)?;
            (loaded.lock_path, loaded.locked) = self.lock_of(&chart.item()?.repository, output)?;
            loaded.add_chart(LoadedChart::new(&self.source, chart)?);
        }

        for text in &scan.extra_images {
            loaded.added.insert(Reference::image(text)?.or_latest());
        }
        for text in loaded.locked.iter().flat_map(Lock::added) {
            let image = Reference::image(text)?;
            loaded
                .added
                .extend(Some(image).filter(|it| !skips.iter().any(|skip| skip.matches(it))));
        }
        loaded.added.iter().for_each(|image| loaded.inventory.add(image.clone(), "--image"));
        let hosts = loaded.inventory.references().map(|image| image.host.clone()).collect();
        loaded.hosts.infer_login("images", hosts, &loaded.options)?;
        loaded.registries = loaded.connect(loaded.inventory.references())?;
        Ok(loaded)
    }

    /// The path of the lock file and, if its digests must be used, its content.
    fn lock_of(&self, name: &str, output: &Path) -> Result<(PathBuf, Option<Lock>)> {
        let default = || output.with_file_name(format!("{name}.images.lock"));
        let path = self.lock.clone().unwrap_or_else(default);
        let read = || {
            let help = "pass the lock file with --lock, or omit --locked to create one";
            Lock::read(&input::read_text(&NativeHost, &path).map_err(|it| it.with_help(help))?)
        };
        let locked = self.locked.then(read).transpose()?;
        Ok((path, locked))
    }
}

impl Loaded {
    fn add_chart(&mut self, chart: LoadedChart) {
        self.inventory.merge(chart.scan.inventory.clone());
        self.charts.push(chart);
    }

    fn add_file(&mut self, mut file: BundleFile, ui: &dyn Ui) -> Result<(), Invalid> {
        let servers = file.charts.iter().filter_map(|entry| server_of(&entry.options.source));
        self.hosts.infer_login("charts", servers.collect(), &self.options)?;
        for ChartEntry { options, .. } in &mut file.charts {
            let registry = &mut options.pull.registry;
            if let ChartSource::Path(path) = &options.source {
                self.inputs.push(path.clone());
            }
            self.chart_options.extend(server_of(&options.source).map(|it| (it, registry.clone())));
            *registry = self.hosts.options_for_chart(&options.source, registry);
            self.locked.iter().for_each(|lock| select_locked_version(options, lock));
        }
        file.load_charts(ui)?.into_iter().for_each(|chart| self.add_chart(chart));
        file.add_images(&mut self.inventory)?;
        if self.platforms.is_empty() {
            self.platforms = Vec::from_iter(file.platforms);
        }
        self.name = file.name;
        Ok(())
    }

    /// Creates a client for each registry that the images come from.
    pub(super) fn connect<'a>(
        &self,
        images: impl Iterator<Item = &'a Reference>,
    ) -> Result<BTreeMap<String, Registry>> {
        let connect = |host: &String| {
            let options = self.chart_options.get(host).unwrap_or(&self.options);
            let registry =
                Registry::new(host, self.hosts.options_for(host, options), Access::Pull)?;
            Ok((host.clone(), registry))
        };
        BTreeSet::from_iter(images.map(|image| &image.host)).into_iter().map(connect).collect()
    }

    /// Fails unless the key has signed every chart in its registry.
    pub(crate) fn verify_charts(&self, key: &PublicKey) -> Result<()> {
        self.charts.iter().try_for_each(|chart| {
            let item = chart.source.item()?;
            signature::verify(item.from, item.root.digest, key).map(drop)
        })
    }

    /// Finds the mirror values, and looks up the digest of every image.
    pub(crate) fn resolve(&self) -> Result<Resolved<'_>> {
        let charts = self.charts.iter().map(|chart| {
            let install = Install { relocation: chart.scan.relocation()?, ..chart.install.clone() };
            Ok(ChartSpec { name: chart.name.clone(), item: chart.source.item()?, install })
        });
        let images = self.inventory.references().filter_map(|reference| {
            Some(ImageSpec {
                reference,
                store: self.registries.get(&reference.host)?,
                is_added: self.added.contains(reference),
                is_unused: self.inventory.is_unused(reference),
            })
        });
        let spec = BundleSpec {
            name: self.name.clone(),
            charts: charts.collect::<Result<_>>()?,
            images: images.collect(),
            platforms: &self.platforms,
            locked: self.locked.as_ref(),
        };
        let mut resolved = spec.resolve()?;
        resolved.diagnostics.splice(..0, self.inventory.warnings.iter().cloned());
        Ok(resolved)
    }

    /// The new lock file, unless the old one was used. Adds their differences to the diagnostics.
    pub(crate) fn lock_file(&self, resolved: &mut Resolved<'_>) -> Result<Option<OutputFile>> {
        if self.locked.is_some() {
            return Ok(None);
        }
        let path = &self.lock_path;
        let old = input::read_optional(&NativeHost, path, input::MAX_TEXT_BYTES)?;
        let parse = |bytes| Lock::read(&Source::decode(input::name(path), bytes)?);
        match old.clone().map(parse) {
            Some(Ok(earlier)) => resolved.diagnostics.extend(resolved.lock.changes_since(&earlier)),
            Some(Err(error)) => {
                let message = format!("replaced {} without comparing its digests", path.display());
                resolved.diagnostics.push(Diagnostic::warning(message).with_note(error.message()));
            }
            None => {}
        }
        Ok(Some(OutputFile::ordinary(path.clone(), resolved.lock.to_yaml()?).replacing(old)))
    }
}

/// Narrows a version range to the locked version, so that a newer release does not outdate the lock file.
fn select_locked_version(options: &mut SourceOptions, lock: &Lock) {
    let name = match &options.source {
        ChartSource::Oci(url) => url.trim_end_matches('/').rsplit('/').next().unwrap_or_default(),
        ChartSource::Repository { chart, .. } => chart,
        ChartSource::Path(_) | ChartSource::Url(_) => return,
    };
    if let Ok(tag) = newest_tag(&lock.tags_of(name), options.pull.range(), name) {
        options.pull.version = Some(tag_to_version(&tag));
    }
}
