//! The JSON Schema of a Tunnel, which both editors and [`super::validate`] use.

use std::sync::LazyLock;

use serde_json::{Value, json};
use towline_manifest::schema::{
    boolean, fields, list_of, object, pattern, requiring, string, string_enum, with,
};

use super::read::DERIVED_VALUES;
use super::{API_VERSION, default_port};
use crate::release::LISTEN_PORTS;
use crate::{Release, agent};

/// With `endpoint.host`, the most host names that every version of TLSRoute accepts.
const MAX_ALIASES: u8 = 15;
/// Gateway API's own limit.
const MAX_PARENT_REFS: u8 = 32;
const MAX_VOLUMES: u8 = 100;

/// The JSON Schema of a Tunnel, with the chart's values under `spec.agent`.
pub fn json_schema() -> &'static Value {
    static SCHEMA: LazyLock<Value> = LazyLock::new(document);
    &SCHEMA
}

fn document() -> Value {
    let name = pattern(
        "^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$",
        "at most 40 lower-case letters, digits and hyphens, as it becomes part of a Service's name",
    );
    let any_map = || json!({"type": "object"});
    let metadata = object([
        ("name", "Names the chart and the server's objects: konnectivity-NAME.", name),
        ("namespace", "Not used. See server.namespace and agent.namespace.", string()),
        ("labels", "Not used. See agent.labels.", any_map()),
        ("annotations", "For other tools, such as kustomize. See agent.annotations.", any_map()),
    ]);
    let header = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Tunnel",
        "description": "Both ends of a Konnectivity tunnel, for towline.",
        "required": ["apiVersion", "kind", "spec"],
    });
    let fields = object([
        ("apiVersion", "The version of this format.", string_enum(&[API_VERSION])),
        ("kind", "Always Tunnel.", string_enum(&["Tunnel"])),
        ("metadata", "The Tunnel's name. Default: `default`.", requiring(&["name"], metadata)),
        ("spec", "The settings of the tunnel.", requiring(&["kubernetesVersion"], spec())),
    ]);
    with(header, fields)
}

#[rustfmt::skip]
fn spec() -> Value {
    let releases: Vec<String> = Release::supported().rev().map(|release| release.to_string()).collect();
    let endpoint = object([
        ("host", "A host name, IPv4 address or IPv6 address. Required, except with bootstrap.", string()),
        ("port", "The port. With a NodePort Service, the node port.", with_default(shared("port"), default_port::ENDPOINT)),
        ("aliases", "Other names and addresses for the server's certificate and route, such as the one that agents dialled before.", list_of(string(), MAX_ALIASES)),
    ]);
    let certificates = object([
        ("issuer", "What creates the certificates: `towline pki`, or cert-manager.", choice(&["Towline", "CertManager"])),
        ("serverCA", "The CA of the certificate that the server presents to agents. Default: Cluster, but Tunnel with MutualTLS or CertManager.", string_enum(&["Cluster", "Tunnel"])),
    ]);
    let monitoring = object([
        ("enabled", "Adds a PodMonitor and a PrometheusRule to each end. Needs the Prometheus operator's CRDs.", with_default(boolean(), false)),
        ("labels", "The labels by which Prometheus selects them.", shared("labels")),
        ("interval", "How often to scrape. Default: Prometheus' own interval.", shared("interval")),
    ]);
    let bootstrap = object([
        ("enabled", "If false, nothing is built or started.", with_default(boolean(), true)),
        ("singleNode", "If true, nothing is started, because a single-node cluster needs no tunnel.", with_default(boolean(), false)),
        ("ipFamily", "Which of the node's addresses to detect.", choice(&["IPv4", "IPv6"])),
    ]);
    object([
        ("kubernetesVersion", "The cluster's version, 1.18 or later, such as \"1.34\" or v1.34.3. For `inject`, auto detects it from the API server's image.", json!({"type": ["string", "number"], "examples": ["1.34"]})),
        ("version", "The proxy release of both ends. Default: the newest for that Kubernetes version.", with(string(), json!({"examples": releases}))),
        ("endpoint", "The address that agents dial.", endpoint),
        ("protocol", "The protocol between the API server and the server.", choice(&["GRPC", "HTTPConnect"])),
        ("transport", "How the API server reaches the server: a Unix socket, or TCP with mutual TLS, which needs HTTPConnect.", choice(&["UDS", "TCP"])),
        ("agentAuth", "How agents authenticate.", choice(&["Token", "MutualTLS"])),
        ("certificates", "Who signs the tunnel's certificates.", certificates),
        ("monitoring", "Metrics and alerts for both ends.", monitoring),
        ("routing", "Which agent carries a connection: any agent, or preferably the one on the target node.", choice(&["Any", "NodeFirst"])),
        ("keepalive", "How often an idle connection is pinged; 30s or more.", with_default(string(), "60s")),
        ("imageRegistry", "Replaces the registry of both upstream images.", shared("registry")),
        ("server", "The Konnectivity server, which runs next to the API server.", server()),
        ("agent", "Values of the konnectivity-agent chart.", agent_values()),
        ("bootstrap", "If present, this is a temporary tunnel for `towline bootstrap`.", bootstrap),
    ])
}

