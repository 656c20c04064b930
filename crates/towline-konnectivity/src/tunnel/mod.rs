//! Parses a Tunnel once, into types that cannot represent an invalid one.

mod address;
mod credentials;
pub mod default_port;
mod document;
mod overlay;
mod read;
mod schema;
#[cfg(test)]
mod tests;
pub mod validate;
mod version;

use std::collections::BTreeMap;
use std::fmt;

pub use address::Address;
pub(crate) use credentials::{CA_CERT, CERT, KEY, KUBECONFIG};
pub use credentials::{CertificateIssuer, Credential, Link, ServerCa, Storage};
pub use document::{API_VERSION, Detected, TunnelDocument};
use k8s_openapi::api::core::v1::{ResourceRequirements, SecurityContext, Volume, VolumeMount};
pub use overlay::Overlay;
pub use read::controlling_field;
pub use schema::json_schema;
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Source};
pub use version::KubernetesVersion;

use crate::Release;

/// Both ends of a tunnel, validated and with every default filled in.
#[derive(Clone, Debug)]
pub struct Tunnel {
    pub(crate) name: String,
    pub(crate) kubernetes: KubernetesVersion,
    pub(crate) release: Release,
    /// The address that agents dial.
    pub(crate) endpoint: Endpoint,
    /// Other names of the server, which agents may still dial or will dial later.
    aliases: Vec<Address>,
    pub(crate) frontend: Frontend,
    pub(crate) agent_auth: AgentAuth,
    pub(crate) issuer: CertificateIssuer,
    pub(crate) server_ca: ServerCa,
    /// Set if the server is monitored.
    pub(crate) monitoring: Option<Monitoring>,
    pub(crate) routing: Routing,
    /// A Go duration of 30s or more.
    pub(crate) keepalive: String,
    pub(crate) server: ServerSettings,
    pub(crate) agent: AgentSettings,
    pub(crate) bootstrap: Option<Bootstrap>,
    advice: Vec<Diagnostic>,
}

/// A host and port to dial.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// The host name or IP address.
    pub host: Address,
    /// The TCP port.
    pub port: u16,
}

/// How the API server reaches the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frontend {
    /// A Unix socket.
    Socket(Protocol),
    /// TCP, which always uses HTTPConnect with mutual TLS. The host is the SAN of the frontend's certificate.
    Tcp(Endpoint),
}

