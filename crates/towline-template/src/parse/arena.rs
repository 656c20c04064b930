//! Stores all parts of one kind of a syntax tree in one allocation.

use std::marker::PhantomData;
use std::ops::Index;

/// The position of an item in an [`Arena`].
pub(crate) struct Id<T>(u32, PhantomData<fn() -> T>);

/// The positions of consecutive items in an [`Arena`].
pub(crate) struct Ids<T>(u32, u32, PhantomData<fn() -> T>);

impl<T> Ids<T> {
    pub(crate) const EMPTY: Self = Self(0, 0, PhantomData);

    #[inline]
    pub(crate) fn len(self) -> usize {
        (self.1 - self.0) as usize
    }

    pub(crate) fn is_empty(self) -> bool {
        self.len() == 0
    }
}

// Deriving these would require them of `T`.
impl<T> Copy for Id<T> {}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ids<T> {}

impl<T> Clone for Ids<T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Each item stands for at least one byte of a source, so its position fits 32 bits.
pub(crate) struct Arena<T>(Vec<T>);

impl<T> Arena<T> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    pub(super) fn push(&mut self, item: T) -> Id<T> {
        self.0.push(item);
        Id(self.0.len() as u32 - 1, PhantomData)
    }

    /// Moves the items from `first` on out of a stack.
    #[inline]
    pub(super) fn take(&mut self, stack: &mut Vec<T>, first: usize) -> Ids<T>
    where
        T: Copy,
    {
        let start = self.0.len() as u32;
        stack[first..].iter().for_each(|item| self.0.push(*item));
        stack.truncate(first);
        Ids(start, self.0.len() as u32, PhantomData)
    }

    /// Frees the spare capacity, and returns the remaining size in bytes.
    pub(super) fn shrink(&mut self) -> usize {
        self.0.shrink_to_fit();
        size_of_val(&self.0[..])
    }
}

impl<T> Index<Id<T>> for Arena<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id<T>) -> &T {
        &self.0[id.0 as usize]
    }
}

impl<T> Index<Ids<T>> for Arena<T> {
    type Output = [T];

    #[inline]
    fn index(&self, ids: Ids<T>) -> &[T] {
        &self.0[ids.0 as usize..ids.1 as usize]
    }
}
