//! The Unix socket between API server and server.

use towline_diagnostic::{Diagnostic, Severity};
use towline_konnectivity::release::v;
use towline_konnectivity::server::MAX_SOCKET_PATH;
use towline_manifest::{Container, MountSource, MountedPath, Role, openshift};

use super::{Check, Found, Link, Rule, error_if};
use crate::model::{Frontend, Proxy, Tunnel, User};
use crate::model::{file_name, is_placeholder, number, place_of, shows_all_mounts, text};

pub(super) const RULES: &[Rule] = &[
    SOCKET_WITH_TCP_FLAGS,
    SOCKET_MISMATCH,
    SOCKET_NOT_SHARED,
    SOCKET_FOLDER,
    SOCKET_PERMISSION,
    SOCKET_PATH_TOO_LONG,
    STALE_SOCKET,
];

const SOCKET_WITH_TCP_FLAGS: Rule = Rule {
    id: "socket-with-tcp-flags",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "With `--uds-name`, the server requires `--server-port=0` and rejects `--server-cert`, \
        `--server-key` and `--server-ca-cert`.",
    symptom: "the server exits at startup with `should be set to 0` or `should not be set for UDS`",
    check: Check::Server(socket_with_tcp_flags),
};

fn socket_with_tcp_flags(server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let socket = server.given("uds-name")?;
    if let Some(port) = server.number("server-port").filter(|port| port.value != 0) {
        let finding = Diagnostic::error("a server on a socket needs --server-port=0");
        let finding = finding.at(port.place, port.label("its TCP port")).at(socket.place(), "");
        return Some(finding.with_help("set --server-port=0"));
    }
    let flag = server.first_given(&["server-cert", "server-key", "server-ca-cert"])?;
    let finding =
        Diagnostic::error(format!("a server on a socket does not accept --{}", flag.name));
    let help = "remove the flags of the TCP frontend";
    Some(finding.at(flag.place(), "").at(socket.place(), "").with_help(help))
}

/// The storage behind a path, which can be compared between containers.
#[derive(PartialEq)]
enum Location<'a> {
    Node(String),
    Volume(&'a str, String),
}

/// `None` for a path that is private to its container.
fn location<'a>(container: Container<'a>, path: &str) -> Option<Location<'a>> {
    let mounted = container.resolve(path)?;
    Some(match mounted.source() {
        MountSource::Host(path) => Location::Node(path),
        _ => Location::Volume(mounted.volume_name, mounted.path),
    })
}

const SOCKET_MISMATCH: Rule = Rule {
    id: "socket-mismatch",
    severity: Severity::Error,
    link: Link::Frontend,
    explanation: "`udsName` and `--uds-name` must refer to the same file: the same path in the same volume, \
        or on the node. The paths inside the two containers may differ.",
    symptom: "`kubectl logs` hangs for 30 s and fails with `dial unix: no such file or directory`, although all probes pass",
    check: Check::Frontend(socket_mismatch),
};

fn socket_mismatch(frontend: &Frontend<'_>, tunnel: &Tunnel<'_>) -> Found {
    let ((path, place), server) = (frontend.selection.socket()?, frontend.server);
    let own = server.get("uds-name")?;
    let theirs = location(server.container, own.text);
    let dialled = frontend.api_server.map(|it| location(it.container(), path));
    let is_same = match (&dialled, &theirs) {
        (Some(Some(dialled)), Some(theirs)) => dialled == theirs,
        (None, Some(Location::Node(theirs))) if is_openshift_mount(path, theirs) => true,
        _ => path == own.text || theirs == Some(Location::Node(path.to_owned())),
    };
    if let Some(right) = visible_socket(frontend).filter(|_| dialled.as_ref() != Some(&theirs)) {
        let message =
            format!("the API server dials {path}, but sees the server's socket at {right}");
        let finding = Diagnostic::error(message).at(place, "dialled").at(own.place, "listened on");
        return Some(finding.with_help(format!("set udsName to {right}")));
    }
    // Other rules cover equal paths with wrong mounts, and an API server without the egress flag.
    if is_same || path == own.text || dialled.is_none() && tunnel.api_servers().next().is_some() {
        return None;
    }
    // An API server outside the input could mount the folder anywhere, but that is unlikely if the server uses the node's path.
    let is_proven = dialled.is_some()
        || file_name(path) != file_name(own.text)
        || theirs == Some(Location::Node(own.text.to_owned()));
    let message = format!("the API server dials {path}, but the server's socket is {own}");
    let finding = error_if(is_proven, message).at(place, "dialled").at(own.place, "listened on");
    Some(finding.with_help(
        "set udsName and --uds-name to the same path, on a volume that both containers mount",
    ))
}

