//! From a chart and values to what `helm template` prints.

mod coalesce;
mod documents;
mod head;
mod imports;
mod loaded;
mod options;
mod output;
mod templates;
mod tree;
mod validate;

pub(crate) use imports::paths as import_paths;
use loaded::Loaded;
pub use options::RenderOptions;
pub use output::{Document, Rendered};
use towline_diagnostic::{Diagnostic, Result};
use towline_template::Map;
pub(crate) use tree::Tree;

use crate::values::json;
use crate::{Chart, Values};

/// A chart that is ready to be rendered any number of times. No render changes what the next one gives.
pub struct Renderer {
    root: Loaded,
}

impl Renderer {
    /// Refuses what Helm would not install: a library, or a chart that lacks a dependency.
    pub fn new(chart: Chart) -> Result<Self> {
        if chart.metadata.is_library() {
            return Err(Diagnostic::error(format!("{} is a library chart", chart.origin))
                .with_help("it has no objects of its own; render a chart that depends on it"));
        }
        chart.check_dependencies()?;
        Ok(Self { root: Loaded::new(chart)? })
    }

    pub fn render(&self, values: &Values, options: &RenderOptions) -> Result<Rendered> {
        options.check(&self.root.metadata)?;
        let warnings = [&self.root.defaults.warnings[..], &values.warnings].concat();
        let mut rendered = Rendered { warnings, ..Rendered::default() };
        if self.root.metadata.deprecated {
            let name = &self.root.metadata.name;
            rendered.warnings.push(Diagnostic::warning(format!("the chart {name} is deprecated")));
        }
        let (tree, coalesced) = self.resolve(values, &mut rendered.warnings)?;
        if !options.skip_schema_validation {
            validate::check(&tree, &coalesced, values)?;
        }
        let outputs = templates::render(&tree, coalesced, options)?;
        documents::sort_into(&mut rendered, &tree, outputs)?;
        Ok(rendered)
    }

    /// What templates would see as `.Values`: the user's, over the defaults of the chart and its enabled subcharts.
    pub fn coalesced(&self, values: &Values) -> Result<serde_json::Value> {
        let (_, coalesced) = self.resolve(values, &mut Vec::new())?;
        Ok(json::from_value(&coalesced.into()))
    }

    fn resolve(&self, values: &Values, warnings: &mut Vec<Diagnostic>) -> Result<(Tree<'_>, Map)> {
        let tree = Tree::resolve(&self.root, &values.map, warnings)?;
        let coalesced = values.map.deep_copy();
        coalesce::Coalescer::new(coalesce::Nulls::Delete, warnings).chart(&tree, &coalesced)?;
        Ok((tree, coalesced))
    }
}
