//! Resolves the references of a bundle to digests, without downloading any layer.

use std::collections::BTreeMap;

use towline_diagnostic::{Diagnostic, Result};
use towline_images::Reference;

use super::lock::{Attachment, Pin};
use super::{BundledChart, Contents, Install, Lock, Member, Platform, platform};
use crate::plan::Plan;
use crate::push::Entry;
use crate::{ArtifactSet, Descriptor, Digest, Item, Repository, Store, attachments, parallel};

/// The inputs that determine a bundle's bytes.
pub struct BundleSpec<'a> {
    /// The name in the Bundle file.
    pub name: Option<String>,
    /// The charts.
    pub charts: Vec<ChartSpec<'a>>,
    /// The images of all charts.
    pub images: Vec<ImageSpec<'a>>,
    /// The platforms to keep. Empty keeps all.
    pub platforms: &'a [Platform],
    /// Use these digests instead of resolving tags.
    pub locked: Option<&'a Lock>,
}

/// A chart to bundle.
pub struct ChartSpec<'a> {
    /// See [`BundledChart::name`].
    pub name: String,
    /// Its artifact, named `NAME:VERSION`.
    pub item: Item<'a>,
    /// How to install it.
    pub install: Install,
}

/// An image to bundle.
pub struct ImageSpec<'a> {
    /// Its reference.
    pub reference: &'a Reference,
    /// Its registry.
    pub store: &'a dyn Store,
    /// `--image` added it, so only the lock file records it.
    pub is_added: bool,
    /// No release pulls it, so the bundle can do without it.
    pub is_unused: bool,
}

/// The manifests of a bundle, ready to be written to a file or pushed.
pub struct Resolved<'a> {
    /// The charts and images.
    pub contents: Contents,
    /// The digests that reproduce it.
    pub lock: Lock,
    /// Warnings and notes about it.
    pub diagnostics: Vec<Diagnostic>,
    pub(super) charts: Vec<Part<'a>>,
    pub(super) images: Vec<Part<'a>>,
}

/// A chart or an image, with its lock entry.
pub(super) struct Part<'a> {
    pub(super) entry: Entry<'a>,
    pub(super) pin: Pin,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> BundleSpec<'a> {
    /// Looks up every image and every attachment. The error names all images that cannot be read.
    pub fn resolve(&self) -> Result<Resolved<'a>> {
        let platforms: Vec<String> = self.platforms.iter().map(ToString::to_string).collect();
        let reference = |item: &Item<'_>| item.name().map(|it| it.to_string()).unwrap_or_default();
        let pin_of = |image: &ImageSpec<'_>| self.locked?.image(&image.reference.to_string());
        // The lock file lacks an unused image that was missing when it was written.
        let is_wanted =
            |it: &&ImageSpec<'_>| !it.is_unused || self.locked.is_none() || pin_of(it).is_some();
        let wanted: Vec<&ImageSpec<'a>> = self.images.iter().filter(is_wanted).collect();
        if let Some(lock) = self.locked {
            let charts = self.charts.iter().map(|it| (reference(&it.item), it.item.root.digest));
            let images = wanted.iter().map(|image| image.reference.to_string());
            lock.check(&Vec::from_iter(charts), &platforms, &Vec::from_iter(images))?;
        }
        let charts = parallel::try_map(&self.charts, |ChartSpec { item, .. }| {
            let digest = item.root.digest;
            let pin = self.locked.and_then(|lock| lock.charts().find(|pin| pin.digest == digest));
            let mut part = Part::new(item.clone(), reference(item), digest, pin)?;
            part.entry.is_chart = true;
            Ok(part)
        })?;

        let results = parallel::map(&wanted, |image| {
            let from = Repository::new(image.store, &image.reference.repository);
            resolve_image(image.reference, from, self.platforms, pin_of(image))
        });
        let (mut images, mut failures, mut diagnostics) = (Vec::new(), Vec::new(), Vec::new());
        for (image, result) in wanted.iter().zip(results) {
            match result {
                Ok(mut part) => {
                    diagnostics.append(&mut part.diagnostics);
                    images.push(part);
                }
                Err(error) if image.is_unused && self.locked.is_none() => {
                    diagnostics.push(left_out_warning(image.reference, &error));
                }
                Err(error) => failures.push((image.reference, error)),
            }
        }
        if !failures.is_empty() {
            return Err(unreadable_images(failures));
        }
        untag_outdated(&mut images);

        let chart = |(ChartSpec { name, install, .. }, part): (&ChartSpec<'_>, &Part<'_>)| {
            BundledChart { name: name.clone(), member: part.member(), install: install.clone() }
        };
        let contents = Contents {
            name: self.name.clone(),
            charts: self.charts.iter().zip(&charts).map(chart).collect(),
            images: images.iter().map(Part::member).collect(),
            base: None,
        };
        let pins = |parts: &[Part<'_>]| parts.iter().map(|part| part.pin.clone()).collect();
        let added = wanted.iter().filter(|it| it.is_added).map(|it| it.reference.to_string());
        let lock = Lock::new(pins(&charts), platforms, pins(&images), added.collect());
        Ok(Resolved { contents, lock, diagnostics, charts, images })
    }
}

