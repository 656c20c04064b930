//! Operations on the images that charts and manifests name.

mod relocate;
mod survey;

pub use relocate::Relocate;
pub use survey::{Survey, SurveyArgs, inventory};
use towline_diagnostic::Result;

use crate::filter::Command;
use crate::{Host, Response};

#[derive(Debug, clap::Subcommand)]
pub enum Operation {
    /// Point the images of manifests at a mirror
    #[command(after_help = relocate::EXAMPLES)]
    Relocate(Command<Relocate>),
}

impl Operation {
    pub(crate) fn run(self, host: &dyn Host) -> Result<Response> {
        match self {
            Self::Relocate(command) => command.run(host),
        }
    }
}
