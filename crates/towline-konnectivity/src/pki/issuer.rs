//! Decides for each certificate whether to keep it or to make it anew.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use rcgen::PublicKeyData;
use towline_diagnostic::{Diagnostic, Result};

use super::certificate::{Certificate, Profile, Purpose};
use super::key::Key;
use super::sign::{Pair, sign};
use super::{CA_FOLDER, ClusterCa, File, Pki, Request, kubeconfig, path_of};
use crate::tunnel::{CA_CERT, CERT, Credential, KEY, KUBECONFIG};

/// Certificates start this many seconds ago, for hosts whose clocks are behind.
const CLOCK_SKEW: i64 = 3600;

/// What became of one certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub path: String,
    pub outcome: Outcome,
    /// In RFC 3339 form.
    pub expires: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Made,
    Kept,
    /// With the reason.
    Renewed(&'static str),
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Made => "made",
            Self::Kept => "kept",
            Self::Renewed(_) => "renewed",
        })
    }
}

pub(super) struct Issuer<'a> {
    request: &'a Request<'a>,
    now: i64,
    random: ChaCha20Rng,
    made: Pki,
}

impl<'a> Issuer<'a> {
    pub(super) fn new(request: &'a Request<'a>) -> Self {
        Self {
            request,
            now: seconds(request.now),
            random: ChaCha20Rng::from_seed(request.seed),
            made: Pki::default(),
        }
    }

    pub(super) fn finish(self) -> Pki {
        self.made
    }

    /// One of the tunnel's own CAs. A renewal keeps its key and its name, so what it signed stays trusted.
    pub(super) fn own_ca(&mut self, role: &str) -> Result<Pair> {
        let [cert_path, key_path] =
            ["crt", "key"].map(|extension| format!("{CA_FOLDER}/{role}.{extension}"));
        let common_name = format!("{} {role} CA", self.request.tunnel.name());
        let profile = Profile { common_name, purpose: Purpose::Authority };
        let start_anew =
            format!("to start anew, remove {cert_path} and {key_path}, and deploy both ends again");

        let old = (self.request.existing)(&cert_path)?
            .and_then(|text| Certificate::all_in(&text).into_iter().next());
        let key = match (self.request.existing)(&key_path)? {
            Some(text) => Key::parse(&key_path, &text)?,
            None if old.is_none() => Key::generate(&mut self.random)?,
            None => {
                let error = Diagnostic::error(format!("{cert_path} is there, but not its key"));
                return Err(error.with_help(format!("put {key_path} back; {start_anew}")));
            }
        };
        let (certificate, outcome) = match old {
            Some(old)
                if old.profile.as_ref() != Some(&profile) || old.public_key != key.der_bytes() =>
            {
                let error = Diagnostic::error(format!(
                    "{cert_path} is not this Tunnel's CA with the key {key_path}"
                ));
                return Err(
                    error.with_help(format!("give each Tunnel a folder of its own; {start_anew}"))
                );
            }
            Some(old) if !self.is_near_its_end(&old) => (old, Outcome::Kept),
            old => {
                let outcome =
                    old.map_or(Outcome::Made, |_| Outcome::Renewed("it was near its end"));
                (self.sign(&profile, &key, self.request.ca_lifetime, None)?, outcome)
            }
        };
        self.record(&cert_path, outcome, &certificate);
        self.add(key_path, key.pem().to_owned(), true);
        self.add(cert_path, certificate.pem(), false);
        Ok(Pair { certificate, key })
    }

    pub(super) fn check_validity(&mut self, ca: &ClusterCa) -> Result<()> {
        let (name, end) = (&ca.file_name, ca.pair.certificate.not_after);
        if end <= self.now {
            return Err(Diagnostic::error(format!("{name} expired at {}", date(end)))
                .with_help("renew the cluster's CA first, or set this machine's clock"));
        }
        if end < self.now.saturating_add(seconds(self.request.lifetime)) {
            let warning = Diagnostic::warning(format!(
                "{name} expires at {}, and so does all that it signs",
                date(end)
            ));
            self.made
                .warnings
                .push(warning.with_help("renew the cluster's CA before then, and run this again"));
        }
        Ok(())
    }

    /// A certificate and its key, with the CA's certificate to check the other side by.
    pub(super) fn mutual(
        &mut self,
        credential: Credential,
        profile: &Profile,
        ca: &Pair,
    ) -> Result<()> {
        self.pair(credential, profile, ca)?;
        self.add(path_of(credential, CA_CERT), ca.certificate.pem(), false);
        Ok(())
    }

