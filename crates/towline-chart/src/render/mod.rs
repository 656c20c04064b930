//! From a chart and values to what `helm template` prints.

mod coalesce;
mod documents;
mod head;
mod imports;
mod loaded;
mod options;
mod output;
mod size;
mod templates;
mod tree;
mod validate;

use std::cell::RefCell;

pub(crate) use imports::paths as import_paths;
use loaded::Loaded;
pub use options::RenderOptions;
pub use output::{Document, Rendered};
use towline_diagnostic::{Diagnostic, Result};
use towline_template::{Engine, Map, Options};
use towline_yaml::Tally;
pub(crate) use tree::Tree;

use crate::values::json;
use crate::{Chart, Values, functions};

/// A chart that is ready to be rendered any number of times. No render changes what the next one gives.
pub struct Renderer {
    root: Loaded,
    /// Kept for the templates that it has parsed.
    engine: RefCell<Engine>,
}

impl Renderer {
    /// Refuses what Helm would not install: a library, or a chart that lacks a dependency.
    pub fn new(chart: Chart) -> Result<Self> {
        if chart.metadata.is_library() {
            return Err(Diagnostic::error(format!("{} is a library chart", chart.origin))
                .with_help("it has no objects of its own; render a chart that depends on it"));
        }
        chart.check_dependencies()?;
        let mut engine = Engine::new(Options::default());
        functions::add_to(&mut engine);
        Ok(Self {
            root: Loaded::new(chart, &mut size::ValueCount::default(), &mut Tally::default())?,
            engine: RefCell::new(engine),
        })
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
        size::check_listing(&tree)?;
        let subjects = match options.skip_schema_validation {
            true => Vec::new(),
            false => validate::subjects(&tree, &coalesced, &[]),
        };
        // The schemas come last, as a host may be compiling them meanwhile, but their verdict comes first.
        let outcome = templates::render(&mut self.engine.borrow_mut(), &tree, coalesced, options)
            .and_then(|outputs| documents::sort_into(&mut rendered, &tree, outputs));
        validate::check(&tree, &subjects, values)?;
        outcome?;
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::File;

    #[test]
    fn aliases_of_aliases_are_refused_before_they_fill_the_memory() {
        let aliases: Vec<_> = (0..10)
            .map(|n| json!({"name": "c", "version": "1.0.0", "alias": format!("a{n}")}))
            .collect();
        let metadata =
            json!({"name": "c", "version": "1.0.0", "dependencies": aliases}).to_string();
        let files =
            (0..9).map(|depth| File::new("charts/c/".repeat(depth) + "Chart.yaml", &*metadata));
        let renderer = Renderer::new(Chart::from_files("c", files).unwrap()).unwrap();
        let error = renderer.coalesced(&Values::default()).unwrap_err();
        assert!(error.message().contains("limit"), "{error}");
    }

    #[test]
    fn the_schema_sees_the_values_as_given_and_its_verdict_comes_before_a_templates() {
        let files = [
            File::new("Chart.yaml", "name: c\nversion: 1.0.0"),
            File::new("values.schema.json", r#"{"properties": {"a": {"type": "string"}}}"#),
            File::new("templates/a.yaml", r#"# {{ upper .Values.a }} {{ set .Values "a" 1 }}"#),
        ];
        let chart = Chart::from_files("c", files).unwrap();
        chart.prepare_schemas();
        let renderer = Renderer::new(chart).unwrap();
        let render =
            |values| renderer.render(&Values::from_json(&values), &RenderOptions::default());

        render(json!({"a": "text"})).unwrap();
        assert_eq!(
            render(json!({"a": 1})).unwrap_err().message(),
            "the values do not fit the schema of c"
        );
    }

    #[test]
    fn no_render_leaves_a_trace_in_the_next() {
        let template = r#"# {{ .Values }} {{ include "sub" . }} {{ randAlpha 9 }}
            {{- $_ := set .Values.map "changed" true }}"#;
        let dependency = "dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]";
        let files = [
            File::new("Chart.yaml", format!("name: top\nversion: 1.0.0\n{dependency}")),
            File::new("values.yaml", "map: {a: 1}"),
            File::new("templates/a.yaml", template),
            File::new("charts/sub/Chart.yaml", "name: sub\nversion: 1.0.0"),
            File::new("charts/sub/templates/_a.tpl", r#"{{ define "sub" }}{{ end }}"#),
        ];
        let renderer = Renderer::new(Chart::from_files("top", files).unwrap()).unwrap();
        let render =
            |values| renderer.render(&Values::from_json(&values), &RenderOptions::default());

        let first = render(json!({})).unwrap();
        let disabled = render(json!({"sub": {"enabled": false}})).unwrap_err();
        assert!(disabled.message().contains("no template"), "{disabled}");
        assert_eq!(render(json!({})).unwrap().manifests, first.manifests);
    }
}
