//! Generates RSA keys on several threads.
//!
//! A random source gives the same key on any number of threads, and the same as `rsa::PrivateKey::new` gives. That
//! must not change, because users' `--seed` depends on it.

use std::sync::{Mutex, PoisonError};

use crypto_bigint::{BitOps, BoxedUint, RandomBits};
use crypto_primes::{Flavor, is_prime};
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
        let primes = [(); 2].map(|()| prime(random, bits / 2, threads));
        // This fails for the few pairs that do not fit the exponent.
        if let Ok(key) = rsa::PrivateKey::from_primes(primes.into(), PUBLIC_EXPONENT.into()) {
            return key;
        }
    }
}

fn prime(random: &mut impl CryptoRng, bits: u32, threads: Threads) -> BoxedUint {
    loop {
        let mut start = BoxedUint::random_bits(random, bits);
        // With their top two bits set, two primes have a product of twice their length.
        [0, bits - 2, bits - 1].into_iter().for_each(|bit| start.set_bit_vartime(bit, true));
        if let Some(prime) = first_prime(&mut sieve::candidates(start), threads) {
            return prime;
        }
    }
}

/// In ascending order.
type Candidates<'a> = &'a mut (dyn Iterator<Item = BoxedUint> + Send);

struct Search<'a> {
    candidates: Candidates<'a>,
    smallest_prime: Option<BoxedUint>,
}

/// When one thread finds a prime, the others finish the candidates that they have, which may be smaller.
fn first_prime(candidates: Candidates, threads: Threads) -> Option<BoxedUint> {
    let search = Mutex::new(Search { candidates, smallest_prime: None });
    let lock = || search.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || Some(lock()).filter(|it| it.smallest_prime.is_none())?.candidates.next();
    threads(&|| {
        if let Some(prime) = std::iter::from_fn(next).find(|it| is_prime(Flavor::Any, it)) {
            let smallest = &mut lock().smallest_prime;
            *smallest = smallest.take().into_iter().chain([prime]).min();
        }
    });
    lock().smallest_prime.take()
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
