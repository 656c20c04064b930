//! `towline push`

use std::fmt;
use std::path::PathBuf;

use serde_json::json;
use towline_core::Response;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::Prefix;
use towline_oci::bundle::Bundle;
use towline_oci::chart::Stored;
use towline_oci::{Access, Digest, Item, Layout, Outcome, Registry};

use super::cargo::Cargo;
use super::progress::Bars;
use super::report::ReportArgs;
use super::{RegistryArgs, mirror};

/// Upload a chart, a build or a bundle to a registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline push app-1.0.0.tgz oci://registry.example.com/charts
  towline push dist oci://localhost:5000 --plain-http
  towline push app.tar oci://mirror.internal/apps --values-out mirror-values.yaml")]
pub(crate) struct Args {
    /// A chart's .tgz or folder, the folder of `build`, an OCI layout or a bundle
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// oci://HOST/PATH, to which each name and version is added
    #[arg(value_name = "oci://PREFIX")]
    prefix: String,
    /// For a bundle: write the values that point its chart at the pushed images
    #[arg(long, value_name = "FILE")]
    values_out: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    push: PushArgs,
}

#[derive(Clone, clap::Args)]
pub(crate) struct PushArgs {
    /// Overwrite a tag that stands for something else
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl PushArgs {
    /// Those that `helm install` needs as well, each after a space.
    pub(crate) fn helm_flags(&self) -> String {
        self.registry.for_helm()
    }
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let destination = Destination::new(&self.prefix, &self.push)?;
        let cargo = Cargo::at(&self.path)?;
        let layout = cargo.open()?;
        if let Some(bundle) = Bundle::of(&layout)? {
            return self.push_bundle(&bundle, &destination);
        }
        if self.values_out.is_some() {
            return Err(mirror::only_for_bundles(&self.path));
        }
        let artifacts = layout.artifacts(&cargo.fallback_name())?;
        if artifacts.is_empty() {
            return Err(Diagnostic::error(format!(
                "{} holds nothing that has a tag",
                self.path.display()
            )));
        }
        Ok(self.describe(&destination.push(&layout, &artifacts)?))
    }

    fn push_bundle(&self, bundle: &Bundle<'_>, destination: &Destination) -> Result<Response> {
        let (contents, prefix) = (&bundle.contents, &destination.prefix);
        let values = self.values_out.as_deref();
        let file = values
            .map(|path| mirror::values_file(path, &contents.relocation, prefix))
            .transpose()?;
        let items = contents.members().map(|member| bundle.item(member)).collect::<Result<_>>()?;
        Ok(Response {
            files: file.into_iter().collect(),
            diagnostics: mirror::unreached(&contents.relocation, &self.prefix)
                .into_iter()
                .collect(),
            summary: mirror::install_line(contents, prefix, values, &self.push.helm_flags()),
            ..self.describe(&destination.push_items(items)?)
        })
    }

    fn describe(&self, pushed: &[Pushed]) -> Response {
        let text = pushed.iter().map(|pushed| format!("{pushed}\n")).collect();
        self.report.respond(text, &json!({"pushed": pushed}))
    }
}

/// A prefix in a registry. Making one checks the URL and the flags, but does not connect.
pub(crate) struct Destination {
    prefix: Prefix,
    registry: Registry,
    force: bool,
}

/// Prints as Helm's two lines.
#[derive(serde::Serialize)]
pub(crate) struct Pushed {
    /// `HOST/PATH/NAME:TAG`
    pub(crate) reference: String,
    pub(crate) digest: Digest,
    /// The tag already stood for it.
    pub(crate) unchanged: bool,
}

impl Destination {
    pub(crate) fn new(url: &str, args: &PushArgs) -> Result<Self> {
        let prefix = Prefix::parse(url)?;
        let registry = args.registry.connect(&prefix.host, Access::Push)?;
        Ok(Self { prefix, registry, force: args.force })
    }

    /// No tag is written unless all can be.
    pub(crate) fn push(&self, layout: &Layout, artifacts: &[Stored]) -> Result<Vec<Pushed>> {
        let item =
            |stored: &Stored| Item::named(layout.content(), &stored.manifest, stored.name.clone());
        self.push_items(artifacts.iter().map(item).collect())
    }

    fn push_items(&self, mut items: Vec<Item<'_>>) -> Result<Vec<Pushed>> {
        for item in &mut items {
            item.repository = self.prefix.repository(&item.repository);
        }
        let attached: Result<Vec<_>> = items.iter().map(towline_oci::attachments::of).collect();
        let attached = attached?.concat();
        let unlisted = attached.len();
        let items = [attached, items].concat();
        let outcomes = Bars::default().copier(self.force).copy(&items, &self.registry)?;
        let pushed = |(item, outcome): (&Item<'_>, Outcome)| {
            let (name, digest) =
                (format!("{}/{}", self.prefix.host, item.repository), item.root.digest);
            let reference =
                item.tag.as_ref().map_or(format!("{name}@{digest}"), |tag| format!("{name}:{tag}"));
            Pushed { reference, digest, unchanged: outcome == Outcome::Unchanged }
        };
        Ok(items.iter().zip(outcomes).skip(unlisted).map(pushed).collect())
    }
}

impl fmt::Display for Pushed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remark = if self.unchanged { " (already there)" } else { "" };
        write!(f, "Pushed: {}{remark}\nDigest: {}", self.reference, self.digest)
    }
}
