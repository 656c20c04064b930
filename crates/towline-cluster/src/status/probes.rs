//! Sends a request to a kubelet through each API server.

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use http::Uri;
use serde_json::Value;
use towline_core::bootstrap::{Kind, name_of};
use towline_diagnostic::counted;
use towline_native::Workers;
use towline_tunnel_check::status::{Probe, Request};

use super::Collector;
use super::pods::Pod;
use super::reader::{Reader, SHORT_TIMEOUT, escape};
use crate::client::{CALL_TIMEOUT, GetError, PODS};

const NODES: Kind = Kind::new("v1", "Node", "nodes");
const ENDPOINT_SLICES: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");

/// An API server gives up on a gRPC tunnel after 30 s, and only then says why.
const PROBE_TIMEOUT: Duration = Duration::from_secs(35);

/// A request that had less time than this was cut short by the deadline, and shows nothing.
const MIN_WAIT: Duration = Duration::from_secs(1);

const MAX_API_SERVERS: usize = 32;

/// One for each API server, and for the kubeconfig's address, since each may wait until its timeout.
const WORKERS: Workers = Workers { threads: MAX_API_SERVERS + 1, stack_bytes: 2 << 20 };

/// A node, and the path at which an API server forwards a request to its kubelet.
pub(super) struct Target {
    pub(super) node: String,
    path: String,
}

/// An API server, at its own address or at that of the kubeconfig.
pub(super) struct ApiServer {
    reader: Reader,
    is_direct: bool,
}

