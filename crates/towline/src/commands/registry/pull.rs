//! `towline pull`

use std::path::{Path, PathBuf};

use towline_chart::Chart;
use towline_core::{OutputFile, Response};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::Reference;
use towline_oci::{Access, Descriptor, Registry, Repository, Store, chart};

use super::{RegistryArgs, VersionArgs};
use crate::commands::hosts::verify;
use crate::files;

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
    /// Refuse the chart unless a key of the keyring has signed its provenance file
    #[arg(long)]
    verify: bool,
    /// With --verify: a file from `gpg --export` [default: pubring.gpg in GnuPG's folder]
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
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
        let mut report =
            format!("Pulled: {}\nDigest: {}\n", pulled.reference, pulled.manifest.digest);
        let (name, chart::Chart { archive, provenance, .. }) =
            (pulled.chart.archive_name(), pulled.artifact);
        let path = self.destination.join(&name);
        let unsigned = format!("{} has no provenance file", pulled.reference);
        let mut response = Response::default();
        match provenance {
            Some(provenance) if self.verify || self.prov => {
                if self.verify {
                    report += &verify(self.keyring.as_deref(), &provenance, &name, &archive)?;
                }
                response
                    .files
                    .push(OutputFile::ordinary(path.with_added_extension("prov"), provenance));
            }
            None if self.verify => {
                return Err(Diagnostic::error(unsigned).with_help(
                    "if it has a signature of cosign's, check that with `towline verify`",
                ));
            }
            None if self.prov => response.diagnostics.push(Diagnostic::warning(unsigned)),
            _ => {}
        }
        let written = if self.untar {
            response.files.retain(|_| self.prov);
            self.unpack(&pulled.chart)?
        } else {
            response.files.push(OutputFile::ordinary(path.clone(), archive));
            path
        };
        let summary = format!("Wrote {}", written.display());
        Ok(Response { output: report.into(), summary, ..response })
    }

    /// Returns the chart's folder.
    fn unpack(&self, chart: &Chart) -> Result<PathBuf> {
        let parent: PathBuf = std::iter::once(&self.destination).chain(&self.untardir).collect();
        let folder = parent.join(&chart.metadata().name);
        if folder.symlink_metadata().is_ok() {
            return Err(Diagnostic::error(format!("{} already exists", folder.display()))
                .with_help("remove it, or name another folder with --untardir"));
        }
        let entries = chart.entries()?;
        let inside = |name| str::split_once(name, '/').map_or(name, |(_, inside)| inside);
        let files: Vec<_> =
            entries.iter().map(|(name, bytes)| (Path::new(inside(name)), &bytes[..])).collect();
        files::write_new_folder(&folder, &files).map(|()| folder)
    }
}
