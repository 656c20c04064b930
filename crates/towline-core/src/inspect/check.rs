//! Checks the manifests of Konnectivity tunnels.

use std::path::{Path, PathBuf};

use towline_diagnostic::report::{Policy, parse_rule_id};
use towline_diagnostic::{Result, Source};
use towline_manifest::Manifests;
use towline_tunnel_check::{Environment, Report, Rule, check_in};

use super::read_all;
use crate::Host;
use crate::input::{self, has_extension};

/// The maximum size of a certificate file or a kubeconfig from a node.
pub const MAX_HOST_FILE_BYTES: u64 = 1 << 20;

/// The settings for a check.
#[derive(Debug, Default)]
pub struct CheckRequest {
    /// Which findings are reported, and which fail the check.
    pub policy: Policy,
}

/// The result of a [`CheckRequest`].
pub struct CheckResult {
    /// The findings that were not allowed, and the tunnels found.
    pub report: Report,
    /// Whether the findings fail the check.
    pub failed: bool,
}

impl CheckRequest {
    /// Checks files and folders. No paths means standard input.
    pub fn run(&self, host: &dyn Host, paths: &[PathBuf]) -> Result<CheckResult> {
        let is_wanted =
            |path: &Path| is_host_file(path) || has_extension(path, &input::MANIFEST_EXTENSIONS);
        let files = input::distinct(input::files(host, paths, &is_wanted)?);
        let (host_files, manifests): (Vec<_>, _) =
            files.into_iter().partition(|it| is_host_file(it));
        if manifests.is_empty() {
            // This has the error for a folder without manifests.
            input::manifest_files(host, paths)?;
        }
        let (manifests, unreadable) = read_all(host, manifests)?;
        let (mut environment, mut skipped) = (environment(host), Vec::new());
        for path in &host_files {
            match host.read(path, MAX_HOST_FILE_BYTES) {
                Ok(bytes) => {
                    environment.host_files.push(Source::decode_lossy(input::name(path), bytes))
                }
                // Only root can read a kubeconfig, and the manifests beside it can still be checked.
                Err(error) if !paths.contains(path) => skipped.push(error),
                Err(error) => return Err(error),
            }
        }
        let mut report = check_in(&manifests, environment);
        skipped.iter().rev().for_each(|error| report.add_skipped(error));
        unreadable.iter().rev().for_each(|error| report.add_unreadable(error));
        Ok(self.evaluate(report))
    }

    /// Checks manifests in memory.
    pub fn apply(&self, host: &dyn Host, files: &[Manifests]) -> CheckResult {
        self.evaluate(check_in(files, environment(host)))
    }

    fn evaluate(&self, mut report: Report) -> CheckResult {
        CheckResult { failed: self.policy.apply(&mut report.findings), report }
    }
}

/// What the host knows without reading a file.
pub(super) fn environment(host: &dyn Host) -> Environment {
    Environment { now: host.now().as_secs().try_into().ok(), ..Environment::default() }
}

/// Whether a file is named like a certificate or a kubeconfig that a static pod mounts.
fn is_host_file(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    has_extension(path, &["crt", "cert", "pem", "kubeconfig"])
        || name == "kubeconfig"
        || name.contains("konnectivity") && has_extension(path, &["conf"])
}

/// Parses a rule id. The error suggests the closest one.
pub fn rule_id(text: &str) -> Result<&'static str, String> {
    parse_rule_id(text, Rule::all().map(|rule| rule.id))
}
