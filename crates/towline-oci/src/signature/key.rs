//! P-256 keys, in the formats that cosign and OpenSSL write.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crypto_secretbox::aead::Aead;
use crypto_secretbox::{KeyInit, XSalsa20Poly1305};
use p256::ecdsa::signature::{Signer, Verifier};
use p256::ecdsa::{Signature, SigningKey, VerifyingKey};
use p256::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey};
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_x509::pem;

/// cosign's strongest setting, N = 2^17 and r = 8, needs half of this.
const MAX_SCRYPT_BYTES: u64 = 256 << 20;

const GENERATE_HELP: &str =
    "`cosign generate-key-pair` creates cosign.key to sign with, and cosign.pub to verify with";

/// A P-256 signing key.
pub struct PrivateKey(SigningKey);

/// A P-256 verification key.
pub struct PublicKey(VerifyingKey);

impl PrivateKey {
    /// Parses a PEM key. Calls `password` only if the key is encrypted. Errors never quote the file.
    pub fn read(file: &Source, password: impl FnOnce() -> Result<String>) -> Result<Self> {
        let unusable = |cause: &str| {
            Diagnostic::error(format!("cannot sign with {}: {cause}", file.name()))
                .with_help(GENERATE_HELP)
        };
        let block = pem::private_keys(file.text()).next();
        let pem::Block { label, contents: der } =
            block.ok_or_else(|| unusable("it contains no private key in PEM"))?;
        let key = match label {
            "ENCRYPTED SIGSTORE PRIVATE KEY" | "ENCRYPTED COSIGN PRIVATE KEY" => {
                let encrypted = EncryptedKey::parse(&der)
                    .ok_or_else(|| unusable("its encryption is damaged or unknown"))?;
                if encrypted.memory > MAX_SCRYPT_BYTES {
                    let limit = MAX_SCRYPT_BYTES >> 20;
                    let cause = format!("decrypting it exceeds the memory limit of {limit} MiB");
                    return Err(unusable(&cause));
                }
                let der = encrypted.open(&password()?).ok_or_else(|| {
                    unusable("the password is wrong")
                        .with_help("set COSIGN_PASSWORD to the key's password")
                })?;
                SigningKey::from_pkcs8_der(&der).ok()
            }
            "ENCRYPTED PRIVATE KEY" => {
                return Err(unusable("it is encrypted PKCS#8")
                    .with_help("convert it with `cosign import-key-pair`"));
            }
            "EC PRIVATE KEY" => p256::SecretKey::from_sec1_der(&der).ok().map(SigningKey::from),
            _ => SigningKey::from_pkcs8_der(&der).ok(),
        };
        key.map(Self).ok_or_else(|| unusable("it is not a P-256 key"))
    }

    /// The public key's identifier in a Sigstore bundle.
    pub(super) fn hint(&self) -> String {
        let der = self.0.verifying_key().to_public_key_der();
        STANDARD.encode(Sha256::digest(der.map(|der| der.into_vec()).unwrap_or_default()))
    }

    /// Returns a base64 ASN.1 signature, which is deterministic (RFC 6979).
    pub(super) fn sign(&self, message: &[u8]) -> String {
        let signature: Signature = self.0.sign(message);
        STANDARD.encode(signature.to_der())
    }
}

impl PublicKey {
    /// Parses a PEM key.
    pub fn read(file: &Source) -> Result<Self> {
        let block = pem::blocks(file.text()).find(|block| block.label == "PUBLIC KEY");
        let key = block.ok_or("it contains no public key in PEM").and_then(|block| {
            VerifyingKey::from_public_key_der(&block.contents).map_err(|_| "it is not a P-256 key")
        });
        key.map(Self).map_err(|cause| {
            Diagnostic::error(format!("cannot verify with {}: {cause}", file.name()))
                .with_help(GENERATE_HELP)
        })
    }

    pub(super) fn verifies(&self, message: &[u8], signature: &str) -> bool {
        let signature =
            STANDARD.decode(signature).ok().and_then(|der| Signature::from_der(&der).ok());
        signature.is_some_and(|signature| self.0.verify(message, &signature).is_ok())
    }
}

/// cosign's encryption: a NaCl secretbox under a key from scrypt.
struct EncryptedKey {
    cost: scrypt::Params,
    memory: u64,
    salt: Vec<u8>,
    nonce: [u8; 24],
    ciphertext: Vec<u8>,
}

impl EncryptedKey {
    fn parse(json: &[u8]) -> Option<Self> {
        let file: Value = serde_json::from_slice(json).ok()?;
        let (kdf, cipher) = (&file["kdf"], &file["cipher"]);
        let [n, r, p] = ["N", "r", "p"].map(|name| kdf["params"][name].as_u64());
        let (n, r, p) = (n?, r?, p?);
        let memory = [n, r, p].into_iter().try_fold(128, u64::checked_mul)?;
        let is_known = kdf["name"] == "scrypt" && cipher["name"] == "nacl/secretbox";
        if !is_known || !n.is_power_of_two() || memory == 0 {
            return None;
        }
        let bytes = |value: &Value| STANDARD.decode(value.as_str()?).ok();
        Some(Self {
            cost: scrypt::Params::new(n.ilog2() as u8, r.try_into().ok()?, p.try_into().ok()?)
                .ok()?,
            memory,
            salt: bytes(&kdf["salt"])?,
            nonce: bytes(&cipher["nonce"])?.try_into().ok()?,
            ciphertext: bytes(&file["ciphertext"])?,
        })
    }

    fn open(&self, password: &str) -> Option<Vec<u8>> {
        let mut key = [0; 32];
        scrypt::scrypt(password.as_bytes(), &self.salt, &self.cost, &mut key).ok()?;
        XSalsa20Poly1305::new(&key.into()).decrypt(&self.nonce.into(), &self.ciphertext[..]).ok()
    }
}
