//! The certificates and the kubeconfig that a tunnel needs. What an earlier run made is kept while it still serves.
//!
//! Each link has a CA of its own. With one CA for all, any node's key could dial anything through the tunnel.

mod authority;
mod certificate;
mod issuer;
mod key;
mod kubeconfig;
mod pem;
mod sign;

use std::collections::BTreeMap;
use std::time::Duration;

pub use authority::ClusterCa;
use certificate::{Profile, Purpose};
use issuer::Issuer;
pub use issuer::{Outcome, Step};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use sha2::{Digest, Sha256};
use towline_diagnostic::{Diagnostic, Result};

use crate::Tunnel;
use crate::server::TUNNEL_LABEL;
use crate::tunnel::{Address, AgentAuth, Credential, Frontend, SERVER_USER, Storage};

/// The folder of the tunnel's own CAs. Nothing in it is ever deployed.
pub const CA_FOLDER: &str = "ca";

pub struct Request<'a> {
    pub tunnel: &'a Tunnel,
    /// Needed where [`needs_cluster_ca`] says so.
    pub cluster_ca: Option<&'a ClusterCa>,
    /// Further names of the server that agents may dial.
    pub other_hosts: &'a [Address],
    pub lifetime: Duration,
    /// The lifetime of the tunnel's own CAs.
    pub ca_lifetime: Duration,
    /// The time since the Unix epoch.
    pub now: Duration,
    pub seed: [u8; 32],
    /// The text of a file from an earlier run, by its [`File::path`].
    pub existing: &'a dyn Fn(&str) -> Result<Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// `FOLDER/NAME`, where the folder is [`CA_FOLDER`] or a credential's name.
    pub path: String,
    pub text: String,
    pub has_key: bool,
}

#[derive(Debug, Default)]
pub struct Pki {
    /// A key comes before its certificate, so a run that is cut short never leaves a CA without its key.
    pub files: Vec<File>,
    /// What became of each certificate.
    pub steps: Vec<Step>,
    pub warnings: Vec<Diagnostic>,
}

/// Whether the cluster's CA signs any of the tunnel's certificates.
pub fn needs_cluster_ca(tunnel: &Tunnel) -> bool {
    tunnel.credentials().contains(&Credential::Kubeconfig)
}

impl Pki {
    pub fn make(request: &Request<'_>) -> Result<Self> {
        let (tunnel, mut issuer) = (request.tunnel, Issuer::new(request));
        let hosts = [&tunnel.endpoint.host].into_iter().chain(request.other_hosts);
        let server = server_profile("konnectivity-server", hosts);

        if tunnel.agent_auth == AgentAuth::MutualTls {
            let ca = issuer.own_ca("agents")?;
            issuer.mutual(Credential::Server, &server, &ca)?;
            issuer.mutual(Credential::Agent, &client_profile("konnectivity-agent"), &ca)?;
        }
        if let Frontend::Tcp(frontend) = &tunnel.frontend {
            let ca = issuer.own_ca("frontend")?;
            issuer.mutual(
                Credential::Frontend,
                &server_profile("konnectivity-frontend", [&frontend.host]),
                &ca,
            )?;
            issuer.mutual(Credential::FrontendClient, &client_profile("kube-apiserver"), &ca)?;
        }
        if needs_cluster_ca(tunnel) {
            let ca = request.cluster_ca.ok_or_else(|| authority::missing(tunnel))?;
            issuer.check_validity(ca)?;
            if tunnel.agent_auth == AgentAuth::Token {
                issuer.pair(Credential::Server, &server, &ca.pair)?;
            }
            issuer.kubeconfig(&client_profile(SERVER_USER), ca)?;
        }
        Ok(issuer.finish())
    }

    /// Changes whenever a certificate does.
    pub fn fingerprint(&self) -> String {
        let digest =
            self.files.iter().fold(Sha256::new(), |digest, file| digest.chain_update(&file.text));
        hex::encode(&digest.finalize()[..8])
    }

    /// The files of a credential, by their names within its folder.
    fn files_of(&self, credential: Credential) -> impl Iterator<Item = (&str, &File)> {
        self.files.iter().filter_map(move |file| {
            Some((file.path.strip_prefix(credential.name())?.strip_prefix('/')?, file))
        })
    }

    /// The Secret of a credential, unless that is read from a host's folder.
    pub fn secret(&self, tunnel: &Tunnel, credential: Credential) -> Option<Secret> {
        let Storage::Secret { namespace, name } = tunnel.storage_of(credential) else {
            return None;
        };
        let data = self
            .files_of(credential)
            .map(|(name, file)| (name.to_owned(), ByteString(file.text.clone().into())));
        let labels = BTreeMap::from([(TUNNEL_LABEL.to_owned(), tunnel.name.clone())]);
        let kind =
            if credential == Credential::Kubeconfig { "Opaque" } else { "kubernetes.io/tls" };
        Some(Secret {
            metadata: ObjectMeta {
                name: Some(name),
                namespace,
                labels: Some(labels),
                ..ObjectMeta::default()
            },
            type_: Some(kind.to_owned()),
            data: Some(data.collect()),
            ..Secret::default()
        })
    }
}

fn server_profile<'a>(name: &str, hosts: impl IntoIterator<Item = &'a Address>) -> Profile {
    let mut hosts: Vec<String> = hosts.into_iter().map(ToString::to_string).collect();
    hosts.sort();
    hosts.dedup();
    Profile { common_name: name.to_owned(), purpose: Purpose::Server(hosts) }
}

fn client_profile(name: &str) -> Profile {
    Profile { common_name: name.to_owned(), purpose: Purpose::Client }
}

fn path_of(credential: Credential, file: &str) -> String {
    format!("{}/{file}", credential.name())
}

#[cfg(test)]
mod tests;
