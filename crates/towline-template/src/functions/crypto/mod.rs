//! Keys, certificates, password hashes and AES. All their randomness derives from the seed.

pub(super) mod certificates;
pub(super) mod cipher;
pub(super) mod passwords;
