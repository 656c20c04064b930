//! Holds a document against its schema, with an error at each place that differs.
//!
//! What people type for a value is taken for it: a port in quotes, a word in another letter case, a number where
//! text is wanted. Null counts as absent, and a value that does not fit is marked by [`is_refused`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Place, nearest};
use towline_yaml::{Data, Entry, Node, Scalar};

pub(super) fn conform(document: &mut Node, schema: &Value) -> Vec<Diagnostic> {
    let mut walk = Walk { errors: Vec::new() };
    let start =
        document.entries().first().map_or(&document.place, |first| &first.key_place).clone();
    walk.node(document, schema, "", &start);
    walk.errors
}

/// What stands in the place of a refused value, so that no later check reports it again. No schema takes it.
const REFUSED: Scalar<'static> = Scalar::Float(f64::NAN);

pub(super) fn is_refused(node: &Node) -> bool {
    matches!(node.data, Data::Scalar(Scalar::Float(number)) if number.is_nan())
}

/// A scalar as it is written, so that `1.30` keeps its zero and `yes` stays a word.
pub(super) fn text_of(node: &Node) -> Option<String> {
    match &node.data {
        Data::Scalar(Scalar::Text(text)) => Some(text.to_string()),
        Data::Scalar(Scalar::Null) | Data::List(..) | Data::Map(..) => None,
        Data::Scalar(scalar) if Scalar::resolve(node.place.text()) == *scalar => {
            Some(node.place.text().to_owned())
        }
        Data::Scalar(_) => (!is_refused(node)).then(|| node.to_json().to_string()),
    }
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

/// Paths are shown as `--set` takes them: from `spec` on.
fn join(path: &str, key: &str) -> String {
    if path.is_empty() || path == "spec" { key.to_owned() } else { format!("{path}.{key}") }
}

fn is_slip(typed: &str, meant: &str) -> bool {
    typed.len().abs_diff(meant.len()) <= 1
}

fn unknown_field(entry: &Entry, guess: Option<&str>, schema: &Value, path: &str) -> Diagnostic {
    let key = entry.key.as_str();
    let spec = &super::json_schema()["properties"]["spec"];
    let elsewhere = home_of(key, spec, "spec").filter(|_| guess.is_none_or(|g| !is_slip(key, g)));
    let help = match (elsewhere, guess) {
        _ if path == "spec" && key == "spec" => "leave out `spec.`, where paths start".to_owned(),
        (Some(home), _) => format!("`{key}` belongs under `{home}`"),
        (None, Some(guess)) => format!("did you mean `{guess}`?"),
        (None, None) => {
            let known = schema["properties"].as_object().into_iter().flat_map(|map| map.keys());
            format!("the fields here are {}", known.cloned().collect::<Vec<_>>().join(", "))
        }
    };
    Diagnostic::error(format!("unknown field `{}`", join(path, key)))
        .at(&entry.key_place, "")
        .with_help(help)
}

/// The section that has a field of this name, for one that is indented wrongly.
fn home_of(key: &str, spec: &Value, path: &str) -> Option<String> {
    let sections = spec["properties"].as_object()?;
    if sections.contains_key(key) {
        return Some(path.to_owned());
    }
    let homes = sections.iter().filter(|(_, section)| section["properties"].get(key).is_some());
    let homes: Vec<String> = homes.map(|(name, _)| format!("{path}.{name}")).collect();
    (!homes.is_empty()).then(|| homes.join("` or `"))
}

fn text(text: String) -> Data {
    Data::Scalar(Scalar::Text(text.into()))
}

/// A keyword that is one string or a list of them.
fn strings(keyword: &Value) -> impl Iterator<Item = &str> {
    let items = keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice);
    items.iter().filter_map(Value::as_str)
}

fn takes(schema: &Value, wanted: &str) -> bool {
    strings(&schema["type"]).any(|name| name == wanted)
}

fn has_type(node: &Node, schema: &Value) -> bool {
    match node.data {
        Data::Map(..) => takes(schema, "object"),
        Data::List(..) => takes(schema, "array"),
        Data::Scalar(Scalar::Null) => false,
        Data::Scalar(Scalar::Bool(_)) => takes(schema, "boolean"),
        Data::Scalar(Scalar::Text(_)) => takes(schema, "string"),
        Data::Scalar(Scalar::Float(number)) => number.is_finite() && takes(schema, "number"),
        Data::Scalar(Scalar::Int(_) | Scalar::Uint(_)) => {
            takes(schema, "integer") || takes(schema, "number")
        }
    }
}

