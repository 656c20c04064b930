//! A Helm plugin as an OCI artifact.

use bytes::Bytes;
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{is_repository, is_tag, version_to_tag};

use crate::manifest::{EMPTY, Manifest};
use crate::{Artifact, Layout, Name};

const LAYER: &str = "application/vnd.oci.image.layer.v1.tar";
const TITLE: &str = "org.opencontainers.image.title";
const ARTIFACT_TYPE: &str = "application/vnd.helm.plugin.v1+json";

/// Adds a plugin to a layout as NAME:VERSION. Helm finds the layers by their titles.
pub fn store(
    layout: &Layout,
    (name, version): (&str, &str),
    archive: Vec<u8>,
    provenance: Option<Vec<u8>>,
) -> Result<Artifact> {
    let title = format!("{name}-{version}.tgz");
    let name = Name::new(name, version_to_tag(version));
    if !is_repository(&name.repository) || !is_tag(&name.tag) {
        let message =
            format!("the plugin {title} has a name or version that registries do not accept");
        let help = "in plugin.yaml, use a lower-case name and a semantic version";
        return Err(Diagnostic::error(message).with_help(help));
    }
    let mut layers = vec![layout.add(LAYER, archive.into())?.annotated(TITLE, &title)];
    if let Some(provenance) = provenance {
        layers.push(layout.add(LAYER, provenance.into())?.annotated(TITLE, title + ".prov"));
    }
    let config = layout.add(EMPTY, Bytes::from_static(b"{}"))?;
    let artifact_type = Some(ARTIFACT_TYPE.to_owned());
    let manifest = Manifest { artifact_type, ..Manifest::image(config, layers) };
    Ok(Artifact { manifest: layout.add_manifest(Some(&name), &manifest)?, name })
}
