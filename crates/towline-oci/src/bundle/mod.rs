//! A chart with its images in one OCI layout.
//!
//! The layout's index lists every manifest under the name that it gets in a mirror. A root index, tagged `bundle`,
//! lists them all again, so one signature of the root covers the whole set. Outside the root stand only the signatures
//! of the root and of the chart, so that signing does not change what is signed.

mod create;
mod lock;
mod platform;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

pub use create::{Created, Recipe};
pub use lock::Lock;
pub use platform::Platform;
use serde::{Deserialize, Serialize};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Relocation, is_repository, is_tag};

use crate::layout::archive_writer;
use crate::manifest::{Manifest, parse_json};
use crate::signature::{self, Format, PrivateKey, Signed};
use crate::{Copier, Descriptor, Digest, Item, Layout, Name, Repository, printable};

const ROOT_TAG: &str = "bundle";
const ARTIFACT_TYPE: &str = "application/vnd.towline.bundle";
const CONTENTS_TYPE: &str = "application/vnd.towline.bundle.contents.v1+json";
const VERSION_KEY: &str = "dev.towline.bundle.version";
const VERSION: &str = "1";

/// What a bundle says of itself. It is the config of the root's first manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub chart: Member,
    pub images: Vec<Member>,
    pub relocation: Relocation,
    /// If the chart is a Tunnel's: the namespace that it must be installed in.
    #[serde(default, rename = "agentNamespace", skip_serializing_if = "Option::is_none")]
    pub agent_namespace: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// An image's name at its source; for the chart, `NAME:VERSION`.
    pub reference: String,
    /// Below the mirror's prefix.
    pub repository: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    pub digest: Digest,
}

impl Contents {
    /// The chart comes last, so that a mirror which has it has its images.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.images.iter().chain([&self.chart])
    }

    /// The bundle may be anyone's, and its names go into URLs and into commands that get pasted.
    fn misformed_name(&self) -> Option<&str> {
        let is_sound = |member: &Member| {
            member.reference == printable(&member.reference)
                && is_repository(&member.repository)
                && member.tag.as_deref().is_none_or(is_tag)
        };
        let is_word = |text: &str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        let member = self.members().find(|member| !is_sound(member));
        let namespace = self.agent_namespace.as_deref().filter(|namespace| !is_word(namespace));
        member.map(|member| member.reference.as_str()).or(namespace)
    }
}

/// A layout whose index has been found to agree with its root.
pub struct Bundle<'a> {
    layout: &'a Layout,
    pub root: Descriptor,
    pub contents: Contents,
}

impl<'a> Bundle<'a> {
    /// `None` for a layout that is no bundle.
    pub fn of(layout: &'a Layout) -> Result<Option<Self>> {
        let content = layout.content();
        let Some(root) = content.resolve(ROOT_TAG)? else { return Ok(None) };
        let index = content.manifest(&root)?;
        if index.artifact_type.as_deref() != Some(ARTIFACT_TYPE) {
            return Ok(None);
        }
        let name = content.describe();
        let version =
            index.annotations.get(VERSION_KEY).map_or("none".to_owned(), |v| printable(v));
        if version != VERSION {
            return Err(Diagnostic::error(format!(
                "{name} is a bundle of version {version}, and this towline reads only {VERSION}"
            ))
            .with_help("use a newer towline"));
        }
        let listing = index.entries().first().map(|first| content.manifest(first)).transpose()?;
        let config = listing
            .and_then(|listing| listing.config)
            .filter(|config| config.media_type == CONTENTS_TYPE);
        let config = config.ok_or_else(|| altered(layout, "its root has no list of contents"))?;
        let contents = parse_json(&content.document(&config)?, &format!("the contents of {name}"))?;
        let bundle = Self { layout, root, contents };
        bundle.check_index(&index).map(|()| Some(bundle))
    }

    pub fn required(layout: &'a Layout) -> Result<Self> {
        Self::of(layout)?.ok_or_else(|| {
            Diagnostic::error(format!(
                "{} is an OCI layout, but no bundle",
                layout.content().describe()
            ))
            .with_help("`towline bundle` makes one")
        })
    }

