//! A read-only registry over a layout.

mod catalog;

use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
pub use catalog::Catalog;
use http_body_util::StreamBody;
use hyper::body::Frame;
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::{mpsc, oneshot};
use towline_diagnostic::{Diagnostic, Result};

use crate::blob::Chunks;

/// Pieces of a body that are read ahead of the client.
const READ_AHEAD: usize = 2;
/// A client that takes nothing for this long loses its connection.
const PATIENCE: Duration = Duration::from_secs(120);

/// What a server shows, and whom it tells of damage.
pub trait Content: Send + Sync + 'static {
    /// Asked for each request, so that a new build is served at once.
    fn catalog(&self) -> Arc<Catalog>;

    fn report(&self, error: &Diagnostic);
}

pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    pub fn bind(address: &str) -> Result<Self> {
        let bind = || {
            let listener = TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            Ok(Self { address: listener.local_addr()?, listener })
        };
        bind().map_err(|error: io::Error| {
            Diagnostic::error(format!("cannot listen on {address}: {error}"))
                .with_help("choose another with --listen HOST:PORT; port 0 takes any that is free")
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the process ends.
    pub fn run(self, content: impl Content) -> Result<Infallible> {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build();
        let served =
            runtime.and_then(|runtime| runtime.block_on(accept(self.listener, Arc::new(content))));
        served.map_err(|error| Diagnostic::error(format!("cannot serve: {error}")))
    }
}

async fn accept(listener: TcpListener, content: Arc<dyn Content>) -> io::Result<Infallible> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, until a client leaves.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let content = content.clone();
        let service = service_fn(move |request: hyper::Request<_>| {
            respond(content.clone(), request.into_parts().0)
        });
        let mut connection = http1::Builder::new();
        tokio::spawn(
            connection.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
        );
    }
}

/// Files are read and hashed on a thread that may block.
async fn respond(
    content: Arc<dyn Content>,
    request: Parts,
) -> Result<
    Response<impl hyper::body::Body<Data = Bytes, Error = io::Error>>,
    oneshot::error::RecvError,
> {
    let (send_head, head) = oneshot::channel();
    let (send_body, mut body) = mpsc::channel(READ_AHEAD);
    tokio::task::spawn_blocking(move || {
        let answer = content.catalog().answer(&request).unwrap_or_else(|error| {
            content.report(&error);
            catalog::internal_error(&error)
        });
        let (head, chunks) = answer.into_parts();
        if send_head.send(head).is_ok() && request.method != Method::HEAD {
            feed(chunks, &send_body, &*content);
        }
    });
    let frames = futures_util::stream::poll_fn(move |cx| body.poll_recv(cx));
    Ok(Response::from_parts(head.await?, StreamBody::new(frames)))
}

/// An error breaks the connection before the last byte, so no client takes a corrupt blob for whole.
fn feed(chunks: Chunks, body: &mpsc::Sender<io::Result<Frame<Bytes>>>, content: &dyn Content) {
    for chunk in chunks {
        let frame = chunk.map(Frame::data).map_err(|error| {
            content.report(&error);
            io::ErrorKind::InvalidData.into()
        });
        if tokio::runtime::Handle::current().block_on(body.send_timeout(frame, PATIENCE)).is_err() {
            return;
        }
    }
}
