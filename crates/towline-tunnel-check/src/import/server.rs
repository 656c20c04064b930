//! The Tunnel's `server` section.

use towline_konnectivity::tunnel::default_port;
use towline_manifest::{MountSource, Role};
use towline_yaml::Node;

use super::{TunnelBuilder, container};
use crate::model::{Proxy, Tunnel, is_loopback, service_name, text};

pub(super) fn read<'a>(tunnel: &Tunnel<'a>, builder: &mut TunnelBuilder) {
    let Some(server) = tunnel.server else { return };
    placement(server, tunnel, builder);
    count(server, tunnel, builder);
    ports(server, builder);
    frontend(server, tunnel, builder);
    service(tunnel, builder);
    let has_secrets = tunnel.placement() != "StaticPod";
    let mut secret = |files: &[(&str, &str)], path| {
        container::secret(server, files, has_secrets.then_some(path), builder);
    };
    secret(
        &[("cluster-cert", "tls.crt"), ("cluster-key", "tls.key"), ("cluster-ca-cert", "ca.crt")],
        "server.secrets.tls",
    );
    secret(
        &[("server-cert", "tls.crt"), ("server-key", "tls.key"), ("server-ca-cert", "ca.crt")],
        "server.secrets.frontend",
    );
    let key = kubeconfig_key(server).unwrap_or_else(|| "kubeconfig".to_owned());
    secret(&[("kubeconfig", &key)], "server.secrets.kubeconfig");
    builder.set_unless_default("server.secrets.kubeconfigKey", &*key, "kubeconfig", server.place());
    extra_volumes(server, builder);
    container::read(server, builder);
}

/// The key of a Secret that is mounted under the name `kubeconfig`.
fn kubeconfig_key(server: &Proxy<'_>) -> Option<String> {
    let mounted = server.container.resolve(server.get("kubeconfig")?.text)?;
    let MountSource::Secret { key, .. } = mounted.source() else { return None };
    (mounted.path == "kubeconfig").then_some(key)
}

/// Only in a server that towline built can the user's volumes be told from those that it replaces.
fn extra_volumes(server: &Proxy<'_>, builder: &mut TunnelBuilder) {
    let is_own =
        |mount: &&Node| text(mount, "name").is_some_and(|name| name.starts_with("towline-"));
    let (own, extra): (Vec<_>, Vec<_>) = server.container.mounts().iter().partition(is_own);
    if own.is_empty() || extra.is_empty() {
        return;
    }
    let is_mounted =
        |volume: &&Node| extra.iter().any(|it| text(it, "name") == text(volume, "name"));
    let volumes: Vec<_> =
        server.pod().volumes().iter().filter(is_mounted).map(Node::to_json).collect();
    builder.set("server.extraVolumes", volumes, server.place());
    builder.set(
        "server.extraVolumeMounts",
        Vec::from_iter(extra.iter().map(|it| it.to_json())),
        server.place(),
    );
}

fn placement(server: &Proxy<'_>, tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    let (placement, object) = (tunnel.placement(), &server.item.object);
    builder.set("server.placement", placement, object.place());
    if let Some(api_server) = tunnel.api_servers().find(|it| it.is_bootstrap()) {
        builder.set("bootstrap.enabled", true, api_server.place());
    }
    if placement == "StaticPod" && server.item.kind() != "Pod" {
        let help = "it becomes a static pod on each control-plane node";
        builder.warn_dropped(&format!("the server as {object}"), object.place(), help);
    }
    if let Some(namespace) =
        object.namespace().filter(|it| placement != "StaticPod" || *it != "kube-system")
    {
        builder.set("server.namespace", namespace, object.place());
    }
    if placement == "Sidecar" {
        let is_native = server.container.role() == Role::NativeSidecar;
        builder.set_unless_default("server.nativeSidecar", is_native, false, server.place());
        if let Some(port) =
            tunnel.sidecar_of().and_then(|it| it.secure_port()).filter(|port| *port != 6443)
        {
            builder.set("server.apiServerURL", format!("https://localhost:{port}"), server.place());
        }
    } else if let Some((url, place)) =
        tunnel.kubeconfig(server).and_then(|it| Some((it.url.as_deref()?, &it.place)))
    {
        builder.set("server.apiServerURL", url, place);
    }
}

