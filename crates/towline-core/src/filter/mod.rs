//! Operations that edit anyone's manifests and leave all else as it was.
//!
//! Each is a [`Filter`] on text in memory. [`Command`] gives it files to read, and prints or writes the result.

mod convert;
mod eject;
mod exclude;
mod files;
mod inject;
mod pause;
mod policy;
mod resume;
mod target;

use towline_diagnostic::Result;

pub use convert::{Convert, Kind};
pub use eject::Eject;
pub use exclude::Exclude;
pub use files::{Command, Filter, Filtered};
pub use inject::{Inject, InjectCommand};
pub use pause::Pause;
pub use policy::PolicyOptions;
pub use resume::Resume;
pub use target::Target;

use crate::{Host, Response};

#[derive(Debug, clap::Subcommand)]
pub enum Operation {
    /// Add a Tunnel's server to an API server's manifests
    #[command(after_help = inject::EXAMPLES)]
    Inject(InjectCommand),
    /// Take out what `inject` added, and give back the original
    #[command(after_help = eject::EXAMPLES)]
    Eject(Command<Eject>),
    /// Stop the pods of a DaemonSet, Deployment or StatefulSet, until `resume`
    #[command(after_help = pause::EXAMPLES)]
    Pause(Command<Pause>),
    /// Undo `pause`, or a pause that was made by hand
    #[command(after_help = resume::EXAMPLES)]
    Resume(Command<Resume>),
    /// Keep a workload off the nodes that have a label
    #[command(after_help = exclude::EXAMPLES)]
    Exclude(Command<Exclude>),
    /// Turn a DaemonSet into a Deployment, or a Deployment into a DaemonSet
    #[command(after_help = convert::EXAMPLES)]
    Convert(Command<Convert>),
}

impl Operation {
    pub(crate) fn run(self, host: &dyn Host) -> Result<Response> {
        match self {
            Self::Inject(command) => command.run(host),
            Self::Eject(command) => command.run(host),
            Self::Pause(command) => command.run(host),
            Self::Resume(command) => command.run(host),
            Self::Exclude(command) => command.run(host),
            Self::Convert(command) => command.run(host),
        }
    }
}