/// The path in the API server's container of a socket that is on the node.
fn visible_socket(frontend: &Frontend<'_>) -> Option<String> {
    let (server, api_server) = (frontend.server, frontend.api_server?);
    let Location::Node(socket) = location(server.container, server.get("uds-name")?.text)? else {
        return None;
    };
    let container = api_server.container();
    container.path_of_host(&socket).filter(|_| shows_all_mounts(api_server.item, container))
}

/// Whether OpenShift's bootstrap API server sees a path of the node at `path`. Its pod is rendered after the tunnel.
fn is_openshift_mount(path: &str, on_node: &str) -> bool {
    let rest = path.strip_prefix(openshift::BOOTSTRAP_MOUNT);
    rest.is_some() && rest == on_node.strip_prefix(openshift::BOOTSTRAP_FOLDER)
}

const SOCKET_NOT_SHARED: Rule = Rule {
    id: "socket-not-shared",
    severity: Severity::Error,
    link: Link::Frontend,
    explanation: "Both containers must mount the socket's folder from the same pod volume, or from the same \
        folder on the node.",
    symptom: "`kubectl logs` hangs for 30 s and fails with `dial unix: no such file or directory`, although all probes pass",
    check: Check::Frontend(socket_not_shared),
};

fn socket_not_shared(frontend: &Frontend<'_>, _: &Tunnel<'_>) -> Found {
    let ((path, place), server, api_server) =
        (frontend.selection.socket()?, frontend.server, frontend.api_server?);
    server.get("uds-name").filter(|own| own.text == path && !path.starts_with('@'))?;
    // If the API server sees the socket anywhere, at worst its path is wrong.
    if visible_socket(frontend).is_some() {
        return None;
    }
    let (container, theirs) = (api_server.container(), server.container.resolve(path)?);
    let finding =
        Diagnostic::error(format!("the API server cannot access the server's socket {path}"));
    let finding = match container.resolve(path) {
        None if !shows_all_mounts(api_server.item, container) => return None,
        None => finding.at(api_server.place(), "mounts nothing there").at(place, ""),
        Some(ours) => {
            let locations = [container, server.container].map(|it| location(it, path));
            let can_share = api_server.shares_pod_with(server)
                || matches!(locations[0], Some(Location::Node(_)));
            let is_open = locations
                .iter()
                .flatten()
                .any(|(Location::Node(it) | Location::Volume(_, it))| is_placeholder(it));
            let is_claim = matches!(theirs.source(), MountSource::Unknown);
            if locations[0] == locations[1] && (can_share || is_claim)
                || is_open
                || theirs.volume.is_none()
            {
                return None;
            }
            finding.at(place_of(ours.mount, "name"), "the API server mounts this volume there")
        }
    };
    let finding =
        finding.at(place_of(theirs.mount, "name"), "the server's socket is on this volume");
    let help = "mount the same emptyDir in both containers, or in separate pods the same hostPath";
    Some(finding.with_help(help))
}

const SOCKET_FOLDER: Rule = Rule {
    id: "socket-folder",
    severity: Severity::Error,
    link: Link::Frontend,
    explanation: "The server does not create the socket's folder, and needs write access to it. A `hostPath` \
        that the kubelet creates is owned by root, and the upstream images run as non-root from v0.29.5.",
    symptom: "the server exits with `failed to listen(unix)`",
    check: Check::Server(socket_folder),
};

fn socket_folder(server: &Proxy<'_>, tunnel: &Tunnel<'_>) -> Found {
    let socket = server.get("uds-name").filter(|it| !it.text.starts_with('@'))?;
    let finding =
        |is_proven| error_if(is_proven, format!("the server cannot create its socket {socket}"));
    let Some(mounted) = server.container.resolve(socket.text) else {
        let is_mismatch = |it| socket_mismatch(it, tunnel).is_some_and(|it| it.is_error());
        if !shows_all_mounts(server.item, server.container)
            || tunnel.frontends().iter().any(is_mismatch)
        {
            return None;
        }
        let finding = Diagnostic::error(format!("the socket {socket} is not on a volume"));
        let finding = finding.at(socket.place, "").at(server.place(), "mounts nothing there");
        let help = "mount a volume at the socket's folder, here and in the API server";
        return Some(finding.with_help(help));
    };
    let is_prepared = server.pod().containers().any(|it| {
        it.role() == Role::Init
            && it.mounts().iter().any(|mount| text(mount, "name") == Some(mounted.volume_name))
    });
    let (key, problem, help) = match mounted.source() {
        _ if mounted.volume.is_none() && server.item.is_complete() => {
            ("name", "the pod has no volume with this name", "add the volume, as an emptyDir")
        }
        _ if mounted.is_read_only() => ("readOnly", "the mount is read-only", "remove `readOnly`"),
        MountSource::ConfigMap { .. } | MountSource::Secret { .. } | MountSource::Absent => {
            ("name", "this type of volume is always read-only", "put the socket on an emptyDir")
        }
        MountSource::EmptyDir if !is_prepared && is_nested(&mounted) => (
            "mountPath",
            "an emptyDir has no subfolders",
            "put the socket at the root of the volume",
        ),
        MountSource::Host(_) if !is_prepared => {
            let user = User::of_proxy(server).filter(|user| user.uid != 0)?;
            // If the user is set explicitly or the folder already exists, its owner may have been set to match.
            let folder = mounted.volume?.get("hostPath")?;
            let is_owned_by_root = text(folder, "type") == Some("DirectoryOrCreate");
            let finding = finding(is_owned_by_root && !user.is_explicit)
                .at(user.place, format!("runs as user {}", user.uid))
                .at(&folder.place, "the kubelet creates this folder owned by root");
            let help = "set `runAsUser: 0`, or make that user the folder's owner first";
            return Some(finding.with_help(help));
        }
        _ => return None,
    };
    let place = place_of(mounted.mount, key);
    Some(finding(true).at(place, problem).at(socket.place, "").with_help(help))
}

