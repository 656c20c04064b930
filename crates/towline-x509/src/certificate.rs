//! Parses certificates.

use x509_parser::extensions::ParsedExtension;
use x509_parser::x509::AttributeTypeAndValue;

use crate::{AltName, Error, Name, PrivateKey, Result, pem};

/// The fields of a certificate that towline uses.
pub struct Certificate {
    /// Who the certificate identifies.
    pub subject: Name,
    /// The subject of the CA that signed it.
    pub issuer: Name,
    /// The subject's common name, which Kubernetes uses as the user name.
    pub common_name: Option<String>,
    /// The subject's organizations, which Kubernetes uses as groups.
    pub organizations: Vec<String>,
    /// The DNS names and IP addresses that it is valid for.
    pub alt_names: Vec<AltName>,
    /// The start of the validity period, in seconds since the Unix epoch.
    pub not_before: i64,
    /// The end of the validity period, in seconds since the Unix epoch.
    pub not_after: i64,
    /// The subject key identifier.
    pub key_id: Option<Vec<u8>>,
    /// The key identifier of the CA that signed it.
    pub authority_key_id: Option<Vec<u8>>,
    /// Whether its basic constraints mark it as a CA.
    pub is_ca: bool,
    /// Whether it is an X.509 version 1 certificate, which has no extensions.
    pub is_version_1: bool,
    /// Whether its extended key usage lists TLS server authentication.
    pub server_auth: bool,
    /// Whether its extended key usage lists TLS client authentication.
    pub client_auth: bool,
    pub(crate) public_key: Vec<u8>,
    pub(crate) signed_part: Vec<u8>,
    pub(crate) signature: Vec<u8>,
    der: Vec<u8>,
}

impl Certificate {
    /// Parses the certificates in a PEM file, skipping other blocks and malformed certificates.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        pem::certificates(text).filter_map(|der| Self::from_der(&der).ok())
    }

    /// Parses one DER-encoded certificate.
    pub fn from_der(der: &[u8]) -> Result<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(der)
            .map_err(|error| Error(format!("error parsing certificate: {error}")))?;
        let (mut key_id, mut authority_key_id, mut usage) = (None, None, None);
        let mut alt_names = Vec::new();
        for extension in parsed.extensions() {
            match extension.parsed_extension() {
                ParsedExtension::SubjectKeyIdentifier(id) => key_id = Some(id.0.to_vec()),
                ParsedExtension::AuthorityKeyIdentifier(authority) => {
                    authority_key_id = authority.key_identifier.as_ref().map(|id| id.0.to_vec());
                }
                ParsedExtension::SubjectAlternativeName(names) => {
                    alt_names.extend(names.general_names.iter().filter_map(AltName::parse));
                }
                ParsedExtension::ExtendedKeyUsage(found) => usage = Some(found),
                _ => {}
            }
        }
        let string = |value: &AttributeTypeAndValue<'_>| value.as_str().ok().map(str::to_owned);
        Ok(Self {
            subject: Name(parsed.subject().as_raw().to_vec()),
            issuer: Name(parsed.issuer().as_raw().to_vec()),
            common_name: parsed.subject().iter_common_name().find_map(string),
            organizations: parsed.subject().iter_organization().filter_map(string).collect(),
            alt_names,
            not_before: parsed.validity().not_before.timestamp(),
            not_after: parsed.validity().not_after.timestamp(),
            key_id,
            authority_key_id,
            is_ca: parsed.is_ca(),
            is_version_1: parsed.version().0 == 0,
            server_auth: usage.is_some_and(|usage| usage.server_auth),
            client_auth: usage.is_some_and(|usage| usage.client_auth),
            public_key: parsed.public_key().subject_public_key.data.to_vec(),
            signed_part: parsed.tbs_certificate.as_ref().to_vec(),
            signature: parsed.signature_value.data.to_vec(),
            der: der.to_vec(),
        })
    }

    /// Encodes the original bytes as PEM.
    pub fn to_pem(&self) -> String {
        pem::encode(pem::CERTIFICATE, &self.der)
    }

    /// Whether `key` is the private half of the certificate's public key.
    pub fn matches_key(&self, key: &PrivateKey) -> bool {
        key.public_key().is_ok_and(|public| public.bytes == self.public_key)
    }
}
