//! What it takes to install a bundle's chart from a mirror.

use std::path::Path;

use towline_core::{OutputFile, input};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Prefix, Relocation};
use towline_oci::bundle::Contents;

pub(super) fn values_file(
    path: &Path,
    relocation: &Relocation,
    prefix: &Prefix,
) -> Result<OutputFile> {
    Ok(OutputFile::ordinary(path.to_owned(), values(relocation, prefix)?))
}

pub(super) fn values(relocation: &Relocation, prefix: &Prefix) -> Result<String> {
    prefix.check_for_images()?;
    let mut text = format!(
        "# Points the chart's images at {prefix}. Give it to Helm after your own values.\n"
    );
    for switch in relocation.switches() {
        text += &format!("# The chart refuses images from elsewhere unless {switch} is true.\n");
    }
    Ok(text + &towline_yaml::to_string(&relocation.values(prefix))?)
}

pub(super) fn only_for_bundles(path: &Path) -> Diagnostic {
    Diagnostic::error(format!(
        "{} is no bundle, so --values-out has nothing to write",
        path.display()
    ))
    .with_help("`towline bundle` makes one, with the chart's images")
}

pub(super) fn unreached(relocation: &Relocation, url: &str) -> Option<Diagnostic> {
    if relocation.unreached.is_empty() {
        return None;
    }
    let warning = Diagnostic::warning("no value of the chart points these images at a mirror");
    let warning = relocation
        .unreached
        .iter()
        .fold(warning, |w, image| w.with_note(image.escape_debug().to_string()));
    Some(warning.with_help(format!(
        "pass the manifests through `towline relocate {url}`, as Helm's post-renderer or in a pipe"
    )))
}

/// `flags` are those that Helm needs for the registry.
pub(super) fn install_line(
    contents: &Contents,
    prefix: &Prefix,
    values: Option<&Path>,
    flags: &str,
) -> String {
    let (name, tag) =
        (&contents.chart.repository, contents.chart.tag.as_deref().unwrap_or_default());
    let version = tag.replace('_', "+");
    let (place, server) = match &contents.agent_namespace {
        Some(namespace) => (
            format!(" -n {namespace} --create-namespace"),
            format!("\nFor the server's image, give the Tunnel `imageRegistry: {prefix}`."),
        ),
        None => Default::default(),
    };
    match values.map(input::shell_path) {
        Some(values) => format!(
            "Next:\n  helm install {name} oci://{prefix}/{name} --version {version} -f {values}{place}{flags}{server}"
        ),
        None => format!("To point the chart at these images, add --values-out FILE.{server}"),
    }
}
