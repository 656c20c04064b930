//! Reads the suites in a file.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use towline_core::WithDiagnostics;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_go::semver::Version;
use towline_yaml::{Data, Node, look_alike};

use super::{Assignment, Fields, Settings, Strictness, Suite, Test};
use crate::assertion::{Assertion, Selector};
use crate::lookup::FakeCluster;
use crate::selection::Selection;
use crate::value::{scalar_text, sections};
use crate::{PEER_VERSION, Value, glob, snapshot};

/// Reads the suite files of one chart or subchart.
#[derive(Clone)]
pub(crate) struct Reader<'a> {
    /// The names of the charts from the top one to this one.
    pub(crate) route: Vec<String>,
    /// From `--values`.
    pub(crate) values_files: &'a [PathBuf],
    pub(crate) is_strict: bool,
}

impl Reader<'_> {
    /// Reads a file. If a chart rendered it, each suite needs a name, and has its own snapshot file.
    pub(crate) fn read(
        &self,
        source: &Source,
        is_rendered: bool,
    ) -> Result<WithDiagnostics<Vec<Suite>>> {
        towline_yaml::check_size(source)?;
        let strictness =
            if self.is_strict { Strictness::StrictSettings } else { Strictness::Settings };
        let (warnings, mut suites) = (RefCell::default(), Vec::new());
        for span in sections(source.text()) {
            let Some(node) = parse(source, span)? else { continue };
            let default_id = if is_rendered { suites.len().to_string() } else { String::new() };
            let read =
                |fields: &Fields<'_>| self.suite(fields, Path::new(source.name()), default_id);
            let suite = Fields::read(Some(&node), strictness, &warnings, read)
                .map_err(look_alike::explain)?;
            if suite.tests.is_empty() {
                return Err(Diagnostic::error("no tests found")
                    .at(&node.place, "in this suite")
                    .with_help(
                        "list them under `tests`; if this file is not a suite, narrow --file",
                    ));
            }
            if is_rendered && suite.name.is_empty() {
                return Err(Diagnostic::error("a suite that a chart renders must have a name")
                    .at(&node.place, "")
                    .with_help("add `suite: NAME`"));
            }
            suites.push(suite);
        }
        Ok(WithDiagnostics { value: suites, diagnostics: warnings.into_inner() })
    }

    fn suite(&self, fields: &Fields<'_>, file: &Path, default_id: String) -> Result<Suite> {
        let name = fields.text("suite")?;
        let folder = file.parent().unwrap_or(Path::new(""));
        let mut settings = settings(fields, folder)?;
        settings.values_files.extend(self.values_files.iter().map(|file| (file.clone(), None)));
        (settings.kube_version, settings.api_versions) = fields.map("capabilities", |it| {
            Ok((
                [it.text("majorVersion")?, it.text("minorVersion")?],
                Some(it.texts("apiVersions")?),
            ))
        })?;
        settings.skip_reason = fields.map("skip", suite_skip_reason)?;
        let (templates, excluded) =
            (fields.placed_texts("templates")?, fields.texts("excludeTemplates")?);
        let id = Some(fields.text("snapshotId")?).filter(|id| !id.is_empty()).unwrap_or(default_id);
        let read_test = |node| {
            fields.nested(Some(node), fields.strictness(), |it| test(it, node, folder, &settings))
        };
        Ok(Suite {
            name,
            file: file.to_owned(),
            snapshot_file: snapshot::file_of(file, &id),
            selection: Selection::new(self.route.clone(), templates, &excluded),
            includes_crds: fields.flag("includeCrds")?,
            tests: fields.list("tests")?.iter().map(read_test).collect::<Result<_>>()?,
        })
    }
}

/// helm-unittest accepts `"\d"`: after such an error, it doubles each backslash that is not already doubled.
fn parse(source: &Source, span: Range<usize>) -> Result<Option<Node>> {
    Node::documents(source, span.clone()).next().transpose().or_else(|error| {
        let (before, text) = (&source.text()[..span.start], &source.text()[span]);
        let pairs: Vec<String> =
            text.split("\\\\").map(|part| part.replace('\\', "\\\\")).collect();
        let escaped = Source::new(source.name(), before.to_owned() + &pairs.join("\\\\"));
        let retried =
            Node::documents(&escaped, before.len()..escaped.text().len()).next().transpose();
        retried.map_err(|_| look_alike::explain(error))
    })
}

