use towline_diagnostic::{Result, counted};
use towline_images::{Prefix, Rewriter, SkippedImage};
use towline_manifest::Manifests;

use crate::filter::{Filter, Filtered};

/// Rewrites the image references in manifests to use a mirror.
#[derive(Clone, Debug, Default)]
pub struct Relocate {
    /// The mirror, as `oci://PREFIX`. It replaces each image's registry.
    pub prefix: String,
    /// Images to leave unchanged. A reference without a tag matches every tag, and `*` matches any text.
    pub skip_images: Vec<String>,
}

impl Filter for Relocate {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let prefix = Prefix::parse(&self.prefix)?;
        prefix.check_for_images()?;
        let skips = SkippedImage::parse_all(&self.skip_images)?;
        let (mut rewriter, mut changes) = (Rewriter::new(&prefix, &skips), Vec::new());
        for file in files {
            for object in &file.objects {
                changes.extend(
                    rewriter.rewrite(object, file.source.name()).map(|strings| (object, strings)),
                );
            }
        }
        let (moved, diagnostics) = rewriter.finish();
        let summary = match moved {
            0 => format!("No images to relocate to {prefix}."),
            count => format!("Relocated {} to {prefix}.", counted(count, "image")),
        };
        let filtered = Filtered::new(files, &changes, Manifests::replace_strings)?;
        Ok(Filtered { diagnostics, summary, ..filtered })
    }
}
