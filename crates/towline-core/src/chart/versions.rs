//! Choosing among a chart's versions, as Helm does.

use towline_diagnostic::{Diagnostic, Result};
use towline_template::semver::{Constraints, Version};

/// The tag of the newest version within a range. `name` is the chart's, for messages.
pub fn newest_tag(tags: &[String], range: &str, name: &str) -> Result<String> {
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
