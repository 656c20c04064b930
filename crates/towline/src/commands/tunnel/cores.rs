use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// That of a main thread, which the limits on nesting are made for.
const STACK_BYTES: usize = 8 << 20;

/// The results of `work` for each index below `count`, in order, made on all cores.
pub(super) fn on_all_cores<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes
            .take_while(|index| *index < count)
            .map(|index| (index, work(index)))
            .collect::<Vec<_>>()
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut results = thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let start =
            |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, take_turns).ok();
        let others: Vec<_> = (1..cores.min(count)).filter_map(start).collect();
        let mut results = take_turns();
        for other in others {
            results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
