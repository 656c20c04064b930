//! `towline diff`

use std::path::PathBuf;

use towline_chart::Renderer;
use towline_cli::Response;
use towline_core::chart::{ChartSource, DiffRequest, Online, TemplateRequest, ValueSources};
use towline_diagnostic::{Diagnostic, Result};
use towline_native::NativeHost;

use super::flags::{ReleaseArgs, ValueArgs, ignored_switch};
use crate::commands::registry::flags::{RegistryArgs, VersionArgs};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  towline diff ./my-chart --new-values production.yaml
  towline diff oci://registry.example.com/charts/my-chart ./my-chart -f production.yaml --format markdown";

/// Compare the manifests of two charts, two versions or two sets of values
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg = ignored_switch("include-crds"), args_override_self = true)]
pub(crate) struct Args {
    /// A chart folder, .tgz, REPO/NAME or URL
    old: String,
    /// The chart to compare it with [default: the same]
    new: Option<String>,
    /// The release name [default: release-name]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    release: ReleaseArgs,
    /// Omit the files in crds/
    #[arg(long)]
    skip_crds: bool,
    /// Omit hooks and tests
    #[arg(long)]
    no_hooks: bool,
    /// Omit tests
    #[arg(long)]
    skip_tests: bool,
    /// Show the contents of Secrets
    #[arg(long)]
    show_secrets: bool,
    /// Exit with 1 if there are changes, and with 2 on an error
    #[arg(long)]
    exit_code: bool,
    /// Output format
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    #[command(flatten)]
    version: VersionArgs,
    #[command(flatten)]
    new_side: NewSideArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options for the new side only")]
struct NewSideArgs {
    /// Like --version [default: the same as --version]
    #[arg(long, value_name = "VERSION")]
    new_version: Option<String>,
    /// Like --values, applied over the values of both sides
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    new_values: Vec<PathBuf>,
    /// Like --set
    #[arg(long, value_name = "PATH=VALUE")]
    new_set: Vec<String>,
    /// Like --set-string
    #[arg(long, value_name = "PATH=STRING")]
    new_set_string: Vec<String>,
    /// Like --set-json
    #[arg(long, value_name = "PATH=JSON")]
    new_set_json: Vec<String>,
    /// Like --set-file
    #[arg(long, value_name = "PATH=FILE")]
    new_set_file: Vec<String>,
    /// Like --set-literal
    #[arg(long, value_name = "PATH=STRING")]
    new_set_literal: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

impl Args {
    pub(crate) fn run(self) -> Response {
        let failure_status = self.exit_code.then_some(2);
        self.compare().unwrap_or_else(|error| {
            Response { failure_status, ..Response::default() }.with_diagnostics([error])
        })
    }

    fn compare(self) -> Result<Response> {
        let release = self.release.with_helm_namespace().named(self.name);
        let helm = release.helm_version(&NativeHost)?;
        let NewSideArgs { new_version, .. } = &self.new_side;
        let [old, new] = [&self.old, self.new.as_ref().unwrap_or(&self.old)];
        let is_local = |chart: &str| self.version.is_local(chart);
        if new_version.is_some() && is_local(new) {
            return Err(Diagnostic::error(format!("--new-version cannot apply to {new}"))
                .with_help("a local chart has one version; pass two charts, or REPO/NAME"));
        }

        // Standard input has the password only once.
        let mut fetcher =
            self.version.fetcher(if is_local(old) { new } else { old }, &self.registry)?;
        let repository = fetcher.repository.clone();
        let mut load = |chart: &str, version: Option<&String>| {
            // With --repo, one side may still be a local chart.
            fetcher.repository = repository.clone().filter(|_| !is_local(chart));
            fetcher.version = version.or(self.version.version.as_ref()).cloned();
            Renderer::for_helm(helm, ChartSource::parse(chart).load(&NativeHost, &fetcher)?)
        };
        let old_chart = load(old, None)?;
        let is_same = old == new && new_version.is_none();
        let new_chart = (!is_same).then(|| load(new, new_version.as_ref())).transpose()?;

        let host = Online(&NativeHost, &fetcher);
        let (shared, new_only) =
            (ValueSources::from(self.values), ValueSources::from(self.new_side));
        let none = ValueSources::default();
        let same_sides = (is_same && shared != none && new_only == none).then(|| {
            Diagnostic::warning("both sides have the same chart and the same values").with_help(
                "-f and --set apply to both sides; use --new-values or --new-set for the change",
            )
        });
        let values = shared.read(&host, helm)?;
        let new_values = new_only.read_over(values.clone(), &host, helm)?;
        let template = TemplateRequest {
            release,
            values,
            include_crds: !self.skip_crds,
            no_hooks: self.no_hooks,
            skip_tests: self.skip_tests,
            ..TemplateRequest::default()
        };
        let request = DiffRequest { template, new_values, show_secrets: self.show_secrets };
        let diff =
            request.run(&NativeHost, &old_chart, new_chart.as_ref().unwrap_or(&old_chart))?;
        let response = match self.format {
            Format::Json => Response::json(&diff)?,
            Format::Markdown => Response::output(diff.to_markdown()?),
            Format::Text => {
                let text = diff.to_text(terminal::has_colour())?;
                Response { summary: diff.summary(), ..Response::output(text) }
            }
        };
        let reports_failure = self.exit_code && !diff.is_empty();
        Ok(Response { reports_failure, ..response }
            .with_diagnostics(diff.warnings)
            .with_diagnostics(same_sides))
    }
}

impl From<NewSideArgs> for ValueSources {
    fn from(args: NewSideArgs) -> Self {
        Self {
            files: args.new_values,
            set: args.new_set,
            set_string: args.new_set_string,
            set_json: args.new_set_json,
            set_file: args.new_set_file,
            set_literal: args.new_set_literal,
        }
    }
}