impl Collector<'_> {
    /// Chooses at most `count` nodes.
    pub(super) fn targets(&mut self, reader: &Reader, agents: &[Pod], count: usize) -> Vec<Target> {
        let agents: HashMap<_, _> = agents.iter().map(|pod| (&*pod.node, pod)).collect();
        let listed = reader
            .list_as(NODES, None, &[], |node| Some((name_of(&node).to_owned(), is_silent(&node))));
        let mut nodes = self.attempt("nodes without an agent", listed).unwrap_or_else(|| {
            agents
                .keys()
                .filter(|node| !node.is_empty())
                .map(|node| (node.to_string(), false))
                .collect()
        });
        let total = nodes.len();
        nodes.retain(|(_, is_silent)| !is_silent);
        nodes.sort();
        if nodes.len() < total {
            self.skip(&counted(total - nodes.len(), "node"), "the kubelet has stopped reporting");
        }
        if total == 0 {
            self.skip("requests to kubelets", "the cluster has no nodes");
        } else if nodes.len() > count {
            self.skip(
                &format!("{} of {total} nodes", nodes.len() - count),
                "--nodes sets the size of the sample",
            );
        }
        let has_agent = |node: &String| agents.get(&**node).is_some_and(|pod| pod.is_ready);
        let (served, others) = nodes.into_iter().map(|(name, _)| name).partition(has_agent);
        let target = |node: String| {
            let path = agents.get(&*node).map(|pod| first_byte(pod));
            Target { path: path.unwrap_or_else(|| self.path_to(reader, &node)), node }
        };
        sample(served, others, count).into_iter().map(target).collect()
    }

    /// Prefers the log of any pod, because the right to use a node's proxy also allows running commands there.
    fn path_to(&self, reader: &Reader, node: &str) -> String {
        let filter = [("fieldSelector", &*format!("spec.nodeName={node}"))];
        let pods = reader.list_as(PODS, Some(&self.tunnel.agent().namespace), &filter, |pod| {
            Pod::of(&pod, pod["spec"]["containers"][0]["name"].as_str()?, None)
        });
        let of_pod = pods.unwrap_or_default().first().map(first_byte);
        of_pod.unwrap_or_else(|| format!("/api/v1/nodes/{}/proxy/healthz", escape(node)))
    }

    /// Connects to each API server's own address, and falls back to the kubeconfig's.
    pub(super) fn api_servers(
        &mut self,
        reader: &Reader,
        pods: &[Pod],
        given: &[Uri],
    ) -> Vec<ApiServer> {
        let mut urls = given.to_vec();
        if given.is_empty() {
            let addresses = self.addresses(reader, pods);
            urls.extend(
                addresses.iter().filter_map(|it| format!("https://{it}").parse::<Uri>().ok()),
            );
        }
        if urls.len() > MAX_API_SERVERS {
            let rest = urls.split_off(MAX_API_SERVERS).len();
            self.skip(&counted(rest, "API server"), format!("the limit is {MAX_API_SERVERS}"));
        }
        let (mut api_servers, mut errors) = (Vec::new(), Vec::new());
        for (url, result) in urls.iter().zip(WORKERS.map(&urls, |url| connect(reader, url))) {
            match result {
                Ok(reader) => api_servers.push(ApiServer { reader, is_direct: true }),
                Err(error) => errors.push((url.authority().map_or("", |it| it.as_str()), error)),
            }
        }
        let is_only_address = urls.len() == 1 && given.is_empty();
        if let Some((_, error)) = errors.first().filter(|_| !is_only_address) {
            let addresses: Vec<_> = errors.iter().map(|(address, _)| *address).collect();
            self.skip(&format!("API servers at {}", addresses.join(", ")), error);
        } else if self.seen.has_server_per_api_server
            && self.seen.server_count > Some(api_servers.len().max(1))
        {
            self.skip(
                "each API server",
                "their addresses are not known; pass each as --api-server",
            );
        }
        let is_included = api_servers.iter().any(|it| it.reader.url() == reader.url());
        if api_servers.is_empty() || !errors.is_empty() && !is_included {
            let shared = reader.with(reader.config.clone());
            api_servers.extend(shared.map(|reader| ApiServer { reader, is_direct: false }));
        }
        api_servers
    }

    /// The addresses that API servers advertise, and those of their pods.
    fn addresses(&mut self, reader: &Reader, pods: &[Pod]) -> BTreeSet<SocketAddr> {
        let address = |ip: &str, port: i64| {
            Some(SocketAddr::new(ip.parse::<IpAddr>().ok()?, port.try_into().ok()?))
        };
        let running = pods.iter().filter(|pod| pod.is_running);
        let mut found: BTreeSet<_> =
            running.filter_map(|pod| address(pod.ip.as_deref()?, pod.port?)).collect();
        let slice =
            self.attempt("each API server", reader.get(ENDPOINT_SLICES, "default", "kubernetes"));
        let slice = slice.flatten().unwrap_or_default();
        for endpoint in slice["endpoints"].as_array().into_iter().flatten() {
            let advertised =
                endpoint["addresses"][0].as_str().zip(slice["ports"][0]["port"].as_i64());
            found.extend(advertised.and_then(|(ip, port)| address(ip, port)));
        }
        // Such an address may be any machine on the user's network, which must not get the credentials.
        let is_verified = !reader.config.accept_invalid_certs && reader.url().starts_with("https:");
        if !is_verified && !found.is_empty() {
            self.skip(
                "each API server",
                "the context does not verify certificates; pass each as --api-server",
            );
            found.clear();
        }
        found
    }

    /// Returns the API server that reached the most kubelets, if one reached any.
    pub(super) fn probe<'r>(
        &mut self,
        api_servers: &'r [ApiServer],
        targets: &[Target],
    ) -> Option<&'r Reader> {
        let paths: Vec<_> = targets.iter().map(|target| target.path.clone()).collect();
        let results = WORKERS.map(api_servers, |ApiServer { reader, .. }| {
            let responses = reader.get_each(&paths, PROBE_TIMEOUT);
            let outcomes: Vec<_> = responses.into_iter().map(Outcome::of).collect();
            // An old API server counts a dial only when it has ended.
            let has_dialled =
                outcomes.iter().any(|it| matches!(it, Outcome::Reached | Outcome::Failed(_)));
            (outcomes, has_dialled.then(|| reader.text("/metrics", CALL_TIMEOUT)))
        });
        let mut best = (0, None);
        for (api_server, (outcomes, metrics)) in api_servers.iter().zip(results) {
            let metrics =
                metrics.and_then(|it| self.attempt("whether requests use the tunnel", it));
            let mut requests = Vec::new();
            for (target, outcome) in targets.iter().zip(outcomes) {
                let node = target.node.clone();
                match outcome {
                    Outcome::Reached => requests.push(Request { node, error: None }),
                    Outcome::Failed(error) | Outcome::TimedOut(error) => {
                        requests.push(Request { node, error: Some(error) });
                    }
                    Outcome::NotSent(why) => self.skip("requests to some kubelets", why),
                }
            }
            let probe = Probe {
                api_server: api_server.reader.url().to_owned(),
                direct: api_server.is_direct,
                uses_tunnel: metrics.map(|text| text.contains("\napiserver_egress_dialer_")),
                requests,
            };
            if probe.reached() > best.0 {
                best = (probe.reached(), Some(&api_server.reader));
            }
            self.seen.probes.push(probe);
        }
        best.1
    }
}