    pub(super) fn pair(
        &mut self,
        credential: Credential,
        profile: &Profile,
        ca: &Pair,
    ) -> Result<()> {
        let [cert_path, key_path] = [CERT, KEY].map(|file| path_of(credential, file));
        let old = (self.request.existing)(&cert_path)?;
        let old_key = (self.request.existing)(&key_path)?.unwrap_or_default();
        let pair = self.leaf(&cert_path, old.map(|cert| (cert, old_key)), profile, ca)?;
        self.add(key_path, pair.key.pem().to_owned(), true);
        self.add(cert_path, pair.certificate.pem(), false);
        Ok(())
    }

    pub(super) fn kubeconfig(&mut self, profile: &Profile, ca: &ClusterCa) -> Result<()> {
        let path = path_of(Credential::Kubeconfig, KUBECONFIG);
        let old = (self.request.existing)(&path)?
            .map(|text| kubeconfig::client_of(&text).unwrap_or_default());
        let client = self.leaf(&path, old, profile, &ca.pair)?;
        self.add(
            path,
            kubeconfig::write(&self.request.tunnel.server.api_server_url, &ca.bundle, &client)?,
            true,
        );
        Ok(())
    }

    fn leaf(
        &mut self,
        path: &str,
        old: Option<(String, String)>,
        profile: &Profile,
        ca: &Pair,
    ) -> Result<Pair> {
        let outcome = match old.map(|(cert, key)| self.still_serving(&cert, &key, profile, ca)) {
            Some(Ok(pair)) => {
                self.record(path, Outcome::Kept, &pair.certificate);
                return Ok(pair);
            }
            Some(Err(reason)) => Outcome::Renewed(reason),
            None => Outcome::Made,
        };
        let key = Key::generate(&mut self.random)?;
        let certificate = self.sign(profile, &key, self.request.lifetime, Some(ca))?;
        self.record(path, outcome, &certificate);
        Ok(Pair { certificate, key })
    }

    /// The old pair, or why it must go.
    fn still_serving(
        &self,
        cert: &str,
        key: &str,
        profile: &Profile,
        ca: &Pair,
    ) -> Result<Pair, &'static str> {
        let certificate =
            Certificate::all_in(cert).into_iter().next().ok_or("it could not be read")?;
        let key = Key::parse("", key).ok().filter(|key| key.der_bytes() == certificate.public_key);
        let key = key.ok_or("its key was missing, or another's")?;
        let is_signed = ca.key.has_signed(&certificate.signed_part, &certificate.signature);
        if !is_signed || certificate.issuer != ca.certificate.subject {
            Err("another CA had signed it")
        } else if certificate.profile.as_ref() != Some(profile) {
            Err("its names had changed")
        } else if certificate.not_before > self.now {
            Err("it was not valid yet")
        } else if self.is_near_its_end(&certificate)
            && certificate.not_after < ca.certificate.not_after
        {
            Err("it was near its end")
        } else {
            Ok(Pair { certificate, key })
        }
    }

    /// In the last third of its life.
    fn is_near_its_end(&self, certificate: &Certificate) -> bool {
        (certificate.not_after - self.now) * 3
            < certificate.not_after - certificate.not_before - CLOCK_SKEW
    }

    fn sign(
        &mut self,
        profile: &Profile,
        key: &Key,
        lifetime: Duration,
        ca: Option<&Pair>,
    ) -> Result<Certificate> {
        let end = self
            .now
            .saturating_add(seconds(lifetime))
            .min(ca.map_or(i64::MAX, |ca| ca.certificate.not_after));
        sign(profile, key, (self.now - CLOCK_SKEW).max(0)..end, ca, &mut self.random).ok_or_else(
            || Diagnostic::error(format!("cannot make the certificate of {}", profile.common_name)),
        )
    }

    fn record(&mut self, path: &str, outcome: Outcome, certificate: &Certificate) {
        self.made.steps.push(Step {
            path: path.to_owned(),
            outcome,
            expires: date(certificate.not_after),
        });
    }

    fn add(&mut self, path: String, text: String, has_key: bool) {
        self.made.files.push(File { path, text, has_key });
    }
}

fn seconds(duration: Duration) -> i64 {
    duration.as_secs().try_into().unwrap_or(i64::MAX)
}

fn date(seconds: i64) -> String {
    Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX).to_string()
}
