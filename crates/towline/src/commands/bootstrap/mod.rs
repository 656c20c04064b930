//! A temporary tunnel on a bootstrap node.

mod cluster;
mod default_route;
mod down;
mod gather;
mod up;

use std::path::PathBuf;
use std::time::Duration;

use towline_core::Response;
use towline_core::bootstrap::{Action, Root};
use towline_core::inspect::Format;
use towline_core::tunnel::Overrides;
use towline_diagnostic::Result;
use towline_konnectivity::Invalid;
use towline_konnectivity::release::parse_duration;
use towline_konnectivity::tunnel::Draft;

use crate::host::NativeHost;

/// Run a temporary tunnel on a bootstrap node, so that its API server reaches webhooks in the new cluster
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline bootstrap up bootstrap.yaml --kubeconfig admin.conf
  towline bootstrap down --kubeconfig admin.conf")]
pub(crate) struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    Up(up::Args),
    Down(down::Args),
    Gather(gather::Args),
}

impl Args {
    pub(crate) fn run(self) -> Result<Response> {
        let outcome = match self.step {
            Step::Up(args) => args.run(),
            Step::Down(args) => args.run(),
            Step::Gather(args) => args.run(),
        };
        Ok(outcome.unwrap_or_else(Response::from))
    }
}

/// The two sides that every step works on.
#[derive(clap::Args)]
struct Sides {
    #[command(flatten)]
    root: Root,
    /// An administrator's kubeconfig for the new cluster [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// How to print the result
    #[arg(long, ignore_case = true, default_value = "text")]
    format: Format,
}

impl Sides {
    fn show(&self, action: Action<'_>) -> String {
        match self.format {
            Format::Text => action.to_text(),
            Format::Json => format!("{:#}\n", action.to_json()),
        }
    }
}

/// For the steps after `up`, which can do without: the node's record and the cluster's labels say what it made.
#[derive(clap::Args)]
struct OptionalTunnel {
    /// The Tunnel file [default: whichever tunnel `up` made]
    #[arg(value_name = "TUNNEL")]
    file: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

impl OptionalTunnel {
    fn draft(&self) -> Result<Option<Draft>, Invalid> {
        if self.file.is_none() && self.overrides.set.is_empty() {
            return Ok(None);
        }
        Ok(Some(Draft::only(self.overrides.drafts(&NativeHost, self.file.as_slice())?)?))
    }

    fn name(&self, draft: Option<&Draft>) -> Option<String> {
        draft.map(Draft::name).or_else(|| self.overrides.name.clone())
    }
}

/// A Go duration, or seconds.
fn timeout(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || u64::try_from(parse_duration(text)?).ok().map(Duration::from_nanos);
    text.parse::<u32>()
        .ok()
        .map(|seconds| Duration::from_secs(seconds.into()))
        .or_else(with_unit)
        .ok_or("write a duration such as 90s or 5m")
}
