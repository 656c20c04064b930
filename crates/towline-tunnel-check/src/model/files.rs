//! Resolves a path in a container to the file's contents, if the input has them.

use std::borrow::Cow;
use std::cell::OnceCell;

use towline_diagnostic::Source;
use towline_manifest::{Container, MountSource, MountedPath};
use towline_yaml::Entry;

use super::proximity::{FileLocation, Key, Position, ProximityIndex};
use super::{Certificate, Environment, Input, Item, Service, is_placeholder, text};

/// The kubelet mounts the pod's own token and the cluster's CA here.
pub(crate) const SERVICE_ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount/";

/// The flags of both programs whose value is a path.
pub(crate) const FILE_FLAGS: [&str; 11] = [
    "agent-cert",
    "agent-key",
    "ca-cert",
    "cluster-ca-cert",
    "cluster-cert",
    "cluster-key",
    "kubeconfig",
    "server-ca-cert",
    "server-cert",
    "server-key",
    "service-account-token-path",
];

/// What a container finds at a path.
pub(crate) enum File<'a> {
    /// No mount contains the path.
    NotMounted,
    /// The mount refers to a volume that the pod does not have.
    NoVolume(MountedPath<'a>),
    /// The volume lists its files, and this is not one of them.
    NotListed(MountedPath<'a>),
    /// The ConfigMap or Secret is in the input, without this key.
    NoKey {
        holder: &'a Item,
        key: String,
    },
    Text {
        holder: usize,
        entry: &'a Entry,
        text: Cow<'a, str>,
    },
    /// The file may exist, but its contents are not in the input.
    Unknown(MountSource<'a>),
}

pub(crate) struct Files<'a> {
    pub(crate) environment: &'a Environment,
    items: &'a [Item],
    by_name: ProximityIndex,
    /// The location of each of the environment's host files, which `by_path` indexes.
    host_locations: Vec<FileLocation>,
    by_path: ProximityIndex,
    /// Indexed by pod label and namespace. Built lazily, because few inputs need it.
    workloads: OnceCell<ProximityIndex>,
}

impl<'a> Files<'a> {
    pub(super) fn new(Input { environment, items, .. }: &'a Input) -> Self {
        let paths = || environment.host_files.iter().map(Source::name);
        let host_locations: Vec<_> = paths().map(FileLocation::of).collect();
        let host_files = paths().zip(&host_locations).enumerate().map(|(at, (path, location))| {
            (at, Position { location, namespace: None }, [path_key(path)])
        });
        let by_path = ProximityIndex::new(host_files);
        let named =
            items.iter().enumerate().map(|(at, item)| (at, item.position(), [lookup_key(item)]));
        let by_name = ProximityIndex::new(named);
        Self { environment, items, by_name, host_locations, by_path, workloads: OnceCell::new() }
    }

    /// Resolves a reference from `user` to an object in the same namespace.
    pub(crate) fn named(&self, kind: &str, name: &str, user: &Item) -> Option<usize> {
        let found = self.by_name.in_namespace(&Key::object(kind, name), user.position()).only()?;
        self.is_nearest(user, self.items[found].position()).then_some(found)
    }

    /// What is next to another copy of `user`, in another environment's folder, belongs to that copy.
    fn is_nearest(&self, user: &Item, to: Position<'_>) -> bool {
        self.by_name.in_namespace(&lookup_key(user), to).has_one_at(&user.location)
    }

    /// The input's copy of a file on the node of `user`.
    pub(crate) fn on_host(&self, path: &str, user: &Item) -> Option<&'a Source> {
        let at = self.by_path.anywhere(&path_key(path), &user.location).only()?;
        let position = Position { location: &self.host_locations[at], namespace: None };
        self.is_nearest(user, position).then_some(&self.environment.host_files[at])
    }

    /// Whether the input has a Secret that was exported from the namespace of `user`.
    pub(crate) fn has_live_secrets_beside(&self, user: &Item) -> bool {
        let is_beside = |it: &Item| it.object.namespace() == user.object.namespace();
        let is_live_secret = |it: &Item| it.kind() == "Secret" && it.object.is_live();
        self.items
            .iter()
            .any(|it| it.location == user.location && is_live_secret(it) && is_beside(it))
    }

    /// Whether the namespace of `user` has any object with this name.
    pub(crate) fn has(&self, kind: &str, name: &str, user: &Item) -> bool {
        self.by_name.in_namespace(&Key::object(kind, name), user.position()).all().len() > 0
    }

    /// The nearest objects with this name in any namespace, for references to cluster-scoped objects or another cluster.
    pub(crate) fn all_named(
        &self,
        kind: &str,
        name: &str,
        user: &Item,
    ) -> impl Iterator<Item = &'a Item> {
        let nearest = self.by_name.anywhere(&Key::object(kind, name), &user.location);
        nearest.all().map(|at| &self.items[at])
    }

    /// The only object with this name, if it is in another namespace where no workload could mount it.
    pub(crate) fn misplaced(&self, kind: &str, name: &str, user: &Item) -> Option<&'a Item> {
        let found =
            &self.items[self.by_name.anywhere(&Key::object(kind, name), &user.location).only()?];
        let (theirs, own) = found.position().namespace.zip(user.position().namespace)?;
        let is_idle = || self.workloads().count(&Key::Namespace(theirs.to_owned())) == 0;
        (theirs != own && is_idle()).then_some(found)
    }

    /// Whether a Service selects any workload of the input.
    pub(crate) fn has_pod_for(&self, service: Service<'_>) -> bool {
        let mut candidates = service.candidates(self.workloads()).all();
        candidates.any(|at| self.items[at].object.pod().is_some_and(|pod| service.selects(pod)))
    }

    fn workloads(&self) -> &ProximityIndex {
        self.workloads.get_or_init(|| {
            ProximityIndex::new(self.items.iter().enumerate().filter_map(|(at, item)| {
                let labels = Key::labels_of(item.object.pod()?);
                let namespace = item.position().namespace.map(|it| Key::Namespace(it.to_owned()));
                Some((at, item.position(), labels.chain(namespace)))
            }))
        })
    }

    pub(crate) fn item(&self, index: usize) -> &'a Item {
        &self.items[index]
    }

    pub(crate) fn open(&self, item: &Item, container: Container<'a>, path: &str) -> File<'a> {
        let Some(mounted) = container.resolve(path) else {
            let is_certain = shows_all_mounts(item, container);
            return if is_certain { File::NotMounted } else { File::Unknown(MountSource::Unknown) };
        };
        if mounted.volume.is_none() && item.is_complete() {
            return File::NoVolume(mounted);
        }
        if is_placeholder(&mounted.path) {
            return File::Unknown(MountSource::Unknown);
        }
        let files = mounted.candidates().into_iter().map(|backing| self.behind(item, backing));
        let certainty = |file: &File<'_>| match file {
            File::Text { .. } => 0,
            File::Unknown(_) => 1,
            _ => 2,
        };
        files.min_by_key(certainty).unwrap_or(File::NotListed(mounted))
    }

    fn behind(&self, item: &Item, backing: MountSource<'a>) -> File<'a> {
        let (kind, name, key) = match &backing {
            MountSource::ConfigMap { name, key } => ("ConfigMap", name, key),
            MountSource::Secret { name, key } => ("Secret", name, key),
            _ => return File::Unknown(backing),
        };
        let Some(at) = self.named(kind, name, item) else { return File::Unknown(backing) };
        let holder = &self.items[at];
        match holder.data().find(|(entry, _)| entry.key == *key) {
            Some((entry, Some(text))) => File::Text { holder: at, entry, text },
            // An empty object is expected to be filled by a controller.
            None if holder.data().next().is_some() => File::NoKey { holder, key: key.clone() },
            _ => File::Unknown(backing),
        }
    }

    pub(crate) fn certificate(
        &self,
        item: &Item,
        container: Container<'a>,
        path: &str,
    ) -> Option<Certificate> {
        match self.open(item, container, path) {
            File::Text { entry, text, .. } => Certificate::parse(&text, &entry.key_place),
            File::Unknown(MountSource::Secret { name, key }) if key == "tls.crt" => {
                let at = self.named("Certificate", name, item)?;
                Certificate::requested_by(&self.items[at].object)
            }
            File::Unknown(MountSource::Host(path)) => Certificate::read(self.on_host(&path, item)?),
            File::NotMounted if path.strip_prefix(SERVICE_ACCOUNT_FOLDER) == Some("ca.crt") => {
                Certificate::read(self.environment.cluster_ca.as_ref()?)
            }
            _ => None,
        }
    }
}

/// A cert-manager Certificate is found by the name of the Secret that it fills.
fn lookup_key(item: &Item) -> Key {
    match item.kind() {
        kind @ "Certificate" => {
            Key::object(kind, item.object.text(&["spec", "secretName"]).unwrap_or_default())
        }
        kind => Key::object(kind, item.object.name()),
    }
}

/// A file's name and its folder's, which stay the same when a node's folders are copied.
fn path_key(path: &str) -> Key {
    Key::FileName(path.rsplit(['/', '\\']).take(2).flat_map(|name| [name, "/"]).collect())
}

/// Whether no patch can add a mount, and no placeholder hides where one is.
pub(crate) fn shows_all_mounts(item: &Item, container: Container<'_>) -> bool {
    item.is_complete() && container.mounts().iter().all(|mount| text(mount, "mountPath").is_some())
}

/// The path on the node, if `path` is on a hostPath volume.
pub(super) fn host_path(container: Container<'_>, path: &str) -> Option<String> {
    if let MountSource::Host(path) = container.resolve(path)?.source() { Some(path) } else { None }
}
