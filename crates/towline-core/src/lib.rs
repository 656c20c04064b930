//! The operations that every host calls, with their arguments: a request goes in, a [`Response`] comes out.
//!
//! Nothing here opens a file or a socket, starts a thread, or reads the clock, the environment or a random source.
//! The [`Host`] hands those in. Internal to towline: nothing here is a stable API.

pub mod bootstrap;
pub mod chart;
pub mod filter;
pub mod function;
mod host;
pub mod images;
pub mod input;
pub mod inspect;
pub mod pki;
pub mod preview;
mod response;
pub mod tunnel;

pub use host::{Entry, EntryKind, Host, MemoryHost};
pub use response::{Access, OutputFile, Response};
use towline_diagnostic::Result;

/// An operation that needs nothing but a [`Host`], and so runs wherever the core does.
#[derive(Debug, clap::Subcommand)]
pub enum Operation {
    #[command(flatten)]
    Tunnel(tunnel::Operation),
    #[command(flatten)]
    Filter(filter::Operation),
    #[command(flatten)]
    Inspect(inspect::Operation),
    #[command(flatten)]
    Images(images::Operation),
}

impl Operation {
    pub fn run(self, host: &dyn Host) -> Result<Response> {
        match self {
            Self::Tunnel(operation) => operation.run(host),
            Self::Filter(operation) => operation.run(host),
            Self::Inspect(operation) => operation.run(host),
            Self::Images(operation) => operation.run(host),
        }
    }
}
