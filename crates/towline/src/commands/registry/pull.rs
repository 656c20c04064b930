//! `towline pull`

use std::path::PathBuf;

use towline_chart::Chart;
use towline_core::{OutputFile, Response};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::Reference;
use towline_oci::{Access, Descriptor, Registry, Repository, Store, chart};

use super::{RegistryArgs, VersionArgs, ordinary_file};

/// Download a chart from a registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline pull oci://registry.example.com/charts/app --version '^1.2'
  towline pull oci://localhost:5000/app:1.0.0 --plain-http --untar")]
pub(crate) struct Args {
    /// oci://HOST/PATH/NAME, with or without :VERSION and @DIGEST
    #[arg(value_name = "oci://REF")]
    url: String,
    #[command(flatten)]
    version: VersionArgs,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    destination: PathBuf,
    /// Also write the provenance file, without verifying it
    #[arg(long)]
    prov: bool,
    /// Write the chart's files instead of its archive
    #[arg(long)]
    untar: bool,
    /// With --untar: the folder below the destination to unpack into
    #[arg(long, value_name = "DIR")]
    untardir: Option<PathBuf>,
    #[command(flatten)]
    registry: RegistryArgs,
}

/// A chart and where it came from.
pub(crate) struct Pulled {
    pub(crate) chart: Chart,
    pub(super) artifact: chart::Chart,
    /// With the tag that was chosen.
    pub(super) reference: Reference,
    pub(super) manifest: Descriptor,
    pub(super) registry: Registry,
}

pub(crate) fn pull_chart(url: &str, version: &VersionArgs, args: &RegistryArgs) -> Result<Pulled> {
    let mut reference = Reference::url(url)?;
    let registry = args.connect(&reference.host, Access::Pull)?;
    reference.tag = version.choose_tag(&registry, &reference)?;
    let repository = Repository::new(&registry, &reference.repository);
    let manifest = repository.find(reference.version().unwrap_or_default())?;
    if let (Some(tag), Some(_)) = (&reference.tag, &reference.digest)
        && let Some(tagged) = registry.resolve(&reference.repository, tag)?
        && tagged.digest != manifest.digest
    {
        return Err(Diagnostic::error(format!(
            "the tag of {reference} stands for {}",
            tagged.digest
        ))
        .with_help("give the tag or the digest, whichever you mean"));
    }
    let artifact = chart::Chart::load(repository, &manifest)?;
    let chart = Chart::from_archive(&reference.to_string(), &artifact.archive)?;
    Ok(Pulled { chart, artifact, reference, manifest, registry })
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let pulled = pull_chart(&self.url, &self.version, &self.registry)?;
        let report = format!("Pulled: {}\nDigest: {}\n", pulled.reference, pulled.manifest.digest);
        let mut response = Response::output(report);
        let archive = self.destination.join(pulled.chart.archive_name());
        match pulled.artifact.provenance {
            _ if !self.prov => {}
            Some(bytes) => {
                response.files.push(ordinary_file(archive.with_added_extension("prov"), bytes))
            }
            None => {
                let message = format!("{} has no provenance file", pulled.reference);
                response.diagnostics.push(Diagnostic::warning(message));
            }
        }
        let written = if self.untar {
            self.unpack(&pulled.chart, &mut response.files)?
        } else {
            response.files.push(ordinary_file(archive.clone(), pulled.artifact.archive));
            archive
        };
        response.summary = format!("Wrote {}", written.display());
        Ok(response)
    }

    /// Returns the chart's folder.
    fn unpack(&self, chart: &Chart, files: &mut Vec<OutputFile>) -> Result<PathBuf> {
        let parent: PathBuf = std::iter::once(&self.destination).chain(&self.untardir).collect();
        let folder = parent.join(&chart.metadata().name);
        if folder.symlink_metadata().is_ok() {
            return Err(Diagnostic::error(format!("{} already exists", folder.display()))
                .with_help("remove it, or name another folder with --untardir"));
        }
        let entries = chart.entries()?.into_iter();
        // Chart.yaml comes last, so that a folder which has one is whole.
        files.extend(
            entries.rev().map(|(name, bytes)| ordinary_file(parent.join(name), bytes.into_owned())),
        );
        Ok(folder)
    }
}
