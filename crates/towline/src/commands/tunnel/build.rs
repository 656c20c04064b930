use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use towline_core::Response;
use towline_core::inspect::Format;
use towline_core::tunnel::{
    Built, DEFAULT_VERSION, Edition, Fleet, LAYOUT_FOLDER, Published, Summary, Tunnels, build,
};
use towline_diagnostic::Result;
use towline_oci::chart::Stored;
use towline_oci::{FolderWriter, Layout};

use super::cores::on_all_cores;
use crate::commands::chart::source_date_epoch;
use crate::commands::registry::{Destination, PushArgs, store_chart};
use crate::files::{Staged, io_error};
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

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let edition = Edition::new(&self.version, source_date_epoch()?)?;
        let destination = self.push.as_deref().map(|url| Destination::new(url, &self.registry));
        let destination = destination.transpose()?;
        let fleet = match self.tunnels.drafts(&NativeHost).and_then(Fleet::new) {
            Ok(fleet) => fleet,
            Err(invalid) => return Ok(invalid.into()),
        };
        let build_one = |index| fleet.process(index, |tunnel| build(tunnel, &edition));
        let (built, diagnostics) = Fleet::gather(on_all_cores(fleet.len(), build_one));
        let mut response = Response { diagnostics, ..Response::default() };
        if response.failed() {
            return Ok(response);
        }
        let charts = if built.is_empty() { Vec::new() } else { self.publish(built, destination)? };
        let summary = Summary {
            tunnels: &self.tunnels,
            folder: &self.output,
            charts: &charts,
            registry_flags: self.registry.helm_flags(),
        };
        response.output = match self.format {
            Format::Text => summary.digests().into(),
            Format::Json => format!("{:#}\n", summary.to_json()).into(),
        };
        response.summary = summary.in_words();
        Ok(response)
    }

    fn publish(&self, built: Vec<Built>, to: Option<Destination>) -> Result<Vec<Published>> {
        let stored = self.write(&built)?;
        let push =
            |to: Destination| to.push(&Layout::open(&self.output.join(LAYOUT_FOLDER))?, &stored);
        let pushed = to.map(push).transpose().map_err(|error| {
            error.with_note(format!("the build itself is whole, in {}", self.output.display()))
        })?;
        let mut pushed = pushed.into_iter().flatten();
        let publish = |(built, stored): (Built, Stored)| {
            let pushed = pushed.next();
            Published {
                built,
                digest: stored.manifest.digest.to_string(),
                was_there: pushed.as_ref().is_some_and(|pushed| pushed.unchanged),
                reference: pushed.map(|pushed| pushed.reference),
            }
        };
        Ok(built.into_iter().zip(stored).map(publish).collect())
    }

    /// Everything is on the disk under another name before the first file is replaced.
    fn write(&self, built: &[Built]) -> Result<Vec<Stored>> {
        let writer = FolderWriter::open(&self.output.join(LAYOUT_FOLDER))?;
        let layout = writer.layout();
        let staged = on_all_cores(built.len(), |index| self.stage(&built[index], layout));
        let staged = staged.into_iter().collect::<Result<_>>().inspect_err(|_| {
            // Only a folder that is empty goes, as one that this run made is by now.
            built.iter().for_each(|one| drop(fs::remove_dir(self.output.join(&one.name))));
        });
        let (stored, files): (Vec<Stored>, Vec<Vec<Staged>>) = staged?;
        files.into_iter().flatten().try_for_each(Staged::commit)?;
        writer.commit()?;
        for path in built.iter().flat_map(|one| one.stale_files(&self.output)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(io_error("remove", &path, &error));
                }
                _ => {}
            }
        }
        Ok(stored)
    }

    /// A file that is already right is left alone, with its time.
    fn stage(&self, built: &Built, layout: &Layout) -> Result<(Stored, Vec<Staged>)> {
        let changed = built.files(&self.output).filter(|file| {
            let has_size =
                fs::metadata(&file.path).is_ok_and(|old| old.len() == file.bytes.len() as u64);
            !(has_size && fs::read(&file.path).is_ok_and(|old| old == file.bytes))
        });
        let files = changed.map(|file| Staged::new(&file)).collect::<Result<_>>()?;
        Ok((store_chart(layout, &built.metadata, built.archive.clone())?, files))
    }
}
