//! How towline knows its own work again. Users store all of this, so nothing here can be renamed.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use towline_manifest::{ApiServer, Container, Flag};

use crate::server::CONTAINER_NAME;

/// On the workload, where a change rolls no pod: a [`Record`].
pub(super) const RECORD: &str = "towline.dev/injected";
pub(super) const SPELLING: &str = "towline.dev/injected-spelling";
/// On the pod. The API server reads its egress file only at its start.
pub(super) const EGRESS_DIGEST: &str = "towline.dev/egress-digest";
/// On each object that `inject` added, and `eject` removes.
pub(super) const ADDED: &str = "towline.dev/added";

/// The names show what is towline's even without a record, as in a pod that kubeadm wrote anew.
const VOLUMES: [&str; 6] = [
    "towline-egress",
    "towline-frontend",
    "towline-frontend-client",
    "towline-kubeconfig",
    "towline-socket",
    "towline-tls",
];

/// What `eject` and the next `inject` cannot tell from the pod itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Record {
    pub tunnel: String,
    /// The digest of what was added to the pod. While it holds, further fields there are defaults or the user's.
    pub pod: String,
    /// The digest of the objects beside it.
    pub objects: String,
    /// The namespace of those objects, where the Tunnel names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// What was added to `supplementalGroups`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<i64>,
    /// The value that the pod's tunnel label had before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<ReplacedFlag>,
    /// The other egress selections, for an export that comes without its ConfigMaps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selections: Vec<Value>,
}

/// The egress flag that the API server had before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ReplacedFlag {
    pub path: String,
    /// The word with the value, as it was written.
    pub word: String,
}

pub(super) fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..8])
}

/// Whether a volume, or a mount, is towline's.
pub(super) fn is_own_volume(item: &Value) -> bool {
    item["name"].as_str().is_some_and(|name| VOLUMES.contains(&name))
}

pub(super) fn is_own_sidecar(container: &Value) -> bool {
    let mounts = container["volumeMounts"].as_array();
    container["name"] == CONTAINER_NAME
        && mounts.is_some_and(|mounts| mounts.iter().any(is_own_volume))
}

fn is_own_path(container: Container<'_>, path: &str) -> bool {
    container.resolve(path).is_some_and(|mounted| VOLUMES.contains(&mounted.volume_name))
}

pub(super) fn own_flag<'a>(api_server: &'a ApiServer<'_>) -> Option<&'a Flag> {
    api_server.egress_flag().filter(|flag| is_own_path(api_server.container, &flag.value))
}
