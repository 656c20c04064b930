//! Parses `--set` and its variants: `a.b[0].c=value,d={x,y}`.

use serde::de::IgnoredAny;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_template::{List, Value};

use super::layers::Layer;
use super::snapshot::{Snapshot, position};
use crate::{HelmVersion, PathSegment};

/// Helm has the same two limits.
const MAX_INDEX: usize = 65_536;
const MAX_KEYS: usize = 31;

const MAX_INDEXES: usize = 32;

/// How many nulls one flag may add to pad lists up to its indexes.
const MAX_SKIPPED: usize = 4 * MAX_INDEX;

/// Which flag an assignment comes from.
#[derive(Clone, Copy)]
pub enum Assignment<'a> {
    /// `--set`: `true`, `false`, `null` and integers are converted to their types.
    Typed,
    /// `--set-string`
    Text,
    /// `--set-json`: `key=JSON` pairs, or one object if this version of Helm accepts that.
    Json(HelmVersion),
    /// `--set-file`, with the function that reads a path.
    File(&'a dyn Fn(&str) -> Result<Vec<u8>>),
    /// `--set-literal`: one assignment, with no escapes.
    Literal,
}

pub(super) fn apply(
    root: &mut Snapshot,
    kind: Assignment<'_>,
    flag: &Source,
    layers: &mut Vec<Layer>,
) -> Result<()> {
    let mut parser = Parser { kind, flag, rest: flag.text() };
    if let Assignment::Json(helm) = kind
        && flag.text().trim_start().starts_with('{')
    {
        if !helm.behaviour().sets_json_objects {
            let message = format!("in Helm {helm}, --set-json does not take a whole object");
            return Err(Diagnostic::error(message).with_help("write PATH=JSON for each key"));
        }
        let object = parser.json(flag.text().len())?;
        layers.push(Layer::File(flag.clone(), helm));
        root.merge(&Snapshot::of(&object));
        return Ok(());
    }
    let mut skipped = 0;
    while !parser.rest.is_empty() {
        let start = parser.offset();
        let Some(path) = parser.path()? else { break };
        let place = flag.place(start..parser.offset() - 1);
        let value = parser.value()?;
        skipped += skipped_items(root, &path);
        if skipped > MAX_SKIPPED {
            let message = format!("the indexes skip more than {MAX_SKIPPED} items");
            let help = "a list is filled with nulls up to an index; indexes start at 0";
            return Err(Diagnostic::error(message).at(&place, "").with_help(help));
        }
        set(root, &path, Snapshot::of(&value)).map_err(|(found, wanted)| {
            let message = format!("this path expects {wanted}, but found {found}");
            let help = "an earlier file or flag set that value; replace the entire value instead";
            Diagnostic::error(message).at(&place, "").with_help(help)
        })?;
        layers.push(Layer::Assignment(path, place));
    }
    Ok(())
}

/// How many nulls are needed to pad the lists on a path.
fn skipped_items(root: &Snapshot, path: &[PathSegment]) -> usize {
    let (mut current, mut skipped) = (Some(root), 0);
    for step in path {
        if let PathSegment::Index(index) = step {
            let length = if let Some(Snapshot::List(items)) = current { items.len() } else { 0 };
            skipped += index.saturating_sub(length);
        }
        current = current.and_then(|parent| parent.child(step));
    }
    skipped
}

/// Sets the value at a path, or returns the found and the expected type on a mismatch.
fn set(
    current: &mut Snapshot,
    path: &[PathSegment],
    value: Snapshot,
) -> Result<(), (&'static str, &'static str)> {
    let Some((step, rest)) = path.split_first() else {
        *current = value;
        return Ok(());
    };
    let needs_map = matches!(rest.first(), Some(PathSegment::Key(_)));
    let empty = if needs_map { Snapshot::Map(Vec::new()) } else { Snapshot::List(Vec::new()) };
    match (step, current) {
        (PathSegment::Key(key), Snapshot::Map(_)) if key.is_empty() => Ok(()),
        (PathSegment::Key(key), Snapshot::Map(entries)) => {
            let at = position(entries, key).unwrap_or_else(|at| {
                entries.insert(at, (key.as_bytes().into(), empty));
                at
            });
            set(&mut entries[at].1, rest, value)
        }
        (PathSegment::Index(index), Snapshot::List(items)) => {
            items.resize(items.len().max(index + 1), Snapshot::Null);
            let item = &mut items[*index];
            // A map replaces a list item of any other type. For the value of a key, that is an error.
            if matches!(item, Snapshot::Null) || needs_map && !matches!(item, Snapshot::Map(_)) {
                *item = empty;
            }
            set(item, rest, value)
        }
        (PathSegment::Key(_), other) => Err((describe(other), "a map")),
        (PathSegment::Index(_), other) => Err((describe(other), "a list")),
    }
}

