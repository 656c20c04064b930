//! Flags and environment variables for registries, versions, keys and reports.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use towline_artifact::provenance::Keyring;
use towline_artifact::pull::PullOptions;
use towline_cli::{Format, Response};
use towline_core::chart::ChartSource;
use towline_core::{Host, input};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_native::{NativeHost, path_variable};
use towline_oci::{Credential, RegistryOptions, Tls};
use towline_repository::Paths;

use crate::terminal;

pub(crate) const MAX_TIMEOUT_SECONDS: u32 = 86_400;
pub(crate) const MAX_RETRIES: u32 = 100;

/// Helm's registry flags, plus a timeout and a retry count.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Registry options")]
pub(crate) struct RegistryArgs {
    /// Use HTTP without TLS
    #[arg(long)]
    plain_http: bool,
    #[command(flatten)]
    tls: TlsArgs,
    /// Username [default: the saved login of the registry or repository]
    #[arg(long, requires = "secret")]
    username: Option<String>,
    /// Password, or an identity token if there is no username
    #[arg(long, group = "secret", allow_hyphen_values = true)]
    password: Option<String>,
    /// Read the password from standard input, to keep it out of the process list
    #[arg(long, group = "secret")]
    password_stdin: bool,
    /// Helm's registry credentials file [default: $HELM_REGISTRY_CONFIG, or registry/config.json in Helm's folder]
    #[arg(long, value_name = "FILE")]
    registry_config: Option<PathBuf>,
    /// Abort a connection that makes no progress for this long
    #[arg(long, value_name = "SECONDS", default_value_t = RegistryOptions::default().timeout.as_secs(), value_parser = clap::value_parser!(u64).range(1..=MAX_TIMEOUT_SECONDS.into()))]
    registry_timeout: u64,
    /// Number of retries after a 429, a 5xx, a timeout or a dropped connection
    #[arg(long, value_name = "COUNT", default_value_t = RegistryOptions::default().retries, value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_RETRIES)))]
    registry_retries: u32,
}

#[derive(Clone, clap::Args)]
pub(crate) struct TlsArgs {
    /// Trust the CA certificates in this file, in addition to the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Authenticate with this client certificate
    #[arg(long, value_name = "FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,
    /// Private key of the client certificate
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,
    /// Skip TLS certificate verification
    #[arg(long)]
    insecure_skip_tls_verify: bool,
}

impl TlsArgs {
    pub(crate) fn settings(&self) -> Tls {
        Tls {
            ca_file: self.ca_file.clone(),
            identity: self.cert_file.clone().zip(self.key_file.clone()),
            skip_verification: self.insecure_skip_tls_verify,
        }
    }
}

impl RegistryArgs {
    /// The flags that `helm install` also needs, each with a leading space. Never includes a password.
    pub(crate) fn helm_flags(&self) -> String {
        let switch = |name, is_on: bool| is_on.then(|| format!(" --{name}"));
        let file = |name, path: &Option<PathBuf>| {
            path.as_deref().map(|path| format!(" --{name} {}", input::shell_path(path)))
        };
        let flags = [
            switch("plain-http", self.plain_http),
            switch("insecure-skip-tls-verify", self.tls.insecure_skip_tls_verify),
            file("ca-file", &self.tls.ca_file),
            file("cert-file", &self.tls.cert_file),
            file("key-file", &self.tls.key_file),
        ];
        flags.into_iter().flatten().collect()
    }

    /// Like [`Self::options`], but leaves standard input unread if `reference` is a local path.
    pub(crate) fn options_for(&self, reference: &str) -> Result<RegistryOptions> {
        match ChartSource::parse(reference).locate(&NativeHost, None) {
            ChartSource::Path(_) => Self { password_stdin: false, ..self.clone() }.options(),
            _ => self.options(),
        }
    }

    pub(crate) fn options(&self) -> Result<RegistryOptions> {
        Ok(RegistryOptions {
            plain_http: self.plain_http,
            tls: self.tls.settings(),
            credential: self.credential()?,
            credential_files: credential_files(self.registry_config.clone()),
            timeout: Duration::from_secs(self.registry_timeout),
            retries: self.registry_retries,
            warn: terminal::report,
        })
    }

    fn credential(&self) -> Result<Option<Credential>> {
        let password =
            if self.password_stdin { Some(read_password()?) } else { self.password.clone() };
        // A script that passes two unset variables does not want to log in.
        let password = password.filter(|password| !password.is_empty());
        let username = self.username.clone().unwrap_or_default();
        Ok(password
            .map(|password| Credential::new(username, password, "the command line".to_owned())))
    }
}

/// Reads standard input for `--password-stdin`.
pub(crate) fn read_password() -> Result<String> {
    // Drop the snippet, which would show the password.
    let source = input::read_text(&NativeHost, Path::new("-"));
    let source = source.map_err(|error| Diagnostic::error(error.message()))?;
    Ok(source.text().trim_end_matches(['\r', '\n']).to_owned())
}

