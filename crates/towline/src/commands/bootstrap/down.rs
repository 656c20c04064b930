use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use towline_core::Response;
use towline_core::bootstrap::{
    Action, KINDS, Kind, Record, Rule, describe, owned_by, reason_to_skip,
};
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_konnectivity::Invalid;
use towline_konnectivity::tunnel::Known;

use super::cluster::{Answer, Cluster, Failure, retry};
use super::{OptionalTunnel, Sides};
use crate::files::{folder_of, remove_leftovers, write_all};
use crate::host::NativeHost;
use crate::terminal;

/// Long enough for an API server that is restarting, since the node's files wait meanwhile.
const UNREACHABLE_AFTER: Duration = Duration::from_secs(15);

/// Take out all that `up` made and nothing else, and print the firewall rule to close
///
/// What is gone already is fine. After any other failure it tries the rest, lists what is left, and exits with 1.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline bootstrap down --kubeconfig admin.conf
  towline bootstrap down bootstrap.yaml --root /host --format json")]
pub(super) struct Args {
    #[command(flatten)]
    tunnel: OptionalTunnel,
    #[command(flatten)]
    sides: Sides,
    /// How long to wait until the namespace is gone
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = super::timeout)]
    timeout: Duration,
}

#[derive(Default)]
struct Teardown {
    errors: Vec<Diagnostic>,
    left: Vec<String>,
}

impl Args {
    pub(super) fn run(self) -> Result<Response, Invalid> {
        let draft = self.tunnel.draft()?;
        let name = self.tunnel.name(draft.as_ref());
        let record = Record::read(&NativeHost, &self.sides.root, name.as_deref())?;
        // A tunnel that was switched off after `up` must still go.
        if let (Some(reason), None) =
            (draft.as_ref().map(reason_to_skip).transpose()?.flatten(), &record)
        {
            return Ok(Response::output(self.sides.show(Action::Nothing(reason))));
        }

        // The cluster comes first: deleting may call webhooks through the tunnel, and ejecting restarts the API server.
        let mut teardown = Teardown::default();
        let selector = owned_by(
            record.as_ref().map(|record| &record.tunnel).or(name.as_ref()).map(String::as_str),
        );
        if let Err(error) = self.clear_cluster(&selector, &mut teardown) {
            teardown.errors.push(error);
            let known = record.as_ref().map(|record| record.objects.iter().cloned().collect());
            teardown.left.extend(
                known.unwrap_or_else(|| vec![format!("any object with the label {selector}")]),
            );
        }
        self.clear_node(record.as_ref(), &mut teardown);

        let of_draft = || Some(Rule::of(&draft?.finish(&Known::default()).ok()?));
        let rule = record.map(|record| record.firewall).or_else(of_draft);
        let action = rule
            .as_ref()
            .map_or(Action::Nothing("this node has no record of a firewall rule"), Action::Close);
        Ok(Response { diagnostics: teardown.report(), ..Response::output(self.sides.show(action)) })
    }

    /// An error means that nothing could be tried.
    fn clear_cluster(&self, selector: &str, teardown: &mut Teardown) -> Result<()> {
        let cluster = Cluster::new(self.sides.kubeconfig.as_deref())?;
        let patience = self.timeout.min(UNREACHABLE_AFTER);
        retry(patience, || cluster.ping()).map_err(|failure| {
            Diagnostic::error(format!("cannot reach the API server at {}: {failure}", cluster.url))
        })?;

        let mut deleted = Vec::new();
        for kind in KINDS.into_iter().rev() {
            let objects =
                retry(patience, || cluster.list(kind, None, selector)).unwrap_or_else(|failure| {
                    teardown.fail(&failure, format!("any {} with the label {selector}", kind.name));
                    Vec::new()
                });
            for object in objects {
                match retry(patience, || cluster.delete(kind, &object)) {
                    Ok(()) => deleted.push((kind, object)),
                    Err(failure) => teardown.fail(&failure, describe(kind, &object)),
                }
            }
        }
        let start = std::time::Instant::now();
        for (kind, object) in deleted {
            match retry(self.timeout.saturating_sub(start.elapsed()), || {
                is_gone(&cluster, kind, &object)
            }) {
                Ok(()) => terminal::inform(&format!("Deleted {}", describe(kind, &object))),
                Err(failure) => teardown.fail(&failure, describe(kind, &object)),
            }
        }
        Ok(())
    }

    fn clear_node(&self, record: Option<&Record>, teardown: &mut Teardown) {
        let root = &self.sides.root;
        let record_file = root.join(Record::PATH);
        remove_leftovers(folder_of(&record_file));
        let Some(record) = record else { return };
        let files = record.files.iter().map(|file| root.join(file));

        let restored = root.ejected(&NativeHost, record).and_then(|file| {
            write_all(file.as_slice())?;
            file.inspect(|file| terminal::inform(&format!("Restored {}", file.path.display())));
            Ok(())
        });
        if let Err(error) = restored {
            // Without them, the API server would not start again.
            teardown.errors.push(error);
            teardown
                .left
                .push(format!("the tunnel in {}", root.join(&record.api_server).display()));
            teardown
                .left
                .extend(files.filter(|file| file.exists()).map(|file| file.display().to_string()));
            return;
        }
        let failures_before = teardown.errors.len();
        for file in files {
            teardown.removed(&file, fs::remove_file(&file));
            remove_leftovers(folder_of(&file));
        }
        for folder in record.folders.iter().rev().map(|folder| root.join(folder)) {
            teardown.removed(&folder, fs::remove_dir(&folder));
        }
        // The next run needs the record only for the node's files: it finds the cluster's objects by their label.
        if teardown.errors.len() == failures_before {
            teardown.removed(&record_file, fs::remove_file(&record_file));
        }
    }
}

impl Teardown {
    fn fail(&mut self, failure: &Failure, what: String) {
        self.errors.push(Diagnostic::error(format!("cannot delete {what}: {failure}")));
        self.left.push(what);
    }

    fn removed(&mut self, path: &Path, outcome: io::Result<()>) {
        match outcome {
            Ok(()) => terminal::inform(&format!("Removed {}", path.display())),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => {
                self.errors.push(io_error("remove", path, &error));
                self.left.push(path.display().to_string());
            }
        }
    }

    fn report(mut self) -> Vec<Diagnostic> {
        if !self.left.is_empty() {
            let error = Diagnostic::error("the bootstrap tunnel is not all gone")
                .with_help("mend the above, and run this again");
            self.errors.push(
                self.left
                    .iter()
                    .fold(error, |error, what| error.with_note(format!("left: {what}"))),
            );
        }
        self.errors
    }
}

fn is_gone(cluster: &Cluster, kind: Kind, object: &Value) -> Answer<()> {
    match cluster.get(kind, object)? {
        Some(live) if live["metadata"]["uid"] == object["metadata"]["uid"] => {
            Err(Failure::Busy("it was still being deleted when --timeout ran out".to_owned()))
        }
        _ => Ok(()),
    }
}
