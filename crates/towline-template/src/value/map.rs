use std::cell::{Cell, Ref, RefCell};
use std::hash::{Hash, Hasher};
use std::mem;
use std::rc::{Rc, Weak};

use super::memory::{Charge, release};
use super::{Entries, Str, Value};
use crate::Function;

/// The Go type of a [`Map`]. Its keys are always strings.
pub struct MapType {
    /// The type name, as `%T` prints it.
    pub name: &'static str,
    /// The type of its values.
    pub element: Element,
    /// The methods. Each receives the map as its first argument, and shadows a key of the same name.
    pub methods: &'static [Function],
}

impl MapType {
    /// `map[string]interface {}`.
    pub const ANY: &'static Self =
        &Self { name: "map[string]interface {}", element: Element::Any, methods: &[] };
    /// `map[string]string`.
    pub const STRINGS: &'static Self =
        &Self { name: "map[string]string", element: Element::String, methods: &[] };
}

/// The value type of a map. A missing key evaluates to its zero value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// `interface {}`.
    Any,
    /// `string`.
    String,
    /// `[]byte`.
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

/// A Go map, sorted by key. Clones share the same entries, so they all see every change.
#[derive(Clone)]
pub struct Map {
    shared: Rc<Shared>,
    of_type: &'static MapType,
}

struct Shared {
    entries: RefCell<Entries>,
    is_nil: bool,
    is_tracked: Cell<bool>,
    charge: Cell<Charge>,
}

fn footprint(entries: &Entries) -> Charge {
    /// The reference counts, and the allocator's own overhead.
    const OVERHEAD: usize = 64;
    Charge::new(size_of::<Shared>() + OVERHEAD + entries.bytes())
}

impl Map {
    /// Creates an empty `map[string]interface {}`.
    pub fn new() -> Self {
        Entries::default().into()
    }

    /// Creates a nil map, which is empty, but `null` in JSON and rejected by `set`.
    pub fn nil(of_type: &'static MapType) -> Self {
        Self::build(of_type, Entries::default(), true)
    }

    fn build(of_type: &'static MapType, entries: Entries, is_nil: bool) -> Self {
        let charge = Cell::new(footprint(&entries));
        let shared =
            Shared { entries: RefCell::new(entries), is_nil, is_tracked: Cell::new(false), charge };
        Self { shared: Rc::new(shared), of_type }
    }

    /// Returns the same map with another Go type.
    #[must_use]
    pub fn with_type(self, of_type: &'static MapType) -> Self {
        Self { shared: self.shared, of_type }
    }

    /// The map's Go type.
    pub fn of_type(&self) -> &'static MapType {
        self.of_type
    }

    /// Whether it is a nil map, as opposed to an empty one.
    pub fn is_nil(&self) -> bool {
        self.shared.is_nil
    }

    /// Whether both refer to the same underlying map.
    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.shared, &other.shared)
    }

    /// Identifies the underlying map, without keeping its entries alive.
    pub fn id(&self) -> MapId {
        MapId(Rc::downgrade(&self.shared))
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.borrow().len()
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the value of a key.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.lookup(&key.as_ref().into())
    }

    /// Like [`Self::get`], but faster if the key is already a [`Str`].
    #[inline]
    pub fn lookup(&self, key: &Str) -> Option<Value> {
        self.borrow().get(key).cloned()
    }

    /// Sets a key, and returns its previous value.
    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) -> Option<Value> {
        let (key, value) = (key.into(), value.into());
        let old = self.shared.entries.borrow_mut().insert(key, value);
        self.shared.charge.set(footprint(&self.borrow()));
        old
    }

    /// Removes a key, and returns its value.
    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.shared.entries.borrow_mut().remove(&key.as_ref().into())
    }

    /// Borrows the entries. The map must not be modified during the borrow.
    #[inline]
    pub fn borrow(&self) -> Ref<'_, Entries> {
        self.shared.entries.borrow()
    }

    /// Copies the entries, for a loop that may modify the map.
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
        let mut entries = self.borrow().clone();
        entries.retain(&mut |value| {
            if matches!(value, Value::Map(_) | Value::List(_)) {
                *value = value.deep_copy();
            }
            true
        });
        Self::build(self.of_type, entries, self.is_nil())
    }

    pub(super) fn is_unshared(&self) -> bool {
        Rc::strong_count(&self.shared) == 1
    }

    pub(super) fn take_values(&mut self) -> impl Iterator<Item = Value> {
        self.shared.entries.take().into_values()
    }
}

/// The identity of a [`Map`]. No later map gets the same one while it exists.
pub struct MapId(Weak<Shared>);

impl PartialEq for MapId {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Eq for MapId {}

impl Hash for MapId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}

/// Tracks maps that may be part of a reference cycle and would leak. Dropping this empties them.
#[derive(Default)]
pub(crate) struct Cycles(Vec<Weak<Shared>>);

impl Cycles {
    /// Like [`Map::insert`], for a value that may refer back to the map.
    pub(crate) fn insert(&mut self, map: &Map, key: Str, value: Value) {
        if matches!(value, Value::Map(_) | Value::List(_)) && !map.shared.is_tracked.replace(true) {
            if self.0.len() == self.0.capacity() {
                self.0.retain(|shared| shared.strong_count() > 0);
                self.0.reserve(self.0.len());
            }
            self.0.push(Rc::downgrade(&map.shared));
        }
        map.insert(key, value);
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        for shared in self.0.iter().filter_map(Weak::upgrade) {
            shared.is_tracked.set(false);
            release(shared.entries.take().into_values());
        }
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

impl From<Entries> for Map {
    fn from(mut entries: Entries) -> Self {
        entries.shrink_to_fit();
        Self::build(MapType::ANY, entries, false)
    }
}

impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    /// For a duplicate key, the last entry wins.
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Entries::from_iter(entries.into_iter().map(|(key, value)| (key.into(), value.into())))
            .into()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        release(mem::take(self.entries.get_mut()).into_values());
    }
}
