//! Selects a chart version as Helm does.

use towline_diagnostic::{Diagnostic, Result};
use towline_go::semver::{Constraints, Version};
use towline_images::tag_to_version;

/// Warns about a chart version such as `v1.0.0` or `1.0`, which Helm packages but never selects in a registry.
pub fn version_warning(version: &str) -> Option<Diagnostic> {
    let meant = Version::parse(version).ok().filter(|_| Version::parse_strict(version).is_err())?;
    let warning =
        Diagnostic::warning(format!("the version {version} is not a strict semantic version"))
            .with_note("in a registry, a range or a pull without --version skips it");
    Some(warning.with_help(format!("use {meant}")))
}

/// Warns if [`newest_tag`] skipped a tag such as `v1.0.0` that is in `range` and newer than the `selected` one.
pub fn skipped_tag_warning(tags: &[String], range: &str, selected: &str) -> Option<Diagnostic> {
    let version = |tag: &str| Version::parse(&tag_to_version(tag)).ok();
    let range = Constraints::parse(range).ok()?;
    // A tag without a dot is more likely a build number or a commit than a version.
    let versions = tags.iter().filter(|tag| tag.contains('.')).filter_map(|tag| version(tag));
    let newest = versions.filter(|it| range.matches(it)).max()?;
    let tag = newest.original();
    (newest > version(selected)?).then(|| {
        Diagnostic::warning(format!("selected {selected}, although the tag {tag} is newer"))
            .with_note("like Helm, towline skips tags that are not strict semantic versions")
            .with_help(format!("to get that one, ask for exactly the version {tag}"))
    })
}

/// Returns the tag of the newest version in `range`. `name` identifies the chart in errors.
pub fn newest_tag(tags: &[String], range: &str, name: &str) -> Result<String> {
    let version =
        |tag: &String| Some((Version::parse_strict(&tag_to_version(tag)).ok()?, tag.clone()));
    let mut versions: Vec<(Version, String)> = tags.iter().filter_map(version).collect();
    versions.sort_by(|a, b| b.cmp(a));
    let constraints = Constraints::parse(range).ok();
    let fits = |version: &Version| constraints.as_ref().is_some_and(|range| range.matches(version));
    if let Some((_, tag)) = versions.iter().find(|(version, _)| fits(version)) {
        return Ok(tag.clone());
    }
    let newest: Vec<&str> =
        versions.iter().take(5).map(|(version, _)| version.original()).collect();
    Err(match range {
        _ if tags.is_empty() => Diagnostic::error(format!("chart {name} not found"))
            .with_help("check the URL; it must end with the chart's name"),
        _ if newest.is_empty() => {
            Diagnostic::error(format!("no tag of {name} is a semantic version"))
                .with_help("pass the exact tag with --version")
        }
        "*" => Diagnostic::error(format!("{name} has only pre-releases")).with_help("add --devel"),
        _ => Diagnostic::error(format!("{name} has no version that matches `{range}`"))
            .with_help(format!("the newest versions are {}", newest.join(", "))),
    })
}