fn first_byte(pod: &Pod) -> String {
    pod.log_path(&[("tailLines", "1"), ("limitBytes", "1")])
}

/// A node that is off is not the tunnel's fault.
fn is_silent(node: &Value) -> bool {
    let mut conditions = node["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|it| it["type"] == "Ready" && it["status"] == "Unknown")
}

/// Takes half from each group if both have enough, evenly spaced, so that every node pool is likely to be included.
fn sample(first: Vec<String>, second: Vec<String>, count: usize) -> Vec<String> {
    let spaced = |nodes: Vec<String>, count: usize| {
        (0..count).map(move |at| nodes[at * nodes.len() / count].clone())
    };
    let of_second = second.len().min((count / 2).max(count.saturating_sub(first.len())));
    let of_first = first.len().min(count - of_second);
    spaced(first, of_first).chain(spaced(second, of_second)).collect()
}

/// Connects with the context's credentials and CA. A certificate rarely lists every API server's own address, so
/// it is verified by the context's name, or by the one that all API servers have.
fn connect(reader: &Reader, url: &Uri) -> Result<Reader, GetError> {
    let own = reader.config.tls_server_name.as_deref().or(reader.config.cluster_url.host());
    let mut failure = GetError::Transport("the kubeconfig cannot be used for it".to_owned());
    for name in own.into_iter().chain(["kubernetes"]) {
        let mut config = reader.config.clone();
        config.cluster_url = url.clone();
        config.tls_server_name = Some(name.trim_matches(['[', ']']).to_owned());
        let Some(direct) = reader.with(config) else { continue };
        match direct.text("/version", SHORT_TIMEOUT) {
            Ok(_) => return Ok(direct),
            Err(error @ GetError::Transport(_)) => failure = error,
            Err(error) => return Err(error),
        }
    }
    Err(failure)
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Reached,
    Failed(String),
    TimedOut(String),
    /// The request did not get as far as the tunnel.
    NotSent(String),
}

impl Outcome {
    fn of(response: Result<String, GetError>) -> Self {
        let Err(error) = response else { return Self::Reached };
        let message = error.to_string();
        // An error from the kubelet itself has come back through the tunnel.
        let is_kubelets =
            ["( pods/log ", "is waiting to start", "is terminated", "is not available", "(user="]
                .iter()
                .any(|mark| message.contains(mark));
        match error {
            GetError::Status(..500, _) if is_kubelets => Self::Reached,
            GetError::Status(500.., _)
                if message.starts_with("Internal error occurred: Authorization") =>
            {
                Self::Reached
            }
            GetError::Status(500.., _) => Self::Failed(message),
            GetError::TimedOut(waited) if waited >= MIN_WAIT => Self::TimedOut(message),
            _ => Self::NotSent(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_spread_over_nodes_with_and_without_an_agent() {
        let nodes = |prefix, count| (0..count).map(|at| format!("{prefix}{at}")).collect();
        let of =
            |with, without, count| sample(nodes("a", with), nodes("b", without), count).join(" ");
        assert_eq!(of(5000, 0, 4), "a0 a1250 a2500 a3750");
        assert_eq!(of(90, 1, 4), "a0 a30 a60 b0");
        assert_eq!(of(1, 9, 4), "a0 b0 b3 b6");
        assert_eq!(
            (of(2, 1, 10), of(0, 0, 1), of(0, 3, 1)),
            ("a0 a1 b0".into(), String::new(), "b0".into())
        );
    }

    #[test]
    fn only_a_failed_dial_counts_against_the_tunnel() {
        let of = |code, message: &str| Outcome::of(Err(GetError::Status(code, message.to_owned())));
        assert_eq!(
            of(400, r#"container "a" in pod "b" is waiting to start: ContainerCreating"#),
            Outcome::Reached
        );
        assert_eq!(
            of(404, "the server could not find the requested resource ( pods/log b)"),
            Outcome::Reached
        );
        assert!(matches!(of(404, r#"pods "b" not found"#), Outcome::NotSent(_)));
        assert!(matches!(
            of(403, r#"User "a" cannot get resource "pods/log""#),
            Outcome::NotSent(_)
        ));
        assert!(matches!(
            of(503, "error trying to reach service: No agent available"),
            Outcome::Failed(_)
        ));
        assert!(matches!(
            Outcome::of(Err(GetError::TimedOut(Duration::ZERO))),
            Outcome::NotSent(_)
        ));
    }
}
