//! Reads the objects and files of both ends.

use std::collections::BTreeSet;

use towline_core::bootstrap::{Kind, Root, pods_of};
use towline_core::{Host, input};
use towline_diagnostic::{DiagnosticId, Source};
use towline_konnectivity::Server;
use towline_konnectivity::server::TUNNEL_LABEL;
use towline_manifest::{Manifests, Object};
use towline_native::NativeHost;
use towline_tunnel_check::status::{Agents, Component, Components, Reference};

use super::Collector;
use super::pods::{self, Pod};
use super::reader::Reader;
use crate::client::{GetError, PODS};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";

const DAEMON_SETS: Kind = Kind::new("apps/v1", "DaemonSet", "daemonsets");
const DEPLOYMENTS: Kind = Kind::new("apps/v1", "Deployment", "deployments");
const STATEFUL_SETS: Kind = Kind::new("apps/v1", "StatefulSet", "statefulsets");
const SERVICES: Kind = Kind::new("v1", "Service", "services");
const SECRETS: Kind = Kind::new("v1", "Secret", "secrets");
const CONFIG_MAPS: Kind = Kind::new("v1", "ConfigMap", "configmaps");
const SERVICE_ACCOUNTS: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts");
const CLUSTER_RBAC: [Kind; 2] = [
    Kind::new(RBAC, "ClusterRole", "clusterroles"),
    Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings"),
];
const NAMESPACE_RBAC: [Kind; 2] =
    [Kind::new(RBAC, "Role", "roles"), Kind::new(RBAC, "RoleBinding", "rolebindings")];
