//! The storage of a map.

use std::collections::BTreeMap;
use std::mem;

use super::{Str, Value};

/// Up to this many entries, inserting into a vector is as quick as inserting into a B-tree.
const MAX_FEW: usize = 128;

/// Keys and values, sorted by key.
///
/// Most maps have a few entries and are copied several times. A vector does that faster than a B-tree, and in a third
/// of the memory. At most one of the two fields is in use.
#[derive(Clone, Default)]
pub struct Entries {
    few: Vec<(Str, Value)>,
    many: BTreeMap<Str, Value>,
}

impl Entries {
    pub(crate) fn len(&self) -> usize {
        self.few.len() + self.many.len()
    }

    /// The memory that they take, apart from what they refer to. A B-tree's nodes are at least half full.
    pub(super) fn bytes(&self) -> usize {
        (self.few.capacity() + 2 * self.many.len()) * size_of::<(Str, Value)>()
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.few.shrink_to_fit();
    }

    /// The entries in order.
    pub fn iter(&self) -> impl Iterator<Item = (&Str, &Value)> {
        self.few.iter().map(|(key, value)| (key, value)).chain(&self.many)
    }

    /// The keys in order.
    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in the order of their keys.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.iter().map(|(_, value)| value)
    }

    /// The value of a key.
    #[inline]
    pub fn get(&self, key: &Str) -> Option<&Value> {
        // Most keys differ in length, which makes this quicker than a binary search.
        let found = self.few.iter().find(|(other, _)| other == key);
        found.map(|(_, value)| value).or_else(|| self.many.get(key))
    }

    /// Whether a key is present, even with a nil value.
    pub fn contains_key(&self, key: &Str) -> bool {
        self.get(key).is_some()
    }

    /// Keeps the entries for which `keep` returns true. It may change their values.
    pub fn retain(&mut self, keep: &mut dyn FnMut(&mut Value) -> bool) {
        self.few.retain_mut(|(_, value)| keep(value));
        self.many.retain(|_, value| keep(value));
    }

    pub(crate) fn insert(&mut self, key: Str, value: Value) -> Option<Value> {
        if self.few.len() == MAX_FEW {
            self.many.extend(mem::take(&mut self.few));
        }
        if !self.many.is_empty() {
            return self.many.insert(key, value);
        }
        match self.position(&key) {
            Ok(at) => return Some(mem::replace(&mut self.few[at].1, value)),
            Err(at) => self.few.insert(at, (key, value)),
        }
        None
    }

    pub(crate) fn remove(&mut self, key: &Str) -> Option<Value> {
        match self.position(key) {
            Ok(at) => Some(self.few.remove(at).1),
            Err(_) => self.many.remove(key),
        }
    }

    pub(super) fn into_values(self) -> impl Iterator<Item = Value> {
        self.few.into_iter().map(|(_, value)| value).chain(self.many.into_values())
    }

    #[inline]
    fn position(&self, key: &Str) -> Result<usize, usize> {
        self.few.binary_search_by(|(other, _)| other.cmp(key))
    }
}

impl FromIterator<(Str, Value)> for Entries {
    /// For a duplicate key, the last entry wins.
    fn from_iter<I: IntoIterator<Item = (Str, Value)>>(all: I) -> Self {
        let all = all.into_iter();
        let few = Vec::with_capacity(all.size_hint().0.min(MAX_FEW));
        let mut entries = Self { few, many: BTreeMap::new() };
        all.for_each(|(key, value)| _ = entries.insert(key, value));
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_sorted_map_while_it_grows_and_shrinks() {
        let (mut entries, mut expected) = (Entries::default(), BTreeMap::new());
        let number = |value: &Value| value.as_integer().unwrap();
        let count = 2 * MAX_FEW;
        for step in 0..6 * count {
            let key = Str::from((step * 37 % count).to_string());
            // Fill, replace and empty it, twice.
            let (old, expected_old) = match step / count % 3 {
                2 => (entries.remove(&key), expected.remove(&key)),
                _ => (
                    entries.insert(key.clone(), Value::Int(step as i64)),
                    expected.insert(key.clone(), step as i128),
                ),
            };
            assert_eq!(old.as_ref().map(number), expected_old);
            assert_eq!(entries.get(&key).map(number), expected.get(&key).copied());
            assert!(entries.keys().eq(expected.keys()) && entries.len() == expected.len());
        }
    }
}
