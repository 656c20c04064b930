//! How much memory values hold, and how they let go of it.

use std::cell::Cell;

use super::Value;

thread_local! {
    // Values are not `Send`, so each is counted in and out on the same thread.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Roughly the bytes that all living strings, lists and maps take.
pub(crate) fn held() -> usize {
    HELD.get()
}

/// Bytes that count towards [`held`] until this is dropped.
pub(crate) struct Charge(usize);

impl Charge {
    pub(crate) fn new(bytes: usize) -> Self {
        HELD.set(HELD.get() + bytes);
        Self(bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        HELD.set(HELD.get() - self.0);
    }
}

/// Drops values without recursion, since a loop can nest them deeper than any stack.
pub(super) fn release(values: impl Iterator<Item = Value>) {
    let is_last_owner = |value: &Value| match value {
        Value::List(list) => list.is_unshared(),
        Value::Map(map) => map.is_unshared(),
        _ => false,
    };
    let mut pending: Vec<Value> = values.filter(is_last_owner).collect();
    while let Some(mut value) = pending.pop() {
        match &mut value {
            Value::List(list) => pending.extend(list.take_items().filter(is_last_owner)),
            Value::Map(map) => pending.extend(map.take_values().filter(is_last_owner)),
            _ => {}
        }
    }
}