#[rustfmt::skip]
fn server() -> Value {
    let listen_port = || with(shared("port"), json!({"minimum": LISTEN_PORTS.start(), "maximum": LISTEN_PORTS.end()}));
    let number = || json!({"type": "integer", "minimum": 1, "maximum": 1000});
    let count = with(pattern("^[Ll][Ee][Aa][Ss][Ee][Ss]$", "a number, or Leases"), with(number(), json!({"type": ["integer", "string"], "examples": [3, "Leases"]})));
    let folder = pattern(r"^(/\.*[-A-Za-z0-9_][-A-Za-z0-9_.]*)+/?$", "an absolute path of ASCII letters, digits and -_. without . or .. as a segment");
    let url = pattern(r"^https://([-A-Za-z0-9.]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[!-~]*)?$", "a URL such as https://localhost:6443");
    let list = || json!({"type": "array", "items": string()});
    let image = agent::schema().pointer("/properties/image/pattern").and_then(Value::as_str).unwrap_or_default();
    let frontend = object([
        ("host", "The host that the API server dials. Default: the frontend's Service for a Deployment, otherwise 127.0.0.1.", string()),
        ("port", "The port that the API server dials.", with_default(listen_port(), default_port::FRONTEND)),
    ]);
    let service = object([
        ("type", "The type of the Service. Default: LoadBalancer, but ClusterIP with a gateway.", string_enum(&["LoadBalancer", "NodePort", "ClusterIP"])),
        ("annotations", "The Service's annotations, such as those that set a load balancer's address.", shared("annotations")),
        ("extraPorts", "Other ports that lead to the server, such as the one that agents dialled before.", list_of(shared("port"), MAX_ALIASES)),
    ]);
    let secrets = object([
        ("tls", "The certificate presented to agents. Default: konnectivity-NAME-tls.", shared("objectName")),
        ("kubeconfig", "The server's kubeconfig. Default: konnectivity-NAME-kubeconfig.", shared("objectName")),
        ("kubeconfigKey", "The kubeconfig's key in that Secret.", with_default(pattern("^[-._A-Za-z0-9]{1,253}$", "a key of letters, digits and -_."), "kubeconfig")),
        ("frontend", "The certificate presented to the API server over TCP. Default: konnectivity-NAME-frontend.", shared("objectName")),
        ("frontendClient", "The API server's client certificate over TCP. Default: konnectivity-NAME-frontend-client.", shared("objectName")),
    ]);
    object([
        ("placement", "Where the server runs. Deployment needs TCP.", choice(&["Sidecar", "StaticPod", "Deployment"])),
        ("count", "The number of servers, or Leases to have agents count them. Default: 1, but `inject` uses the API server's replicas.", count),
        ("port", "The port on which the server listens for agents. Default: endpoint.port if that is from 1024 to 49151, otherwise 8132.", listen_port()),
        ("adminPort", "The loopback port for profiling and metrics.", with_default(listen_port(), default_port::ADMIN)),
        ("healthPort", "The port of the liveness probe.", with_default(listen_port(), default_port::HEALTH)),
        ("namespace", "The namespace of the server's objects. Default: kube-system for a static pod, otherwise wherever they are applied.", shared("namespace")),
        ("replicas", "The number of server pods in a Deployment. Default: the count, or 2 with Leases.", number()),
        ("nativeSidecar", "Makes a sidecar start before the API server and stop after it. The cluster that runs the pod must be 1.29 or later.", with_default(boolean(), false)),
        ("hostDir", "The folder on the host for a static pod's files. Default: /etc/kubernetes/konnectivity. With a Deployment, setting it means that the API server is a static pod.", folder),
        ("apiServerURL", "The API server's URL in the server's kubeconfig. Default: https://localhost:6443, or https://kubernetes.default.svc for a Deployment.", url),
        ("frontend", "For TCP: where the API server reaches the server.", frontend),
        ("service", "The Service that agents reach the server through.", service),
        ("gateway", "Exposes that Service through a Gateway, with a TLSRoute for endpoint.host.", gateway()),
        ("secrets", "The names of the Secrets, as `towline pki` writes them.", secrets),
        ("image", "A full image reference that replaces the upstream image.", pattern(image, "an image reference such as registry.example.com/proxy:v1")),
        ("imagePullSecrets", "For a Deployment: Secrets for a private registry, as in [{name: mirror}].", json!({"type": "array", "items": agent::schema()["properties"]["imagePullSecrets"]["items"]})),
        ("command", "The program in the image. Default: [/proxy-server].", list()),
        ("resources", "Merged over requests of 10m and 10Mi and limits of 2 and 200Mi; null removes one.", shared("resources")),
        ("securityContext", "Merged over a hardened default; null removes a field.", shared("securityContext")),
        ("extraArgs", "Additional flags, validated against the proxy release.", list()),
        ("extraVolumes", "Additional volumes for the server's pod.", list_of(volume(), MAX_VOLUMES)),
        ("extraVolumeMounts", "Where the server mounts those volumes.", list_of(mount(), MAX_VOLUMES)),
    ])
}

