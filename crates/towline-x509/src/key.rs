//! Generates, parses and encodes private keys, and signs with them.

use p256::elliptic_curve::Generate;
use rand::{CryptoRng, RngExt};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey, EncodeRsaPublicKey};
use rsa::pkcs8::{DecodePrivateKey, EncodePrivateKey};
use rsa::signature::{SignatureEncoding, Signer};
use sha2::Sha256;
use yasna::{DERWriter, Tag};

use crate::der::{Algorithm, Oid, sequence, write_bits, write_oid};
use crate::{Error, Result, Threads, pem, rsa_key};

const RSA: Oid = &[1, 2, 840, 113_549, 1, 1, 1];
const RSA_WITH_SHA256: Oid = &[1, 2, 840, 113_549, 1, 1, 11];
const EC_PUBLIC_KEY: Oid = &[1, 2, 840, 10_045, 2, 1];
const P256: Oid = &[1, 2, 840, 10_045, 3, 1, 7];
const P384: Oid = &[1, 3, 132, 0, 34];
const ECDSA_WITH_SHA256: Oid = &[1, 2, 840, 10_045, 4, 3, 2];
const ECDSA_WITH_SHA384: Oid = &[1, 2, 840, 10_045, 4, 3, 3];
const ED25519: Oid = &[1, 3, 101, 112];

const PKCS1_LABEL: &str = "RSA PRIVATE KEY";
const SEC1_LABEL: &str = "EC PRIVATE KEY";
const PKCS8_LABEL: &str = "PRIVATE KEY";

/// An Ed25519 key in PKCS #8 is this prefix followed by the 32-byte secret (RFC 8410).
const ED25519_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// A key that can sign certificates. All of its signatures are deterministic.
pub enum PrivateKey {
    /// RSA, which signs with PKCS #1 v1.5 and SHA-256.
    Rsa(Box<rsa::PrivateKey>),
    /// ECDSA P-256, which signs with SHA-256.
    P256(p256::SecretKey),
    /// ECDSA P-384, which signs with SHA-384.
    P384(p384::SecretKey),
    /// An Ed25519 secret.
    Ed25519([u8; 32]),
}

/// An X.509 `SubjectPublicKeyInfo`.
pub struct PublicKey {
    pub(crate) algorithm: Algorithm,
    pub(crate) bytes: Vec<u8>,
}

impl PublicKey {
    pub(crate) fn write(&self, writer: DERWriter) {
        writer.write_sequence(|info| {
            self.algorithm.write(info.next());
            write_bits(info.next(), &self.bytes);
        });
    }
}

impl PrivateKey {
    /// Generates an RSA key with a modulus of `bits` bits.
    pub fn generate_rsa(random: &mut impl CryptoRng, bits: u32, threads: Threads) -> Self {
        Self::rsa(rsa_key::generate(random, bits, threads))
    }

    /// Generates an ECDSA P-256 key.
    pub fn generate_p256(random: &mut impl CryptoRng) -> Self {
        Self::P256(p256::SecretKey::generate_from_rng(random))
    }

    /// Generates an Ed25519 key.
    pub fn generate_ed25519(random: &mut impl CryptoRng) -> Self {
        Self::Ed25519(random.random())
    }

    /// Parses an unencrypted key in the format that the block's label specifies.
    pub fn from_block(block: &pem::Block<'_>) -> Option<Self> {
        let der = &block.contents;
        match block.label {
            PKCS1_LABEL => Self::from_pkcs1(der),
            SEC1_LABEL => Self::from_ec(der),
            PKCS8_LABEL => Self::from_pkcs8(der),
            _ => None,
        }
    }

    /// Parses an unencrypted key in PKCS #8, SEC 1 or PKCS #1.
    pub fn from_der(der: &[u8]) -> Option<Self> {
        Self::from_pkcs8(der).or_else(|| Self::from_pkcs1(der))
    }

    fn from_pkcs1(der: &[u8]) -> Option<Self> {
        rsa::PrivateKey::from_pkcs1_der(der).ok().map(Self::rsa)
    }

    /// Accepts both SEC 1 and PKCS #8.
    fn from_ec(der: &[u8]) -> Option<Self> {
        let p256 = p256::SecretKey::from_der(der).ok().map(Self::P256);
        p256.or_else(|| p384::SecretKey::from_der(der).ok().map(Self::P384))
    }

