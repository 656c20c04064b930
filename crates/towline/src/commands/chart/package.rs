use std::{env, mem};

use towline_core::chart::PackageArgs;
use towline_core::{OutputFile, Response};
use towline_diagnostic::{Diagnostic, Result};

use super::source_date_epoch;
use crate::commands::hosts::{Plugin, SignArgs};
use crate::host::NativeHost;

const EXAMPLES: &str = "\
Examples:
  towline package ./my-chart
  towline package ./my-chart --version 1.2.3 --app-version 4.5 -d dist
  towline package ./my-chart --sign --key 'Release Team' --keyring secring.gpg
  SOURCE_DATE_EPOCH=$(git log -1 --format=%ct) towline package charts/*";

/// Pack a chart's folder into a .tgz, as `helm package` does, with the same digest every time
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    package: PackageArgs,
    #[command(flatten)]
    signing: SignArgs,
}

impl Args {
    pub(super) fn run(mut self) -> Result<Response> {
        // Helm prints the whole path in this case, and scripts use it from another folder.
        if self.package.destination.as_os_str() == "." {
            self.package.destination = env::current_dir().unwrap_or(self.package.destination);
        }
        let modified = source_date_epoch()?;
        let plugins = self.take_plugins(modified)?;
        let mut response = self.package.run(&NativeHost, modified)?;
        for plugin in plugins {
            let path = self.package.destination.join(plugin.archive_name());
            let line =
                format!("Successfully packaged plugin and saved it to: {}\n", path.display());
            response.output.extend(line.bytes());
            response.files.push(OutputFile::ordinary(path, plugin.archive));
        }
        response.files.extend(self.signing.provenance(&response.files)?);
        Ok(response)
    }

    /// Leaves only the charts among the paths.
    fn take_plugins(&mut self, modified: u64) -> Result<Vec<Plugin>> {
        let mut plugins = Vec::new();
        for path in mem::take(&mut self.package.charts) {
            match Plugin::at(&path, modified)? {
                Some(_) if self.package.version.is_some() => {
                    let message =
                        format!("--version is for charts, and {} is a plugin", path.display());
                    return Err(Diagnostic::error(message).with_help("set it in plugin.yaml"));
                }
                Some(plugin) => plugins.push(plugin),
                None => self.package.charts.push(path),
            }
        }
        Ok(plugins)
    }
}
