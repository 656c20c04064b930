//! Reads a live tunnel and sends requests through it. `towline-tunnel-check` judges what was seen.
//!
//! Whatever cannot be read is reported as not tested, and the rest goes on.

mod ends;
mod handshake;
mod logs;
mod pods;
mod probes;
mod reader;

use std::collections::HashSet;
use std::fmt::Display;
use std::time::{Duration, Instant};

use ends::End;
pub use http::Uri;
use reader::{Reader, SHORT_TIMEOUT};
use towline_core::bootstrap::Root;
use towline_core::tunnel::TunnelInput;
use towline_core::{EntryKind, Host};
use towline_diagnostic::{Diagnostic, Source};
use towline_konnectivity::tunnel::{Count, Credential, Detected, Placement};
use towline_konnectivity::{Invalid, Server, Tunnel};
use towline_native::NativeHost;
use towline_tunnel_check::Environment;
use towline_tunnel_check::status::Observations;
pub use towline_tunnel_check::status::Status;

use crate::client::CALL_TIMEOUT;
use crate::connection::Connection;

const NEEDS_TUNNEL: &str = "the only way to them is the tunnel";

/// Enough to meet each of a few servers behind a load balancer.
const MAX_HANDSHAKES: usize = 8;

/// The settings of `status`.
pub struct StatusRequest {
    /// The Tunnel.
    pub tunnel: TunnelInput,
    /// The agents' cluster.
    pub cluster: Connection,
    /// The cluster that runs the server, if that is another.
    pub server_cluster: Option<Connection>,
    /// Where a control plane host's file system is mounted, if not at `/`.
    pub root: Option<Root>,
    /// The API servers to send requests through. If empty, they are discovered.
    pub api_servers: Vec<Uri>,
    /// The most nodes to send a request to.
    pub nodes: usize,
    /// The time for everything.
    pub timeout: Duration,
    /// The rules of `check` to ignore.
    pub allow: Vec<&'static str>,
}

/// The state of one run.
struct Collector<'a> {
    tunnel: &'a Tunnel,
    seen: Observations,
    /// What has been reported as not tested.
    skipped: HashSet<String>,
}

impl StatusRequest {
    /// Fails only if the Tunnel, the kubeconfig or the root cannot be used.
    pub fn run(&self) -> Result<Status, Invalid> {
        let tunnel = self.tunnel.document(&NativeHost)?.validate(&Detected::default())?;
        let root = self.root_of(&tunnel)?;
        let namespace = self.server_namespace(&tunnel);
        let deadline = Instant::now() + self.timeout;
        let own = Reader::new(&self.cluster, "--context", deadline)?;
        let other = self
            .server_cluster
            .as_ref()
            .map(|it| Reader::new(it, "--server-context", deadline))
            .transpose()?;
        let mut collector = Collector::new(&tunnel, &namespace);

        let own = collector
            .reach(&own, "the agents' cluster")
            .map_err(|it| collector.seen.cluster_error = Some(it))
            .ok();
        let hosting =
            other.as_ref().map_or(own, |it| collector.reach(it, "the server's cluster").ok());
        let agents = own.map(|reader| collector.read_agents(reader)).unwrap_or_default();
        let mut servers = collector.read_servers(hosting, &namespace, root.as_ref());
        if servers.components.is_empty()
            && servers.pods.is_some()
            && other.is_none()
            && root.is_none()
        {
            servers.pods = None;
            let help = if collector.is_static() {
                "run this on its host"
            } else {
                "pass --server-context"
            };
            collector.skip("the server", format!("it is not in the namespace {namespace}; {help}"));
        }
        collector.read_served_certificates(&agents, &servers, deadline);

        let agent_pods = agents.pods.as_deref().unwrap_or_default();
        let (mut targets, mut api_servers) = (Vec::new(), Vec::new());
        if let Some(reader) = own {
            targets = collector.targets(reader, agent_pods, self.nodes);
            if !targets.is_empty() {
                api_servers =
                    collector.api_servers(reader, &servers.api_servers, &self.api_servers);
            }
        }
        let working = collector.probe(&api_servers, &targets);

        // An API server reaches the pods of its own cluster only through the tunnel.
        let is_hosted = hosting.zip(own).is_none_or(|(hosting, own)| hosting.url() != own.url());
        let to_servers = if is_hosted { hosting } else { working };
        collector.seen.servers =
            servers.pods.as_deref().map(|pods| collector.ask_servers(to_servers, pods));
        if let Some(reader) = working {
            let mut running: Vec<_> = agent_pods.iter().filter(|pod| pod.is_running).collect();
            running.sort_by_key(|pod| !targets.iter().any(|target| target.node == pod.node));
            running.truncate(self.nodes);
            let sampled = collector.ask_agents(reader, &running);
            collector.seen.agents.iter_mut().for_each(|agents| agents.sampled.clone_from(&sampled));
        }
        if !collector.seen.looks_healthy() {
            collector.read_logs("the agents'", &agents, own, working);
            collector.read_logs("the servers'", &servers, hosting, to_servers);
            root.iter().for_each(|root| collector.read_host_logs(root, [&agents, &servers]));
        }
        Ok(collector.seen.judge(&self.allow))
    }

