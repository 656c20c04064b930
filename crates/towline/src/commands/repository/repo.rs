//! `towline repo`. It prints Helm's own lines, because scripts look for them.

use std::path::PathBuf;

use serde_json::{Value, json};
use towline_cli::Response;
use towline_diagnostic::{Diagnostic, Result, counted};
use towline_oci::{RegistryOptions, Tls};
use towline_repository::{Client, Entry, IndexRequest, IndexResult};

use super::flags::LoginArgs;
use crate::commands::chart::flags::{ignored, ignored_switch};
use crate::commands::registry::flags::ConfigArgs;
use crate::commands::table::table;

/// Add, list, update, remove and index chart repositories, like `helm repo`
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  towline repo add example https://charts.example.com
  towline repo update")]
pub(crate) enum Command {
    /// Add a repository, so that its charts can be named NAME/CHART
    #[command(after_help = "Examples:\n  towline repo add example https://charts.example.com")]
    Add(Box<AddArgs>),
    /// List the added repositories
    #[command(visible_alias = "ls", after_help = "Examples:\n  towline repo list -o json")]
    List(ListArgs),
    /// Download the current indexes of the added repositories
    #[command(visible_alias = "up", after_help = "Examples:\n  towline repo update")]
    Update(UpdateArgs),
    /// Remove repositories and their cached indexes
    #[command(visible_alias = "rm", after_help = "Examples:\n  towline repo remove example")]
    Remove(RemoveArgs),
    /// Write the index.yaml for a folder of packaged charts
    #[command(after_help = "\
Examples:
  towline repo index . --url https://charts.example.com --merge index.yaml")]
    Index(IndexArgs),
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
#[command(args = [ignored("timeout"), ignored_switch("allow-deprecated-repos"), ignored_switch("no-update")])]
pub(crate) struct AddArgs {
    /// The name to give it
    name: String,
    /// The URL of the folder that contains index.yaml
    url: String,
    /// Replace a repository with the same name
    #[arg(long)]
    force_update: bool,
    /// Also send the password to other hosts that the index names
    #[arg(long)]
    pass_credentials: bool,
    #[command(flatten)]
    login: LoginArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct ListArgs {
    /// Output format
    #[arg(short, long, value_enum, ignore_case = true, default_value = "table")]
    output: Format,
    /// Omit the table's header
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Yaml,
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
#[command(args = [ignored("timeout"), ignored_switch("fail-on-repo-update-fail")])]
pub(crate) struct UpdateArgs {
    /// The repositories to update [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct RemoveArgs {
    /// The repositories to remove
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct IndexArgs {
    /// The folder with the .tgz files, which may be one level further down
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The URL that the folder is served at [default: relative URLs]
    #[arg(long, default_value = "", hide_default_value = true)]
    url: String,
    /// Keep the entries of this index, unless the folder has the same version
    #[arg(long, value_name = "FILE")]
    merge: Option<PathBuf>,
    /// Write the index as JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {
            Self::Add(args) => args.run(),
            Self::List(args) => args.run(),
            Self::Update(args) => args.run(),
            Self::Remove(RemoveArgs { names, config }) => {
                client(&config).remove(&names)?;
                let line = |name| format!("{name:?} has been removed from your repositories\n");
                Ok(Response::output(names.iter().map(line).collect::<String>()))
            }
            Self::Index(IndexArgs { folder, url, merge, json }) => {
                let IndexResult { file, versions, warnings } =
                    IndexRequest { folder, url, merge, json }.run()?;
                let summary =
                    format!("Wrote {}: {}", file.path.display(), counted(versions, "version"));
                Ok(Response {
                    files: vec![file],
                    summary,
                    diagnostics: warnings,
                    ..Response::default()
                })
            }
        }
    }
}

fn client(config: &ConfigArgs) -> Client {
    Client::new(config.paths(), RegistryOptions::default())
}

impl AddArgs {
    fn run(self) -> Result<Response> {
        let Self { name, url, force_update, pass_credentials, login, config } = self;
        let needs_password = !login.username.is_empty() || login.has_password();
        let password = needs_password.then(|| login.password()).transpose()?.unwrap_or_default();
        let Tls { ca_file, identity, skip_verification } = login.tls.settings();
        let (cert_file, key_file) = identity.unzip();
        let text = |path: Option<PathBuf>| path.unwrap_or_default().display().to_string();
        let entry = Entry {
            name,
            url,
            username: login.username,
            password,
            cert_file: text(cert_file),
            key_file: text(key_file),
            ca_file: text(ca_file),
            insecure_skip_tls_verify: skip_verification,
            pass_credentials_all: pass_credentials,
        };
        let outcome = match client(&config).add(&entry, force_update)? {
            true => "has been added to your repositories",
            false => "already exists with the same configuration, skipping",
        };
        Ok(Response::output(format!("{:?} {outcome}\n", entry.name)))
    }
}

impl ListArgs {
    fn run(self) -> Result<Response> {
        let entries: Vec<Entry> = client(&self.config).repository_file()?.entries().collect();
        let list =
            Value::from_iter(entries.iter().map(|it| json!({"name": it.name, "url": it.url})));
        Ok(match self.output {
            Format::Json => Response::output(format!("{list}\n")),
            Format::Yaml => {
                Response::output(towline_yaml::helm::to_string(&list).map_err(|cause| {
                    Diagnostic::error(format!("cannot write YAML: {}", cause.0))
                })?)
            }
            Format::Table if entries.is_empty() => {
                Response { summary: "no repositories to show".to_owned(), ..Response::default() }
            }
            Format::Table => {
                let header = (!self.no_headers).then_some(["NAME", "URL"]);
                let rows = entries.iter().map(|it| [it.name.as_str(), &it.url]);
                Response::output(table(&Vec::from_iter(header.into_iter().chain(rows)), 0))
            }
        })
    }
}

impl UpdateArgs {
    fn run(self) -> Result<Response> {
        let mut text =
            "Hang tight while we grab the latest from your chart repositories...\n".to_owned();
        let mut errors = Vec::new();
        for (Entry { name, .. }, result) in client(&self.config).update(&self.names)? {
            match result {
                Ok(()) => {
                    text += &format!(
                        "...Successfully got an update from the {name:?} chart repository\n"
                    )
                }
                Err(error) => {
                    errors.push(error.with_note(format!("the repository {name:?} was not updated")))
                }
            }
        }
        if errors.is_empty() {
            text += "Update Complete. ⎈Happy Helming!⎈\n";
        }
        Ok(Response::output(text).with_diagnostics(errors))
    }
}