fn is_nested(mounted: &MountedPath<'_>) -> bool {
    mounted.path.contains('/')
        && ["subPath", "subPathExpr"].iter().all(|key| mounted.mount.get(key).is_none())
}

const SOCKET_PERMISSION: Rule = Rule {
    id: "socket-permission",
    severity: Severity::Error,
    link: Link::Frontend,
    explanation: "The socket has mode 0770 and belongs to the server's user and group. kube-apiserver must be \
        that user, be in that group, or be root with `DAC_OVERRIDE`.",
    symptom: "`kubectl logs` hangs for 30 s and fails with `dial unix: permission denied`, although all probes pass",
    check: Check::Frontend(socket_permission),
};

fn socket_permission(frontend: &Frontend<'_>, _: &Tunnel<'_>) -> Found {
    let server = frontend.server;
    frontend.selection.socket().filter(|_| server.release.is_none_or(|it| it >= v(0, 13)))?;
    let (client, owner) = (User::of_api_server(frontend.api_server?)?, User::of_proxy(server)?);
    // With an fsGroup the kubelet sets up pod volumes so that new files inherit that group.
    let mounted = server.container.resolve(server.get("uds-name")?.text)?;
    let is_on_node = matches!(mounted.source(), MountSource::Host(_));
    let fs_group = server.container.identity().fs_group.filter(|_| !is_on_node);
    let group = fs_group.map_or(Some(owner.gid), number)?;
    let may_connect =
        client.ignores_permissions || client.uid == owner.uid || client.groups.contains(&group);
    let who = match client.uid {
        0 => "root without DAC_OVERRIDE".to_owned(),
        uid => format!("user {uid}"),
    };
    (!may_connect).then(|| {
        Diagnostic::error(format!(
            "the API server cannot open a socket owned by {}:{group}",
            owner.uid
        ))
        .at(client.place, format!("the API server is {who}"))
        .at(owner.place, format!("the server is user {}", owner.uid))
        .with_help(format!(
            "add {group} to the supplementalGroups of the API server's pod, or run both as the same user"
        ))
    })
}

const SOCKET_PATH_TOO_LONG: Rule = Rule {
    id: "socket-path-too-long",
    severity: Severity::Error,
    link: Link::Frontend,
    explanation: "Linux limits the path of a socket to 107 bytes.",
    symptom: "the server exits with `bind: invalid argument`",
    check: Check::Server(socket_path_too_long),
};

fn socket_path_too_long(server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let socket = server.get("uds-name").filter(|socket| socket.text.len() > MAX_SOCKET_PATH)?;
    let finding =
        Diagnostic::error(format!("the socket's path is {} bytes long", socket.text.len()));
    let help = format!("shorten it to {MAX_SOCKET_PATH} bytes, here and in the egress file");
    Some(finding.at(socket.place, "").with_help(help))
}

const STALE_SOCKET: Rule = Rule {
    id: "stale-socket",
    severity: Severity::Warning,
    link: Link::Server,
    explanation: "A killed server leaves its socket behind. `--delete-existing-uds-file` removes it at the \
        next start, but is disabled by default before v0.1.4.",
    symptom: "after one crash the server never starts again: `address already in use`",
    check: Check::Server(stale_socket),
};

fn stale_socket(server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    const FLAG: &str = "delete-existing-uds-file";
    let (socket, boolean) = (server.given("uds-name")?, server.disabled(FLAG)?);
    let place = if boolean.is_given { boolean.place } else { server.image_place() };
    let upgrade = if server.may_support(FLAG) { "" } else { "use a newer release, and " };
    let finding = Diagnostic::warning("the server does not remove a stale socket");
    let label = boolean.label(&format!("--{FLAG} is disabled"));
    let help = format!("{upgrade}set --{FLAG}=true");
    Some(finding.at(socket.place(), "").at(place, label).with_help(help))
}
