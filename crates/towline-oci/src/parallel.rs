//! Runs transfers in parallel.

use std::sync::atomic::{AtomicBool, Ordering};

use towline_diagnostic::Result;
use towline_native::Workers;

const TRANSFERS: Workers = Workers { threads: 6, stack_bytes: 2 << 20 };

/// Maps items in parallel.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    TRANSFERS.map(items, work)
}

/// Maps items in parallel, and starts no more after the first error.
pub(crate) fn try_map<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let failed = AtomicBool::new(false);
    let attempt = |item: &T| {
        let result = (!failed.load(Ordering::Relaxed)).then(|| work(item))?;
        Some(result.inspect_err(|_| failed.store(true, Ordering::Relaxed)))
    };
    map(items, attempt).into_iter().flatten().collect()
}
