//! The part of `build` that every host shares, so that each gets the same bytes.

use std::path::Path;

use towline_chart::Metadata;
use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::server::ServerFile;
use towline_konnectivity::{Server, Tunnel, agent};

use super::published::ServerSteps;
use super::render::render_chart;
use super::verify;
use crate::OutputFile;

pub const DEFAULT_VERSION: &str = "0.1.0";

/// The OCI layout's name in the output folder.
pub const LAYOUT_FOLDER: &str = "oci";

/// What an archive's bytes depend on, besides the Tunnel.
#[derive(Clone, Debug)]
pub struct Edition {
    version: String,
    modified: u64,
}

impl Edition {
    /// `modified` is SOURCE_DATE_EPOCH, or 0.
    pub fn new(version: &str, modified: u64) -> Result<Self> {
        let versioned = agent::chart()?.with_metadata(|chart| chart.version = version.to_owned());
        versioned.map(|_| Self { version: version.to_owned(), modified }).map_err(|_| {
            Diagnostic::error(format!("`{version}` cannot be a chart's version"))
                .with_help("give a semantic version, such as 1.2.3 or 1.2.3-rc.1")
        })
    }
}

impl Default for Edition {
    fn default() -> Self {
        Self { version: DEFAULT_VERSION.to_owned(), modified: 0 }
    }
}

/// Both ends of one Tunnel.
#[derive(Debug)]
pub struct Built {
    pub(super) name: String,
    pub metadata: Metadata,
    pub archive_name: String,
    pub archive: Vec<u8>,
    pub(super) server_files: Vec<ServerFile>,
    pub(super) agent_namespace: String,
    pub(super) server_steps: ServerSteps,
}

/// Also gives what `check` finds in the result.
pub fn build(tunnel: &Tunnel, edition: &Edition) -> Result<(Built, Vec<Diagnostic>)> {
    if tunnel.name() == LAYOUT_FOLDER {
        return Err(Diagnostic::error(format!("a Tunnel cannot be named {LAYOUT_FOLDER}"))
            .with_help("choose another name; the layout's folder has that one"));
    }
    let chart = agent::chart_of(tunnel, &edition.version)?;
    let built = Built {
        name: tunnel.name().to_owned(),
        metadata: chart.metadata().clone(),
        archive_name: chart.archive_name(),
        archive: chart.to_archive(edition.modified)?,
        server_files: Server::new(tunnel).files()?,
        agent_namespace: tunnel.agent().namespace.clone(),
        server_steps: ServerSteps::of(tunnel),
    };
    let findings = verify::findings(tunnel, render_chart(tunnel, chart)?, &built.server_files)?;
    Ok((built, findings))
}

impl Built {
    /// The archive and the server's files, in an output folder.
    pub fn files(&self, folder: &Path) -> impl Iterator<Item = OutputFile> {
        let server = self
            .server_files
            .iter()
            .map(move |file| (folder.join(&self.name).join(file.name), file.text.as_bytes()));
        [(folder.join(&self.archive_name), &self.archive[..])]
            .into_iter()
            .chain(server)
            .map(|(path, bytes)| OutputFile::ordinary(path, bytes))
    }
}
