//! Reads keyrings, and decides which keys may sign.

use pgp::composed::{PublicOrSecret, SignedKeyDetails, SignedPublicKey, SignedSecretKey};
use pgp::packet::{SecretKey, SecretSubkey, Signature, SignatureType};
use pgp::types::KeyDetails;
use towline_diagnostic::{Diagnostic, Result, Source};

/// Help text on how to create a secret keyring.
pub const EXPORT_SECRET_KEYS: &str =
    "run `gpg --export-secret-keys > secring.gpg`, and pass that file to --keyring";
/// Help text on how to create a public keyring.
pub const EXPORT_PUBLIC_KEYS: &str =
    "run `gpg --export > pubring.gpg`, and pass that file to --keyring";

pub(crate) enum Secret {
    Primary(SecretKey),
    Subkey(SecretSubkey),
}

/// Parses a binary or armored keyring. The error is a phrase that follows the file name.
fn read(keyring: &[u8]) -> Result<Vec<PublicOrSecret>, &'static str> {
    if keyring.get(8..12) == Some(b"KBXf") {
        return Err("is in GnuPG's keybox format, which Helm does not read either");
    }
    const BEGIN: &str = "-----BEGIN PGP ";
    let Some(source) =
        Source::decode("", keyring.to_vec()).ok().filter(|it| it.text().contains(BEGIN))
    else {
        return read_block(keyring);
    };
    // The parser stops after one armored block, and rejects white space around its lines.
    let mut keys = Vec::new();
    for block in source.text().split(BEGIN).skip(1) {
        let lines =
            block.lines().flat_map(|line| line.split('\r')).flat_map(|it| [it.trim(), "\n"]);
        keys.extend(read_block(String::from_iter([BEGIN].into_iter().chain(lines)).as_bytes())?);
    }
    Ok(keys)
}

fn read_block(block: &[u8]) -> Result<Vec<PublicOrSecret>, &'static str> {
    let (keys, _) =
        PublicOrSecret::from_reader_many(block).map_err(|_| "is not an OpenPGP keyring")?;
    keys.map(|key| key.map_err(|_| "is damaged or not a keyring")).collect()
}

pub(crate) fn secret_keys(origin: &str, keyring: &[u8]) -> Result<Vec<SignedSecretKey>> {
    let error =
        |what: &str| Diagnostic::error(format!("{origin} {what}")).with_help(EXPORT_SECRET_KEYS);
    let secret = |key| if let PublicOrSecret::Secret(key) = key { Some(key) } else { None };
    let secrets: Vec<_> = read(keyring).map_err(error)?.into_iter().filter_map(secret).collect();
    if secrets.is_empty() { Err(error("contains no secret key")) } else { Ok(secrets) }
}

pub(crate) fn public_keys(origin: &str, keyring: &[u8]) -> Result<Vec<SignedPublicKey>> {
    let keys = read(keyring).map_err(|what| {
        Diagnostic::error(format!("{origin} {what}")).with_help(EXPORT_PUBLIC_KEYS)
    })?;
    let public = |key| match key {
        PublicOrSecret::Public(key) => key,
        PublicOrSecret::Secret(key) => key.into(),
    };
    Ok(keys.into_iter().map(public).collect())
}

pub(crate) fn choose(
    origin: &str,
    keys: Vec<SignedSecretKey>,
    wanted: Option<&str>,
) -> Result<SignedSecretKey> {
    let describe = |key: &SignedSecretKey| {
        format!("it contains {} ({:X})", user(&key.details), key.fingerprint())
    };
    let notes: Vec<String> = keys.iter().map(describe).collect();
    let wanted = wanted.unwrap_or_default();
    let is_exact = |key: &SignedSecretKey| user_ids(&key.details).any(|id| id == wanted);
    let has_exact = keys.iter().any(is_exact);
    let mut matching = keys
        .into_iter()
        .filter(|key| if has_exact { is_exact(key) } else { matches_key(key, wanted) });
    let message = match (matching.next(), matching.next(), wanted) {
        (Some(key), None, _) => return Ok(key),
        (Some(_), Some(_), "") => format!("{origin} contains several secret keys"),
        (Some(_), Some(_), _) => format!("several secret keys in {origin} match `{wanted}`"),
        (None, ..) => format!("no secret key in {origin} matches `{wanted}`"),
    };
    let error = notes.into_iter().fold(Diagnostic::error(message), Diagnostic::with_note);
    Err(error.with_help("pass part of one key's name, or its fingerprint, to --key"))
}

