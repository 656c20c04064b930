//! Merges the user's values with the defaults of a chart and its subcharts.
//!
//! Maps are changed in place, and some are shared between charts, exactly where they are in Helm. Charts can observe
//! this: a subchart's default three levels below `global` also appears in its parent.

use towline_diagnostic::{Diagnostic, Result};
use towline_template::{Map, Str, Value};

use super::size::{MAX_DEPTH, ValueCount};
use super::tree::Tree;

/// Each warning contains a path, which can be long.
const MAX_WARNINGS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    /// A null from the user deletes the default, and a null in the defaults is dropped.
    Delete,
    /// A null from the user deletes the default, even if that is null. Other nulls in the defaults are kept.
    DeleteOverridden,
    /// A null from the user deletes a default that is not null. Nulls in the defaults are kept.
    DeleteSet,
    /// Nulls are kept for a later pass.
    Keep,
}

impl Nulls {
    /// How the final pass treats nulls.
    pub(super) fn of(tree: &Tree<'_>) -> Self {
        match tree.behaviour() {
            it if it.drops_null_defaults => Self::Delete,
            it if it.keeps_null_over_null => Self::DeleteSet,
            _ => Self::DeleteOverridden,
        }
    }

    /// Whether a null below the top level deletes this default.
    fn delete(self, default: &Value) -> bool {
        self == Self::DeleteOverridden || self != Self::Keep && !default.is_nil()
    }
}

pub(super) struct Coalescer<'a> {
    nulls: Nulls,
    warnings: &'a mut Vec<Diagnostic>,
    /// The path to the maps being merged.
    path: Vec<Str>,
    /// Each subchart gets its own copy of these.
    globals: ValueCount,
}

impl<'a> Coalescer<'a> {
    pub(super) fn new(nulls: Nulls, warnings: &'a mut Vec<Diagnostic>) -> Self {
        Self { nulls, warnings, path: Vec::new(), globals: ValueCount::default() }
    }

    pub(super) fn chart(&mut self, tree: &Tree<'_>, values: &Map) -> Result<()> {
        self.defaults(tree, values);
        for child in &tree.children {
            self.path.push(child.name.into());
            let Value::Map(own) = values.get(child.name).unwrap_or_else(|| Map::new().into())
            else {
                let path = self.path_text();
                let message =
                    format!("{path} must be a map, because it contains a subchart's values");
                let help = "to disable the subchart, set the value that its `condition` in Chart.yaml refers to";
                return Err(Diagnostic::error(message).with_help(help));
            };
            values.insert(child.name, own.clone());
            self.inherit_globals(child.name, &own, values)?;
            self.chart(child, &own)?;
            self.path.pop();
        }
        Ok(())
    }

    fn defaults(&mut self, tree: &Tree<'_>, values: &Map) {
        for (key, default) in tree.defaults.borrow().iter() {
            match (values.lookup(key), default) {
                (None, Value::Nil) if self.nulls == Nulls::Delete => {}
                (None, _) => _ = values.insert(key.clone(), copy(default, self.nulls)),
                (Some(Value::Nil), _) if self.nulls != Nulls::Keep => _ = values.remove(key),
                (Some(Value::Map(given)), Value::Map(default)) => {
                    // A null that is meant for a subchart's default must be kept until that subchart is merged.
                    let is_subchart = tree.children.iter().any(|child| *key == *child.name);
                    let nulls = if is_subchart { Nulls::Keep } else { self.nulls };
                    self.fill_below(key, &given, &copy_map(default, nulls), nulls);
                }
                (Some(given @ Value::Map(_)), _) => {
                    self.warn_of_type_mismatch(key, &given, default)
                }
                _ => {}
            }
        }
    }

    /// The parent's globals win over the subchart's.
    fn inherit_globals(&mut self, chart: &str, values: &Map, parent: &Map) -> Result<()> {
        let globals_of = |values: &Map| values.get("global").unwrap_or_else(|| Map::new().into());
        let (Value::Map(own), Value::Map(inherited)) = (globals_of(values), globals_of(parent))
        else {
            let message = format!("`global` is not a map, so {} gets no globals", self.path_text());
            self.warnings.push(Diagnostic::warning(message));
            return Ok(());
        };
        self.globals.add(chart, &inherited)?;
        self.path.push("global".into());
        for (key, value) in inherited.entries() {
            match (&value, own.lookup(&key)) {
                (Value::Map(map), None) => _ = own.insert(key, map.shallow_copy()),
                (Value::Map(map), Some(Value::Map(below))) => {
                    let merged = map.shallow_copy();
                    self.fill_below(&key, &merged, &below, Nulls::Keep);
                    own.insert(key, merged);
                }
                (Value::Map(_), Some(kept)) | (_, Some(kept @ Value::Map(_))) => {
                    self.warn_of_type_mismatch(&key, &kept, &value);
                }
                _ => _ = own.insert(key, value),
            }
        }
        self.path.pop();
        values.insert("global", own);
        Ok(())
    }

    /// Adds the entries that only `defaults` has to `values`, without copying them.
    pub(super) fn fill(&mut self, values: &Map, defaults: &Map, nulls: Nulls) {
        // Imports can create cycles, which `ValueCount` rejects afterwards.
        if values.is_same(defaults) || self.path.len() > MAX_DEPTH {
            return;
        }
        for (key, default) in defaults.entries() {
            match (values.lookup(&key), &default) {
                (None, _) => _ = values.insert(key, default),
                (Some(Value::Nil), _) if nulls.delete(&default) => _ = values.remove(key),
                (Some(Value::Map(given)), Value::Map(default)) => {
                    self.fill_below(&key, &given, default, nulls)
                }
                (Some(given), _) => self.warn_of_type_mismatch(&key, &given, &default),
            }
        }
    }

    fn fill_below(&mut self, key: &Str, values: &Map, defaults: &Map, nulls: Nulls) {
        self.path.push(key.clone());
        self.fill(values, defaults, nulls);
        self.path.pop();
    }

    fn warn_of_type_mismatch(&mut self, key: &Str, kept: &Value, dropped: &Value) {
        let mismatch = match (kept, dropped) {
            _ if self.warnings.len() >= MAX_WARNINGS => return,
            (Value::Nil, _) | (_, Value::Nil) | (Value::Map(_), Value::Map(_)) => return,
            (Value::Map(_), _) => "is a map, but overrides a value that is not a map",
            (_, Value::Map(_)) => "is not a map, but overrides a map",
            _ => return,
        };
        self.path.push(key.clone());
        self.warnings.push(Diagnostic::warning(format!("{} {mismatch}", self.path_text())));
        self.path.pop();
    }

    fn path_text(&self) -> String {
        self.path.iter().map(Str::lossy).collect::<Vec<_>>().join(".")
    }
}

fn copy(value: &Value, nulls: Nulls) -> Value {
    value.as_map().map_or_else(|| value.deep_copy(), |map| copy_map(map, nulls).into())
}

fn copy_map(map: &Map, nulls: Nulls) -> Map {
    let mut entries = map.borrow().clone();
    entries.retain(&mut |value| {
        if matches!(value, Value::Map(_) | Value::List(_)) {
            *value = copy(value, nulls);
        }
        nulls != Nulls::Delete || !value.is_nil()
    });
    entries.into()
}