    /// The file system of the control plane host, if this is one and the tunnel has files there.
    fn root_of(&self, tunnel: &Tunnel) -> Result<Option<Root>, Diagnostic> {
        let folder = tunnel.server().placement.host_dir();
        let has_folder =
            |root: &Root| folder.is_some_and(|it| NativeHost.kind(&root.join(it)).is_some());
        match &self.root {
            None => Ok(Some(Root("/".into())).filter(has_folder)),
            Some(_) if folder.is_none() => Err(Diagnostic::error(
                "this tunnel has no files on a host",
            )
            .with_help("remove --root; --server-context selects the cluster that runs the server")),
            Some(root) if NativeHost.kind(&root.0) == Some(EntryKind::Folder) => {
                Ok(Some(root.clone()))
            }
            Some(root) => {
                Err(Diagnostic::error(format!("--root {} is not a folder", root.0.display()))
                    .with_help(
                        "pass the folder where the control plane host's file system is mounted",
                    ))
            }
        }
    }

    fn server_namespace(&self, tunnel: &Tunnel) -> String {
        let of_context = || self.server_cluster.as_ref().unwrap_or(&self.cluster).namespace();
        tunnel
            .server()
            .namespace
            .clone()
            .or_else(of_context)
            .unwrap_or_else(|| "default".to_owned())
    }
}

impl<'a> Collector<'a> {
    fn new(tunnel: &'a Tunnel, namespace: &str) -> Self {
        let server = tunnel.server();
        let now = i64::try_from(NativeHost.now().as_secs()).ok();
        let restart = Server::new(tunnel)
            .with_default_namespace(namespace)
            .restart_commands(Credential::Server);
        let seen = Observations {
            restart_command: restart.into_iter().next().unwrap_or_default(),
            tunnel: tunnel.name().to_owned(),
            has_server_per_api_server: !matches!(server.placement, Placement::Deployment { .. }),
            server_count: match (&server.placement, server.count) {
                (&Placement::Deployment { replicas: count, .. }, _) | (_, Count::Fixed(count)) => {
                    Some(count.into())
                }
                _ => None,
            },
            environment: Environment {
                now,
                absent_secrets: Some(Vec::new()),
                ..Environment::default()
            },
            ..Observations::default()
        };
        Self { tunnel, seen, skipped: HashSet::new() }
    }

    fn is_static(&self) -> bool {
        matches!(self.tunnel.server().placement, Placement::StaticPod { .. })
    }

    /// Reports something as not tested, with the first reason for it.
    fn skip(&mut self, what: &str, why: impl Display) {
        if self.skipped.insert(what.to_owned()) {
            self.seen.not_tested.push(format!("{what}: {why}"));
        }
    }

    fn attempt<T>(&mut self, what: &str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.skip(what, error)).ok()
    }

    fn reach<'r>(&mut self, reader: &'r Reader, what: &str) -> Result<&'r Reader, String> {
        let response = reader.text("/version", CALL_TIMEOUT / 2);
        let error = |error| format!("cannot read from {}: {error}", reader.url());
        response.map(|_| reader).map_err(error).inspect_err(|error| self.skip(what, error))
    }

    /// Connects to where the agents do.
    fn read_served_certificates(&mut self, agents: &End, servers: &End, deadline: Instant) {
        let endpoint = self.tunnel.endpoint();
        let dialled = agents.components.iter().find_map(|agent| agent.endpoint.clone());
        let (host, port) = dialled.unwrap_or_else(|| (endpoint.host.to_string(), endpoint.port));
        let address =
            if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let count =
            servers.pods.as_ref().map(Vec::len).max(self.seen.server_count).unwrap_or_default();
        let timeout = SHORT_TIMEOUT.min(deadline.saturating_duration_since(Instant::now()) / 4);
        let chains = handshake::served_chains(&host, port, count.clamp(1, MAX_HANDSHAKES), timeout);
        let chains = self.attempt(&format!("the certificate at {address}"), chains);
        self.seen.served =
            chains.into_iter().flatten().map(|pem| Source::new(&address, pem)).collect();
        self.seen.host = host;
    }
}
