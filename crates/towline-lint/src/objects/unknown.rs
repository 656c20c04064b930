//! Explains an unknown field: it is misspelt, misplaced, or from another version.

use towline_diagnostic::{Diagnostic, Place, Severity, nearest};
use towline_yaml::{Entry, Node};

use super::fields::{Walk, format_path, is_subschema_key};
use crate::api::{Field, Shape, Struct};
use crate::problem::{Blame, problem};
use crate::rules;

/// Searching more keys or fields than this, for each unknown key, would take too long.
const MAX_SEARCHED: usize = 512;

impl<'a> Walk<'a> {
    /// Returns the field that was probably meant.
    pub(super) fn unknown_field(
        &mut self,
        map: &Node,
        owner: &Place,
        entry: &Entry,
        fields: Struct<'a>,
    ) -> Option<&'a str> {
        let key = entry.key.as_str();
        let (names, siblings) = match fields.names() {
            names if names.len() > MAX_SEARCHED => (Vec::new(), &[][..]),
            names => (names, &map.entries()[..map.entries().len().min(MAX_SEARCHED)]),
        };
        let unused = names.iter().filter(|name| siblings.iter().all(|it| it.key != **name));
        let meant = nearest(key, unused.copied()).or_else(|| nearest(key, names.iter().copied()));
        let lifetime = fields.lifetime_of(key);
        let help = match (lifetime, self.right_place(key, fields, &names), meant) {
            _ if let ("Error", Some(cause)) = (key, entry.value.as_str()) => {
                format!(
                    "`fromYaml` and `fromJson` return this key for text that they cannot parse: {cause}"
                )
            }
            (Some(lifetime), ..) => match lifetime.since.filter(|it| *it > self.api.minor) {
                Some(since) => format!("Kubernetes before 1.{since} does not have it"),
                None => "this version of Kubernetes no longer has it".to_owned(),
            },
            (_, Some(place), _) => format!("it belongs {place}; check its indentation"),
            (_, _, Some(name)) => format!("did you mean `{name}`?"),
            _ => "remove it".to_owned(),
        };
        let within = if self.path.is_empty() { "this kind".into() } else { self.quoted_path() };
        let mut error = Diagnostic::error(format!("unknown field `{key}`"))
            .at(&entry.key_place, format!("not a field of {within}"))
            .with_help(help);
        if self.api.is_newer_than_table() && matches!(fields, Struct::BuiltIn { .. }) {
            error = super::newer_than_table(error);
        } else if self.keys().iter().any(|key| is_subschema_key(fields, key)) {
            error = error
                .with_severity(Severity::Warning)
                .with_note("the API server drops it silently");
        }
        let earlier = siblings.iter().take_while(|it| !std::ptr::eq(*it, entry));
        let previous = earlier.filter(|it| fields.field(&it.key).is_some()).last();
        let mut blame = Blame::Key;
        // A key and the block below it are level, which leaves the key empty.
        if let Some(empty) =
            previous.filter(|it| it.value.is_null() && self.can_hold(fields, &it.key, key))
        {
            blame = Blame::Indentation(empty.key_place.span().start);
            let is_key_too_deep =
                !self.path.is_empty() && empty.key_place.column() > owner.column() + 2;
            if is_key_too_deep {
                error = Diagnostic::new(
                    error.severity(),
                    format!("`{}` is level with its content", empty.key),
                )
                .at(&empty.key_place, format!("so its keys are read as fields of {within}"))
                .with_help("indent this line less");
            }
        }
        self.problems.push(problem(rules::UNKNOWN_FIELD, error, blame));
        meant
    }

    /// Where a field belongs, if it is one level too deep or too shallow.
    fn right_place(&self, key: &str, fields: Struct<'a>, names: &[&str]) -> Option<String> {
        if let Some((_, length)) =
            self.parents.iter().nth_back(1).filter(|it| it.0.names().contains(&key))
        {
            return Some(match format_path(&self.path[..*length]) {
                path if path.is_empty() => "at the top level".to_owned(),
                path => format!("in `{path}`"),
            });
        }
        let candidates = names.iter().filter(|name| self.has_inside(fields, name, key));
        let names: Vec<_> = candidates.map(|name| format!("`{name}`")).collect();
        (1..=3).contains(&names.len()).then(|| format!("under {}", names.join(" or ")))
    }

    fn can_hold(&self, fields: Struct<'a>, name: &str, key: &str) -> bool {
        let is_map = |field: Field<'a>| matches!(field.schema.shape(self.api), Shape::Map(_));
        fields.field(name).is_some_and(is_map) || self.has_inside(fields, name, key)
    }

    /// Whether the field `name` is a struct, or a list of structs, that has the field `key`.
    fn has_inside(&self, fields: Struct<'a>, name: &str, key: &str) -> bool {
        let mut shape = fields.field(name).map(|field| field.schema.shape(self.api));
        if let Some(Shape::List(item)) = shape {
            shape = Some(item.shape(self.api));
        }
        matches!(shape, Some(Shape::Struct(inner)) if inner.names().contains(&key))
    }
}
