//! A stack large enough for the 1,000 nested includes that Helm allows.

use std::thread;

/// The stack size for rendering users' charts. Only the pages that are touched use memory.
pub const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on this thread, with a new stack of [`STACK_BYTES`]. That is quicker than starting a thread.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, work)
}

/// Starts work whose result nobody waits for, such as filling a cache. If no thread can be started, it does not run.
pub fn in_background(work: impl FnOnce() + Send + 'static) {
    let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
}
