//! A read-only registry over a layout.

mod catalog;
mod connection;

use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

pub use catalog::Catalog;
use connection::{Connection, Service};
use tokio_rustls::TlsAcceptor;
use towline_diagnostic::{Diagnostic, Result};

const MAX_CONNECTIONS: usize = 256;
/// At the limit, a connection that has made no progress for this long gives way to a new one.
const STALLED_AFTER: Duration = Duration::from_secs(2);
/// How long to wait for a connection to close.
const RETRY_DELAY: Duration = Duration::from_millis(50);
/// The threads that read and hash blobs. None of them ever waits for a client.
const READER_THREADS: usize = 16;

/// Who may connect to a [`Server`], and how.
pub struct ServerOptions {
    /// Serve HTTPS.
    pub tls: Option<TlsAcceptor>,
    /// Require this username and password.
    pub login: Option<(String, String)>,
    /// A client that reads nothing for this long is disconnected.
    pub write_timeout: Duration,
}

/// Provides the content for a [`Server`], and receives its errors.
pub trait CatalogSource: Send + Sync + 'static {
    /// Called for each request, so that a new build is served immediately.
    fn catalog(&self) -> Arc<Catalog>;

    /// Reports an error that occurred while serving a request.
    fn report(&self, error: &Diagnostic);
}

/// A listening socket for a read-only registry.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    host: String,
}

impl Server {
    /// Binds `HOST:PORT`, `PORT` on loopback, or `:PORT` on all interfaces.
    ///
    /// Unlike the webhook's, `:PORT` is IPv4 only, because a host's firewall may not cover IPv6.
    pub fn bind(listen: &str) -> Result<Self> {
        let listen = match listen {
            port if port.parse::<u16>().is_ok() => format!("127.0.0.1:{port}"),
            port if port.starts_with(':') => format!("0.0.0.0{port}"),
            address => address.to_owned(),
        };
        let bind = || {
            let listener = TcpListener::bind(&listen)?;
            listener.set_nonblocking(true)?;
            let address = listener.local_addr()?;
            // Keep a host name unresolved, because nodes identify a registry by its name.
            let named = listen.rsplit_once(':').filter(|_| !address.ip().is_unspecified());
            let host =
                format!("{}:{}", named.map_or("localhost", |(name, _)| name), address.port());
            Ok(Self { listener, address, host })
        };
        bind().map_err(|error: io::Error| {
            Diagnostic::error(format!("cannot listen on {listen}: {error}"))
                .with_help("choose another with --listen HOST:PORT; port 0 picks a free port")
        })
    }

    /// The `HOST:PORT` to use in references to this registry.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The address that the socket is bound to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process exits.
    pub fn run(self, source: impl CatalogSource, options: ServerOptions) -> Result<Infallible> {
        let service = Arc::new(Service::new(Box::new(source), options));
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.max_blocking_threads(READER_THREADS).enable_all().build();
        let served = runtime.and_then(|runtime| runtime.block_on(accept(self.listener, service)));
        served.map_err(|error| Diagnostic::error(format!("cannot serve: {error}")))
    }
}

async fn accept(listener: TcpListener, service: Arc<Service>) -> io::Result<Infallible> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let mut open = Vec::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely out of file descriptors.
            close_stalled(&mut open);
            tokio::time::sleep(RETRY_DELAY).await;
            continue;
        };
        open.retain(Connection::is_open);
        while open.len() >= MAX_CONNECTIONS && !close_stalled(&mut open) {
            tokio::time::sleep(RETRY_DELAY).await;
            open.retain(Connection::is_open);
        }
        open.push(Connection::start(stream, service.clone()));
    }
}

/// Closes the connection that has been stalled for longest, if there is one. Active downloads are never interrupted.
fn close_stalled(open: &mut Vec<Connection>) -> bool {
    let longest = open.iter().map(Connection::idle_time).zip(0..).max();
    let stalled = longest.filter(|(idle, _)| *idle >= STALLED_AFTER);
    stalled.map(|(_, index)| open.swap_remove(index).close()).is_some()
}
