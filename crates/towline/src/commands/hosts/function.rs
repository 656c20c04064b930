//! What the native KRM function has beyond the core's: registries.

use towline_chart::Chart;
use towline_core::function::Puller;
use towline_diagnostic::Result;

use crate::commands::registry::{RegistryArgs, VersionArgs, pull_chart};

#[derive(clap::Args)]
pub(super) struct Registries {
    #[command(flatten)]
    version: VersionArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl Puller for Registries {
    fn pull(&self, url: &str) -> Result<Chart> {
        Ok(pull_chart(url, &self.version, &self.registry)?.chart)
    }
}
