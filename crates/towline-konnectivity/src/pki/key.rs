//! Private keys. Ours are P-256; a cluster's CA may also be RSA or P-384.

use p256::elliptic_curve::Generate;
use p256::pkcs8::{DecodePrivateKey, EncodePrivateKey};
use rand::CryptoRng;
use rcgen::{PublicKeyData, SignatureAlgorithm, SigningKey};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPublicKey};
use rsa::signature::{Keypair, SignatureEncoding, Signer, Verifier};
use towline_diagnostic::{Diagnostic, Result};

use super::pem;

pub(super) struct Key {
    private: Private,
    /// As it stands in a certificate's `subjectPublicKey`.
    public: Vec<u8>,
    pem: String,
}

enum Private {
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    Rsa(rsa::pkcs1v15::SigningKey<sha2::Sha256>),
}

impl Key {
    pub(super) fn generate(random: &mut impl CryptoRng) -> Result<Self> {
        let secret = p256::SecretKey::generate_from_rng(random);
        let der = secret
            .to_pkcs8_der()
            .map_err(|error| Diagnostic::error(format!("cannot encode a key: {error}")))?;
        Ok(Self::p256(secret, &pem::encode("PRIVATE KEY", der.as_bytes())))
    }

    /// Reads the first private key of a PEM file: PKCS #8, PKCS #1 or SEC 1.
    pub(super) fn parse(name: &str, text: &str) -> Result<Self> {
        let Some((label, der)) =
            pem::blocks(text).into_iter().find(|(label, _)| label.ends_with("PRIVATE KEY"))
        else {
            return Err(Diagnostic::error(format!("{name} holds no private key in PEM form"))
                .with_help("name the file that starts with `-----BEGIN ... PRIVATE KEY-----`"));
        };
        if label.starts_with("ENCRYPTED") || text.contains("Proc-Type: 4,ENCRYPTED") {
            return Err(Diagnostic::error(format!("the key in {name} is encrypted"))
                .with_help("pass it decrypted, as in `--ca-key <(openssl pkey -in ca.key)`"));
        }
        let p256 = || p256::SecretKey::from_der(&der).ok().map(|secret| Self::p256(secret, text));
        let p384 = || p384::SecretKey::from_der(&der).ok().map(|secret| Self::p384(secret, text));
        let rsa = || {
            rsa::PrivateKey::from_pkcs8_der(&der)
                .ok()
                .or_else(|| rsa::PrivateKey::from_pkcs1_der(&der).ok())
        };
        p256().or_else(p384).or_else(|| Self::rsa(rsa()?, text)).ok_or_else(|| {
            Diagnostic::error(format!(
                "the key in {name} is damaged, or of a kind that towline cannot sign with"
            ))
            .with_help("use an RSA, ECDSA P-256 or ECDSA P-384 key")
        })
    }

    fn p256(secret: p256::SecretKey, pem: &str) -> Self {
        let key = p256::ecdsa::SigningKey::from(secret);
        let public = key.verifying_key().to_sec1_point(false).as_bytes().to_vec();
        Self { private: Private::P256(key), public, pem: pem.to_owned() }
    }

    fn p384(secret: p384::SecretKey, pem: &str) -> Self {
        let key = p384::ecdsa::SigningKey::from(secret);
        let public = key.verifying_key().to_sec1_point(false).as_bytes().to_vec();
        Self { private: Private::P384(key), public, pem: pem.to_owned() }
    }

    fn rsa(key: rsa::PrivateKey, pem: &str) -> Option<Self> {
        let public = key.to_public_key().to_pkcs1_der().ok()?.into_vec();
        Some(Self {
            private: Private::Rsa(rsa::pkcs1v15::SigningKey::new(key)),
            public,
            pem: pem.to_owned(),
        })
    }

    pub(super) fn pem(&self) -> &str {
        &self.pem
    }

    /// Whether this key made the signature.
    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        match &self.private {
            Private::P256(key) => {
                verifies::<p256::ecdsa::DerSignature>(key.verifying_key(), message, signature)
            }
            Private::P384(key) => {
                verifies::<p384::ecdsa::DerSignature>(key.verifying_key(), message, signature)
            }
            Private::Rsa(key) => {
                verifies::<rsa::pkcs1v15::Signature>(&key.verifying_key(), message, signature)
            }
        }
    }
}

fn verifies<S: for<'a> TryFrom<&'a [u8]>>(
    key: &impl Verifier<S>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    S::try_from(signature).is_ok_and(|signature| key.verify(message, &signature).is_ok())
}

impl PublicKeyData for Key {
    fn der_bytes(&self) -> &[u8] {
        &self.public
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        match self.private {
            Private::P256(_) => &rcgen::PKCS_ECDSA_P256_SHA256,
            Private::P384(_) => &rcgen::PKCS_ECDSA_P384_SHA384,
            Private::Rsa(_) => &rcgen::PKCS_RSA_SHA256,
        }
    }
}

impl SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        let signature = match &self.private {
            Private::P256(key) => key
                .try_sign(message)
                .map(|signature: p256::ecdsa::DerSignature| signature.as_bytes().to_vec()),
            Private::P384(key) => key
                .try_sign(message)
                .map(|signature: p384::ecdsa::DerSignature| signature.as_bytes().to_vec()),
            Private::Rsa(key) => key.try_sign(message).map(|signature| signature.to_vec()),
        };
        signature.map_err(|_| rcgen::Error::RemoteKeyError)
    }
}
