//! The parts of one tunnel, as rules see them. Any of them may be absent.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::iter::repeat;
use std::rc::Rc;

use towline_konnectivity::server::{ENDPOINT_ANNOTATION, TUNNEL_LABEL};
use towline_manifest::MountSource;

use super::{Address, ApiServer, Binding, Certificate, Completeness, Egress, File, Item};
use super::{
    Kubeconfig, Parts, Proxy, Purpose, Route, Selection, Service, ServicePort, Subject, list, text,
};

/// Bindings that are equally near to several tunnels, indexed by subject name.
pub(super) type SharedBindings<'a> = HashMap<&'a str, Vec<&'a Binding<'a>>>;

pub(crate) struct Tunnel<'a> {
    pub(crate) parts: &'a Parts<'a>,
    pub(crate) clients: Vec<Client<'a>>,
    pub(crate) server: Option<&'a Proxy<'a>>,
    /// For agents that may belong to any of several servers, all of which require the same credentials: one of them.
    pub(crate) equivalent_server: Option<&'a Proxy<'a>>,
    /// For agents that were not paired with the only nearby server: that server, and how they differ.
    pub(crate) rejected_server: Option<(&'a Proxy<'a>, Vec<&'static str>)>,
    /// Egress files near its API server that nothing reads.
    pub(crate) unused_egresses: Vec<&'a Egress<'a>>,
    /// The Services that select the server's pods.
    pub(crate) services: Vec<Service<'a>>,
    /// Services near the server that select no server at all.
    pub(crate) unmatched_services: Vec<Service<'a>>,
    /// The TLSRoutes to those Services, or with the tunnel's label.
    pub(crate) routes: Vec<Route<'a>>,
    pub(crate) agents: Vec<&'a Proxy<'a>>,
    /// The PodMonitors and ServiceMonitors that are nearest to it.
    pub(super) monitors: Vec<&'a Item>,
    /// The webhook configurations, APIServices and NetworkPolicies that are nearest to it.
    pub(crate) policies: Vec<&'a Item>,
    pub(super) bindings: Vec<&'a Binding<'a>>,
    pub(super) shared_bindings: Rc<SharedBindings<'a>>,
    /// Filled on first use, which is after grouping.
    pub(super) certificates: OnceCell<Vec<UsedCertificate>>,
}

/// An API server with its egress file. One of the two may be absent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Client<'a> {
    pub(crate) api_server: Option<&'a ApiServer<'a>>,
    pub(crate) egress: Option<&'a Egress<'a>>,
}

/// An egress selection and the server that it is meant to reach.
pub(crate) struct Frontend<'a> {
    /// The API server, if it reads the egress file.
    pub(crate) api_server: Option<&'a ApiServer<'a>>,
    pub(crate) egress: &'a Egress<'a>,
    pub(crate) selection: Selection<'a>,
    pub(crate) server: &'a Proxy<'a>,
}

/// A certificate in the input, and what it is to the tunnel.
pub(crate) struct UsedCertificate {
    /// Such as `the server's certificate`.
    pub(crate) title: &'static str,
    pub(crate) purpose: Purpose,
    pub(crate) certificate: Certificate,
}

impl<'a> Client<'a> {
    /// The object whose namespace its names are looked up in.
    pub(crate) fn item(self) -> Option<&'a Item> {
        let of_egress = self.egress.map(|egress| egress.holder.unwrap_or(egress.item));
        self.api_server.map(|api_server| api_server.item).or(of_egress)
    }

    pub(crate) fn cluster(self) -> Option<Selection<'a>> {
        self.egress?.cluster()
    }
}

impl<'a> Frontend<'a> {
    /// The Service that the egress URL names.
    pub(crate) fn service(&self, tunnel: &Tunnel<'a>) -> Option<Service<'a>> {
        let client = Client { api_server: self.api_server, egress: Some(self.egress) };
        tunnel.parts.service_at(self.selection.address()?.0.host, client.item()?)
    }
}

impl<'a> Tunnel<'a> {
    pub(super) fn new(parts: &'a Parts<'a>) -> Self {
        Self {
            parts,
            clients: Vec::new(),
            server: None,
            equivalent_server: None,
            rejected_server: None,
            unused_egresses: Vec::new(),
            services: Vec::new(),
            unmatched_services: Vec::new(),
            routes: Vec::new(),
            agents: Vec::new(),
            monitors: Vec::new(),
            policies: Vec::new(),
            bindings: Vec::new(),
            shared_bindings: Rc::default(),
            certificates: OnceCell::new(),
        }
    }

