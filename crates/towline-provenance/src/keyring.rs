//! From a keyring to the one key that signs.

use pgp::composed::{PublicOrSecret, SignedSecretKey};
use pgp::packet::{SecretKey, SecretSubkey, Signature, SignatureType};
use pgp::types::KeyDetails;
use towline_diagnostic::{Diagnostic, Result};

const HOW_TO_EXPORT: &str =
    "run `gpg --export-secret-keys > secring.gpg`, and give that file as --keyring";

pub(crate) enum Secret {
    Primary(SecretKey),
    Subkey(SecretSubkey),
}

/// The secret keys of a keyring, binary or armored.
pub(crate) fn read(origin: &str, keyring: &[u8]) -> Result<Vec<SignedSecretKey>> {
    let refusal =
        |what: &str| Diagnostic::error(format!("{origin} {what}")).with_help(HOW_TO_EXPORT);
    if keyring.get(8..12) == Some(b"KBXf") {
        return Err(refusal("is in GnuPG's keybox format, which holds no secret key"));
    }
    let (keys, _) =
        PublicOrSecret::from_reader_many(keyring).map_err(|_| refusal("is no OpenPGP keyring"))?;
    let mut secrets = Vec::new();
    for key in keys {
        if let PublicOrSecret::Secret(key) = key.map_err(|_| refusal("is damaged or no keyring"))? {
            secrets.push(key);
        }
    }
    if secrets.is_empty() { Err(refusal("holds no secret key")) } else { Ok(secrets) }
}

pub(crate) fn choose(
    origin: &str,
    keys: Vec<SignedSecretKey>,
    wanted: Option<&str>,
) -> Result<SignedSecretKey> {
    let listing: Vec<String> =
        keys.iter().map(|key| format!("{} ({:X})", user(key), key.fingerprint())).collect();
    let wanted = wanted.unwrap_or_default();
    let is_exact = |key: &SignedSecretKey| user_ids(key).any(|id| id == wanted);
    let has_exact = keys.iter().any(is_exact);
    let mut matching =
        keys.into_iter().filter(|key| if has_exact { is_exact(key) } else { fits(key, wanted) });
    let message = match (matching.next(), matching.next(), wanted) {
        (Some(key), None, _) => return Ok(key),
        (Some(_), Some(_), "") => format!("{origin} holds several secret keys"),
        (Some(_), Some(_), _) => format!("several secret keys in {origin} match `{wanted}`"),
        (None, ..) => format!("no secret key in {origin} matches `{wanted}`"),
    };
    Err(listing
        .iter()
        .fold(Diagnostic::error(message), |error, key| error.with_note(format!("it holds {key}")))
        .with_help("give --key a part of one key's name, or its fingerprint"))
}

fn fits(key: &SignedSecretKey, wanted: &str) -> bool {
    const SHORTEST_KEY_ID: usize = 8;
    let digits = wanted.trim_start_matches("0x").replace(' ', "").to_uppercase();
    user_ids(key).any(|id| id.contains(wanted))
        || digits.len() >= SHORTEST_KEY_ID && format!("{:X}", key.fingerprint()).ends_with(&digits)
}

fn user_ids(key: &SignedSecretKey) -> impl Iterator<Item = &str> {
    key.details.users.iter().filter_map(|user| user.id.as_str())
}

pub(crate) fn user(key: &SignedSecretKey) -> String {
    user_ids(key).next().unwrap_or("a user without a name").replace(char::is_control, " ")
}

/// The primary key, as in Helm, unless that one only certifies. Helm would refuse what an expired key signs.
pub(crate) fn signing_part(key: SignedSecretKey, now: u32) -> Result<Secret> {
    let user = user(&key);
    let refusal = |what: &str, help: &str| {
        Diagnostic::error(format!("the key of {user} {what}")).with_help(help)
    };
    if !key.details.revocation_signatures.is_empty() {
        return Err(refusal("is revoked", "choose another key with --key"));
    }
    let is_own = |signature: &&Signature| {
        signature.issuer_fingerprint().contains(&&key.fingerprint())
            || signature.issuer_key_id().contains(&&key.legacy_key_id())
    };
    let certifications = key.details.users.iter().flat_map(|user| &user.signatures);
    let terms = newest(certifications.filter(is_own));
    if terms.is_some_and(|terms| has_expired(&key.primary_key, terms, now)) {
        return Err(refusal(
            "has expired",
            "extend it with `gpg --quick-set-expire`, and export it again",
        ));
    }
    if terms.is_none_or(|terms| terms.key_flags().sign()) {
        return Ok(Secret::Primary(key.primary_key));
    }
    let usable = key.secret_subkeys.into_iter().rfind(|subkey| {
        let is_revocation = |s: &Signature| s.typ() == Some(SignatureType::SubkeyRevocation);
        !subkey.signatures.iter().any(is_revocation)
            && newest(&subkey.signatures).is_some_and(|terms| {
                terms.key_flags().sign() && !has_expired(&subkey.key, terms, now)
            })
    });
    usable.map(|subkey| Secret::Subkey(subkey.key)).ok_or_else(|| {
        refusal(
            "may not sign",
            "add a signing subkey with `gpg --quick-add-key FINGERPRINT rsa sign`",
        )
    })
}

fn newest<'a>(signatures: impl IntoIterator<Item = &'a Signature>) -> Option<&'a Signature> {
    signatures.into_iter().max_by_key(|signature| signature.created().map(|time| time.as_secs()))
}

fn has_expired(key: &impl KeyDetails, terms: &Signature, now: u32) -> bool {
    let lifetime = terms.key_expiration_time().and_then(|lifetime| lifetime.as_secs());
    lifetime.is_some_and(|lifetime| key.created_at().as_secs().saturating_add(lifetime) < now)
}
