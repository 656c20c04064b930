//! A cache of parsed or compiled sources.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::{Result, Str};

/// A hash map with a fixed hasher, which needs no random source.
pub(crate) type HashMap<K, V> = std::collections::HashMap<K, V, FixedState>;

/// Maps a source to what was built from it. When the cache is full, all entries are evicted.
pub(crate) struct Cache<T> {
    entries: RefCell<HashMap<Str, Rc<T>>>,
    bytes: Cell<usize>,
    max_bytes: usize,
}

impl<T> Cache<T> {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { entries: RefCell::default(), bytes: Cell::new(0), max_bytes }
    }

    /// Makes room for more entries, since growing hashes every source again.
    pub(crate) fn reserve(&self, count: usize) {
        self.entries.borrow_mut().reserve(count);
    }

    /// Calls `build` on a miss. It returns the entry and the size to count against the limit, and must not use
    /// this cache.
    pub(crate) fn get_or_build(
        &self,
        source: &Str,
        build: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Rc<T>> {
        let mut entries = self.entries.borrow_mut();
        // A source can be long, so it is hashed only once.
        let slot = match entries.entry(source.clone()) {
            Entry::Occupied(found) => return Ok(Rc::clone(found.get())),
            Entry::Vacant(slot) => slot,
        };
        let (entry, bytes) = build()?;
        let entry = Rc::clone(slot.insert(Rc::new(entry)));
        self.bytes.set(self.bytes.get() + bytes);
        if self.bytes.get() > self.max_bytes {
            entries.retain(|_, other| Rc::ptr_eq(other, &entry));
            self.bytes.set(bytes);
        }
        Ok(entry)
    }
}
