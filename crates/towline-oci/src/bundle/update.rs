//! Updates: bundles that leave out the blobs of an earlier bundle, their base.
//!
//! An update keeps every manifest, so its root and its signature cover the whole set.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use towline_diagnostic::{Diagnostic, Result, counted};
use towline_images::{Reference, is_repository};

use super::contents::{id_of, is_printable};
use super::resolve::{Part, resolve_image};
use super::{Bundle, Lock, Resolved};
use crate::plan::Plan;
use crate::push::Entry;
use crate::{Digest, Repository, Store, parallel, sanitized};

/// How many of the base's repositories are recorded for one blob.
const MAX_REPOSITORIES: usize = 3;

/// The bundle that an update builds on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Base {
    /// The name of the bundle or lock file that the update was made from.
    pub file: String,
    /// The digest of its root. A lock file does not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// The [id](super::Contents::id) of its contents.
    pub id: Digest,
    /// Its charts, as `NAME:VERSION`.
    pub charts: Vec<String>,
    /// Its blobs, each with repositories that a mirror has it in. An update stores only those that it leaves out.
    pub(super) blobs: BTreeMap<Digest, Vec<String>>,
}

impl Base {
    fn new<'a>(file: &str, id: Digest, charts: impl Iterator<Item = &'a String>) -> Self {
        let (file, charts) = (sanitized(file), charts.map(|chart| sanitized(chart)).collect());
        Self { file, digest: None, id, charts, blobs: BTreeMap::new() }
    }

    /// Everything that a mirror has once `bundle` is pushed, even if that is an update itself.
    pub fn of_bundle(file: &str, bundle: &Bundle<'_>) -> Result<Self> {
        let charts = bundle.contents.charts.iter().map(|chart| &chart.member.reference);
        let mut base = Self::new(file, bundle.contents.id(), charts);
        base.digest = Some(bundle.root.digest);
        bundle.artifact_set()?.entries.iter().try_for_each(|entry| base.add(entry))?;
        Ok(base)
    }

    /// A lock file lists only manifests, so their blobs are looked up in `new`, or else in the images' registries.
    /// Also returns a warning for each image that its registry no longer has.
    pub fn of_lock(
        file: &str,
        lock: &Lock,
        images: &[(Reference, &dyn Store)],
        new: &Resolved<'_>,
    ) -> Result<(Self, Vec<Diagnostic>)> {
        let (platforms, mut warnings) = (lock.platforms()?, Vec::new());
        let mut base = Self::new(file, Digest::of(b""), lock.charts().map(|pin| &pin.reference));
        let mut members = Vec::from_iter(lock.charts().map(|pin| (&*pin.reference, pin.digest)));
        for chart in &new.charts {
            if let Some(pin) = lock.charts().find(|pin| pin.digest == chart.pin.digest) {
                let mut entry = chart.entry.clone();
                entry
                    .attachments
                    .retain(|it| pin.attachments.iter().any(|old| old.digest == it.root.digest));
                base.add(&entry)?;
            }
        }

        let pinned = images.iter().filter_map(|(image, store)| {
            Some((
                image,
                Repository::new(*store, &image.repository),
                lock.image(&image.to_string())?,
            ))
        });
        let pinned: Vec<_> = pinned.collect();
        let entries = parallel::map(&pinned, |&(image, from, pin)| {
            let is_same = |part: &&Part<'_>| part.pin == *pin && new.lock.has_platforms_of(lock);
            match new.images.iter().find(is_same) {
                Some(part) => Ok(part.entry.clone()),
                None => resolve_image(image, from, &platforms, Some(pin)).map(|part| part.entry),
            }
        });
        for ((image, _, pin), entry) in pinned.iter().zip(entries) {
            members.push((
                &pin.reference,
                entry.as_ref().map_or(pin.digest, |it| it.item.root.digest),
            ));
            if let Err(error) = entry.and_then(|entry| base.add(&entry)) {
                let message = format!(
                    "the update may repeat layers of {image}: {file} pins a version that cannot be read"
                );
                let help = "pass the earlier bundle to --since, instead of its lock file";
                warnings
                    .push(Diagnostic::warning(message).with_note(error.message()).with_help(help));
            }
        }
        Ok((Self { id: id_of(members.into_iter()), ..base }, warnings))
    }

    fn add(&mut self, entry: &Entry<'_>) -> Result<()> {
        // A chart's signatures are outside the root, so the copy that reached the mirror may lack them.
        let (covered, _) = entry.split_signatures()?;
        for blob in Plan::new(&covered)?.blobs() {
            let repositories = self.blobs.entry(blob.digest()).or_default();
            if repositories.len() < MAX_REPOSITORIES
                && !repositories.contains(&entry.item.repository)
            {
                repositories.push(entry.item.repository.clone());
            }
        }
        Ok(())
    }

    /// The number of blobs that an update leaves to this base.
    pub fn blob_count(&self) -> usize {
        self.blobs.len()
    }

    pub(crate) fn repositories_of(&self, digest: Digest) -> impl Iterator<Item = &String> {
        self.blobs.get(&digest).into_iter().flatten()
    }

    pub(super) fn malformed_name(&self) -> Option<&String> {
        let text = [&self.file].into_iter().chain(&self.charts).find(|it| !is_printable(it));
        text.or_else(|| self.blobs.values().flatten().find(|name| !is_repository(name)))
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.digest {
            Some(digest) => write!(f, "{} ({digest})", self.file),
            None => write!(f, "the bundle of the lock file {}", self.file),
        }
    }
}

/// The blobs that an update needs, and does not contain.
pub(crate) struct LeftOut<'a> {
    pub(super) update: String,
    pub(crate) base: &'a Base,
    pub(crate) digests: HashSet<Digest>,
}

impl LeftOut<'_> {
    /// The error for a `place` that lacks `count` of the blobs.
    pub(crate) fn error(&self, place: &str, count: usize) -> Diagnostic {
        let Self { update, base, .. } = self;
        let error =
            Diagnostic::error(format!("the base of {update} is missing: {base}")).with_note(
                format!("{place} lacks {} that the update leaves out", counted(count, "blob")),
            );
        match base.charts.join(", ").as_str() {
            "" => error,
            charts => error.with_note(format!("the base has {charts}")),
        }
    }
}

/// Puts each update after its base, and fails unless the bundles together have every blob.
pub fn in_order(mut remaining: Vec<Bundle<'_>>) -> Result<Vec<Bundle<'_>>> {
    let mut stored = HashSet::new();
    for bundle in &remaining {
        stored.extend(bundle.layout.digests()?);
    }
    remaining.sort_by_key(|bundle| bundle.contents.base.is_some());
    let mut ordered = Vec::new();
    while !remaining.is_empty() {
        let ids: Vec<Digest> = remaining.iter().map(|bundle| bundle.contents.id()).collect();
        let is_waiting = |index: usize| {
            let base = remaining[index].contents.base.as_ref().map(|base| base.id);
            ids.iter().enumerate().any(|(other, id)| other != index && Some(*id) == base)
        };
        // After a rollback, two updates are each other's base. They then keep the order that they were given in.
        let next = (0..ids.len()).find(|index| !is_waiting(*index)).unwrap_or_default();
        ordered.push(remaining.remove(next));
    }
    for bundle in &ordered {
        let Some(left_out) = bundle.left_out()? else { continue };
        if let missing @ 1.. = left_out.digests.difference(&stored).count() {
            let help = "pass the base and all its updates together, as in `base.tar update.tar`";
            return Err(left_out.error("this set of files", missing).with_help(help));
        }
    }
    Ok(ordered)
}
