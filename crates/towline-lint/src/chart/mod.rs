//! The rules that look at a chart's files, without rendering it.

mod addresses;
mod crds;
mod metadata;
mod schema;

pub(crate) use crds::CrdFile;
pub(crate) use schema::ValuesSchema;
use towline_chart::{Chart, File, KubeVersion};
use towline_core::EntryKind;
use towline_diagnostic::{Diagnostic, Place, Source};
use towline_go::semver::satisfies;
use towline_yaml::{Node, parse_first};

use crate::input::ChartFiles;
use crate::problem::{Problem, in_file};
use crate::rules;

/// Checks Chart.yaml and the names of files. This works even if the chart does not load.
pub(crate) fn check_files(files: &ChartFiles<'_>) -> Vec<Problem> {
    let Some(chart_yaml) = files.find("Chart.yaml") else { return Vec::new() };
    let mut problems = document(&chart_yaml).map_or_else(Vec::new, |it| metadata::check(&it));
    // A file that is missing has no line, and code scanning needs one.
    let start = chart_yaml.place(0..0);
    if files.kind("values.yaml").is_none() {
        let note = Diagnostic::note("the chart has no values.yaml").at(&start, "");
        problems.push(in_file(rules::MISSING_VALUES, note));
    }
    if files.kind("templates").is_none() {
        let warning = Diagnostic::warning("the chart has no templates folder").at(&start, "");
        problems.push(in_file(rules::MISSING_TEMPLATES, warning));
    }
    for file in &files.files {
        let (name, start) = (file.name(), || files.source(file).place(0..0));
        let has_extension = [".yaml", ".yml", ".tpl", ".txt"].iter().any(|it| name.ends_with(it));
        if matches!(name, "templates" | "crds") && files.kind(name) != Some(EntryKind::Folder) {
            let error = Diagnostic::error(format!("`{name}` must be a folder")).at(&start(), "");
            problems.push(in_file(rules::INVALID_CHART, error.with_help("rename this file")));
        } else if name.starts_with("templates/") && !has_extension {
            let error = Diagnostic::error(format!("{name} does not have a template's extension"))
                .at(&start(), "")
                .with_help("use .yaml, .yml, .tpl or .txt, or list the file in .helmignore");
            problems.push(in_file(rules::TEMPLATE_EXTENSION, error));
        }
        problems.extend(check_encoding(files, file));
    }
    problems
}

/// towline reads more encodings than Helm does, so the render would not reveal these.
fn check_encoding(files: &ChartFiles<'_>, file: &File) -> Option<Problem> {
    let name = file.name();
    let is_parsed = matches!(name, "values.yaml" | "values.schema.json") || file.is_crd();
    let diagnostic = match Source::is_utf16(file.bytes()) {
        true if is_parsed => Diagnostic::error(format!("Helm cannot read {name}, which is UTF-16")),
        true if name.starts_with("templates/") => {
            Diagnostic::warning(format!("{name} is UTF-16, so its actions are plain text"))
        }
        false if file.is_crd() => {
            let error = Source::decode(files.source(file).name(), file.bytes().to_vec()).err()?;
            return Some(in_file(rules::INVALID_CRD, error));
        }
        _ => return None,
    };
    let diagnostic = diagnostic.at(&files.source(file).place(0..0), "");
    Some(in_file(rules::INVALID_CHART, diagnostic.with_help("save the file as UTF-8")))
}

/// Compares the declared dependencies with the charts in `charts/`.
pub(crate) fn check_dependencies(files: &ChartFiles<'_>, chart: &Chart) -> Vec<Problem> {
    let declared = chart.metadata().dependencies.as_deref().unwrap_or_default();
    let present = || chart.subcharts().iter().map(|subchart| &subchart.metadata().name);
    let at_list = |diagnostic: Diagnostic, name| match dependency_place(files, name) {
        Some(place) => diagnostic.at(&place, ""),
        None => diagnostic,
    };
    let undeclared =
        present().filter(|name| declared.iter().all(|it| it.name != **name)).map(|name| {
            let error = Diagnostic::error(format!(
                "charts/ has {name}, which is not a declared dependency"
            ))
            .with_help("add it to `dependencies`, or remove it");
            in_file(rules::UNDECLARED_DEPENDENCY, at_list(error, name))
        });
    let missing = declared.iter().filter(|it| present().all(|name| *name != it.name)).map(|it| {
        let warning =
            Diagnostic::warning(format!("charts/ does not have the dependency {}", it.name))
                .with_help("fetch it with `towline dependency build`");
        in_file(rules::MISSING_DEPENDENCY, at_list(warning, &it.name))
    });
    undeclared.chain(missing).collect()
}

/// The entry of a dependency, or else the list that it belongs in.
fn dependency_place(files: &ChartFiles<'_>, name: &str) -> Option<Place> {
    let document =
        document(&files.find("requirements.yaml").or_else(|| files.find("Chart.yaml"))?)?;
    let mut names = metadata::items(&document, "dependencies")
        .iter()
        .filter_map(|it| metadata::text(it, "name"));
    let entry = names.find(|(text, _)| text == name).map(|(_, node)| &node.place);
    let list = document.entry("dependencies").map(|entry| &entry.key_place);
    Some(entry.or(list).unwrap_or(&document.place).clone())
}

/// Notes a `kubeVersion` that excludes this version. `helm lint` renders such a chart all the same.
pub(crate) fn check_kube_version(files: &ChartFiles<'_>, version: &KubeVersion) -> Option<Problem> {
    let document = document(&files.find("Chart.yaml")?)?;
    let (range, node) = metadata::text(&document, "kubeVersion")?;
    (!satisfies(version.numbers(), &range)).then(|| {
        let note = Diagnostic::note(format!("the chart needs Kubernetes {range}, not {version}"))
            .at(&node.place, "")
            .with_help("pass your cluster's version with --kube-version");
        in_file(rules::KUBE_VERSION, note)
    })
}

/// Loading the chart reports a syntax error.
fn document(source: &Source) -> Option<Node> {
    parse_first(source).ok()?
}
