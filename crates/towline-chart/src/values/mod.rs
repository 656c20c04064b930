//! The values that a user lays over a chart's own.

mod assign;
pub(crate) mod json;
pub(crate) mod yaml;

pub use assign::Assignment;
use towline_diagnostic::{Diagnostic, Place, Result, Source};
use towline_template::{Map, Value};
use towline_yaml::{Node, Tally, look_alike};

use crate::Step;

/// What `-f` and `--set` amount to. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Values {
    /// Clones share it, so it is copied before any change.
    pub(crate) map: Map,
    /// The files that went into it, for pointing at a line.
    files: Vec<Source>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Values {
    /// Reads a user's values file. Several documents in it are merged.
    pub fn from_yaml(source: &Source) -> Result<Self> {
        let mut values = Self::read(source, &mut Tally::default()).map_err(look_alike::explain)?;
        if !source.text().is_ascii() {
            let documents = Node::documents(source, 0..source.text().len()).flatten();
            values
                .warnings
                .extend(documents.filter_map(|document| look_alike::warning(&document)).take(1));
        }
        Ok(values)
    }

    pub(crate) fn read(source: &Source, tally: &mut Tally) -> Result<Self> {
        let mut warnings = Vec::new();
        Ok(Self {
            map: yaml::read_values(source, tally, &mut warnings)?,
            files: vec![source.clone()],
            warnings,
        })
    }

    /// As if the JSON stood in a values file. Anything but an object gives no values.
    pub fn from_json(json: &serde_json::Value) -> Self {
        Self { map: json::to_value(json).as_map().cloned().unwrap_or_default(), ..Self::default() }
    }

    pub fn to_json(&self) -> serde_json::Value {
        json::from_value(&self.map.clone().into())
    }

    /// Lays other values over these, as a later `-f` does: maps are merged, and all else is replaced.
    pub fn merge(&mut self, other: &Self) {
        self.map = merged(&self.map, &other.map);
        self.files.extend_from_slice(&other.files);
        self.warnings.extend_from_slice(&other.warnings);
    }

    /// Applies one `--set` flag, or one of its kin. The source holds the flag's value.
    pub fn assign(&mut self, kind: Assignment<'_>, flag: &Source) -> Result<()> {
        self.map = assign::apply(&self.map, kind, flag)?;
        Ok(())
    }

    pub(crate) fn get(&self, path: &[Step]) -> Option<Value> {
        path.iter().try_fold(Value::from(self.map.clone()), |value, step| match step {
            Step::Key(key) => value.as_map()?.get(key),
            Step::Index(index) => value.as_list()?.get(*index).cloned(),
        })
    }

    /// Where a file wrote the value that is now at a path.
    pub(crate) fn place_of(&self, path: &[Step]) -> Option<Place> {
        let current = self.get(path)?;
        let documents =
            self.files.iter().flat_map(|file| towline_yaml::parse(file).unwrap_or_default());
        let (place, written) = documents.rev().find_map(|document| find(&document, path))?;
        // Otherwise a `--set` has replaced it.
        let is_current = current.as_map().is_some()
            || json::from_value(&json::to_value(&written)) == json::from_value(&current);
        is_current.then_some(place)
    }
}

fn find(document: &Node, path: &[Step]) -> Option<(Place, serde_json::Value)> {
    let (place, node) = path.iter().try_fold((None, document), |(_, node), step| match step {
        Step::Key(key) => node.entry(key).map(|entry| (Some(&entry.key_place), &entry.value)),
        Step::Index(index) => node.items().get(*index).map(|item| (Some(&item.place), item)),
    })?;
    Some((place?.clone(), node.to_json()))
}

/// A new map, which shares with `above` what it need not merge.
fn merged(below: &Map, above: &Map) -> Map {
    let result = below.deep_copy();
    lay_over(&result, above);
    result
}

/// Changes `below` and the maps inside it, which nothing else may hold.
fn lay_over(below: &Map, above: &Map) {
    for (key, value) in above.borrow().iter() {
        match (below.lookup(key), value) {
            (Some(Value::Map(below)), Value::Map(above)) => lay_over(&below, above),
            _ => _ = below.insert(key.clone(), value.clone()),
        }
    }
}