    /// Other programs go by the layout's index, which no signature covers.
    fn check_index(&self, root: &Manifest) -> Result<()> {
        let key = |name: Option<Name>, entry: &Descriptor| {
            (name, entry.digest, entry.size, entry.media_type.clone(), entry.annotations.clone())
        };
        let mut expected: BTreeSet<_> =
            root.entries().iter().map(|entry| key(Name::of(entry), entry)).collect();
        let is_listed = |member: &Member| {
            let name = member.tag.as_ref().map(|tag| Name::new(&member.repository, tag));
            expected.iter().any(|(other, digest, ..)| (other, digest) == (&name, &member.digest))
        };
        let unlisted = self.contents.members().find(|member| !is_listed(member));
        let misnamed = self.contents.misformed_name().or(unlisted.map(|it| it.reference.as_str()));
        if let Some(name) = misnamed {
            return Err(altered(self.layout, &format!("its contents misname {}", printable(name))));
        }
        let root_name = Name::new("", ROOT_TAG);
        expected.insert(key(Some(root_name.clone()), &root_name.entry(self.root.clone())));
        for (name, entry) in self.layout.entries() {
            if !expected.remove(&key(name.clone(), &entry))
                && !self.is_signature(name.as_ref(), &entry)?
            {
                let was_there = name.is_some() && expected.iter().any(|(other, ..)| *other == name);
                let change = if was_there { "swapped" } else { "added" };
                return Err(altered(
                    self.layout,
                    &format!("{} was {change}", label(name, entry.digest)),
                ));
            }
        }
        match expected.pop_first() {
            Some((name, digest, ..)) => {
                Err(altered(self.layout, &format!("{} was taken out", label(name, digest))))
            }
            None => Ok(()),
        }
    }

    fn is_signature(&self, name: Option<&Name>, entry: &Descriptor) -> Result<bool> {
        let manifest = self.layout.content().manifest(entry)?;
        let subjects = [self.root.digest, self.contents.chart.digest];
        Ok(subjects.into_iter().any(|subject| signature::is_signature(name, &manifest, subject)))
    }

    /// Where a member and its signatures are found.
    pub fn repository(&self, member: &'a Member) -> Repository<'a> {
        Repository::new(self.layout, &member.repository)
    }

    /// A member under the name that it has below a prefix.
    pub fn item(&self, member: &'a Member) -> Result<Item<'a>> {
        let from = self.repository(member);
        let root = from.find(&member.digest.to_string())?;
        Ok(Item { from, root, repository: member.repository.clone(), tag: member.tag.clone() })
    }

    fn entries(&self) -> Vec<Item<'a>> {
        let content = self.layout.content();
        let item = |(name, entry): (Option<Name>, Descriptor)| match name {
            Some(name) => Item::named(content, &entry, name),
            None => Item::unnamed(content, &entry),
        };
        self.layout.entries().into_iter().map(item).collect()
    }

    /// Reads every blob, and refuses one that nothing links to. Returns their number.
    pub fn check_blobs(&self, copier: Copier<'_>) -> Result<usize> {
        let linked: HashSet<Digest> = copier.read_all(&self.entries())?;
        match self.layout.digests()?.into_iter().filter(|digest| !linked.contains(digest)).min() {
            Some(stray) => Err(altered(self.layout, &format!("the blob {stray} was added"))),
            None => Ok(linked.len()),
        }
    }

    /// Writes the bundle to `path` with signatures of its root, and of its chart, which a mirror then has too.
    pub fn sign(
        &self,
        key: &PrivateKey,
        format: Format,
        path: &Path,
        copier: Copier<'_>,
    ) -> Result<()> {
        let chart = self.item(&self.contents.chart)?;
        let signatures = [
            Signed::new(self.layout.content(), &self.root, key, format)?,
            Signed::new(chart.from, &chart.root, key, format)?,
        ];
        let new: Vec<Item<'_>> = signatures.iter().map(Signed::item).collect();
        let mut items = self.entries();
        items.retain(|old| old.tag.is_none() || new.iter().all(|new| new.tag != old.tag));
        archive_writer::write(path, &[items, new].concat(), copier).map(drop)
    }
}

fn label(name: Option<Name>, digest: Digest) -> String {
    name.map_or(digest.to_string(), |name| printable(&name.to_string()))
}

fn altered(layout: &Layout, change: &str) -> Diagnostic {
    Diagnostic::error(format!("{} is not as it was made: {change}", layout.content().describe()))
        .with_help("do not use it; get the bundle again from whoever made it")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_that_a_shell_or_a_url_would_act_on_are_found() {
        let chart = json!({"reference": "app:1", "repository": "app", "tag": "1", "digest": Digest::of(b"")});
        let sound = json!({"chart": chart, "images": [], "relocation": Relocation::default(), "agentNamespace": "kube-system"});
        let misformed = |contents| {
            let contents: Contents = serde_json::from_value(contents).unwrap();
            contents.misformed_name().map(String::from)
        };
        assert_eq!(misformed(sound.clone()), None);
        for (field, text, named) in [
            ("/agentNamespace", "a; reboot", "a; reboot"),
            ("/chart/repository", "../app", "app:1"),
            ("/chart/tag", "$(id)", "app:1"),
            ("/chart/reference", "app\u{1b}[2J", "app\u{1b}[2J"),
        ] {
            let mut contents = sound.clone();
            *contents.pointer_mut(field).unwrap() = text.into();
            assert_eq!(misformed(contents).as_deref(), Some(named));
        }
    }
}
