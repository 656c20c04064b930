//! A mutating admission webhook that applies the KRM function's configs.
//!
//! The edits are those of `towline-core`. This crate adds the admission protocol and an HTTPS server.
//! Internal to towline: nothing here is a stable API.
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "a server uses files, the network and the clock"
)]

mod certificate;
mod metrics;
mod review;
mod routes;
mod server;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use server::Server;
use tokio_rustls::TlsAcceptor;
use towline_core::function::Mutations;
use towline_core::input;
use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::Invalid;
use towline_native::NativeHost;

use crate::certificate::ServingCertificate;
use crate::routes::Routes;

/// Receives what a running webhook has to report.
pub type Log = fn(&Diagnostic);

/// Accepts TLS connections with this certificate and key, and reloads them when they change. `serve` uses it too.
pub fn tls_acceptor(certificate: PathBuf, key: PathBuf, log: Log) -> Result<TlsAcceptor> {
    Arc::new(ServingCertificate::load(certificate, key, log)?).into_acceptor()
}

/// A request to run a webhook.
pub struct WebhookRequest {
    /// Files or folders of `Placement`, `Relocation` and `Tunnel` configs.
    pub configs: Vec<PathBuf>,
    /// `HOST:PORT`, `PORT` for loopback, or `:PORT` for all interfaces.
    pub listen: String,
    /// The serving certificate and its intermediates, in PEM.
    pub tls_cert: PathBuf,
    /// The certificate's private key, in PEM.
    pub tls_key: PathBuf,
    /// How long to keep accepting connections after a signal to stop.
    pub shutdown_delay: Duration,
}

impl WebhookRequest {
    /// Validates the configs and the certificate, and binds the address.
    pub fn bind(self, log: Log) -> Result<Server, Invalid> {
        let files = input::distinct(input::manifest_files(&NativeHost, &self.configs)?);
        let sources = files.iter().map(|file| input::read_text(&NativeHost, file));
        let mutations = Mutations::read(&sources.collect::<Result<Vec<_>>>()?)?;
        if mutations.count() == 0 {
            log(&Diagnostic::warning("there are no configs, so no object will be changed"));
        }
        let certificate = Arc::new(ServingCertificate::load(self.tls_cert, self.tls_key, log)?);
        let routes = Routes::new(mutations, certificate.clone(), log);
        Ok(Server::bind(&self.listen, certificate.into_acceptor()?, routes, self.shutdown_delay)?)
    }
}
