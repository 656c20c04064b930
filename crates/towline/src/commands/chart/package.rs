use std::env;

use towline_core::Response;
use towline_core::chart::PackageArgs;
use towline_diagnostic::Result;

use super::source_date_epoch;
use crate::host::NativeHost;

const EXAMPLES: &str = "\
Examples:
  towline package ./my-chart
  towline package ./my-chart --version 1.2.3 --app-version 4.5 -d dist
  SOURCE_DATE_EPOCH=$(git log -1 --format=%ct) towline package charts/*";

/// Pack a chart's folder into a .tgz, as `helm package` does, with the same digest every time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    package: PackageArgs,
}

impl Args {
    pub(super) fn run(mut self) -> Result<Response> {
        // Helm prints the whole path in this case, and scripts use it from another folder.
        if self.package.destination.as_os_str() == "." {
            self.package.destination = env::current_dir().unwrap_or(self.package.destination);
        }
        self.package.run(&NativeHost, source_date_epoch()?)
    }
}
