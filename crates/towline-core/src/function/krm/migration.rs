//! Warnings for a `HelmChart` that does not do what the same settings do in kustomize's `helmCharts`.

use towline_chart::{Chart, Values};
use towline_diagnostic::Diagnostic;
use towline_go::semver::satisfies;
use towline_yaml::Node;

use super::kustomization::Kustomization;
use super::spec::Spec;
use crate::Host;

/// For a config without a namespace: kustomize moves the objects only after the templates have seen `default`.
pub(super) fn namespace_not_inherited(host: &dyn Host) -> Option<Diagnostic> {
    let kustomization = Kustomization::current(host)?;
    let written = kustomization.document.get("namespace")?;
    let namespace = written.as_str().filter(|it| !matches!(*it, "" | "default"))?;
    let message = format!("the chart is rendered for the namespace default, not {namespace}");
    let warning = Diagnostic::warning(message)
        .at(&written.place, "this moves the objects, but does not set .Release.Namespace");
    Some(warning.with_help(format!("set `spec.namespace: {namespace}` in the HelmChart")))
}

/// In `helmCharts`, `additionalValuesFiles` wins over `valuesInline`.
pub(super) fn file_overridden(inline: &Node, files: &Values) -> Option<Diagnostic> {
    fn conflict(inline: &Node, files: &serde_json::Value) -> Option<Diagnostic> {
        inline.entries().iter().find_map(|entry| {
            match (entry.value.to_json(), files.get(&entry.key)?) {
                (own, other) if own.is_object() && other.is_object() => {
                    conflict(&entry.value, other)
                }
                (own, other) if own == *other => None,
                _ => {
                    let message =
                        format!("`spec.values` overrides `{}` of `spec.valuesFiles`", entry.key);
                    Some(Diagnostic::warning(message).at(&entry.key_place, "this value is used"))
                }
            }
        })
    }
    let warning = conflict(inline, &files.to_json())?
        .with_note("in kustomize's `helmCharts`, `additionalValuesFiles` would win");
    Some(warning.with_help("set it in one place, or move the override to the last file"))
}

/// `spec.version` selects a chart only where there are several.
pub(super) fn version_ignored(
    host: &dyn Host,
    spec: &Spec<'_>,
    chart: &Chart,
) -> Option<Diagnostic> {
    let is_local = spec.string("chart").ok()?.is_none_or(|path| host.kind(path.as_ref()).is_some());
    let (wanted, metadata) = (spec.string("version").ok()??, chart.metadata());
    if satisfies(&metadata.version, &wanted) || !is_local || wanted.is_empty() {
        return None;
    }
    let message =
        format!("the chart {} has version {}, not {wanted}", metadata.name, metadata.version);
    let warning = Diagnostic::warning(message).at(&spec.get("version")?.place, "this is ignored");
    Some(warning.with_help(
        "remove it, or replace the chart; it only selects from a repository or registry",
    ))
}
