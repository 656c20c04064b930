//! Collects the state and logs of both ends for a bug report.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use towline_core::bootstrap::{
    KINDS, Record, describe, name_of, namespace_of, owned_by, pods_of, redact,
};
use towline_core::inspect::{DiagnoseRequest, DiagnoseResult};
use towline_core::tunnel::TunnelInput;
use towline_core::{Host, OutputFile, input};
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_konnectivity::Invalid;
use towline_native::{NativeHost, files};

use super::{BootstrapNode, optional_tunnel};
use crate::client::{ApiResult, Cluster, EVENTS, PODS};

/// How much of the end of each log on the node is saved.
const MAX_LOG_BYTES: u64 = 16 << 20;

/// The settings for collecting a report.
pub struct GatherRequest {
    /// The Tunnel to inspect. If empty, the one on the node is used.
    pub tunnel: TunnelInput,
    /// Where it runs.
    pub node: BootstrapNode,
    /// The output folder.
    pub output: PathBuf,
}

/// The result of a [`GatherRequest`].
pub struct GatherResult {
    /// The number of files saved.
    pub file_count: usize,
    /// The diagnosis of those files. Its warnings include what could not be collected.
    pub diagnosis: DiagnoseResult,
}

struct Gathered<'a> {
    folder: &'a Path,
    files: Vec<OutputFile>,
    warnings: Vec<Diagnostic>,
}

impl GatherRequest {
    /// Saves everything that can be collected, without private keys, and diagnoses it.
    pub fn run(&self) -> Result<GatherResult, Invalid> {
        let (_, name) = optional_tunnel(&self.tunnel)?;
        let mut gathered =
            Gathered { folder: &self.output, files: Vec::new(), warnings: Vec::new() };
        let node = self.gather_node(name.as_deref(), &mut gathered);
        gathered.attempt("the node's files", node);
        let cluster = self.node.cluster().and_then(|cluster| {
            gather_cluster(&cluster, &owned_by(name.as_deref()), &mut gathered)
        });
        gathered.attempt("the cluster's objects", cluster);

        let Gathered { files, mut warnings, .. } = gathered;
        if files.is_empty() {
            let error = Diagnostic::error("there was nothing to gather");
            warnings.push(error.with_help("check --root and --kubeconfig"));
            return Err(warnings.into_iter().collect());
        }
        files::write_all(&files)?;
        let request = DiagnoseRequest { paths: vec![self.output.clone()], manifests: Vec::new() };
        let mut diagnosis = request.run(&NativeHost)?;
        diagnosis.warnings.splice(..0, warnings);
        Ok(GatherResult { file_count: files.len(), diagnosis })
    }

    fn gather_node(&self, name: Option<&str>, gathered: &mut Gathered<'_>) -> Result<()> {
        let root = &self.node.root;
        let Some(record) = Record::read(&NativeHost, root, name)? else {
            let path = root.join(Record::PATH);
            return Err(Diagnostic::error(format!("{} does not exist", path.display())));
        };
        for path in &root.public_files(&NativeHost, &record) {
            let bytes = NativeHost.read(&root.join(path), input::MAX_TEXT_BYTES);
            gathered.save(format!("node{path}"), bytes);
        }
        for log in root.logs(&NativeHost, &record)? {
            let path = root.join(&log);
            let bytes = tail(&path, MAX_LOG_BYTES).map_err(|error| io_error("read", &path, &error));
            gathered.save(format!("node{log}"), bytes);
        }
        Ok(())
    }
}

fn gather_cluster(cluster: &Cluster, selector: &str, gathered: &mut Gathered<'_>) -> Result<()> {
    to_diagnostic(cluster.ping())?;
    for kind in KINDS {
        let name = format!("cluster/{}.yaml", kind.plural);
        for workload in &gathered.list(cluster.list(kind, None, selector), name) {
            if let Some(labels) = pods_of(workload) {
                gather_pods(cluster, namespace_of(workload).unwrap_or_default(), &labels, gathered);
            }
        }
    }
    Ok(())
}

fn gather_pods(cluster: &Cluster, namespace: &str, labels: &str, gathered: &mut Gathered<'_>) {
    let folder = format!("cluster/{namespace}");
    let list = |kind, labels| cluster.list(kind, Some(namespace), labels);
    gathered.list(list(EVENTS, ""), format!("{folder}/events.yaml"));
    let pods = gathered.list(list(PODS, labels), format!("{folder}/pods.yaml"));
    for pod in pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string()) {
        // These logs come through the tunnel, so the error itself is useful evidence.
        let log = cluster.logs(pod).unwrap_or_else(|error| {
            gathered.warn(&format!("the log of {}", describe(PODS, pod)), &error.to_string());
            format!("Error from server: {error}\n")
        });
        gathered.save(format!("{folder}/{}.log", name_of(pod)), Ok(log.into()));
    }
}

impl Gathered<'_> {
    fn warn(&mut self, what: &str, cause: &str) {
        self.warnings.push(Diagnostic::warning(format!("cannot gather {what}: {cause}")));
    }

    fn attempt<T>(&mut self, what: &str, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.warn(what, error.message())).ok()
    }

    fn save(&mut self, name: String, bytes: Result<Vec<u8>>) {
        if let Some(bytes) = self.attempt(&name, bytes) {
            self.files.push(OutputFile::ordinary(self.folder.join(name), bytes));
        }
    }

    fn list(&mut self, response: ApiResult<Vec<Value>>, name: String) -> Vec<Value> {
        let objects = self.attempt(&name, to_diagnostic(response)).unwrap_or_default();
        let objects: Vec<Value> = objects.into_iter().map(redact).collect();
        if !objects.is_empty() {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
            self.save(name, towline_yaml::to_string(&list).map(String::into_bytes));
        }
        objects
    }
}

fn to_diagnostic<T>(response: ApiResult<T>) -> Result<T> {
    response.map_err(|error| Diagnostic::error(error.to_string()))
}

/// Reads the last `limit` bytes of a file.
pub(crate) fn tail(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
