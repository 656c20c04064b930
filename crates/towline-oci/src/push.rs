//! Pushes artifacts and their attachments under a registry prefix.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::str::FromStr;

use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Prefix, is_repository};

use crate::bundle::LeftOut;
use crate::copy::{CopyStatus, Upload};
use crate::plan::Plan;
use crate::{
    Access, Artifact, Copier, Descriptor, Digest, Item, Layout, Progress, Registry,
    RegistryOptions, Repository, Store, attachments, chart, parallel,
};

/// The path that charts get below a prefix, and images do not. Empty by default.
#[derive(Clone, Debug, Default)]
pub struct ChartPrefix(String);

impl ChartPrefix {
    /// The repository of a chart, relative to the prefix.
    pub fn repository(&self, chart: &str) -> String {
        if self.0.is_empty() { chart.to_owned() } else { format!("{}/{chart}", self.0) }
    }

    /// Renames those of a layout's artifacts that are charts.
    pub fn apply(&self, layout: &Layout, mut artifacts: Vec<Artifact>) -> Result<Vec<Artifact>> {
        for Artifact { name, manifest } in artifacts.iter_mut().filter(|_| !self.0.is_empty()) {
            if chart::name_of(layout.content(), manifest)?.is_some() {
                name.repository = self.repository(&name.repository);
            }
        }
        Ok(artifacts)
    }
}

impl FromStr for ChartPrefix {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let path = text.trim_matches('/');
        if path.is_empty() || is_repository(path) {
            return Ok(Self(path.to_owned()));
        }
        let message = format!("`{}` is not a valid --chart-prefix", text.escape_debug());
        Err(Diagnostic::error(message)
            .with_help("pass a lower-case path below the prefix, such as charts"))
    }
}

/// An artifact with its signatures and other attachments.
#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub(crate) item: Item<'a>,
    pub(crate) attachments: Vec<Item<'a>>,
    pub(crate) is_chart: bool,
}

impl<'a> Entry<'a> {
    pub(crate) fn items(&self) -> impl Iterator<Item = &Item<'a>> {
        [&self.item].into_iter().chain(&self.attachments)
    }

    fn move_to(&mut self, repository: &str) {
        for item in [&mut self.item].into_iter().chain(&mut self.attachments) {
            repository.clone_into(&mut item.repository);
        }
    }
}

/// The artifacts of one push, named relative to a prefix.
pub struct ArtifactSet<'a> {
    pub(crate) entries: Vec<Entry<'a>>,
    /// For an update, the blobs that the registry must already have.
    pub(crate) left_out: Option<LeftOut<'a>>,
}

impl<'a> ArtifactSet<'a> {
    /// Finds the attachments of the items.
    pub fn of(items: Vec<Item<'a>>) -> Result<Self> {
        let entry = |item: Item<'a>| {
            let is_chart = chart::name_of(item.from, &item.root)?.is_some();
            Ok(Entry { attachments: attachments::of(&item)?, item, is_chart })
        };
        Ok(Self { entries: items.into_iter().map(entry).collect::<Result<_>>()?, left_out: None })
    }

    /// Moves the charts below their prefix. Fails if one would still have the name of an image.
    pub(crate) fn with_chart_prefix(mut self, prefix: &ChartPrefix) -> Result<Self> {
        let images = self.entries.iter().filter(|entry| !entry.is_chart);
        let images: HashSet<_> = images.filter_map(|image| image.item.name()).collect();
        for chart in self.entries.iter_mut().filter(|entry| entry.is_chart) {
            chart.move_to(&prefix.repository(&chart.item.repository));
            if let Some(name) = chart.item.name().filter(|name| images.contains(name)) {
                let help = match prefix.0.as_str() {
                    "" => "keep them apart with --chart-prefix, as in `--chart-prefix charts`",
                    _ => "choose another --chart-prefix",
                };
                let message = format!("a chart and an image would both be named {name}");
                return Err(Diagnostic::error(message).with_help(help));
            }
        }
        Ok(self)
    }
}

/// A registry prefix to push to.
pub struct Destination {
    prefix: Prefix,
    registry: Registry,
    force: bool,
    /// The path of the charts below the prefix.
    pub chart_prefix: ChartPrefix,
    /// Make every check, but write nothing.
    pub dry_run: bool,
}

/// One pushed artifact. Displays as the two lines that Helm prints.
#[derive(serde::Serialize)]
pub struct Pushed {
    /// `HOST/PATH/NAME:TAG`, or `HOST/PATH/NAME@DIGEST` if its source has no tag.
    pub reference: String,
    /// The digest of its manifest.
    pub digest: Digest,
    /// Whether the tag already pointed to this digest.
    pub unchanged: bool,
    #[serde(skip)]
    is_dry_run: bool,
}

/// The result of pushing an [`ArtifactSet`].
#[derive(Default)]
pub struct PushReport {
    /// The artifacts, without their attachments.
    pub pushed: Vec<Pushed>,
    /// For a dry run, what a real one would upload.
    pub upload: Option<Upload>,
}

