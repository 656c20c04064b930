//! Making a certificate.

use std::ops::Range;
use std::time::Duration;

use rand::CryptoRng;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyIdMethod, KeyUsagePurpose, PublicKeyData, SigningKey,
};
use sha2::{Digest, Sha256};
use x509_parser::asn1_rs::{Any, BitString, FromDer, Sequence, ToDer};

use super::certificate::{Certificate, Profile, Purpose};
use super::key::Key;

/// A certificate with its key.
pub(super) struct Pair {
    pub(super) certificate: Certificate,
    pub(super) key: Key,
}

/// A certificate for `key`, signed by `issuer`, or by the key itself.
pub(super) fn sign(
    profile: &Profile,
    key: &Key,
    validity: Range<i64>,
    issuer: Option<&Pair>,
    random: &mut impl CryptoRng,
) -> Option<Certificate> {
    let mut params = params(profile, key, validity)?;
    let mut serial = [0; 16];
    random.fill_bytes(&mut serial);
    params.serial_number = Some(serial.to_vec().into());
    let Some(issuer) = issuer else {
        return Certificate::from_der(params.self_signed(key).ok()?.der());
    };

    let mut stand_in = CertificateParams::default();
    if let Some(id) = &issuer.certificate.key_id {
        stand_in.key_identifier_method = KeyIdMethod::PreSpecified(id.clone());
        params.use_authority_key_identifier_extension = true;
    }
    let draft = params.signed_by(key, &Issuer::new(stand_in, &issuer.key)).ok()?;
    Certificate::from_der(&under_exact_name(draft.der(), issuer)?)
}

fn params(profile: &Profile, key: &Key, validity: Range<i64>) -> Option<CertificateParams> {
    let hosts =
        if let Purpose::Server(hosts) = &profile.purpose { hosts.clone() } else { Vec::new() };
    let mut params = CertificateParams::new(hosts).ok()?;
    let time = |seconds: i64| {
        Some(rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(seconds.try_into().ok()?))
    };
    (params.not_before, params.not_after) = (time(validity.start)?, time(validity.end)?);
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, &profile.common_name);
    params.key_identifier_method =
        KeyIdMethod::PreSpecified(Sha256::digest(key.der_bytes())[..20].to_vec());
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.is_ca = IsCa::ExplicitNoCa;
    match profile.purpose {
        Purpose::Authority => {
            params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        }
        Purpose::Server(_) => params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth),
        Purpose::Client => params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth),
    }
    Some(params)
}

/// Puts the CA's subject into a draft, byte for byte, and signs it again. Go compares the names as bytes, and rcgen
/// cannot write one that repeats an attribute, as `DC=corp, DC=example` does.
fn under_exact_name(draft: &[u8], issuer: &Pair) -> Option<Vec<u8>> {
    /// After the version, the serial number and the algorithm.
    const ISSUER: usize = 3;
    let [signed_part, algorithm, _] = members(draft)?[..] else { return None };
    let mut fields = members(signed_part)?;
    *fields.get_mut(ISSUER)? = &issuer.certificate.subject;
    let signed_part = sequence(&fields)?;
    let signature = BitString::new(0, &issuer.key.sign(&signed_part).ok()?).to_der_vec().ok()?;
    sequence(&[&signed_part, algorithm, &signature])
}

fn members(sequence: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut rest, mut members) = (Any::from_der(sequence).ok()?.1.data, Vec::new());
    while !rest.is_empty() {
        let after = Any::from_der(rest).ok()?.0;
        members.push(&rest[..rest.len() - after.len()]);
        rest = after;
    }
    Some(members)
}

fn sequence(members: &[&[u8]]) -> Option<Vec<u8>> {
    Sequence::new(members.concat().into()).to_der_vec().ok()
}
