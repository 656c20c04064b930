//! Room for the 1,000 nested includes that Helm allows, which a main thread does not have.

use std::{panic, thread};

use towline_diagnostic::{Diagnostic, Result};

/// What templates may use within [`on_large_stack`]. Only the pages that a render touches take memory.
pub(crate) const TEMPLATE_STACK_BYTES: usize = 32 << 20;

pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let spawned =
            thread::Builder::new().stack_size(2 * TEMPLATE_STACK_BYTES).spawn_scoped(scope, work);
        let thread = spawned
            .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}
