//! A schema once it is read: the same shape, whichever draft it was written in.

use std::collections::BTreeMap;

use super::rule::{Pattern, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

impl Draft {
    pub(super) const NEWEST: Self = Self::V2020;

    /// The draft whose own schema has this address.
    pub(super) fn at(url: &str) -> Option<Self> {
        let path = url.trim_start_matches("http://").trim_start_matches("https://");
        match path.trim_end_matches('#').strip_prefix("json-schema.org/")? {
            "draft-04/schema" => Some(Self::V4),
            "draft-06/schema" => Some(Self::V6),
            "draft-07/schema" => Some(Self::V7),
            "draft/2019-09/schema" => Some(Self::V2019),
            "draft/2020-12/schema" | "schema" => Some(Self::V2020),
            _ => None,
        }
    }
}

/// A position in the list of all subschemas.
pub(super) type Id = usize;

#[derive(Default)]
pub(super) struct Subschema {
    /// The nearest subschema around it that has an address of its own, or itself.
    pub(super) resource: Id,
    /// For a resource: the dynamic anchors in it. `$recursiveAnchor` is the one without a name.
    pub(super) dynamic_anchors: BTreeMap<String, Id>,
    pub(super) rules: Vec<Rule>,

    pub(super) references: Vec<Reference>,
    pub(super) all_of: Vec<Id>,
    pub(super) any_of: Vec<Id>,
    pub(super) one_of: Vec<Id>,
    pub(super) not: Option<Id>,
    pub(super) condition: Option<Id>,
    pub(super) then: Option<Id>,
    pub(super) otherwise: Option<Id>,
    /// Each applies to a map that has its key.
    pub(super) dependents: Vec<(String, Id)>,

    pub(super) properties: BTreeMap<String, Id>,
    pub(super) pattern_properties: Vec<(Pattern, Id)>,
    pub(super) other_properties: Option<Id>,
    pub(super) unevaluated_properties: Option<Id>,
    pub(super) property_names: Option<Id>,

    pub(super) first_items: Vec<Id>,
    pub(super) other_items: Option<Id>,
    pub(super) unevaluated_items: Option<Id>,
    pub(super) contains: Option<Id>,
    pub(super) min_contains: Option<usize>,
    pub(super) max_contains: Option<usize>,
    /// Whether an item that `contains` matches counts as evaluated.
    pub(super) contains_evaluates: bool,
}

pub(super) struct Reference {
    pub(super) target: Id,
    /// The outermost resource on the way here that has this dynamic anchor takes the target's place.
    pub(super) dynamic_anchor: Option<String>,
}

impl Subschema {
    /// Those that it may apply, to the value or to a part of it.
    pub(super) fn applied(&self) -> Vec<Id> {
        let single = [
            self.not,
            self.condition,
            self.then,
            self.otherwise,
            self.other_properties,
            self.unevaluated_properties,
            self.property_names,
            self.other_items,
            self.unevaluated_items,
            self.contains,
        ];
        let mut all = [&self.all_of[..], &self.any_of, &self.one_of, &self.first_items].concat();
        all.extend(single.into_iter().flatten());
        all.extend(self.references.iter().map(|reference| reference.target));
        all.extend(self.dependents.iter().map(|(_, id)| id));
        all.extend(self.pattern_properties.iter().map(|(_, id)| id));
        all.extend(self.properties.values().chain(self.dynamic_anchors.values()));
        all
    }

    pub(super) fn allows_nothing(&self) -> bool {
        matches!(self.rules[..], [Rule::Never])
    }
}
