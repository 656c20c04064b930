use towline_chart::{Chart, RenderOptions, Renderer, Values};
use towline_diagnostic::Result;
use towline_konnectivity::server::{Purpose, ServerFile};
use towline_konnectivity::{Server, Tunnel, agent};

use super::{DEFAULT_VERSION, Fleet, Tunnels};
use crate::{Host, Response};

/// Print the manifests of both ends of Tunnels
///
/// What an API server would not take, such as the sidecar's patch, is printed as comments, so that the output can
/// go to `kubectl apply`. `towline build` writes each as a file.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  towline render tunnel.yaml
  towline render tunnel.yaml --part agent | kubectl apply -f -
  towline render --set kubernetesVersion=1.34,endpoint.host=192.0.2.10 --part server")]
pub struct Args {
    #[command(flatten)]
    tunnels: Tunnels,
    /// Print only one end; the two are usually for different clusters
    #[arg(long, ignore_case = true)]
    part: Option<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Part {
    Agent,
    Server,
}

impl Args {
    pub(super) fn run(self, host: &dyn Host) -> Result<Response> {
        let fleet = match self.tunnels.drafts(host).and_then(Fleet::new) {
            Ok(fleet) => fleet,
            Err(invalid) => return Ok(invalid.into()),
        };
        let render = |tunnel: &Tunnel| Ok((manifests(tunnel, self.part)?, Vec::new()));
        let outcomes = (0..fleet.len()).map(|index| fleet.process(index, render));
        let (texts, diagnostics) = Fleet::gather(outcomes);
        Ok(Response { diagnostics, ..Response::output(texts.concat()) })
    }
}

/// One end, or both.
pub(crate) fn manifests(tunnel: &Tunnel, part: Option<Part>) -> Result<String> {
    match part {
        Some(Part::Agent) => agent_manifests(tunnel),
        Some(Part::Server) => server_manifests(tunnel),
        None => Ok(agent_manifests(tunnel)? + &server_manifests(tunnel)?),
    }
}

/// What `helm template` prints for the Tunnel's chart, with the chart's name as the release's.
pub(crate) fn agent_manifests(tunnel: &Tunnel) -> Result<String> {
    render_chart(tunnel, agent::chart_of(tunnel, DEFAULT_VERSION)?)
}

pub(super) fn render_chart(tunnel: &Tunnel, chart: Chart) -> Result<String> {
    let options = RenderOptions {
        release_name: tunnel.full_name(),
        namespace: tunnel.agent().namespace.clone(),
        kube_version: format!("{}.0", tunnel.kubernetes()).parse()?,
        // Reading the Tunnel has held its values against that schema, with their places.
        skip_schema_validation: true,
        ..RenderOptions::default()
    };
    let rendered = Renderer::new(chart)?.render(&Values::default(), &options)?;
    Ok(String::from_utf8_lossy(&rendered.to_stream()).into_owned())
}

/// The server's objects, and then its other files as comments.
pub(crate) fn server_manifests(tunnel: &Tunnel) -> Result<String> {
    let mut files = Server::new(tunnel).files()?;
    files.sort_by_key(|file| file.purpose != Purpose::Object);
    let document = |ServerFile { name, purpose, text }: &ServerFile| {
        let source = format!("# Source: {}/{name}\n", tunnel.name());
        if *purpose == Purpose::Object {
            return format!("---\n{source}{text}");
        }
        let comment =
            |line: &str| format!("{}{line}\n", if line.starts_with('#') { "" } else { "#   " });
        format!("\n{source}{}", text.lines().map(comment).collect::<String>())
    };
    Ok(files.iter().map(document).collect())
}
