//! Key files. New keys are ECDSA P-256; a cluster's CA may also use RSA or P-384.

use rand::CryptoRng;
use towline_diagnostic::{Diagnostic, Result};
use towline_x509::{Certificate, PrivateKey, pem};

/// A private key and the contents of its file, which a renewal leaves unchanged.
pub(super) struct Key {
    pub(super) private: PrivateKey,
    pub(super) pem: String,
}

/// A certificate and its private key.
pub(super) struct Pair {
    pub(super) certificate: Certificate,
    pub(super) key: Key,
    /// The CAs between it and a root, if someone else signed it.
    pub(super) intermediates: Vec<Certificate>,
}

impl Pair {
    pub(super) fn new(certificate: Certificate, key: Key) -> Self {
        Self { certificate, key, intermediates: Vec::new() }
    }

    /// Finds the certificate for `key` among those of a PEM file, in any order.
    pub(super) fn find(pem: &str, key: &Key) -> Option<Self> {
        let mut all = Vec::from_iter(Certificate::all_in(pem));
        let certificate = all.remove(all.iter().position(|it| it.matches_key(&key.private))?);
        all.retain(|other| other.is_ca && other.subject != other.issuer);
        Some(Self { certificate, key: Key::parse("", &key.pem).ok()?, intermediates: all })
    }

    /// The certificate, followed by its intermediates.
    pub(super) fn chain_pem(&self) -> String {
        [&self.certificate]
            .into_iter()
            .chain(&self.intermediates)
            .map(Certificate::to_pem)
            .collect()
    }
}

impl Key {
    pub(super) fn generate(random: &mut impl CryptoRng) -> Result<Self> {
        let private = PrivateKey::generate_p256(random);
        let pem = private.to_pkcs8_pem().map_err(|error| Diagnostic::error(error.to_string()))?;
        Ok(Self { private, pem })
    }

    /// Parses the first private key in a PEM file: PKCS #8, PKCS #1 or SEC 1.
    pub(super) fn parse(name: &str, text: &str) -> Result<Self> {
        let Some(block) = pem::private_keys(text).next() else {
            return Err(Diagnostic::error(format!("{name} contains no private key in PEM format"))
                .with_help("pass the file that starts with `-----BEGIN ... PRIVATE KEY-----`"));
        };
        if block.label.starts_with("ENCRYPTED") || text.contains("Proc-Type: 4,ENCRYPTED") {
            return Err(Diagnostic::error(format!("the key in {name} is encrypted"))
                .with_help("pass it decrypted, as in `--ca-key <(openssl pkey -in ca.key)`"));
        }
        match PrivateKey::from_der(&block.contents) {
            None | Some(PrivateKey::Ed25519(_)) => {
                let message = format!("the key in {name} is corrupt or of an unsupported type");
                Err(Diagnostic::error(message)
                    .with_help("use an RSA, ECDSA P-256 or ECDSA P-384 key"))
            }
            Some(private) => Ok(Self { private, pem: text.to_owned() }),
        }
    }
}
