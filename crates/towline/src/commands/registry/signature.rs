//! `sign` and `verify`.

use std::path::{Path, PathBuf};

use serde_json::json;
use towline_artifact::provenance::Keyring;
use towline_artifact::signature::{SignRequest, Verified, VerifyRequest};
use towline_cli::Response;
use towline_diagnostic::{Diagnostic, Result, counted};
use towline_oci::signature::Format;

use super::flags::{RegistryArgs, ReportArgs, read_key};
use crate::terminal::Terminal;

/// Sign a bundle, or a chart or image in a registry, with a cosign-compatible signature
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cosign generate-key-pair
  towline sign app.tar --key cosign.key
  towline sign oci://registry.example.com/charts/app:1.2.3 --key cosign.key")]
pub(crate) struct SignArgs {
    /// A bundle file, or oci://HOST/NAME with a tag or a digest
    subject: String,
    /// P-256 private key, as a file or env://VARIABLE. Prompts for its password unless $COSIGN_PASSWORD is set
    #[arg(long, value_name = "FILE")]
    key: String,
    /// Write the format of cosign 2 and older, under the tag sha256-DIGEST.sig
    #[arg(long)]
    legacy: bool,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl SignArgs {
    pub(crate) fn run(self) -> Result<Response> {
        let request = SignRequest {
            subject: &self.subject,
            key: read_key(&self.key)?,
            password: std::env::var("COSIGN_PASSWORD").ok(),
            format: if self.legacy { Format::Legacy } else { Format::Sigstore },
            registry: self.registry.options_for(&self.subject)?,
        };
        let digest = request.run(&Terminal)?;
        Ok(Response::output(format!("Signed: {}\nDigest: {digest}\n", self.subject)))
    }
}

/// Verify the signature of a bundle, a chart's .tgz, or a chart or image in a registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline verify app.tar --key cosign.pub
  towline verify app.tar --integrity-only
  towline verify my-chart-1.2.3.tgz --keyring pubring.gpg
  towline verify app.tar --key vendor.pub --member quay.io/vendor/operator:1.4.0
  towline verify oci://mirror.internal/apps/app:1.2.3 --key cosign.pub")]
pub(crate) struct VerifyArgs {
    /// A bundle and its updates, a .tgz with its .prov file next to it, or oci://HOST/NAME with a tag or a digest
    #[arg(value_name = "SUBJECT", required = true)]
    subjects: Vec<String>,
    /// Check only the digests, with no key. This detects damage, but not who made the bundle
    #[arg(long, conflicts_with_all = ["key", "keyring", "member"])]
    integrity_only: bool,
    /// The signer's P-256 public key, as a file or env://VARIABLE
    #[arg(long, value_name = "FILE")]
    key: Option<String>,
    /// OpenPGP keys for a .tgz, from `gpg --export` [default: pubring.gpg in GnuPG's folder]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["key", "member"])]
    keyring: Option<PathBuf>,
    /// Verify the signature of this image or chart in the bundle, instead of the bundle's
    #[arg(long, value_name = "IMAGE")]
    member: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl VerifyArgs {
    pub(crate) fn run(self) -> Result<Response> {
        if self.key.is_none() && !self.integrity_only {
            return self.verify_provenance();
        }
        let request = VerifyRequest {
            subjects: &self.subjects,
            key: self.key.as_deref().map(read_key).transpose()?,
            member: self.member.as_deref(),
            registry: self.registry.options_for(&self.subjects[0])?,
        };
        let results = request.run(&Terminal)?;
        let entry = |Verified { name, digest, formats, blobs, .. }: &Verified| json!({"verified": name, "digest": digest, "signatures": formats, "blobs": blobs});
        let mut report = results.last().map(entry).unwrap_or_default();
        if results.len() > 1 {
            report["bundles"] = results.iter().map(entry).collect();
        }
        let blobs = counted(results.iter().map(|result| result.blobs).sum(), "blob");
        let (verb, summary) = match &self.key {
            Some(key) => ("Verified", format!("Signed with {key}; checked {blobs}.")),
            None => ("Intact", format!("Checked {blobs}, and no signature.")),
        };
        let text = results.iter().map(|it| format!("{verb}: {}\nDigest: {}\n", it.name, it.digest));
        let response = Response { summary, ..self.report.respond(text.collect(), &report) };
        Ok(response.with_diagnostics(results.into_iter().filter_map(|result| result.note)))
    }

    /// Prints what `helm verify` does.
    fn verify_provenance(self) -> Result<Response> {
        let (subject, path) = (&self.subjects[0], Path::new(&self.subjects[0]));
        if subject.contains("://") || !path.is_dir() && !subject.ends_with(".tgz") {
            return Err(Diagnostic::error(format!("{subject} is not a .tgz file, so it needs --key"))
                .with_help("pass the signer's cosign key with --key, or check only the digests with --integrity-only; for a chart's provenance file, use `towline pull --verify`"));
        }
        if self.subjects.len() > 1 {
            return Err(Diagnostic::error(format!("{subject} must be verified on its own"))
                .with_help("pass several files only for a bundle and its updates"));
        }
        let verified = Keyring::from_env(self.keyring).verify_file(path)?;
        let (digest, user, fingerprint) = (&verified.digest, &verified.user, &verified.fingerprint);
        let report = json!({"verified": subject, "digest": digest, "signer": user, "fingerprint": fingerprint});
        Ok(self.report.respond(verified.to_string(), &report))
    }
}