    pub(crate) fn proxies(&self) -> impl Iterator<Item = &'a Proxy<'a>> {
        self.server.into_iter().chain(self.agents.iter().copied())
    }

    pub(crate) fn api_servers(&self) -> impl Iterator<Item = &'a ApiServer<'a>> {
        self.clients.iter().filter_map(|client| client.api_server)
    }

    /// The object that represents it in messages.
    pub(crate) fn first_item(&self) -> Option<&'a Item> {
        self.proxies().map(|it| it.item).next().or_else(|| self.clients.first()?.item())
    }

    /// The name that its parts are labelled with, or otherwise that of its first part.
    pub(crate) fn name(&self) -> &'a str {
        let label = self.proxies().find_map(Proxy::tunnel_name);
        label.or_else(|| Some(self.first_item()?.object.name())).unwrap_or_default()
    }

    /// Where the server runs, as the value of a Tunnel's `server.placement`.
    pub(crate) fn placement(&self) -> &'static str {
        let Some(server) = self.server else { return "Deployment" };
        let socket = server.get("uds-name").and_then(|it| server.container.resolve(it.text));
        match socket.map(|mounted| mounted.source()) {
            _ if self.sidecar_of().is_some() => "Sidecar",
            Some(MountSource::Host(_)) => "StaticPod",
            // Only a container of the same pod can reach such a socket.
            Some(MountSource::EmptyDir) => "Sidecar",
            _ if server.item.completeness == Completeness::Patch => "Sidecar",
            _ if server.given("uds-name").is_some() || server.item.kind() == "Pod" => "StaticPod",
            _ => "Deployment",
        }
    }

    /// The API server whose pod the server is in.
    pub(crate) fn sidecar_of(&self) -> Option<&'a ApiServer<'a>> {
        let server = self.server?;
        self.api_servers().find(|api_server| api_server.shares_pod_with(server))
    }

    /// The `cluster` selection of each client, and any other that names the server's socket.
    pub(crate) fn frontends(&self) -> Vec<Frontend<'a>> {
        let Some(server) = self.server else { return Vec::new() };
        let is_meant = |selection: &&Selection<'_>| {
            let sockets = selection.socket().zip(server.get("uds-name"));
            selection.is_proxied()
                && (selection.canonical_name().as_deref() == Some("cluster")
                    || sockets.is_some_and(|((dialled, _), own)| dialled == own.text))
        };
        let mut frontends = Vec::new();
        for Client { api_server, egress } in self.clients.iter().copied() {
            let Some(egress) = egress else { continue };
            let api_server = api_server.filter(|it| it.may_read_egress_file());
            for &selection in egress.selections.iter().filter(is_meant) {
                frontends.push(Frontend { api_server, egress, selection, server });
            }
        }
        frontends
    }

    /// The ports of Services that target the server's agent port.
    pub(crate) fn service_ports(&self) -> Vec<ServicePort<'a>> {
        let Some(server) = self.server else { return Vec::new() };
        let Some(port) = server.number("agent-port") else { return Vec::new() };
        let ports = self.services.iter().flat_map(|service| service.ports());
        ports.filter(|it| it.target(server.pod()) == Some(port.value)).collect()
    }

    /// The Service port that leads to the agent port, preferably one that is exposed outside the cluster.
    pub(crate) fn exposed_port(&self) -> Option<ServicePort<'a>> {
        let ports = self.service_ports().into_iter().rev();
        ports.max_by_key(|it| it.service.service_type() != "ClusterIP")
    }

    /// The Service that an agent's host names.
    pub(crate) fn dialled_service(&self, agent: &Proxy<'_>) -> Option<Service<'a>> {
        self.parts.service_at(agent.get("proxy-server-host")?.text, agent.item)
    }

    /// Whether the agent's host is the address of a single node that the server listens on.
    pub(crate) fn dials_node(&self, agent: &Proxy<'_>) -> bool {
        let host = agent.get("proxy-server-host").map(|host| Address::parse(host.text).host);
        let is_there = |it: &ApiServer<'_>| {
            it.container().pod.uses_host_network() && it.value("advertise-address") == host
        };
        let is_on_host = self.server.is_some_and(|server| server.pod().uses_host_network());
        host.is_some() && is_on_host && self.api_servers().any(is_there)
    }

    /// What agents dial, from the annotation that towline puts on a server without a Service.
    pub(crate) fn declared_endpoint(&self) -> Option<Address<'a>> {
        self.server?.pod().annotation(ENDPOINT_ANNOTATION).map(Address::parse)
    }

    /// The user that the agent chart's bindings name as the server's.
    pub(crate) fn declared_user(&self) -> Option<&'a str> {
        let own = self
            .bindings
            .iter()
            .filter(|it| it.item.object.label(TUNNEL_LABEL) == Some(self.name()));
        let mut subjects = own.flat_map(|binding| list(binding.item.object.node(), &["subjects"]));
        text(subjects.find(|subject| text(subject, "kind") == Some("User"))?, "name")
    }

    /// The number of replicas, or otherwise the value of `--server-count`.
    pub(crate) fn server_count(&self) -> Option<i64> {
        let server = self.server?;
        let replicas = server.replicas().map(|(count, _)| count);
        replicas.or_else(|| Some(server.number("server-count")?.value))
    }

    /// The file that a flag refers to.
    pub(crate) fn file(&self, proxy: &Proxy<'a>, flag: &str) -> Option<File<'a>> {
        Some(self.parts.files.open(proxy.item, proxy.container, proxy.get(flag)?.text))
    }

    pub(crate) fn certificate(&self, proxy: &Proxy<'a>, flag: &str) -> Option<Certificate> {
        self.parts.files.certificate(proxy.item, proxy.container, proxy.get(flag)?.text)
    }

    /// Every certificate and CA bundle that a program of the tunnel reads, if it is in the input.
    pub(crate) fn certificates(&self) -> &[UsedCertificate] {
        self.certificates.get_or_init(|| self.read_certificates())
    }

    fn read_certificates(&self) -> Vec<UsedCertificate> {
        use Purpose::{Client, Server, Trust};
        let mut all = Vec::new();
        let mut add = |title, purpose, found: Option<Certificate>| {
            all.extend(found.map(|certificate| UsedCertificate { title, purpose, certificate }));
        };
        for proxy in self.proxies() {
            for (flag, title, purpose) in [
                ("cluster-cert", "the server's certificate", Server),
                ("cluster-ca-cert", "the CA that the server trusts", Trust),
                ("server-cert", "the frontend's certificate", Server),
                ("server-ca-cert", "the CA that the frontend trusts", Trust),
                ("agent-cert", "the agent's certificate", Client),
                ("ca-cert", "the CA that the agent trusts", Trust),
            ] {
                add(title, purpose, proxy.given(flag).and_then(|_| self.certificate(proxy, flag)));
            }
            let of_kubeconfig = self.kubeconfig(proxy).and_then(|it| it.certificate.clone());
            add("the kubeconfig's certificate", Client, of_kubeconfig);
        }
        for Frontend { api_server, selection, .. } in self.frontends() {
            let read = |key| {
                let (user, (path, _)) = (api_server?, selection.tls(key)?);
                self.parts.files.certificate(user.item, user.container(), path)
            };
            add("the API server's client certificate", Client, read("clientCert"));
            add("the CA that the API server trusts", Trust, read("caBundle"));
        }
        all
    }

    pub(crate) fn kubeconfig<'p>(&self, proxy: &'p Proxy<'a>) -> Option<&'p Kubeconfig> {
        proxy.kubeconfig.get_or_init(|| Kubeconfig::of(proxy, &self.parts.files)).as_ref()
    }

    /// The bindings that name a subject: the tunnel's own, then those that may be any tunnel's.
    pub(crate) fn bindings_of(&self, subject: &Subject) -> impl Iterator<Item = &'a Binding<'a>> {
        let shared = self.shared_bindings.get(subject.name()).into_iter().flatten();
        let names_it =
            move |binding: &&Binding<'_>| binding.subjects.iter().any(|it| it.may_be(subject));
        self.bindings.iter().chain(shared).copied().filter(names_it)
    }
}

/// Maps each Service to the index of the tunnel whose server it selects.
pub(super) fn tunnels_by_service(tunnels: &[Tunnel<'_>]) -> HashMap<*const Item, usize> {
    let services = tunnels.iter().zip(0..).flat_map(|(it, at)| it.services.iter().zip(repeat(at)));
    services.map(|(service, at)| (std::ptr::from_ref(service.item), at)).collect()
}
