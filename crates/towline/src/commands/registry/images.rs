//! `towline images`

use serde_json::json;
use towline_core::Response;
use towline_diagnostic::Result;
use towline_images::{Inventory, Prefix, Relocation, Sighting};
use towline_oci::Layout;
use towline_oci::bundle::{Bundle, Contents};

use super::cargo::Cargo;
use super::report::ReportArgs;
use super::source::SourceArgs;
use super::{RegistryArgs, mirror};

/// List the images of a chart, a Tunnel or a bundle, and where each was found
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline images ./my-chart -f production.yaml
  towline images tunnel.yaml --quiet")]
pub(crate) struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Print only the images, one on each line
    #[arg(short, long, conflicts_with = "format")]
    quiet: bool,
    /// Print the values that point the chart at this mirror, in place of the list
    #[arg(long, value_name = "oci://PREFIX", conflicts_with_all = ["format", "quiet"])]
    values_for: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let path = self.source.path();
        if (path.is_file() || path.is_dir())
            && let Cargo::Layout(path) = Cargo::at(path)?
        {
            return self.of_bundle(&Layout::open(&path)?);
        }
        let source = match self.source.load(&self.registry) {
            Ok(source) => source,
            Err(invalid) => return Ok(invalid.into()),
        };
        if let Some(url) = &self.values_for {
            return values_for(url, &self.source.survey(&source, |survey| survey.relocation())?);
        }
        let inventory = self.source.survey(&source, |survey| Ok(survey.inventory))?;
        let report = json!({"images": inventory.images().collect::<Vec<_>>()});
        let response = self.report.respond(self.text(&inventory), &report);
        Ok(Response { diagnostics: inventory.warnings, ..response })
    }

    fn text(&self, inventory: &Inventory) -> String {
        let mut text = String::new();
        for image in inventory.images() {
            text += &format!("{}\n", image.image);
            text.extend(image.found.iter().filter(|_| !self.quiet).map(line));
        }
        text
    }

    fn of_bundle(&self, layout: &Layout) -> Result<Response> {
        let Contents { images, relocation, .. } = Bundle::required(layout)?.contents;
        if let Some(url) = &self.values_for {
            return values_for(url, &relocation);
        }
        let lines = images.iter().map(|image| match self.quiet {
            true => format!("{}\n", image.reference),
            false => format!("{}\n  {}\n", image.reference, image.digest),
        });
        let entries =
            images.iter().map(|image| json!({"image": image.reference, "digest": image.digest}));
        Ok(self.report.respond(lines.collect(), &json!({"images": entries.collect::<Vec<_>>()})))
    }
}

fn values_for(url: &str, relocation: &Relocation) -> Result<Response> {
    let diagnostics = mirror::unreached(relocation, url).into_iter().collect();
    Ok(Response {
        diagnostics,
        ..Response::output(mirror::values(relocation, &Prefix::parse(url)?)?)
    })
}

fn line(sighting: &Sighting) -> String {
    let Sighting { origin, file, object, field, hook } = sighting;
    let hook = hook.as_ref().map(|events| format!("({events} hook)"));
    let place: Vec<&str> =
        [object, &hook, field].into_iter().flatten().map(String::as_str).collect();
    let link = if place.is_empty() { "by" } else { " in" };
    format!("  {:<12} {}{link} {file}\n", origin.as_str(), place.join(" "))
}
