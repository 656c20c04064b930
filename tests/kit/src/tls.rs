use std::path::PathBuf;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};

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
}
