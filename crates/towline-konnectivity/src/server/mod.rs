//! The server's end: its only definition, for all three placements.

mod container;
mod egress;
mod files;
mod objects;
mod volumes;

use std::collections::BTreeMap;

pub use egress::EGRESS_FILE;
pub use files::{KUBEADM_FILE, Purpose, STATIC_POD_FILE, STATIC_POD_FOLDER, ServerFile};
use k8s_openapi::api::core::v1::{Container, Volume, VolumeMount};
use towline_manifest::{EGRESS_FLAG, Program};
pub use volumes::MAX_SOCKET_PATH;
pub(crate) use volumes::socket_in;

use crate::Tunnel;
use crate::tunnel::{Count, Frontend, Placement};

/// The label by which the server's Services find its pods. Its value is the Tunnel's name.
pub const TUNNEL_LABEL: &str = "towline.dev/tunnel";

/// On a static pod, which has no Service to show it: the `host:port` that agents dial.
pub const ENDPOINT_ANNOTATION: &str = "towline.dev/endpoint";

/// The name of the server's container, and of its static pod.
pub(crate) const CONTAINER_NAME: &str = "konnectivity-server";

/// How a server is recognised in anyone's manifests.
pub const PROXY_SERVER: Program = Program {
    names: &["proxy-server", "konnectivity-server"],
    images: &["proxy-server", "konnectivity-server", "apiserver-network-proxy-server"],
};

/// Builds the server's end of a [`Tunnel`]. No builder can fail or panic.
///
/// What a placement does not have, such as the Service of a static pod, is `None`.
#[derive(Clone, Debug)]
pub struct Server<'a> {
    tunnel: &'a Tunnel,
    api_servers: u32,
    namespace: Option<String>,
}

/// All that the API server's pod needs. Add it in one edit: with a part missing, the API server does not start.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ApiServerAdditions {
    /// For the API server's container: `--egress-selector-config-file=PATH`.
    pub flag: String,
    /// For the API server's container.
    pub mounts: Vec<VolumeMount>,
    /// For the pod: those of the API server and of the sidecar.
    pub volumes: Vec<Volume>,
    /// For the pod's `containers`: the server, as a plain sidecar.
    pub container: Option<Container>,
    /// For the pod's `initContainers`: the server, as a native sidecar.
    pub init_container: Option<Container>,
    /// For the pod, so that the agents' Service finds the sidecar.
    pub labels: BTreeMap<String, String>,
    /// The socket's group. Among the pod's `supplementalGroups`, it lets an API server of any user open the socket.
    pub socket_group: Option<i64>,
}

impl<'a> Server<'a> {
    /// The server of a tunnel with one API server.
    pub fn new(tunnel: &'a Tunnel) -> Self {
        Self { tunnel, api_servers: 1, namespace: tunnel.server.namespace.clone() }
    }

    /// Says how many API servers there are. That is the server count, unless the Tunnel gives one.
    #[must_use]
    pub fn with_api_servers(self, replicas: u32) -> Self {
        Self { api_servers: replicas.max(1), ..self }
    }

    /// Puts the objects into a namespace, unless the Tunnel names one.
    #[must_use]
    pub fn with_default_namespace(self, namespace: &str) -> Self {
        Self { namespace: self.namespace.or_else(|| Some(namespace.to_owned())), ..self }
    }

    /// The number of servers that agents are told of; `None` if they count leases.
    pub fn count(&self) -> Option<u32> {
        match self.tunnel.server.count {
            Count::PerApiServer => Some(self.api_servers),
            Count::Fixed(count) => Some(count.into()),
            Count::Leases => None,
        }
    }

    /// What to add to the API server's pod.
    pub fn api_server_additions(&self) -> ApiServerAdditions {
        let placement = &self.tunnel.server.placement;
        let is_sidecar = matches!(placement, Placement::Sidecar { .. });
        let is_native = matches!(placement, Placement::Sidecar { is_native: true, .. });
        let has_socket = matches!(self.tunnel.frontend, Frontend::Socket(_));
        let (mut volumes, mounts) = self.api_server_volumes();
        if is_sidecar {
            let own = self.volumes().into_iter().filter(|volume| !volumes.contains(volume));
            volumes.extend(own.collect::<Vec<_>>());
        }
        ApiServerAdditions {
            flag: format!("--{EGRESS_FLAG}={}", self.egress_path()),
            mounts,
            volumes,
            container: (is_sidecar && !is_native).then(|| self.container()),
            init_container: is_native.then(|| self.container()),
            labels: if is_sidecar { self.selector() } else { BTreeMap::new() },
            socket_group: self.tunnel.server.security_context.run_as_group.filter(|_| has_socket),
        }
    }

    fn selector(&self) -> BTreeMap<String, String> {
        BTreeMap::from([(TUNNEL_LABEL.to_owned(), self.tunnel.name.clone())])
    }
}
