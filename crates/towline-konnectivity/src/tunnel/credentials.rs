//! The Secrets, folders and files that each end reads its keys from.

use super::{AgentAuth, Count, Frontend, Placement, Tunnel};

/// The certificate of the CA that verifies the peer.
pub(crate) const CA_CERT: &str = "ca.crt";
pub(crate) const CERT: &str = "tls.crt";
pub(crate) const KEY: &str = "tls.key";
/// A kubeconfig with its certificates and key inline.
pub(crate) const KUBECONFIG: &str = "kubeconfig";

/// What creates a tunnel's certificates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CertificateIssuer {
    /// `towline pki`.
    Towline,
    /// cert-manager, for all but the server's kubeconfig.
    CertManager,
}

/// The CA that signs the certificate that the server presents to agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerCa {
    /// The cluster's, which agents find beside their service account's token.
    Cluster,
    /// The tunnel's own, which agents read from their Secret.
    Tunnel,
}

/// A connection that has a CA of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// Between the agents and the server.
    Agents,
    /// Between the API server and the server, over TCP.
    Frontend,
}

impl Link {
    /// The part that names it in the files and objects of its CA.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agents => "agents",
            Self::Frontend => "frontend",
        }
    }

    /// The subject of its CA.
    pub(crate) fn common_name(self, tunnel: &Tunnel) -> String {
        format!("{} {} CA", tunnel.name, self.name())
    }
}

/// A set of files that one program reads, from a Secret or from a folder on its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Credential {
    /// The certificate that the server presents to agents; with mutual TLS also the agents' CA.
    Server,
    /// The server's access to the API server, for tokens and leases.
    Kubeconfig,
    /// The certificate that the server presents to the API server over TCP, and the frontend's CA.
    Frontend,
    /// The certificate that the API server presents to the server over TCP, and the frontend's CA.
    FrontendClient,
    /// The agents' CA; with mutual TLS also the certificate that agents present.
    Agent,
}

/// Where the files of a [`Credential`] are kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A Secret with one key per file. The agents' Secret is in their cluster; the others are in the server's.
    Secret {
        /// Its namespace, or `None` if that is chosen when it is applied.
        namespace: Option<String>,
        /// Its name.
        name: String,
    },
    /// An absolute path on each control plane host.
    Folder(String),
}

impl Credential {
    /// Whether the server reads it, rather than the API server or the agents.
    pub fn is_read_by_server(self) -> bool {
        matches!(self, Self::Server | Self::Kubeconfig | Self::Frontend)
    }

    /// The last part of the name of its folder, its volume and its Secret.
    pub fn name(self) -> &'static str {
        match self {
            Self::Server => "tls",
            Self::Kubeconfig => "kubeconfig",
            Self::Frontend => "frontend",
            Self::FrontendClient => "frontend-client",
            Self::Agent => "agent",
        }
    }
}

#[doc(hidden)]
impl Tunnel {
    /// Returns the credentials that this tunnel needs.
    pub fn credentials(&self) -> Vec<Credential> {
        let mut credentials = vec![Credential::Server];
        if self.agent_auth == AgentAuth::Token || self.server.count == Count::Leases {
            credentials.push(Credential::Kubeconfig);
        }
        if matches!(self.frontend, Frontend::Tcp(_)) {
            credentials.extend([Credential::Frontend, Credential::FrontendClient]);
        }
        credentials.extend((self.server_ca == ServerCa::Tunnel).then_some(Credential::Agent));
        credentials
    }

    /// The names of a credential's files, which are also the keys of its Secret.
    pub fn files_of(&self, credential: Credential) -> &'static [&'static str] {
        match (credential, self.agent_auth) {
            (Credential::Kubeconfig, _) => &[KUBECONFIG],
            (Credential::Server, AgentAuth::Token) => &[CERT, KEY],
            (Credential::Agent, AgentAuth::Token) => &[CA_CERT],
            _ => &[CERT, KEY, CA_CERT],
        }
    }

    /// The subject of a credential's certificate.
    pub(crate) fn common_name_of(&self, credential: Credential) -> &str {
        match credential {
            Credential::Server => "konnectivity-server",
            Credential::Kubeconfig => &self.agent.server_user,
            Credential::Frontend => "konnectivity-frontend",
            Credential::FrontendClient => "kube-apiserver",
            Credential::Agent => "konnectivity-agent",
        }
    }

    /// Whether `server.secrets` names the Secret of a credential.
    pub(crate) fn names_secret_of(&self, credential: Credential) -> bool {
        self.server.secrets.iter().any(|(named, _)| *named == credential)
    }

    /// Returns the name of a credential's Secret, or `None` if it is stored on the host.
    pub fn secret_of(&self, credential: Credential) -> Option<String> {
        match self.storage_of(credential) {
            Storage::Secret { name, .. } => Some(name),
            Storage::Folder(_) => None,
        }
    }

    /// Returns the Secret or host folder that stores a credential.
    pub fn storage_of(&self, credential: Credential) -> Storage {
        let host_dir = match (credential, &self.server.placement) {
            (Credential::Agent, _) => {
                let namespace = Some(self.agent.namespace.clone());
                return Storage::Secret { namespace, name: self.agent.secret.clone() };
            }
            (Credential::FrontendClient, placement) => placement.host_dir(),
            (_, Placement::StaticPod { host_dir }) => Some(host_dir.as_str()),
            _ => None,
        };
        if let Some(host_dir) = host_dir {
            return Storage::Folder(format!("{host_dir}/{}", credential.name()));
        }
        let chosen = self.server.secrets.iter().find(|(named, _)| *named == credential);
        let chosen = chosen.map(|(_, name)| name.clone());
        Storage::Secret {
            namespace: self.server.namespace.clone(),
            name: chosen.unwrap_or_else(|| format!("{}-{}", self.full_name(), credential.name())),
        }
    }
}
