//! Serving the browser preview.

use towline_core::Response;
use towline_diagnostic::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {}
    }
}
