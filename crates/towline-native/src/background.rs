//! A second core for a command that is over in milliseconds.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock};
use std::thread;

use crate::STACK_BYTES;

type Work = Box<dyn FnOnce() + Send>;

/// A thread that does work ahead of the caller.
pub struct Background(Sender<Work>);

impl Background {
    /// Starts the thread. Call this early, so that it is ready when the work is.
    pub fn start() -> Self {
        let (sender, receiver) = mpsc::channel::<Work>();
        let leave_this_core = core_avoider();
        let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            leave_this_core();
            receiver.into_iter().for_each(|work| work());
        });
        // If the thread was queued on this core, it must run in order to leave.
        thread::yield_now();
        Self(sender)
    }

    /// Queues work. It never runs if the thread could not be started, or if the process exits first.
    pub fn run(&self, work: impl FnOnce() + Send + 'static) {
        let _ = self.0.send(Box::new(work));
    }

    /// Queues work, and returns a function for its result. That does the work itself if the thread has not begun it.
    pub fn compute<T: Clone + Send + Sync + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> impl FnOnce() -> T {
        let result = Arc::new(LazyLock::new(work));
        let shared = Arc::clone(&result);
        self.run(move || _ = LazyLock::force(&shared));
        move || T::clone(&result)
    }
}

/// Returns a function that moves the thread that calls it off the current core, if there is another.
///
/// Linux can keep the threads of a young process on one core for milliseconds, especially in a virtual machine.
#[cfg(target_os = "linux")]
fn core_avoider() -> impl FnOnce() {
    use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};
    let core = sched_getcpu();
    move || {
        if let Ok(mut cores) = sched_getaffinity(None) {
            cores.unset(core);
            let _ = sched_setaffinity(None, &cores);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn core_avoider() -> impl FnOnce() {
    || {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queued_work_runs_in_order_on_another_thread_even_after_a_drop() {
        let (background, (sender, receiver)) = (Background::start(), mpsc::channel());
        for (index, sender) in [sender.clone(), sender].into_iter().enumerate() {
            background.run(move || sender.send((index, thread::current().id())).unwrap());
        }
        drop(background);
        let (order, threads): (Vec<_>, Vec<_>) = receiver.into_iter().unzip();
        assert_eq!(order, [0, 1]);
        assert!(!threads.contains(&thread::current().id()));
    }

    #[test]
    fn a_result_does_not_wait_for_earlier_work() {
        let (background, (_sender, receiver)) = (Background::start(), mpsc::channel::<()>());
        background.run(move || _ = receiver.recv());
        assert_eq!(background.compute(|| thread::current().id())(), thread::current().id());
    }
}
