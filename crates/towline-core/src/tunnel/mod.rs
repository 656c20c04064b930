//! Operations that start from a Tunnel.

mod args;

pub use args::{OneTunnel, Overrides, Tunnels};
use towline_diagnostic::Result;

use crate::{Host, Response};

#[derive(Debug, clap::Subcommand)]
pub enum Operation {}

impl Operation {
    pub(crate) fn run(self, _host: &dyn Host) -> Result<Response> {
        match self {}
    }
}
