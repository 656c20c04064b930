//! What `images` and `bundle` start from: a chart, wherever it lies, or a Tunnel.

use std::path::Path;

use towline_chart::Chart;
use towline_core::images::{Survey, SurveyArgs};
use towline_core::tunnel::DEFAULT_VERSION;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::Reference;
use towline_konnectivity::{Invalid, Tunnel, agent};
use towline_oci::{Item, Layout, Repository, chart};

use super::cargo::{self, Cargo};
use super::pull::Pulled;
use super::{RegistryArgs, VersionArgs, pull_chart};
use crate::commands::chart::source_date_epoch;
use crate::host::NativeHost;
use crate::stack::{TEMPLATE_STACK_BYTES, on_large_stack};
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct SourceArgs {
    /// A chart's folder, its .tgz or oci://REF; or a Tunnel file
    source: String,
    #[command(flatten)]
    survey: SurveyArgs,
    #[command(flatten)]
    version: VersionArgs,
}

pub(super) struct Source {
    chart: Chart,
    pub(super) tunnel: Option<Tunnel>,
    origin: Origin,
}

/// Where the chart's artifact lies. One from a registry keeps its manifest, and so its digest and its signatures.
enum Origin {
    Packaged(Box<Layout>, Box<chart::Stored>),
    Pulled(Box<Pulled>),
}

impl SourceArgs {
    pub(super) fn path(&self) -> &Path {
        Path::new(&self.source)
    }

    /// The registry of the chart, if it lies in one.
    pub(super) fn host(&self) -> Option<String> {
        Reference::url(&self.source).ok().map(|chart| chart.host)
    }

    pub(super) fn load(&self, registry: &RegistryArgs) -> Result<Source, Invalid> {
        if self.source.starts_with("oci://") {
            let pulled = pull_chart(&self.source, &self.version, registry)?;
            return Ok(Source {
                chart: pulled.chart.clone(),
                tunnel: None,
                origin: Origin::Pulled(pulled.into()),
            });
        }
        let (tunnel, (chart, artifact)) = if Cargo::is_text(self.path())? {
            let tunnel = self.survey.tunnel(&NativeHost, self.path())?;
            tunnel.advice().iter().for_each(terminal::report);
            let chart = agent::chart_of(
                &tunnel,
                self.version.version.as_deref().unwrap_or(DEFAULT_VERSION),
            )?;
            (Some(tunnel), cargo::package(chart)?)
        } else if self.version.version.is_some() {
            let error =
                Diagnostic::error("--version is for a chart in a registry, or for a Tunnel");
            return Err(error
                .with_help("give this chart another with `towline package --version`")
                .into());
        } else {
            (None, cargo::packaged(self.path())?)
        };
        let layout = Layout::in_memory(&self.source);
        let stored = artifact.store(&layout, source_date_epoch()?)?;
        Ok(Source { chart, tunnel, origin: Origin::Packaged(layout.into(), stored.into()) })
    }

    /// Renders on a thread with room for deeply nested templates.
    pub(super) fn survey<T: Send>(
        &self,
        source: &Source,
        work: impl FnOnce(Survey) -> Result<T> + Send,
    ) -> Result<T> {
        on_large_stack(|| {
            let limits = |options: &mut towline_chart::RenderOptions| {
                options.limits.stack_bytes = TEMPLATE_STACK_BYTES
            };
            work(self.survey.survey(
                &NativeHost,
                source.chart.clone(),
                source.tunnel.as_ref(),
                limits,
            )?)
        })
    }
}

impl Source {
    /// The chart as `NAME:VERSION`.
    pub(super) fn item(&self) -> Result<Item<'_>> {
        Ok(match &self.origin {
            Origin::Packaged(layout, stored) => {
                Item::named(layout.content(), &stored.manifest, stored.name.clone())
            }
            Origin::Pulled(pulled) => {
                let from = Repository::new(&pulled.registry, &pulled.reference.repository);
                Item::named(from, &pulled.manifest, pulled.artifact.artifact_name()?)
            }
        })
    }
}
