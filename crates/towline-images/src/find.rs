//! Every place in an object where an image is written.

use std::fmt::Write;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value};
use towline_diagnostic::Diagnostic;

use crate::reference::names_host;
use crate::{Prefix, Reference, Skip, text};

/// Fields that hold a container or a list of them without the word in their name, in Tekton and Argo Workflows.
const OTHER_CONTAINER_FIELDS: [&str; 3] = ["steps", "sidecars", "script"];
/// The fields that an image's name may be spread over, in its order.
const NAME_PARTS: [&str; 4] = ["registry", "repository", "image", "baseImage"];
/// What only records the past.
const IGNORED_FIELDS: [&str; 2] =
    ["managedFields", "kubectl.kubernetes.io/last-applied-configuration"];

/// The kind of place where an image was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Container,
    Flag,
    Environment,
    /// Any other field, as of a custom resource or a ConfigMap.
    Field,
    /// An annotation of Chart.yaml.
    Declared,
    /// By the user, or by the source besides its chart.
    Added,
}

impl Origin {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Container => "container",
            Self::Flag => "flag",
            Self::Environment => "environment",
            Self::Field => "field",
            Self::Declared => "declared",
            Self::Added => "added",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Occurrence {
    /// Leads to a string.
    pub(crate) path: Vec<Step>,
    pub(crate) span: Range<usize>,
    pub(crate) image: Reference,
    pub(crate) origin: Origin,
    /// The end of the reference, where other fields hold it.
    elsewhere: String,
}

impl Occurrence {
    /// What must stand in the span to name the mirror's copy.
    pub(crate) fn in_mirror(&self, prefix: &Prefix) -> String {
        let whole = prefix.mirror(&self.image).to_string();
        whole.strip_suffix(&self.elsewhere).unwrap_or(&whole).to_owned()
    }
}

#[derive(Default)]
pub(crate) struct Found {
    /// Those of one string are in its order.
    pub(crate) occurrences: Vec<Occurrence>,
    /// Containers whose image is no reference.
    pub(crate) unreadable: Vec<(Vec<Step>, Diagnostic)>,
    path: Vec<Step>,
}

/// The depth is bounded by the YAML reader's limit.
pub(crate) fn find(object: &Value) -> Found {
    let mut found = Found::default();
    // A schema is all examples, and what a Secret holds must not be printed.
    if !matches!(object["kind"].as_str(), Some("CustomResourceDefinition" | "Secret")) {
        for (key, value) in
            object.as_object().into_iter().flatten().filter(|(key, _)| *key != "status")
        {
            found.below(Step::Key(key.clone()), value, key, Origin::Field);
        }
    }
    found
}

impl Found {
    /// `name` is the key, flag or variable that the value belongs to.
    fn below(&mut self, step: Step, value: &Value, name: &str, origin: Origin) {
        self.path.push(step);
        match value {
            Value::String(text) => {
                for (span, image) in text::references(text, name) {
                    self.add(self.path.clone(), span, image, origin, String::new());
                }
            }
            Value::Array(items) => self.list(items, name, origin),
            Value::Object(map) => self.map(map, name, origin),
            _ => {}
        }
        self.path.pop();
    }

    fn list(&mut self, items: &[Value], name: &str, origin: Origin) {
        let mut flag = None;
        for (index, item) in items.iter().enumerate() {
            self.below(Step::Index(index), item, flag.unwrap_or(name), origin);
            flag = item.as_str().filter(|word| word.starts_with('-') && !word.contains(['=', ' ']));
        }
    }

    fn map(&mut self, map: &Map<String, Value>, name: &str, origin: Origin) {
        let taken = self.in_parts(map, name).or_else(|| self.container(map, name));
        for (key, value) in map {
            let (name, origin) = match key.as_str() {
                key if taken == Some(key) || IGNORED_FIELDS.contains(&key) => continue,
                "args" | "command" | "extraArgs" => (key.as_str(), Origin::Flag),
                "env" => (key.as_str(), Origin::Environment),
                "value" => (field(map, "name").unwrap_or(key), origin),
                key => (key, origin),
            };
            self.below(Step::Key(key.clone()), value, name, origin);
        }
    }

