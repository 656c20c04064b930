//! Writes a bundle file: the resolved charts and images, their table of contents and the root.

use std::collections::HashSet;

use towline_diagnostic::{Diagnostic, Result};

use super::{ARTIFACT_TYPE, Base, MAX_CONTENTS_BYTES, ROOT_TAG, Resolved, VERSION_KEY, platform};
use crate::layout::archive_writer;
use crate::manifest::Manifest;
use crate::plan::Plan;
use crate::push::Entry;
use crate::{Copier, Descriptor, Digest, Item, Layout, Name, Output, Written, parallel, signature};

impl Resolved<'_> {
    /// Copies everything into a tar file, except for the blobs of `base`. Also returns the digest of the root.
    pub fn write(
        &mut self,
        output: &Output,
        base: Option<Base>,
        copier: Copier<'_>,
    ) -> Result<(Digest, Written)> {
        let (mut covered, mut signatures) = (Vec::new(), Vec::new());
        for (part, chart) in self.charts.iter().zip(&self.contents.charts) {
            let (mut items, uncovered) = part.entry.split_signatures()?;
            items[0].tag.take_if(|_| self.contents.has_image_named_as(&chart.member));
            covered.extend(items);
            signatures.extend(uncovered);
        }
        covered.extend(self.images.iter().flat_map(|image| image.entry.items()).cloned());

        let mut omitted = HashSet::new();
        if let Some(mut base) = base {
            let (needed, kept) = (blobs_of(&covered)?, blobs_of(&signatures)?);
            base.blobs.retain(|digest, _| needed.contains(digest) && !kept.contains(digest));
            omitted.extend(base.blobs.keys());
            self.contents.base = Some(base);
            let platforms = parallel::try_map(&self.images, |image| {
                platform::names(image.entry.item.from, &image.entry.item.root)
            })?;
            for (member, platforms) in self.contents.images.iter_mut().zip(platforms) {
                member.platforms = platforms;
            }
        }

        let generated = Layout::in_memory("the bundle's root");
        let (version, contents) = self.contents.serialize()?;
        if contents.len() as u64 > MAX_CONTENTS_BYTES {
            let limit = MAX_CONTENTS_BYTES >> 20;
            let message = format!("the table of contents would be larger than {limit} MiB");
            return Err(Diagnostic::error(message).with_help("make several smaller bundles"));
        }
        let config = generated.add(&version.contents_type(), contents)?;
        let listing =
            generated.add_manifest(None, &Manifest::image(config.clone(), vec![config]))?;
        covered.insert(0, Item::unnamed(generated.content(), &listing));
        let root = Manifest {
            artifact_type: Some(ARTIFACT_TYPE.to_owned()),
            annotations: [(VERSION_KEY.to_owned(), version.number().to_string())].into(),
            ..Manifest::index(index_entries(&covered))
        };
        let root = generated.add_manifest(None, &root)?;
        let last = Item::named(generated.content(), &root, Name::new("", ROOT_TAG));
        let items = [covered, signatures, vec![last]].concat();
        Ok((root.digest, archive_writer::write(output, None, &items, &omitted, copier)?))
    }
}

impl<'a> Entry<'a> {
    /// Returns what the root covers, starting with the artifact itself, and what it does not: a chart's signatures.
    pub(super) fn split_signatures(&self) -> Result<(Vec<Item<'a>>, Vec<Item<'a>>)> {
        let (mut covered, mut signatures) = (vec![self.item.clone()], Vec::new());
        for attached in &self.attachments {
            let is_outside = self.is_chart && signs(attached, self.item.root.digest)?;
            if is_outside { &mut signatures } else { &mut covered }.push(attached.clone());
        }
        Ok((covered, signatures))
    }
}

/// Whether an attachment is a signature of `subject`, by any key.
pub(super) fn signs(attached: &Item<'_>, subject: Digest) -> Result<bool> {
    let manifest = attached.from.manifest(&attached.root)?;
    Ok(signature::is_signature(attached.name().as_ref(), &manifest, subject))
}

pub(super) fn blobs_of(items: &[Item<'_>]) -> Result<HashSet<Digest>> {
    Ok(Plan::new(items)?.blobs().map(|blob| blob.digest()).collect())
}

fn index_entries(items: &[Item<'_>]) -> Vec<Descriptor> {
    let mut entries: Vec<Descriptor> = Vec::new();
    for item in items {
        let entry = item.name().map_or(item.root.bare(), |name| name.entry(item.root.bare()));
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    entries
}
