//! Lets the native KRM function download charts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use towline_artifact::provenance::Keyring;
use towline_artifact::pull::PullOptions;
use towline_chart::{Chart, Downloader};
use towline_core::chart::{ChartSource, Fetcher};
use towline_core::function::{FromSpec, Spec};
use towline_diagnostic::Result;
use towline_oci::{RegistryOptions, Tls};
use towline_repository::Paths;

use super::registry::flags::{MAX_RETRIES, MAX_TIMEOUT_SECONDS, credential_files};
use crate::terminal;

/// The registry settings of a `HelmChart`. It has no fields for credentials, which do not belong in a repository.
pub(super) struct Registries(PullOptions);

impl FromSpec for Registries {
    const FIELDS: &[&[&str]] = &[
        &["version", "devel", "plainHTTP"],
        &["caFile", "certFile", "keyFile", "insecureSkipTLSVerify"],
        &["registryConfig", "registryTimeout", "registryRetries"],
        &["repositoryConfig", "repositoryCache", "passCredentials", "verify", "keyring"],
    ];

    fn from_spec(spec: &Spec<'_>) -> Result<Self> {
        let path = |field| spec.string(field).map(|text| text.map(PathBuf::from));
        let identity = match (path("certFile")?, path("keyFile")?) {
            (Some(_), None) => return Err(spec.missing("keyFile")),
            (None, Some(_)) => return Err(spec.missing("certFile")),
            (cert, key) => cert.zip(key),
        };
        let skip_verification = spec.boolean("insecureSkipTLSVerify")?;
        let timeout = spec.integer("registryTimeout", 1..=MAX_TIMEOUT_SECONDS)?;
        let defaults = RegistryOptions::default();
        let registry = RegistryOptions {
            plain_http: spec.boolean("plainHTTP")?,
            tls: Tls { ca_file: path("caFile")?, identity, skip_verification },
            credential: None,
            credential_files: credential_files(path("registryConfig")?),
            timeout: timeout
                .map_or(defaults.timeout, |seconds| Duration::from_secs(seconds.into())),
            retries: spec.integer("registryRetries", 0..=MAX_RETRIES)?.unwrap_or(defaults.retries),
            ..defaults
        };
        let mut paths = Paths::from_env();
        paths.repository_config = path("repositoryConfig")?.unwrap_or(paths.repository_config);
        paths.repository_cache = path("repositoryCache")?.unwrap_or(paths.repository_cache);
        Ok(Self(PullOptions {
            version: spec.string("version")?,
            devel: spec.boolean("devel")?,
            repository: spec.string("repo")?,
            pass_credentials: spec.boolean("passCredentials")?,
            verify: spec.boolean("verify")?.then_some(Keyring::from_env(path("keyring")?)),
            warn: Some(terminal::report),
            registry,
            paths,
        }))
    }
}

impl Fetcher for Registries {
    fn pull(&self, source: &ChartSource) -> Result<Chart> {
        self.0.pull(source)
    }

    fn downloader(&self) -> Option<Downloader> {
        self.0.downloader()
    }

    fn verify(&self, path: &Path) -> Result<()> {
        self.0.verify(path)
    }
}
