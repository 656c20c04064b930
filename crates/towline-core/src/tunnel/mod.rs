//! Operations that start from a Tunnel.

mod args;
mod build;
mod fleet;
mod init;
mod published;
mod render;
mod schema;
mod summary;
mod verify;

pub use args::{OneTunnel, Overrides, Tunnels};
pub use build::{Built, DEFAULT_VERSION, Edition, LAYOUT_FOLDER, build};
pub use fleet::{Fleet, Outcome};
pub use published::Published;
pub(crate) use render::{Part, agent_manifests, manifests, server_manifests};
pub use summary::Summary;
use towline_diagnostic::Result;

use crate::{Host, Response};

#[derive(Debug, clap::Subcommand)]
pub enum Operation {
    Init(init::Args),
    Render(render::Args),
    Schema(schema::Args),
}

impl Operation {
    pub(crate) fn run(self, host: &dyn Host) -> Result<Response> {
        match self {
            Self::Init(args) => args.run(),
            Self::Render(args) => args.run(host),
            Self::Schema(args) => Ok(args.run()),
        }
    }
}