fn coerce(node: &mut Node, schema: &Value) {
    let Some(written) = text_of(node) else { return };
    let word = strings(&schema["enum"]).find(|word| word.eq_ignore_ascii_case(written.trim()));
    node.data = match (word, written.trim().parse(), written.to_lowercase().parse()) {
        (Some(word), ..) => text(word.to_owned()),
        (_, Ok(number), _) if takes(schema, "integer") => Data::Scalar(Scalar::Int(number)),
        (_, _, Ok(switch)) if takes(schema, "boolean") => Data::Scalar(Scalar::Bool(switch)),
        _ if takes(schema, "string") && !has_type(node, schema) => text(written),
        _ => return,
    };
}

struct Misfit {
    wanted: String,
    help: String,
}

fn misfit(node: &Node, schema: &Value) -> Option<Misfit> {
    let about = || schema["description"].as_str().unwrap_or("correct the value").to_owned();
    let must_be = |wanted: String| Some(Misfit { wanted, help: about() });
    let words: Vec<&str> = strings(&schema["enum"]).collect();
    if !words.is_empty() && !node.as_str().is_some_and(|word| words.contains(&word)) {
        let guess = node.as_str().and_then(|word| nearest(word, words.iter().copied()));
        let help = guess.map_or_else(about, |guess| format!("did you mean `{guess}`?"));
        let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty()).collect();
        return Some(Misfit { wanted: words.join(" or "), help });
    }
    if !has_type(node, schema) {
        let wanted = strings(&schema["type"]).filter_map(type_in_words).collect::<Vec<_>>();
        let help = match text_of(node) {
            Some(item) if takes(schema, "array") => {
                format!("write `[{item}]`, or `{{{item}}}` in --set")
            }
            _ => about(),
        };
        return Some(Misfit { wanted: wanted.join(" or "), help });
    }
    if let Some(text) = node.as_str() {
        let is_long = schema["maxLength"].as_u64().is_some_and(|most| text.len() as u64 > most);
        let fits = schema["pattern"].as_str().is_none_or(|pattern| matches(pattern, text));
        return match schema["patternErrorMessage"].as_str() {
            _ if is_long => must_be(format!("at most {} characters long", schema["maxLength"])),
            Some(wanted) if !fits => must_be(wanted.to_owned()),
            _ => None,
        };
    }
    let number = text_of(node).and_then(|_| node.to_json().as_f64())?;
    match (schema["minimum"].as_f64(), schema["maximum"].as_f64()) {
        (Some(low), Some(high)) if !(low..=high).contains(&number) => {
            must_be(format!("from {low} to {high}"))
        }
        (Some(low), None) if number < low => must_be(format!("{low} or more")),
        _ => None,
    }
}

fn type_in_words(name: &str) -> Option<&'static str> {
    Some(match name {
        "object" => "a map",
        "array" => "a list",
        "string" => "text",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
        _ => return None,
    })
}

fn found(node: &Node) -> &'static str {
    match node.data {
        Data::Map(..) => "this is a map",
        Data::List(..) => "this is a list",
        Data::Scalar(Scalar::Null) => "this is empty",
        Data::Scalar(_) => "",
    }
}

/// Each pattern of the schema is compiled once, when it is first needed.
fn matches(pattern: &str, text: &str) -> bool {
    type Patterns = BTreeMap<&'static str, OnceLock<Option<Regex>>>;
    fn collect(schema: &'static Value, patterns: &mut Patterns) {
        patterns.extend(schema["pattern"].as_str().map(|pattern| (pattern, OnceLock::new())));
        for inner in schema.as_object().into_iter().flat_map(|keywords| keywords.values()) {
            collect(inner, patterns);
        }
    }
    static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
        let mut patterns = Patterns::new();
        collect(super::json_schema(), &mut patterns);
        patterns
    });
    let compiled = PATTERNS.get(pattern).map(|slot| slot.get_or_init(|| Regex::new(pattern).ok()));
    compiled.and_then(Option::as_ref).is_some_and(|regex| regex.is_match(text))
}
