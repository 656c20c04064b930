//! Generates RSA keys on several threads.
//!
//! A random source gives the same key on any number of threads, and the same as `rsa::PrivateKey::new` gives. That
//! must not change, because users' `--seed` depends on it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crypto_bigint::{BitOps, BoxedUint, Odd, RandomBits};
use crypto_primes::hazmat::{AStarBase, LucasCheck, MillerRabin, lucas_test};
use rand::CryptoRng;

use crate::sieve;

const PUBLIC_EXPONENT: u64 = 65_537;

/// Calls a function once on each of the host's threads, and returns when all calls have.
pub type Threads = fn(&(dyn Fn() + Sync));

pub(crate) fn generate(
    random: &mut impl CryptoRng,
    bits: u32,
    threads: Threads,
) -> rsa::PrivateKey {
    loop {
        let searches = [(); 2].map(|()| Search::new(start(random, bits / 2)));
        let started = AtomicUsize::new(0);
        // Half of the threads begin with each prime, and then help with the other.
        threads(&|| {
            let first = started.fetch_add(1, Ordering::Relaxed) % 2;
            [first, 1 - first].into_iter().for_each(|index| searches[index].run());
        });
        let primes: Option<Vec<_>> = searches.iter().map(Search::prime).collect();
        // This fails for the few pairs that do not fit the exponent.
        if let Some(Ok(key)) =
            primes.map(|it| rsa::PrivateKey::from_primes(it, PUBLIC_EXPONENT.into()))
        {
            return key;
        }
    }
}

fn start(random: &mut impl CryptoRng, bits: u32) -> BoxedUint {
    let mut start = BoxedUint::random_bits(random, bits);
    // With their top two bits set, two primes have a product of twice their length.
    [0, bits - 2, bits - 1].into_iter().for_each(|bit| start.set_bit_vartime(bit, true));
    start
}

/// Finds the first prime from a start on, with the two halves of the Baillie-PSW test.
struct Search(Mutex<Progress>);

struct Progress {
    /// In ascending order. `None` once one has passed the first half, so that no thread tests larger ones in vain.
    candidates: Option<Box<dyn Iterator<Item = BoxedUint> + Send>>,
    smallest_prime: Option<BoxedUint>,
}

impl Search {
    fn new(start: BoxedUint) -> Self {
        let candidates = Box::new(sieve::candidates(start));
        Self(Mutex::new(Progress { candidates: Some(candidates), smallest_prime: None }))
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self) {
        let next = || self.progress().candidates.as_mut()?.next()?.to_odd().into_option();
        let passes =
            |it: &Odd<BoxedUint>| !MillerRabin::new(it.clone()).test_base_two().is_composite();
        let Some(likely) = std::iter::from_fn(next).find(passes) else { return };
        self.progress().candidates = None;
        if !lucas_test(likely.clone(), AStarBase, LucasCheck::Bpsw21).is_composite() {
            // Another thread may have had a smaller candidate.
            let smallest = &mut self.progress().smallest_prime;
            *smallest = smallest.take().into_iter().chain([likely.get()]).min();
        }
    }

    /// `None` only for a start that chance never picks: one before a pseudoprime, or after the last prime.
    fn prime(&self) -> Option<BoxedUint> {
        self.progress().smallest_prime.take()
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "the test is the host")]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha20Rng;

    use super::*;

    #[test]
    fn any_number_of_threads_gives_the_key_of_the_rsa_crate() {
        let one: Threads = |work| work();
        let eight: Threads =
            |work| std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
        for (seed, threads) in [one, eight, eight].into_iter().enumerate() {
            let [mut ours, mut theirs] = [(); 2].map(|()| ChaCha20Rng::from_seed([seed as u8; 32]));
            assert!(
                generate(&mut ours, 2048, threads)
                    == rsa::PrivateKey::new(&mut theirs, 2048).unwrap()
            );
            assert_eq!(ours.random::<u64>(), theirs.random::<u64>());
        }
    }
}
