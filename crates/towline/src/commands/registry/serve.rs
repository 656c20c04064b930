//! `towline serve`

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use towline_core::Response;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::Prefix;
use towline_oci::bundle::Bundle;
use towline_oci::{Catalog, Content, Layout, Server};

use super::cargo::Cargo;
use super::mirror;
use crate::{files, terminal};

/// How many names are listed at the start.
const MOST_LISTED: usize = 10;

/// Serve a build, a chart or a bundle as a read-only registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline serve dist
  helm install konnectivity-roma oci://localhost:5000/konnectivity-roma --plain-http -n kube-system")]
pub(crate) struct Args {
    /// The folder of `build`, an OCI layout, a chart's .tgz or folder, or a bundle
    path: PathBuf,
    /// HOST:PORT, a port on loopback, or :PORT for every interface; port 0 takes any that is free
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:5000")]
    listen: String,
    /// For a bundle: write the values that point its chart at this address
    #[arg(long, value_name = "FILE")]
    values_out: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let cargo = Cargo::at(&self.path)?;
        let (stamp, layout) = (stamp(&cargo), cargo.open()?);
        let relocation = Bundle::of(&layout)?.map(|bundle| bundle.contents.relocation);
        let catalog = Catalog::new(layout, &cargo.fallback_name())?;
        let listen = match self.listen {
            port if port.parse::<u16>().is_ok() => format!("127.0.0.1:{port}"),
            port if port.starts_with(':') => format!("0.0.0.0{port}"),
            address => address,
        };
        let server = Server::bind(&listen)?;
        let address = server.address();
        // A name stays one, since nodes know a registry by it.
        let named = listen.rsplit_once(':').filter(|_| !address.ip().is_unspecified());
        let host = format!("{}:{}", named.map_or("localhost", |(name, _)| name), address.port());
        if let Some(path) = &self.values_out {
            let relocation = relocation.ok_or_else(|| mirror::only_for_bundles(&self.path))?;
            let prefix = Prefix { host: host.clone(), path: String::new() };
            files::write_all(&[mirror::values_file(path, &relocation, &prefix)?])?;
            if address.ip().is_unspecified() || address.ip().is_loopback() {
                let message = format!(
                    "{} names {host}, which no other machine can pull from",
                    path.display()
                );
                terminal::report(&Diagnostic::warning(message).with_help(
                    "give --listen the address that nodes dial, and let their runtimes take plain HTTP from it",
                ));
            }
            mirror::unreached(&relocation, &format!("oci://{prefix}"))
                .iter()
                .for_each(terminal::report);
        }
        terminal::print(format!("Listening on http://{address}\n").as_bytes())?;
        terminal::inform(&listing(&catalog, &host));
        let current = Mutex::new((stamp, Arc::new(catalog)));
        match server.run(Watched { cargo, current })? {}
    }
}

fn listing(catalog: &Catalog, host: &str) -> String {
    let mut names = catalog.names();
    let lines = names.by_ref().take(MOST_LISTED).map(|name| format!("  oci://{host}/{name}\n"));
    let mut text: String = lines.collect();
    if let more @ 1.. = names.count() {
        text += &format!("  and {more} more\n");
    }
    text + "Give Helm --plain-http. Stop with Ctrl-C."
}

fn catalog(cargo: &Cargo) -> Result<Catalog> {
    let layout = cargo.open()?;
    Bundle::of(&layout)?;
    Catalog::new(layout, &cargo.fallback_name())
}

/// Changes whenever the file does that says what is served. A chart's folder has no such file, and is read once.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(cargo: &Cargo) -> Stamp {
    let file = match cargo {
        Cargo::Layout(path) => Layout::index_file(path),
        Cargo::Chart(path) => path.clone(),
    };
    let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.modified().ok()?, metadata.len()))
}

struct Watched {
    cargo: Cargo,
    current: Mutex<(Stamp, Arc<Catalog>)>,
}

impl Content for Watched {
    fn catalog(&self) -> Arc<Catalog> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = stamp(&self.cargo);
        if stamp.is_some() && stamp != current.0 {
            current.0 = stamp;
            match catalog(&self.cargo) {
                Ok(catalog) => current.1 = Arc::new(catalog),
                Err(error) => {
                    self.report(&error.with_note("what was there before is still served"))
                }
            }
        }
        current.1.clone()
    }

    fn report(&self, error: &Diagnostic) {
        terminal::report(error);
    }
}
