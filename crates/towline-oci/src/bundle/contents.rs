//! A bundle's table of contents, in both versions of the format.

use std::collections::BTreeSet;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use towline_diagnostic::Result;
use towline_images::{Relocation, is_repository, is_tag, tag_to_version};

use super::Base;
use crate::manifest::{parse_json, to_json};
use crate::{Digest, Name, sanitized};

/// A version of the bundle format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    /// One chart and its images.
    V1 = 1,
    /// Any number of charts, a chart with the name of an image, or an update.
    V2 = 2,
}

impl Version {
    pub(super) fn parse(text: &str) -> Option<Self> {
        [Self::V1, Self::V2].into_iter().find(|version| version.number().to_string() == text)
    }

    pub(super) fn number(self) -> u8 {
        self as u8
    }

    pub(super) fn contents_type(self) -> String {
        format!("application/vnd.towline.bundle.contents.v{}+json", self.number())
    }
}

/// A bundle's table of contents, stored as the config of the root's first manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    /// The name in the Bundle file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The charts. One that is installed twice is listed twice.
    pub charts: Vec<BundledChart>,
    /// The images that the charts use.
    pub images: Vec<Member>,
    /// For an update, the bundle that has the blobs which it leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
}

#[derive(Serialize, Deserialize)]
struct ContentsV1 {
    chart: Member,
    images: Vec<Member>,
    #[serde(flatten)]
    install: Install,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

/// A chart in a bundle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BundledChart {
    /// Unique in the bundle, and the name of its values file. Usually the chart's name.
    pub name: String,
    /// Its artifact.
    #[serde(flatten)]
    pub member: Member,
    /// How to install it.
    #[serde(flatten)]
    pub install: Install,
}

/// What is needed to install a chart from a mirror.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Install {
    /// The values that point the chart at a mirror.
    pub relocation: Relocation,
    /// For a Tunnel's chart, the namespace that it must be installed in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_namespace: Option<String>,
    /// The release name in the Bundle file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release_name: Option<String>,
    /// The namespace in the Bundle file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

/// A chart or an image in a bundle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    /// The image's original reference; for a chart, `NAME:VERSION`.
    pub reference: String,
    /// The repository, relative to the mirror's prefix.
    pub repository: String,
    /// The tag. `None` for an image that is referenced only by digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The digest of its manifest in the bundle.
    pub digest: Digest,
    /// Set only in an update, which may leave out the config that names an image's platform.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) platforms: Vec<String>,
}

impl Member {
    pub(super) fn name(&self) -> Option<Name> {
        self.tag.as_ref().map(|tag| Name::new(&self.repository, tag))
    }

    /// A chart's version.
    pub fn version(&self) -> String {
        tag_to_version(self.tag.as_deref().unwrap_or_default())
    }
}

impl Contents {
    pub(super) fn parse(bytes: &[u8], version: Version, what: &str) -> Result<Self> {
        if version == Version::V2 {
            return parse_json(bytes, what);
        }
        let ContentsV1 { chart: member, images, install, name } = parse_json(bytes, what)?;
        let chart = BundledChart { name: member.repository.clone(), member, install };
        Ok(Self { name, charts: vec![chart], images, base: None })
    }

    /// Uses the oldest version that can express these contents, so that older releases open the bundle.
    pub(super) fn serialize(&self) -> Result<(Version, Bytes)> {
        match (&self.charts[..], &self.base) {
            ([chart], None) if !self.has_image_named_as(&chart.member) => {
                let BundledChart { member: chart, install, .. } = chart.clone();
                let (images, name) = (self.images.clone(), self.name.clone());
                Ok((Version::V1, to_json(&ContentsV1 { chart, images, install, name })?))
            }
            _ => Ok((Version::V2, to_json(self)?)),
        }
    }

    /// The images, then the charts. In this order, a mirror that has a chart also has its images.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.images.iter().chain(self.charts.iter().map(|chart| &chart.member))
    }

    /// The image keeps such a name in the layout's index, and the chart is listed without one.
    pub(super) fn has_image_named_as(&self, chart: &Member) -> bool {
        self.images.iter().any(|it| (&it.repository, &it.tag) == (&chart.repository, &chart.tag))
    }

    /// Identifies the set of charts and images. A bundle and its lock file give the same result.
    pub fn id(&self) -> Digest {
        id_of(self.members().map(|member| (member.reference.as_str(), member.digest)))
    }

    /// A bundle is untrusted, and its names end up in URLs, in file names and in commands that users paste.
    pub(super) fn malformed_name(&self) -> Option<&str> {
        let is_valid = |member: &Member| {
            is_printable(&member.reference)
                && is_repository(&member.repository)
                && member.tag.as_deref().is_none_or(is_tag)
                && member.platforms.iter().all(|platform| is_printable(platform))
        };
        let member = self.members().find(|member| !is_valid(member)).map(|it| &it.reference);
        let names = self.charts.iter().flat_map(|BundledChart { name, install, .. }| {
            let optional = [&install.agent_namespace, &install.release_name, &install.namespace];
            optional.into_iter().flatten().chain([name])
        });
        let name = names
            .chain(&self.name)
            .find(|name| !is_tag(name) && !is_repository(name) || name.contains('/'));
        member.or(name).or_else(|| self.base.as_ref()?.malformed_name()).map(String::as_str)
    }
}

pub(super) fn id_of<'a>(members: impl Iterator<Item = (&'a str, Digest)>) -> Digest {
    let lines = BTreeSet::from_iter(members.map(|(name, digest)| format!("{name} {digest}\n")));
    Digest::of(String::from_iter(lines).as_bytes())
}

pub(super) fn is_printable(text: &str) -> bool {
    text == sanitized(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_that_are_unsafe_in_a_shell_a_url_or_a_path_are_detected() {
        let digest = Digest::of(b"");
        let chart = json!({
            "name": "app", "reference": "app:1", "repository": "app", "tag": "1", "digest": digest,
            "relocation": Relocation::default(), "agentNamespace": "kube-system", "releaseName": "a.b",
        });
        let base = json!({"file": "old.tar", "id": digest, "charts": [], "blobs": {digest.to_string(): ["db"]}});
        let valid = json!({"charts": [chart], "images": [], "base": base});
        let malformed = |contents| {
            let contents: Contents = serde_json::from_value(contents).unwrap();
            contents.malformed_name().map(String::from)
        };
        assert_eq!(malformed(valid.clone()), None);
        for (field, text, named) in [
            ("/charts/0/agentNamespace", "a; reboot", "a; reboot"),
            ("/charts/0/releaseName", "$(id)", "$(id)"),
            ("/charts/0/name", "a/b", "a/b"),
            ("/charts/0/repository", "../app", "app:1"),
            ("/charts/0/tag", "$(id)", "app:1"),
            ("/charts/0/reference", "app\u{1b}[2J", "app\u{1b}[2J"),
            ("/base/file", "a\nb", "a\nb"),
            (&format!("/base/blobs/{digest}/0"), "../db", "../db"),
        ] {
            let mut contents = valid.clone();
            *contents.pointer_mut(field).unwrap() = text.into();
            assert_eq!(malformed(contents).as_deref(), Some(named));
        }
    }
}
