//! Lists the candidates for a large prime.
//!
//! The sieve of `crypto_primes` stops at a factor of 2^14, and so leaves a fifth more candidates to test.

use std::iter;
use std::sync::LazyLock;

use crypto_bigint::{BoxedUint, CheckedAdd, Limb, NonZero};

/// Beyond this, the divisions take longer than the tests that they save.
const MAX_FACTOR: usize = 1 << 17;

/// How many numbers are sieved at once. The next prime is almost always among the first so many.
const WINDOW: usize = 1 << 13;

static FACTORS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut is_prime = vec![true; MAX_FACTOR];
    for factor in 2..=MAX_FACTOR.isqrt() {
        if is_prime[factor] {
            (factor * factor..MAX_FACTOR).step_by(factor).for_each(|it| is_prime[it] = false);
        }
    }
    (2..MAX_FACTOR).filter(|it| is_prime[*it]).map(|it| it as u32).collect()
});

/// The numbers from `start` on that have no small factor, up to the largest that its precision allows.
pub(crate) fn candidates(start: BoxedUint) -> impl Iterator<Item = BoxedUint> {
    let windows = iter::successors(Some(start), |start| plus(start, WINDOW));
    windows.flat_map(|start| {
        let has_factor = sieve(&start);
        (0..WINDOW).filter(move |at| !has_factor[*at]).map_while(move |at| plus(&start, at))
    })
}

fn plus(number: &BoxedUint, offset: usize) -> Option<BoxedUint> {
    number.checked_add(&BoxedUint::from(offset as u32)).into_option()
}

/// Whether each number of the window has a small factor.
fn sieve(start: &BoxedUint) -> Vec<bool> {
    let mut has_factor = vec![false; WINDOW];
    // One long division serves as many factors as fit a word.
    for factors in FACTORS.chunks((Limb::BITS / MAX_FACTOR.ilog2()) as usize) {
        let factors = factors.iter().map(|factor| Limb::from(*factor).0);
        let Some(product) = NonZero::new(Limb(factors.clone().product())).into_option() else {
            continue;
        };
        let remainder = start.rem_limb(product).0;
        for factor in factors {
            let first = ((factor - remainder % factor) % factor) as usize;
            (first..WINDOW).step_by(factor as usize).for_each(|at| has_factor[at] = true);
        }
    }
    has_factor
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_numbers_without_a_small_factor_remain_up_to_the_largest() {
        let start = u64::MAX - (WINDOW + 500) as u64;
        let is_candidate =
            |it: &u64| !FACTORS.iter().any(|factor| it.is_multiple_of((*factor).into()));
        let expected: Vec<_> =
            (start..=u64::MAX).filter(is_candidate).map(BoxedUint::from).collect();
        assert_eq!(Vec::from_iter(candidates(start.into())), expected);
        assert_eq!(FACTORS.len(), 12_251);
    }
}
