//! What `sign` and `verify` work on, and with.

use std::path::Path;

use towline_core::Host;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_images::Reference;
use towline_oci::{Access, Descriptor, Layout, Registry, Repository};

use super::RegistryArgs;
use crate::host::NativeHost;

const MAX_KEY_BYTES: u64 = 64 << 10;

pub(super) enum Subject {
    File(Layout),
    Remote { registry: Box<Registry>, reference: Reference, manifest: Descriptor },
}

impl Subject {
    pub(super) fn open(text: &str, flags: &RegistryArgs, access: Access) -> Result<Self> {
        if !text.starts_with("oci://") {
            let path = Path::new(text);
            return Layout::open(path).map(Self::File).map_err(|error| match path.exists() {
                true => error,
                false => error.with_help(
                    "name a bundle file, or something in a registry as oci://HOST/NAME:TAG",
                ),
            });
        }
        let reference = Reference::url(text)?;
        let version = reference.version().ok_or_else(|| {
            Diagnostic::error(format!("{text} names no version")).with_help("add :TAG or @DIGEST")
        })?;
        let registry = flags.connect(&reference.host, access)?;
        let manifest = Repository::new(&registry, &reference.repository).find(version)?;
        Ok(Self::Remote { registry: registry.into(), reference, manifest })
    }
}

/// A file, or `env://VARIABLE` as with cosign.
pub(super) fn read_key(name: &str) -> Result<Source> {
    if name.contains("-----BEGIN") {
        return Err(Diagnostic::error("--key was given the key itself")
            .with_help("give its file, or env://VARIABLE"));
    }
    let Some(variable) = name.strip_prefix("env://") else {
        // Without the snippet, which would show a part of the key.
        let bytes = NativeHost.read(Path::new(name), MAX_KEY_BYTES).map_err(|error| {
            error.with_note("`cosign generate-key-pair` makes cosign.key and cosign.pub")
        })?;
        let source = Source::decode(name, bytes);
        return source.map_err(|_| Diagnostic::error(format!("{name} is no key in PEM")));
    };
    let text = std::env::var(variable)
        .map_err(|_| Diagnostic::error(format!("the variable {variable} is not set")))?;
    Ok(Source::new(name, text))
}
