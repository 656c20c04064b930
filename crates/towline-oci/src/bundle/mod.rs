//! Charts with their images in one OCI layout.
//!
//! The layout's index lists every manifest under its name in a mirror. A root index, tagged `bundle`,
//! lists them all again, so one signature of the root covers the whole set. Only the signatures of the root and of
//! the charts are outside the root, so that signing does not change what is signed.

mod contents;
mod create;
mod lock;
mod platform;
mod resolve;
mod summary;
mod update;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use contents::Version;
pub use contents::{BundledChart, Contents, Install, Member};
pub use lock::Lock;
pub use platform::Platform;
pub use resolve::{BundleSpec, ChartSpec, ImageSpec, Resolved};
pub use summary::{BaseSummary, MemberSummary, Summary};
use towline_diagnostic::{Diagnostic, Result, nearest};
use towline_images::{Reference, version_to_tag};
pub(crate) use update::LeftOut;
pub use update::{Base, in_order};

use crate::layout::archive_writer;
use crate::manifest::Manifest;
use crate::push::Entry;
use crate::signature::{self, Format, NewSignature, PrivateKey};
use crate::{
    Artifact, ArtifactSet, ChartArtifact, ChartPrefix, Copier, Descriptor, Digest, Item, Layout,
    Name, Repository, attachments, sanitized,
};

const ROOT_TAG: &str = "bundle";
const ARTIFACT_TYPE: &str = "application/vnd.towline.bundle";
const VERSION_KEY: &str = "dev.towline.bundle.version";
/// An update's table of contents lists each blob that it leaves out.
const MAX_CONTENTS_BYTES: u64 = 64 << 20;

/// A layout whose index has been validated against its root.
pub struct Bundle<'a> {
    /// Its files.
    pub layout: &'a Layout,
    version: Version,
    /// The root index, which is what gets signed.
    pub root: Descriptor,
    /// The table of contents.
    pub contents: Contents,
}

impl<'a> Bundle<'a> {
    /// Opens and validates a bundle. Returns `None` if the layout is not a bundle.
    pub fn of(layout: &'a Layout) -> Result<Option<Self>> {
        Self::read(layout).map_err(|error| layout.check_parts().err().unwrap_or(error))
    }

    fn read(layout: &'a Layout) -> Result<Option<Self>> {
        let content = layout.content();
        let Some(root) = content.resolve(ROOT_TAG)? else { return Ok(None) };
        let index = content.manifest(&root)?;
        if index.artifact_type.as_deref() != Some(ARTIFACT_TYPE) {
            return Ok(None);
        }
        let name = content.describe();
        let version =
            index.annotations.get(VERSION_KEY).map_or("none".to_owned(), |v| sanitized(v));
        let Some(version) = Version::parse(&version) else {
            let message = format!(
                "{name} is a bundle of version {version}, and this towline reads only 1 and 2"
            );
            return Err(Diagnostic::error(message).with_help("use a newer towline"));
        };
        let listing = index.entries().first().map(|first| content.manifest(first)).transpose()?;
        let config = listing.and_then(|listing| listing.config);
        let config = config.filter(|config| config.media_type == version.contents_type());
        let config = config.ok_or_else(|| altered(layout, "its root has no table of contents"))?;
        let bytes = content.read(&config, MAX_CONTENTS_BYTES)?;
        let contents = Contents::parse(&bytes, version, &format!("the contents of {name}"))?;
        let bundle = Self { layout, version, root, contents };
        bundle.check_index(&index).map(|()| Some(bundle))
    }

    /// Like [`Self::of`], but fails if the layout is not a bundle.
    pub fn required(layout: &'a Layout) -> Result<Self> {
        Self::of(layout)?.ok_or_else(|| {
            let name = layout.content().describe();
            Diagnostic::error(format!("{name} is an OCI layout, but not a bundle"))
                .with_help("create one with `towline bundle`")
        })
    }

