//! Distinguished names and subject alternative names.

use std::fmt;
use std::net::IpAddr;

use x509_parser::oid_registry::OidRegistry;
use x509_parser::prelude::{FromDer, GeneralName, X509Name};
use yasna::{DERWriter, Tag, tags};

use crate::der::{Oid, sequence, write_oid, write_raw};

const COMMON_NAME: Oid = &[2, 5, 4, 3];

/// The DER of a subject or issuer. Go compares names byte for byte, so a parsed name is never re-encoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name(pub(crate) Vec<u8>);

impl Name {
    /// Creates `CN=common_name`, encoded as a `UTF8String`.
    pub fn utf8(common_name: &str) -> Self {
        Self::new(common_name, tags::TAG_UTF8STRING)
    }

    /// Creates `CN=common_name` as Go does: as a `PrintableString` if its characters allow that.
    pub fn printable_or_utf8(common_name: &str) -> Self {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(&byte);
        let is_printable = common_name.bytes().all(is_allowed);
        let tag = if is_printable { tags::TAG_PRINTABLESTRING } else { tags::TAG_UTF8STRING };
        Self::new(common_name, tag)
    }

    fn new(common_name: &str, tag: Tag) -> Self {
        let attribute = sequence(|fields| {
            write_oid(fields.next(), COMMON_NAME);
            write_raw(fields.next(), tag, common_name.as_bytes());
        });
        Self(sequence(|parts| {
            if !common_name.is_empty() {
                parts.next().write_set_of(|part| part.next().write_der(&attribute));
            }
        }))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0 == [0x30, 0]
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok((_, name)) = X509Name::from_der(&self.0) else { return Ok(()) };
        // The default registry also names every algorithm, which would make the Helm plugin larger.
        let text = name.to_string_with_registry(&OidRegistry::default().with_x509());
        f.write_str(text.as_deref().unwrap_or("an invalid name"))
    }
}

/// A subject alternative name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AltName {
    /// A DNS name, which must be ASCII.
    Dns(String),
    /// An IP address. An IPv4-mapped IPv6 address is written as IPv4.
    Ip(IpAddr),
}

impl AltName {
    pub(crate) fn parse(name: &GeneralName<'_>) -> Option<Self> {
        match *name {
            GeneralName::DNSName(name) => Some(Self::Dns(name.to_owned())),
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(Self::Ip)
            }
            _ => None,
        }
    }

    pub(crate) fn write(&self, writer: DERWriter) {
        match self {
            Self::Dns(name) => write_raw(writer, Tag::context(2), name.as_bytes()),
            Self::Ip(address) => match address.to_canonical() {
                IpAddr::V4(address) => write_raw(writer, Tag::context(7), &address.octets()),
                IpAddr::V6(address) => write_raw(writer, Tag::context(7), &address.octets()),
            },
        }
    }
}
