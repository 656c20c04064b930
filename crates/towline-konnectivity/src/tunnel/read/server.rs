//! The `server` section, and how the API server reaches it.

use std::ops::RangeInclusive;

use towline_diagnostic::Diagnostic;

use super::{Field, Reader};
use crate::Release;
use crate::release::{Feature, Program};
use crate::server::{MAX_SOCKET_PATH, STATIC_POD_FOLDER, socket_in};
use crate::tunnel::{
    Address, AgentAuth, Count, Credential, Endpoint, Frontend, KUBECONFIG, Placement, Protocol,
    ServerSettings, ServiceKind, ServiceSettings, default_port, frontend_service_name,
};

const HOST_DIR: &str = "/etc/kubernetes/konnectivity";
const NODE_PORTS: RangeInclusive<u16> = 30000..=32767;

/// The fields that apply only to some placements.
const PLACEMENT_FIELDS: [(&str, &[&str]); 7] = [
    ("server.gateway", &["Sidecar", "Deployment"]),
    ("server.imagePullSecrets", &["Deployment"]),
    ("server.replicas", &["Deployment"]),
    ("server.nativeSidecar", &["Sidecar"]),
    ("server.hostDir", &["StaticPod", "Deployment"]),
    ("server.service", &["Sidecar", "Deployment"]),
    ("server.secrets", &["Sidecar", "Deployment"]),
];

