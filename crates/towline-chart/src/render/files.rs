//! Renders chosen templates to one text each, as Helm's engine does when a test runner calls it directly.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use towline_diagnostic::{Diagnostic, Result};
use towline_template::{Map, Str, Value};

use super::loaded::is_partial;
use super::templates::Execute;
use super::tree::{self, Tree};
use super::{
    RenderOptions, Renderer, TemplateCache, chart_object, chart_struct, templates, validate,
};
use crate::{Chart, HelmVersion, Values};

/// What [`Renderer::render_files`] can set, and `helm template` cannot.
pub struct FileOptions<'a> {
    /// Whether to render the template with this path, such as `web/templates/service.yaml`. Partials are always loaded.
    pub selects: &'a dyn Fn(&str) -> bool,
    /// `.Release.Revision`.
    pub revision: i64,
    /// `.Release.IsInstall`.
    pub is_install: bool,
    /// Unless empty, replaces `.Chart.Version` in the chart and its direct subcharts.
    pub chart_version: &'a str,
    /// Likewise for `.Chart.AppVersion`.
    pub app_version: &'a str,
}

/// The result of [`Renderer::render_files`].
pub struct RenderedFiles {
    /// The output of each selected template, by path.
    pub outputs: BTreeMap<String, Str>,
    /// The files in `crds/` of the enabled charts, with their paths.
    pub crds: Vec<(String, Arc<Vec<u8>>)>,
}

/// Why [`Renderer::render_files`] failed.
pub struct RenderFailure {
    /// The error in our words.
    pub diagnostic: Diagnostic,
    /// The error in Helm's words.
    pub helm_message: String,
    /// Whether it comes from a template, rather than from the values.
    pub is_in_template: bool,
}

impl From<Diagnostic> for RenderFailure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { helm_message: diagnostic.message().to_owned(), diagnostic, is_in_template: false }
    }
}

impl Renderer {
    /// Prepares a chart for [`Self::render_files`]. It may be a library chart, and may lack dependencies.
    pub fn for_files(helm: HelmVersion, chart: Chart) -> Result<Self> {
        Self::load(chart, TemplateCache::for_helm(helm))
    }

    /// Renders the selected templates. The output is not parsed, and neither the release name nor `kubeVersion` is checked.
    pub fn render_files(
        &self,
        values: &Values,
        options: &RenderOptions,
        files: &FileOptions<'_>,
    ) -> Result<RenderedFiles, RenderFailure> {
        self.run_files(values, options, files, &mut |tree, listed| {
            templates::run(self.state(options), tree, listed)
        })
    }

    pub(super) fn run_files(
        &self,
        values: &Values,
        options: &RenderOptions,
        files: &FileOptions<'_>,
        execute: &mut Execute,
    ) -> Result<RenderedFiles, RenderFailure> {
        let (tree, coalesced) = self.resolve(values, &mut Vec::new())?;
        tree::check_listing(&tree)?;
        if !options.skip_schema_validation {
            let to_validate = validate::collect(&tree, &coalesced, &[]);
            if let Err(error) = validate::check(&tree, &to_validate, values) {
                let helm_message = validate::helm_message(&to_validate, &error);
                return Err(RenderFailure { helm_message, ..error.into() });
            }
        }
        let (mut listed, scope) = templates::list(&tree, coalesced, options);
        listed.retain(|Reverse((_, path)), _| is_partial(path) || (files.selects)(path));
        files.apply(&tree, &scope);
        let outputs = execute(&tree, listed).map_err(|error| {
            let helm_message = error.helm_message();
            RenderFailure { diagnostic: error.into(), helm_message, is_in_template: true }
        })?;
        Ok(RenderedFiles { outputs, crds: crds(&tree, tree.name) })
    }
}

impl FileOptions<'_> {
    fn apply(&self, tree: &Tree<'_>, scope: &Map) {
        if let Some(Value::Map(release)) = scope.get("Release") {
            release.insert("Revision", Value::Int(self.revision));
            release.insert("IsInstall", self.is_install);
        }
        if self.chart_version.is_empty() && self.app_version.is_empty() {
            return;
        }
        self.set_versions(tree, scope, true);
        for child in &tree.children {
            let subcharts = scope.get("Subcharts");
            if let Some(Value::Map(scope)) = subcharts.and_then(|all| all.as_map()?.get(child.name))
            {
                self.set_versions(child, &scope, false);
            }
        }
    }

    fn set_versions(&self, tree: &Tree<'_>, scope: &Map, is_root: bool) {
        let chart = chart_object::chart(tree, is_root);
        for (field, version) in [("Version", self.chart_version), ("AppVersion", self.app_version)]
        {
            if !version.is_empty() {
                chart.insert(field, version);
            }
        }
        let is_struct = tree.behaviour().chart_is_struct;
        scope
            .insert("Chart", if is_struct { chart_struct::from_map(&chart) } else { chart.into() });
    }
}

fn crds(tree: &Tree<'_>, path: &str) -> Vec<(String, Arc<Vec<u8>>)> {
    let own =
        tree.chart.crds.iter().map(|(name, bytes)| (format!("{path}/{name}"), Arc::clone(bytes)));
    own.chain(tree.children.iter().flat_map(|child| crds(child, &child.path_below(path)))).collect()
}
