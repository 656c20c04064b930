//! Spreads work over scoped threads, and keeps its order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, panic, thread};

use crate::STACK_BYTES;

/// The threads to run a parallel map on.
#[derive(Clone, Copy, Debug)]
pub struct Workers {
    /// The maximum number of threads, including the calling one.
    pub threads: usize,
    /// The stack size of each new thread.
    pub stack_bytes: usize,
}

impl Workers {
    /// One thread for each core, with enough stack to render a chart.
    pub fn on_all_cores() -> Self {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        Self { threads, stack_bytes: STACK_BYTES }
    }

    /// Threads with enough stack to load a chart or an index, but not to render.
    pub const fn for_parsing(threads: usize) -> Self {
        Self { threads, stack_bytes: 8 << 20 }
    }

    /// Calls `work` for each item, and returns the results in order.
    pub fn map<T: Sync, R: Send>(self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        self.map_init(items.len(), || (), |(), index| work(&items[index]))
    }

    /// Calls `work` for each index below `count`, and returns the results in order.
    ///
    /// Each thread calls `init` once, and passes that state to all its `work` calls.
    pub fn map_init<S, R: Send>(
        self,
        count: usize,
        init: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize) -> R + Sync,
    ) -> Vec<R> {
        Self::in_order(self.share(count, |indexes| {
            let mut state = init();
            indexes.map(|index| (index, work(&mut state, index))).collect()
        }))
    }

    /// Calls `work` once on each thread. All calls take the indexes below `count` from one queue.
    pub fn share<R: Send>(
        self,
        count: usize,
        work: impl Fn(&mut dyn Iterator<Item = usize>) -> R + Sync,
    ) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < count);
        let worker = || work(&mut iter::from_fn(take));
        thread::scope(|scope| {
            // If a thread cannot be started, the others do its share.
            let spawn = |_| {
                thread::Builder::new().stack_size(self.stack_bytes).spawn_scoped(scope, worker).ok()
            };
            let others: Vec<_> = (1..self.threads.min(count)).filter_map(spawn).collect();
            let join = |other: thread::ScopedJoinHandle<'_, R>| {
                other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
            };
            iter::once(worker()).chain(others.into_iter().map(join)).collect()
        })
    }

    /// Combines the numbered results of all threads.
    pub fn in_order<R>(shares: Vec<Vec<(usize, R)>>) -> Vec<R> {
        let mut results: Vec<_> = shares.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_in_order_and_each_thread_initialises_once() {
        let (workers, inits) = (Workers { threads: 6, stack_bytes: 1 << 20 }, AtomicUsize::new(0));
        let init = || inits.fetch_add(1, Ordering::Relaxed);
        assert_eq!(workers.map_init(100, init, |_, index| index), Vec::from_iter(0..100));
        assert_eq!(inits.into_inner(), workers.threads);
    }
}