impl Reader<'_> {
    pub(super) fn server(&mut self, endpoint: &Endpoint) -> (Frontend, ServerSettings) {
        let section = self.spec.at("server");
        let (placement, count) = self.placement(endpoint);
        let is_static = matches!(placement, Placement::StaticPod { .. });
        let namespace = section.at("namespace").text();
        let frontend = self.frontend(&placement, namespace.as_deref());
        let upstream = self.release.unwrap_or(Release::NEWEST);
        let command: Vec<String> = section.at("command").items().filter_map(|i| i.text()).collect();
        self.check_image_tag(&section.at("image"));
        let settings = ServerSettings {
            port: section.at("port").number().unwrap_or(default_port::for_agents(endpoint.port)),
            admin_port: section.at("adminPort").number().unwrap_or(default_port::ADMIN),
            health_port: section.at("healthPort").number().unwrap_or(default_port::HEALTH),
            namespace: namespace.or_else(|| is_static.then(|| "kube-system".to_owned())),
            api_server_url: self.api_server_url(&placement, count),
            secrets: secrets(&section.at("secrets")),
            kubeconfig_key: section
                .at("secrets.kubeconfigKey")
                .text()
                .filter(|it| it != KUBECONFIG),
            gateway: self.gateway(),
            image: (section.at("image").text())
                .unwrap_or_else(|| upstream.image(Program::Server, &self.registry())),
            command: if command.is_empty() { vec!["/proxy-server".to_owned()] } else { command },
            pull_secrets: (section.at("imagePullSecrets").items())
                .filter_map(|item| item.at("name").text())
                .collect(),
            resources: self.server_resources(),
            security_context: self.server_security_context(is_static),
            extra_args: self.extra_args(&section.at("extraArgs"), Program::Server),
            extra_volumes: self.extra_volumes(&placement),
            extra_mounts: self.extra_mounts(&placement),
            placement,
            count,
        };
        self.check_ports(&settings, &frontend, endpoint);
        (frontend, settings)
    }

    fn placement(&mut self, endpoint: &Endpoint) -> (Placement, Count) {
        let field = self.spec.at("server.placement");
        let default = if self.is_bootstrap() { "StaticPod" } else { "Sidecar" };
        let name = field.text().unwrap_or_else(|| default.to_owned());
        if field.is_absent() || field.node().is_some() {
            self.check_placement_fields(&name);
        }
        if self.is_bootstrap() && name != "StaticPod" {
            let warning = Diagnostic::warning("`towline bootstrap` can start only a static pod")
                .at(field.place(), "a bootstrap node has no cluster yet to run this");
            self.report(warning.with_help("use `placement: StaticPod`, or remove `bootstrap`"));
        }
        let (count, host_dir) = (self.count(), self.host_dir());
        match name.as_str() {
            "StaticPod" => {
                (Placement::StaticPod { host_dir: host_dir.unwrap_or(HOST_DIR.into()) }, count)
            }
            "Deployment" => {
                let replicas = self.replicas(count);
                let count = if count == Count::Leases { count } else { Count::Fixed(replicas) };
                let service = self.service(endpoint);
                (Placement::Deployment { replicas, service, host_dir }, count)
            }
            _ => {
                let is_native = self.spec.at("server.nativeSidecar").is_true();
                (Placement::Sidecar { is_native, service: self.service(endpoint) }, count)
            }
        }
    }

    fn check_placement_fields(&mut self, placement: &str) {
        for (path, placements) in PLACEMENT_FIELDS {
            let field = self.spec.at(path);
            let is_set = field.node().is_some_and(|node| node.as_bool() != Some(false));
            if is_set && !placements.contains(&placement) {
                let message = format!("{path} does not apply to the placement {placement}");
                let fix =
                    format!("remove it, or set `server.placement` to {}", placements.join(" or "));
                self.reject(&field, &message, "", &fix);
            }
        }
    }

    fn count(&mut self) -> Count {
        let field = self.spec.at("server.count");
        if let Some(count) = field.number() {
            return Count::Fixed(count);
        }
        if field.node().is_none() {
            return Count::PerApiServer;
        }
        if self.agent_auth() == AgentAuth::Token {
            self.require(&field, "leases", |release| release.has(Feature::Leases));
        } else {
            let has = |release: Release| release.has(Feature::KubeconfigWithoutTokens);
            self.require(&field, "leases with MutualTLS", has);
        }
        Count::Leases
    }

    fn replicas(&mut self, count: Count) -> u16 {
        let field = self.spec.at("server.replicas");
        match (field.number(), count) {
            (Some(replicas), Count::Fixed(count)) if replicas != count => {
                let error = Diagnostic::error("server.count must equal server.replicas")
                    .at(self.spec.at("server.count").place(), "agents look for this many servers")
                    .at(field.place(), "this many run");
                self.report(error.with_help("set only one of the two, or use `count: Leases`"));
                replicas
            }
            (Some(replicas), _) | (None, Count::Fixed(replicas)) => replicas,
            (None, Count::Leases) => 2,
            (None, Count::PerApiServer) => 1,
        }
    }

    fn host_dir(&mut self) -> Option<String> {
        let field = self.spec.at("server.hostDir");
        let folder = field.text()?.trim_end_matches('/').to_owned();
        let excess = socket_in(&folder).len().saturating_sub(MAX_SOCKET_PATH);
        if excess > 0 {
            let cause = format!("a socket's path is limited to {MAX_SOCKET_PATH} bytes");
            let fix = format!("shorten it by {excess} characters");
            self.reject(&field, "server.hostDir is too long", &cause, &fix);
        }
        if format!("{folder}/").starts_with(&format!("{STATIC_POD_FOLDER}/")) {
            let fix = format!("use another folder, such as {HOST_DIR}");
            self.reject(&field, "server.hostDir is the kubelet's folder of static pods", "", &fix);
        }
        Some(folder)
    }

    fn service(&mut self, endpoint: &Endpoint) -> ServiceSettings {
        let section = self.spec.at("server.service");
        let kind = match section.at("type").text().as_deref() {
            Some("NodePort") => ServiceKind::NodePort,
            Some("ClusterIP") => ServiceKind::ClusterIp,
            None if self.spec.at("server.gateway").is_set() => ServiceKind::ClusterIp,
            _ => ServiceKind::LoadBalancer,
        };
        let port = self.spec.at("endpoint.port");
        let is_known = port.is_absent() || port.node().is_some();
        if kind == ServiceKind::NodePort && is_known && !NODE_PORTS.contains(&endpoint.port) {
            let error = Diagnostic::error(format!("{} cannot be a node port", endpoint.port))
                .at(port.place(), "node ports are from 30000 to 32767")
                .at(section.at("type").place(), "with this, agents dial the node port");
            self.report(error.with_help("set `endpoint.port` to a free one, such as 30132"));
        }
        let mut extra_ports = Vec::new();
        for field in section.at("extraPorts").items() {
            let Some(port) = field.number() else { continue };
            if kind == ServiceKind::NodePort && !NODE_PORTS.contains(&port) {
                let message = format!("{port} cannot be a node port");
                self.reject(&field, &message, "node ports are from 30000 to 32767", "remove it");
            }
            if port != endpoint.port && !extra_ports.contains(&port) {
                extra_ports.push(port);
            }
        }
        ServiceSettings { kind, annotations: section.at("annotations").strings(), extra_ports }
    }

    fn frontend(&mut self, placement: &Placement, namespace: Option<&str>) -> Frontend {
        let [protocol, transport, section] =
            ["protocol", "transport", "server.frontend"].map(|path| self.spec.at(path));
        let is_deployment = matches!(placement, Placement::Deployment { .. });
        if transport.is_or_defaults_to("UDS") && is_deployment {
            let message = "a server in a separate Deployment needs TCP";
            let cause = "it shares no socket with the API server";
            let fix = "add `transport: TCP` and `protocol: HTTPConnect`";
            self.reject(&self.spec.at("server.placement"), message, cause, fix);
        } else if transport.is_or_defaults_to("UDS") && section.is_set() {
            let fix = "remove it, or use `transport: TCP`";
            self.reject(&section, "server.frontend does not apply to a socket", "", fix);
        }
        if !transport.is("TCP") {
            let is_http = protocol.is("HTTPConnect");
            return Frontend::Socket(if is_http { Protocol::HttpConnect } else { Protocol::Grpc });
        }
        if protocol.is_or_defaults_to("GRPC") {
            let field = if protocol.is_set() { &protocol } else { &transport };
            let cause = "kube-apiserver speaks gRPC only on a Unix socket";
            let fix = "use `protocol: HTTPConnect`, or `transport: UDS`";
            self.reject(field, "GRPC cannot be used over TCP", cause, fix);
        }
        let service = frontend_service_name(&self.name);
        let host = self.address(&section.at("host")).unwrap_or_else(|| match namespace {
            _ if !is_deployment => Address::LOOPBACK,
            Some(namespace) => Address::Name(format!("{service}.{namespace}.svc")),
            None => Address::Name(service),
        });
        if is_deployment && placement.host_dir().is_some() && section.at("host").is_absent() {
            let cause = "with this, the API server is a static pod, which has no cluster DNS";
            let fix = "set it to an address at which the host reaches the frontend's Service";
            let host_dir = self.spec.at("server.hostDir");
            self.reject(&host_dir, "server.frontend.host is required", cause, fix);
        }
        let port = section.at("port").number().unwrap_or(default_port::FRONTEND);
        Frontend::Tcp(Endpoint { host, port })
    }

    fn api_server_url(&mut self, placement: &Placement, count: Count) -> String {
        if let Some(url) = self.spec.at("server.apiServerURL").text() {
            return url;
        }
        if !matches!(placement, Placement::Deployment { .. }) {
            return "https://localhost:6443".to_owned();
        }
        let url = "https://kubernetes.default.svc";
        if self.agent_auth() == AgentAuth::Token || count == Count::Leases {
            let place = self.spec.at("server.placement").place();
            let note = Diagnostic::note(format!("the server will dial the API server at {url}"))
                .at(place, "this is correct only in the agents' own cluster");
            self.report(note.with_help("for a hosted control plane, set `server.apiServerURL`"));
        }
        url.to_owned()
    }
}

fn secrets(section: &Field<'_>) -> Vec<(Credential, String)> {
    [
        (Credential::Server, "tls"),
        (Credential::Kubeconfig, "kubeconfig"),
        (Credential::Frontend, "frontend"),
        (Credential::FrontendClient, "frontendClient"),
    ]
    .into_iter()
    .filter_map(|(credential, name)| Some((credential, section.at(name).text()?)))
    .collect()
}
