//! Aligns the old and new members of a collection, to decide which are kept, removed and inserted.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::{Map, Value};

use super::layout::Member;
use super::render::NewMember;
use crate::Node;

/// The changes between two kept members.
#[derive(Default)]
pub(super) struct Gap<'v> {
    /// The indexes of the removed members. If the range is empty, its start is still the insertion point.
    pub removed: Range<usize>,
    pub inserted: Vec<NewMember<'v>>,
}

#[derive(Default)]
pub(super) struct Plan<'v> {
    /// The kept members, which may have changed: index, old value and new value.
    pub kept: Vec<(usize, &'v Value, &'v Value)>,
    pub gaps: Vec<Gap<'v>>,
}

impl<'v> Plan<'v> {
    fn gap_at(&mut self, index: usize) -> &mut Gap<'v> {
        if self.gaps.last().is_none_or(|gap| gap.removed.end != index) {
            self.gaps.push(Gap { removed: index..index, inserted: Vec::new() });
        }
        let last = self.gaps.len() - 1;
        &mut self.gaps[last]
    }

    pub(super) fn remove(&mut self, index: usize) {
        self.gap_at(index).removed.end += 1;
    }

    pub(super) fn insert_item(&mut self, index: usize, item: &'v Value) {
        self.gap_at(index).inserted.push((None, item));
    }

    /// Pairs unmatched items by position, and removes or inserts the rest.
    fn pair(&mut self, first: usize, old: &'v [Value], new: &'v [Value]) {
        self.kept.extend((first..).zip(old).zip(new).map(|((at, old), new)| (at, old, new)));
        (new.len()..old.len()).for_each(|at| self.remove(first + at));
        new.iter().skip(old.len()).for_each(|item| self.insert_item(first + old.len(), item));
    }
}

pub(super) fn lists<'v>(old: &'v [Value], new: &'v [Value]) -> Plan<'v> {
    let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let from_end = old[prefix..].iter().rev().zip(new[prefix..].iter().rev());
    let suffix = from_end.take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - suffix], &new[..new.len() - suffix]);
    let (mut plan, mut old_from, mut new_from) = (Plan::default(), prefix, prefix);
    let old_names: Vec<Option<String>> = old[prefix..].iter().map(name).collect();
    // Without this, a long list in which every item is renamed would be searched once for each item.
    let known: HashSet<&str> = old_names.iter().flatten().map(String::as_str).collect();
    for (new_at, item) in new.iter().enumerate().skip(prefix) {
        let found = match name(item) {
            Some(own) if !known.contains(&*own) => None,
            own @ Some(_) => old_names[old_from - prefix..].iter().position(|it| *it == own),
            None => old[old_from..].iter().position(|it| it == item),
        };
        let Some(offset) = found else { continue };
        let old_at = old_from + offset;
        plan.pair(old_from, &old[old_from..old_at], &new[new_from..new_at]);
        plan.kept.push((old_at, &old[old_at], item));
        (old_from, new_from) = (old_at + 1, new_at + 1);
    }
    plan.pair(old_from, &old[old_from..], &new[new_from..]);
    plan
}

/// What identifies a list item across an edit, if it has a kind or a name.
fn name(item: &Value) -> Option<String> {
    let (kind, name, object) = (&item["kind"], &item["name"], &item["metadata"]["name"]);
    let is_named = [kind, name, object].iter().any(|it| !it.is_null());
    is_named.then(|| format!("{kind} {name} {object}"))
}

/// Returns `None` if a key merged by `<<` must be removed. A new key is inserted after its predecessor in `new`.
pub(super) fn maps<'v>(
    node: &Node,
    written: &[Member],
    old: &'v Map<String, Value>,
    new: &'v Map<String, Value>,
) -> Option<Plan<'v>> {
    let merged = node.entries().iter().filter(|entry| entry.is_merged);
    let merged: HashMap<&str, &Node> = merged.map(|entry| (&*entry.key, &entry.value)).collect();
    if merged.keys().any(|key| !new.contains_key(*key)) {
        return None;
    }
    let is_overridden = |key: &str| node.entry(key).is_some_and(|entry| entry.is_merged);
    let last: HashMap<&str, usize> =
        written.iter().enumerate().filter_map(|(at, member)| Some((member.key?, at))).collect();
    let mut inserted: HashMap<usize, Vec<_>> = HashMap::new();
    // In Go's parser a later `<<` overrides an earlier key, so new keys go last in a map that has one.
    let mut position = if merged.is_empty() { 0 } else { written.len() };
    for (key, value) in new {
        match last.get(key.as_str()).filter(|_| merged.is_empty() || !is_overridden(key)) {
            Some(at) if merged.is_empty() => position = at + 1,
            None if old.get(key) != Some(value) => {
                inserted.entry(position).or_default().push((Some(key.as_str()), value))
            }
            _ => {}
        }
    }
    let mut plan = Plan::default();
    for index in 0..=written.len() {
        if let Some(members) = inserted.remove(&index) {
            plan.gap_at(index).inserted.extend(members);
        }
        let Some(key) = written.get(index).and_then(|member| member.key) else { continue };
        let merge_suffices = |new: &Value| {
            merged.get(key).is_some_and(|node| is_overridden(key) || node.to_json() == *new)
        };
        match (old.get(key), new.get(key)) {
            (Some(old), Some(new)) if old == new || last.get(key) != Some(&index) => {}
            (Some(old), Some(new)) if !merge_suffices(new) => plan.kept.push((index, old, new)),
            _ => plan.remove(index),
        }
    }
    Some(plan)
}
