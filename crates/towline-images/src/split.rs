//! Joins an image whose registry, name, tag and digest are in separate settings.

use towline_yaml::{Data, Node, PathSegment, Scalar};

use crate::hint::{self, Hint, normalized, words};
use crate::is_tag;
use crate::reference::is_registry_host;

/// How many neighbours of a setting are searched for its tag.
const MAX_SIBLINGS: usize = 500;

/// What the images below a map inherit from it or from its `global`, as in a chart's values.
#[derive(Clone, Default)]
pub(crate) struct Defaults<'a> {
    registry: Option<Part<'a>>,
    tag: Option<&'a Node>,
    /// Istio appends this to the tag.
    variant: Option<&'a str>,
}

/// A string that is one part of an image's name.
#[derive(Clone)]
pub(crate) struct Part<'a> {
    key: &'static str,
    pub(crate) text: &'a str,
    pub(crate) node: &'a Node,
    pub(crate) path: Vec<PathSegment>,
}

impl<'a> Part<'a> {
    /// Reads the first of these keys that the map at `path` has.
    fn of(map: &'a Node, path: &[PathSegment], keys: &'static str) -> Option<Self> {
        let (key, text) = words(keys).find_map(|key| Some((key, field(map, key)?)))?;
        let path = [path, &[PathSegment::Key(key.to_owned())]].concat();
        Some(Self { key, text, node: map.get(key)?, path })
    }

    fn is_registry(&self) -> bool {
        let host = self.text.split('/').next().unwrap_or_default();
        !self.text.contains("://") && (self.key == "hub" || is_registry_host(host))
    }

    /// Whether a name takes this inherited registry. Only a bare name is incomplete without one.
    fn applies_to(&self, name: &str) -> bool {
        match self.key {
            "imageRegistry" => hint::host(name).is_none(),
            "hub" => !name.contains('/'),
            _ => !name.contains(['/', ':']),
        }
    }
}

impl<'a> Defaults<'a> {
    /// Returns the defaults below the map at `path`.
    pub(crate) fn below(&self, map: &'a Node, path: &[PathSegment]) -> Self {
        let mut defaults = self.clone();
        if let Some(global) = map.get("global") {
            defaults.read(global, &[path, &[PathSegment::Key("global".to_owned())]].concat());
        }
        defaults.read(map, path);
        defaults
    }

    fn read(&mut self, map: &'a Node, path: &[PathSegment]) {
        let is_global = self.registry.as_ref().is_some_and(|it| it.key == "imageRegistry");
        let keys = if is_global { "hub imageRegistry" } else { "hub imageRegistry registry" };
        self.registry =
            Part::of(map, path, keys).filter(Part::is_registry).or(self.registry.take());
        self.tag = map.get("tag").filter(|tag| scalar(tag).is_some()).or(self.tag);
        self.variant = field(map, "variant").or(self.variant);
    }
}

/// An image that a map spells with several fields.
pub(crate) struct Split<'a> {
    /// The first part, which a mirror replaces.
    pub(crate) start: Part<'a>,
    /// All that follows it in the reference.
    pub(crate) suffix: String,
    /// The map's keys that are parts of the name.
    pub(crate) keys: Vec<&'static str>,
    /// Otherwise it may be something else, such as a Git repository.
    pub(crate) is_image: bool,
    pub(crate) has_unstable_tag: bool,
}

impl<'a> Split<'a> {
    /// Reads `image: {registry, repository, tag, digest}`, `{repository, image, version}`, `{image, tag}`, an `image`
    /// below a `hub`, and the like. `name` is the map's own key.
    pub(crate) fn read(
        map: &'a Node,
        path: &[PathSegment],
        name: &str,
        defaults: &Defaults<'a>,
    ) -> Option<Self> {
        let hint = Hint::of(name);
        let mut parts = name_parts(map, path, hint);
        let keys: Vec<_> = parts.iter().map(|part| part.key).collect();
        let last = parts.last().filter(|part| part.key != "registry")?.clone();
        let names_image = matches!(last.key, "image" | "baseImage" | "newName");
        if names_image && hint::host(last.text).is_some() {
            parts = vec![last.clone()];
        }
        let mut tag = words("tag newTag version")
            .find_map(|key| map.get(key).filter(|it| scalar(it).is_some()));
        let has_tag_key = map.entry("tag").or(map.entry("newTag")).is_some();
        let is_container = is_container_field(name);
        if is_container && !has_tag_key && parts.len() == 1 {
            return None;
        }

        let unqualified = parts.iter().find(|part| part.key != "registry")?.text;
        let has_registry = parts[0].key == "registry";
        let inherited = defaults.registry.as_ref().filter(|registry| {
            (names_image || hint.mentions_image())
                && registry.applies_to(unqualified)
                && (!has_registry || registry.key == "imageRegistry")
        });
        let mut variant = None;
        if let Some(registry) = inherited {
            parts.splice(..usize::from(has_registry), [registry.clone()]);
            tag = tag.or(defaults.tag);
            variant = defaults.variant.filter(|_| registry.key == "hub");
        }

        let is_complete = last.text.rsplit('/').next().is_some_and(|it| it.contains(':'));
        let tag = tag.filter(|_| !is_complete);
        let mut suffix: String = parts[1..].iter().flat_map(|part| ["/", part.text]).collect();
        if let Some(tag) = tag.and_then(scalar) {
            suffix.extend([if tag.starts_with("sha256:") { "@" } else { ":" }, tag]);
            suffix.extend(variant.into_iter().flat_map(|variant| ["-", variant]));
        }
        if let Some(hex) = digest(map).filter(|_| !suffix.contains('@') && !last.text.contains('@'))
        {
            suffix.extend(["@sha256:", hex]);
        }

        let start = parts[0].clone();
        let host =
            if parts.len() > 1 { start.text.split('/').next() } else { hint::host(start.text) };
        let is_source = host.is_some_and(hint::is_code_host)
            || words("git source chart").any(|word| normalized(name).contains(word))
                && !hint.mentions_image();
        let is_image = if names_image {
            // `{image: ubuntu, version: 24.04}` is a virtual machine's.
            parts.len() > 1 || has_tag_key || last.text.contains('/')
        } else if last.key == "name" {
            // Beside kustomize's `newTag`, the name selects images elsewhere, so it must not be rewritten.
            map.entry("newTag").is_none()
                && (parts.len() > 1
                    || has_tag_key
                    || hint::host(last.text).is_some()
                    || is_complete)
        } else {
            hint.mentions_image()
                || map.entry("pullPolicy").is_some()
                || has_tag_key && !is_source && host.is_some_and(is_registry_host)
        };
        let is_plausible = is_image || has_tag_key && !is_source;
        // A single string is judged as text.
        let is_split = !suffix.is_empty() || !names_image && is_image;
        let has_unstable_tag = tag.is_some_and(is_unstable_number);
        (is_plausible && is_split).then_some(Self {
            start,
            suffix,
            keys,
            is_image,
            has_unstable_tag,
        })
    }
}

