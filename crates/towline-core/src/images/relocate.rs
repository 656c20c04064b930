use std::collections::BTreeSet;

use towline_diagnostic::{Result, counted};
use towline_images::{Inventory, Prefix, Skip};
use towline_manifest::Manifests;

use crate::filter::{Filter, Filtered};

pub(super) const EXAMPLES: &str = "\
Examples:
  helm template app ./chart | towline relocate oci://mirror.internal/apps
  towline relocate oci://mirror.internal/apps manifests/ --in-place";

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Relocate {
    /// The mirror, as given to `push`. It takes the place of each image's registry
    #[arg(value_name = "oci://PREFIX")]
    pub prefix: String,
    /// Leave this image as it is; without a tag, whatever its tag
    #[arg(long, value_name = "IMAGE", value_delimiter = ',')]
    pub skip_image: Vec<String>,
}

impl Filter for Relocate {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let prefix = Prefix::parse(&self.prefix)?;
        prefix.check_for_images()?;
        let skips = Skip::all(&self.skip_image)?;
        let (mut changes, mut moved) = (Vec::new(), BTreeSet::new());
        for object in files.iter().flat_map(|file| &file.objects) {
            let mut value = object.node().to_json();
            let images = towline_images::relocated(&mut value, &prefix, &skips);
            if !images.is_empty() {
                changes.push((object, value));
                moved.extend(images);
            }
        }
        let mut inventory = Inventory::default();
        files.iter().for_each(|file| inventory.add_objects(file));
        inventory.skip(&skips);
        let summary = match moved.len() {
            0 => format!("No image needed pointing at {prefix}."),
            count => format!("Pointed {} at {prefix}.", counted(count, "image")),
        };
        let filtered = Filtered::by(files, &changes, Manifests::rewrite)?;
        Ok(Filtered { diagnostics: inventory.warnings, summary, ..filtered })
    }
}
