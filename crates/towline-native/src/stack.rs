//! A stack large enough for the 1,000 nested includes that Helm allows.

use std::hint::black_box;

use towline_diagnostic::{Diagnostic, Result};

/// The stack size for rendering users' charts. Only the pages that are touched use memory.
pub const STACK_BYTES: usize = 64 << 20;

/// Runs `work` on this thread, with a new stack of [`STACK_BYTES`]. That is quicker than starting a thread.
pub fn on_large_stack<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // `grow` would panic if the stack and its guard pages do not fit.
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(STACK_BYTES + (1 << 20)).map_err(|_| {
        Diagnostic::error(format!("cannot reserve {} MiB for the stack", STACK_BYTES >> 20))
            .with_help("raise the limit on virtual memory, `ulimit -v`")
    })?;
    drop(black_box(trial));
    stacker::grow(STACK_BYTES, work)
}
