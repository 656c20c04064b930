//! DSA key generation, as in FIPS 186-4 but without its verifiable seeds.
//!
//! A random source gives the same key as the `dsa` crate gives. That must not change, because users' `--seed` depends
//! on it. The crate's own sieve would add 22 kB to the Helm plugin's compressed module.

use std::iter;

use crypto_bigint::modular::{BoxedMontyForm, BoxedMontyParams};
use crypto_bigint::{BitOps, BoxedUint, NonZero, Odd, RandomBits, RandomMod, Resize};
use crypto_primes::{Flavor, is_prime};
use rand::CryptoRng;

use crate::der::sequence;
use crate::{pem, sieve};

/// How many values of `p` are tried with one `q`.
const ATTEMPTS: usize = 4096;

/// Generates a DSA key in OpenSSL's format. It is not a [`crate::PrivateKey`], because Go signs no certificate with DSA.
pub fn generate_dsa_pem(random: &mut impl CryptoRng) -> String {
    let numbers = generate(random, 2048, 256).map(|number| number.to_be_bytes());
    let der = sequence(|fields| {
        fields.next().write_u8(0);
        numbers.iter().for_each(|number| fields.next().write_bigint_bytes(number, true));
    });
    pem::encode("DSA PRIVATE KEY", &der)
}

/// Returns the parameters `p`, `q` and `g`, the public key `y` and the private key `x`.
fn generate(random: &mut impl CryptoRng, p_bits: u32, q_bits: u32) -> [BoxedUint; 5] {
    let (p, q) = loop {
        if let Some(primes) = primes(random, p_bits, q_bits) {
            break primes;
        }
    };
    let modulus = BoxedMontyParams::new_vartime(p.clone());
    let power = |base: &BoxedUint, exponent: &BoxedUint| {
        BoxedMontyForm::new(base.resize(p_bits), &modulus).pow(exponent).retrieve()
    };
    // This rounds down to (p - 1) / q.
    let cofactor = p.div_rem(&q).0;
    let mut base = 2_u32;
    let g = loop {
        match power(&base.into(), &cofactor) {
            g if g.is_one().into() => base += 1,
            g => break g,
        }
    };
    let x = loop {
        let x = BoxedUint::random_mod_vartime(random, &q);
        if x.is_nonzero().into() {
            break x;
        }
    };
    let y = power(&g, &x);
    [p.get(), q.get(), g, y, x]
}

/// Picks a prime `q`, and searches for a prime `p` such that `q` divides `p - 1`.
fn primes(
    random: &mut impl CryptoRng,
    p_bits: u32,
    q_bits: u32,
) -> Option<(Odd<BoxedUint>, NonZero<BoxedUint>)> {
    let mut start = BoxedUint::random_bits(random, q_bits);
    [0, q_bits - 1].into_iter().for_each(|bit| start.set_bit_vartime(bit, true));
    let q = sieve::candidates(start).find(|it| is_prime(Flavor::Any, it))?;
    let step = (&q).resize(p_bits).shl(1).to_nz().into_option()?;
    let p = iter::repeat_with(|| BoxedUint::random_bits(random, p_bits))
        .filter(|near| near.bit_width_vartime() == p_bits)
        .take(ATTEMPTS)
        .map(|near| &near - &near % &step + BoxedUint::one())
        .find(|it| is_prime(Flavor::Any, it))?;
    p.to_odd().into_option().zip(q.to_nz().into_option())
}

#[cfg(test)]
mod tests {
    use dsa::{Components, KeySize, SigningKey};
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha20Rng;

    use super::*;

    #[test]
    #[allow(deprecated, reason = "small keys are quick, and a snapshot has a large one")]
    fn a_seed_gives_the_key_of_the_dsa_crate() {
        for seed in 0..3 {
            let [mut ours, mut theirs] = [(); 2].map(|()| ChaCha20Rng::from_seed([seed; 32]));
            let size = KeySize::DSA_1024_160;
            let Ok(it) = Components::try_generate_from_rng_with_key_size(&mut theirs, size);
            let Ok(key) =
                SigningKey::try_generate_from_rng_with_components(&mut theirs, it.clone());
            let expected: [&BoxedUint; 5] =
                [it.p(), it.q(), it.g(), key.verifying_key().y(), key.x()];
            assert_eq!(generate(&mut ours, 1024, 160).each_ref(), expected);
            assert_eq!(ours.random::<u64>(), theirs.random::<u64>());
        }
    }
}
