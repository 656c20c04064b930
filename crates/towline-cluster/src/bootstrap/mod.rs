//! Starts, stops and inspects the temporary tunnel on a bootstrap node.

mod default_route;
mod down;
mod gather;
mod node_path;
mod up;

use std::path::PathBuf;

pub use down::DownRequest;
pub(crate) use gather::tail;
pub use gather::{GatherRequest, GatherResult};
use towline_core::bootstrap::Root;
use towline_core::tunnel::TunnelInput;
use towline_diagnostic::Result;
use towline_konnectivity::Invalid;
use towline_konnectivity::tunnel::TunnelDocument;
use towline_native::NativeHost;
pub use up::{UpEvent, UpRequest};

use crate::client::Cluster;
use crate::connection::{Connection, not_configured, unusable};

/// The bootstrap node, and the cluster that it is creating.
pub struct BootstrapNode {
    /// The node's file system.
    pub root: Root,
    /// An administrator's kubeconfig for the cluster, if not the default one.
    pub kubeconfig: Option<PathBuf>,
}

impl BootstrapNode {
    /// Reads the kubeconfig, but does not connect yet. An installer's pod may run in another cluster, so that is never used.
    fn cluster(&self) -> Result<Cluster> {
        let help = "pass an administrator's kubeconfig for the new cluster as --kubeconfig";
        let connection =
            Connection { kubeconfig: self.kubeconfig.clone(), ..Connection::default() };
        let config = connection.explicit_config("").and_then(|it| it.ok_or_else(not_configured));
        let cluster = config.and_then(|config| Cluster::from_config(config).map_err(unusable));
        cluster.map_err(|error| error.with_help(help))
    }
}

/// Returns the Tunnel, if one is given, and the name of the tunnel to work on.
///
/// After `up` both are optional, because the node's record and the cluster's labels identify what it created.
fn optional_tunnel(
    input: &TunnelInput,
) -> Result<(Option<TunnelDocument>, Option<String>), Invalid> {
    if input.files.is_empty() && input.overrides.set.is_empty() {
        return Ok((None, input.overrides.name.clone()));
    }
    let document = input.document(&NativeHost)?;
    let name = document.name();
    Ok((Some(document), Some(name)))
}
