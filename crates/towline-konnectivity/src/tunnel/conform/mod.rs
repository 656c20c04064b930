//! Holds a document against its schema, with an error at each place that differs.
//!
//! What people type for a value is taken for it: a port in quotes, a word in another letter case, a number where
//! text is wanted. Null counts as absent, and a value that does not fit is marked by [`is_refused`].

mod unknown;
mod value;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Place, nearest};
use towline_yaml::{Data, Entry, Node, Scalar};
use unknown::{is_slip, unknown_field};
use value::{Misfit, REFUSED, coerce, found, misfit, strings, text};
pub(super) use value::{is_refused, text_of};

pub(super) fn conform(document: &mut Node, schema: &Value) -> Vec<Diagnostic> {
    let mut walk = Walk { errors: Vec::new() };
    let start =
        document.entries().first().map_or(&document.place, |first| &first.key_place).clone();
    walk.node(document, schema, "", &start);
    walk.errors
}

struct Walk {
    errors: Vec<Diagnostic>,
}

impl Walk {
    /// `owner` is the key that the node is the value of.
    fn node(&mut self, node: &mut Node, schema: &Value, path: &str, owner: &Place) {
        coerce(node, schema);
        if let Some(Misfit { wanted, help }) = misfit(node, schema) {
            let place = if node.entries().is_empty() { &node.place } else { owner };
            let error = Diagnostic::error(format!("{path} must be {wanted}"));
            self.errors.push(error.at(place, found(node)).with_help(help));
            node.data = Data::Scalar(REFUSED);
            return;
        }

        match &mut node.data {
            Data::List(items, _) if schema["items"].is_object() => {
                for (index, item) in items.iter_mut().enumerate() {
                    let place = item.place.clone();
                    self.node(item, &schema["items"], &format!("{path}[{index}]"), &place);
                }
            }
            Data::Map(entries, _) => {
                entries.iter_mut().for_each(respell_key);
                self.drop_repeats(entries);
                self.drop_unknown(entries, schema, path);
                self.entries(entries, schema, path);
                self.required(entries, schema, path, owner);
            }
            _ => {}
        }
    }

    /// A key that `<<` brings in is there to be overridden.
    fn drop_repeats(&mut self, entries: &mut Vec<Entry>) {
        let mut own = BTreeMap::new();
        for entry in entries.iter().filter(|entry| !entry.is_merged) {
            if let Some(earlier) = own.insert(&entry.key, &entry.key_place) {
                let error = Diagnostic::error(format!("`{}` is given twice", entry.key));
                let error = error.at(&entry.key_place, "again here").at(earlier, "first here");
                self.errors.push(error.with_help("keep one, or merge the two"));
            }
        }
        let mut seen = BTreeSet::new();
        entries.reverse();
        entries.retain(|entry| seen.insert(entry.key.clone()));
        entries.reverse();
    }

    fn drop_unknown(&mut self, entries: &mut Vec<Entry>, schema: &Value, path: &str) {
        let (Some(known), Some(false)) =
            (schema["properties"].as_object(), schema["additionalProperties"].as_bool())
        else {
            return;
        };
        let is_given = |name: &&str| entries.iter().any(|entry| entry.key == *name);
        let mut free: Vec<&str> =
            known.keys().map(String::as_str).filter(|n| !is_given(n)).collect();
        entries.retain_mut(|entry| {
            if known.contains_key(&entry.key) {
                return true;
            }
            let guess = nearest(&entry.key, known.keys().map(String::as_str));
            self.errors.push(unknown_field(entry, guess, schema, path));
            // A slip of the finger is read as the field meant, so that its absence causes no second error.
            let meant = guess.filter(|guess| free.contains(guess) && is_slip(&entry.key, guess));
            free.retain(|name| Some(*name) != meant);
            meant.map(|name| entry.key = name.to_owned()).is_some()
        });
    }

    fn entries(&mut self, entries: &mut [Entry], schema: &Value, path: &str) {
        for Entry { key, key_place, value, .. } in entries {
            let mut name = Node { data: text(key.clone()), place: key_place.clone() };
            if schema["propertyNames"].is_object() {
                self.node(
                    &mut name,
                    &schema["propertyNames"],
                    &format!("a key of {path}"),
                    key_place,
                );
            }
            let shape = schema["properties"].get(&*key).unwrap_or(&schema["additionalProperties"]);
            if shape.is_object() && !value.is_null() {
                self.node(value, shape, &join(path, key), key_place);
            }
        }
    }

    fn required(&mut self, entries: &[Entry], schema: &Value, path: &str, owner: &Place) {
        for name in strings(&schema["required"]) {
            if !entries.iter().any(|entry| entry.key == name && !entry.value.is_null()) {
                let field = &schema["properties"][name];
                let example = field["examples"].get(0).or(field["enum"].get(0));
                let example = example.map_or_else(|| "...".to_owned(), Value::to_string);
                let error = Diagnostic::error(format!("{} is required", join(path, name)));
                let flag = format!(", or --set {name}={}", example.trim_matches('"'));
                let help =
                    format!("add `{name}: {example}`{}", if path == "spec" { &flag } else { "" });
                self.errors.push(error.at(owner, "missing here").with_help(help));
            }
        }
    }
}

/// YAML makes `true` of the keys `on` and `y`, and `1.1` of `1.10`.
fn respell_key(entry: &mut Entry) {
    let written = entry.key_place.text();
    let is_text = |key: &str| matches!(Scalar::resolve(key), Scalar::Text(_) | Scalar::Null);
    if !is_text(&entry.key) && !is_text(written) {
        written.clone_into(&mut entry.key);
    }
}

/// Paths are shown as `--set` takes them: from `spec` on.
fn join(path: &str, key: &str) -> String {
    if path.is_empty() || path == "spec" { key.to_owned() } else { format!("{path}.{key}") }
}
