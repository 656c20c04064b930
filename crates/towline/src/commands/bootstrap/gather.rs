use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use towline_core::bootstrap::{
    KINDS, Kind, Record, describe, name_of, namespace_of, owned_by, pods_of, without_keys,
};
use towline_core::inspect::diagnose;
use towline_core::{Host, OutputFile, Response, input};
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_konnectivity::Invalid;

use super::cluster::{Answer, Cluster};
use super::{OptionalTunnel, Sides};
use crate::files;
use crate::host::NativeHost;

/// How much of the end of each log on the node is saved.
const MAX_LOG_BYTES: u64 = 16 << 20;

const PODS: Kind = Kind { api_version: "v1", name: "Pod", plural: "pods" };
const EVENTS: Kind = Kind { api_version: "v1", name: "Event", plural: "events" };

/// Save the state, events and logs of both ends, without keys, and diagnose them
///
/// What cannot be had is named in a warning, and the rest is still saved.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  towline bootstrap gather -o tunnel-report --kubeconfig admin.conf"
)]
pub(super) struct Args {
    #[command(flatten)]
    tunnel: OptionalTunnel,
    /// The folder to save into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    sides: Sides,
}

struct Gathered<'a> {
    folder: &'a Path,
    files: Vec<OutputFile>,
    warnings: Vec<Diagnostic>,
}

impl Args {
    pub(super) fn run(self) -> Result<Response, Invalid> {
        let name = self.tunnel.name(self.tunnel.draft()?.as_ref());
        let mut gathered =
            Gathered { folder: &self.output, files: Vec::new(), warnings: Vec::new() };
        let node = self.gather_node(name.as_deref(), &mut gathered);
        gathered.attempt("the node's files", node);
        let cluster = Cluster::new(self.sides.kubeconfig.as_deref()).and_then(|cluster| {
            gather_cluster(&cluster, &owned_by(name.as_deref()), &mut gathered)
        });
        gathered.attempt("the cluster's objects", cluster);

        let Gathered { files, mut warnings, .. } = gathered;
        if files.is_empty() {
            warnings.push(
                Diagnostic::error("there was nothing to gather")
                    .with_help("check --root and --kubeconfig"),
            );
            return Ok(Response { diagnostics: warnings, ..Response::default() });
        }
        files::write_all(&files)?;
        let args = diagnose::Args {
            paths: vec![self.output.clone()],
            format: self.sides.format,
            ..Default::default()
        };
        let diagnosis = diagnose::run(&args, &NativeHost)?;
        warnings.extend(diagnosis.diagnostics);
        let summary = format!(
            "{}\nSaved {} files in {}",
            diagnosis.summary,
            files.len(),
            self.output.display()
        );
        Ok(Response {
            diagnostics: warnings,
            summary: summary.trim().to_owned(),
            ..Response::output(diagnosis.output)
        })
    }

    fn gather_node(&self, name: Option<&str>, gathered: &mut Gathered<'_>) -> Result<()> {
        let root = &self.sides.root;
        let Some(record) = Record::read(&NativeHost, root, name)? else {
            return Err(Diagnostic::error(format!(
                "there is no {}",
                root.join(Record::PATH).display()
            )));
        };
        for path in record.public_files() {
            let bytes = NativeHost.read(&root.join(path), input::MAX_TEXT_BYTES);
            gathered.save(format!("node{path}"), bytes);
        }
        for log in root.logs(&NativeHost, &record)? {
            let path = root.join(&log);
            gathered.save(
                format!("node{log}"),
                tail(&path).map_err(|error| io_error("read", &path, &error)),
            );
        }
        Ok(())
    }
}

fn gather_cluster(cluster: &Cluster, selector: &str, gathered: &mut Gathered<'_>) -> Result<()> {
    explained(cluster.ping())?;
    for kind in KINDS {
        let objects = gathered
            .list(cluster.list(kind, None, selector), format!("cluster/{}.yaml", kind.plural));
        for workload in &objects {
            if let Some(labels) = pods_of(workload) {
                gather_pods(cluster, namespace_of(workload).unwrap_or_default(), &labels, gathered);
            }
        }
    }
    Ok(())
}

fn gather_pods(cluster: &Cluster, namespace: &str, labels: &str, gathered: &mut Gathered<'_>) {
    gathered.list(
        cluster.list(EVENTS, Some(namespace), ""),
        format!("cluster/{namespace}/events.yaml"),
    );
    let pods = gathered.list(
        cluster.list(PODS, Some(namespace), labels),
        format!("cluster/{namespace}/pods.yaml"),
    );
    for pod in pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string()) {
        // These logs come through the tunnel, so how that fails is the best evidence there is.
        let log = cluster.logs(pod).unwrap_or_else(|failure| {
            gathered.attempt::<()>(
                &format!("the log of {}", describe(PODS, pod)),
                Err(Diagnostic::error(failure.to_string())),
            );
            format!("Error from server: {failure}\n")
        });
        gathered.save(format!("cluster/{namespace}/{}.log", name_of(pod)), Ok(log.into()));
    }
}

impl Gathered<'_> {
    fn attempt<T>(&mut self, what: &str, outcome: Result<T>) -> Option<T> {
        outcome
            .map_err(|error| {
                self.warnings
                    .push(Diagnostic::warning(format!("cannot gather {what}: {}", error.message())))
            })
            .ok()
    }

    fn save(&mut self, name: String, bytes: Result<Vec<u8>>) {
        if let Some(bytes) = self.attempt(&name, bytes) {
            self.files.push(OutputFile::ordinary(self.folder.join(name), bytes));
        }
    }

    fn list(&mut self, answer: Answer<Vec<Value>>, name: String) -> Vec<Value> {
        let objects: Vec<Value> = self
            .attempt(&name, explained(answer))
            .into_iter()
            .flatten()
            .map(without_keys)
            .collect();
        if !objects.is_empty() {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
            self.save(name, towline_yaml::to_string(&list).map(String::into_bytes));
        }
        objects
    }
}

fn explained<T>(answer: Answer<T>) -> Result<T> {
    answer.map_err(|failure| Diagnostic::error(failure.to_string()))
}

fn tail(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_LOG_BYTES)))?;
    file.take(MAX_LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
