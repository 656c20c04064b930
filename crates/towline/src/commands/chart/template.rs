//! `towline template`

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::mem;
use std::path::{Path, PathBuf};

use towline_chart::{Chart, Rendered, Renderer, TemplateCache};
use towline_cli::Response;
use towline_core::chart::{ChartSource, Online, Release, TemplateRequest, ValueSources};
use towline_core::{Host, OutputFile};
use towline_diagnostic::{Diagnostic, Result};
use towline_native::{Background, NativeHost};

use super::cluster::ClusterArgs;
use super::flags::{ReleaseArgs, ValueArgs, ignored, with_optional_value};
use super::post_render::PostRendererArgs;
use crate::commands::registry::flags::{RegistryArgs, VersionArgs};

const EXAMPLES: &str = "\
Examples:
  towline template ./my-chart
  towline template web ./my-chart -n shop -f production.yaml --set replicas=3
  towline template web my-chart-1.2.3.tgz -s templates/service.yaml
  towline template web oci://registry.example.com/charts/my-chart --version 1.2.3";

/// Render a chart's manifests, byte for byte as `helm template` does
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "towline template [OPTIONS] [NAME] <CHART>")]
#[command(mut_args = with_optional_value, arg = ignored("labels").short('l'), args_override_self = true)]
pub(crate) struct Args {
    /// The release name [default: release-name], and a chart folder, .tgz, REPO/NAME or URL
    #[arg(value_name = "[NAME] CHART")]
    first: String,
    #[arg(hide = true)]
    second: Option<String>,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    release: ReleaseArgs,
    #[command(flatten)]
    post_renderer: PostRendererArgs,
    /// Run `towline dependency update` first, if a dependency is missing
    #[arg(long)]
    dependency_update: bool,
    /// Include the files in crds/
    #[arg(long)]
    include_crds: bool,
    /// Omit hooks and tests
    #[arg(long)]
    no_hooks: bool,
    /// Omit tests
    #[arg(long)]
    skip_tests: bool,
    /// Print only the output of these templates, such as templates/service.yaml or 'templates/rbac/*'
    #[arg(short, long, value_name = "PATTERN")]
    show_only: Vec<String>,
    /// Write one file per template into this folder
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// With --output-dir, write into a subfolder named after the release
    #[arg(long)]
    release_name: bool,
    /// A template that generates the release name
    #[arg(long, value_name = "TEMPLATE")]
    name_template: Option<String>,
    /// If the output is not valid YAML, print it with the error
    #[arg(long)]
    debug: bool,
    /// Helm accepts this, but still names the release release-name
    #[arg(short, long, hide = true)]
    generate_name: bool,
    #[command(flatten)]
    version: VersionArgs,
    #[command(flatten)]
    registry: RegistryArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl Args {
    pub(crate) fn run(self) -> Result<Response> {
        let (name, chart) = match self.second {
            Some(chart) => (Some(self.first), chart),
            None => (None, self.first),
        };
        let name_template = self.name_template.filter(|template| !template.is_empty());
        if name.is_some() && (name_template.is_some() || self.generate_name) {
            return Err(Diagnostic::error("the release name is specified twice")
                .with_help("use only one of NAME, --name-template and --generate-name"));
        }
        let release = Release { name_template, ..self.release.with_helm_namespace().named(name) };

        let helm = release.helm_version(&NativeHost)?;
        if self.dependency_update {
            super::dependency::update_if_missing(Path::new(&chart), &self.version, &self.registry)?;
        }
        let fetcher = self.version.fetcher(&chart, &self.registry)?;
        let chart = ChartSource::parse(&chart).load(&NativeHost, &fetcher)?;
        let cache = TemplateCache::for_helm(helm);
        prepare_in_background(&chart, &cache, !release.skip_schema_validation);
        let renderer = Renderer::with_cache(chart, &cache)?;
        let mut request = TemplateRequest {
            release,
            values: ValueSources::from(self.values).read(&Online(&NativeHost, &fetcher), helm)?,
            include_crds: self.include_crds,
            no_hooks: self.no_hooks,
            skip_tests: self.skip_tests,
            ..TemplateRequest::default()
        };
        let validation = self.cluster.apply(&mut request, helm)?;
        let rendered = request.run_with(&NativeHost, &renderer, |rendered| {
            self.post_renderer.apply(rendered, helm, self.output_dir.is_some())
        });
        let rendered = match rendered {
            Err(error)
                if self.debug
                    && let Some(invalid) = request.invalid_output(&NativeHost, &renderer) =>
            {
                let output = match &self.show_only[..] {
                    [] => invalid.to_stream(),
                    patterns => invalid.to_stream_of(patterns).unwrap_or_default(),
                };
                return Ok(Response::output(output).with_diagnostics([error]));
            }
            rendered => rendered?,
        };
        let findings = Response::default().with_diagnostics(validation.run(&rendered));
        if findings.failed() {
            return Ok(findings);
        }
        // The process is about to exit, which frees this memory faster.
        mem::forget((renderer, cache));
        let response = match (&self.output_dir, &self.show_only[..]) {
            (None, []) => Response::output(rendered.to_stream()),
            (None, patterns) => Response::output(rendered.to_stream_of(patterns)?),
            (Some(folder), []) if self.release_name => {
                files(&rendered, folder, &folder.join(&rendered.release_name))
            }
            (Some(folder), []) => files(&rendered, folder, folder),
            (Some(_), _) => {
                return Err(Diagnostic::error("--show-only cannot be used with --output-dir")
                    .with_help("redirect the output of --show-only to a file"));
            }
        };
        Ok(response.with_diagnostics(rendered.warnings).with_diagnostics(findings.diagnostics))
    }
}

/// The render parses and compiles whatever is not ready when it needs it.
fn prepare_in_background(chart: &Chart, cache: &TemplateCache, validates: bool) {
    let preparser = cache.preparser(chart);
    let with_schemas = (validates && chart.has_schemas()).then(|| chart.clone());
    if preparser.is_worthwhile() || with_schemas.is_some() {
        Background::start().run(move || {
            preparser.run(NativeHost.render_limits());
            with_schemas.iter().for_each(Chart::prepare_schemas);
        });
    }
}

/// Like Helm, writes CRDs outside the release's folder, and prints one line per document.
fn files(rendered: &Rendered, crd_folder: &Path, folder: &Path) -> Response {
    let (mut contents, mut report) = (BTreeMap::<PathBuf, Vec<u8>>::new(), String::new());
    for (index, document) in rendered.documents().enumerate() {
        let folder = if index < rendered.crds.len() { crd_folder } else { folder };
        document.write_to(contents.entry(folder.join(&document.template)).or_default());
        // Writing to a `String` cannot fail.
        let _ = writeln!(report, "wrote {}/{}", folder.display(), document.template);
    }
    let files = contents.into_iter().map(|(path, bytes)| OutputFile::ordinary(path, bytes));
    Response { files: files.collect(), ..Response::output(report + "\n") }
}
