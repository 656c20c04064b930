//! Certificates with the fields and extensions that Go's `crypto/x509` gives Sprig's.
//!
//! `rcgen` cannot name an issuer by its bytes, so it would break the chain to a CA whose name has two
//! parts of one kind.

use std::net::IpAddr;

use sha2::{Digest, Sha256};
use x509_parser::extensions::ParsedExtension;
use yasna::models::{ObjectIdentifier, TaggedDerValue};
use yasna::{DERWriter, DERWriterSeq, Tag, tags};

use super::key::{Algorithm, Key, Oid, to_pem};
use crate::go::time::Time;
use crate::{Error, Result, Str};

const COMMON_NAME: Oid = &[2, 5, 4, 3];
const SUBJECT_KEY_ID: Oid = &[2, 5, 29, 14];
const KEY_USAGE: Oid = &[2, 5, 29, 15];
const ALTERNATIVE_NAMES: Oid = &[2, 5, 29, 17];
const BASIC_CONSTRAINTS: Oid = &[2, 5, 29, 19];
const AUTHORITY_KEY_ID: Oid = &[2, 5, 29, 35];
const EXTENDED_KEY_USAGE: Oid = &[2, 5, 29, 37];
const SERVER_AND_CLIENT: [Oid; 2] = [&[1, 3, 6, 1, 5, 5, 7, 3, 1], &[1, 3, 6, 1, 5, 5, 7, 3, 2]];

/// All that a certificate says, but for keys.
pub(super) struct Request {
    pub(super) serial: [u8; 16],
    pub(super) common_name: String,
    pub(super) addresses: Vec<IpAddr>,
    pub(super) dns_names: Vec<Str>,
    pub(super) validity: [Time; 2],
    pub(super) is_authority: bool,
}

/// A certificate that signs others, with its key.
pub(super) struct Issuer {
    name: Vec<u8>,
    key_id: Option<Vec<u8>>,
    public_key: Vec<u8>,
    key: Key,
}

impl Issuer {
    pub(super) fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Self> {
        let block = pem::parse(certificate)
            .map_err(|_| Error::new("the certificate is not in PEM form"))?;
        let (_, certificate) = x509_parser::parse_x509_certificate(block.contents())
            .map_err(|error| Error::new(format!("error parsing certificate: {error}")))?;
        let key_id =
            certificate.extensions().iter().find_map(|found| match found.parsed_extension() {
                ParsedExtension::SubjectKeyIdentifier(id) => Some(id.0.to_vec()),
                _ => None,
            });
        Ok(Self {
            name: certificate.subject().as_raw().to_vec(),
            key_id,
            public_key: certificate.public_key().subject_public_key.data.to_vec(),
            key: Key::from_pem(key)?,
        })
    }

    pub(super) fn check_key(&self) -> Result<()> {
        if self.key.public()?.1 == self.public_key {
            return Ok(());
        }
        Err(Error::new("the CA's private key does not belong to its certificate"))
    }
}

impl Request {
    /// The certificate in PEM form. With no issuer, `key` signs it.
    pub(super) fn sign(&self, key: &Key, issuer: Option<&Issuer>) -> Result<String> {
        let signer = issuer.map_or(key, |issuer| &issuer.key);
        let (key_algorithm, public_key) = key.public()?;
        let name = yasna::construct_der(|writer| write_name(writer, &self.common_name));
        let issuer_name = issuer.map_or(&name, |issuer| &issuer.name);
        let issuer_id =
            issuer.and_then(|issuer| issuer.key_id.as_deref()).filter(|_| *issuer_name != name);
        let body = sequence(|body| {
            body.next().write_tagged(Tag::context(0), |version| version.write_u8(2));
            body.next().write_bigint_bytes(&self.serial, true);
            write_algorithm(body.next(), &signer.signature_algorithm());
            body.next().write_der(issuer_name);
            body.next().write_sequence(|ends| {
                self.validity.iter().for_each(|end| write_time(ends.next(), end))
            });
            body.next().write_der(&name);
            body.next().write_sequence(|info| {
                write_algorithm(info.next(), &key_algorithm);
                write_bits(info.next(), &public_key);
            });
            body.next().write_tagged(Tag::context(3), |extensions| {
                extensions
                    .write_sequence(|list| self.write_extensions(list, &public_key, issuer_id));
            });
        });
        let signature = signer.sign(&body)?;
        let certificate = sequence(|certificate| {
            certificate.next().write_der(&body);
            write_algorithm(certificate.next(), &signer.signature_algorithm());
            write_bits(certificate.next(), &signature);
        });
        Ok(to_pem("CERTIFICATE", &certificate))
    }

