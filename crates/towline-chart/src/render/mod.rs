//! Renders a chart with values, producing the output of `helm template`.

mod chart_object;
mod chart_struct;
mod coalesce;
mod debug;
mod dependencies;
mod documents;
mod files;
mod head;
mod imports;
mod keyless;
mod lenient;
mod loaded;
mod options;
mod output;
mod post_render;
mod settings;
mod shared;
mod size;
mod templates;
#[cfg(test)]
mod tests;
pub(crate) mod trace;
mod tree;
mod validate;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

pub use files::{FileOptions, RenderFailure, RenderedFiles};
use loaded::Loaded;
pub use options::{ClusterCapabilities, Diagnose, RenderOptions};
pub use output::{Document, Rendered};
pub use settings::{ComputedValue, Setting};
use size::ValueCount;
use templates::Execute;
use towline_diagnostic::{Diagnostic, DiagnosticId, Result};
use towline_template::{Environment, Map, Preparser, State};
use towline_yaml::ParseBudget;
use tree::Tree;

use crate::values::json;
use crate::{Chart, HelmVersion, Values, functions};

/// Parsed templates that several [`Renderer`]s on one thread share. Clones share the same cache.
///
/// Templates are keyed by content, so charts that differ only in metadata or default values are
/// parsed once. Entries are never evicted: use one cache for one batch of related charts.
/// A compiled schema needs no cache, because all clones of a [`Chart`] share it.
#[derive(Clone)]
pub struct TemplateCache(Rc<Environment>, HelmVersion);

impl TemplateCache {
    /// Creates a cache for renderers that reproduce this version of Helm.
    pub fn for_helm(helm: HelmVersion) -> Self {
        Self(Rc::new(functions::environment(helm, &[])), helm)
    }

    /// Lets another thread parse a chart's templates, while this one reads the values and starts to render.
    ///
    /// A render adds the subcharts first, and each chart's templates in reverse. The two threads meet in the middle.
    pub fn preparser(&self, chart: &Chart) -> Preparser {
        let mut charts = vec![chart];
        let mut sources = Vec::new();
        while let Some(chart) = charts.pop() {
            sources.extend(chart.templates.iter().map(|file| Arc::clone(&file.bytes)));
            charts.extend(chart.subcharts.iter().rev());
        }
        self.0.preparser(sources)
    }
}

impl Default for TemplateCache {
    fn default() -> Self {
        Self::for_helm(HelmVersion::default())
    }
}

/// Renders one chart any number of times, parsing each template once. Renders do not affect each other.
///
/// It is not `Send`. To render in parallel, give each worker its own, from a clone of the [`Chart`].
pub struct Renderer {
    root: Rc<Loaded>,
    cache: TemplateCache,
    /// Freed only by the next render, which a process that renders once is spared.
    last_values: Cell<Option<Map>>,
}

impl Renderer {
    /// Prepares a chart. Like Helm, it rejects a library chart or a chart with a missing dependency.
    pub fn new(chart: Chart) -> Result<Self> {
        Self::with_cache(chart, &TemplateCache::default())
    }

    /// Like [`Self::new`], but reproduces this version of Helm instead of the default.
    pub fn for_helm(helm: HelmVersion, chart: Chart) -> Result<Self> {
        Self::with_cache(chart, &TemplateCache::for_helm(helm))
    }

    /// Like [`Self::new`], but shares parsed templates with other renderers that use `cache`.
    pub fn with_cache(chart: Chart, cache: &TemplateCache) -> Result<Self> {
        if chart.metadata.is_library() {
            return Err(Diagnostic::error(format!("{} is a library chart", chart.origin))
                .with_help("a library chart has no manifests; render a chart that depends on it"));
        }
        chart.check_dependencies()?;
        Self::load(chart, cache.clone())
    }

    fn load(chart: Chart, cache: TemplateCache) -> Result<Self> {
        let root =
            Loaded::new(chart, cache.1, &mut ValueCount::default(), &mut ParseBudget::default())?;
        Ok(Self { root: Rc::new(root), cache, last_values: Cell::new(None) })
    }

    /// The version of Helm that it reproduces.
    pub fn helm_version(&self) -> HelmVersion {
        self.root.helm
    }

    /// Renders the chart with the user's values applied over its defaults.
    pub fn render(&self, values: &Values, options: &RenderOptions) -> Result<Rendered> {
        let run = || {
            self.run(values, options, &mut |tree, listed| {
                templates::run(self.state(options), tree, listed)
            })
        };
        let rendered = match options.lookup {
            // Repeating the requests to a cluster could take longer than it saves.
            Some(_) => run(),
            None => self.cache.0.with_parallel_crypto(options.limits.threads, &run),
        };
        rendered.map_err(|error| {
            // Reaching a limit is slow enough once.
            let diagnose = options.diagnose.filter(|_| error.id() != DiagnosticId::TooLarge);
            let again = diagnose.and_then(|diagnose| diagnose(self, values, options));
            let error = again.filter(|again| again.message() == error.message()).unwrap_or(error);
            let note =
                |path| format!("{path} is UTF-16, so its actions are plain text; save it as UTF-8");
            self.root.utf16_template().map(note).into_iter().fold(error, Diagnostic::with_note)
        })
    }

    fn state<'a>(&'a self, options: &'a RenderOptions) -> State<'a> {
        State::new(&self.cache.0, options.for_engine()).with_host_data(&options.lookup)
    }

    fn run(
        &self,
        values: &Values,
        options: &RenderOptions,
        execute: &mut Execute,
    ) -> Result<Rendered> {
        let helm = self.helm_version();
        options.check(&self.root.metadata, helm)?;
        let warnings = [&self.root.defaults.warnings[..], &values.warnings].concat();
        let release_name = options.release_name.clone();
        let mut rendered = Rendered { release_name, warnings, helm, ..Rendered::default() };
        if self.root.metadata.deprecated {
            let name = &self.root.metadata.name;
            rendered.warnings.push(Diagnostic::warning(format!("the chart {name} is deprecated")));
        }
        self.last_values.take();
        let (mut tree, coalesced) = self.resolve(values, &mut rendered.warnings)?;
        self.last_values.set(Some(coalesced.clone()));
        tree::check_listing(&tree)?;
        if !helm.behaviour().aliases_are_deep_copies {
            shared::move_subcharts(&mut tree);
        }
        let to_validate = match options.skip_schema_validation {
            true => Vec::new(),
            false => validate::collect(&tree, &coalesced, &[]),
        };
        // Validate last, because a host may still be compiling the schemas, but report their errors first.
        let result = execute(&tree, templates::list(&tree, coalesced, options).0)
            .map_err(Diagnostic::from)
            .and_then(|outputs| documents::sort_into(&mut rendered, &tree, outputs));
        validate::check(&tree, &to_validate, values)?;
        result?;
        Ok(rendered)
    }

    /// Computes `.Values`: the user's values merged over the defaults of the chart and its enabled subcharts.
    pub fn coalesced(&self, values: &Values) -> Result<serde_json::Value> {
        let (_, coalesced) = self.resolve(values, &mut Vec::new())?;
        Ok(json::from_value(&coalesced.into()))
    }

    fn resolve(&self, values: &Values, warnings: &mut Vec<Diagnostic>) -> Result<(Tree<'_>, Map)> {
        let coalesced = values.to_map();
        let mut tree = Tree::enabled(&self.root, &coalesced, warnings)?;
        tree.import_values(warnings)?;
        coalesce::Coalescer::new(coalesce::Nulls::of(&tree), warnings).chart(&tree, &coalesced)?;
        Ok((tree, coalesced))
    }
}
