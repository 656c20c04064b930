//! Keys, certificates, password hashes and AES. All their randomness follows from the seed.

pub(super) mod certificates;
pub(super) mod cipher;
mod key;
pub(super) mod passwords;
mod x509;

/// What an RSA key, a signature or a password hash counts for. Their true cost would allow only a
/// handful in a render, and this allows 250.
const SLOW_STEPS: usize = 400_000;
