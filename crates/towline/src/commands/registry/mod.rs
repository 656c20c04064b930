//! Commands that move charts and images between files and registries.

mod cargo;
mod flags;
mod progress;
mod pull;
mod push;
mod serve;

pub(super) use cargo::store_chart;
pub(super) use flags::RegistryArgs;
pub(super) use pull::{VersionArgs, pull_chart};
pub(super) use push::{Destination, PushArgs};
use towline_core::Response;
use towline_diagnostic::Result;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Push(Box<push::Args>),
    Pull(Box<pull::Args>),
    Serve(serve::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {
            Self::Push(args) => args.run(),
            Self::Pull(args) => args.run(),
            Self::Serve(args) => args.run(),
        }
    }
}