impl Destination {
    /// Validates the options, but does not connect. With `force`, existing tags are overwritten.
    pub fn new(prefix: Prefix, options: RegistryOptions, force: bool) -> Result<Self> {
        let registry = Registry::new(&prefix.host, options, Access::Push)?;
        Ok(Self { registry, prefix, force, chart_prefix: ChartPrefix::default(), dry_run: false })
    }

    /// The host and path that are prepended to each repository.
    pub fn prefix(&self) -> &Prefix {
        &self.prefix
    }

    /// Pushes the artifacts and their attachments. If a tag conflicts or a base is missing, nothing is written.
    pub fn push(
        &self,
        artifact_set: ArtifactSet<'_>,
        progress: &dyn Progress,
    ) -> Result<PushReport> {
        let ArtifactSet { mut entries, left_out } =
            artifact_set.with_chart_prefix(&self.chart_prefix)?;
        let mut seen = HashSet::new();
        entries.retain(|Entry { item, .. }| {
            seen.insert((item.repository.clone(), item.tag.clone(), item.root.digest))
        });
        for entry in &mut entries {
            entry.move_to(&self.prefix.repository(&entry.item.repository));
        }
        let attached = entries.iter().flat_map(|entry| entry.attachments.iter().cloned());
        let items: Vec<Item<'_>> =
            attached.chain(entries.iter().map(|it| tagged(&it.item))).collect();

        let found = left_out.map(|it| self.find(&it, &items)).transpose()?.unwrap_or_default();
        let in_mirror =
            |(digest, name): (&Digest, _)| (*digest, Repository::new(&self.registry, name));
        let elsewhere =
            found.iter().map(|(digest, name)| (digest, name.as_str())).map(in_mirror).collect();
        let copier =
            Copier { force: self.force, progress: Some(progress), elsewhere: Some(&elsewhere) };
        let (statuses, upload) = if self.dry_run {
            let (statuses, upload) = copier.dry_run(&items, &self.registry)?;
            (statuses, Some(upload))
        } else {
            // A mirror that has a chart then also has its images.
            let charts = entries.iter().rev().take_while(|entry| entry.is_chart).count();
            (copier.copy_with_last(&items, charts.max(1), &self.registry)?, None)
        };

        let pushed = |(Entry { item, .. }, status): (&Entry<'_>, &CopyStatus)| {
            let (host, digest) = (&self.prefix.host, item.root.digest);
            let version = item.tag.as_ref().map_or(format!("@{digest}"), |tag| format!(":{tag}"));
            let reference = format!("{host}/{}{version}", item.repository);
            let unchanged = *status == CopyStatus::Unchanged;
            Pushed { reference, digest, unchanged, is_dry_run: self.dry_run }
        };
        let pushed = entries.iter().zip(&statuses[items.len() - entries.len()..]).map(pushed);
        Ok(PushReport { pushed: pushed.collect(), upload })
    }

    /// Finds a repository that has each blob which an update leaves out: one that needs it, or one of the base's.
    fn find(&self, left_out: &LeftOut<'_>, items: &[Item<'_>]) -> Result<HashMap<Digest, String>> {
        let plan = Plan::new(items)?;
        let mut needed: HashMap<Digest, (&Descriptor, Vec<&str>)> = HashMap::new();
        for node in plan.blobs().filter(|node| left_out.digests.contains(&node.digest())) {
            let (_, users) = needed.entry(node.digest()).or_insert((&node.descriptor, Vec::new()));
            users.push(node.repository);
        }
        let needed: Vec<_> = needed.into_values().collect();
        let found = parallel::try_map(&needed, |(blob, users)| {
            for repository in users {
                if self.registry.has(repository, blob)? {
                    return Ok(Some((blob.digest, (*repository).to_owned())));
                }
            }
            let earlier = left_out.base.repositories_of(blob.digest);
            let earlier =
                earlier.flat_map(|name| [name.clone(), self.chart_prefix.repository(name)]);
            let mut earlier = earlier.map(|name| self.prefix.repository(&name));
            // Our login need not have access to a repository that this push does not write.
            let has_blob = |name: &String| {
                !users.contains(&name.as_str()) && self.registry.has(name, blob).unwrap_or(false)
            };
            Ok(earlier.find(has_blob).map(|repository| (blob.digest, repository)))
        })?;
        match found.iter().filter(|it| it.is_none()).count() {
            0 => Ok(found.into_iter().flatten().collect()),
            missing => Err(left_out.error(&self.prefix.to_string(), missing).with_help(
                "nothing was written; push the base to this prefix first, and any earlier updates in order",
            )),
        }
    }
}

/// Garbage collection deletes a manifest without a tag. The tag `sha256-HEX` is taken: it lists the referrers.
fn tagged<'a>(item: &Item<'a>) -> Item<'a> {
    let tag = item.tag.clone().unwrap_or_else(|| format!("digest-{}", item.root.digest.hex()));
    Item { tag: Some(tag), ..item.clone() }
}

impl fmt::Display for Pushed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_dry_run { "Would push" } else { "Pushed" };
        let note = if self.unchanged { " (already there)" } else { "" };
        write!(f, "{verb}: {}{note}\nDigest: {}", self.reference, self.digest)
    }
}
