//! The flags and the environment that say how to reach a registry.

use std::path::{Path, PathBuf};
use std::time::Duration;

use towline_core::input;
use towline_diagnostic::{Diagnostic, Result};
use towline_oci::{Access, Credential, Registry, Settings, Tls};

use crate::host::NativeHost;

/// Helm's flags for a registry, and two for patience.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Registry options")]
pub(crate) struct RegistryArgs {
    /// Use HTTP without TLS
    #[arg(long)]
    plain_http: bool,
    /// Trust the certificates in this file, besides the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Identify with this client certificate
    #[arg(long, value_name = "FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,
    /// The key of the client certificate
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,
    /// Accept any certificate
    #[arg(long)]
    insecure_skip_tls_verify: bool,
    /// Log in as this user [default: the login of `helm registry login` or `docker login`]
    #[arg(long, requires = "secret")]
    username: Option<String>,
    /// The user's password; without a user, an identity token
    #[arg(long, group = "secret", allow_hyphen_values = true)]
    password: Option<String>,
    /// Read the password from standard input, which other users cannot see
    #[arg(long, group = "secret")]
    password_stdin: bool,
    /// Helm's file of logins [default: $HELM_REGISTRY_CONFIG, or registry/config.json in Helm's folder]
    #[arg(long, value_name = "FILE")]
    registry_config: Option<PathBuf>,
    /// Give up on a connection that makes no progress for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    registry_timeout: u64,
    /// Repeat a request this often after 429, 5xx, a time-out or a dropped connection
    #[arg(long, value_name = "COUNT", default_value_t = 4, value_parser = clap::value_parser!(u32).range(..=100))]
    registry_retries: u32,
}

impl RegistryArgs {
    /// For the registry that the command line names.
    pub(super) fn connect(&self, host: &str, access: Access) -> Result<Registry> {
        Registry::new(host, self.settings()?, access)
    }

    pub(super) fn has_password(&self) -> bool {
        self.password.is_some() || self.password_stdin
    }

    /// For one registry among several.
    pub(super) fn narrowed(&self, plain_http: bool, keeps_password: bool) -> Self {
        Self {
            plain_http: self.plain_http || plain_http,
            password: self.password.clone().filter(|_| keeps_password),
            password_stdin: self.password_stdin && keeps_password,
            ..self.clone()
        }
    }

    /// Those that Helm needs as well, each after a space. Never a password.
    pub(super) fn for_helm(&self) -> String {
        let switches = [
            ("plain-http", self.plain_http),
            ("insecure-skip-tls-verify", self.insecure_skip_tls_verify),
        ];
        let switches =
            switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!(" --{name}"));
        let files = [
            ("ca-file", &self.ca_file),
            ("cert-file", &self.cert_file),
            ("key-file", &self.key_file),
        ];
        let files = files.into_iter().filter_map(|(name, file)| {
            Some(format!(" --{name} {}", input::shell_path(file.as_ref()?)))
        });
        switches.chain(files).collect()
    }

    fn settings(&self) -> Result<Settings> {
        let helm = self.registry_config.clone().or_else(helm_logins);
        let docker =
            variable("DOCKER_CONFIG").or_else(|| Some(std::env::home_dir()?.join(".docker")));
        let docker = docker.map(|folder| folder.join("config.json"));
        Ok(Settings {
            plain_http: self.plain_http,
            tls: Tls {
                ca_file: self.ca_file.clone(),
                identity: self.cert_file.clone().zip(self.key_file.clone()),
                skip_verification: self.insecure_skip_tls_verify,
            },
            credential: self.credential()?,
            credential_files: helm.into_iter().chain(docker).collect(),
            timeout: Duration::from_secs(self.registry_timeout),
            retries: self.registry_retries,
        })
    }

    fn credential(&self) -> Result<Option<Credential>> {
        // Standard input can be read only once, and a command may connect several times.
        static FROM_STDIN: std::sync::OnceLock<Result<String>> = std::sync::OnceLock::new();
        let read = || {
            let source = input::read_text(&NativeHost, Path::new("-"));
            let source = source.map_err(|error| Diagnostic::error(error.message()))?;
            Ok(source.text().trim_end_matches(['\r', '\n']).to_owned())
        };
        let password = match self.password_stdin {
            true => Some(FROM_STDIN.get_or_init(read).clone()?),
            false => self.password.clone(),
        };
        // A script that passes two unset variables means no login.
        let password = password.filter(|password| !password.is_empty());
        let username = self.username.clone().unwrap_or_default();
        Ok(password
            .map(|password| Credential::new(username, password, "the command line".to_owned())))
    }
}

fn helm_logins() -> Option<PathBuf> {
    let of_the_system = || match std::env::consts::OS {
        "macos" => Some(std::env::home_dir()?.join("Library/Preferences")),
        "windows" => variable("APPDATA"),
        _ => Some(std::env::home_dir()?.join(".config")),
    };
    let default_home = || Some(variable("XDG_CONFIG_HOME").or_else(of_the_system)?.join("helm"));
    let home = || variable("HELM_CONFIG_HOME").or_else(default_home);
    variable("HELM_REGISTRY_CONFIG").or_else(|| Some(home()?.join("registry/config.json")))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