    /// Compares the layout's index with the root. Other tools use that index, and no signature covers it.
    fn check_index(&self, root: &Manifest) -> Result<()> {
        let key = |name: Option<Name>, entry: &Descriptor| {
            (name, entry.digest, entry.size, entry.media_type.clone(), entry.annotations.clone())
        };
        let mut expected: BTreeSet<_> =
            root.entries().iter().map(|entry| key(Name::of(entry), entry)).collect();
        let listed: HashSet<_> =
            root.entries().iter().map(|it| (Name::of(it), it.digest)).collect();
        let images = self.contents.images.iter().map(|image| (image, image.name()));
        let charts = self.contents.charts.iter().map(|BundledChart { member, .. }| {
            (member, member.name().filter(|_| !self.contents.has_image_named_as(member)))
        });
        let mut members = images.chain(charts);
        let unlisted =
            members.find_map(|(it, name)| (!listed.contains(&(name, it.digest))).then_some(it));
        let invalid = self.contents.malformed_name().or(unlisted.map(|it| it.reference.as_str()));
        if let Some(name) = invalid {
            let change =
                format!("its table of contents has an invalid entry for {}", sanitized(name));
            return Err(altered(self.layout, &change));
        }
        let root_name = Name::new("", ROOT_TAG);
        expected.insert(key(Some(root_name.clone()), &root_name.entry(self.root.clone())));
        for (name, entry) in self.layout.entries() {
            if !expected.remove(&key(name.clone(), &entry))
                && !self.is_signature(name.as_ref(), &entry)?
            {
                let is_known = name.is_some() && expected.iter().any(|(other, ..)| *other == name);
                let change = if is_known { "swapped" } else { "added" };
                return Err(self.entry_altered(name, entry.digest, change));
            }
        }
        match expected.pop_first() {
            Some((name, digest, ..)) => Err(self.entry_altered(name, digest, "removed")),
            None => Ok(()),
        }
    }

    fn entry_altered(&self, name: Option<Name>, digest: Digest, change: &str) -> Diagnostic {
        let entry = name.map_or(digest.to_string(), |name| sanitized(&name.to_string()));
        altered(self.layout, &format!("{entry} was {change}"))
    }

    fn is_signature(&self, name: Option<&Name>, entry: &Descriptor) -> Result<bool> {
        let manifest = self.layout.content().manifest(entry)?;
        let charts = self.contents.charts.iter().map(|chart| chart.member.digest);
        let mut subjects = charts.chain([self.root.digest]);
        Ok(subjects.any(|subject| signature::is_signature(name, &manifest, subject)))
    }

    /// The name of its file in messages.
    pub fn name(&self) -> String {
        self.layout.content().describe()
    }

    /// Finds a chart by its name, or an image by its original reference.
    pub fn member(&self, name: &str) -> Result<&Member> {
        if let Ok(chart) = self.chart(Some(name)) {
            return Ok(&chart.member);
        }
        let image = Reference::image(name).ok().map(|image| image.or_latest().to_string());
        let mut images = self.contents.images.iter();
        images.find(|member| Some(&member.reference) == image.as_ref()).ok_or_else(|| {
            Diagnostic::error(format!("the bundle does not contain {name}"))
                .with_help("list its contents with `towline show FILE`")
        })
    }

    /// Selects a chart by its name in the bundle, its own name or `NAME:VERSION`. An only chart needs no name.
    pub fn chart(&self, name: Option<&str>) -> Result<&BundledChart> {
        let (file, charts) = (self.name(), &self.contents.charts);
        if let Some(chart) = charts.iter().find(|chart| Some(chart.name.as_str()) == name) {
            return Ok(chart);
        }
        let matching = charts.iter().filter(|BundledChart { member, .. }| {
            name.is_none_or(|it| it == member.repository || version_to_tag(it) == member.reference)
        });
        let message = match (&matching.collect::<Vec<_>>()[..], name) {
            ([first, others @ ..], _)
                if others.iter().all(|it| it.member.digest == first.member.digest) =>
            {
                return Ok(first);
            }
            ([], Some(name)) => format!("{file} has no chart named {}", sanitized(name)),
            ([], None) => return Err(Diagnostic::error(format!("{file} has no chart"))),
            _ => format!("{file} has several charts"),
        };
        let names: Vec<&str> = charts.iter().map(|chart| chart.name.as_str()).collect();
        let guess = name.and_then(|name| nearest(name, names.iter().copied()));
        let example = guess.or(names.first().copied()).unwrap_or("NAME");
        Err(Diagnostic::error(message)
            .with_note(format!("its charts are {}", names.join(", ")))
            .with_help(format!("select one as in {file}:{example}")))
    }

    /// Reads and verifies a chart's archive.
    pub fn load(&self, chart: &Member) -> Result<ChartArtifact> {
        let item = self.item(chart)?;
        self.require_blobs(std::slice::from_ref(&item), &chart.reference)?;
        ChartArtifact::load(item.from, &item.root)
    }

    /// Fails if a member's signatures are left to the base.
    pub fn require_signatures(&self, member: &Member) -> Result<()> {
        let mut signatures = Vec::new();
        for attached in attachments::of(&self.item(member)?)? {
            signatures.extend(create::signs(&attached, member.digest)?.then_some(attached));
        }
        self.require_blobs(&signatures, &format!("the signature of {}", member.reference))
    }

    fn require_blobs(&self, items: &[Item<'_>], what: &str) -> Result<()> {
        let Some(LeftOut { update, base, digests }) = self.left_out()? else { return Ok(()) };
        if create::blobs_of(items)?.is_disjoint(&digests) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{update} is an update, and leaves {what} to its base"))
            .with_help(format!("it has not changed, so take it from {base}")))
    }

