//! Serving the browser preview.

mod routes;
mod site;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use routes::Routes;
use site::Site;
use tokio::net::TcpListener;
use towline_core::Response;
use towline_diagnostic::{Diagnostic, Result};

use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  towline preview tunnel.yaml
  towline preview ./my-chart --port 8080";

/// Show in a browser what Helm will install, for a Tunnel or for any chart
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A Tunnel, a chart's folder or .tgz, or a file of manifests, to open; reloading the page reads it again
    #[arg(value_name = "TUNNEL|CHART")]
    path: Option<PathBuf>,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// The folder of the page, for a binary that has none inside
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Result<Response> {
        let site = self.site.as_deref().map_or_else(Site::embedded, Site::read)?;
        let routes = Routes::new(site, self.path)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime =
            runtime.map_err(|error| Diagnostic::error(format!("cannot start: {error}")))?;
        runtime.block_on(serve(routes, (Ipv4Addr::LOCALHOST, self.port).into()))
    }
}

async fn serve(routes: Routes, address: SocketAddr) -> Result<Response> {
    let cannot_listen = |error| {
        Diagnostic::error(format!("cannot listen on {address}: {error}"))
            .with_help("choose another --port, or leave it out")
    };
    let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    terminal::inform(&format!("The preview is at http://{address}/\nStop it with Ctrl-C."));
    let routes = Arc::new(routes);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, until a connection ends.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let routes = Arc::clone(&routes);
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(routes.answer(&request)))
        });
        let mut connection = http1::Builder::new();
        tokio::spawn(
            connection.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service),
        );
    }
}
