//! `towline dependency`

use std::path::{Path, PathBuf};

use towline_artifact::dependency::{DependencyRequest, Installed, Listing, Mode, is_chart_folder};
use towline_artifact::provenance::Keyring;
use towline_artifact::pull::PullOptions;
use towline_cli::Response;
use towline_core::chart;
use towline_diagnostic::{Result, counted, printable};
use towline_native::NativeHost;
use towline_repository::Client;

use super::flags::with_optional_value;
use crate::commands::registry::flags::{ConfigArgs, RegistryArgs, VersionArgs};
use crate::commands::table::table;
use crate::terminal::{self, Terminal};

const BUILD_EXAMPLES: &str = "\
Examples:
  towline dependency build ./my-chart
  towline dependency build --recursive charts/*";

const UPDATE_EXAMPLES: &str = "\
Examples:
  towline dependency update ./my-chart
  towline dependency update --recursive ./my-chart";

const LIST_EXAMPLES: &str = "\
Examples:
  towline dependency list ./my-chart";

/// Fetch and list a chart's dependencies, like `helm dependency`
#[derive(clap::Subcommand)]
#[command(after_help = UPDATE_EXAMPLES)]
pub(crate) enum Command {
    /// Fill charts/ with the versions in Chart.lock
    #[command(after_help = BUILD_EXAMPLES)]
    Build(FetchArgs),
    /// Fill charts/ with the newest versions that Chart.yaml allows, and write Chart.lock
    #[command(visible_alias = "up", after_help = UPDATE_EXAMPLES)]
    Update(FetchArgs),
    /// Show whether each dependency is in charts/
    #[command(visible_alias = "ls", after_help = LIST_EXAMPLES)]
    List(ListArgs),
}

#[derive(clap::Args)]
#[command(mut_args = with_optional_value, args_override_self = true)]
pub(crate) struct FetchArgs {
    /// Chart folders
    #[arg(value_name = "CHART", default_value = ".")]
    charts: Vec<PathBuf>,
    /// Also fetch the dependencies of file:// dependencies, into their own folders
    #[arg(long)]
    recursive: bool,
    /// Use cached indexes without checking for newer ones
    #[arg(long)]
    skip_refresh: bool,
    /// Require a valid provenance file for each download
    #[arg(long)]
    verify: bool,
    /// Public keys for --verify [default: pubring.gpg in GnuPG's folder]
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
    #[command(flatten)]
    download: DownloadArgs,
}

/// How to reach repositories and registries.
#[derive(clap::Args)]
pub(super) struct DownloadArgs {
    #[command(flatten)]
    registry: RegistryArgs,
    /// Also send a repository's password to other hosts that its index names
    #[arg(long)]
    pass_credentials: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct ListArgs {
    /// A chart folder or .tgz
    #[arg(default_value = ".")]
    chart: PathBuf,
    /// Shorten longer cells; 0 for no limit
    #[arg(long, value_name = "WIDTH", default_value_t = 80)]
    max_col_width: usize,
}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {
            Self::Build(args) => args.run(Mode::Build),
            Self::Update(args) => args.run(Mode::Update),
            Self::List(args) => args.run(),
        }
    }
}

impl FetchArgs {
    fn run(self, mode: Mode) -> Result<Response> {
        let mut client = self.download.client()?;
        client.skip_refresh = self.skip_refresh;
        let verify = self.verify.then(|| Keyring::from_env(self.keyring));
        let request = DependencyRequest { mode, recursive: self.recursive, verify, client };
        let summary = match &request.run(&self.charts, &Terminal)?[..] {
            [] => "no dependencies are declared".to_owned(),
            installed => installed.iter().map(describe).collect(),
        };
        Ok(Response { summary, ..Response::default() })
    }
}

impl DownloadArgs {
    pub(super) fn client(&self) -> Result<Client> {
        let mut client = Client::new(self.config.paths(), self.registry.options()?);
        (client.shares_password, client.pass_credentials) = (true, self.pass_credentials);
        Ok(client)
    }
}

/// Implements `package --dependency-update`. Archives and plugins have nothing to update.
pub(super) fn update(client: Client, paths: &[PathBuf]) -> Result<()> {
    let charts: Vec<_> = paths.iter().filter(|path| is_chart_folder(path)).cloned().collect();
    let request = DependencyRequest { mode: Mode::Update, recursive: false, verify: None, client };
    request.run(&charts, &Terminal)?.iter().for_each(|it| terminal::inform(&describe(it)));
    Ok(())
}

/// Implements `template --dependency-update`. Like Helm, it leaves a chart alone that has all its dependencies.
pub(super) fn update_if_missing(
    path: &Path,
    version: &VersionArgs,
    registry: &RegistryArgs,
) -> Result<()> {
    if !is_chart_folder(path) || chart::load(&NativeHost, path)?.check_dependencies().is_ok() {
        return Ok(());
    }
    let PullOptions { registry, paths, pass_credentials, .. } =
        version.options(registry.options()?);
    let mut client = Client::new(paths, registry);
    (client.shares_password, client.pass_credentials) = (true, pass_credentials);
    update(client, &[path.to_owned()])
}

fn describe(Installed { folder, saved, removed, lock }: &Installed) -> String {
    let mut text =
        format!("{}: {}\n", folder.join("charts").display(), counted(saved.len(), "archive"));
    text.extend(saved.iter().map(|name| format!("  {name}\n")));
    text.extend(removed.iter().map(|name| format!("  removed {}\n", printable(name))));
    text.extend(lock.map(|name| format!("wrote {}\n", folder.join(name).display())));
    text
}

impl ListArgs {
    /// Prints exactly what Helm does, including the warnings, because scripts parse it.
    fn run(self) -> Result<Response> {
        let chart: PathBuf =
            self.chart.strip_prefix(".").unwrap_or(&self.chart).components().collect();
        let Listing { dependencies, undeclared } = Listing::of(&self.chart)?;
        let Some(dependencies) = dependencies else {
            let charts = chart.join("charts");
            return Ok(Response::output(format!(
                "WARNING: no dependencies at {}\n",
                charts.display()
            )));
        };
        let rows = dependencies
            .iter()
            .map(|(it, status)| [&*it.name, &it.version, &it.repository, status.as_str()]);
        let rows: Vec<_> =
            [["NAME", "VERSION", "REPOSITORY", "STATUS"]].into_iter().chain(rows).collect();
        let mut text = table(&rows, self.max_col_width) + "\n";
        for path in undeclared {
            let path: &Path = path.strip_prefix(".").unwrap_or(&path);
            text += &format!("WARNING: {path:?} is not in Chart.yaml.\n");
        }
        Ok(Response::output(text))
    }
}
