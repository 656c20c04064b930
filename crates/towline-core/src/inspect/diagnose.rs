//! Diagnoses a tunnel from its logs.

use std::path::{Path, PathBuf};

use towline_diagnostic::{Diagnostic, Result, Source};
use towline_manifest::Manifests;
use towline_tunnel_check::{Diagnosis, LogReader, Report, check_in};

use super::check::environment;
use super::read_all;
use crate::Host;
use crate::input::{self, has_extension};

/// The magic bytes of gzip, zip, zstd, xz and systemd's journal.
const BINARY_MAGIC: [&[u8]; 5] =
    [b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"LPKSHHRH"];

/// The input of a diagnosis.
#[derive(Debug, Default)]
pub struct DiagnoseRequest {
    /// Log files and folders. Manifests among them are checked too. No paths means standard input.
    pub paths: Vec<PathBuf>,
    /// Additional manifests, used to narrow down the causes.
    pub manifests: Vec<PathBuf>,
}

/// The result of a [`DiagnoseRequest`].
pub struct DiagnoseResult {
    /// The known symptoms in the logs, and their likely causes.
    pub diagnosis: Diagnosis,
    /// The result of `check`, if the input contains manifests.
    pub report: Option<Report>,
    /// Warnings about files that were skipped.
    pub warnings: Vec<Diagnostic>,
}

impl DiagnoseRequest {
    /// Reads the logs and manifests.
    pub fn run(&self, host: &dyn Host) -> Result<DiagnoseResult> {
        let files = input::files(host, &self.paths, &|_| true)?;
        let mut reader = LogReader::default();
        let mut skipped = Vec::new();
        for path in files.iter().filter(|path| !has_extension(path, &["yaml", "yml"])) {
            match read_log(host, path) {
                Ok(log) => reader.read(log.name(), log.text()),
                // One unreadable file in a folder should not stop the diagnosis.
                Err(error) if !self.paths.contains(path) && !input::is_stdin(path) => {
                    skipped.push(error)
                }
                Err(error) => return Err(error),
            }
        }
        let mut manifests: Vec<_> =
            files.into_iter().filter(|it| has_extension(it, &input::MANIFEST_EXTENSIONS)).collect();
        if !self.manifests.is_empty() {
            manifests.extend(input::manifest_files(host, &self.manifests)?);
        }
        let (mut manifests, unreadable) = read_all(host, manifests)?;
        // A JSON log is not a manifest, and may not parse as one document.
        let is_log = |file: &Manifests| {
            has_extension(Path::new(file.source.name()), &["json"])
                && file.objects.iter().all(|object| object.kind().is_empty())
        };
        manifests.retain(|file| !is_log(file));
        let is_yaml = |file: &&Manifests| !has_extension(Path::new(file.source.name()), &["json"]);
        manifests.iter().filter(is_yaml).for_each(|file| reader.read_statuses(file));
        let report = check_in(&manifests, environment(host));
        let warning =
            |error: &Diagnostic| Diagnostic::warning(format!("skipped: {}", error.message()));
        Ok(DiagnoseResult {
            diagnosis: reader.finish(Some(&report)),
            report: (!manifests.is_empty()).then_some(report),
            warnings: skipped.iter().chain(&unreadable).map(warning).collect(),
        })
    }
}

/// Logs may contain invalid UTF-8, because they quote network traffic.
fn read_log(host: &dyn Host, path: &Path) -> Result<Source> {
    let (name, bytes) = (input::name(path), host.read(path, input::MAX_TEXT_BYTES)?);
    if BINARY_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        let error = Diagnostic::error(format!("{name} is compressed, or a binary journal"));
        let help = "decompress it first; for a journal, pass the output of `journalctl`";
        return Err(error.with_help(help));
    }
    Ok(Source::decode_lossy(name, bytes))
}
