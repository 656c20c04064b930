//! The cluster's CA, as the user hands it in.

use rcgen::PublicKeyData;
use towline_diagnostic::{Diagnostic, Result, Source};

use super::certificate::Certificate;
use super::key::Key;
use super::sign::Pair;
use crate::Tunnel;
use crate::tunnel::AgentAuth;

pub struct ClusterCa {
    pub(super) pair: Pair,
    /// Every certificate of the file: during a rotation, the API server's may be signed by another of them.
    pub(super) bundle: String,
    pub(super) file_name: String,
}

impl ClusterCa {
    /// Takes the certificate that belongs to the key. No message quotes either file.
    pub fn parse(cert: &Source, key: &Source) -> Result<Self> {
        let (file_name, certificates) = (cert.name().to_owned(), Certificate::all_in(cert.text()));
        if certificates.is_empty() {
            return Err(Diagnostic::error(format!("{file_name} holds no certificate in PEM form"))
                .with_help(
                    "--ca-cert takes the file that starts with `-----BEGIN CERTIFICATE-----`",
                ));
        }
        let bundle = certificates.iter().map(Certificate::pem).collect();
        let (key_name, key) = (key.name(), Key::parse(key.name(), key.text())?);
        let Some(certificate) =
            certificates.into_iter().find(|one| one.public_key == key.der_bytes())
        else {
            return Err(Diagnostic::error(format!("{key_name} is not the key of {file_name}"))
                .with_help(WHERE));
        };
        if !certificate.may_sign {
            return Err(Diagnostic::error(format!("{file_name} is not a CA's certificate"))
                .with_help(WHERE));
        }
        Ok(Self { pair: Pair { certificate, key }, bundle, file_name })
    }
}

const WHERE: &str = "pass the cluster's CA as --ca-cert and --ca-key; kubeadm keeps it in /etc/kubernetes/pki/ca.{crt,key}";

pub(super) fn missing(tunnel: &Tunnel) -> Diagnostic {
    let reason = match tunnel.agent_auth {
        AgentAuth::Token => {
            "with agentAuth: Token, agents trust the cluster's CA and the server reviews their tokens"
        }
        AgentAuth::MutualTls => "with server.count: Leases, the server logs in to the API server",
    };
    Diagnostic::error(format!("the Tunnel {} needs the cluster's CA", tunnel.name))
        .with_note(reason)
        .with_help(WHERE)
}
