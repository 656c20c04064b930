//! Helm's flags for a chart's version.

use towline_core::chart::newest_tag;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Reference, is_tag};
use towline_oci::Store;

/// Which of a chart's versions is meant.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct VersionArgs {
    /// For a chart in a registry: a version, or a range such as ^2.0 [default: the newest release]
    #[arg(long)]
    pub(crate) version: Option<String>,
    /// Without --version: count pre-releases too
    #[arg(long)]
    pub(crate) devel: bool,
}

impl VersionArgs {
    /// `None` if the digest alone says what is meant.
    pub(super) fn choose_tag(
        &self,
        registry: &dyn Store,
        chart: &Reference,
    ) -> Result<Option<String>> {
        let asked = self.version.as_deref().map(str::trim).filter(|version| !version.is_empty());
        let as_tag = asked.map(|version| version.replace('+', "_")).filter(|tag| is_tag(tag));
        if let (Some(tag), Some(version)) = (&chart.tag, asked)
            && as_tag.as_ref() != Some(tag)
        {
            return Err(Diagnostic::error(format!(
                "the reference says {tag}, and --version says {version}"
            ))
            .with_help("give only one of them"));
        }
        if chart.tag.is_some() || chart.digest.is_some() {
            return Ok(chart.tag.clone().or(as_tag));
        }
        // Some registries let anyone pull a version, but not list them.
        if let Some(tag) = as_tag
            && registry.resolve(&chart.repository, &tag)?.is_some()
        {
            return Ok(Some(tag));
        }
        let range = asked.unwrap_or(if self.devel { ">=0.0.0-0" } else { "*" });
        newest_tag(&registry.tags(&chart.repository)?, range, &chart.name()).map(Some)
    }
}
