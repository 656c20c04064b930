//! `images`, and the flags that select images.

use serde_json::{Value, json};
use towline_artifact::images::{ImagesRequest, ImagesResult};
use towline_artifact::source::SourceOptions;
use towline_cli::Response;
use towline_core::chart::ChartSource;
use towline_core::images::ScanRequest;
use towline_diagnostic::Result;
use towline_images::{ImageUse, Inventory};
use towline_konnectivity::Invalid;
use towline_oci::RegistryOptions;
use towline_oci::bundle::Member;

use super::flags::{RegistryArgs, ReportArgs, VersionArgs};
use crate::commands::chart::flags::{ReleaseArgs, ValueArgs};
use crate::terminal::Terminal;

const SOURCE_HELP: &str = "A chart (folder, .tgz, REPO/NAME or URL), a Tunnel file, a Bundle file, a bundle, \
    or manifests: a file, a folder, or - for standard input";

/// List the images of a chart, a Tunnel, a bundle or manifests, and where each was found
#[derive(clap::Args)]
#[command(mut_arg("source", |arg| arg.help(SOURCE_HELP)), after_help = "\
Examples:
  towline images ./my-chart -f production.yaml
  towline images tunnel.yaml --quiet
  towline images manifests/ --skip-image 'docker.io/bats/*'")]
pub(crate) struct ImagesArgs {
    #[command(flatten)]
    source: SourceArgs,
    /// Print only the image names, one per line
    #[arg(short, long, conflicts_with = "format")]
    quiet: bool,
    /// Print the values that point the chart at this mirror, instead of the list
    #[arg(long, value_name = "oci://PREFIX", conflicts_with_all = ["format", "quiet"])]
    values_for: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl ImagesArgs {
    pub(crate) fn run(self) -> Result<Response, Invalid> {
        let source = self
            .source
            .options(self.source.version.fetcher(&self.source.source, &self.registry)?.registry);
        let request = ImagesRequest { source, values_for: self.values_for.clone() };
        Ok(match request.run(&Terminal)? {
            ImagesResult::Rendered(inventory) => self.rendered(inventory),
            ImagesResult::Bundled(images) => self.bundled(&images),
            ImagesResult::Values(text, warnings) => {
                Response::output(text).with_diagnostics(warnings)
            }
        })
    }

    fn rendered(&self, inventory: Inventory) -> Response {
        let mut text = String::new();
        for image in inventory.images() {
            text += &format!("{}\n", image.image);
            text.extend(image.found.iter().filter(|_| !self.quiet).map(line));
            if image.unused && !self.quiet {
                text += "  unused       not used by any manifest with these values; --skip-unused omits it\n";
            }
        }
        let report = json!({"images": inventory.images().collect::<Vec<_>>()});
        self.report.respond(text, &report).with_diagnostics(inventory.warnings)
    }

    fn bundled(&self, images: &[Member]) -> Response {
        let lines = images.iter().map(|image| match self.quiet {
            true => format!("{}\n", image.reference),
            false => format!("{}\n  {}\n", image.reference, image.digest),
        });
        let entries = images.iter().map(|it| json!({"image": it.reference, "digest": it.digest}));
        self.report.respond(lines.collect(), &json!({"images": Value::from_iter(entries)}))
    }
}

fn line(image_use: &ImageUse) -> String {
    let ImageUse { origin, file, object, field, hook } = image_use;
    let hook = hook.as_ref().map(|events| format!("({events} hook)"));
    let place: Vec<&str> =
        [object, &hook, field].into_iter().flatten().map(String::as_str).collect();
    let link = if place.is_empty() { "by" } else { " in" };
    format!("  {:<12} {}{link} {file}\n", origin.as_str(), place.join(" "))
}

#[derive(clap::Args)]
pub(super) struct SourceArgs {
    /// A chart (folder, .tgz, REPO/NAME or URL), a Tunnel file or a Bundle file
    #[arg(help_heading = None)]
    source: String,
    /// Add an image that is not in the manifests, such as one that an operator starts
    #[arg(long, value_name = "IMAGE", value_delimiter = ',')]
    image: Vec<String>,
    /// Omit an image; without a tag, it matches every tag, and * matches any text
    #[arg(long, value_name = "IMAGE", value_delimiter = ',')]
    skip_image: Vec<String>,
    /// Omit the images that only an annotation in Chart.yaml names
    #[arg(long)]
    skip_unused: bool,
    /// Omit the images of tests
    #[arg(long)]
    skip_tests: bool,
    /// Omit the images of hooks and tests
    #[arg(long)]
    no_hooks: bool,
    /// The release name for a chart, or the Tunnel to select among several
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    release: ReleaseArgs,
    #[command(flatten)]
    version: VersionArgs,
}

impl SourceArgs {
    pub(super) fn options(&self, registry: RegistryOptions) -> SourceOptions {
        let scan = ScanRequest {
            extra_images: self.image.clone(),
            skip_images: self.skip_image.clone(),
            skip_unused: self.skip_unused,
            skip_tests: self.skip_tests,
            no_hooks: self.no_hooks,
            values: self.values.clone().into(),
            release: self.release.clone().named(self.name.clone()),
            ..ScanRequest::default()
        };
        let source = ChartSource::parse(&self.source);
        SourceOptions { source, scan, pull: self.version.options(registry) }
    }
}
