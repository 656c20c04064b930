//! Verifies a certificate's signature with only the certificate of its CA.

use p256::ecdsa::signature::Verifier;
use p256::ecdsa::signature::hazmat::PrehashVerifier;
use rsa::pkcs1::DecodeRsaPublicKey;
use sha2::{Digest, Sha256, Sha384, Sha512};

use crate::Certificate;

impl Certificate {
    /// Whether `ca` signed it: with Ed25519, or with RSA PKCS #1 v1.5, ECDSA P-256 or P-384 and any SHA-2 digest.
    pub fn is_issued_by(&self, ca: &Self) -> bool {
        self.issuer == ca.subject
            && is_signature(&ca.public_key, &self.signed_part, &self.signature)
    }
}

/// The encodings of these keys differ in length or structure, so at most one parses.
fn is_signature(key: &[u8], message: &[u8], signature: &[u8]) -> bool {
    if let Ok(key) = rsa::PublicKey::from_pkcs1_der(key) {
        key.pkcs1v15_verify::<Sha256>(message, signature)
            .or_else(|_| key.pkcs1v15_verify::<Sha384>(message, signature))
            .or_else(|_| key.pkcs1v15_verify::<Sha512>(message, signature))
            .is_ok()
    } else if let Ok(key) = p256::ecdsa::VerifyingKey::from_sec1_bytes(key) {
        verify_ecdsa::<p256::ecdsa::DerSignature>(&key, message, signature)
    } else if let Ok(key) = p384::ecdsa::VerifyingKey::from_sec1_bytes(key) {
        verify_ecdsa::<p384::ecdsa::DerSignature>(&key, message, signature)
    } else {
        let key = ed25519_dalek::VerifyingKey::try_from(key);
        let signature = ed25519_dalek::Signature::try_from(signature);
        key.is_ok_and(|key| signature.is_ok_and(|it| key.verify(message, &it).is_ok()))
    }
}

fn verify_ecdsa<S>(key: &impl PrehashVerifier<S>, message: &[u8], signature: &[u8]) -> bool
where
    S: for<'a> TryFrom<&'a [u8]>,
{
    let digests: [&[u8]; 3] =
        [&Sha256::digest(message), &Sha384::digest(message), &Sha512::digest(message)];
    S::try_from(signature).is_ok_and(|signature| {
        digests.iter().any(|digest| key.verify_prehash(digest, &signature).is_ok())
    })
}
