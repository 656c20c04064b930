//! Settings common to the server and agent containers: image, resources, flags and files.

use serde_json::Value;
use towline_konnectivity::release::{self, Feature, REGISTRY, Release, parse_bool};
use towline_konnectivity::server::TUNNEL_LABEL;
use towline_konnectivity::tunnel::controlling_field;
use towline_manifest::{Embedding, MountSource};
use towline_yaml::{Data, Node};

use super::TunnelBuilder;
use crate::model::{Proxy, is_placeholder, number};

/// Where the upstream images used to be. These get no new releases.
const FORMER_REGISTRIES: [&str; 4] = [
    "k8s.gcr.io",
    "us.gcr.io/k8s-artifacts-prod",
    "eu.gcr.io/k8s-artifacts-prod",
    "asia.gcr.io/k8s-artifacts-prod",
];

/// Flags that refer to a file or identify one instance, and so cannot be copied unchanged.
const NON_PORTABLE_FLAGS: [&str; 5] =
    ["log-file", "log-dir", "kubeconfig", "server-id", "agent-id"];

/// Flags that towline sets itself, with no Tunnel field for them.
const FIXED_FLAGS: [&str; 3] = ["lease-namespace", "lease-label", "server-bind-address"];

/// Fields that are read elsewhere, or that the API server fills in.
const CONTAINER_FIELDS: [&str; 10] = [
    "name",
    "image",
    "imagePullPolicy",
    "command",
    "args",
    "ports",
    "resources",
    "volumeMounts",
    "terminationMessagePath",
    "terminationMessagePolicy",
];

const NUMBERS: [&str; 6] =
    ["maxSkew", "minDomains", "port", "replicas", "tolerationSeconds", "weight"];

pub(super) fn read(proxy: &Proxy<'_>, builder: &mut TunnelBuilder) {
    image(proxy, builder);
    resources(proxy, builder);
    flags(proxy, builder);
    let others =
        other_fields(proxy.container.node, &CONTAINER_FIELDS).filter(|key| *key != "restartPolicy");
    let others: Vec<_> = others.collect();
    if !others.is_empty() {
        let what = format!("the {}'s {}", proxy.role(), others.join(", "));
        builder.note_replaced(&what, proxy.place(), "towline generates its own");
    }
}

/// The keys of a map that are not in `known` and have a non-empty value.
pub(super) fn other_fields<'a>(map: &'a Node, known: &[&str]) -> impl Iterator<Item = &'a str> {
    let entries = map.entries().iter().filter(|entry| !is_empty(&entry.value));
    entries.map(|entry| &*entry.key).filter(|key| !known.contains(key))
}

/// Converts a value to JSON, turning quoted numbers and booleans into their intended type.
pub(crate) fn typed(key: &str, node: &Node) -> Value {
    let is_text = matches!(key, "labels" | "annotations" | "nodeSelector" | "matchLabels");
    match &node.data {
        Data::List(..) => node.items().iter().map(|item| typed("", item)).collect(),
        Data::Map(..) if !is_text => {
            node.entries().iter().map(|it| (it.key.clone(), typed(&it.key, &it.value))).collect()
        }
        _ if NUMBERS.contains(&key) => number(node).map_or_else(|| node.to_json(), Value::from),
        _ => {
            let boolean = node.as_str().filter(|_| key == "hostNetwork").and_then(parse_bool);
            boolean.map_or_else(|| node.to_json(), Value::from)
        }
    }
}

pub(super) fn is_empty(node: &Node) -> bool {
    node.is_null() || matches!(node.place.text(), "{}" | "[]")
}

fn image(proxy: &Proxy<'_>, builder: &mut TunnelBuilder) {
    let (role, place) = (proxy.role(), proxy.image_place());
    let Some(image) = proxy.container.image() else { return };
    let Some(written) = proxy.container.node.get("image").and_then(Node::as_str) else { return };
    if is_placeholder(written) {
        let help =
            format!("the upstream image is used, unless you set {role}.image and {role}.command");
        let what = format!("the {role}'s image, which is a placeholder");
        return builder.warn_dropped(&what, place, &help);
    }
    let registry =
        image.repository.strip_suffix(&format!("/kas-network-proxy/{}", proxy.program.name()));
    let is_plain = image.digest.is_none()
        && proxy.release.is_some_and(|it| image.tag == Some(&it.to_string()));
    let chosen = builder.get("imageRegistry").and_then(Value::as_str);
    // The server is read first, and then decides for both.
    let is_free = proxy.is_server() || builder.get("server.placement").is_none();
    match registry.filter(|_| is_plain) {
        Some(registry) if registry == chosen.unwrap_or(REGISTRY) => {}
        Some(former) if FORMER_REGISTRIES.contains(&former) => {
            let what = format!("the registry {former}");
            builder.note_replaced(&what, place, &format!("the images are now in {REGISTRY}"));
        }
        Some(registry) if is_free => builder.set("imageRegistry", registry, place),
        _ => builder.set(&format!("{role}.image"), written, place),
    }
    let program =
        proxy.invocation.program.as_ref().filter(|word| word.position.embedding == Embedding::Item);
    if let Some(word) = program.filter(|word| word.text != format!("/{}", proxy.program.name())) {
        builder.set(&format!("{role}.command"), vec![word.text.clone()], &word.place);
    }
}