fn name_parts<'a>(map: &'a Node, path: &[PathSegment], hint: Hint) -> Vec<Part<'a>> {
    let repository = Part::of(map, path, "repository repo");
    // In a list of images, `name` beside `repository` is only a label.
    let is_part = |name: &Part<'_>| match &repository {
        Some(repository) => hint == Hint::Image && !repository.text.ends_with(name.text),
        None => hint.mentions_image(),
    };
    let name = Part::of(map, path, "image baseImage newName")
        .or_else(|| Part::of(map, path, "name").filter(is_part));
    [Part::of(map, path, "registry"), repository, name].into_iter().flatten().collect()
}

fn digest(map: &Node) -> Option<&str> {
    let mut values = words("digest sha").filter_map(|key| field(map, key));
    values.find_map(|text| text.strip_prefix("sha256:").or(Some(text).filter(|it| it.len() == 64)))
}

/// Finds the tag of an image that the setting `name` holds, in another entry of the same map or list:
/// `--db-image-tag` or `DB_VERSION` for `--db-image` or `DB_IMAGE_REPOSITORY`.
pub(crate) fn sibling_tag(siblings: &Node, name: &str, image: &str) -> Option<String> {
    let name = normalized(name);
    let stem =
        words("repository repo name").find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
    let owner = stem.strip_suffix("image")?;
    let settings = settings(siblings);
    let get = |stem: &str, ending: &str| {
        let wanted = [stem, ending].concat();
        settings.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value)
    };
    if hint::host(image).is_none() && get(stem, "registry").or(get(owner, "registry")).is_some() {
        return None;
    }
    let version = || get(stem, "version").or(get(owner, "version")).filter(|_| image.contains('/'));
    get(stem, "tag")
        .or(get(owner, "tag"))
        .or_else(version)
        .filter(|tag| is_tag(tag))
        .map(str::to_owned)
}

/// The entries of a map, the variables in `env` or the flags in `args`, by their normalised names.
fn settings(siblings: &Node) -> Vec<(String, &str)> {
    let mut settings = Vec::new();
    for entry in siblings.entries().iter().take(MAX_SIBLINGS) {
        settings.extend(scalar(&entry.value).map(|value| (normalized(&entry.key), value)));
    }
    let items = siblings.items();
    for (index, item) in items.iter().enumerate().take(MAX_SIBLINGS) {
        let setting = match item.as_str() {
            Some(flag) => {
                flag.split_once('=').or(Some(flag).zip(items.get(index + 1).and_then(scalar)))
            }
            None => field(item, "name").zip(item.get("value").and_then(scalar)),
        };
        settings.extend(setting.map(|(name, value)| (normalized(name), value)));
    }
    settings
}

/// Tekton and Argo Workflows also have containers in fields without "container" in their name.
pub(crate) fn is_container_field(name: &str) -> bool {
    normalized(name).contains("container") || matches!(name, "steps" | "sidecars" | "script")
}

pub(crate) fn field<'a>(map: &'a Node, key: &str) -> Option<&'a str> {
    map.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// The text of a string that is not empty, or of a number as it is written.
fn scalar(node: &Node) -> Option<&str> {
    match node.data {
        Data::Scalar(Scalar::Int(_) | Scalar::Uint(_) | Scalar::Float(_)) => {
            node.place.text().rsplit(' ').next()
        }
        _ => node.as_str().filter(|text| !text.is_empty()),
    }
}

/// Whether a program that reads this number prints other text, as it does for `1.10` and `010`.
fn is_unstable_number(node: &Node) -> bool {
    let printed = node.to_json().to_string();
    node.as_str().is_none() && (printed.ends_with(".0") || scalar(node) != Some(&printed))
}
