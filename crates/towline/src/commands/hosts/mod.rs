//! Commands that Helm and kustomize call, and what it takes to publish a Helm plugin.

mod function;
mod plugin;
mod signing;

pub(super) use plugin::Plugin;
pub(super) use signing::{SignArgs, verify};
use towline_core::Response;
use towline_core::function::{Function, PostRender};
use towline_diagnostic::Result;

use crate::host::NativeHost;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Fn(Function),
    PostRender(PostRender),
}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {
            Self::Fn(function) => function.run::<function::Registries>(&NativeHost),
            Self::PostRender(post_render) => post_render.run(&NativeHost),
        }
    }
}
