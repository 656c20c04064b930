//! `towline verify`

use serde_json::json;
use towline_core::Response;
use towline_diagnostic::{Diagnostic, Result, counted};
use towline_images::Reference;
use towline_oci::bundle::{Bundle, Member};
use towline_oci::signature::{self, PublicKey};
use towline_oci::{Access, Descriptor, Item, Layout, Repository};

use super::RegistryArgs;
use super::progress::Bars;
use super::report::ReportArgs;
use super::subject::{Subject, read_key};

/// Check the signature and every blob of a bundle, or of a chart or an image in a registry
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline verify app.tar --key cosign.pub
  towline verify app.tar --key vendor.pub --member quay.io/vendor/operator:1.4.0
  towline verify oci://mirror.internal/apps/app:1.2.3 --key cosign.pub")]
pub(crate) struct Args {
    /// A bundle file, or oci://HOST/NAME with a tag or a digest
    subject: String,
    /// The signer's P-256 public key, as a file or env://VARIABLE
    #[arg(long, value_name = "FILE")]
    key: String,
    /// Check the signature that this image, or the chart of this name, brought along, and not the bundle's
    #[arg(long, value_name = "IMAGE")]
    member: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let key = PublicKey::read(&read_key(&self.key)?)?;
        match Subject::open(&self.subject, &self.registry, Access::Pull)? {
            Subject::File(layout) => self.verify_bundle(&layout, &key),
            Subject::Remote { .. } if self.member.is_some() => {
                Err(Diagnostic::error("--member is for a bundle file")
                    .with_help("name the image itself as oci://HOST/NAME:TAG"))
            }
            Subject::Remote { registry, reference, manifest } => {
                let at = Repository::new(&*registry, &reference.repository);
                let read =
                    || Bars::default().copier(false).read_all(&[Item::unnamed(at, &manifest)]);
                self.verify(at, &manifest, &key, || Ok(read()?.len()))
            }
        }
    }

    fn verify_bundle(&self, layout: &Layout, key: &PublicKey) -> Result<Response> {
        let bundle = Bundle::required(layout)?;
        let read = || bundle.check_blobs(Bars::default().copier(false));
        if let Some(name) = &self.member {
            let item = bundle.item(member(&bundle, name)?)?;
            return self.verify(item.from, &item.root, key, read);
        }
        let is_signed = |member: &&Member| {
            signature::verify(bundle.repository(member), member.digest, key).is_ok()
        };
        if let Err(error) = signature::verify(layout.content(), bundle.root.digest, key)
            && let Some(signed) = bundle.contents.members().find(is_signed)
        {
            let name = &signed.reference;
            return Err(error.with_note(format!(
                "this key did sign {name}, which --member checks, but not the whole set"
            )));
        }
        self.verify(layout.content(), &bundle.root, key, read)
    }

    /// The signature first: it takes no time, and says whether the rest is worth reading.
    fn verify(
        &self,
        at: Repository<'_>,
        signed: &Descriptor,
        key: &PublicKey,
        read_blobs: impl FnOnce() -> Result<usize>,
    ) -> Result<Response> {
        let formats = signature::verify(at, signed.digest, key)?;
        let blobs = read_blobs()?;
        let (name, digest) = (self.member.as_ref().unwrap_or(&self.subject), signed.digest);
        let report =
            json!({"verified": name, "digest": digest, "signatures": formats, "blobs": blobs});
        let summary = format!(
            "It is signed with {}, and its {} are whole.",
            self.key,
            counted(blobs, "blob")
        );
        Ok(Response {
            summary,
            ..self.report.respond(format!("Verified: {name}\nDigest: {digest}\n"), &report)
        })
    }
}

fn member<'a>(bundle: &'a Bundle<'_>, name: &str) -> Result<&'a Member> {
    let contents = &bundle.contents;
    let image = Reference::image(name).ok().map(|image| image.or_latest().to_string());
    let chart =
        Some(&contents.chart).filter(|chart| name == chart.repository || name == chart.reference);
    chart
        .or_else(|| contents.images.iter().find(|member| Some(&member.reference) == image.as_ref()))
        .ok_or_else(|| {
            Diagnostic::error(format!("the bundle holds no {name}"))
                .with_help("`towline images FILE` lists what it holds")
        })
}
