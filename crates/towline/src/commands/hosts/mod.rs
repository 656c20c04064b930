//! Commands that Helm and kustomize call, and what it takes to publish a Helm plugin.

mod plugin;
mod signing;

pub(super) use plugin::Plugin;
pub(super) use signing::SignArgs;
use towline_core::Response;
use towline_diagnostic::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {}
    }
}
