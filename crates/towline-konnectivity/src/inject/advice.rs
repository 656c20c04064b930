//! Where a Tunnel and an API server do not fit together.

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Place, Result};
use towline_manifest::{Container, Draft, Object, Role};
use towline_yaml::Node;

use super::record::{RECORD, Record, is_own_sidecar, is_own_volume};
use super::{Injection, may_share_namespace};
use crate::Server;
use crate::tunnel::{Count, Credential, Frontend, Placement};

const DEFAULT_SECURE_PORT: i64 = 6443;

impl Injection<'_> {
    pub(super) fn advice(&self) -> Result<Vec<Diagnostic>> {
        self.refuse_second_use()?;
        let found =
            [self.placement()?, self.namespace()?, self.version(), self.count(), self.address()];
        Ok(found.into_iter().flatten().collect())
    }

    /// Two API servers would share the tunnel's Service, and each get the other's agents.
    fn refuse_second_use(&self) -> Result<()> {
        let has_it = |object: &&Object| {
            let record = object
                .annotation(RECORD)
                .and_then(|text| serde_json::from_str::<Record>(text).ok());
            record.is_some_and(|record| record.tunnel == self.tunnel.name())
                && *object != self.workload()
                && !object.is_made_by_workload()
                && may_share_namespace(object.namespace(), self.workload().namespace())
        };
        let other = self
            .objects()
            .find(has_it)
            .filter(|_| self.tunnel.server.placement.host_dir().is_none());
        other.map_or(Ok(()), |other| {
            Err(Diagnostic::error(format!(
                "the tunnel {} is in {other} already",
                self.tunnel.name()
            ))
            .at(other.place(), "in the same namespace")
            .with_help("give each API server a Tunnel with a name of its own"))
        })
    }

    fn placement(&self) -> Result<Option<Diagnostic>> {
        let pod = self.api_server.container.pod;
        let has_only_host_paths = !pod.volumes().is_empty()
            && pod.volumes().iter().all(|it| {
                it.entry("hostPath").or(it.entry("emptyDir")).is_some()
                    || is_own_volume(&it.to_json())
            });
        let is_static = pod.path.is_empty() && pod.uses_host_network() && has_only_host_paths;
        let fix = match &self.tunnel.server.placement {
            Placement::Sidecar { .. } if is_static => "use --set server.placement=StaticPod",
            Placement::Deployment { host_dir: None, .. } if is_static => {
                "set `server.hostDir` to a folder on its host"
            }
            Placement::StaticPod { .. } if !pod.path.is_empty() => {
                let warning =
                    Diagnostic::warning("the server is a static pod, but the API server is not")
                        .at(
                            self.workload().place(),
                            "this can run only on hosts that have the server's files",
                        );
                return Ok(Some(warning.with_help("use --set server.placement=Sidecar")));
            }
            _ => return Ok(None),
        };
        self.unready(
            "this looks like a static pod, which cannot mount the tunnel's ConfigMap and Secrets"
                .into(),
            fix,
        )
        .map(Some)
    }

    fn namespace(&self) -> Result<Option<Diagnostic>> {
        let (settings, workload) = (&self.tunnel.server, self.workload());
        let Some((wanted, own)) =
            settings.namespace.as_deref().zip(workload.at(&["metadata", "namespace"]))
        else {
            return Ok(None);
        };
        if may_share_namespace(Some(wanted), workload.namespace())
            || settings.placement.host_dir().is_some()
        {
            return Ok(None);
        }
        let message = format!("server.namespace is {wanted}, but the API server is in another");
        if matches!(settings.placement, Placement::Sidecar { .. }) {
            let error = Diagnostic::error(message)
                .at(&own.place, "a sidecar's Secrets and Service must be here");
            return Err(error.with_help("remove `server.namespace`, or set it to this"));
        }
        let warning = Diagnostic::warning(message)
            .at(&own.place, "it mounts the frontend's client Secret from here");
        Ok(Some(warning.with_help("apply that Secret to this namespace too")))
    }

    fn version(&self) -> Option<Diagnostic> {
        let (_, minor) = self
            .api_server
            .version()
            .filter(|(_, minor)| *minor != self.tunnel.kubernetes.minor)?;
        let message = format!(
            "the API server runs Kubernetes 1.{minor}, but the Tunnel is for {}",
            self.tunnel.kubernetes
        );
        let warning = Diagnostic::warning(message)
            .at(&self.api_server.container.node.get("image")?.place, "");
        Some(warning.with_help("correct `kubernetesVersion`, or take it from this image with --set kubernetesVersion=auto"))
    }

    fn count(&self) -> Option<Diagnostic> {
        let (settings, workload) = (&self.tunnel.server, self.workload());
        if settings.count != Count::PerApiServer
            || !matches!(settings.placement, Placement::Sidecar { .. })
        {
            return None;
        }
        let scales_it = |object: &&Object| {
            object.text(&["spec", "scaleTargetRef", "name"]) == Some(workload.name())
                && may_share_namespace(object.namespace(), workload.namespace())
        };
        let cause = self
            .objects()
            .find(scales_it)
            .or((workload.kind() == "DaemonSet").then_some(workload))?;
        let warning =
            Diagnostic::warning("the number of API servers changes, but the server count is fixed")
                .at(cause.place(), "an API server beyond the count may get no agent");
        Some(warning.with_help("use --set server.count=Leases"))
    }

    /// Whether the server's kubeconfig, which dials loopback by default, finds the API server there.
    fn address(&self) -> Option<Diagnostic> {
        let url = &self.tunnel.server.api_server_url;
        let dialled: i64 =
            url.strip_prefix("https://localhost:")?.trim_end_matches('/').parse().ok()?;
        let (port, place) = self.secure_port()?;
        let bound = self.api_server.invocation.flag("bind-address").filter(|flag| {
            let address =
                flag.known_value().and_then(|value| value.parse::<std::net::IpAddr>().ok());
            address.is_some_and(|address| !address.is_loopback() && !address.is_unspecified())
        });
        if port == dialled && bound.is_none()
            || !self.tunnel.credentials().contains(&Credential::Kubeconfig)
        {
            return None;
        }
        let host = bound.map_or("localhost".to_owned(), |flag| {
            if flag.value.contains(':') { format!("[{}]", flag.value) } else { flag.value.clone() }
        });
        let warning = Diagnostic::warning(format!(
            "the server's kubeconfig dials {url}, where the API server does not listen"
        ))
        .at(bound.map_or(place, |flag| flag.value_place()), "so no agent could be let in");
        Some(warning.with_help(format!(
            "set `server.apiServerURL: https://{host}:{port}`, and run `towline pki` again"
        )))
    }

    fn secure_port(&self) -> Option<(i64, &Place)> {
        match self.api_server.invocation.flag("secure-port") {
            Some(flag) => Some((flag.known_value()?.parse().ok()?, flag.value_place())),
            None => Some((DEFAULT_SECURE_PORT, self.workload().place())),
        }
    }

    /// Refuses ports and mount paths that the pod, as it now is in `draft`, already uses.
    pub(super) fn refuse_clashes(&self, server: &Server<'_>, draft: &Draft<'_>) -> Result<()> {
        let container = self.api_server.container;
        let mounts =
            draft.get(&container.path_to("volumeMounts")).as_array().map_or(&[][..], Vec::as_slice);
        for wanted in server.api_server_additions().mounts {
            let is_there = |mount: &&Value| {
                mount["mountPath"].as_str().map(|path| path.trim_end_matches('/'))
                    == Some(&wanted.mount_path)
            };
            if mounts.iter().find(is_there).is_some_and(|mount| !is_own_volume(mount)) {
                let mount = container
                    .resolve(&wanted.mount_path)
                    .map_or(self.workload().place(), |it| &it.mount.place);
                return Err(Diagnostic::error(format!(
                    "the tunnel needs {} in the API server's container",
                    wanted.mount_path
                ))
                .at(mount, "this is mounted there")
                .with_help("mount it somewhere else"));
            }
        }
        let taken = self.ports_in_use(draft);
        for (field, port) in self.server_ports() {
            if let Some((_, place)) = taken.iter().find(|(used, _)| *used == i64::from(port)) {
                return Err(Diagnostic::error(format!(
                    "the server's port {port} is taken in {}",
                    self.workload()
                ))
                .at(place, "it is used here")
                .with_help(format!("set `{field}` to a free port")));
            }
        }
        Ok(())
    }

    fn server_ports(&self) -> Vec<(&'static str, u16)> {
        let settings = &self.tunnel.server;
        let mut ports = vec![
            ("server.port", settings.port),
            ("server.adminPort", settings.admin_port),
            ("server.healthPort", settings.health_port),
        ];
        if let Frontend::Tcp(frontend) = &self.tunnel.frontend {
            ports.push(("server.frontend.port", frontend.port));
        }
        ports
    }

    /// The ports of the pod in the network that the server will share with it.
    fn ports_in_use(&self, draft: &Draft<'_>) -> Vec<(i64, &Place)> {
        let pod = self.api_server.container.pod;
        let shares_network = match self.tunnel.server.placement {
            Placement::Sidecar { .. } => true,
            Placement::StaticPod { .. } => pod.uses_host_network(),
            Placement::Deployment { .. } => return Vec::new(),
        };
        let stays = |container: &Container<'_>| {
            let now = draft.get(&self.in_pod(&["spec", container.field, container.name()]));
            container.role() != Role::Init && !now.is_null() && !is_own_sidecar(now)
        };
        let numbers = pod
            .containers()
            .filter(stays)
            .flat_map(|container| declared_ports(container, shares_network));
        let declared = numbers.filter_map(|node| Some((node.as_i64()?, &node.place)));
        declared.chain(self.secure_port().filter(|_| shares_network)).collect()
    }
}

fn declared_ports(container: Container<'_>, shares_network: bool) -> Vec<&Node> {
    let is_tcp =
        |port: &&Node| port.get("protocol").is_none_or(|protocol| protocol.as_str() == Some("TCP"));
    let key = if shares_network { "containerPort" } else { "hostPort" };
    let listed = container.ports().iter().filter(is_tcp).filter_map(|port| port.get(key));
    let probes =
        ["livenessProbe", "readinessProbe", "startupProbe"].into_iter().filter(|_| shares_network);
    let probed = probes.flat_map(|probe| {
        ["httpGet", "tcpSocket", "grpc"].map(|how| container.node.at(&[probe, how, "port"]))
    });
    listed.chain(probed.flatten()).collect()
}
