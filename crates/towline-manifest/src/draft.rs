//! An object's next value, and the notes that let a change be taken back from the object alone.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use towline_diagnostic::{Diagnostic, Result};

use crate::Object;

/// The format of the records in annotations. Users store them, so each version must stay readable.
const RECORD_VERSION: u64 = 1;

const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];

/// What was null or empty before something was put into it, by path. All else that falls empty was absent.
type Blanks = BTreeMap<String, Value>;

/// An object that is being changed. In a path, a step into a list is the `name` of an item.
#[derive(Clone, Debug)]
pub struct Draft<'a> {
    pub object: &'a Object,
    pub value: Value,
    blanks: Blanks,
}

impl<'a> Draft<'a> {
    pub fn of(object: &'a Object) -> Self {
        Self { object, value: object.node().to_json(), blanks: Blanks::new() }
    }

    /// Null where there is nothing.
    pub fn get(&self, path: &[&str]) -> &Value {
        let found = path.iter().try_fold(&self.value, |value, step| match value {
            Value::Array(items) => items.iter().rfind(|item| item["name"] == *step),
            other => other.get(step),
        });
        found.unwrap_or(&Value::Null)
    }

    pub fn get_mut(&mut self, path: &[&str]) -> Option<&mut Value> {
        path.iter().try_fold(&mut self.value, |value, step| step_into(value, step))
    }

    /// The map at a path, made if need be.
    pub fn map(&mut self, path: &[&str]) -> Result<&mut Map<String, Value>> {
        let object = self.object;
        self.make(path, json!({}))
            .and_then(Value::as_object_mut)
            .ok_or_else(|| wrong_type(object, path, "a map"))
    }

    /// The list at a path, made if need be.
    pub fn list(&mut self, path: &[&str]) -> Result<&mut Vec<Value>> {
        let object = self.object;
        self.make(path, json!([]))
            .and_then(Value::as_array_mut)
            .ok_or_else(|| wrong_type(object, path, "a list"))
    }

    fn make(&mut self, path: &[&str], empty: Value) -> Option<&mut Value> {
        let mut value = &mut self.value;
        for (depth, step) in path.iter().enumerate() {
            if let Some(blank) = value.get(step).filter(|inner| is_blank(inner)) {
                self.blanks.entry(path[..=depth].join("/")).or_insert_with(|| blank.clone());
            }
            if value.is_null() {
                *value = json!({});
            }
            if let Some(map) = value.as_object_mut() {
                map.entry(*step).or_insert(Value::Null);
            }
            value = step_into(value, step)?;
        }
        if value.is_null() {
            *value = empty;
        }
        Some(value)
    }

    /// Sets a key of the map at a path.
    pub fn set(&mut self, path: &[&str], key: &str, value: Value) -> Result<()> {
        if self.map(path)?.insert(key.to_owned(), value) == Some(Value::Null) {
            self.blanks.insert([path, &[key]].concat().join("/"), Value::Null);
        }
        Ok(())
    }

    /// Removes a key, and what falls empty around it.
    pub fn remove(&mut self, path: &[&str], key: &str) {
        let path = [path, &[key]].concat();
        if let Some(value) = self.get_mut(&path) {
            *value = Value::Null;
            self.prune(&path);
        }
    }

    /// Removes items of a list, and what falls empty around them.
    pub fn remove_items(&mut self, path: &[&str], mut is_unwanted: impl FnMut(&Value) -> bool) {
        if let Some(items) =
            self.get_mut(path).and_then(Value::as_array_mut).filter(|items| !items.is_empty())
        {
            items.retain(|item| !is_unwanted(item));
            self.prune(path);
        }
    }

    fn prune(&mut self, mut path: &[&str]) {
        while let Some((key, parent)) = path.split_last().filter(|_| is_blank(self.get(path))) {
            let blank = self.blanks.get(&path.join("/")).cloned();
            let Some(map) = self.get_mut(parent).and_then(Value::as_object_mut) else { return };
            match blank {
                Some(blank) => return drop(map.insert((*key).to_owned(), blank)),
                None => drop(map.shift_remove(*key)),
            }
            path = parent;
        }
    }

    pub fn annotate(&mut self, key: &str, text: String) -> Result<()> {
        self.set(&ANNOTATIONS, key, text.into())
    }

    pub fn remove_annotation(&mut self, key: &str) {
        self.remove(&ANNOTATIONS, key);
    }

    /// Stores a record in an annotation, with the blanks that were filled so far: so it comes last.
    pub fn write_record(&mut self, key: &str, record: &impl Serialize) -> Result<()> {
        self.map(&ANNOTATIONS)?;
        let mut fields = Map::from_iter([("version".to_owned(), RECORD_VERSION.into())]);
        if let Value::Object(own) = json!(record) {
            fields.extend(own);
        }
        if !self.blanks.is_empty() {
            fields.insert("blanks".to_owned(), json!(self.blanks));
        }
        self.annotate(key, Value::Object(fields).to_string())
    }

    /// The record in an annotation. From then on, what falls empty becomes again what it was before that record.
    pub fn read_record<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let Some(node) = self.object.at(&["metadata", "annotations", key]) else { return Ok(None) };
        let damaged = |cause: serde_json::Error| {
            Diagnostic::error(format!("the annotation {key} of {} is damaged", self.object))
                .at(&node.place, cause.to_string())
                .with_help(
                    "put it back as towline wrote it, or undo the change by hand and remove it",
                )
        };
        let fields: Value =
            serde_json::from_str(node.as_str().unwrap_or_default()).map_err(damaged)?;
        if fields["version"].as_u64().is_some_and(|version| version > RECORD_VERSION) {
            return Err(Diagnostic::error(format!("a newer towline changed {}", self.object))
                .at(&node.place, format!("this one reads version {RECORD_VERSION}"))
                .with_help("upgrade towline"));
        }
        let blanks: Option<Blanks> =
            serde_json::from_value(fields["blanks"].clone()).map_err(damaged)?;
        let record = serde_json::from_value(fields).map_err(damaged)?;
        self.blanks.extend(blanks.into_iter().flatten().filter(|(_, blank)| is_blank(blank)));
        Ok(Some(record))
    }

    /// The change for [`crate::Manifests::rewrite`].
    pub fn finish(self) -> (&'a Object, Value) {
        (self.object, self.value)
    }
}

fn step_into<'v>(value: &'v mut Value, step: &str) -> Option<&'v mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().rfind(|item| item["name"] == step),
        other => other.get_mut(step),
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
        other => other.is_null(),
    }
}

fn wrong_type(object: &Object, path: &[&str], expected: &str) -> Diagnostic {
    let deepest = (1..=path.len()).rev().find_map(|depth| object.at(&path[..depth]));
    Diagnostic::error(format!("`{}` of {object} must be {expected}", path.join(".")))
        .at(deepest.map_or(object.place(), |node| &node.place), "Kubernetes would refuse this too")
        .with_help(format!("make it {expected}, or remove it"))
}
