//! The commands that need more than a `Host`: the network, threads or the environment.

mod bootstrap;
mod chart;
mod completions;
mod hosts;
mod man;
mod preview;
mod registry;
mod tunnel;

use towline_core::{Operation, Response};
use towline_diagnostic::Result;

use crate::host::NativeHost;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Tunnel(tunnel::Command),
    #[command(flatten)]
    Core(Operation),
    Pki(towline_core::pki::Args),
    Bootstrap(bootstrap::Args),
    #[command(flatten)]
    Chart(chart::Command),
    #[command(flatten)]
    Registry(registry::Command),
    #[command(flatten)]
    Hosts(hosts::Command),
    Preview(preview::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {
            Self::Tunnel(command) => command.run(),
            Self::Core(operation) => operation.run(&NativeHost),
            Self::Pki(args) => args.run(&NativeHost),
            Self::Bootstrap(args) => args.run(),
            Self::Chart(command) => command.run(),
            Self::Registry(command) => command.run(),
            Self::Hosts(command) => command.run(),
            Self::Preview(args) => args.run(),
            Self::Completions(args) => Ok(args.run()),
            Self::Man(args) => args.run(),
        }
    }
}
