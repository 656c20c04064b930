//! The entries of `set`. Their paths are simpler than those of assertions: `a.b[0].c`, and `a.[b.c]` for a key with dots.

use towline_chart::PathSegment;
use towline_diagnostic::{Diagnostic, Place, Result};
use towline_yaml::Entry;

use crate::Value;
use crate::value::key_of;

/// As for `--set`.
const MAX_INDEX: usize = 65_536;
const MAX_SKIPPED: usize = 16 * MAX_INDEX;
/// As deep as YAML may nest.
const MAX_SEGMENTS: usize = 200;

/// One entry of `set`.
pub(crate) struct Assignment {
    pub(crate) place: Place,
    /// A bad path fails only the tests that use it.
    path: Result<Vec<PathSegment>>,
    value: Value,
}

impl Assignment {
    pub(super) fn read(entry: &Entry) -> Result<Self> {
        let (value, place) = (Value::from_node(&entry.value)?, entry.key_place.clone());
        let path = parse(&key_of(entry).text).map_err(|cause| {
            Diagnostic::error(format!("`{}` is not a valid path for `set`: {cause}", entry.key))
                .at(&place, "")
                .with_help("write a path like `ports[0].name`, or `annotations.[example.com/key]`")
        });
        Ok(Self { place, path, value })
    }

    /// Builds a map with the value at its path. `skipped` counts the null items before the indexes of one test.
    pub(crate) fn values(&self, skipped: &mut usize) -> Result<Value> {
        let path = self.path.as_ref().map_err(Clone::clone)?;
        for segment in path {
            *skipped += if let PathSegment::Index(index) = segment { *index } else { 0 };
        }
        if *skipped > MAX_SKIPPED {
            let message = format!("the indexes in `set` skip more than {MAX_SKIPPED} items");
            return Err(Diagnostic::error(message)
                .at(&self.place, "")
                .with_help("set the whole list instead"));
        }
        Ok(path.iter().rev().fold(self.value.clone(), nest))
    }
}

fn nest(value: Value, segment: &PathSegment) -> Value {
    match segment {
        PathSegment::Key(key) => Value::entry(key, value),
        PathSegment::Index(index) => {
            Value::List(std::iter::repeat_n(Value::Null, *index).chain([value]).collect())
        }
    }
}

fn parse(mut rest: &str) -> Result<Vec<PathSegment>, String> {
    if rest.contains([',', '{', '}', '=']) {
        return Err("it may not contain `,`, `{`, `}` or `=`".into());
    }
    let mut path = Vec::new();
    while path.len() < MAX_SEGMENTS {
        let key;
        (key, rest) = match rest.strip_prefix('[') {
            Some(inside) => in_brackets(inside)?,
            None if rest.is_empty() => return Err("a key is missing at its end".into()),
            None => rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())),
        };
        path.push(PathSegment::Key(key.to_owned()));
        while let Some(inside) = rest.strip_prefix('[').filter(|_| path.len() < MAX_SEGMENTS) {
            let index;
            (index, rest) = in_brackets(inside)?;
            let number = index.parse().ok().filter(|number| *number <= MAX_INDEX);
            path.push(PathSegment::Index(
                number.ok_or(format!("`{index}` is not an index from 0 to {MAX_INDEX}"))?,
            ));
        }
        if rest.is_empty() {
            return Ok(path);
        }
        rest = rest.strip_prefix('.').ok_or(format!("expected `.` before `{rest}`"))?;
    }
    Err(format!("it has more than {MAX_SEGMENTS} parts"))
}

fn in_brackets(text: &str) -> Result<(&str, &str), String> {
    text.split_once(']')
        .filter(|(inside, _)| !inside.contains('['))
        .ok_or("a `[` is not closed".into())
}
