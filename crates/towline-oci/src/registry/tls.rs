//! TLS configuration: trusted CAs and the client certificate.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme,
};
use towline_diagnostic::{Diagnostic, Result, Source, io_error};
use towline_x509::{Certificate, PrivateKey, pem};

use crate::read_config_file;

const SUPPORTED_KEYS: &str = "use RSA of at least 2048 bits, ECDSA P-256 or P-384, or Ed25519, for the certificate and its CAs";

/// The TLS settings for a registry.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// CA certificates to trust in addition to the system's.
    pub ca_file: Option<PathBuf>,
    /// The files of a client certificate and of its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Accept any server certificate.
    pub skip_verification: bool,
}

impl Tls {
    pub(super) fn client_config(&self) -> Result<ClientConfig> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is far quicker to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let given = self.ca_file.as_deref().map(certificates).transpose()?.unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(given.iter().cloned());
        let verifier = Verifier {
            provider: provider.clone(),
            given,
            roots,
            system: OnceLock::new(),
            skip_verification: self.skip_verification,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| Diagnostic::error(format!("cannot set up TLS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let identity = SingleCertAndKey::from(identity(&provider, certificate, key)?);
        Ok(builder.with_client_cert_resolver(Arc::new(identity)))
    }

    /// Returns the cause of a failed handshake, and what to do about it.
    pub(super) fn explain(&self, error: &Error) -> (String, &'static str) {
        use CertificateError as Invalid;
        let help = match error {
            Error::InvalidMessage(_) => {
                "if the server has no TLS, add --plain-http for a registry, or use an http:// URL"
            }
            Error::AlertReceived(AlertDescription::HandshakeFailure) => {
                "the server may require a client certificate (--cert-file and --key-file), or have an ECDSA P-521 key, which is not supported"
            }
            Error::AlertReceived(_) if self.identity.is_some() => {
                "check that the server trusts the CA of the client certificate, and that it has not expired"
            }
            Error::AlertReceived(_) => {
                "if the server requires a client certificate, pass it with --cert-file and --key-file"
            }
            Error::InvalidCertificate(
                Invalid::UnsupportedSignatureAlgorithmContext { .. }
                | Invalid::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
            ) => {
                let cause = "the server's certificate chain uses an unsupported key type or signature algorithm, such as ECDSA P-521 or SHA-1";
                return (cause.to_owned(), SUPPORTED_KEYS);
            }
            Error::InvalidCertificate(
                Invalid::ExpiredContext { .. } | Invalid::NotValidYetContext { .. },
            ) => "renew the server's certificate, or correct this machine's clock",
            Error::InvalidCertificate(Invalid::NotValidForNameContext { .. }) => {
                "use one of the subject alternative names in the server's certificate"
            }
            Error::InvalidCertificate(Invalid::Other(_)) => {
                "the server needs an X.509 v3 certificate; if it is self-signed, pass that certificate with --ca-file"
            }
            _ if self.ca_file.is_some() => {
                "no certificate in the CA file signed the server's; check the file, and that the server sends its intermediate certificates"
            }
            _ => "pass the CA of the server's certificate with --ca-file",
        };
        (error.to_string(), help)
    }
}

/// Loads a client certificate. rustls's own check that the key matches cannot read X.509 v1, which `openssl x509 -req`
/// writes and Go's servers accept.
fn identity(provider: &CryptoProvider, certificate: &Path, key: &Path) -> Result<CertifiedKey> {
    let unusable = |cause: &str| {
        let (certificate, key) = (certificate.display(), key.display());
        Diagnostic::error(format!("cannot use {certificate} with the key {key}: {cause}"))
    };
    let text = read(key)?;
    let private_key =
        pem::private_keys(&text).find_map(|it| PrivateKeyDer::try_from(it.contents).ok());
    let private_key = private_key.ok_or_else(|| {
        Diagnostic::error(format!("{} contains no unencrypted private key in PEM", key.display()))
    })?;
    let chain = certificates(certificate)?;
    let leaf = Certificate::from_der(&chain[0]).map_err(|error| unusable(&error.to_string()))?;
    let parsed = pem::blocks(&text).find_map(|block| PrivateKey::from_block(&block));
    if parsed.is_some_and(|key| !leaf.matches_key(&key)) {
        return Err(unusable("the certificate is for another key"));
    }
    let signer = provider.key_provider.load_private_key(private_key);
    let signer =
        signer.map_err(|_| unusable("its type is not supported").with_help(SUPPORTED_KEYS))?;
    Ok(CertifiedKey::new(chain, signer))
}

fn read(path: &Path) -> Result<String> {
    let bytes = read_config_file(path).map_err(|error| io_error("read", path, &error))?;
    Ok(Source::decode_lossy("", bytes).text().into())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = pem::certificates(&read(path)?).map(CertificateDer::from).collect();
    Some(found).filter(|found| !found.is_empty()).ok_or_else(|| {
        Diagnostic::error(format!("{} contains no certificate in PEM", path.display()))
            .with_help("it should have a line -----BEGIN CERTIFICATE-----")
    })
}

#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    given: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    /// The system's roots. Loaded on demand, because that takes longer than a typical push.
    system: OnceLock<Result<rustls_platform_verifier::Verifier, Error>>,
    /// Also skips the handshake's signature, which proves nothing for an unverified certificate. So any key type and
    /// certificate version is accepted.
    skip_verification: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.skip_verification {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(leaf)?;
        let (roots, all) = (&self.roots, self.provider.signature_verification_algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, all) {
            Ok(()) => {}
            // `openssl req -x509` marks a server's own certificate as a CA. Go accepts it if it is trusted directly;
            // rustls rejects it, but only after it has checked the validity period.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.given.contains(leaf) => {}
            Err(error) => {
                let load = || rustls_platform_verifier::Verifier::new(self.provider.clone());
                let system = self.system.get_or_init(load).as_ref().map_err(|_| error.clone())?;
                // If a given CA is the issuer, the system's "unknown issuer" would hide the real cause.
                let is_unknown = error == CertificateError::UnknownIssuer.into();
                let verified = system.verify_server_cert(leaf, intermediates, name, ocsp, now);
                return verified.map_err(|by_system| if is_unknown { by_system } else { error });
            }
        }
        verify_server_name(&parsed, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.skip_verification {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.skip_verification {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = self.provider.signature_verification_algorithms.supported_schemes();
        schemes.extend(self.skip_verification.then_some(SignatureScheme::ECDSA_NISTP521_SHA512));
        schemes
    }
}