fn count(server: &Proxy<'_>, tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    let are_counted =
        tunnel.agents.first().is_none_or(|agent| agent.disabled("count-server-leases").is_none());
    if let Some(leases) = server.enabled("enable-lease-controller").filter(|_| are_counted) {
        builder.set("server.count", "Leases", leases.place);
        if let Some((replicas, place)) =
            server.replicas().filter(|_| tunnel.placement() == "Deployment")
        {
            builder.set("server.replicas", replicas, place);
        }
    } else if let Some(count) = server.number("server-count") {
        builder.set("server.count", count.value, count.place);
        if let Some((replicas, place)) =
            server.replicas().filter(|(replicas, _)| *replicas != count.value)
        {
            let help =
                format!("server.count is {count}, as --server-count was; the two should match");
            builder.warn_dropped(&format!("{replicas} replicas"), place, &help);
        }
    } else if let Some(flag) = server.given("server-count") {
        let what = "--server-count, whose value is not known";
        builder.warn_dropped(what, flag.place(), "set server.count");
    }
}

fn ports(server: &Proxy<'_>, builder: &mut TunnelBuilder) {
    let dialled = builder.get("endpoint.port").and_then(|port| u16::try_from(port.as_i64()?).ok());
    let own = dialled.map_or(default_port::ENDPOINT, default_port::for_agents);
    let fields = [
        ("agent-port", "server.port", own),
        ("admin-port", "server.adminPort", default_port::ADMIN),
        ("health-port", "server.healthPort", default_port::HEALTH),
    ];
    for (flag, path, default) in fields {
        if let Some(port) = server.number(flag) {
            builder.set_unless_default(path, port.value, default.into(), port.place);
        }
    }
}

fn frontend(server: &Proxy<'_>, tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    if let Some(socket) = server.given("uds-name") {
        let help = "towline uses its own path, also in the egress file";
        return builder.note_replaced("the socket's path", socket.place(), help);
    }
    if let Some(port) = server.number("server-port") {
        let default = default_port::FRONTEND.into();
        builder.set_unless_default("server.frontend.port", port.value, default, port.place);
    }
    match tunnel.frontends().first().and_then(|frontend| frontend.selection.address()) {
        Some((address, place)) if service_name(address.host).is_some() => {
            let help = "the API server dials towline's own Service, or a sidecar on loopback";
            builder.note_replaced(&format!("the frontend's host {}", address.host), place, help);
        }
        Some((address, place)) if !is_loopback(address.host) => {
            builder.set("server.frontend.host", address.host, place)
        }
        _ => {}
    }
}

fn service(tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    let Some(port) = tunnel.exposed_port() else { return };
    let object = &port.service.item.object;
    if tunnel.placement() == "StaticPod" {
        let help = "a static pod has no Service; keep this one, or dial the nodes";
        return builder.warn_dropped(&object.to_string(), object.place(), help);
    }
    builder.set("server.service.type", port.service.service_type(), object.place());
    let dialled = builder.get("endpoint.port").and_then(|port| port.as_i64());
    let siblings = tunnel
        .service_ports()
        .into_iter()
        .filter(|it| std::ptr::eq(it.service.item, port.service.item));
    let numbers: Vec<_> = siblings.filter_map(|it| it.port()).collect();
    if numbers.len() > 1 && dialled.is_some_and(|port| numbers.contains(&port)) {
        let others = Vec::from_iter(numbers.into_iter().filter(|port| Some(*port) != dialled));
        builder.set("server.service.extraPorts", others, object.place());
    }
    let mut annotations =
        object.at(&["metadata", "annotations"]).map(|it| it.to_json()).unwrap_or_default();
    if let Some(annotations) = annotations.as_object_mut() {
        annotations.retain(|key, _| {
            !["kubectl.kubernetes.io/", "meta.helm.sh/", "towline.dev/"]
                .iter()
                .any(|it| key.starts_with(it))
        });
    }
    if annotations.as_object().is_some_and(|it| !it.is_empty()) {
        builder.set("server.service.annotations", annotations, object.place());
    }
    let help = match tunnel.agent_routes().next() {
        Some(_) => "towline creates its own Service and TLSRoute; delete the old route",
        None => "towline creates its own Service; endpoint.host must point to it",
    };
    builder.warn_dropped(&format!("the name and the address of {object}"), object.place(), help);
}
