//! Decides which subcharts are rendered, and under which names: `alias`, `condition` and `tags`.

use std::collections::HashSet;

use towline_diagnostic::{Diagnostic, Result};
use towline_go::semver::satisfies;
use towline_template::{Map, Value};

use super::coalesce::{Coalescer, Nulls};
use super::imports;
use super::loaded::Loaded;
use super::size::ValueCount;
use super::tree::Tree;
use crate::Dependency;
use crate::objects::table;

impl<'a> Tree<'a> {
    /// The charts that the user's values enable.
    pub(super) fn enabled(
        root: &'a Loaded,
        values: &Map,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut tree = Self::new(root, &root.metadata.name);
        tree.enable(values, "", &mut HashSet::new(), &mut ValueCount::default(), warnings)?;
        Ok(tree)
    }

    pub(super) fn import_values(&mut self, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        imports::apply(self, &mut HashSet::new(), &mut ValueCount::default(), warnings)
    }

    /// Removes disabled subcharts. `values` are always the top chart's, and `prefix` is this chart's path in them.
    fn enable(
        &mut self,
        values: &Map,
        prefix: &str,
        visited: &mut HashSet<*const Loaded>,
        count: &mut ValueCount,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        if self.chart.metadata.dependencies.is_none() {
            return Ok(());
        }
        // Helm renames each dependency to its alias. If the list is shared, a later use of the chart sees that.
        let is_renamed = !self.behaviour().aliases_are_deep_copies && !visited.insert(self.chart);
        self.apply_aliases(is_renamed, count)?;
        let values = self.copy_for_coalescing(values);
        Coalescer::new(Nulls::of(self), &mut Vec::new()).chart(self, &values)?;

        let (enabled, disabled): (Vec<&Dependency>, _) = (self.dependencies.iter())
            .partition(|dependency| is_enabled(dependency, &values, prefix, warnings));
        self.children.retain(|child| {
            !disabled.iter().any(|dependency| dependency.local_name() == child.name)
        });
        self.dependencies = enabled;
        self.is_resolved = true;
        self.children.iter_mut().try_for_each(|child| {
            child.enable(&values, &format!("{prefix}{}.", child.name), visited, count, warnings)
        })
    }

    /// Subcharts that match no dependency come first, then one for each dependency.
    fn apply_aliases(&mut self, is_renamed: bool, count: &mut ValueCount) -> Result<()> {
        let matches = |dependency: &Dependency, chart: &Loaded| {
            chart.metadata.name
                == if is_renamed { dependency.local_name() } else { &dependency.name }
                && satisfies(&chart.metadata.version, &dependency.version)
        };
        let declared = &self.dependencies;
        self.children
            .retain(|child| !declared.iter().any(|dependency| matches(dependency, child.chart)));
        for dependency in declared {
            let chart = self.chart.subcharts.iter().find(|chart| matches(dependency, chart));
            if let Some(chart) = chart {
                let child = Self { is_declared: true, ..Self::new(chart, dependency.local_name()) };
                child.add_to(count)?;
                self.children.push(child);
            }
        }
        Ok(())
    }

    fn add_to(&self, count: &mut ValueCount) -> Result<()> {
        count.add(self.name, &self.defaults)?;
        self.children.iter().try_for_each(|child| child.add_to(count))
    }

    /// Copies only what coalescing can change. A full copy per subchart of an umbrella chart would be quadratic.
    fn copy_for_coalescing(&self, values: &Map) -> Map {
        let copy = values.shallow_copy();
        let defaults = self.defaults.borrow();
        let names =
            self.children.iter().map(|child| child.name).chain(["global"]).map(str::as_bytes);
        for key in defaults.keys().map(|key| key.as_bytes()).chain(names) {
            if let Some(Value::Map(map)) = values.get(key) {
                copy.insert(key, map.deep_copy());
            }
        }
        copy
    }
}

/// The first condition that is a boolean decides. Without one, tags do: any that is true, or none that is false.
fn is_enabled(
    dependency: &Dependency,
    values: &Map,
    prefix: &str,
    warnings: &mut Vec<Diagnostic>,
) -> bool {
    let mut as_bool = |path: &str, value: Option<Value>| match value? {
        Value::Bool(flag) => Some(flag),
        Value::Map(_) => None,
        _ => {
            let name = dependency.local_name();
            let message =
                format!("{path} is not a boolean, so it does not enable or disable {name}");
            let help = "write `true` or `false`, without quotes";
            warnings.push(Diagnostic::warning(message).with_help(help));
            None
        }
    };
    let tags = table(values, "tags").unwrap_or_default();
    let tag_value = |tag: &String| as_bool(&format!("tags.{tag}"), tags.get(tag));
    let tagged = dependency.tags.iter().filter_map(tag_value).max();
    let mut conditions =
        dependency.condition.trim().split(',').filter(|condition| !condition.is_empty());
    let conditioned = conditions.find_map(|condition| {
        let path = format!("{prefix}{condition}");
        as_bool(&path, crate::objects::value_at(values, &path))
    });
    conditioned.or(tagged).unwrap_or(true)
}
