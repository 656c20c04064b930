//! Reading a certificate: as much of it as it takes to sign under it, or to tell whether it still serves.

use std::net::IpAddr;

use x509_parser::extensions::{GeneralName, ParsedExtension};
use x509_parser::prelude::X509Certificate;

use super::pem;

/// What a certificate says of its holder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Profile {
    pub(super) common_name: String,
    pub(super) purpose: Purpose,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Authority,
    /// Serving under these names and addresses, and nothing else.
    Server(Vec<String>),
    /// Logging in as a member of no group, and nothing else.
    Client,
}

pub(super) struct Certificate {
    pub(super) der: Vec<u8>,
    /// `None` for a mix of purposes that towline never issues.
    pub(super) profile: Option<Profile>,
    pub(super) may_sign: bool,
    pub(super) subject: Vec<u8>,
    pub(super) issuer: Vec<u8>,
    pub(super) public_key: Vec<u8>,
    pub(super) key_id: Option<Vec<u8>>,
    /// In seconds since the Unix epoch.
    pub(super) not_before: i64,
    pub(super) not_after: i64,
    pub(super) signed_part: Vec<u8>,
    pub(super) signature: Vec<u8>,
}

impl Certificate {
    /// The certificates of a PEM file.
    pub(super) fn all_in(text: &str) -> Vec<Self> {
        let blocks = pem::blocks(text).into_iter().filter(|(label, _)| label == "CERTIFICATE");
        blocks.filter_map(|(_, der)| Self::from_der(&der)).collect()
    }

    pub(super) fn from_der(der: &[u8]) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(der).ok()?;
        let key_id =
            parsed.iter_extensions().find_map(|extension| match extension.parsed_extension() {
                ParsedExtension::SubjectKeyIdentifier(id) => Some(id.0.to_vec()),
                _ => None,
            });
        Some(Self {
            der: der.to_vec(),
            profile: profile(&parsed),
            // A version 1 certificate has no extensions to say so, and Go takes it as a root all the same.
            may_sign: parsed.is_ca() || parsed.version().0 == 0,
            subject: parsed.subject().as_raw().to_vec(),
            issuer: parsed.issuer().as_raw().to_vec(),
            public_key: parsed.public_key().subject_public_key.data.to_vec(),
            key_id,
            not_before: parsed.validity().not_before.timestamp(),
            not_after: parsed.validity().not_after.timestamp(),
            signed_part: parsed.tbs_certificate.as_ref().to_vec(),
            signature: parsed.signature_value.data.to_vec(),
        })
    }

    pub(super) fn pem(&self) -> String {
        pem::encode("CERTIFICATE", &self.der)
    }
}

fn profile(parsed: &X509Certificate<'_>) -> Option<Profile> {
    let common_name = parsed.subject().iter_common_name().next()?.as_str().ok()?.to_owned();
    if parsed.is_ca() {
        return Some(Profile { common_name, purpose: Purpose::Authority });
    }
    let usage = parsed.extended_key_usage().ok()??.value;
    let purpose = match (usage.server_auth, usage.client_auth) {
        (true, false) => Purpose::Server(
            parsed
                .subject_alternative_name()
                .ok()??
                .value
                .general_names
                .iter()
                .filter_map(host)
                .collect(),
        ),
        (false, true) if parsed.subject().iter_organization().next().is_none() => Purpose::Client,
        _ => return None,
    };
    Some(Profile { common_name, purpose })
}

fn host(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
                .ok()
                .map(|address| address.to_string())
        }
        _ => None,
    }
}
