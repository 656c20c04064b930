//! The files that flags refer to.

use towline_diagnostic::{Diagnostic, Place, Severity};
use towline_manifest::{Container, Flag, MountSource, MountedPath, Object};

use super::{Check, Found, Link, Rule, error_if};
use crate::model::{FILE_FLAGS, File, Proxy, SERVICE_ACCOUNT_FOLDER, Tunnel, User};
use crate::model::{file_name, is_true, list, number, place_of, text};

/// The system CA locations, which come from the image.
const IMAGE_FOLDERS: [&str; 3] = ["/etc/ssl/cert", "/etc/pki/tls/", "/etc/pki/ca-trust/"];

pub(super) const RULES: &[Rule] =
    &[FILE_NOT_MOUNTED, SECRET_MISSING, FILE_NOT_READABLE, CLUSTER_KEYS_EXPOSED];

const FILE_NOT_MOUNTED: Rule = Rule {
    id: "file-not-mounted",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "Each certificate, key, token and kubeconfig must be under a mount whose volume exists in \
        the pod, and its key must exist in the Secret or ConfigMap.",
    symptom: "the container exits at startup with `no such file or directory`, or its pod does not start",
    check: Check::Flag(file_not_mounted),
};

fn file_not_mounted<'a>(flag: &Flag, proxy: &Proxy<'a>, tunnel: &Tunnel<'a>) -> Found {
    let path = FILE_FLAGS.contains(&&*flag.name).then(|| proxy.get(&flag.name))??;
    let missing_file = |flag: &str| {
        let path = proxy.get(flag)?;
        match tunnel.file(proxy, flag)? {
            File::Unknown(backing) => misplaced(&backing, proxy, tunnel, path.place),
            file => missing(file, proxy.container, path.text, path.place),
        }
    };
    // A certificate and its key are usually missing for the same reason, so report only one.
    let folder = |path: &str| path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let is_in_same_folder =
        |other: &&str| proxy.get(other).is_some_and(|it| folder(it.text) == folder(path.text));
    let mut earlier =
        FILE_FLAGS.into_iter().take_while(|other| *other != flag.name).filter(is_in_same_folder);
    missing_file(&flag.name).filter(|_| earlier.all(|other| missing_file(other).is_none()))
}

fn misplaced(
    backing: &MountSource<'_>,
    proxy: &Proxy<'_>,
    tunnel: &Tunnel<'_>,
    place: &Place,
) -> Found {
    let (kind, name) = match backing {
        MountSource::Secret { name, .. } => ("Secret", name),
        MountSource::ConfigMap { name, .. } if *name != "kube-root-ca.crt" => ("ConfigMap", name),
        _ => return None,
    };
    let found = &tunnel.parts.files.misplaced(kind, name, proxy.item)?.object;
    let namespace = proxy.item.object.namespace()?;
    let message = format!("the input has {found}, but none with that name in {namespace}");
    let finding = Diagnostic::warning(message)
        .at(place, "mounted from it")
        .at(found.place(), "in another namespace");
    let help = format!("create it in {namespace}: a pod can only mount from its own namespace");
    Some(finding.with_help(help))
}

/// Explains why a file is missing from a container. Returns `None` if it may exist.
pub(super) fn missing(
    file: File<'_>,
    container: Container<'_>,
    path: &str,
    place: &Place,
) -> Found {
    let message = format!("{path} does not exist in the container {}", container.name());
    let finding = Diagnostic::error(message).at(place, "");
    Some(match file {
        File::Text { .. } | File::Unknown(_) => return None,
        File::NotMounted if IMAGE_FOLDERS.iter().any(|folder| path.starts_with(folder)) => {
            return None;
        }
        File::NotMounted if is_automounted(path) => {
            let automount = container.pod.spec.get("automountServiceAccountToken");
            let boolean = automount.filter(|it| it.as_bool() == Some(false))?;
            let help =
                "project the token and the ConfigMap kube-root-ca.crt there, or remove this field";
            finding.at(&boolean.place, "so the kubelet mounts nothing there").with_help(help)
        }
        File::NotMounted => {
            let mounts = container.node.entry("volumeMounts").map(|entry| &entry.key_place);
            let finding = finding
                .at(mounts.unwrap_or(place_of(container.node, "name")), "no mount contains it");
            finding.with_help("mount a volume that contains the file, or correct the path")
        }
        File::NoVolume(mounted) => finding
            .at(place_of(mounted.mount, "name"), "the pod has no volume with this name")
            .with_help(format!("add the volume {}, or correct the name", mounted.volume_name)),
        File::NotListed(MountedPath { volume, path, .. }) => finding
            .at(&volume?.get("name")?.place, format!("this volume has no file {path}"))
            .with_help("use the same path in the volume and here"),
        File::NoKey { holder, key } => finding
            .at(holder.object.place(), format!("this {} has no key {key}", holder.kind()))
            .with_help("add the key, or use an existing one"),
    })
}

fn is_automounted(path: &str) -> bool {
    let name = SERVICE_ACCOUNT_FOLDER
        .strip_prefix("/var")
        .and_then(|it| path.trim_start_matches("/var").strip_prefix(it));
    matches!(name, Some("ca.crt" | "token" | "service-ca.crt"))
}

