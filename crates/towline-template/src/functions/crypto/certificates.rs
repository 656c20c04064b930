//! Key and certificate functions, such as `genCA`.

use std::cell::LazyCell;
use std::rc::Rc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use towline_x509::KeyUsage::{DigitalSignature, KeyCertSign, KeyEncipherment};
use towline_x509::{
    AltName, CertificateParams, Extension, Name, PrivateKey, generate_dsa_pem, pem,
};

use crate::Param::{self, Int, List};
use crate::functions::dates::now;
use crate::slow::{Job, SLOW_STEPS};
use crate::{Args, Error, Function, Object, Result, State, Str, Value};
use towline_go::base_n::BASE64;
use towline_go::time::duration::HOUR;

const TEXT: Param = Param::String;
const CA: Param = Param::Object("sprig.certificate");

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("genPrivateKey", &[TEXT], private_key),
    Function::new("buildCustomCert", &[TEXT, TEXT], custom),
    Function::new("genCA", &[TEXT, Int], authority),
    Function::new("genCAWithKey", &[TEXT, Int, TEXT], authority),
    Function::new("genSelfSignedCert", &[TEXT, List, List, Int], self_signed),
    Function::new("genSelfSignedCertWithKey", &[TEXT, List, List, Int, TEXT], self_signed),
    Function::new("genSignedCert", &[TEXT, List, List, Int, CA], signed),
    Function::new("genSignedCertWithKey", &[TEXT, List, List, Int, CA, TEXT], signed),
];

/// A certificate and its key, in PEM form.
type Pair = [Str; 2];

/// Generated on first use: many charts call `genCA` before they know whether they need a CA,
/// and one RSA key takes longer than the rest of the render.
struct Certificate(LazyCell<Result<Pair>, Box<dyn FnOnce() -> Result<Pair>>>);

impl Certificate {
    fn lazy(make: impl FnOnce() -> Result<Pair> + 'static) -> Value {
        Value::object(Self(LazyCell::new(Box::new(make))))
    }
}

impl Object for Certificate {
    fn type_name(&self) -> &'static str {
        CA.type_name()
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        let pems = self.0.iter().flatten().map(|pem| pem.clone().into());
        ["Cert", "Key"].into_iter().zip(pems).collect()
    }
}

/// The contents of a certificate that a template asks for.
struct Request {
    serial: [u8; 16],
    subject: Name,
    alt_names: Vec<AltName>,
    validity: [i64; 2],
    is_ca: bool,
}

/// A CA's certificate and key.
type Issuer = (towline_x509::Certificate, PrivateKey);

impl Request {
    /// Returns the PEM certificate, with the extensions that Go writes for Sprig, in Go's order.
    fn sign(self, key: &PrivateKey, issuer: Option<&Issuer>) -> Result<String> {
        let Self { serial, subject, alt_names, validity: [not_before, not_after], is_ca } = self;
        let usages: &[_] = &[DigitalSignature, KeyEncipherment, KeyCertSign];
        let mut extensions = vec![
            // Only a CA may sign certificates.
            Extension::KeyUsage(if is_ca { usages } else { &usages[..2] }),
            Extension::ExtendedKeyUsage { server_auth: true, client_auth: true },
            Extension::BasicConstraints { is_ca, max_path_length: None },
        ];
        extensions.extend(is_ca.then_some(Extension::SubjectKeyId));
        let other_ca = issuer.filter(|(ca, _)| ca.subject != subject);
        extensions.push(Extension::AuthorityKeyId(other_ca.and_then(|(ca, _)| ca.key_id.clone())));
        extensions.push(Extension::AltNames(alt_names));
        let params = CertificateParams { serial, subject, not_before, not_after, extensions };
        let (name, signer) = issuer.map_or((&params.subject, key), |(ca, key)| (&ca.subject, key));
        Ok(pem::encode(pem::CERTIFICATE, &params.sign(&key.public_key()?, name, signer)?))
    }
}

impl From<towline_x509::Error> for Error {
    fn from(error: towline_x509::Error) -> Self {
        Self::new(error.to_string())
    }
}

fn parse_key(bytes: &[u8]) -> Result<PrivateKey> {
    let text = String::from_utf8_lossy(bytes);
    let block = pem::blocks(&text).next();
    let block = block.ok_or_else(|| Error::new("the private key is not in PEM form"))?;
    PrivateKey::from_block(&block).ok_or_else(|| {
        Error::new(format!("the PEM block {:?} is not a supported private key", block.label))
            .with_help("use an unencrypted RSA, ECDSA P-256, ECDSA P-384 or Ed25519 key")
    })
}

fn parse_issuer(certificate: &[u8], key: &[u8]) -> Result<Issuer> {
    let text = String::from_utf8_lossy(certificate);
    let block = pem::blocks(&text).next();
    let block = block.ok_or_else(|| Error::new("the certificate is not in PEM form"))?;
    Ok((towline_x509::Certificate::from_der(&block.contents)?, parse_key(key)?))
}

