use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use towline_core::Response;
use towline_core::inspect::Format;
use towline_core::tunnel::{
    Built, DEFAULT_VERSION, Edition, Fleet, LAYOUT_FOLDER, Published, Summary, Tunnels, build,
};
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_oci::chart::Stored;
use towline_oci::{FolderWriter, Layout};

use super::cores::on_all_cores;
use crate::commands::chart::source_date_epoch;
use crate::commands::registry::{Destination, PushArgs, store_chart};
use crate::files::Staging;
use crate::host::NativeHost;

/// Build Tunnels: the agents' Helm chart, an OCI layout that holds it, and the server's files
///
/// If any Tunnel is wrong, nothing is written or pushed. Standard output gets each chart's name and digest.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline build tunnel.yaml
  towline build tunnels/ --version 1.4.0 --push oci://registry.example.com/charts
  towline build --name roma --set kubernetesVersion=1.34,endpoint.host=192.0.2.10")]
pub(crate) struct Args {
    #[command(flatten)]
    tunnels: Tunnels,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR", default_value = "dist")]
    output: PathBuf,
    /// The version of the charts
    #[arg(long, default_value = DEFAULT_VERSION)]
    version: String,
    /// The form of the report on standard output
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Also push each chart, as PREFIX/konnectivity-NAME:VERSION
    #[arg(long, value_name = "oci://PREFIX")]
    push: Option<String>,
    #[command(flatten)]
    registry: PushArgs,
}

/// What was built, and in the same order how the layout holds it.
#[derive(Default)]
struct Charts {
    published: Vec<Published>,
    stored: Vec<Stored>,
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let edition = Edition::new(&self.version, source_date_epoch()?)?;
        let destination = self.push.as_deref().map(|url| Destination::new(url, &self.registry));
        let destination = destination.transpose()?;
        let fleet = match self.tunnels.drafts(&NativeHost).and_then(Fleet::new) {
            Ok(fleet) => fleet,
            Err(invalid) => return Ok(invalid.into()),
        };
        let (mut charts, diagnostics) = self.write(&fleet, &edition)?;
        let mut response = Response { diagnostics, ..Response::default() };
        if response.failed() {
            return Ok(response);
        }
        if let Some(destination) = destination.filter(|_| !charts.published.is_empty()) {
            self.push(&mut charts, &destination).map_err(|error| {
                error.with_note(format!("the build itself is whole, in {}", self.output.display()))
            })?;
        }
        let summary = Summary {
            tunnels: &self.tunnels,
            fleet: &fleet,
            folder: &self.output,
            charts: &charts.published,
            registry_flags: self.registry.helm_flags(),
        };
        response.output = match self.format {
            Format::Text => summary.digests().into(),
            Format::Json => format!("{:#}\n", summary.to_json()).into(),
        };
        response.summary = summary.in_words();
        Ok(response)
    }

    /// Each Tunnel goes to the disk under other names as it is built. No file is replaced until all are there.
    fn write(&self, fleet: &Fleet, edition: &Edition) -> Result<(Charts, Vec<Diagnostic>)> {
        let check = |index| fleet.process(index, |_| Ok(((), Vec::new())));
        let (to_build, diagnostics) = Fleet::gather(on_all_cores(fleet.len(), check));
        if to_build.is_empty() {
            return Ok((Charts::default(), diagnostics));
        }
        let writer = FolderWriter::open(&self.output.join(LAYOUT_FOLDER))?;
        let staging = Staging::default();
        let build_one = |index| {
            let (built, findings) = fleet.process(index, |tunnel| build(tunnel, edition));
            (built.map(|built| self.stage(built, &staging, writer.layout())), findings)
        };
        let (staged, diagnostics) = Fleet::gather(on_all_cores(fleet.len(), build_one));
        let (published, stored) = staged.into_iter().collect::<Result<_>>()?;
        let charts = Charts { published, stored };
        if !charts.published.is_empty() {
            staging.commit()?;
            writer.commit()?;
            let mut stale =
                charts.published.iter().flat_map(|chart| chart.stale_files(&self.output));
            stale.try_for_each(|path| remove_if_there(&path))?;
        }
        Ok((charts, diagnostics))
    }

    fn stage(
        &self,
        built: Built,
        staging: &Staging,
        layout: &Layout,
    ) -> Result<(Published, Stored)> {
        built.files(&self.output).try_for_each(|file| staging.add_if_changed(&file))?;
        let stored = store_chart(layout, &built.metadata, built.archive.clone())?;
        Ok((Published::new(built, stored.manifest.digest.to_string()), stored))
    }

    fn push(&self, Charts { published, stored }: &mut Charts, to: &Destination) -> Result<()> {
        let layout = Layout::open(&self.output.join(LAYOUT_FOLDER))?;
        for (chart, pushed) in published.iter_mut().zip(to.push(&layout, stored)?) {
            (chart.reference, chart.was_there) = (Some(pushed.reference), pushed.unchanged);
        }
        Ok(())
    }
}

fn remove_if_there(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(io_error("remove", path, &error)),
        _ => Ok(()),
    }
}
