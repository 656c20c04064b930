use std::path::Path;
use std::{env, mem, thread};

use towline_chart::{Chart, Renderer};
use towline_core::Response;
use towline_core::chart::{self, TemplateArgs};
use towline_diagnostic::Result;

use crate::commands::registry::{RegistryArgs, VersionArgs, pull_chart};
use crate::host::NativeHost;
use crate::stack::{TEMPLATE_STACK_BYTES, on_large_stack};

const NO_REPOSITORIES: &str =
    "check the path. A chart of an HTTP repository must be fetched first, with `helm pull`";

const EXAMPLES: &str = "\
Examples:
  towline template ./my-chart
  towline template web ./my-chart -n shop -f production.yaml --set replicas=3
  towline template web my-chart-1.2.3.tgz -s templates/service.yaml
  towline template web oci://registry.example.com/charts/my-chart --version 1.2.3";

/// Print a chart's manifests, byte for byte as `helm template` does
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "towline template [OPTIONS] [NAME] <CHART>")]
pub(crate) struct Args {
    #[command(flatten)]
    template: TemplateArgs,
    #[command(flatten)]
    version: VersionArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl Args {
    pub(super) fn run(mut self) -> Result<Response> {
        let namespace = &mut self.template.release.namespace;
        *namespace = namespace.take().or_else(|| env::var("HELM_NAMESPACE").ok());
        on_large_stack(|| self.render())
    }

    fn render(&self) -> Result<Response> {
        let mut options = self.template.options(&NativeHost)?;
        options.limits.stack_bytes = TEMPLATE_STACK_BYTES;
        let chart = self.chart()?;
        if chart.has_schemas() && !options.skip_schema_validation {
            let chart = chart.clone();
            // Without this thread, the render compiles them itself.
            let _ = thread::Builder::new()
                .stack_size(TEMPLATE_STACK_BYTES)
                .spawn(move || chart.prepare_schemas());
        }
        let renderer = Renderer::new(chart)?;
        let response = self.template.run(&NativeHost, &renderer, &options);
        // The process is about to end, which frees it faster.
        mem::forget(renderer);
        response
    }

    fn chart(&self) -> Result<Chart> {
        let reference = self.template.chart();
        if reference.starts_with("oci://") {
            return Ok(pull_chart(reference, &self.version, &self.registry)?.chart);
        }
        let path = Path::new(reference);
        chart::load(&NativeHost, path).map_err(|error| {
            let is_remote =
                !path.exists() && reference.contains('/') && !reference.starts_with(['.', '/']);
            if is_remote { error.with_help(NO_REPOSITORIES) } else { error }
        })
    }
}