fn resources(proxy: &Proxy<'_>, builder: &mut TunnelBuilder) {
    let Some(node) = proxy.container.node.get("resources").filter(|it| !it.entries().is_empty())
    else {
        let what = format!("the {}'s unset resource requests", proxy.role());
        return builder.note_replaced(&what, proxy.place(), "towline sets small requests");
    };
    // These are merged over towline's defaults, which only null removes.
    let mut resources = node.to_json();
    let merged: &[&str] = if proxy.is_server() { &["requests", "limits"] } else { &["requests"] };
    for section in merged {
        if let Some(Value::Object(amounts)) =
            resources.as_object_mut().map(|it| it.entry(*section).or_insert(Value::Null))
        {
            for name in ["cpu", "memory"] {
                amounts.entry(name).or_insert(Value::Null);
            }
        }
    }
    builder.set(&format!("{}.resources", proxy.role()), resources, &node.place);
}

fn flags(proxy: &Proxy<'_>, builder: &mut TunnelBuilder) {
    let (role, release) = (proxy.role(), proxy.release.unwrap_or(Release::NEWEST));
    for flag in &proxy.invocation.flags {
        let name = &*flag.name;
        let known = release::Flag::named(proxy.program, name);
        let accumulates =
            known.is_some_and(|it| matches!(it.kind, release::Kind::List | release::Kind::Ciphers));
        if !accumulates && !proxy.given(name).is_some_and(|last| std::ptr::eq(last, flag)) {
            continue;
        }
        let value =
            if accumulates { flag.known_value() } else { proxy.get(name).map(|it| it.text) };
        let is_default = known.is_some_and(|known| value == Some(known.default(release)));
        let is_for_monitor = proxy.is_server()
            && (name, value) == ("admin-bind-address", Some("0.0.0.0"))
            && builder.get("monitoring.enabled").is_some()
            && !release.has(Feature::ServerMetricsOnHealthPort);
        // Our chart sets this itself. Kamaji does not, so elsewhere it is kept.
        let is_from_chart = (name, value) == ("sync-forever", Some("true"))
            && proxy.item.object.label(TUNNEL_LABEL).is_some();
        let is_decided = is_for_monitor
            || is_from_chart
            || controlling_field(proxy.program, name).is_some() && !FIXED_FLAGS.contains(&name);
        match value {
            _ if is_default || is_decided => {}
            Some(_) if name == "logtostderr" || name == "log-file-max-size" => {
                let what = format!("--{name}");
                builder.note_replaced(&what, flag.place(), "logs go to standard error");
            }
            Some(value) if !NON_PORTABLE_FLAGS.contains(&name) && !FIXED_FLAGS.contains(&name) => {
                let path = format!("{role}.extraArgs");
                builder.push(&path, format!("--{name}={value}"), flag.place());
            }
            _ => {
                let what = format!("the {role}'s --{name}");
                builder.warn_dropped(&what, flag.place(), "it is left at its default");
            }
        }
    }
}

/// Carries over the Secret that some flags' files come from, if it has them under the keys that towline mounts.
pub(super) fn secret(
    proxy: &Proxy<'_>,
    files: &[(&str, &str)],
    path: Option<&str>,
    builder: &mut TunnelBuilder,
) {
    let Some(first) = files.iter().find_map(|(flag, _)| proxy.given(flag)) else { return };
    let given: Vec<_> = files.iter().filter(|(flag, _)| proxy.given(flag).is_some()).collect();
    let mut names = given.iter().map(|(flag, wanted)| {
        match proxy.container.resolve(proxy.get(flag)?.text)?.source() {
            MountSource::Secret { name, key } if key == *wanted => Some(name),
            _ => None,
        }
    });
    let name = names.next().flatten().filter(|name| names.all(|other| other == Some(name)));
    match name.zip(path) {
        Some((name, path)) => builder.set(path, name, first.place()),
        None => {
            let flags: Vec<_> = given.iter().map(|(flag, _)| format!("--{flag}")).collect();
            let what = format!("the files of {}", flags.join(", "));
            builder.note_replaced(&what, first.place(), "`towline pki` generates new ones");
        }
    }
}
