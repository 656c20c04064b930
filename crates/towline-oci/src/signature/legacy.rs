//! Simple signing: one manifest under a tag, with a layer for each signature.

use serde_json::{Value, json};
use towline_diagnostic::Result;

use super::{PrivateKey, PublicKey};
use crate::manifest::{Manifest, to_json};
use crate::{Descriptor, Digest, Layout, Repository, attachments};

const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
const PAYLOAD_TYPE: &str = "cosign container image signature";

pub(super) fn is_layer(layer: &Descriptor) -> bool {
    layer.media_type == LAYER
}

pub(super) fn layers(at: Repository<'_>, subject: Digest) -> Result<Vec<Descriptor>> {
    let manifest = at.resolve(&attachments::signature_tag(subject))?;
    manifest.map_or(Ok(Vec::new()), |manifest| Ok(at.manifest(&manifest)?.layers))
}

/// Returns a manifest with the existing signatures in `at` and a new one. Adds its blobs to `into`.
pub(super) fn sign(
    into: &Layout,
    at: Repository<'_>,
    subject: Digest,
    key: &PrivateKey,
) -> Result<Manifest> {
    let mut layers = layers(at, subject)?;
    for earlier in &layers {
        into.add(LAYER, at.document(earlier)?)?;
    }
    // Podman and CRI-O compare this with the name that they pull. A bundle does not know its future host.
    let identity = at.store.host().map_or(at.name.to_owned(), |host| format!("{host}/{}", at.name));
    let payload = to_json(&json!({
        "critical": {
            "identity": {"docker-reference": identity},
            "image": {"docker-manifest-digest": subject},
            "type": PAYLOAD_TYPE,
        },
        "optional": null,
    }))?;
    let layer = into.add(LAYER, payload.clone())?.annotated(SIGNATURE, key.sign(&payload));
    if !layers.contains(&layer) {
        layers.push(layer);
    }
    let digests: Vec<Digest> = layers.iter().map(|layer| layer.digest).collect();
    let config = json!({"architecture": "", "os": "", "config": {}, "rootfs": {"type": "layers", "diff_ids": digests}});
    Ok(Manifest::image(into.add(CONFIG, to_json(&config)?)?, layers))
}

/// Like cosign, this does not compare the repository in the payload, so a signature stays valid in a mirror.
pub(super) fn is_valid(
    payload: &[u8],
    layer: &Descriptor,
    subject: Digest,
    key: &PublicKey,
) -> bool {
    let claim = &serde_json::from_slice::<Value>(payload).unwrap_or_default()["critical"];
    layer.annotation(SIGNATURE).is_some_and(|signature| key.verifies(payload, signature))
        && claim["type"] == PAYLOAD_TYPE
        && claim["image"]["docker-manifest-digest"] == subject.to_string()
}
