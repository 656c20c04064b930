//! Starts the server on the node, and the agents in the cluster.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use towline_core::bootstrap::{
    FirewallAction, Installer, Ownership, Plan, describe, node_address, reason_to_skip,
};
use towline_core::pki::CaFiles;
use towline_core::tunnel::TunnelInput;
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_konnectivity::Invalid;
use towline_native::{NativeHost, files};

use super::node_path::on_node;
use super::{BootstrapNode, default_route};
use crate::client::{ApiError, ApiResult, Cluster, retry};

/// The settings for starting a bootstrap tunnel.
pub struct UpRequest {
    /// Exactly one Tunnel, with a `bootstrap` section.
    pub tunnel: TunnelInput,
    /// Where to start it.
    pub node: BootstrapNode,
    /// The node's address, if it should not be detected.
    pub node_ip: Option<String>,
    /// How long to wait for the API server.
    pub timeout: Duration,
    /// The cluster's CA, if not kubeadm's.
    pub cluster_ca: Option<CaFiles>,
    /// A folder under the node's root to write the cluster's objects to, instead of applying them.
    pub manifests_dir: Option<PathBuf>,
    /// A file under the node's root to write a KubeAPIServerConfig override to, instead of editing the API server's pod.
    pub config_override: Option<PathBuf>,
}

/// Reported while an [`UpRequest`] runs, which can take minutes.
pub enum UpEvent {
    /// A step has started or finished.
    Status(String),
    /// A warning or a note.
    Diagnostic(Diagnostic),
    /// Reported once, before waiting for the API server, so that the installer can open the port meanwhile.
    Firewall(FirewallAction),
}

impl UpRequest {
    /// Writes the node's files. Unless those include the agents' objects, waits for the API server and applies them.
    pub fn run(&self, report: &dyn Fn(UpEvent) -> Result<()>) -> Result<(), Invalid> {
        let document = self.tunnel.document(&NativeHost)?;
        if let Some(reason) = reason_to_skip(&document)? {
            return Ok(report(UpEvent::Firewall(FirewallAction::Nothing(reason)))?);
        }
        let address =
            node_address(self.node_ip.as_deref(), &document, default_route::source_address)?;
        let (root, ca) = (&self.node.root, self.cluster_ca.as_ref());
        let plan = Plan::new(&NativeHost, root, &document, address, ca, &self.installer()?)?;
        let cluster = self.manifests_dir.is_none().then(|| self.node.cluster()).transpose()?;
        plan.diagnostics.iter().cloned().map(UpEvent::Diagnostic).try_for_each(report)?;
        for file in &plan.files {
            files::write_all(std::slice::from_ref(file))?;
            report(UpEvent::Status(format!("Wrote {}", file.path.display())))?;
        }
        for path in &plan.obsolete {
            fs::remove_file(path).map_err(|error| io_error("remove", path, &error))?;
            report(UpEvent::Status(format!("Removed {}", path.display())))?;
        }
        report(UpEvent::Firewall(FirewallAction::Open(plan.record.firewall.clone())))?;
        let Some(cluster) = cluster else { return Ok(()) };

        report(UpEvent::Status(format!("Waiting for the API server at {}", cluster.url)))?;
        let mut events = Vec::new();
        let applied = retry(self.timeout, || {
            events.clear();
            cluster.ping().and_then(|()| apply_all(&cluster, &plan, &mut events))
        });
        events.into_iter().try_for_each(report)?;
        Ok(applied.map_err(|error| self.gave_up(&cluster, &error))?)
    }

    fn installer(&self) -> Result<Installer> {
        if let Some(file) = self.manifests_dir.as_ref().filter(|path| path.is_file()) {
            return Err(Diagnostic::error(format!(
                "--manifests-dir {} is not a folder",
                file.display()
            )));
        }
        let convert = |flag, path: &Option<PathBuf>| {
            path.as_deref().map(|path| on_node(&self.node.root, flag, path)).transpose()
        };
        Ok(Installer {
            manifests_dir: convert("--manifests-dir", &self.manifests_dir)?,
            config_override: convert("--config-override", &self.config_override)?,
        })
    }

    fn gave_up(&self, cluster: &Cluster, error: &ApiError) -> Diagnostic {
        let (url, timeout) = (&cluster.url, self.timeout);
        let is_timeout = matches!(error, ApiError::Retryable(_));
        let waited = if is_timeout { format!(" within {timeout:?}") } else { String::new() };
        Diagnostic::error(format!("cannot start the agents through {url}{waited}: {error}"))
            .with_note("the node's files are in place")
            .with_help("fix the error and retry, or undo the changes with `towline bootstrap down`")
    }
}

/// Checks all objects for conflicts before applying any.
fn apply_all(cluster: &Cluster, plan: &Plan, events: &mut Vec<UpEvent>) -> ApiResult<()> {
    let mut own = Vec::new();
    for entry @ (kind, object) in &plan.objects {
        let live = cluster.get(*kind, object)?;
        match Ownership::of(*kind, object, live.as_ref()) {
            Ownership::Ours => own.push(entry),
            Ownership::Shared(note) => events.push(UpEvent::Diagnostic(note)),
            Ownership::Terminating(cause) => return Err(ApiError::Retryable(cause)),
            Ownership::Conflict(cause) => return Err(ApiError::Rejected(cause)),
        }
    }
    for (kind, object) in own {
        cluster.apply(*kind, object)?;
        events.push(UpEvent::Status(format!("Applied {}", describe(*kind, object))));
    }
    Ok(())
}
