//! A chart's images, and the values that relocate them.

use std::path::Path;

use serde_json::Value;
use towline_chart::{Chart, RenderOptions, Rendered, Renderer, Values};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_images::{Inventory, Reference, Relocation, Skip};
use towline_konnectivity::{Invalid, Server, Tunnel};
use towline_manifest::Manifests;

use crate::Host;
use crate::chart::{ReleaseArgs, ValueArgs};
use crate::tunnel::{OneTunnel, Overrides};

/// All that decides which images a chart or a Tunnel needs.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct SurveyArgs {
    /// Add an image that the chart does not show, such as one that an operator starts
    #[arg(long, value_name = "IMAGE", value_delimiter = ',')]
    pub image: Vec<String>,
    /// Leave an image out; without a tag, whatever its tag
    #[arg(long, value_name = "IMAGE", value_delimiter = ',')]
    pub skip_image: Vec<String>,
    /// Among several Tunnels, the one with this name; for a chart, the release's name
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub values: ValueArgs,
    #[command(flatten)]
    pub release: ReleaseArgs,
}

pub struct Survey {
    pub inventory: Inventory,
    chart: Chart,
    renderer: Renderer,
    values: Values,
    options: RenderOptions,
    skips: Vec<Skip>,
}

impl SurveyArgs {
    /// Reads a Tunnel file, with `--set` as for any command that takes one.
    pub fn tunnel(&self, host: &dyn Host, path: &Path) -> Result<Tunnel, Invalid> {
        let ValueArgs { files, set, set_string, set_json, set_file, set_literal } = &self.values;
        if !files.is_empty()
            || [set_string, set_json, set_file, set_literal].iter().any(|flags| !flags.is_empty())
        {
            let error = Diagnostic::error("a Tunnel takes no chart values")
                .with_help("put them under spec.agent, or use --set agent.PATH=VALUE");
            return Err(error.into());
        }
        let overrides = Overrides { set: set.clone(), name: self.name.clone() };
        OneTunnel { file: Some(path.to_owned()), overrides }.load(host)
    }

    /// `chart` is the Tunnel's own, which has its values as defaults. With a Tunnel, the server's image counts too.
    pub fn survey(
        &self,
        host: &dyn Host,
        chart: Chart,
        tunnel: Option<&Tunnel>,
        limits: impl FnOnce(&mut RenderOptions),
    ) -> Result<Survey> {
        // Renders are compared with each other, and never shown, so their random values may and must repeat.
        let mut release = self.release.clone();
        release.seed.get_or_insert_default();
        let name = self.name.as_ref().filter(|_| tunnel.is_none());
        let mut options =
            release.options(host, name.unwrap_or(&RenderOptions::default().release_name))?;
        limits(&mut options);
        let values = if tunnel.is_some() { Values::default() } else { self.values.read(host)? };
        let renderer = Renderer::new(chart.clone())?;

        let mut inventory = inventory(&chart, &renderer.render(&values, &options)?);
        if let Some(image) = tunnel.and_then(|tunnel| Server::new(tunnel).container().image) {
            inventory.add(Reference::image(&image)?, "the Tunnel's server");
        }
        let skips = Skip::all(&self.skip_image)?;
        inventory.skip(&skips);
        for image in &self.image {
            inventory.add(Reference::image(image)?, "--image");
        }
        Ok(Survey { inventory, chart, renderer, values, options, skips })
    }
}

impl Survey {
    /// Renders the chart a few times for each value that feeds an image.
    pub fn relocation(&self) -> Result<Relocation> {
        let render = |overrides: &Value| {
            let mut values = Values::default();
            values.merge(&self.values);
            values.merge(&Values::from_json(overrides));
            let rendered = self.renderer.render(&values, &self.options)?;
            Ok(rendered.documents().map(|document| document.text().into_owned()).collect())
        };
        let mut values = self.renderer.coalesced(&self.values)?;
        restore_nulls(&self.chart, &mut values)?;
        towline_images::search(&values, &self.skips, &render)
    }
}

/// Helm drops a default that is null, yet `registry: ~` is just the kind of value to try.
fn restore_nulls(chart: &Chart, values: &mut Value) -> Result<()> {
    fn restore(defaults: &Value, values: &mut Value) {
        let (Some(defaults), Some(values)) = (defaults.as_object(), values.as_object_mut()) else {
            return;
        };
        for (key, default) in defaults {
            match values.get_mut(key) {
                Some(value) => restore(default, value),
                None if default.is_null() => _ = values.insert(key.clone(), Value::Null),
                None => {}
            }
        }
    }
    if let Some(defaults) = chart.values()? {
        restore(&Values::from_yaml(&defaults)?.to_json(), values);
    }
    for subchart in chart.subcharts() {
        for name in local_names(chart, subchart) {
            values.get_mut(name).map_or(Ok(()), |values| restore_nulls(subchart, values))?;
        }
    }
    Ok(())
}

/// A subchart's aliases, and its own name.
fn local_names<'a>(chart: &'a Chart, subchart: &'a Chart) -> impl Iterator<Item = &'a str> {
    let name = subchart.metadata().name.as_str();
    let dependencies = chart.metadata().dependencies.iter().flatten();
    dependencies.filter(move |d| d.name == name).map(|d| d.local_name()).chain([name])
}

/// The images in what a chart rendered, and those that it and its enabled subcharts declare.
pub fn inventory(chart: &Chart, rendered: &Rendered) -> Inventory {
    let mut inventory = Inventory::default();
    for document in rendered.documents() {
        let manifests = Manifests::read(&Source::new(&document.template, document.text()));
        inventory.add_objects(&manifests);
        inventory.warnings.extend(manifests.errors.iter().map(|error| {
            Diagnostic::warning(format!("{} is not searched for images", document.template))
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
