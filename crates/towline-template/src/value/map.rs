use std::cell::{Cell, Ref, RefCell};
use std::collections::BTreeMap;
use std::mem;
use std::rc::{Rc, Weak};

use super::memory::{Charge, release};
use super::{Str, Value};
use crate::Function;

/// The Go type of a [`Map`]. Its keys are always strings.
pub struct MapType {
    /// As `%T` prints it.
    pub name: &'static str,
    pub element: Element,
    /// Each gets the map as its first argument. As in Go, a method hides a key of its name.
    pub methods: &'static [Function],
}

impl MapType {
    pub const ANY: &'static Self =
        &Self { name: "map[string]interface {}", element: Element::Any, methods: &[] };
    pub const STRINGS: &'static Self =
        &Self { name: "map[string]string", element: Element::String, methods: &[] };
}

/// What a map holds, which decides what a missing key gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Any,
    String,
    Bytes,
}

impl Element {
    pub(crate) fn zero(self) -> Value {
        match self {
            Self::Any => Value::Nil,
            Self::String => Value::String(Str::EMPTY),
            Self::Bytes => Value::bytes(Str::EMPTY),
        }
    }
}

/// A Go map, sorted by key. A clone is the same map: it sees every change.
#[derive(Clone)]
pub struct Map {
    shared: Rc<Entries>,
    of_type: &'static MapType,
}

struct Entries {
    tree: RefCell<BTreeMap<Str, Value>>,
    is_nil: bool,
    is_watched: Cell<bool>,
    charge: Cell<Charge>,
}

/// A B-tree's nodes have room for eleven entries, and are at least half full.
fn footprint(entries: usize) -> Charge {
    Charge::new((11 + 2 * entries) * size_of::<(Str, Value)>())
}

impl Map {
    /// An empty `map[string]interface {}`.
    pub fn new() -> Self {
        BTreeMap::new().into()
    }

    /// A nil map: empty, but `null` in JSON, and `set` refuses it.
    pub fn nil(of_type: &'static MapType) -> Self {
        Self::build(of_type, BTreeMap::new(), true)
    }

    fn build(of_type: &'static MapType, tree: BTreeMap<Str, Value>, is_nil: bool) -> Self {
        let charge = Cell::new(footprint(tree.len()));
        let entries =
            Entries { tree: RefCell::new(tree), is_nil, is_watched: Cell::new(false), charge };
        Self { shared: Rc::new(entries), of_type }
    }

    /// The same map, seen as another Go type.
    #[must_use]
    pub fn with_type(self, of_type: &'static MapType) -> Self {
        Self { shared: self.shared, of_type }
    }

    pub fn of_type(&self) -> &'static MapType {
        self.of_type
    }

    pub fn is_nil(&self) -> bool {
        self.shared.is_nil
    }

    /// Whether a change to one shows in the other.
    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.shared, &other.shared)
    }

    pub fn len(&self) -> usize {
        self.borrow().len()
    }

    pub fn is_empty(&self) -> bool {
        self.borrow().is_empty()
    }

    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.lookup(&key.as_ref().into())
    }

    /// As [`Self::get`], and faster.
    #[inline]
    pub fn lookup(&self, key: &Str) -> Option<Value> {
        self.borrow().get(key).cloned()
    }

    pub fn contains_key(&self, key: impl AsRef<[u8]>) -> bool {
        self.borrow().contains_key(key.as_ref())
    }

    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) -> Option<Value> {
        let (key, value) = (key.into(), value.into());
        let old = self.shared.tree.borrow_mut().insert(key, value);
        self.shared.charge.set(footprint(self.len()));
        old
    }

    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.shared.tree.borrow_mut().remove(key.as_ref())
    }

    /// The entries, without a copy. The map must not be changed while this is held.
    #[inline]
    pub fn borrow(&self) -> Ref<'_, BTreeMap<Str, Value>> {
        self.shared.tree.borrow()
    }

    /// The entries as they are now, for a loop that may change the map.
    pub fn entries(&self) -> Vec<(Str, Value)> {
        self.borrow().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// A new map of the same type, with the same values.
    #[must_use]
    pub fn shallow_copy(&self) -> Self {
        Self::build(self.of_type, self.borrow().clone(), self.is_nil())
    }

    /// A new map that shares no map with this one. See [`Value::deep_copy`].
    #[must_use]
    pub fn deep_copy(&self) -> Self {
        let mut tree = self.borrow().clone();
        for value in tree.values_mut() {
            if matches!(value, Value::Map(_) | Value::List(_)) {
                *value = value.deep_copy();
            }
        }
        Self::build(self.of_type, tree, self.is_nil())
    }

    pub(super) fn is_unshared(&self) -> bool {
        Rc::strong_count(&self.shared) == 1
    }

    pub(super) fn take_values(&mut self) -> impl Iterator<Item = Value> {
        self.shared.tree.take().into_values()
    }
}

/// The maps that may have come to hold themselves, and so would never be freed. Dropping this empties them.
#[derive(Default)]
pub(crate) struct Cycles(Vec<Weak<Entries>>);

impl Cycles {
    /// As [`Map::insert`], for a map that the value may lead back to.
    pub(crate) fn insert(&mut self, map: &Map, key: Str, value: Value) {
        if matches!(value, Value::Map(_) | Value::List(_)) && !map.shared.is_watched.replace(true) {
            if self.0.len() == self.0.capacity() {
                self.0.retain(|entries| entries.strong_count() > 0);
                self.0.reserve(self.0.len());
            }
            self.0.push(Rc::downgrade(&map.shared));
        }
        map.insert(key, value);
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        for entries in self.0.iter().filter_map(Weak::upgrade) {
            entries.is_watched.set(false);
            release(entries.tree.take().into_values());
        }
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

impl From<BTreeMap<Str, Value>> for Map {
    fn from(tree: BTreeMap<Str, Value>) -> Self {
        Self::build(MapType::ANY, tree, false)
    }
}

impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    /// Of two entries with one key, the later stays.
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut tree = BTreeMap::new();
        for (key, value) in entries {
            tree.insert(key.into(), value.into());
        }
        tree.into()
    }
}

impl Drop for Entries {
    fn drop(&mut self) {
        release(mem::take(self.tree.get_mut()).into_values());
    }
}