fn describe(value: &Snapshot) -> &'static str {
    match value {
        Snapshot::Null => "null",
        Snapshot::List(_) => "a list",
        Snapshot::Map(_) => "a map",
        _ => "a scalar",
    }
}

struct Parser<'a> {
    kind: Assignment<'a>,
    flag: &'a Source,
    rest: &'a str,
}

impl Parser<'_> {
    /// Reads up to and including the `=`. None if the flag ends after a `.` or a `]`, which Helm allows.
    fn path(&mut self) -> Result<Option<Vec<PathSegment>>> {
        let (start, mut path) = (self.offset(), Vec::new());
        let stops: &[char] =
            if self.is_literal() { &['=', '[', '.'] } else { &['=', '[', '.', ','] };
        for _ in 0..MAX_KEYS {
            let (key, mut stop) = self.until(stops);
            match stop {
                None if key.is_empty() => return Ok(None),
                None | Some(',') => {
                    let help = "write `key=value`; escape a comma inside a value as `\\,`";
                    return Err(self.error(start, "a key has no value").with_help(help));
                }
                Some('=') if key.is_empty() && !path.is_empty() => {
                    return Err(self.error(start, "a key is missing after the last `.`"));
                }
                _ => path.push(PathSegment::Key(key)),
            }
            while stop == Some('[') {
                path.push(PathSegment::Index(self.index()?));
                let indexes = path.iter().filter(|step| matches!(step, PathSegment::Index(_)));
                if indexes.count() > MAX_INDEXES {
                    let message = format!("a path has more than {MAX_INDEXES} indexes");
                    return Err(self.error(start, &message));
                }
                let after = self.offset();
                let (stray, next) = self.until(&['=', '[', '.']);
                if !stray.is_empty() {
                    return Err(self.error(after, "only `=`, `.` or `[` may follow an index"));
                }
                stop = next;
            }
            if stop != Some('.') {
                return Ok(stop.map(|_| path));
            }
        }
        Err(self.error(start, &format!("a path has more than {MAX_KEYS} keys")))
    }

    fn index(&mut self) -> Result<usize> {
        let start = self.offset();
        let (digits, stop) = self.until(&[']']);
        digits.parse().ok().filter(|index| stop.is_some() && *index <= MAX_INDEX).ok_or_else(|| {
            let message = format!("an index must be a number from 0 to {MAX_INDEX}, in brackets");
            self.error(start, &message).with_help("escape a bracket inside a key as `\\[`")
        })
    }

    /// Reads up to and including the comma.
    fn value(&mut self) -> Result<Value> {
        match self.kind {
            Assignment::Literal => Ok(std::mem::take(&mut self.rest).into()),
            Assignment::Json(_) => {
                if self.skip_comma() {
                    return Ok(Value::Nil);
                }
                let mut stream =
                    serde_json::Deserializer::from_str(self.rest).into_iter::<IgnoredAny>();
                let is_valid = stream.next().is_some_and(|value| value.is_ok());
                let value =
                    self.json(if is_valid { stream.byte_offset() } else { self.rest.len() })?;
                self.skip_comma();
                Ok(value)
            }
            _ if self.rest.is_empty() => Ok("".into()),
            _ if self.rest.starts_with('{') => self.list(),
            _ => {
                let (text, _) = self.until(&[',']);
                self.scalar(text)
            }
        }
    }

    fn list(&mut self) -> Result<Value> {
        let (start, mut items) = (self.offset(), Vec::new());
        self.until(&['{']);
        loop {
            let (text, Some(stop)) = self.until(&[',', '}']) else {
                let help = "for a string that starts with `{`, use --set-literal";
                return Err(self.error(start, "a list has no closing `}`").with_help(help));
            };
            items.push(self.scalar(text)?);
            if stop == '}' {
                self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
                return Ok(List::new(items).into());
            }
        }
    }

    fn scalar(&self, text: String) -> Result<Value> {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        Ok(match self.kind {
            Assignment::File(read) => read(&text)?.into(),
            Assignment::Typed if is("true") || is("false") => Value::Bool(is("true")),
            Assignment::Typed if is("null") => Value::Nil,
            Assignment::Typed if is("0") || !text.starts_with('0') => {
                text.parse().map_or_else(|_| text.into(), Value::Int64)
            }
            _ => text.into(),
        })
    }

    fn json(&mut self, length: usize) -> Result<Value> {
        let (start, json) = (self.offset(), self.rest.get(..length).unwrap_or(self.rest));
        self.rest = &self.rest[json.len()..];
        // Decode with `serde_json` first for its depth limit, because Go's is far higher.
        let checked =
            serde_json::from_str::<serde_json::Value>(json).map_err(|error| error.to_string());
        let decode = |_| {
            towline_template::json::decode(json.as_bytes())
                .map_err(|error| error.message().to_owned())
        };
        checked.and_then(decode).map_err(|cause| {
            self.error(start, &format!("this is not valid JSON: {cause}"))
                .with_help("strings need double quotes, protected from the shell: 'key=\"text\"'")
        })
    }

    /// Whether the value ends here.
    fn skip_comma(&mut self) -> bool {
        let trimmed = self.rest.trim_start();
        self.rest = trimmed.strip_prefix(',').unwrap_or(trimmed);
        trimmed.is_empty() || trimmed.starts_with(',')
    }

    /// The unescaped text before the next stop, and that stop.
    fn until(&mut self, stops: &[char]) -> (String, Option<char>) {
        let (mut chars, mut text) = (self.rest.chars(), String::new());
        let stop = loop {
            match chars.next() {
                Some('\\') if !self.is_literal() => text.extend(chars.next()),
                Some(c) if !stops.contains(&c) => text.push(c),
                stop => break stop,
            }
        };
        self.rest = chars.as_str();
        (text, stop)
    }

    fn is_literal(&self) -> bool {
        matches!(self.kind, Assignment::Literal)
    }

    fn offset(&self) -> usize {
        self.flag.text().len() - self.rest.len()
    }

    fn error(&self, start: usize, message: &str) -> Diagnostic {
        Diagnostic::error(message).at(&self.flag.place(start..self.offset()), "")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Values;

    fn assigned(kind: Assignment<'_>, text: &str) -> Result<serde_json::Value> {
        let mut values = Values::default();
        values.assign(kind, &Source::new("--set", text)).map(|()| values.to_json())
    }

    #[test]
    fn paths_lists_escapes_and_types_read_as_in_helm() {
        assert_eq!(
            assigned(Assignment::Typed, r"a.b[1].c=1,d={x,TRUE},e\.f=a\,b,g=007,h=null,i=1.5,j=")
                .unwrap(),
            json!({"a": {"b": [null, {"c": 1}]}, "d": ["x", true], "e.f": "a,b", "g": "007",
                   "h": null, "i": "1.5", "j": ""})
        );
        assert_eq!(assigned(Assignment::Text, "a=1").unwrap(), json!({"a": "1"}));
        assert_eq!(assigned(Assignment::Literal, r"a=\,b=").unwrap(), json!({"a": r"\,b="}));
        let from_json = assigned(Assignment::Json(HelmVersion::default()), "a=[1,2] ,b=").unwrap();
        assert_eq!(from_json, json!({"a": [1, 2], "b": null}));
    }

    #[test]
    fn merging_and_assigning_leave_a_clone_unchanged() {
        let base = Values::from_json(&json!({"b": {"x": 1, "z": [1]}, "d": 1}));
        let mut values = base.clone();
        values.merge(&Values::from_json(&json!({"a": 1, "b": {"y": 2, "z": {"k": 1}}, "c": null})));
        values.merge(&Values::default());
        values.assign(Assignment::Typed, &Source::new("--set", "b.w=0,b.y=3")).unwrap();
        let b = json!({"w": 0, "x": 1, "y": 3, "z": {"k": 1}});
        assert_eq!(values.to_json(), json!({"a": 1, "b": b, "c": null, "d": 1}));
        assert_eq!(base.to_json(), json!({"b": {"x": 1, "z": [1]}, "d": 1}));
    }

    #[test]
    fn errors_point_at_the_invalid_part() {
        for (text, underlined) in [
            ("a=1,b", "b"),
            ("a[x]=1", "x]"),
            ("a[65537]=1", "65537]"),
            ("a={b", "{b"),
            ("a=1,a.b=2", "a.b"),
        ] {
            let error = assigned(Assignment::Typed, text).unwrap_err();
            assert_eq!(error.labels()[0].place.text(), underlined);
        }
    }
}