const WEBHOOKS: [Kind; 2] = [
    Kind::new(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
    Kind::new(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
];
/// The versions that a cluster may serve.
const TLS_ROUTES: [Kind; 3] = [
    Kind::new("gateway.networking.k8s.io/v1", "TLSRoute", "tlsroutes"),
    Kind::new("gateway.networking.k8s.io/v1alpha3", "TLSRoute", "tlsroutes"),
    Kind::new("gateway.networking.k8s.io/v1alpha2", "TLSRoute", "tlsroutes"),
];

/// The workloads of one end, and their pods.
#[derive(Default)]
pub(super) struct End {
    pub(super) components: Vec<Component>,
    /// `None` if they could not be listed.
    pub(super) pods: Option<Vec<Pod>>,
    /// The pods of a hosted control plane.
    pub(super) api_servers: Vec<Pod>,
}

fn list_all(
    reader: &Reader,
    kinds: &[Kind],
    namespace: Option<&str>,
) -> Result<Vec<Manifests>, GetError> {
    let lists = kinds.iter().map(|kind| reader.list(*kind, namespace, &[]));
    Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
}

fn keep_files_of<'a>(
    files: &mut Vec<Manifests>,
    components: impl Iterator<Item = &'a Component> + Clone,
) {
    files.retain(|file| components.clone().any(|it| it.object.is_in(file)));
}

fn wanted_pods(workload: &Object) -> usize {
    let count =
        workload.at(&["status", "desiredNumberScheduled"]).or(workload.at(&["spec", "replicas"]));
    count.and_then(|it| usize::try_from(it.as_i64()?).ok()).unwrap_or_default()
}

impl Collector<'_> {
    pub(super) fn read_agents(&mut self, reader: &Reader) -> End {
        let namespace = &*self.tunnel.agent().namespace;
        let workloads = list_all(reader, &[DAEMON_SETS, DEPLOYMENTS], Some(namespace));
        let Some(mut files) = self.attempt("the agents", workloads) else { return End::default() };
        let components = Components::find(&files, self.tunnel.name()).agents;
        keep_files_of(&mut files, components.iter());
        self.read_references(&mut files, Some(reader), None);
        self.read_cluster_ca(reader, namespace);
        let account =
            components.first().and_then(|it| it.object.pod()).map(|pod| pod.service_account());
        files.extend(self.attempt("RBAC", self.rbac(reader, account)).into_iter().flatten());
        files.extend(
            self.attempt("webhooks", list_all(reader, &WEBHOOKS, None)).into_iter().flatten(),
        );
        self.seen.manifests.append(&mut files);

        let pods = self.attempt("the agents' pods", self.pods_of(reader, &components));
        self.seen.agents = pods.as_ref().map(|pods| Agents {
            wanted: pods.len().max(components.iter().map(|it| wanted_pods(&it.object)).sum()),
            running: pods.iter().filter(|pod| pod.is_running).count(),
            ready: pods.iter().filter(|pod| pod.is_ready).count(),
            sampled: Vec::new(),
        });
        End { components, pods, api_servers: Vec::new() }
    }

    fn read_cluster_ca(&mut self, reader: &Reader, namespace: &str) {
        let found = self
            .attempt("the cluster's CA", reader.get(CONFIG_MAPS, namespace, "kube-root-ca.crt"));
        let name = format!("{}/{namespace}/configmap/kube-root-ca.crt", reader.name);
        let bundle =
            found.flatten().and_then(|it| Some(Source::new(name, it["data"]["ca.crt"].as_str()?)));
        self.seen.environment.cluster_ca = bundle;
    }

    /// Returns all of it or nothing, because with a part missing `check` would report missing permissions.
    fn rbac(&self, reader: &Reader, account: Option<&str>) -> Result<Vec<Manifests>, GetError> {
        let mut files = list_all(reader, &CLUSTER_RBAC, None)?;
        let leases = &self.tunnel.agent_values()["leases"];
        if leases["enabled"] == true {
            files.extend(list_all(reader, &NAMESPACE_RBAC, leases["namespace"].as_str())?);
        }
        let account =
            account.map(|name| reader.get(SERVICE_ACCOUNTS, &self.tunnel.agent().namespace, name));
        files.extend(account.transpose()?.flatten().map(|it| reader.manifests(it)));
        Ok(files)
    }

    fn pods_of(&self, reader: &Reader, components: &[Component]) -> Result<Vec<Pod>, GetError> {
        let mut found = Vec::new();
        for component in components {
            let of_static_pod = || format!("{TUNNEL_LABEL}={}", self.tunnel.name());
            let labels = pods_of(&component.object.node().to_json()).unwrap_or_else(of_static_pod);
            found.extend(pods::list(reader, component, &labels)?);
        }
        Ok(found)
    }

    /// Reads the server's end from a namespace, and from this host if `root` has the tunnel's folder.
    pub(super) fn read_servers(
        &mut self,
        reader: Option<&Reader>,
        namespace: &str,
        root: Option<&Root>,
    ) -> End {
        let mut files = Vec::new();
        if let Some(root) = root {
            let pods = root.static_pods(&NativeHost).map_err(|error| error.message().to_owned());
            for (path, file) in self.attempt("this host's static pods", pods).into_iter().flatten()
            {
                files.extend(self.attempt(&path, file.map_err(|error| error.message().to_owned())));
            }
        }
        let live = reader.filter(|_| !self.is_static() || root.is_none()).map(|reader| match self
            .is_static()
        {
            true => self.mirror_pods(reader, namespace),
            false => list_all(reader, &[DEPLOYMENTS, STATEFUL_SETS], Some(namespace)),
        });
        let live = live.and_then(|listed| self.attempt("the server", listed));
        let is_listed = live.is_some() || self.is_static() && !files.is_empty();
        files.extend(live.into_iter().flatten());
        let Components { servers, mut api_servers, .. } =
            Components::find(&files, self.tunnel.name());
        keep_files_of(&mut files, servers.iter().chain(&api_servers));
        self.read_references(&mut files, reader, root);
        self.seen.manifests.append(&mut files);

        let mut end = End { components: servers, ..End::default() };
        let Some(reader) = reader.filter(|_| is_listed) else { return end };
        if !self.is_static() && !end.components.is_empty() {
            self.read_exposure(reader, namespace);
        }
        end.pods = self.attempt("the servers' pods", self.pods_of(reader, &end.components));
        api_servers.retain(|it| it.object.kind() != "Pod");
        let pods = self.attempt("the API servers' pods", self.pods_of(reader, &api_servers));
        End { api_servers: pods.unwrap_or_default(), ..end }
    }

    /// The copies that a kubelet makes of the static pods of one control plane host.
    fn mirror_pods(&self, reader: &Reader, namespace: &str) -> Result<Vec<Manifests>, GetError> {
        let labels = format!("{TUNNEL_LABEL}={}", self.tunnel.name());
        let mut servers =
            reader.list_as(PODS, Some(namespace), &[("labelSelector", &labels)], |pod| {
                (pod["metadata"]["ownerReferences"][0]["kind"] == "Node").then_some(pod)
            })?;
        let Some(server) = servers.pop() else { return Ok(Vec::new()) };
        let node =
            format!("spec.nodeName={}", server["spec"]["nodeName"].as_str().unwrap_or_default());
        let filter = [("labelSelector", "component=kube-apiserver"), ("fieldSelector", &node)];
        let mut files = reader.list(PODS, Some("kube-system"), &filter)?;
        files.push(reader.manifests(server));
        Ok(files)
    }

    fn read_exposure(&mut self, reader: &Reader, namespace: &str) {
        let mut lists = TLS_ROUTES.iter().map(|kind| reader.list(*kind, Some(namespace), &[]));
        let routes = lists.find(|list| !matches!(list, Err(GetError::Status(404, _))));
        let routes = match routes.transpose() {
            Ok(routes) => routes.unwrap_or_default(),
            // Without the route, the Service would seem to be on the wrong port.
            Err(error) if Server::new(self.tunnel).tls_route().is_some() => {
                return self.skip("the server's Service and route", error);
            }
            Err(_) => Vec::new(),
        };
        let services =
            self.attempt("the server's Service", reader.list(SERVICES, Some(namespace), &[]));
        self.seen.manifests.extend(services.into_iter().flatten().chain(routes));
    }

    /// Adds the Secrets, ConfigMaps and host files that the manifests need, and then those that these need.
    fn read_references(
        &mut self,
        files: &mut Vec<Manifests>,
        reader: Option<&Reader>,
        root: Option<&Root>,
    ) {
        let mut tried = BTreeSet::new();
        while let Some(reference) =
            Reference::unresolved(files).into_iter().find(|it| !tried.contains(it))
        {
            match (&reference, reader, root) {
                (Reference::Secret(namespace, name), Some(reader), _) => {
                    files.extend(self.read_object(reader, SECRETS, namespace, name));
                }
                (Reference::ConfigMap(namespace, name), Some(reader), _) => {
                    files.extend(self.read_object(reader, CONFIG_MAPS, namespace, name));
                }
                (Reference::HostEgress(path), _, Some(root)) => {
                    files.extend(self.read_host_file(root, path).as_ref().map(Manifests::read));
                }
                (Reference::HostFile(path), _, Some(root)) => {
                    let file = self.read_host_file(root, path);
                    self.seen.environment.host_files.extend(file);
                }
                (Reference::HostEgress(_) | Reference::HostFile(_), ..) => {
                    self.skip(
                        "files on the nodes",
                        "run this on a control plane host, or pass --root",
                    );
                }
                (_, None, _) => {
                    self.skip("Secrets and ConfigMaps", "their cluster could not be read")
                }
            }
            tried.insert(reference);
        }
    }

    fn read_object(
        &mut self,
        reader: &Reader,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Option<Manifests> {
        let title = format!("the {} {namespace}/{name}", kind.name);
        match self.attempt(&title, reader.get(kind, namespace, name))? {
            Some(object) => return Some(reader.manifests(object)),
            None if kind == SECRETS => {
                self.seen.environment.absent_secrets.get_or_insert_default().push(name.to_owned())
            }
            None => self.seen.missing_files.push(title),
        }
        None
    }

    fn read_host_file(&mut self, root: &Root, path: &str) -> Option<Source> {
        let local = root.join(path);
        let bytes = NativeHost.read(&local, towline_core::inspect::MAX_HOST_FILE_BYTES);
        match bytes.and_then(|bytes| Source::decode(input::name(&local), bytes)) {
            Ok(file) => return Some(file),
            Err(error) if error.id() == DiagnosticId::NotFound => {
                self.seen.missing_files.push(input::name(&local))
            }
            Err(error) => self.skip(path, error.message()),
        }
        None
    }
}
