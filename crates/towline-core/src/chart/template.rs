//! `towline template`

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use clap::Arg;
use towline_chart::{RenderOptions, Rendered, Renderer};
use towline_diagnostic::{Diagnostic, Result};

use super::flags::{ignored, ignored_switch, with_optional_value};
use super::{ReleaseArgs, ValueArgs};
use crate::{Host, OutputFile, Response};

#[derive(Clone, Debug, clap::Args)]
#[command(mut_args = with_optional_value, args = flags_without_effect(), args_override_self = true)]
pub struct TemplateArgs {
    /// The release's name [default: release-name], and a chart's folder, a .tgz or an oci:// reference
    #[arg(value_name = "[NAME] CHART")]
    first: String,
    #[arg(hide = true)]
    second: Option<String>,
    #[command(flatten)]
    pub values: ValueArgs,
    #[command(flatten)]
    pub release: ReleaseArgs,
    #[command(flatten)]
    extras: Extras,
    /// Print only what these templates give, such as templates/service.yaml or 'templates/rbac/*'
    #[arg(short, long, value_name = "PATTERN")]
    show_only: Vec<String>,
    /// Write one file for each template into this folder
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// With --output-dir, write into a folder named after the release
    #[arg(long)]
    release_name: bool,
    /// A template that gives the release's name
    #[arg(long, value_name = "TEMPLATE")]
    name_template: Option<String>,
    /// Helm takes this and still names the release release-name
    #[arg(short, long, hide = true)]
    generate_name: bool,
}

/// What is printed besides a chart's ordinary objects.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Extras {
    /// Print the files of crds/ too
    #[arg(long)]
    include_crds: bool,
    /// Leave out hooks and tests
    #[arg(long)]
    no_hooks: bool,
    /// Leave out tests
    #[arg(long)]
    skip_tests: bool,
}

impl Extras {
    pub(crate) fn keep_in(&self, rendered: &mut Rendered) {
        rendered.crds.retain(|_| self.include_crds);
        rendered.hooks.retain(|hook| !(self.no_hooks || self.skip_tests && hook.is_test()));
    }
}

/// Flags that scripts pass to `helm template`, and that do not change its output.
fn flags_without_effect() -> impl Iterator<Item = Arg> {
    const SWITCHES: &str = "atomic create-namespace debug dependency-update disable-openapi-validation force force-conflicts \
        force-replace hide-notes pass-credentials render-subchart-notes replace rollback-on-failure server-side \
        skip-crds take-ownership wait wait-for-jobs kube-insecure-skip-tls-verify";
    const WITH_VALUE: &str = "burst-limit color colour content-cache description keyring kube-apiserver \
        kube-as-group kube-as-user kube-ca-file kube-context kube-tls-server-name kube-token kubeconfig qps \
        repository-cache repository-config timeout";
    let others =
        [ignored("labels").short('l'), ignored_switch("dry-run").value_parser(["client", "true"])];
    SWITCHES.split(' ').map(ignored_switch).chain(WITH_VALUE.split(' ').map(ignored)).chain(others)
}

impl TemplateArgs {
    /// The path or reference of the chart, which the host loads.
    pub fn chart(&self) -> &str {
        self.second.as_ref().unwrap_or(&self.first)
    }

    /// The options that the flags amount to. The host may then raise their limits.
    pub fn options(&self, host: &dyn Host) -> Result<RenderOptions> {
        let mut options = self.release.options(host, &RenderOptions::default().release_name)?;
        match (&self.second, self.name_template.as_ref().filter(|text| !text.is_empty())) {
            (Some(_), None) if !self.generate_name => options.release_name.clone_from(&self.first),
            (Some(_), _) => {
                return Err(Diagnostic::error("the release is named twice")
                    .with_help("give either NAME, or --name-template or --generate-name"));
            }
            (None, Some(template)) => options.set_release_name_from(template)?,
            (None, None) => {}
        }
        Ok(options)
    }

    pub fn run(
        &self,
        host: &dyn Host,
        renderer: &Renderer,
        options: &RenderOptions,
    ) -> Result<Response> {
        let mut rendered = renderer.render(&self.values.read(host)?, options)?;
        self.extras.keep_in(&mut rendered);
        let response = match (&self.output_dir, &self.show_only[..]) {
            (None, []) => Response::output(rendered.to_stream()),
            (None, patterns) => Response::output(rendered.to_stream_of(patterns)?),
            (Some(folder), []) if self.release_name => {
                files(&rendered, folder, &folder.join(&options.release_name))
            }
            (Some(folder), []) => files(&rendered, folder, folder),
            (Some(_), _) => {
                return Err(Diagnostic::error("--show-only cannot be used with --output-dir")
                    .with_help("redirect the output of --show-only to a file"));
            }
        };
        Ok(Response { diagnostics: rendered.warnings, ..response })
    }
}

/// Helm leaves CRDs outside the release's folder, and reports each document.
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
