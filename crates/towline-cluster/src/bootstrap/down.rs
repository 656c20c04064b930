//! Removes everything that `up` created.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;
use towline_core::WithDiagnostics;
use towline_core::bootstrap::{
    FirewallAction, FirewallRule, KINDS, Kind, Record, describe, owned_by, reason_to_skip,
};
use towline_core::tunnel::TunnelInput;
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_konnectivity::Invalid;
use towline_konnectivity::tunnel::Detected;
use towline_native::NativeHost;
use towline_native::files::{folder_of, remove_leftovers, write_all};

use super::{BootstrapNode, optional_tunnel};
use crate::client::{ApiError, ApiResult, Cluster, retry};

/// Just long enough for an API server to restart, because cleaning up the node waits for this.
const UNREACHABLE_AFTER: Duration = Duration::from_secs(15);

/// The settings for removing a bootstrap tunnel.
pub struct DownRequest {
    /// The Tunnel to remove. If empty, the one on the node is removed.
    pub tunnel: TunnelInput,
    /// Where to remove it from.
    pub node: BootstrapNode,
    /// How long to wait for objects to be deleted.
    pub timeout: Duration,
    /// Whether to leave the cluster alone. After an `up` that did, this is implied unless there is a kubeconfig.
    pub files_only: bool,
}

struct Teardown<'a> {
    diagnostics: Vec<Diagnostic>,
    left: Vec<String>,
    status: &'a dyn Fn(&str),
}

impl DownRequest {
    /// Removes as much as possible, calling `status` after each step. Errors in the result list what remains.
    pub fn run(&self, status: &dyn Fn(&str)) -> Result<WithDiagnostics<FirewallAction>, Invalid> {
        let (document, name) = optional_tunnel(&self.tunnel)?;
        let record = Record::read(&NativeHost, &self.node.root, name.as_deref())?;
        let reason = document.as_ref().map(reason_to_skip).transpose()?.flatten();
        // A tunnel that was disabled after `up` must still be removed.
        if let (Some(reason), None) = (reason, &record) {
            let value = FirewallAction::Nothing(reason);
            return Ok(WithDiagnostics { value, diagnostics: Vec::new() });
        }

        // The cluster comes first: deleting may call webhooks through the tunnel, and ejecting restarts the API server.
        let mut teardown = Teardown { diagnostics: Vec::new(), left: Vec::new(), status };
        let name = record.as_ref().map(|record| record.tunnel.as_str()).or(name.as_deref());
        let selector = owned_by(name);
        let wrote_manifests =
            record.as_ref().is_some_and(|it| it.installer.manifests_dir.is_some());
        let files_only = self.files_only || wrote_manifests && self.node.kubeconfig.is_none();
        if files_only {
            let note = Diagnostic::note("any agents in the cluster were not removed")
                .with_help("to delete them, run `towline bootstrap down --kubeconfig FILE`");
            teardown.diagnostics.extend(record.as_ref().map(|_| note));
        } else if let Err(error) = self.clear_cluster(&selector, &mut teardown) {
            teardown.diagnostics.push(error);
            match &record {
                Some(record) => teardown.left.extend(record.objects.iter().cloned()),
                None => teardown.left.push(format!("any object with the label {selector}")),
            }
        }
        self.clear_node(record.as_ref(), &mut teardown);

        let of_document =
            || Some(FirewallRule::of(&document?.validate(&Detected::default()).ok()?));
        let rule = record.map(|record| record.firewall).or_else(of_document);
        let no_rule = FirewallAction::Nothing("this node has no record of a firewall rule");
        let value = rule.map_or(no_rule, FirewallAction::Close);
        Ok(WithDiagnostics { value, diagnostics: teardown.report() })
    }

