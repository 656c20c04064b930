//! `towline package`

use std::env;
use std::path::PathBuf;

use towline_artifact::package::PackageRequest;
use towline_artifact::provenance::{Keyring, SignOptions};
use towline_cli::Response;
use towline_core::chart::PackageOptions;
use towline_diagnostic::Result;
use towline_native::source_date_epoch;
use towline_oci::Digest;

use super::dependency::{self, DownloadArgs};
use super::flags::{ignored_switch, with_optional_value};
use crate::terminal::Terminal;

const EXAMPLES: &str = "\
Examples:
  towline package ./my-chart
  towline package ./my-chart --version 1.2.3 --app-version 4.5 -d dist
  towline package ./my-chart --sign --key 'Release Team' --keyring secring.gpg
  SOURCE_DATE_EPOCH=$(git log -1 --format=%ct) towline package charts/*";

/// Package a chart folder into a reproducible .tgz, like `helm package`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg = ignored_switch("debug"), args_override_self = true)]
#[command(mut_args = lenient)]
pub(crate) struct Args {
    /// The folder of a chart or a Helm plugin
    #[arg(value_name = "CHART", required = true)]
    charts: Vec<PathBuf>,
    /// Output folder
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    destination: PathBuf,
    /// Override the version in Chart.yaml
    #[arg(long)]
    version: Option<String>,
    /// Override the appVersion in Chart.yaml
    #[arg(long, value_name = "VERSION")]
    app_version: Option<String>,
    /// Run `towline dependency update` first
    #[arg(short = 'u', long)]
    dependency_update: bool,
    #[command(flatten)]
    signing: SignArgs,
    #[command(flatten)]
    download: DownloadArgs,
}

/// Scripts pass the download flags even without `-u`, and in any combination.
fn lenient(arg: clap::Arg) -> clap::Arg {
    with_optional_value(arg).requires(clap::builder::Resettable::Reset)
}

/// Helm's flags for signing a provenance file.
#[derive(clap::Args)]
#[command(next_help_heading = "Signing options")]
struct SignArgs {
    /// Sign each archive with an OpenPGP key, and write its provenance file
    #[arg(long)]
    sign: bool,
    /// Signing key, by part of its name or by fingerprint [default: the keyring's only key]
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// Keyring from `gpg --export-secret-keys` [default: secring.gpg or pubring.gpg in GnuPG's folder]
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
    /// Read the key's passphrase from the first line of this file, or - for standard input [default: prompt]
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(mut self) -> Result<Response> {
        // Helm prints the absolute path in this case, and scripts use it from another folder.
        if self.destination.as_os_str() == "." {
            self.destination = env::current_dir().unwrap_or(self.destination);
        }
        if self.dependency_update {
            dependency::update(self.download.client()?, &self.charts)?;
        }
        let SignArgs { sign, key, keyring: file, passphrase_file } = self.signing;
        let sign =
            sign.then(|| SignOptions { keyring: Keyring::from_env(file), key, passphrase_file });
        let options = PackageOptions {
            version: self.version,
            app_version: self.app_version,
            modified: source_date_epoch()?,
        };
        let request =
            PackageRequest { paths: self.charts, destination: self.destination, options, sign };
        let mut response = Response::default();
        for package in request.run(&Terminal)? {
            let path = &package.archive.path;
            let kind = if package.is_plugin { "plugin" } else { "chart" };
            // Scripts extract the path from this line of Helm's.
            let line =
                format!("Successfully packaged {kind} and saved it to: {}\n", path.display());
            response.output.extend(line.bytes());
            let name = path.file_name().unwrap_or_default().display();
            response.summary += &format!("{name}: {}\n", Digest::of(&package.archive.bytes));
            response.diagnostics.extend(package.warnings);

            response.files.extend([package.archive].into_iter().chain(package.provenance));
        }
        Ok(response)
    }
}