fn suite_skip_reason(skip: &Fields<'_>) -> Result<String> {
    let (reason, minimum) = (skip.text("reason")?, skip.text("minimumVersion")?);
    let is_met = || Some(Version::parse(PEER_VERSION).ok()? >= Version::parse(&minimum).ok()?);
    Ok(match minimum.is_empty() || is_met() == Some(true) {
        true => reason,
        false => format!("it needs helm-unittest {minimum}, and towline follows {PEER_VERSION}"),
    })
}

fn test(fields: &Fields<'_>, node: &Node, folder: &Path, suite: &Settings) -> Result<Test> {
    let name = fields.text("it")?;
    let mut settings = settings(fields, folder)?;
    (settings.kube_version, settings.api_versions) =
        fields.nested(fields.node("capabilities"), Strictness::Settings, test_capabilities)?;
    settings.skip_reason = fields.map("skip", |skip| skip.text("reason"))?;
    let (template, mut templates) = (fields.text("template")?, fields.texts("templates")?);
    if templates.is_empty() && !template.is_empty() {
        templates.push(template);
    }
    let asserts = fields.list("asserts")?.iter().enumerate().filter(|(_, node)| !node.is_null());
    let assertions: Vec<_> =
        asserts.map(|(index, node)| Assertion::read(index, node, fields)).collect::<Result<_>>()?;
    if assertions.is_empty() {
        return Err(Diagnostic::error("no asserts found")
            .at(&node.place, "in this test")
            .with_help("list its assertions under `asserts`"));
    }
    let selector = |node| fields.nested(Some(node), fields.strictness(), Selector::read);
    Ok(Test {
        name,
        place: node.place.clone(),
        settings: settings.within(suite),
        templates,
        document_index: fields.number("documentIndex")?,
        selector: fields.node("documentSelector").map(selector).transpose()?,
        assertions,
    })
}

/// Unlike a suite's, these are untyped: a value of the wrong type counts as null.
fn test_capabilities(fields: &Fields<'_>) -> Result<([String; 2], Option<Vec<String>>)> {
    let version = |key| {
        fields.value(key).map(|value| match value {
            Value::Text(text) => text,
            Value::Int(number) => number.to_string(),
            _ => String::new(),
        })
    };
    let api_versions = match fields.entry("apiVersions").map(|entry| &entry.value.data) {
        None => Some(Vec::new()),
        Some(Data::List(items, _)) => Some(
            items.iter().filter(|item| item.as_str().is_some()).filter_map(scalar_text).collect(),
        ),
        Some(_) => None,
    };
    Ok(([version("majorVersion")?, version("minorVersion")?], api_versions))
}

/// Reads the settings that are written alike in a suite and in a test.
fn settings(fields: &Fields<'_>, folder: &Path) -> Result<Settings> {
    let files = fields.placed_texts("values")?.into_iter();
    let assignments =
        fields.entries("set")?.iter().map(|entry| Assignment::read(entry).map(Arc::new));
    let mut settings = Settings {
        values_files: files
            .map(|(name, place)| (glob::joined(folder, name), Some(place)))
            .collect(),
        assignments: assignments.collect::<Result<_>>()?,
        cluster: fields.map("kubernetesProvider", FakeCluster::read)?,
        post_renderer: Some(
            fields.map("postRenderer", |it| Ok((it.text("cmd")?, it.texts("args")?)))?,
        )
        .filter(|(program, _)| !program.is_empty()),
        ..Settings::default()
    };
    fields.map("release", |release| {
        settings.release_name = release.text("name")?;
        settings.namespace = release.text("namespace")?;
        settings.revision = release.number("revision")?.unwrap_or(0);
        settings.is_upgrade = release.flag("upgrade")?;
        Ok(())
    })?;
    (settings.chart_version, settings.app_version) =
        fields.map("chart", |chart| Ok((chart.text("version")?, chart.text("appVersion")?)))?;
    Ok(settings)
}