    /// Fails only if the cluster is unreachable.
    fn clear_cluster(&self, selector: &str, teardown: &mut Teardown) -> Result<()> {
        let cluster = self.node.cluster()?;
        let timeout = self.timeout.min(UNREACHABLE_AFTER);
        retry(timeout, || cluster.ping()).map_err(|error| {
            Diagnostic::error(format!("cannot reach the API server at {}: {error}", cluster.url))
        })?;

        let mut deleted = Vec::new();
        for kind in KINDS.into_iter().rev() {
            let objects =
                retry(timeout, || cluster.list(kind, None, selector)).unwrap_or_else(|error| {
                    teardown.fail(&error, format!("any {} with the label {selector}", kind.name));
                    Vec::new()
                });
            for object in objects {
                match retry(timeout, || cluster.delete(kind, &object)) {
                    Ok(()) => deleted.push((kind, object)),
                    Err(error) => teardown.fail(&error, describe(kind, &object)),
                }
            }
        }
        let start = Instant::now();
        for (kind, object) in deleted {
            let remaining = self.timeout.saturating_sub(start.elapsed());
            match retry(remaining, || is_gone(&cluster, kind, &object)) {
                Ok(()) => (teardown.status)(&format!("Deleted {}", describe(kind, &object))),
                Err(error) => teardown.fail(&error, describe(kind, &object)),
            }
        }
        Ok(())
    }

    fn clear_node(&self, record: Option<&Record>, teardown: &mut Teardown) {
        let root = &self.node.root;
        let record_file = root.join(Record::PATH);
        remove_leftovers(folder_of(&record_file));
        let Some(record) = record else { return };
        let files = record.files.iter().map(|file| root.join(file));

        let restored = root.ejected(&NativeHost, record).and_then(|file| {
            write_all(file.as_slice())?;
            file.inspect(|file| (teardown.status)(&format!("Restored {}", file.path.display())));
            Ok(())
        });
        if let Err(error) = restored {
            // Keep the other files: the API server would not restart without them.
            teardown.diagnostics.push(error);
            let api_server = root.join(&record.api_server);
            teardown.left.push(format!("the tunnel in {}", api_server.display()));
            let existing = files.filter(|file| file.exists());
            teardown.left.extend(existing.map(|file| file.display().to_string()));
            return;
        }
        let failures_before = teardown.diagnostics.len();
        for file in files {
            teardown.removed(&file, fs::remove_file(&file));
            remove_leftovers(folder_of(&file));
        }
        for folder in record.folders.iter().rev().map(|folder| root.join(folder)) {
            teardown.removed(&folder, fs::remove_dir(&folder));
        }
        // Not an error if it fails: the installer's own files may be in them.
        let status = teardown.status;
        let remove_shared = || {
            for folder in record.shared_folders.iter().rev().map(|folder| root.join(folder)) {
                if fs::remove_dir(&folder).is_ok() {
                    status(&format!("Removed {}", folder.display()));
                }
            }
        };
        remove_shared();
        // The next run needs the record only for the node's files: it finds the cluster's objects by their label.
        if teardown.diagnostics.len() == failures_before {
            teardown.removed(&record_file, fs::remove_file(&record_file));
            // The record was in one of them, if the node had no /etc/kubernetes.
            remove_shared();
        }
    }
}

impl Teardown<'_> {
    fn fail(&mut self, error: &ApiError, what: String) {
        self.diagnostics.push(Diagnostic::error(format!("cannot delete {what}: {error}")));
        self.left.push(what);
    }

    fn removed(&mut self, path: &Path, result: io::Result<()>) {
        match result {
            Ok(()) => (self.status)(&format!("Removed {}", path.display())),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                self.diagnostics.push(io_error("remove", path, &error));
                self.left.push(path.display().to_string());
            }
        }
    }

    fn report(mut self) -> Vec<Diagnostic> {
        if !self.left.is_empty() {
            let error = Diagnostic::error("the bootstrap tunnel was not completely removed")
                .with_help("fix the errors above and retry");
            let notes = self.left.iter().map(|what| format!("remaining: {what}"));
            self.diagnostics.push(notes.fold(error, Diagnostic::with_note));
        }
        self.diagnostics
    }
}

fn is_gone(cluster: &Cluster, kind: Kind, object: &Value) -> ApiResult<()> {
    match cluster.get(kind, object)? {
        Some(live) if live["metadata"]["uid"] == object["metadata"]["uid"] => {
            Err(ApiError::Retryable("it was still being deleted when --timeout expired".to_owned()))
        }
        _ => Ok(()),
    }
}