fn private_key(state: &mut State, args: Args) -> Result<Value> {
    let kind = args.string(0).as_bytes();
    let is_slow = matches!(kind, b"" | b"rsa" | b"dsa");
    state.budget.spend(if is_slow { 4 * SLOW_STEPS } else { 10_000 })?;
    if is_slow {
        state.environment.jobs.end_trial()?;
    }
    let threads = state.limits().threads;
    let key = match kind {
        b"" | b"rsa" => PrivateKey::generate_rsa(state.generator()?, 4096, threads),
        b"ecdsa" => PrivateKey::generate_p256(state.generator()?),
        b"ed25519" => PrivateKey::generate_ed25519(state.generator()?),
        b"dsa" => return Ok(generate_dsa_pem(state.generator()?).into()),
        _ => return Ok([b"Unknown type ", kind].concat().into()),
    };
    Ok(key.to_traditional_pem()?.into())
}

fn custom(state: &mut State, args: Args) -> Result<Value> {
    state.budget.spend(10_000)?;
    let decode = |position: usize, what: &str| {
        let bytes = BASE64.decode(args.string(position)).map(Str::from);
        bytes.map_err(|_| Error::new(format!("unable to decode base64 {what}")))
    };
    let (certificate, key) = (decode(0, "certificate")?, decode(1, "private key")?);
    parse_issuer(&certificate, &key)?;
    Ok(Certificate::lazy(|| Ok([certificate, key])))
}

fn authority(state: &mut State, args: Args) -> Result<Value> {
    let request = Request { is_ca: true, ..request(state, args.string(0), args.int(1))? };
    issue(state, request, args.value(2), None)
}

fn self_signed(state: &mut State, args: Args) -> Result<Value> {
    let request = server_request(state, args)?;
    issue(state, request, args.value(4), None)
}

fn signed(state: &mut State, args: Args) -> Result<Value> {
    let request = server_request(state, args)?;
    let [certificate, key] = (*args.object::<Certificate>(4)?.0).clone()?;
    let (ca, key) = parse_issuer(&certificate, &key)?;
    if !ca.matches_key(&key) {
        return Err(Error::new("the CA's private key does not match its certificate"));
    }
    issue(state, request, args.value(5), Some((ca, key)))
}

fn request(state: &mut State, common_name: &Str, days: i64) -> Result<Request> {
    let common_name =
        common_name.to_str().ok_or_else(|| Error::new("the common name is not UTF-8"))?;
    let (serial, subject) = (state.generator()?.random(), Name::printable_or_utf8(common_name));
    let validity = [0, days.wrapping_mul(24 * HOUR)].map(|age| now(state).add_duration(age).unix());
    Ok(Request { serial, subject, alt_names: Vec::new(), validity, is_ca: false })
}

/// Builds a request from a common name, a list of addresses, a list of DNS names and a number of days.
fn server_request(state: &mut State, args: Args) -> Result<Request> {
    fn read<T>(list: &Value, what: &str, parse: fn(&Str) -> Option<T>) -> Result<Vec<T>> {
        let read = |item: &Value| match item {
            Value::String(text) => {
                parse(text).ok_or_else(|| Error::new(format!("{text:?} is not a valid {what}")))
            }
            _ => Err(Error::new(format!("each {what} must be a string, not {}", item.type_name()))),
        };
        list.as_list().map_or(&[][..], |list| list).iter().map(read).collect()
    }
    state.measure(args.value(2))?;
    let addresses =
        read(args.value(1), "IP address", |text| text.to_str()?.parse().ok().map(AltName::Ip))?;
    let dns_names = read(args.value(2), "DNS name", |text| {
        text.to_str().filter(|name| name.is_ascii()).map(|name| AltName::Dns(name.to_owned()))
    })?;
    let alt_names = [dns_names, addresses].concat();
    Ok(Request { alt_names, ..request(state, args.string(0), args.int(3))? })
}

/// Issues a certificate. It generates a key unless `key` is a PEM string.
fn issue(state: &mut State, request: Request, key: &Value, ca: Option<Issuer>) -> Result<Value> {
    state.spend_on_job()?;
    let key = key.as_string().map(|pem| parse_key(pem)).transpose()?;
    let seed = ChaCha20Rng::from_rng(state.generator()?).get_seed();
    let (jobs, threads) = (Rc::clone(&state.environment.jobs), state.limits().threads);
    Ok(Certificate::lazy(move || {
        let key = key.map_or_else(|| parse_key(&jobs.result(Job::Key { seed }, threads)?), Ok)?;
        Ok([request.sign(&key, ca.as_ref())?.into(), key.to_traditional_pem()?.into()])
    }))
}