const SECRET_MISSING: Rule = Rule {
    id: "secret-missing",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "The Secrets that a workload mounts must exist. This is checked in an export from a cluster. \
        An export with no Secrets of that namespace may have left them out, so it gives a warning, and only \
        if the workload's pods are not all ready.",
    symptom: "the pod stays in `ContainerCreating`, with the event `FailedMount`",
    check: Check::Proxy(secret_missing),
};

fn secret_missing<'a>(proxy: &Proxy<'a>, tunnel: &Tunnel<'a>) -> Vec<Diagnostic> {
    let (files, object) = (&tunnel.parts.files, &proxy.item.object);
    let missing = |flag: &str| {
        let mounted = proxy.container.resolve(proxy.get(flag)?.text)?;
        let (MountSource::Secret { name, .. }, volume) = (mounted.source(), mounted.volume?) else {
            return None;
        };
        // Another source of a projected volume may have the file.
        let is_needed =
            mounted.candidates().len() == 1 && !is_true(volume, &["secret", "optional"]);
        let is_listed = files.has("Secret", name, proxy.item)
            || files.misplaced("Secret", name, proxy.item).is_some();
        let (is_absent, is_ready) = match &files.environment.absent_secrets {
            _ if is_listed || !is_needed => return None,
            Some(absent) => (absent.iter().any(|it| it == name).then_some(true)?, is_ready(object)),
            None => (files.has_live_secrets_beside(proxy.item), is_ready(object)),
        };
        (is_absent || !is_ready).then(|| {
            let help = "create it, for example with `towline pki`; if it exists, export it too";
            error_if(is_absent && !is_ready, format!("the Secret {name} of {object} is missing"))
                .at(place_of(volume.get("secret").unwrap_or(volume), "secretName"), "mounted")
                .with_help(help)
        })
    };
    FILE_FLAGS.into_iter().filter(|_| object.is_live()).filter_map(missing).collect()
}

/// Whether the status of an exported workload shows that its pods run, or that it should have none.
fn is_ready(object: &Object) -> bool {
    let count =
        |fields: [&str; 2]| fields.iter().find_map(|it| number(object.at(&["status", it])?));
    let wanted = count(["replicas", "desiredNumberScheduled"]).unwrap_or_default();
    count(["readyReplicas", "numberReady"]).is_some_and(|ready| ready >= wanted.max(1))
        || object.text(&["status", "phase"]) == Some("Running")
        || object.at(&["spec", "replicas"]).and_then(number) == Some(0)
}

const FILE_NOT_READABLE: Rule = Rule {
    id: "file-not-readable",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "Files from a Secret or ConfigMap are owned by root. A non-root program needs a \
        world-readable mode or an `fsGroup`. The upstream images run as non-root from v0.29.5.",
    symptom: "the container exits at startup with `permission denied`",
    check: Check::Flag(file_not_readable),
};

fn file_not_readable(flag: &Flag, proxy: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let path = FILE_FLAGS.contains(&&*flag.name).then(|| proxy.get(&flag.name))??;
    let mounted = proxy.container.resolve(path.text)?;
    let user = User::of_proxy(proxy)
        .filter(|it| it.uid != 0 && proxy.container.identity().fs_group.is_none())?;
    let source =
        ["secret", "configMap", "projected"].into_iter().find_map(|it| mounted.volume?.get(it))?;
    let sources = list(source, &["sources"]).iter().flat_map(|it| it.entries()).map(|it| &it.value);
    let mut items = sources.chain([source]).flat_map(|it| list(it, &["items"]));
    let own_mode =
        items.find(|item| text(item, "path") == Some(&mounted.path)).and_then(|it| it.get("mode"));
    let mode = own_mode.or_else(|| source.get("defaultMode"))?;
    let readable = if user.groups.contains(&0) { 0o044 } else { 0o004 };
    // The kubelet makes the pod's user the owner of a token.
    let is_token = matches!(mounted.source(), MountSource::Token { .. });
    (number(mode)? & readable == 0 && !is_token).then(|| {
        Diagnostic::error(format!(
            "user {} cannot read the files of the volume {}",
            user.uid, mounted.volume_name
        ))
        .at(&mode.place, "they are owned by root")
        .at(user.place, format!("runs as user {}", user.uid))
        .with_help(format!("set `fsGroup: {}` in the pod's securityContext", user.uid))
    })
}

const CLUSTER_KEYS_EXPOSED: Rule = Rule {
    id: "cluster-keys-exposed",
    severity: Severity::Warning,
    link: Link::Server,
    explanation: "The server is exposed to the network and needs only one key. Mounting all of \
        `/etc/kubernetes/pki` also gives it `ca.key` and `sa.key`.",
    symptom: "none, but an attacker who compromises the server controls the cluster",
    check: Check::Server(cluster_keys_exposed),
};

fn cluster_keys_exposed(server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let key = server.get("cluster-key")?;
    let mounted = server.container.resolve(key.text)?;
    let MountSource::Host(path) = mounted.source() else { return None };
    let is_whole_folder = !mounted.path.is_empty() && mounted.mount.get("subPath").is_none();
    let is_in_pki = path.strip_suffix(file_name(&path)) == Some("/etc/kubernetes/pki/");
    (is_whole_folder && is_in_pki).then(|| {
        Diagnostic::warning("the server can read the cluster's ca.key and sa.key")
            .at(place_of(mounted.mount, "mountPath"), "all of /etc/kubernetes/pki")
            .with_help("mount only the certificate and the key that the server uses")
    })
}
