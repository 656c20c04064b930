use std::fmt;

use pgp::composed::{CleartextSignedMessage, SignedPublicKey};
use pgp::types::KeyDetails;
use towline_diagnostic::{Diagnostic, Result, Source};

use crate::keyring;

/// Verifies provenance files against a set of trusted keys.
pub struct Verifier {
    origin: String,
    keys: Vec<SignedPublicKey>,
    now: u32,
}

/// A verified signature. Displays as the three lines that Helm prints.
pub struct Verified {
    /// The signer's user id.
    pub user: String,
    /// The fingerprint of the signer's key, in upper-case hexadecimal.
    pub fingerprint: String,
    /// The archive's digest.
    pub digest: String,
}

impl Verifier {
    /// Reads a keyring. `origin` names it in errors, and `now` is in seconds since the Unix epoch.
    pub fn new(origin: &str, keyring: &[u8], now: u64) -> Result<Self> {
        let (keys, now) =
            (keyring::public_keys(origin, keyring)?, now.try_into().unwrap_or(u32::MAX));
        Ok(Self { origin: origin.to_owned(), keys, now })
    }

    /// Checks that a trusted key signed `provenance`, and that it has the archive's digest.
    pub fn verify(&self, provenance: &[u8], file_name: &str, archive: &[u8]) -> Result<Verified> {
        let error = |cause: &str| Diagnostic::error(format!("cannot verify {file_name}: {cause}"));
        let (message, _) = CleartextSignedMessage::from_armor(signed_message(provenance))
            .map_err(|_| error("its provenance file is not a signed message"))?;
        let key = self.signer_of(&message).map_err(|cause| {
            error(&cause).with_help("get the publisher's current key, and pass it to --keyring")
        })?;
        let digest = crate::digest(archive);
        if signed_digest(&message.signed_text(), file_name).as_ref() != Some(&digest) {
            return Err(error("it is not the archive that was signed")
                .with_help("do not use it; notify its publisher"));
        }
        let (user, fingerprint) = (keyring::user(&key.details), format!("{:X}", key.fingerprint()));
        Ok(Verified { user, fingerprint, digest })
    }

    fn signer_of(&self, message: &CleartextSignedMessage) -> Result<&SignedPublicKey, String> {
        for key in &self.keys {
            let by_subkey = key.public_subkeys.iter().find(|it| message.verify(&it.key).is_ok());
            if by_subkey.is_none() && message.verify(&key.primary_key).is_err() {
                continue;
            }
            let may_sign = match by_subkey {
                Some(subkey) => {
                    subkey.verify_bindings(&key.primary_key).is_ok()
                        && keyring::subkey_may_sign(&subkey.key, &subkey.signatures, self.now)
                }
                None => keyring::primary_may_sign(&key.primary_key, &key.details),
            };
            let invalid = keyring::invalid_reason(&key.primary_key, &key.details, self.now);
            return match invalid.map(|(what, _)| what).or((!may_sign).then_some("may not sign")) {
                Some(what) => Err(format!("the key of {} {what}", keyring::user(&key.details))),
                None => Ok(key),
            };
        }
        Err(format!("no key in {} has signed it", self.origin))
    }
}

/// Like Helm, ignores any text before and after the message.
fn signed_message(file: &[u8]) -> &[u8] {
    const END: &[u8] = b"\n-----END PGP SIGNATURE-----";
    let find = |bytes: &[u8], mark: &[u8]| bytes.windows(mark.len()).position(|it| it == mark);
    let rest = &file[find(file, b"-----BEGIN PGP SIGNED MESSAGE-----").unwrap_or(0)..];
    find(rest, END).map_or(rest, |at| &rest[..at + END.len()])
}

/// The digests follow the chart's metadata, after a line `...`.
fn signed_digest(text: &str, file_name: &str) -> Option<String> {
    let (_, digests) = text.split_once("\r\n...\r\n")?;
    let documents = towline_yaml::parse(&Source::new("", digests)).ok()?;
    documents.first()?.at(&["files", file_name])?.as_str().map(String::from)
}

impl fmt::Display for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Signed by: {}", self.user)?;
        writeln!(f, "Using Key With Fingerprint: {}", self.fingerprint)?;
        writeln!(f, "Chart Hash Verified: {}", self.digest)
    }
}
