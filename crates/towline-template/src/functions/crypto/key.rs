//! Private keys, in the PEM forms that Sprig writes and reads.

use p256::elliptic_curve::Generate;
use pem::{EncodeConfig, LineEnding, Pem};
use rand::RngExt;
use rand_chacha::ChaCha20Rng;
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey, EncodeRsaPublicKey};
use rsa::pkcs8::DecodePrivateKey;
use rsa::signature::{SignatureEncoding, Signer};

use crate::{Error, Result};

pub(super) type Oid = &'static [u64];

const RSA: Oid = &[1, 2, 840, 113_549, 1, 1, 1];
const RSA_WITH_SHA256: Oid = &[1, 2, 840, 113_549, 1, 1, 11];
const ELLIPTIC: Oid = &[1, 2, 840, 10_045, 2, 1];
const P256: Oid = &[1, 2, 840, 10_045, 3, 1, 7];
const P384: Oid = &[1, 3, 132, 0, 34];
const ECDSA_WITH_SHA256: Oid = &[1, 2, 840, 10_045, 4, 3, 2];
const ECDSA_WITH_SHA384: Oid = &[1, 2, 840, 10_045, 4, 3, 3];
const ED25519: Oid = &[1, 3, 101, 112];

/// PKCS #8 for Ed25519 is always these bytes and then the 32 of the key (RFC 8410).
const ED25519_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

pub(super) enum Key {
    Rsa(Box<rsa::PrivateKey>),
    P256(p256::SecretKey),
    P384(p384::SecretKey),
    Ed25519([u8; 32]),
}

/// An X.509 `AlgorithmIdentifier`.
pub(super) enum Algorithm {
    Bare(Oid),
    WithNull(Oid),
    OnCurve(Oid, Oid),
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot use the key: {error}"))
}

pub(super) fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

impl Key {
    pub(super) fn rsa(random: &mut ChaCha20Rng, bits: usize) -> Result<Self> {
        Ok(Self::Rsa(Box::new(rsa::PrivateKey::new(random, bits).map_err(failed)?)))
    }

    pub(super) fn p256(random: &mut ChaCha20Rng) -> Self {
        Self::P256(p256::SecretKey::generate_from_rng(random))
    }

    pub(super) fn ed25519(random: &mut ChaCha20Rng) -> Self {
        Self::Ed25519(random.random())
    }

    pub(super) fn from_pem(text: &[u8]) -> Result<Self> {
        let block =
            pem::parse(text).map_err(|_| Error::new("the private key is not in PEM form"))?;
        let der = block.contents();
        let rsa = |key: rsa::PrivateKey| Self::Rsa(Box::new(key));
        let elliptic = || {
            (p256::SecretKey::from_der(der).ok().map(Self::P256))
                .or_else(|| p384::SecretKey::from_der(der).ok().map(Self::P384))
        };
        let key = match block.tag() {
            "RSA PRIVATE KEY" => rsa::PrivateKey::from_pkcs1_der(der).ok().map(rsa),
            "EC PRIVATE KEY" => elliptic(),
            "PRIVATE KEY" => match der.strip_prefix(ED25519_PREFIX) {
                Some(secret) => secret.try_into().ok().map(Self::Ed25519),
                None => rsa::PrivateKey::from_pkcs8_der(der).ok().map(rsa).or_else(elliptic),
            },
            _ => None,
        };
        key.ok_or_else(|| {
            Error::new(format!("the PEM block {:?} holds no key that can sign", block.tag()))
                .with_help("give an RSA, ECDSA P-256, ECDSA P-384 or Ed25519 key, unencrypted")
        })
    }

    pub(super) fn to_pem(&self) -> Result<String> {
        const EC: &str = "EC PRIVATE KEY";
        let with_curve = |secret: &[u8], curve| -> Result<String> {
            Ok(to_pem(EC, &super::x509::elliptic_private_key(secret, curve, &self.public()?.1)))
        };
        match self {
            Self::Rsa(key) => {
                Ok(to_pem("RSA PRIVATE KEY", key.to_pkcs1_der().map_err(failed)?.as_bytes()))
            }
            Self::P256(key) => with_curve(&key.to_bytes(), P256),
            Self::P384(key) => with_curve(&key.to_bytes(), P384),
            Self::Ed25519(secret) => Ok(to_pem("PRIVATE KEY", &[ED25519_PREFIX, secret].concat())),
        }
    }

    /// The two parts of a `SubjectPublicKeyInfo`.
    pub(super) fn public(&self) -> Result<(Algorithm, Vec<u8>)> {
        Ok(match self {
            Self::Rsa(key) => {
                let der = key.to_public_key().to_pkcs1_der().map_err(failed)?;
                (Algorithm::WithNull(RSA), der.into_vec())
            }
            Self::P256(key) => {
                let point = p256::ecdsa::SigningKey::from(key).verifying_key().to_sec1_point(false);
                (Algorithm::OnCurve(ELLIPTIC, P256), point.as_bytes().to_vec())
            }
            Self::P384(key) => {
                let point = p384::ecdsa::SigningKey::from(key).verifying_key().to_sec1_point(false);
                (Algorithm::OnCurve(ELLIPTIC, P384), point.as_bytes().to_vec())
            }
            Self::Ed25519(secret) => {
                let point = ed25519_dalek::SigningKey::from_bytes(secret).verifying_key();
                (Algorithm::Bare(ED25519), point.as_bytes().to_vec())
            }
        })
    }

    pub(super) fn signature_algorithm(&self) -> Algorithm {
        match self {
            Self::Rsa(_) => Algorithm::WithNull(RSA_WITH_SHA256),
            Self::P256(_) => Algorithm::Bare(ECDSA_WITH_SHA256),
            Self::P384(_) => Algorithm::Bare(ECDSA_WITH_SHA384),
            Self::Ed25519(_) => Algorithm::Bare(ED25519),
        }
    }

    pub(super) fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Rsa(key) => rsa::pkcs1v15::SigningKey::<sha2::Sha256>::new((**key).clone())
                .try_sign(message)
                .map(|signature| signature.to_vec()),
            Self::P256(key) => p256::ecdsa::SigningKey::from(key)
                .try_sign(message)
                .map(|signature: p256::ecdsa::DerSignature| signature.as_bytes().to_vec()),
            Self::P384(key) => p384::ecdsa::SigningKey::from(key)
                .try_sign(message)
                .map(|signature: p384::ecdsa::DerSignature| signature.as_bytes().to_vec()),
            Self::Ed25519(secret) => ed25519_dalek::SigningKey::from_bytes(secret)
                .try_sign(message)
                .map(|signature| signature.to_bytes().to_vec()),
        }
        .map_err(failed)
    }
}

/// A DSA key in OpenSSL's form. Nothing else takes one: Go signs no certificate with it.
pub(super) fn dsa_pem(random: &mut ChaCha20Rng) -> String {
    let Ok(components) =
        dsa::Components::try_generate_from_rng_with_key_size(random, dsa::KeySize::DSA_2048_256);
    let Ok(key) =
        dsa::SigningKey::try_generate_from_rng_with_components(random, components.clone());
    let numbers = [
        components.p().to_be_bytes(),
        components.q().to_be_bytes(),
        components.g().to_be_bytes(),
        key.verifying_key().y().to_be_bytes(),
        key.x().to_be_bytes(),
    ];
    let der = yasna::construct_der(|writer| {
        writer.write_sequence(|sequence| {
            sequence.next().write_u8(0);
            numbers.iter().for_each(|number| sequence.next().write_bigint_bytes(number, true));
        });
    });
    to_pem("DSA PRIVATE KEY", &der)
}
