//! One value against its schema: what it is taken for, and how it does not fit.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde_json::Value;
use towline_diagnostic::{Place, nearest};
use towline_template::go::regex::{self, Regex};
use towline_yaml::{Data, Node, Scalar};

use crate::tunnel::json_schema;

/// What stands in the place of a refused value, so that no later check reports it again. No schema takes it.
pub(super) const REFUSED: Scalar<'static> = Scalar::Float(f64::NAN);

pub(in crate::tunnel) fn is_refused(node: &Node) -> bool {
    matches!(node.data, Data::Scalar(Scalar::Float(number)) if number.is_nan())
}

/// A scalar as it is written, so that `1.30` keeps its zero and `yes` stays a word.
pub(in crate::tunnel) fn text_of(node: &Node) -> Option<String> {
    match &node.data {
        Data::Scalar(Scalar::Text(text)) => Some(text.to_string()),
        Data::Scalar(Scalar::Null) | Data::List(..) | Data::Map(..) => None,
        Data::Scalar(_) if is_refused(node) => None,
        Data::Scalar(scalar) => {
            let written = anchored_word(&node.place).unwrap_or(node.place.text());
            let is_it = Scalar::resolve(written) == *scalar;
            Some(if is_it { written.to_owned() } else { node.to_json().to_string() })
        }
    }
}

/// The word after the anchor, if the place is that of an alias.
fn anchored_word(alias: &Place) -> Option<&str> {
    let anchor = format!("&{} ", alias.text().strip_prefix('*')?);
    let (_, rest) = alias.source().text()[..alias.span().start].rsplit_once(&anchor)?;
    rest.trim_start().split(|c: char| c.is_whitespace() || ",]}".contains(c)).next()
}

pub(super) fn text(text: String) -> Data {
    Data::Scalar(Scalar::Text(text.into()))
}

/// A keyword that is one string or a list of them.
pub(super) fn strings(keyword: &Value) -> impl Iterator<Item = &str> {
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

pub(super) fn coerce(node: &mut Node, schema: &Value) {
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

pub(super) struct Misfit {
    pub wanted: String,
    pub help: String,
}

pub(super) fn misfit(node: &Node, schema: &Value) -> Option<Misfit> {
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

pub(super) fn found(node: &Node) -> &'static str {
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
        collect(json_schema(), &mut patterns);
        patterns
    });
    let compiled =
        PATTERNS.get(pattern).map(|slot| slot.get_or_init(|| regex::compile(pattern).ok()));
    compiled.and_then(Option::as_ref).is_some_and(|regex| regex.is_match(text))
}