/// The protocol between the API server and the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// `GRPC`.
    Grpc,
    /// `HTTPConnect`.
    HttpConnect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AgentAuth {
    Token,
    MutualTls,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routing {
    Any,
    NodeFirst,
}

/// The `monitoring` section.
#[derive(Clone, Debug)]
pub(crate) struct Monitoring {
    pub labels: BTreeMap<String, String>,
    pub interval: Option<String>,
}

/// The `server.gateway` section.
#[derive(Clone, Debug)]
pub(crate) struct Gateway {
    /// The version of the TLSRoute, such as `v1`.
    pub version: String,
    pub parent_refs: Value,
}

/// The `server` section, with defaults filled in.
#[derive(Clone, Debug)]
pub struct ServerSettings {
    /// Where the server runs.
    pub placement: Placement,
    /// How agents learn the number of servers.
    pub count: Count,
    /// The port on which it listens for agents.
    pub port: u16,
    pub(crate) admin_port: u16,
    pub(crate) health_port: u16,
    /// The namespace of its objects, or `None` if that is chosen when they are applied.
    pub namespace: Option<String>,
    /// The URL in its kubeconfig, which is dialled with `tls-server-name: kubernetes`.
    pub(crate) api_server_url: String,
    /// The names of Secrets that differ from the default.
    secrets: Vec<(Credential, String)>,
    /// The kubeconfig's key in its Secret, if that differs from the default.
    pub(crate) kubeconfig_key: Option<String>,
    pub(crate) gateway: Option<Gateway>,
    /// The full reference of its image.
    pub image: String,
    pub(crate) pull_secrets: Vec<String>,
    pub(crate) command: Vec<String>,
    pub(crate) resources: ResourceRequirements,
    pub(crate) security_context: SecurityContext,
    /// Additional flags, each as `--name=value`.
    pub(crate) extra_args: Vec<String>,
    pub(crate) extra_volumes: Vec<Volume>,
    pub(crate) extra_mounts: Vec<VolumeMount>,
}

/// A port that the server listens on.
pub(crate) struct Listener {
    /// The Tunnel's field for it.
    pub field: &'static str,
    /// The container port's name, chosen not to conflict with those in an API server's pod.
    pub name: &'static str,
    pub port: u16,
}

impl ServerSettings {
    pub(crate) fn listeners(&self, frontend: &Frontend) -> impl Iterator<Item = Listener> {
        let over_tcp = match frontend {
            Frontend::Tcp(endpoint) => Some(endpoint.port),
            Frontend::Socket(_) => None,
        };
        [
            ("server.port", "tunnel-agents", Some(self.port)),
            ("server.adminPort", "tunnel-admin", Some(self.admin_port)),
            ("server.healthPort", "tunnel-health", Some(self.health_port)),
            ("server.frontend.port", "tunnel-frontend", over_tcp),
        ]
        .into_iter()
        .filter_map(|(field, name, port)| Some(Listener { field, name, port: port? }))
    }

    /// Returns the port of `server.apiServerURL`, if that URL points to loopback.
    pub fn local_api_server_port(&self) -> Option<u16> {
        let hosts = ["https://localhost", "https://127.0.0.1", "https://[::1]"];
        let rest = hosts.iter().find_map(|host| self.api_server_url.strip_prefix(host))?;
        match rest.split('/').next()? {
            "" => Some(443),
            port => port.strip_prefix(':')?.parse().ok(),
        }
    }
}

/// Where the server runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In the API server's pod.
    Sidecar {
        /// Whether it is a native sidecar, that is, an init container that keeps running.
        is_native: bool,
        /// The Service that agents dial.
        service: ServiceSettings,
    },
    /// As a static pod on each control plane host.
    StaticPod {
        /// The host folder for its socket, its keys and the egress file.
        host_dir: String,
    },
    /// As a standalone Deployment.
    Deployment {
        /// The number of server pods.
        replicas: u16,
        /// The Service that agents dial.
        service: ServiceSettings,
        /// Set if the API server is a static pod, which cannot mount a ConfigMap or a Secret.
        host_dir: Option<String>,
    },
}

impl Placement {
    /// The folder on the API server's host that contains its egress file, unless that is in a ConfigMap.
    pub fn host_dir(&self) -> Option<&str> {
        match self {
            Self::Sidecar { .. } => None,
            Self::StaticPod { host_dir } => Some(host_dir),
            Self::Deployment { host_dir, .. } => host_dir.as_deref(),
        }
    }

    pub(crate) fn service(&self) -> Option<&ServiceSettings> {
        match self {
            Self::Sidecar { service, .. } | Self::Deployment { service, .. } => Some(service),
            Self::StaticPod { .. } => None,
        }
    }
}

/// How agents learn the number of servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// The default: one server for each API server.
    PerApiServer,
    /// A fixed number of servers.
    Fixed(u16),
    /// Agents count the servers' leases.
    Leases,
}

/// The `server.service` section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceSettings {
    pub(crate) kind: ServiceKind,
    pub(crate) annotations: BTreeMap<String, String>,
    /// The ports other than `endpoint.port` that lead to the server.
    pub(crate) extra_ports: Vec<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ServiceKind {
    ClusterIp,
    NodePort,
    LoadBalancer,
}

/// The agent chart's values, with those that the server must agree with as fields.
#[derive(Clone, Debug)]
pub struct AgentSettings {
    /// The namespace that the agents run in.
    pub namespace: String,
    pub(crate) service_account: String,
    pub(crate) audience: String,
    /// The user that the chart's roles are granted to.
    pub(crate) server_user: String,
    /// Whether the agents use the host's network.
    pub host_network: bool,
    secret: String,
    /// All values: the chart's defaults, overridden by the `agent` section and then by the derived values.
    pub values: Value,
}

