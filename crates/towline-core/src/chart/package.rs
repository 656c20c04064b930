//! `towline package`

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use towline_chart::Chart;
use towline_diagnostic::{Diagnostic, Result};

use super::flags::{ignored, ignored_switch};
use super::{load, packaging_warnings};
use crate::{Host, OutputFile, Response};

#[derive(Clone, Debug, clap::Args)]
#[command(args = download_flags(), args_override_self = true)]
pub struct PackageArgs {
    /// The folder of a chart, or of a Helm plugin
    #[arg(value_name = "CHART", required = true)]
    pub charts: Vec<PathBuf>,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    pub destination: PathBuf,
    /// Replace the version of Chart.yaml
    #[arg(long)]
    pub version: Option<String>,
    /// Replace the appVersion of Chart.yaml
    #[arg(long, value_name = "VERSION")]
    app_version: Option<String>,
    /// Taken as Helm takes it, but nothing is downloaded: charts/ must hold the dependencies
    #[arg(short = 'u', long)]
    dependency_update: bool,
}

/// Helm uses these only to download dependencies.
fn download_flags() -> impl Iterator<Item = clap::Arg> {
    let switches = ["plain-http", "insecure-skip-tls-verify", "debug"].map(ignored_switch);
    ["username", "password", "ca-file", "cert-file", "key-file"]
        .map(ignored)
        .into_iter()
        .chain(switches)
}

impl PackageArgs {
    /// `modified` is the time that every entry gets, in seconds since the Unix epoch.
    pub fn run(&self, host: &dyn Host, modified: u64) -> Result<Response> {
        let (mut response, mut report) = (Response::default(), String::new());
        for folder in &self.charts {
            let chart = self.chart(host, folder)?;
            let path = self.destination.join(chart.archive_name());
            if response.files.iter().any(|file| file.path == path) {
                return Err(Diagnostic::error(format!(
                    "two of the charts would be {}",
                    path.display()
                ))
                .with_help("package them into different folders"));
            }
            let bytes = chart.to_archive(modified)?;
            response.diagnostics.extend(packaging_warnings(&chart)?);
            if self.dependency_update && !chart.subcharts().is_empty() {
                let message =
                    format!("the dependencies of {} are packaged as they are", folder.display());
                let help = "towline downloads none; `helm dependency update` does";
                response.diagnostics.push(Diagnostic::warning(message).with_help(help));
            }
            // Scripts cut the path out of Helm's line. Writing to a `String` cannot fail.
            let _ =
                writeln!(report, "Successfully packaged chart and saved it to: {}", path.display());
            let digest = hex::encode(Sha256::digest(&bytes));
            let _ = writeln!(response.summary, "{}: sha256:{digest}", chart.archive_name());
            response.files.push(OutputFile::ordinary(path, bytes));
        }
        Ok(Response { output: report.into_bytes(), ..response })
    }

    fn chart(&self, host: &dyn Host, folder: &Path) -> Result<Chart> {
        let chart = load(host, folder)?.with_metadata(|metadata| {
            for (field, flag) in [
                (&mut metadata.version, &self.version),
                (&mut metadata.app_version, &self.app_version),
            ] {
                if let Some(text) = flag.as_ref().filter(|text| !text.is_empty()) {
                    field.clone_from(text);
                }
            }
        })?;
        chart.check_dependencies()?;
        chart.check_syntax()?;
        Ok(chart)
    }
}