    /// Where only an image can stand, any reference counts, even a bare `busybox`. Returns the key that it took.
    fn container(&mut self, map: &Map<String, Value>, name: &str) -> Option<&'static str> {
        let is_container = holds_containers(name);
        let is_volume = name == "image" && self.path.contains(&Step::Key("volumes".to_owned()));
        let key = if is_volume { "reference" } else { "image" };
        let text = field(map, key)?;
        let has_host = text.split_once('/').is_some_and(|(first, _)| names_host(first));
        match Reference::image(text) {
            Ok(_) if text == "auto" && field(map, "name") == Some("istio-proxy") => {
                let error =
                    Diagnostic::error("Istio's injector chooses the image that `auto` stands for");
                self.unreadable.push((self.path_to(key), error));
            }
            Ok(image) if is_container || is_volume || has_host => {
                let origin = if is_container { Origin::Container } else { Origin::Field };
                self.add(self.path_to(key), 0..text.len(), image, origin, String::new());
            }
            Err(error) if is_container => self.unreadable.push((self.path_to(key), error)),
            _ => return None,
        }
        Some(key)
    }

    /// `image: {registry, repository, tag}`, `{repository, image, version}` or `{image, tag}`, as custom resources have it.
    fn in_parts(&mut self, map: &Map<String, Value>, name: &str) -> Option<&'static str> {
        let version = field(map, "tag").or_else(|| field(map, "version"))?;
        let parts: Vec<_> =
            NAME_PARTS.into_iter().filter_map(|key| Some((key, field(map, key)?))).collect();
        let (key, text) = *parts.first()?;
        let is_image = match parts[..] {
            [("image" | "baseImage", whole)] => {
                whole.contains('/') && !whole.contains('@') && !holds_containers(name)
            }
            [.., ("image", last)] => {
                !last.contains('@') && !last.split_once('/').is_some_and(|it| names_host(it.0))
            }
            [.., ("repository", _)] => name.to_ascii_lowercase().ends_with("image"),
            _ => false,
        };
        let mut elsewhere: String = parts[1..].iter().flat_map(|(_, part)| ["/", part]).collect();
        elsewhere.extend([if version.starts_with("sha256:") { "@" } else { ":" }, version]);
        let image = Reference::image(&format!("{text}{elsewhere}")).ok().filter(|_| is_image)?;
        self.add(self.path_to(key), 0..text.len(), image, Origin::Field, elsewhere);
        Some(key)
    }

    fn path_to(&self, key: &str) -> Vec<Step> {
        [&self.path[..], &[Step::Key(key.to_owned())]].concat()
    }

    fn add(
        &mut self,
        path: Vec<Step>,
        span: Range<usize>,
        image: Reference,
        origin: Origin,
        elsewhere: String,
    ) {
        self.occurrences.push(Occurrence { path, span, image, origin, elsewhere });
    }
}

fn holds_containers(name: &str) -> bool {
    name.to_ascii_lowercase().contains("container") || OTHER_CONTAINER_FIELDS.contains(&name)
}

fn field<'a>(map: &'a Map<String, Value>, key: &str) -> Option<&'a str> {
    map.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// `spec.containers[0].image`
pub(crate) fn path_text(path: &[Step]) -> String {
    let mut text = String::new();
    for step in path {
        let _ = match step {
            Step::Key(key) => write!(text, ".{}", key.escape_debug()),
            Step::Index(index) => write!(text, "[{index}]"),
        };
    }
    text.trim_start_matches('.').to_owned()
}

