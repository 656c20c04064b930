//! Finds the images of a chart or of plain manifests.

use std::path::Path;

use serde_json::Value;
use towline_chart::{Chart, RenderOptions, Rendered, Renderer, TemplateCache, Values};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_images::{Inventory, Reference, SkippedImage};
use towline_konnectivity::tunnel::Detected;
use towline_konnectivity::{Invalid, Server, Tunnel};
use towline_manifest::Manifests;

use crate::Host;
use crate::chart::{Release, ValueSources};
use crate::tunnel::{Overrides, TunnelInput};

/// The settings that determine which images a chart or a Tunnel needs.
#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    /// Images to add, such as those that an operator starts.
    pub extra_images: Vec<String>,
    /// Images to omit. A reference without a tag matches every tag, and `*` matches any text.
    pub skip_images: Vec<String>,
    /// Like `skip_images`, but shared with other charts, so there is no warning if one matches nothing.
    pub shared_skip_images: Vec<String>,
    /// Whether to omit the images that only an annotation in Chart.yaml names.
    pub skip_unused: bool,
    /// Whether to omit the images of tests.
    pub skip_tests: bool,
    /// Whether to omit the images of hooks, including tests.
    pub no_hooks: bool,
    /// The chart's values. For a Tunnel, only `set` is allowed, and it overrides the Tunnel's fields.
    pub values: ValueSources,
    /// Values that override those of `values`.
    pub inline_values: Option<Value>,
    /// The release to render for. For a Tunnel, its name selects one of several Tunnels.
    pub release: Release,
}

/// The result of a [`ScanRequest`].
pub struct ImageScan {
    /// The images, and where each was found.
    pub inventory: Inventory,
    pub(super) request: ScanRequest,
    pub(super) chart: Chart,
    pub(super) renderer: Renderer,
    pub(super) values: Values,
    pub(super) options: RenderOptions,
}

impl ScanRequest {
    /// Reads a Tunnel file and applies this request's overrides.
    pub fn tunnel(&self, host: &dyn Host, path: &Path) -> Result<Tunnel, Invalid> {
        if self.values != (ValueSources { set: self.values.set.clone(), ..ValueSources::default() })
        {
            let error = Diagnostic::error("chart values cannot be used with a Tunnel")
                .with_help("put them under spec.agent, or use --set agent.PATH=VALUE");
            return Err(error.into());
        }
        let overrides = Overrides { set: self.values.set.clone(), name: self.release.name.clone() };
        let input = TunnelInput { files: vec![path.to_owned()], overrides };
        input.document(host)?.validate(&Detected::default())
    }

    /// Renders `chart` and lists its images. If it is the chart of a `tunnel`, the server's image is included.
    pub fn run(&self, host: &dyn Host, chart: Chart, tunnel: Option<&Tunnel>) -> Result<ImageScan> {
        // These renders are only compared with each other, so their random values must repeat.
        let mut release = self.release.clone();
        release.seed.get_or_insert_default();
        release.name.take_if(|_| tunnel.is_some());
        let (options, helm) = (release.options(host)?, release.helm_version(host)?);
        let mut values =
            if tunnel.is_some() { Values::default() } else { self.values.read(host, helm)? };
        self.inline_values.iter().for_each(|inline| values.merge(&Values::from_json(inline)));
        let renderer = Renderer::with_cache(chart.clone(), &TemplateCache::keyless(helm))?;

        let mut inventory = inventory(&chart, &self.selected(renderer.render(&values, &options)?));
        if let Some(image) = tunnel.and_then(|tunnel| Server::new(tunnel).container().image) {
            inventory.add(Reference::image(&image)?, "the Tunnel's server");
        }
        let inventory = self.adjusted(inventory)?;
        Ok(ImageScan { inventory, request: self.clone(), chart, renderer, values, options })
    }

    /// Lists the images in files of manifests.
    pub fn run_on_manifests(&self, files: &[Manifests]) -> Result<Inventory> {
        if self.values != ValueSources::default() {
            return Err(Diagnostic::error("values cannot be applied to rendered manifests")
                .with_help(
                    "pass the chart itself, as in `towline images ./my-chart -f values.yaml`",
                ));
        }
        let mut inventory = Inventory::default();
        for file in files {
            let mut file = file.clone();
            file.objects.retain(|object| {
                !object.annotation("helm.sh/hook").is_some_and(|it| self.omits_hook(it))
            });
            inventory.add_objects(&file);
        }
        self.adjusted(inventory)
    }

    /// Removes the hooks that the user will not run.
    pub(super) fn selected(&self, mut rendered: Rendered) -> Rendered {
        rendered.hooks.retain(|hook| !self.omits_hook(&hook.hook_events.join(",")));
        rendered
    }

    /// A test that is also another kind of hook runs without `helm test`.
    fn omits_hook(&self, events: &str) -> bool {
        let is_test = |event: &str| event.trim().to_lowercase().starts_with("test");
        self.no_hooks || self.skip_tests && events.split(',').all(is_test)
    }

    /// Skips and adds the images that the user named.
    fn adjusted(&self, mut inventory: Inventory) -> Result<Inventory> {
        let skips = SkippedImage::parse_all(&self.skip_images)?;
        inventory.skip(&skips);
        inventory.skip(&SkippedImage::parse_all(&self.shared_skip_images)?);
        inventory.warn_unmatched(&skips, "--skip-image");
        for image in &self.extra_images {
            inventory.add(Reference::image(image)?, "--image");
        }
        if self.skip_unused {
            inventory.skip_unused();
        }
        Ok(inventory)
    }
}

/// A subchart's aliases, and its own name.
pub(super) fn local_names<'a>(
    chart: &'a Chart,
    subchart: &'a Chart,
) -> impl Iterator<Item = &'a str> {
    let name = subchart.metadata().name.as_str();
    let dependencies = chart.metadata().dependencies.iter().flatten();
    dependencies.filter(move |d| d.name == name).map(|d| d.local_name()).chain([name])
}

/// Lists the images in a chart's output, and those that it and its enabled subcharts declare in Chart.yaml.
pub(crate) fn inventory(chart: &Chart, rendered: &Rendered) -> Inventory {
    let mut inventory = Inventory::default();
    for document in rendered.documents() {
        let manifests = Manifests::read(&Source::new(&document.template, document.text()));
        inventory.add_objects(&manifests);
        inventory.warnings.extend(manifests.errors.iter().map(|error| {
            Diagnostic::warning(format!("{} was not searched for images", document.template))
                .with_note(error.message())
        }));
    }
    let mut pending = vec![(chart, chart.metadata().name.clone())];
    while let Some((chart, folder)) = pending.pop() {
        inventory.add_declared(&format!("{folder}/Chart.yaml"), &chart.metadata().annotations);
        for subchart in chart.subcharts() {
            let mut folders =
                local_names(chart, subchart).map(|name| format!("{folder}/charts/{name}"));
            let is_used = |folder: &String| {
                rendered.documents().any(|d| Path::new(&d.template).starts_with(folder))
            };
            pending.extend(folders.find(is_used).map(|folder| (subchart, folder)));
        }
    }
    inventory
}
