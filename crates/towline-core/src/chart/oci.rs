//! A chart's OCI manifest, as `helm push` writes it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use towline_go::time::Time;

/// The media type of an image manifest.
pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
/// The media type of Chart.yaml as JSON.
pub const CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";
/// The media type of the .tgz.
pub const ARCHIVE: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
/// The media type of the .prov file.
pub const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

/// Returns the manifest for a config, which is `metadata`, and for the descriptors of the layers. `created` is in
/// seconds since the Unix epoch.
pub fn manifest(metadata: &Value, config: Value, layers: Value, created: u64) -> String {
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": config,
        "layers": layers,
        "annotations": annotations(metadata, created),
    });
    manifest.to_string()
}

pub(crate) fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    json!({"mediaType": media_type, "digest": digest(bytes), "size": bytes.len()})
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// The chart's own annotations override the derived ones, except for the title and the version.
fn annotations(metadata: &Value, created: u64) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let author = |maintainer: &Value| match (text(&maintainer["name"]), text(&maintainer["email"]))
    {
        (name, email) if email.is_empty() => name,
        (name, email) => format!("{name} ({email})"),
    };
    let authors = metadata["maintainers"].as_array().into_iter().flatten().map(author);
    let created = Time::from_unix(created.cast_signed()).format(b"2006-01-02T15:04:05Z07:00");
    let standard = |(key, value)| (format!("org.opencontainers.image.{key}"), value);
    let derived = [
        ("created", String::from_utf8_lossy(&created).into_owned()),
        ("authors", Vec::from_iter(authors).join(", ")),
        ("description", text(&metadata["description"])),
        ("url", text(&metadata["home"])),
        ("source", text(&metadata["sources"][0])),
    ];
    let derived = derived.map(standard).into_iter().filter(|(_, value)| !value.trim().is_empty());
    let own = metadata["annotations"].as_object().into_iter().flatten();
    let own = own.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())));
    let fixed = [("title", text(&metadata["name"])), ("version", text(&metadata["version"]))];
    derived.chain(own).chain(fixed.map(standard)).collect()
}
