//! A Tunnel: read once, into types that cannot hold a wrong one.

mod address;
mod conform;
mod credentials;
pub mod default_port;
mod draft;
mod overlay;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod version;

use std::collections::BTreeMap;
use std::fmt;

pub use address::Address;
pub(crate) use credentials::{CA_CERT, CERT, KEY, KUBECONFIG, SERVER_USER};
pub use credentials::{Credential, Storage};
pub use draft::{API_VERSION, Draft, Known};
use k8s_openapi::api::core::v1::{ResourceRequirements, SecurityContext};
pub use overlay::Overlay;
pub use read::deciding_field;
pub use schema::json_schema;
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Source};
pub use version::KubernetesVersion;

use crate::Release;

/// Both ends of a tunnel, checked and with every default filled in.
#[derive(Clone, Debug)]
pub struct Tunnel {
    pub(crate) name: String,
    pub(crate) kubernetes: KubernetesVersion,
    pub(crate) release: Release,
    /// What agents dial.
    pub(crate) endpoint: Endpoint,
    pub(crate) frontend: Frontend,
    pub(crate) agent_auth: AgentAuth,
    pub(crate) routing: Routing,
    /// A Go duration of 30s or more.
    pub(crate) keepalive: String,
    pub(crate) server: ServerSettings,
    pub(crate) agent: AgentSettings,
    pub(crate) bootstrap: Option<Bootstrap>,
    advice: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: Address,
    pub port: u16,
}

/// How the API server reaches the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frontend {
    Socket(Protocol),
    /// Always HTTPConnect, with mutual TLS. The host is the SAN of the frontend's certificate.
    Tcp(Endpoint),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Grpc,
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

#[derive(Clone, Debug)]
pub struct ServerSettings {
    pub placement: Placement,
    pub count: Count,
    /// Where it listens for agents.
    pub port: u16,
    pub admin_port: u16,
    pub health_port: u16,
    /// `None` leaves it to whoever applies the objects.
    pub namespace: Option<String>,
    /// What its kubeconfig dials, with `tls-server-name: kubernetes`.
    pub api_server_url: String,
    /// The names of Secrets that differ from the default.
    secrets: BTreeMap<Credential, String>,
    pub image: String,
    pub pull_secrets: Vec<String>,
    pub command: Vec<String>,
    pub resources: ResourceRequirements,
    pub security_context: SecurityContext,
    /// Each as `--name=value`.
    pub extra_args: Vec<String>,
}

/// A port that the server listens on.
pub(crate) struct Listener {
    /// The Tunnel's field for it.
    pub field: &'static str,
    /// In the container. It keeps clear of those in an API server's pod.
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

    /// The port in [`Self::api_server_url`], if that is the API server beside the server.
    pub fn local_api_server_port(&self) -> Option<u16> {
        let hosts = ["https://localhost", "https://127.0.0.1", "https://[::1]"];
        let rest = hosts.iter().find_map(|host| self.api_server_url.strip_prefix(host))?;
        match rest.split('/').next()? {
            "" => Some(443),
            port => port.strip_prefix(':')?.parse().ok(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    Sidecar {
        is_native: bool,
        service: ServiceSettings,
    },
    StaticPod {
        host_dir: String,
    },
    Deployment {
        replicas: u16,
        service: ServiceSettings,
        /// For an API server that is a static pod, and so can mount no ConfigMap or Secret.
        host_dir: Option<String>,
    },
}

impl Placement {
    /// The folder on the API server's host that holds its egress file, if that is no ConfigMap.
    pub fn host_dir(&self) -> Option<&str> {
        match self {
            Self::Sidecar { .. } => None,
            Self::StaticPod { host_dir } => Some(host_dir),
            Self::Deployment { host_dir, .. } => host_dir.as_deref(),
        }
    }

    pub fn service(&self) -> Option<&ServiceSettings> {
        match self {
            Self::Sidecar { service, .. } | Self::Deployment { service, .. } => Some(service),
            Self::StaticPod { .. } => None,
        }
    }
}

/// How agents learn the number of servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// Not given: one for each API server.
    PerApiServer,
    Fixed(u16),
    Leases,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceSettings {
    pub kind: ServiceKind,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceKind {
    ClusterIp,
    NodePort,
    LoadBalancer,
}

/// The chart's values, and those among them that the server must agree with.
#[derive(Clone, Debug)]
pub struct AgentSettings {
    pub namespace: String,
    pub service_account: String,
    pub audience: String,
    pub host_network: bool,
    secret: String,
    /// Every value: the chart's defaults, then the `agent` section, then what is derived.
    pub values: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bootstrap {
    pub enabled: bool,
    pub single_node: bool,
    pub ip_family: IpFamily,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IpFamily {
    V4,
    V6,
}

impl Tunnel {
    /// Reads the one Tunnel in a YAML or JSON text. Messages call that text `file_name`.
    ///
    /// # Errors
    /// Everything that is wrong with it, each with its line and its fix.
    pub fn from_yaml(file_name: &str, text: &str) -> Result<Self, Invalid> {
        Draft::only(Draft::read(&Source::new(file_name, text))?)?.finish(&Known::default())
    }

    /// Makes a Tunnel from its name and its `spec`, as an operator finds them in a custom resource.
    ///
    /// # Errors
    /// Everything that is wrong with them.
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

    /// Warnings and notes about a Tunnel that works, but perhaps not as meant.
    pub fn advice(&self) -> &[Diagnostic] {
        &self.advice
    }

    /// The values of the `konnectivity-agent` chart that give this tunnel's agents.
    pub fn agent_values(&self) -> &Value {
        &self.agent.values
    }
}

#[doc(hidden)]
impl Tunnel {
    /// `konnectivity-NAME`: the name of its chart, and the start of the names of the server's objects.
    pub fn full_name(&self) -> String {
        full_name(&self.name)
    }

    pub fn kubernetes(&self) -> KubernetesVersion {
        self.kubernetes
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn frontend(&self) -> &Frontend {
        &self.frontend
    }

    pub fn server(&self) -> &ServerSettings {
        &self.server
    }

    pub fn agent(&self) -> &AgentSettings {
        &self.agent
    }

    pub fn bootstrap(&self) -> Option<Bootstrap> {
        self.bootstrap
    }
}

fn full_name(name: &str) -> String {
    format!("konnectivity-{name}")
}

/// The Service through which the API server reaches a server over TCP.
pub(crate) fn frontend_service_name(name: &str) -> String {
    format!("{}-frontend", full_name(name))
}

/// Everything that is wrong with a Tunnel. `Display` shows each fault with its place and its fix.
#[derive(Clone, Debug)]
pub struct Invalid(Vec<Diagnostic>);

impl Invalid {
    /// The faults, in the order of the text.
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