    fn write_extensions(
        &self,
        list: &mut DERWriterSeq,
        public_key: &[u8],
        issuer_id: Option<&[u8]>,
    ) {
        let mut add = |id: Oid, is_critical: bool, value: Vec<u8>| {
            list.next().write_sequence(|extension| {
                write_oid(extension.next(), id);
                write_if_true(extension, is_critical);
                extension.next().write_bytes(&value);
            });
        };
        // Digital signature and key encipherment; for a CA also certificate signing.
        let (usage, bits) = if self.is_authority { (0b1010_0100, 6) } else { (0b1010_0000, 3) };
        add(
            KEY_USAGE,
            true,
            yasna::construct_der(|writer| writer.write_bitvec_bytes(&[usage], bits)),
        );
        let purposes =
            sequence(|list| SERVER_AND_CLIENT.iter().for_each(|id| write_oid(list.next(), id)));
        add(EXTENDED_KEY_USAGE, false, purposes);
        add(BASIC_CONSTRAINTS, true, sequence(|fields| write_if_true(fields, self.is_authority)));
        if self.is_authority {
            let id = Sha256::digest(public_key);
            add(
                SUBJECT_KEY_ID,
                false,
                yasna::construct_der(|writer| writer.write_bytes(&id[..20])),
            );
        }
        if let Some(id) = issuer_id {
            add(
                AUTHORITY_KEY_ID,
                false,
                sequence(|fields| write_raw(fields.next(), Tag::context(0), id)),
            );
        }
        if !self.dns_names.is_empty() || !self.addresses.is_empty() {
            add(ALTERNATIVE_NAMES, self.common_name.is_empty(), self.alternative_names());
        }
    }

    fn alternative_names(&self) -> Vec<u8> {
        sequence(|names| {
            self.dns_names.iter().for_each(|name| write_raw(names.next(), Tag::context(2), name));
            for address in &self.addresses {
                match address.to_canonical() {
                    IpAddr::V4(address) => {
                        write_raw(names.next(), Tag::context(7), &address.octets())
                    }
                    IpAddr::V6(address) => {
                        write_raw(names.next(), Tag::context(7), &address.octets())
                    }
                }
            }
        })
    }
}

/// SEC 1 with the curve named, without which Go and OpenSSL cannot read it.
pub(super) fn elliptic_private_key(secret: &[u8], curve: Oid, public_key: &[u8]) -> Vec<u8> {
    sequence(|fields| {
        fields.next().write_u8(1);
        fields.next().write_bytes(secret);
        fields.next().write_tagged(Tag::context(0), |writer| write_oid(writer, curve));
        fields.next().write_tagged(Tag::context(1), |writer| write_bits(writer, public_key));
    })
}

fn sequence(write: impl FnOnce(&mut DERWriterSeq)) -> Vec<u8> {
    yasna::construct_der(|writer| writer.write_sequence(write))
}

fn write_raw(writer: DERWriter, tag: Tag, contents: &[u8]) {
    writer.write_tagged_der(&TaggedDerValue::from_tag_and_bytes(tag, contents.to_vec()));
}

fn write_oid(writer: DERWriter, id: Oid) {
    writer.write_oid(&ObjectIdentifier::from_slice(id));
}

fn write_bits(writer: DERWriter, bytes: &[u8]) {
    writer.write_bitvec_bytes(bytes, 8 * bytes.len());
}

/// DER leaves out a flag that has its default.
fn write_if_true(fields: &mut DERWriterSeq, flag: bool) {
    if flag {
        fields.next().write_bool(true);
    }
}

fn write_algorithm(writer: DERWriter, algorithm: &Algorithm) {
    writer.write_sequence(|fields| match *algorithm {
        Algorithm::Bare(id) => write_oid(fields.next(), id),
        Algorithm::WithNull(id) => {
            write_oid(fields.next(), id);
            fields.next().write_null();
        }
        Algorithm::OnCurve(id, curve) => {
            [id, curve].iter().for_each(|id| write_oid(fields.next(), id))
        }
    });
}

fn write_name(writer: DERWriter, common_name: &str) {
    let is_printable = |byte: u8| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(&byte);
    let tag = if common_name.bytes().all(is_printable) {
        tags::TAG_PRINTABLESTRING
    } else {
        tags::TAG_UTF8STRING
    };
    let attribute = sequence(|fields| {
        write_oid(fields.next(), COMMON_NAME);
        write_raw(fields.next(), tag, common_name.as_bytes());
    });
    writer.write_sequence(|parts| {
        if !common_name.is_empty() {
            parts.next().write_set_of(|part| part.next().write_der(&attribute));
        }
    });
}

fn write_time(writer: DERWriter, time: &Time) {
    match time.civil().year {
        1950..2050 => write_raw(writer, tags::TAG_UTCTIME, &time.format(b"060102150405Z")),
        _ => write_raw(writer, tags::TAG_GENERALIZEDTIME, &time.format(b"20060102150405Z")),
    }
}