    fn from_pkcs8(der: &[u8]) -> Option<Self> {
        if let Some(secret) = der.strip_prefix(ED25519_PREFIX) {
            return secret.try_into().ok().map(Self::Ed25519);
        }
        rsa::PrivateKey::from_pkcs8_der(der).ok().map(Self::rsa).or_else(|| Self::from_ec(der))
    }

    fn rsa(key: rsa::PrivateKey) -> Self {
        Self::Rsa(Box::new(key))
    }

    /// Encodes the key as Sprig does: PKCS #1 for RSA, SEC 1 for ECDSA, and PKCS #8 for Ed25519.
    pub fn to_traditional_pem(&self) -> Result<String> {
        let (secret, curve) = match self {
            Self::P256(key) => (key.to_bytes().to_vec(), P256),
            Self::P384(key) => (key.to_bytes().to_vec(), P384),
            Self::Ed25519(secret) => return Ok(ed25519_pem(secret)),
            Self::Rsa(key) => {
                let der = key.to_pkcs1_der().map_err(Error::key)?;
                return Ok(pem::encode(PKCS1_LABEL, der.as_bytes()));
            }
        };
        let public = self.public_key()?.bytes;
        let der = sequence(|fields| {
            fields.next().write_u8(1);
            fields.next().write_bytes(&secret);
            // Go and OpenSSL cannot read the key without its curve.
            fields.next().write_tagged(Tag::context(0), |writer| write_oid(writer, curve));
            fields.next().write_tagged(Tag::context(1), |writer| write_bits(writer, &public));
        });
        Ok(pem::encode(SEC1_LABEL, &der))
    }

    /// Encodes the key as unencrypted PKCS #8.
    pub fn to_pkcs8_pem(&self) -> Result<String> {
        let der = match self {
            Self::Rsa(key) => key.to_pkcs8_der(),
            Self::P256(key) => key.to_pkcs8_der(),
            Self::P384(key) => key.to_pkcs8_der(),
            Self::Ed25519(secret) => return Ok(ed25519_pem(secret)),
        };
        Ok(pem::encode(PKCS8_LABEL, der.map_err(Error::key)?.as_bytes()))
    }

    /// Derives the public half of the key.
    pub fn public_key(&self) -> Result<PublicKey> {
        let (algorithm, bytes) = match self {
            Self::Rsa(key) => {
                let der = key.to_public_key().to_pkcs1_der().map_err(Error::key)?;
                (Algorithm::NullParameters(RSA), der.into_vec())
            }
            Self::P256(key) => {
                let point = p256::ecdsa::SigningKey::from(key).verifying_key().to_sec1_point(false);
                (Algorithm::WithCurve(EC_PUBLIC_KEY, P256), point.as_bytes().to_vec())
            }
            Self::P384(key) => {
                let point = p384::ecdsa::SigningKey::from(key).verifying_key().to_sec1_point(false);
                (Algorithm::WithCurve(EC_PUBLIC_KEY, P384), point.as_bytes().to_vec())
            }
            Self::Ed25519(secret) => {
                let point = ed25519_dalek::SigningKey::from_bytes(secret).verifying_key();
                (Algorithm::NoParameters(ED25519), point.as_bytes().to_vec())
            }
        };
        Ok(PublicKey { algorithm, bytes })
    }

    pub(crate) fn signature_algorithm(&self) -> Algorithm {
        match self {
            Self::Rsa(_) => Algorithm::NullParameters(RSA_WITH_SHA256),
            Self::P256(_) => Algorithm::NoParameters(ECDSA_WITH_SHA256),
            Self::P384(_) => Algorithm::NoParameters(ECDSA_WITH_SHA384),
            Self::Ed25519(_) => Algorithm::NoParameters(ED25519),
        }
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<Vec<u8>> {
        match self {
            Self::Rsa(key) => rsa::pkcs1v15::SigningKey::<Sha256>::new((**key).clone())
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
        .map_err(Error::key)
    }
}

fn ed25519_pem(secret: &[u8]) -> String {
    pem::encode(PKCS8_LABEL, &[ED25519_PREFIX, secret].concat())
}