impl<'a> Resolved<'a> {
    /// Everything to push, straight from where it is now.
    pub fn artifact_set(&self) -> ArtifactSet<'a> {
        let entries = self.images.iter().chain(&self.charts).map(|part| part.entry.clone());
        ArtifactSet { entries: entries.collect(), left_out: None }
    }
}

fn left_out_warning(image: &Reference, error: &Diagnostic) -> Diagnostic {
    Diagnostic::warning(format!("left out {image}, which cannot be read"))
        .with_note(error.message())
        .with_note("only an annotation in Chart.yaml names it; no manifest does")
}

fn unreadable_images(failures: Vec<(&Reference, Diagnostic)>) -> Diagnostic {
    if let [(image, error)] = &failures[..] {
        return error
            .clone()
            .with_note(format!("for the image {image}; use --skip-image to omit it"));
    }
    let mut error = Diagnostic::error(format!("cannot read {} images", failures.len()));
    let mut helps = Vec::new();
    for (image, cause) in &failures {
        let lines = [cause.message()].into_iter().chain(cause.notes().iter().map(String::as_str));
        error = error.with_note(format!("{image}: {}", Vec::from_iter(lines).join("; ")));
        helps.extend(cause.help().filter(|help| !helps.contains(help)));
    }
    helps.push("use --skip-image to omit an image");
    error.with_help(helps.join("\n"))
}

pub(super) fn resolve_image<'a>(
    image: &Reference,
    from: Repository<'a>,
    platforms: &[Platform],
    pin: Option<&Pin>,
) -> Result<Part<'a>> {
    let locked = pin.map(|pin| pin.digest.to_string());
    let version = image.digest.as_deref().or(locked.as_deref()).or(image.version());
    let original = from.find(version.unwrap_or_default())?;
    let mut diagnostics = Vec::new();
    let root = select_platforms(image, from, &original, platforms, &mut diagnostics)?;
    let item = Item { from, root, repository: image.repository.clone(), tag: image.tag.clone() };
    let part = Part::new(item, image.to_string(), original.digest, pin)?;
    if Plan::new([&part.entry.item])?.nodes.iter().any(|node| node.has_foreign_layers) {
        diagnostics.push(
            Diagnostic::warning(format!("{image} has foreign layers, which are not copied"))
                .with_note(
                    "nodes fetch them from their URLs, and many registries refuse such a manifest",
                )
                .with_help(
                    "if no Windows node needs it, select platforms, as in --platform linux/amd64",
                ),
        );
    }
    Ok(Part { diagnostics, ..part })
}

fn select_platforms(
    image: &Reference,
    from: Repository<'_>,
    original: &Descriptor,
    platforms: &[Platform],
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Descriptor> {
    if platforms.is_empty() {
        return Ok(original.clone());
    }
    let (selected, missing) = platform::select(from, original, platforms)?;
    for platform in missing {
        diagnostics.push(Diagnostic::warning(format!("{image} has no {platform}")));
    }
    if selected.digest == original.digest {
        return Ok(selected);
    }
    if image.digest.is_some() {
        let why = format!(
            "{image} keeps all platforms: removing any would change the digest it is pinned to"
        );
        diagnostics.push(Diagnostic::note(why));
        return Ok(original.clone());
    }
    diagnostics.push(
        Diagnostic::warning(format!("--platform changes the digest of the index of {image}"))
            .with_note(format!("from {} to {}", original.digest, selected.digest))
            .with_note("signatures of that index are not copied; each platform keeps its digest and signatures"),
    );
    Ok(selected)
}

impl<'a> Part<'a> {
    fn new(
        item: Item<'a>,
        reference: String,
        digest: Digest,
        locked: Option<&Pin>,
    ) -> Result<Self> {
        let pinned = |attachment: &Attachment| {
            let root = item.from.find(&attachment.digest.to_string())?;
            Ok(Item { root, tag: attachment.tag.clone(), ..item.clone() })
        };
        let attachments = match locked {
            Some(pin) => pin.attachments.iter().map(pinned).collect::<Result<_>>()?,
            None => attachments::of(&item)?,
        };
        let pins = attachments
            .iter()
            .map(|item| Attachment { digest: item.root.digest, tag: item.tag.clone() });
        let pin = Pin { reference, digest, attachments: pins.collect() };
        let entry = Entry { item, attachments, is_chart: false };
        Ok(Self { entry, pin, diagnostics: Vec::new() })
    }

    fn member(&self) -> Member {
        let Item { root, repository, tag, .. } = self.entry.item.clone();
        let reference = self.pin.reference.clone();
        Member { reference, repository, tag, digest: root.digest, platforms: Vec::new() }
    }
}

/// In `NAME:TAG@DIGEST` the tag is informational, so it is dropped if a different image has the same tag.
fn untag_outdated(images: &mut [Part<'_>]) {
    let is_pinned = |image: &Part<'_>| image.pin.reference.contains('@');
    let by_tag = images.iter().filter(|image| !is_pinned(image)).map(|image| &image.entry.item);
    let mut taken: BTreeMap<_, _> = by_tag.map(|item| (item.name(), item.root.digest)).collect();
    for Part { entry: Entry { item, .. }, .. } in images.iter_mut().filter(|it| is_pinned(it)) {
        if *taken.entry(item.name()).or_insert(item.root.digest) != item.root.digest {
            item.tag = None;
        }
    }
}
