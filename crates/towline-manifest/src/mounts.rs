//! From a path in a container to what lies behind it.

use towline_yaml::Node;

use crate::Container;
use crate::pod::{list, text};

/// A path that lies on a volume.
#[derive(Clone, Debug)]
pub struct Mounted<'a> {
    /// The entry of `volumeMounts`.
    pub mount: &'a Node,
    pub volume_name: &'a str,
    /// The entry of `volumes`; `None` where the pod has none of that name.
    pub volume: Option<&'a Node>,
    /// The path from the top of the volume, `subPath` included; empty for the top itself.
    pub path: String,
}

/// What a mounted path is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backing<'a> {
    /// A key of a ConfigMap. The key is empty for the folder of all keys.
    ConfigMap {
        name: &'a str,
        key: String,
    },
    Secret {
        name: &'a str,
        key: String,
    },
    /// A projected token of the pod's service account.
    Token {
        audience: Option<&'a str>,
    },
    /// This path of the node.
    Host(String),
    EmptyDir,
    /// The volume lists its files, and this is none of them.
    Absent,
    /// Any other volume, or one that the pod lacks.
    Unknown,
}

impl<'a> Container<'a> {
    /// The innermost mount that holds `path`; `None` where it lies in the image. A relative path starts at `workingDir`.
    pub fn resolve(self, path: &str) -> Option<Mounted<'a>> {
        let folder = text(self.node, "workingDir").filter(|_| !path.starts_with('/'));
        let path = format!("{}/{path}", folder.unwrap_or_default());
        let wanted = components(&path);
        let below = |mount: &'a Node| {
            Some((mount, wanted.strip_prefix(&*components(text(mount, "mountPath")?))?))
        };
        let (mount, rest) =
            self.mounts().iter().filter_map(below).min_by_key(|(_, rest)| rest.len())?;
        let sub_path = text(mount, "subPath").or_else(|| text(mount, "subPathExpr"));
        let volume_name = text(mount, "name").unwrap_or_default();
        let path = [&components(sub_path.unwrap_or_default()), rest].concat().join("/");
        Some(Mounted { mount, volume_name, volume: self.pod.volume(volume_name), path })
    }
}

impl<'a> Mounted<'a> {
    pub fn is_read_only(&self) -> bool {
        self.mount.get("readOnly").and_then(Node::as_bool) == Some(true)
    }

    /// What the path is. Of projected sources that give all their keys, the first is taken: see [`Self::candidates`].
    pub fn backing(&self) -> Backing<'a> {
        self.candidates().into_iter().next().unwrap_or(Backing::Absent)
    }

    /// All that may supply the path: a source that names it, else each one that gives all its keys.
    pub fn candidates(&self) -> Vec<Backing<'a>> {
        let Some(volume) = self.volume else { return vec![Backing::Unknown] };
        let sources =
            volume.get("projected").map_or(std::slice::from_ref(volume), |it| list(it, "sources"));
        let supplied: Vec<_> =
            sources.iter().filter_map(|source| self.supplied_by(source)).collect();
        let is_named = supplied.iter().any(|(_, named)| *named);
        supplied
            .into_iter()
            .filter(|(_, named)| *named == is_named)
            .map(|(backing, _)| backing)
            .collect()
    }

    /// What a volume or a projected source has at the path, and whether it names that path.
    fn supplied_by(&self, source: &'a Node) -> Option<(Backing<'a>, bool)> {
        let is_here = |item: &Node| {
            text(item, "path").is_some_and(|path| components(path).join("/") == self.path)
        };
        let key_in = |files: &Node| match list(files, "items") {
            items if items.is_empty() || self.path.is_empty() => Some((self.path.clone(), false)),
            items => {
                Some((text(items.iter().find(|item| is_here(item))?, "key")?.to_owned(), true))
            }
        };
        let name =
            |files| text(files, "secretName").or_else(|| text(files, "name")).unwrap_or_default();
        if let Some(files) = source.get("configMap") {
            key_in(files).map(|(key, named)| (Backing::ConfigMap { name: name(files), key }, named))
        } else if let Some(files) = source.get("secret") {
            key_in(files).map(|(key, named)| (Backing::Secret { name: name(files), key }, named))
        } else if let Some(token) = source.get("serviceAccountToken") {
            is_here(token).then(|| (Backing::Token { audience: text(token, "audience") }, true))
        } else if let Some(files) = source.get("downwardAPI") {
            list(files, "items").iter().any(is_here).then_some((Backing::Unknown, true))
        } else if let Some(host) = source.get("hostPath") {
            let path = format!("{}/{}", text(host, "path").unwrap_or_default(), self.path);
            Some((Backing::Host(format!("/{}", components(&path).join("/"))), true))
        } else {
            // A volume that names no source is an emptyDir.
            let is_empty_dir =
                source.entries().iter().all(|entry| matches!(&*entry.key, "name" | "emptyDir"));
            Some((if is_empty_dir { Backing::EmptyDir } else { Backing::Unknown }, false))
        }
    }
}

fn components(path: &str) -> Vec<&str> {
    let mut components = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(components.pop()),
            name => components.push(name),
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read;

    #[test]
    fn a_path_is_followed_through_the_innermost_mount() {
        let manifests = read(
            "spec:
  containers:
  - workingDir: /etc
    volumeMounts:
    - {name: host, mountPath: /etc/}
    - {name: map, mountPath: /etc/egress.yaml, subPath: file}
    - {name: mixed, mountPath: /etc/mixed}
    - {name: map, mountPath: /map}
  volumes:
  - {name: host, hostPath: {path: /srv/}}
  - {name: map, configMap: {name: m, items: [{key: k, path: file}]}}
  - name: mixed
    projected: {sources: [{secret: {name: s}}, {serviceAccountToken: {path: token, audience: a}}]}",
        );
        let container = manifests.objects[0].pod().unwrap().containers().next().unwrap();
        for (path, expected) in [
            ("/etc//x/../ca.crt", Some(Backing::Host("/srv/ca.crt".into()))),
            ("egress.yaml", Some(Backing::ConfigMap { name: "m", key: "k".into() })),
            ("/etc/mixed/token", Some(Backing::Token { audience: Some("a") })),
            ("/etc/mixed/tls.crt", Some(Backing::Secret { name: "s", key: "tls.crt".into() })),
            ("/map/other", Some(Backing::Absent)),
            ("/etcetera", None),
        ] {
            assert_eq!(
                container.resolve(path).map(|mounted| mounted.backing()),
                expected,
                "{path}"
            );
        }
    }
}
