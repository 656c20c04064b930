//! `towline registry`

use std::path::PathBuf;

use towline_artifact::login::{LoginRequest, logout};
use towline_cli::Response;
use towline_diagnostic::{Diagnostic, Result};
use towline_oci::RegistryOptions;
use towline_repository::Paths;

use super::flags::LoginArgs;

#[derive(clap::Args)]
pub(crate) struct ConfigArgs {
    /// Helm's registry credentials file [default: $HELM_REGISTRY_CONFIG, or registry/config.json in Helm's folder]
    #[arg(long, value_name = "FILE")]
    registry_config: Option<PathBuf>,
}

impl ConfigArgs {
    fn file(self) -> PathBuf {
        self.registry_config.unwrap_or_else(|| Paths::from_env().registry_config)
    }
}

/// Log in to a registry or out of it, like `helm registry`
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  echo my-password | towline registry login registry.example.com -u ci --password-stdin
  towline registry logout registry.example.com")]
pub(crate) enum Command {
    /// Check a login, and save it for towline and Helm
    #[command(
        args_override_self = true,
        after_help = "\
Examples:
  echo my-password | towline registry login registry.example.com -u ci --password-stdin"
    )]
    Login {
        /// The registry, as HOST or HOST:PORT
        host: String,
        #[command(flatten)]
        login: LoginArgs,
        /// Use HTTP without TLS
        #[arg(long)]
        plain_http: bool,
        #[command(flatten)]
        config: ConfigArgs,
    },
    /// Remove a saved login
    #[command(
        args_override_self = true,
        after_help = "\
Examples:
  towline registry logout registry.example.com"
    )]
    Logout {
        /// The registry, as HOST or HOST:PORT
        host: String,
        #[command(flatten)]
        config: ConfigArgs,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {
            Self::Login { host, mut login, plain_http, config } => {
                login.ask_username()?;
                let request = LoginRequest {
                    registry: &host,
                    username: &login.username,
                    password: &login.password()?,
                    options: RegistryOptions {
                        plain_http,
                        tls: login.tls.settings(),
                        ..Default::default()
                    },
                    config: &config.file(),
                };
                request.run()?;
                Ok(Response { summary: "Login Succeeded".to_owned(), ..Response::default() })
            }
            Self::Logout { host, config } => {
                let file = config.file();
                if logout(&host, &file)? {
                    let summary = format!("Removing login credentials for {host}");
                    return Ok(Response { summary, ..Response::default() });
                }
                let warning =
                    Diagnostic::warning(format!("{} has no login for {host}", file.display()))
                        .with_help("a login from `docker login` is removed with `docker logout`");
                Ok(Response::default().with_diagnostics([warning]))
            }
        }
    }
}