/// The `bootstrap` section, which marks a temporary tunnel for `towline bootstrap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bootstrap {
    /// If false, nothing is built or started.
    pub enabled: bool,
    /// If true, nothing is started, because a single-node cluster needs no tunnel.
    pub single_node: bool,
    /// Which of the node's addresses to detect.
    pub ip_family: IpFamily,
}

/// An IP address family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IpFamily {
    /// IPv4.
    V4,
    /// IPv6.
    V6,
}

impl Tunnel {
    /// Parses YAML or JSON that contains exactly one Tunnel. Messages refer to it as `file_name`.
    ///
    /// # Errors
    /// Returns every validation error, each with its line and its fix.
    pub fn from_yaml(file_name: &str, text: &str) -> Result<Self, Invalid> {
        TunnelDocument::only(TunnelDocument::read(&Source::new(file_name, text))?)?
            .validate(&Detected::default())
    }

    /// Creates a Tunnel from its name and its `spec`, as an operator finds them in a custom resource.
    ///
    /// # Errors
    /// Returns every validation error.
    pub fn from_spec(name: &str, spec: &Value) -> Result<Self, Invalid> {
        let document = serde_json::json!({
            "apiVersion": API_VERSION, "kind": "Tunnel", "metadata": {"name": name}, "spec": spec,
        });
        Self::from_yaml(name, &towline_yaml::to_string(&document)?)
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The proxy release that both ends run.
    pub fn release(&self) -> Release {
        self.release
    }

    /// Warnings and notes about a Tunnel that works, but perhaps not as intended.
    pub fn advice(&self) -> &[Diagnostic] {
        &self.advice
    }

    /// The values of the `konnectivity-agent` chart for this tunnel's agents.
    pub fn agent_values(&self) -> &Value {
        &self.agent.values
    }
}

#[doc(hidden)]
impl Tunnel {
    /// `konnectivity-NAME`: the name of its chart, and the prefix of the names of the server's objects.
    pub fn full_name(&self) -> String {
        full_name(&self.name)
    }

    /// The Kubernetes version of the cluster.
    pub fn kubernetes(&self) -> KubernetesVersion {
        self.kubernetes
    }

    /// The address that agents dial.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Every name and address at which agents may reach the server, starting with `endpoint.host`.
    pub fn hosts(&self) -> impl Iterator<Item = &Address> {
        [&self.endpoint.host].into_iter().chain(&self.aliases)
    }

    /// What creates its certificates.
    pub fn issuer(&self) -> CertificateIssuer {
        self.issuer
    }

    /// How the API server reaches the server.
    pub fn frontend(&self) -> &Frontend {
        &self.frontend
    }

    /// The settings of the server's end.
    pub fn server(&self) -> &ServerSettings {
        &self.server
    }

    /// The settings of the agents' end.
    pub fn agent(&self) -> &AgentSettings {
        &self.agent
    }

    /// The `bootstrap` section, if there is one.
    pub fn bootstrap(&self) -> Option<Bootstrap> {
        self.bootstrap
    }
}

fn full_name(name: &str) -> String {
    format!("konnectivity-{name}")
}

/// The name of cert-manager's Issuer for a link, and of its CA's Certificate and Secret.
pub(crate) fn ca_name(name: &str, link: Link) -> String {
    format!("{}-{}-ca", full_name(name), link.name())
}

/// The Service through which the API server reaches a server over TCP.
pub(crate) fn frontend_service_name(name: &str) -> String {
    format!("{}-frontend", full_name(name))
}

/// The validation errors of a Tunnel. `Display` shows each one with its place and its fix.
#[derive(Clone, Debug)]
pub struct Invalid(Vec<Diagnostic>);

impl Invalid {
    /// Returns the errors in source order.
    pub fn into_errors(self) -> Vec<Diagnostic> {
        self.0
    }
}

impl From<Diagnostic> for Invalid {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

impl FromIterator<Diagnostic> for Invalid {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(errors: I) -> Self {
        Self(errors.into_iter().collect())
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|error| writeln!(f, "{error}"))
    }
}

impl std::error::Error for Invalid {}
