//! Resolves a path in a container to the volume that provides it.

use towline_yaml::Node;

use crate::Container;
use crate::pod::{list, text};

/// A path that is on a volume.
#[derive(Clone, Debug)]
pub struct MountedPath<'a> {
    /// The `volumeMounts` entry.
    pub mount: &'a Node,
    /// The name of the volume that the mount refers to.
    pub volume_name: &'a str,
    /// The `volumes` entry, or `None` if the pod has no such volume.
    pub volume: Option<&'a Node>,
    /// The path relative to the volume root, including `subPath`. Empty for the root itself.
    pub path: String,
}

/// The source of a mounted path's content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MountSource<'a> {
    /// A key of a ConfigMap.
    ConfigMap {
        /// The name of the ConfigMap.
        name: &'a str,
        /// The key, or an empty string for the folder that contains all keys.
        key: String,
    },
    /// A key of a Secret.
    Secret {
        /// The name of the Secret.
        name: &'a str,
        /// The key, or an empty string for the folder that contains all keys.
        key: String,
    },
    /// A projected service account token.
    Token {
        /// The token's audience, if one is set.
        audience: Option<&'a str>,
    },
    /// A path on the node.
    Host(String),
    /// A path in an `emptyDir` volume.
    EmptyDir,
    /// The volume lists its files, and this path is not among them.
    Absent,
    /// Any other volume type, or a volume that the pod does not define.
    Unknown,
}

impl<'a> Container<'a> {
    /// Returns the innermost mount that contains `path`, or `None` if the path is in the image's file system.
    /// Relative paths are resolved against `workingDir`.
    pub fn resolve(self, path: &str) -> Option<MountedPath<'a>> {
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
        Some(MountedPath { mount, volume_name, volume: self.pod.volume(volume_name), path })
    }

    /// Returns the path at which the container sees a path of its node, if it mounts it.
    pub fn path_of_host(self, on_host: &str) -> Option<String> {
        let backing = |path: &str| Some(self.resolve(path)?.source());
        let wanted = components(on_host);
        self.mounts().iter().find_map(|mount| {
            let mount_path = text(mount, "mountPath")?;
            let MountSource::Host(folder) = backing(mount_path)? else { return None };
            let rest = wanted.strip_prefix(&*components(&folder))?;
            let path = format!("/{}", [&components(mount_path), rest].concat().join("/"));
            // Another mount may cover that part of the folder.
            (backing(&path)? == MountSource::Host(on_host.to_owned())).then_some(path)
        })
    }
}

impl<'a> MountedPath<'a> {
    /// Whether the mount sets `readOnly: true`.
    pub fn is_read_only(&self) -> bool {
        self.mount.get("readOnly").and_then(Node::as_bool) == Some(true)
    }

    /// Returns the source of the path: the first of [`Self::candidates`].
    pub fn source(&self) -> MountSource<'a> {
        self.candidates().into_iter().next().unwrap_or(MountSource::Absent)
    }

    /// Returns the sources that list the path explicitly or, if none does, those that project all their keys.
    pub fn candidates(&self) -> Vec<MountSource<'a>> {
        let Some(volume) = self.volume else { return vec![MountSource::Unknown] };
        let sources =
            volume.get("projected").map_or(std::slice::from_ref(volume), |it| list(it, "sources"));
        let supplied: Vec<_> =
            sources.iter().filter_map(|source| self.supplied_by(source)).collect();
        let any_explicit = supplied.iter().any(|(_, explicit)| *explicit);
        let best = supplied.into_iter().filter(|(_, explicit)| *explicit == any_explicit);
        best.map(|(source, _)| source).collect()
    }

    /// Returns what a volume or projected source provides at the path, and whether it lists the path
    /// explicitly.
    fn supplied_by(&self, source: &'a Node) -> Option<(MountSource<'a>, bool)> {
        let is_here = |item: &Node| {
            text(item, "path").is_some_and(|path| components(path).join("/") == self.path)
        };
        let key_in = |files: &Node| match list(files, "items") {
            items if items.is_empty() || self.path.is_empty() => Some((self.path.clone(), false)),
            items => Some((text(items.iter().find(|it| is_here(it))?, "key")?.to_owned(), true)),
        };
        let name =
            |files| text(files, "secretName").or_else(|| text(files, "name")).unwrap_or_default();
        if let Some(files) = source.get("configMap") {
            let (key, explicit) = key_in(files)?;
            Some((MountSource::ConfigMap { name: name(files), key }, explicit))
        } else if let Some(files) = source.get("secret") {
            let (key, explicit) = key_in(files)?;
            Some((MountSource::Secret { name: name(files), key }, explicit))
        } else if let Some(token) = source.get("serviceAccountToken") {
            is_here(token).then(|| (MountSource::Token { audience: text(token, "audience") }, true))
        } else if let Some(files) = source.get("downwardAPI") {
            list(files, "items").iter().any(is_here).then_some((MountSource::Unknown, true))
        } else if let Some(host) = source.get("hostPath") {
            let path = format!("{}/{}", text(host, "path").unwrap_or_default(), self.path);
            Some((MountSource::Host(format!("/{}", components(&path).join("/"))), true))
        } else {
            // A volume without a source defaults to emptyDir.
            let is_empty_dir =
                source.entries().iter().all(|entry| matches!(&*entry.key, "name" | "emptyDir"));
            Some((if is_empty_dir { MountSource::EmptyDir } else { MountSource::Unknown }, false))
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
    fn a_path_resolves_through_the_innermost_mount() {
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
            ("/etc//x/../ca.crt", Some(MountSource::Host("/srv/ca.crt".into()))),
            ("egress.yaml", Some(MountSource::ConfigMap { name: "m", key: "k".into() })),
            ("/etc/mixed/token", Some(MountSource::Token { audience: Some("a") })),
            ("/etc/mixed/tls.crt", Some(MountSource::Secret { name: "s", key: "tls.crt".into() })),
            ("/map/other", Some(MountSource::Absent)),
            ("/etcetera", None),
        ] {
            let source = container.resolve(path).map(|mounted| mounted.source());
            assert_eq!(source, expected, "{path}");
        }
    }
}
