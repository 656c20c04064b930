//! Builds a fleet of Tunnels into a folder with an OCI layout, and optionally pushes the charts.

use std::path::Path;

use towline_chart::TemplateCache;
use towline_core::WithDiagnostics;
use towline_core::tunnel::{BuildOptions, BuildRecord, BuiltTunnel, Fleet, LAYOUT_FOLDER, build};
use towline_diagnostic::{Result, io_error};
use towline_native::files::{Staging, reject_dangling_link, remove_if_exists};
use towline_native::{DeferredInterrupts, Workers, source_date_epoch};
use towline_oci::{Artifact, ArtifactSet, ChartArtifact, Destination, FolderWriter, Layout};

use crate::Ui;

/// The size of a main thread's stack, which the nesting limits assume.
const STACK_BYTES: usize = 8 << 20;

/// A request to build Tunnels.
pub struct BuildRequest<'a> {
    /// The Tunnels to build.
    pub fleet: &'a Fleet,
    /// The version and timestamp of the charts.
    pub options: &'a BuildOptions,
    /// The output folder.
    pub output: &'a Path,
    /// Where to push the charts, if anywhere.
    pub push: Option<Destination>,
}

impl BuildRequest<'_> {
    /// Builds on all cores. No file is replaced until every Tunnel has been built, and none if one is invalid.
    pub fn run(&self, ui: &dyn Ui) -> Result<WithDiagnostics<Vec<BuildRecord>>> {
        let (fleet, layout_path) = (self.fleet, self.output.join(LAYOUT_FOLDER));
        let workers = Workers { stack_bytes: STACK_BYTES, ..Workers::on_all_cores() };
        let validate = |_: &mut (), index| fleet.process(index, |_| Ok(((), Vec::new())));
        let valid = Fleet::collect(workers.map_init(fleet.len(), || (), validate));
        if valid.value.is_empty() {
            return Ok(WithDiagnostics { value: Vec::new(), diagnostics: valid.diagnostics });
        }

        reject_dangling_link(&layout_path)
            .map_err(|error| io_error("write", self.output, &error))?;
        // On failure these are dropped in reverse: `writer` removes the folders it created, and then Ctrl-C takes effect.
        let interrupts; // Set later, since opening may wait for another run.
        let writer = FolderWriter::open(&layout_path)?;
        interrupts = DeferredInterrupts::default();
        let files = Staging::default();
        let build_one = |cache: &mut TemplateCache, index| {
            if interrupts.check().is_err() {
                return WithDiagnostics::default();
            }
            let built = fleet.process(index, |tunnel| build(tunnel, self.options, cache));
            let value = built.value.map(|built| self.stage(built, &files, writer.layout()));
            WithDiagnostics { value, diagnostics: built.diagnostics }
        };
        let WithDiagnostics { value: staged, diagnostics } =
            Fleet::collect(workers.map_init(fleet.len(), TemplateCache::default, build_one));
        let (mut charts, artifacts): (Vec<_>, Vec<_>) =
            staged.into_iter().collect::<Result<_>>()?;
        if charts.is_empty() {
            return Ok(WithDiagnostics { value: charts, diagnostics });
        }
        files.commit()?;
        writer.commit()?;
        for path in charts.iter().flat_map(|chart| chart.stale_files(self.output)) {
            remove_if_exists(&path)?;
        }
        drop(interrupts);

        if let Some(destination) = &self.push {
            let note = format!("the build itself succeeded, and is in {}", self.output.display());
            let pushed = Layout::open(&layout_path)
                .and_then(|layout| destination.push(ArtifactSet::of(layout.items(&artifacts))?, ui))
                .map(|report| report.pushed);
            for (chart, pushed) in charts.iter_mut().zip(pushed.map_err(|e| e.with_note(note))?) {
                (chart.reference, chart.already_pushed) =
                    (Some(pushed.reference), pushed.unchanged);
            }
        }
        Ok(WithDiagnostics { value: charts, diagnostics })
    }

    /// Stages one Tunnel's files, and adds its chart to the layout with the manifest that `push` would create.
    fn stage(
        &self,
        built: BuiltTunnel,
        files: &Staging,
        layout: &Layout,
    ) -> Result<(BuildRecord, Artifact)> {
        built.files(self.output).try_for_each(|file| files.add_if_changed(&file))?;
        let chart = ChartArtifact::new(built.metadata.to_json(), built.archive.clone())?;
        let artifact = chart.store(layout, source_date_epoch()?)?;
        Ok((BuildRecord::new(built, artifact.manifest.digest.to_string()), artifact))
    }
}
