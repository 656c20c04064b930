//! A stack large enough for the 1,000 nested includes that Helm allows.

/// The stack size for rendering users' charts. Only the pages that are touched use memory.
pub const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on this thread, with a new stack of [`STACK_BYTES`]. That is quicker than starting a thread.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, work)
}