fn matches_key(key: &SignedSecretKey, wanted: &str) -> bool {
    const MIN_KEY_ID_DIGITS: usize = 8;
    let digits = wanted.trim_start_matches("0x").replace(' ', "").to_uppercase();
    user_ids(&key.details).any(|id| id.contains(wanted))
        || digits.len() >= MIN_KEY_ID_DIGITS
            && format!("{:X}", key.fingerprint()).ends_with(&digits)
}

fn user_ids(details: &SignedKeyDetails) -> impl Iterator<Item = &str> {
    details.users.iter().filter_map(|user| user.id.as_str())
}

pub(crate) fn user(details: &SignedKeyDetails) -> String {
    user_ids(details).next().unwrap_or("a user without a name").replace(char::is_control, " ")
}

/// Selects the primary key, as Helm does, or a subkey if the primary only certifies. Rejects expired keys, whose
/// signatures Helm would not accept.
pub(crate) fn signing_key(key: SignedSecretKey, now: u32) -> Result<Secret> {
    let user = user(&key.details);
    let error = |(what, help): (&str, &str)| {
        Diagnostic::error(format!("the key of {user} {what}")).with_help(help)
    };
    if let Some(reason) = invalid_reason(&key.primary_key, &key.details, now) {
        return Err(error(reason));
    }
    if primary_may_sign(&key.primary_key, &key.details) {
        return Ok(Secret::Primary(key.primary_key));
    }
    let mut subkeys = key.secret_subkeys.into_iter();
    let usable = subkeys.rfind(|subkey| subkey_may_sign(&subkey.key, &subkey.signatures, now));
    let help = "add a signing subkey with `gpg --quick-add-key FINGERPRINT rsa sign`";
    usable.map(|subkey| Secret::Subkey(subkey.key)).ok_or_else(|| error(("may not sign", help)))
}

/// If a key and its subkeys are revoked or expired, returns the reason and the fix.
pub(crate) fn invalid_reason(
    key: &impl KeyDetails,
    details: &SignedKeyDetails,
    now: u32,
) -> Option<(&'static str, &'static str)> {
    if !details.revocation_signatures.is_empty() {
        return Some(("is revoked", "choose another key with --key"));
    }
    let expired = ("has expired", "extend it with `gpg --quick-set-expire`, and export it again");
    has_expired(key, self_signature(key, details)?, now).then_some(expired)
}

pub(crate) fn primary_may_sign(key: &impl KeyDetails, details: &SignedKeyDetails) -> bool {
    self_signature(key, details).is_none_or(|signature| signature.key_flags().sign())
}

pub(crate) fn subkey_may_sign(key: &impl KeyDetails, signatures: &[Signature], now: u32) -> bool {
    !signatures.iter().any(|signature| signature.typ() == Some(SignatureType::SubkeyRevocation))
        && newest(signatures).is_some_and(|signature| {
            signature.key_flags().sign() && !has_expired(key, signature, now)
        })
}

/// The primary key's newest self-signature, which has its usage flags and expiry.
fn self_signature<'a>(
    key: &impl KeyDetails,
    details: &'a SignedKeyDetails,
) -> Option<&'a Signature> {
    let is_own = |signature: &&Signature| {
        signature.issuer_fingerprint().contains(&&key.fingerprint())
            || signature.issuer_key_id().contains(&&key.legacy_key_id())
    };
    newest(details.users.iter().flat_map(|user| &user.signatures).filter(is_own))
}

fn newest<'a>(signatures: impl IntoIterator<Item = &'a Signature>) -> Option<&'a Signature> {
    signatures.into_iter().max_by_key(|signature| signature.created().map(|time| time.as_secs()))
}

fn has_expired(key: &impl KeyDetails, signature: &Signature, now: u32) -> bool {
    let lifetime = signature.key_expiration_time().and_then(|lifetime| lifetime.as_secs());
    lifetime.is_some_and(|lifetime| key.created_at().as_secs().saturating_add(lifetime) < now)
}