/// Points an object's images at a mirror, unless they are there already. Returns those that it moved.
pub fn relocated(object: &mut Value, prefix: &Prefix, skips: &[Skip]) -> Vec<Reference> {
    let mut occurrences = find(object).occurrences;
    occurrences.retain(|found| {
        !prefix.holds(&found.image) && !skips.iter().any(|skip| skip.matches(&found.image))
    });
    // From the end, so that the spans before stay right.
    for found in occurrences.iter().rev() {
        let value = found.path.iter().try_fold(&mut *object, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(index),
        });
        if let Some(Value::String(text)) = value {
            text.replace_range(found.span.clone(), &found.in_mirror(prefix));
        }
    }
    occurrences.into_iter().map(|found| found.image).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// An object with an image in each kind of place, where `at` writes one by its registry and the rest.
    fn object(at: impl Fn(&str, &str) -> String) -> Value {
        let container = json!({
            "image": at("", "busybox"),
            "args": ["--side-image", at("", "side:x"), format!("--a={} --b={}", at("q.io/", "a:1"), at("q.io/", "b:2"))],
            "env": [{"name": "JOB_IMAGE", "value": at("", "job:3")}, {"name": "DB", "value": "db:5432"}],
        });
        json!({
            "spec": {
                "pod": {"initContainers": [container], "volumes": [{"image": {"reference": at("", "data")}}]},
                "thanos": {"image": at("q.io/", "thanos")},
                "vm": {"image": "ubuntu-24.04"},
                "agentImage": {"repository": at("q.io/", "agent"), "tag": "4"},
                "git": {"repository": "team/orders", "tag": "v1.0"},
            },
            "status": {"image": "q.io/old:1"},
        })
    }

    #[test]
    fn each_kind_of_place_is_found_and_nothing_else() {
        let found = find(&object(|host, rest| format!("{host}{rest}"))).occurrences;
        let line = |o: &Occurrence| format!("{} {:?} {}", o.image, o.origin, path_text(&o.path));
        assert_eq!(
            found.iter().map(line).collect::<Vec<_>>(),
            [
                "docker.io/library/busybox Container spec.pod.initContainers[0].image",
                "docker.io/library/side:x Flag spec.pod.initContainers[0].args[1]",
                "q.io/a:1 Flag spec.pod.initContainers[0].args[2]",
                "q.io/b:2 Flag spec.pod.initContainers[0].args[2]",
                "docker.io/library/job:3 Environment spec.pod.initContainers[0].env[0].value",
                "docker.io/library/data Field spec.pod.volumes[0].image.reference",
                "q.io/thanos Field spec.thanos.image",
                "q.io/agent:4 Field spec.agentImage.repository",
            ]
        );
    }

    #[test]
    fn relocating_changes_only_images_and_only_once() {
        let prefix = Prefix::parse("oci://m.io/p").unwrap();
        let mut moved = object(|host, rest| format!("{host}{rest}"));
        assert_eq!(relocated(&mut moved, &prefix, &[]).len(), 8);
        let library = |host: &str| if host.is_empty() { "library/" } else { "" };
        assert_eq!(moved, object(|host, rest| format!("m.io/p/{}{rest}", library(host))));
        assert_eq!(relocated(&mut moved, &prefix, &[]), []);
    }

    #[test]
    fn a_name_and_its_version_in_fields_of_their_own_make_one_image() {
        let digest = format!("sha256:{}", "0".repeat(64));
        for (fields, expected) in [
            (json!({"repository": "q.io/a", "image": "b", "version": "v1"}), "q.io/a/b:v1"),
            (
                json!({"repository": "q.io/a", "image": "b", "version": digest}),
                &format!("q.io/a/b@{digest}"),
            ),
            (json!({"image": "q.io/b", "tag": "2"}), "q.io/b:2"),
            (json!({"baseImage": "a/b", "version": "v3"}), "docker.io/a/b:v3"),
            (json!({"image": "q.io/b:4", "version": "v5"}), "q.io/b:4"),
            (json!({"image": "ubuntu", "version": "24.04"}), ""),
        ] {
            let found = find(&json!({"spec": fields})).occurrences;
            assert_eq!(found.iter().map(|it| it.image.to_string()).collect::<String>(), expected);
        }
    }

    #[test]
    fn the_stand_in_for_istios_proxy_is_named_and_is_no_image() {
        let found = find(&json!({"containers": [{"name": "istio-proxy", "image": "auto"}]}));
        assert_eq!((found.occurrences.len(), found.unreadable.len()), (0, 1));
    }

    #[test]
    fn a_registry_in_a_field_of_its_own_takes_the_prefix() {
        let mut object =
            json!({"image": {"registry": "docker.io", "repository": "redis", "tag": "7"}});
        relocated(&mut object, &Prefix::parse("oci://m.io").unwrap(), &[]);
        assert_eq!(
            object,
            json!({"image": {"registry": "m.io/library", "repository": "redis", "tag": "7"}})
        );
    }
}
