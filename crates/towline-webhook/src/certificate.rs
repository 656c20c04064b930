//! The serving certificate, which follows its files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;
use towline_core::Host;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_native::NativeHost;
use towline_x509::{Certificate, pem};

use crate::Log;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The files are read for each handshake. An API server keeps its connections open, so that is rare, and it needs no
/// watcher that understands how a kubelet swaps a Secret's files.
#[derive(Debug)]
pub(crate) struct ServingCertificate {
    /// The certificate's file and the key's.
    paths: [PathBuf; 2],
    state: Mutex<State>,
    log: Log,
}

/// The text of the certificate's file and of the key's.
type Texts = [String; 2];

struct State {
    /// What the files last held, even if it was unusable, so that each problem is reported once.
    seen: Result<Texts>,
    key: Arc<CertifiedKey>,
}

/// Omits the private key's text.
impl std::fmt::Debug for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("State").finish_non_exhaustive()
    }
}

impl ServingCertificate {
    pub(crate) fn load(certificate: PathBuf, key: PathBuf, log: Log) -> Result<Self> {
        let paths = [certificate, key];
        let texts = read(&paths)?;
        let state = State { key: parse(&paths, &texts)?, seen: Ok(texts) };
        Ok(Self { paths, state: Mutex::new(state), log })
    }

    pub(crate) fn into_acceptor(self: Arc<Self>) -> Result<TlsAcceptor> {
        let config = ServerConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| Diagnostic::error(format!("cannot set up TLS: {error}")))?;
        Ok(Arc::new(config.with_no_client_auth().with_cert_resolver(self)).into())
    }

    /// Returns when the certificate in use expires, in seconds since the Unix epoch.
    pub(crate) fn expiry(&self) -> Option<i64> {
        Some(Certificate::from_der(self.current().key.cert.first()?).ok()?.not_after)
    }

    fn current(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let texts = read(&self.paths);
        if texts != state.seen {
            match texts.clone().and_then(|texts| parse(&self.paths, &texts)) {
                Ok(key) => {
                    state.key = key;
                    (self.log)(&Diagnostic::note(format!("reloaded {}", self.paths[0].display())));
                }
                Err(error) => {
                    (self.log)(&error.with_note("still serving the previous certificate"))
                }
            }
            state.seen = texts;
        }
        state
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current().key.clone())
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far quicker to build")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn read([certificate, key]: &[PathBuf; 2]) -> Result<Texts> {
    // Decoding never fails, because its error would quote the key.
    let text = |path: &Path| {
        let bytes = NativeHost.read(path, MAX_FILE_BYTES);
        bytes.map(|bytes| Source::decode_lossy("", bytes).text().to_owned())
    };
    Ok([text(certificate)?, text(key)?])
}

fn parse(paths: &[PathBuf; 2], [chain, key]: &Texts) -> Result<Arc<CertifiedKey>> {
    let [chain_path, key_path] = paths.each_ref().map(|path| path.display());
    let chain: Vec<_> = pem::certificates(chain).map(CertificateDer::from).collect();
    let chain = Some(chain).filter(|chain| !chain.is_empty()).ok_or_else(|| {
        Diagnostic::error(format!("{chain_path} contains no certificate in PEM"))
            .with_help("--tls-cert needs a file with a line -----BEGIN CERTIFICATE-----")
    })?;
    let key = pem::private_keys(key).find_map(|it| PrivateKeyDer::try_from(it.contents).ok());
    let key = key.ok_or_else(|| {
        Diagnostic::error(format!("{key_path} contains no unencrypted private key in PEM"))
            .with_help("--tls-key needs a file with a line such as -----BEGIN PRIVATE KEY-----")
    })?;
    CertifiedKey::from_der(chain, key, &provider()).map(Arc::new).map_err(|error| {
        Diagnostic::error(format!("cannot use {chain_path} with the key {key_path}: {error}"))
            .with_help("pass an X.509 version 3 certificate, and the key that it was issued for")
    })
}
