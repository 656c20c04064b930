//! `towline sign`

use towline_core::Response;
use towline_diagnostic::Result;
use towline_oci::bundle::Bundle;
use towline_oci::signature::{Format, PrivateKey, Signed};
use towline_oci::{Access, Repository};

use super::RegistryArgs;
use super::progress::Bars;
use super::subject::{Subject, read_key};
use crate::terminal;

/// Sign a bundle, or a chart or an image in a registry, so that cosign can verify it too
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cosign generate-key-pair
  towline sign app.tar --key cosign.key
  towline sign oci://registry.example.com/charts/app:1.2.3 --key cosign.key")]
pub(crate) struct Args {
    /// A bundle file, or oci://HOST/NAME with a tag or a digest
    subject: String,
    /// A P-256 private key, as a file or env://VARIABLE. Its password is $COSIGN_PASSWORD, or is asked for
    #[arg(long, value_name = "FILE")]
    key: String,
    /// Write the format of cosign 2 and older, under the tag sha256-DIGEST.sig
    #[arg(long)]
    legacy: bool,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let subject = Subject::open(&self.subject, &self.registry, Access::Push)?;
        let key = PrivateKey::read(&read_key(&self.key)?, password)?;
        let format = if self.legacy { Format::Legacy } else { Format::Sigstore };
        let bars = Bars::default();
        let digest = match &subject {
            Subject::File(layout) => {
                let bundle = Bundle::required(layout)?;
                bundle.check_blobs(bars.copier(false))?;
                bundle.sign(&key, format, self.subject.as_ref(), bars.copier(false))?;
                bundle.root.digest
            }
            Subject::Remote { registry, reference, manifest } => {
                let at = Repository::new(&**registry, &reference.repository);
                let signed = Signed::new(at, manifest, &key, format)?;
                bars.copier(false).copy(&[signed.item()], &**registry)?;
                manifest.digest
            }
        };
        Ok(Response::output(format!("Signed: {}\nDigest: {digest}\n", self.subject)))
    }
}

fn password() -> Result<String> {
    let ask = |_| Ok(terminal::ask_secret("The key's password: ")?.unwrap_or_default());
    std::env::var("COSIGN_PASSWORD").or_else(ask)
}
