//! The user's values, which override a chart's defaults.

mod assign;
pub(crate) mod json;
mod layers;
mod snapshot;
pub(crate) mod yaml;

use std::sync::Arc;

pub use assign::Assignment;
use layers::Layer;
pub(crate) use layers::Locator;
use snapshot::Snapshot;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_template::{Map, Value};
use towline_yaml::{Node, ParseBudget, look_alike};

use crate::{HelmVersion, PathSegment};

/// A parsed values file, in the form that templates use.
#[derive(Default)]
pub(crate) struct ValuesFile {
    pub(crate) map: Map,
    layer: Option<Layer>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl ValuesFile {
    pub(crate) fn read(
        source: &Source,
        helm: HelmVersion,
        budget: &mut ParseBudget,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let map =
            yaml::read_values(source, helm, budget, &mut warnings).map_err(look_alike::explain)?;
        Ok(Self { map, layer: Some(Layer::File(source.clone(), helm)), warnings })
    }

    pub(crate) fn locator(&self) -> Locator {
        Locator::new(self.layer.as_slice())
    }
}

impl From<&ValuesFile> for Values {
    fn from(ValuesFile { map, layer, warnings }: &ValuesFile) -> Self {
        Self { root: snapshot(map), layers: layer.as_slice().to_vec(), warnings: warnings.clone() }
    }
}

/// The user's values, from `-f` and `--set`. Cheap to clone, and safe to share between threads.
#[derive(Clone, Debug, Default)]
pub struct Values {
    /// A map, or null if no values were added.
    root: Arc<Snapshot>,
    /// What it was merged from, in order.
    layers: Vec<Layer>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Values {
    /// Reads a user's values file. Several documents in it are merged.
    pub fn from_yaml(source: &Source) -> Result<Self> {
        Self::from_yaml_for(HelmVersion::default(), source)
    }

    /// Reads a user's values file as this version of Helm does.
    pub fn from_yaml_for(helm: HelmVersion, source: &Source) -> Result<Self> {
        let mut values = Self::from(&ValuesFile::read(source, helm, &mut ParseBudget::default())?);
        if !source.text().is_ascii() {
            let mut documents = Node::documents(source, 0..source.text().len()).flatten();
            values.warnings.extend(documents.find_map(|document| look_alike::warning(&document)));
        }
        Ok(values)
    }

    /// Reads JSON as if it were a values file. Anything but an object produces no values.
    pub fn from_json(json: &serde_json::Value) -> Self {
        let root = snapshot(&to_map(&json::to_value(json)));
        Self { layers: vec![Layer::Data(Arc::clone(&root))], root, ..Self::default() }
    }

    /// Returns a fresh copy that a render may mutate.
    pub(crate) fn to_map(&self) -> Map {
        to_map(&self.root.to_value())
    }

    /// Converts the values to a JSON object. Floats without a fraction become integers.
    pub fn to_json(&self) -> serde_json::Value {
        json::from_value(&self.to_map().into())
    }

    /// Applies other values over these, like a later `-f`: maps are merged, and everything else is replaced.
    pub fn merge(&mut self, other: &Self) {
        match (&*self.root, &*other.root) {
            (_, Snapshot::Null) => {}
            (Snapshot::Null, _) => self.root = Arc::clone(&other.root),
            (_, overrides) => Arc::make_mut(&mut self.root).merge(overrides),
        }
        self.layers.extend_from_slice(&other.layers);
        self.warnings.extend_from_slice(&other.warnings);
    }

    /// Applies one `--set` flag, or one of its variants. `flag` contains the flag's value.
    pub fn assign(&mut self, kind: Assignment<'_>, flag: &Source) -> Result<()> {
        let root = Arc::make_mut(&mut self.root);
        if matches!(root, Snapshot::Null) {
            *root = Snapshot::Map(Vec::new());
        }
        assign::apply(root, kind, flag, &mut self.layers)
    }

    /// Adds the first warnings about the values files to the error of a render, since they may be its cause.
    pub fn explain(&self, error: Diagnostic) -> Diagnostic {
        const MAX_NOTES: usize = 3;
        let note = |warning: &Diagnostic| {
            Some(format!("{}: {}", warning.labels().first()?.place, warning.message()))
        };
        self.warnings.iter().filter_map(note).take(MAX_NOTES).fold(error, Diagnostic::with_note)
    }

    pub(crate) fn locator(&self) -> Locator {
        Locator::new(&self.layers)
    }
}

/// The value at a path.
pub(crate) fn get(values: &Map, path: &[PathSegment]) -> Option<Value> {
    path.iter().try_fold(Value::from(values.clone()), |value, step| match step {
        PathSegment::Key(key) => value.as_map()?.get(key),
        PathSegment::Index(index) => value.as_list()?.get(*index).cloned(),
    })
}

fn snapshot(map: &Map) -> Arc<Snapshot> {
    Arc::new(Snapshot::of(&map.clone().into()))
}

/// Any value other than a map counts as an empty map.
fn to_map(value: &Value) -> Map {
    value.as_map().cloned().unwrap_or_default()
}

/// Modifies `base` and its nested maps in place, so they must not be shared.
fn merged(base: Map, overrides: &Map) -> Map {
    for (key, value) in overrides.borrow().iter() {
        match (base.lookup(key), value) {
            (Some(Value::Map(base)), Value::Map(overrides)) => _ = merged(base, overrides),
            _ => _ = base.insert(key.clone(), value.clone()),
        }
    }
    base
}
