use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde_json::json;

use crate::Folder;

/// A throw-away certificate authority, whose files lie in a folder of its own.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    folder: Folder,
}

/// What a certificate is for.
pub enum Usage<'a> {
    /// Serving under these names and addresses.
    Server(&'a [&'a str]),
    /// Logging in as a member of this group.
    Client(&'a str),
}

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let (key, folder) = (KeyPair::generate().unwrap(), Folder::new());
        folder.write("ca.crt", params.self_signed(&key).unwrap().pem());
        folder.write("ca.key", key.serialize_pem());
        Self { issuer: Issuer::new(params, key), folder }
    }

    pub fn cert(&self) -> PathBuf {
        self.folder.join("ca.crt")
    }

    pub fn key(&self) -> PathBuf {
        self.folder.join("ca.key")
    }

    /// The files of a new certificate and of its key.
    pub fn issue(&self, name: &str, usage: Usage<'_>) -> (PathBuf, PathBuf) {
        let mut params = CertificateParams::default();
        match usage {
            Usage::Server(hosts) => {
                params = CertificateParams::new(
                    hosts.iter().map(ToString::to_string).collect::<Vec<_>>(),
                )
                .unwrap();
                params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
            }
            Usage::Client(group) => {
                params.distinguished_name.push(DnType::OrganizationName, group);
                params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth);
            }
        }
        params.distinguished_name.push(DnType::CommonName, name);
        let key = KeyPair::generate().unwrap();
        let cert = params.signed_by(&key, &self.issuer).unwrap();
        (
            self.folder.write(format!("{name}.crt"), cert.pem()),
            self.folder.write(format!("{name}.key"), key.serialize_pem()),
        )
    }

    /// The file of a kubeconfig for an API server that trusts this authority, and has its certificate from it.
    pub fn kubeconfig(&self, url: &str, user: &str, group: &str) -> PathBuf {
        let (cert, key) = self.issue(user, Usage::Client(group));
        let [ca, cert, key] = [self.cert(), cert, key]
            .map(|file| BASE64_STANDARD.encode(std::fs::read(file).unwrap()));
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority-data": ca}}],
            "users": [{"name": user, "user": {"client-certificate-data": cert, "client-key-data": key}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "current-context": "test",
        });
        self.folder.write(format!("{user}.kubeconfig"), config.to_string())
    }
}