#[rustfmt::skip]
fn gateway() -> Value {
    let parent = fields(&["name"], vec![
        ("name", shared("objectName")), ("namespace", shared("namespace")), ("sectionName", shared("objectName")),
        ("port", shared("port")), ("group", string()), ("kind", string()),
    ]);
    requiring(&["parentRefs"], object([
        ("parentRefs", "The Gateways, as in [{name: edge, namespace: gateways}]. Each needs a TLS listener in Passthrough mode.", list_of(parent, MAX_PARENT_REFS)),
        ("version", "The version of the TLSRoute. Gateway API has v1 from its release 1.5.", choice(&["v1", "v1alpha3", "v1alpha2"])),
    ]))
}

#[rustfmt::skip]
fn volume() -> Value {
    // An integer would be read as a decimal even with a leading zero, as a port is.
    let mode = || json!({"type": "number", "minimum": 0, "maximum": 0o777});
    let name = || shared("objectName");
    let items = || list_of(fields(&["key", "path"], vec![("key", string()), ("path", string()), ("mode", mode())]), MAX_VOLUMES);
    let projection = || fields(&["name"], vec![("name", name()), ("items", items()), ("optional", boolean())]);
    let files = |key| fields(&[key], vec![(key, name()), ("items", items()), ("optional", boolean()), ("defaultMode", mode())]);
    let seconds = agent::schema()["properties"]["token"]["properties"]["expirationSeconds"].clone();
    let token = fields(&["path"], vec![("path", string()), ("audience", string()), ("expirationSeconds", seconds)]);
    let sources = fields(&[], vec![("configMap", projection()), ("secret", projection()), ("serviceAccountToken", token)]);
    let host_types = ["Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice"];
    fields(&["name"], vec![
        ("name", shared("namespace")),
        ("configMap", files("name")),
        ("csi", fields(&["driver"], vec![
            ("driver", string()), ("readOnly", boolean()), ("fsType", string()),
            ("volumeAttributes", json!({"type": "object", "additionalProperties": string()})),
            ("nodePublishSecretRef", fields(&["name"], vec![("name", name())])),
        ])),
        ("emptyDir", fields(&[], vec![("medium", string()), ("sizeLimit", shared("quantities")["additionalProperties"].take())])),
        ("hostPath", fields(&["path"], vec![("path", absolute_path()), ("type", string_enum(&host_types))])),
        ("persistentVolumeClaim", fields(&["claimName"], vec![("claimName", name()), ("readOnly", boolean())])),
        ("projected", fields(&["sources"], vec![("sources", list_of(sources, MAX_VOLUMES)), ("defaultMode", mode())])),
        ("secret", files("secretName")),
    ])
}

#[rustfmt::skip]
fn mount() -> Value {
    fields(&["name", "mountPath"], vec![("name", string()), ("mountPath", absolute_path()), ("subPath", string()), ("readOnly", boolean())])
}

/// The chart's schema as an overlay: nothing in a map with defaults is required, and each default is shown.
fn agent_values() -> Value {
    fn overlay(schema: &mut Value, defaults: &Value) {
        let Some(keywords) = schema.as_object_mut() else { return };
        let Some(defaults) = defaults.as_object() else {
            keywords.extend((!defaults.is_null()).then(|| ("default".into(), defaults.clone())));
            return;
        };
        keywords.shift_remove("required");
        for (name, default) in defaults {
            if let Some(field) = schema.pointer_mut(&format!("/properties/{name}")) {
                overlay(field, default);
            }
        }
    }
    let mut schema = agent::schema().clone();
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|name, _| !["$schema", "title", "definitions"].contains(&name.as_str()));
    }
    overlay(&mut schema, agent::defaults());
    for (path, field) in DERIVED_VALUES {
        let pointer = format!("/properties/{}", path.join("/properties/"));
        if let Some(Value::Object(keywords)) = schema.pointer_mut(&pointer) {
            keywords.shift_remove("default");
            keywords.insert("description".into(), format!("Derived from {field}.").into());
        }
    }
    schema
}

fn absolute_path() -> Value {
    pattern("^/", "an absolute path")
}

fn with_default(schema: Value, default: impl Into<Value>) -> Value {
    with(schema, json!({"default": default.into()}))
}

/// Returns a definition from the chart's schema.
fn shared(name: &str) -> Value {
    agent::schema()["definitions"][name].clone()
}

/// An enum whose default is its first value.
fn choice(choices: &[&str]) -> Value {
    with_default(string_enum(choices), choices.first().copied())
}