    /// The repository that has a member and its signatures.
    pub fn repository<'m>(&'m self, member: &'m Member) -> Repository<'m> {
        Repository::new(self.layout, &member.repository)
    }

    /// A member as an item to copy, named relative to a prefix.
    pub fn item<'m>(&'m self, member: &'m Member) -> Result<Item<'m>> {
        let from = self.repository(member);
        let root = from.find(&member.digest.to_string())?;
        Ok(Item { from, root, repository: member.repository.clone(), tag: member.tag.clone() })
    }

    /// Everything to push: the members and their attachments.
    pub fn artifact_set(&self) -> Result<ArtifactSet<'_>> {
        let entry = |(index, member)| {
            let (item, is_chart) = (self.item(member)?, index >= self.contents.images.len());
            Ok(Entry { attachments: attachments::of(&item)?, item, is_chart })
        };
        let entries = self.contents.members().enumerate().map(entry).collect::<Result<_>>()?;
        Ok(ArtifactSet { entries, left_out: self.left_out()? })
    }

    /// The tagged manifests, under the names that a registry serves them by. The root is in the repository `root`.
    pub fn artifacts(&self, chart_prefix: &ChartPrefix, root: &str) -> Result<Vec<Artifact>> {
        let artifact_set = self.artifact_set()?.with_chart_prefix(chart_prefix)?;
        let own = self.entries().into_iter().filter(|item| item.repository.is_empty());
        let own = own.map(|item| Item { repository: root.to_owned(), ..item });
        let items = own.chain(artifact_set.entries.iter().flat_map(Entry::items).cloned());
        Ok(items.filter_map(|it| Some(Artifact { name: it.name()?, manifest: it.root })).collect())
    }

    fn left_out(&self) -> Result<Option<LeftOut<'_>>> {
        let Some(base) = &self.contents.base else { return Ok(None) };
        Ok(Some(LeftOut { update: self.name(), base, digests: self.omitted()? }))
    }

    /// The blobs that are left to a base. A signature that was added later may have brought one of them back.
    fn omitted(&self) -> Result<HashSet<Digest>> {
        let Some(base) = &self.contents.base else { return Ok(HashSet::new()) };
        let stored: HashSet<Digest> = self.layout.digests()?.into_iter().collect();
        Ok(base.blobs.keys().filter(|digest| !stored.contains(digest)).copied().collect())
    }

    fn entries(&self) -> Vec<Item<'a>> {
        let content = self.layout.content();
        let item = |(name, entry): (Option<Name>, Descriptor)| match name {
            Some(name) => Item::named(content, &entry, name),
            None => Item::unnamed(content, &entry),
        };
        self.layout.entries().into_iter().map(item).collect()
    }

    /// Verifies every part and every blob, and fails if a blob is unreferenced. Returns the number of blobs.
    pub fn check_blobs(&self, copier: Copier<'_>) -> Result<usize> {
        self.layout.check_parts()?;
        let referenced = copier.read_all_except(&self.entries(), &self.omitted()?)?;
        let stored = self.layout.digests()?;
        match stored.into_iter().filter(|digest| !referenced.contains(digest)).min() {
            Some(extra) => Err(altered(self.layout, &format!("the blob {extra} was added"))),
            None => Ok(referenced.len()),
        }
    }

    /// Rewrites the bundle at `path` with signatures of its root and its charts. A chart's is later pushed with it.
    pub fn sign(
        &self,
        key: &PrivateKey,
        format: Format,
        path: &Path,
        copier: Copier<'_>,
    ) -> Result<()> {
        let mut signatures =
            vec![NewSignature::new(self.layout.content(), &self.root, key, format)?];
        let mut seen = HashSet::new();
        for chart in self.contents.charts.iter().filter(|it| seen.insert(it.member.digest)) {
            let chart = self.item(&chart.member)?;
            signatures.push(NewSignature::new(chart.from, &chart.root, key, format)?);
        }
        let new: Vec<Item<'_>> = signatures.iter().map(NewSignature::item).collect();
        let mut items = self.entries();
        items.retain(|old| old.tag.is_none() || new.iter().all(|new| new.tag != old.tag));
        let omitted = &self.omitted()? - &create::blobs_of(&new)?;
        // The new signatures come first, so that a blob which they share with the base is read from them.
        let items = [new, items].concat();
        let output = self.layout.replacement(path);
        archive_writer::write(&output, Some(self.layout), &items, &omitted, copier).map(drop)
    }
}

fn altered(layout: &Layout, change: &str) -> Diagnostic {
    Diagnostic::error(format!("{} has been modified: {change}", layout.content().describe()))
        .with_help("do not use it; get a new copy from its publisher")
}