/// Helm's credentials file, and then Docker's.
pub(crate) fn credential_files(helm: Option<PathBuf>) -> Vec<PathBuf> {
    let docker = path_variable("DOCKER_CONFIG").or_else(|| Some(env::home_dir()?.join(".docker")));
    let docker = docker.map(|folder| folder.join("config.json"));
    [helm.unwrap_or_else(|| Paths::from_env().registry_config)].into_iter().chain(docker).collect()
}

/// Helm's flags for the list of repositories and for the caches.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct ConfigArgs {
    /// Helm's list of repositories [default: $HELM_REPOSITORY_CONFIG, or repositories.yaml in Helm's folder]
    #[arg(long, value_name = "FILE")]
    repository_config: Option<PathBuf>,
    /// Folder for the indexes of added repositories [default: $HELM_REPOSITORY_CACHE, or in Helm's cache]
    #[arg(long, value_name = "DIR")]
    repository_cache: Option<PathBuf>,
    /// Folder for downloads [default: $HELM_CONTENT_CACHE, or in Helm's cache]
    #[arg(long, value_name = "DIR")]
    content_cache: Option<PathBuf>,
}

impl ConfigArgs {
    pub(crate) fn paths(&self) -> Paths {
        let defaults = Paths::from_env();
        Paths {
            repository_config: self.repository_config.clone().unwrap_or(defaults.repository_config),
            repository_cache: self.repository_cache.clone().unwrap_or(defaults.repository_cache),
            content_cache: self.content_cache.clone().unwrap_or(defaults.content_cache),
            ..defaults
        }
    }
}

/// Helm's flags for finding a chart and selecting its version.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct VersionArgs {
    /// Version or range, such as ^2.0, of a chart to download [default: the newest release]
    #[arg(long)]
    pub(crate) version: Option<String>,
    /// Include pre-releases; ignored with --version
    #[arg(long)]
    pub(crate) devel: bool,
    /// URL of the repository that contains the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// Also send the password to other hosts that the repository's index names
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pass_credentials: Option<bool>,
    /// Require a provenance file that a key in the keyring signed
    #[arg(long)]
    verify: bool,
    /// Keyring for --verify, from `gpg --export` [default: pubring.gpg in GnuPG's folder]
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
}

impl VersionArgs {
    pub(crate) fn options(&self, registry: RegistryOptions) -> PullOptions {
        PullOptions {
            version: self.version.clone(),
            devel: self.devel,
            registry,
            repository: self.repo.clone().filter(|url| !url.is_empty()),
            pass_credentials: self.pass_credentials.unwrap_or_default(),
            paths: self.config.paths(),
            verify: self.verify.then(|| Keyring::from_env(self.keyring.clone())),
            warn: Some(terminal::report),
        }
    }

    /// Whether `reference` is a chart on disk. With `--repo`, a plain name is not, even if a folder has it.
    pub(crate) fn is_local(&self, reference: &str) -> bool {
        let repository = self.repo.as_deref().filter(|_| !reference.contains(['/', '.']));
        let source = ChartSource::parse(reference).locate(&NativeHost, repository);
        matches!(source, ChartSource::Path(_))
    }

    /// Like [`Self::options`], but reads a password from standard input only if `reference` is downloaded.
    pub(crate) fn fetcher(&self, reference: &str, registry: &RegistryArgs) -> Result<PullOptions> {
        let options =
            if self.repo.is_some() { registry.options() } else { registry.options_for(reference) };
        Ok(self.options(options?))
    }
}

/// Reads the `--key` of `sign` and `verify`: a file, or `env://VARIABLE` as in cosign.
pub(super) fn read_key(name: &str) -> Result<Source> {
    const MAX_KEY_BYTES: u64 = 64 << 10;
    if name.contains("-----BEGIN") {
        return Err(Diagnostic::error("--key was given the key itself")
            .with_help("pass a file, or env://VARIABLE"));
    }
    let Some(variable) = name.strip_prefix("env://") else {
        let bytes = NativeHost.read(Path::new(name), MAX_KEY_BYTES).map_err(|error| {
            error.with_note("`cosign generate-key-pair` creates cosign.key and cosign.pub")
        })?;
        // An error would show a part of the key.
        return Ok(Source::decode_lossy(name, bytes));
    };
    let text = env::var(variable)
        .map_err(|_| Diagnostic::error(format!("the variable {variable} is not set")))?;
    Ok(Source::new(name, text))
}

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(super) struct ReportArgs {
    /// Output format
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

impl ReportArgs {
    pub(super) fn respond(self, text: String, json: &serde_json::Value) -> Response {
        Response::output(match self.format {
            Format::Text => text,
            Format::Json => format!("{json:#}\n"),
        })
    }
}
