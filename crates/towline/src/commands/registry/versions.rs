//! Choosing among a chart's versions, as Helm does.

use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Reference, is_tag};
use towline_oci::Store;
use towline_template::semver::{Constraints, Version};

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
        newest(&registry.tags(&chart.repository)?, range, &chart.name()).map(Some)
    }
}

fn newest(tags: &[String], range: &str, name: &str) -> Result<String> {
    let version =
        |tag: &String| Some((Version::parse_strict(&tag.replace('_', "+")).ok()?, tag.clone()));
    let mut versions: Vec<(Version, String)> = tags.iter().filter_map(version).collect();
    versions.sort_by(|a, b| b.cmp(a));
    let constraints = Constraints::parse(range).ok();
    let fits = |version: &Version| constraints.as_ref().is_some_and(|range| range.matches(version));
    if let Some((_, tag)) = versions.iter().find(|(version, _)| fits(version)) {
        return Ok(tag.clone());
    }
    let some: Vec<&str> = versions.iter().take(5).map(|(version, _)| version.original()).collect();
    Err(match range {
        _ if tags.is_empty() => Diagnostic::error(format!("there is no chart {name}"))
            .with_help("check the name; it ends in the chart's own"),
        _ if some.is_empty() => {
            Diagnostic::error(format!("no tag of {name} is a semantic version"))
                .with_help("name the tag itself with --version")
        }
        "*" => Diagnostic::error(format!("{name} has only pre-releases")).with_help("add --devel"),
        _ => Diagnostic::error(format!("{name} has no version that matches `{range}`"))
            .with_help(format!("its newest are {}", some.join(", "))),
    })
}
