//! PEM, private keys, X.509 certificates and signing requests, for Sprig's functions, `towline pki` and `towline check`.
//!
//! The caller supplies the time and the random source, so the same input always produces the same bytes.
//! Certificate chains are not validated here.

mod certificate;
mod der;
mod dsa_key;
mod issue;
mod key;
mod name;
pub mod pem;
mod request;
mod rsa_key;
mod sieve;
#[cfg(test)]
mod tests;
mod verify;

use std::fmt;

pub use certificate::Certificate;
pub use dsa_key::generate_dsa_pem;
pub use issue::{CertificateParams, Extension, KeyUsage};
pub use key::{PrivateKey, PublicKey};
pub use name::{AltName, Name};
pub use request::signing_request;
pub use rsa_key::Threads;

/// A failure to parse, encode or sign. The message never includes key material.
#[derive(Clone, Debug)]
pub struct Error(String);

impl Error {
    fn key(cause: impl fmt::Display) -> Self {
        Self(format!("cannot use the key: {cause}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;
