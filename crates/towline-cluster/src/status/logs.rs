//! Collects recent logs, events and pod statuses, for `diagnose`.

use std::fs;
use std::path::{Path, PathBuf};

use towline_core::bootstrap::Root;
use towline_diagnostic::Source;

use super::ends::End;
use super::pods::{Pod, RECENT, is_recent};
use super::reader::{Reader, SHORT_TIMEOUT};
use super::{Collector, NEEDS_TUNNEL};
use crate::bootstrap::tail;
use crate::client::EVENTS;

/// The pods of one end usually fail in the same way.
const MAX_PODS: usize = 5;
const MAX_LINES: &str = "2000";
const MAX_BYTES: u64 = 1 << 20;

impl Collector<'_> {
    /// `reader` is the end's cluster, and `log_reader` an API server of it that reaches kubelets.
    pub(super) fn read_logs(
        &mut self,
        whose: &str,
        end: &End,
        reader: Option<&Reader>,
        log_reader: Option<&Reader>,
    ) {
        let Some(reader) = reader else { return };
        let mut pods: Vec<&Pod> = end.pods.iter().flatten().collect();
        pods.sort_by_key(|pod| (pod.unhealthy_status.is_none(), !pod.has_started));
        pods.truncate(MAX_PODS);
        let statuses = pods.iter().filter_map(|pod| pod.unhealthy_status.clone());
        self.seen.statuses.extend(statuses.map(|pod| reader.manifests(pod)));
        self.read_events(whose, end, reader);

        let (mut names, mut paths, since) = (Vec::new(), Vec::new(), RECENT.as_secs().to_string());
        for pod in pods.iter().filter(|pod| pod.has_started) {
            let name =
                format!("{}/{}/pod/{}/{}", reader.name, pod.namespace, pod.name, pod.container);
            let runs = [
                (pod.is_running, ("sinceSeconds", &*since)),
                (pod.has_crashed, ("previous", "true")),
            ];
            for (_, run) in runs.into_iter().filter(|(exists, _)| *exists) {
                names.push(name.clone());
                paths.push(pod.log_path(&[run, ("tailLines", MAX_LINES)]));
            }
        }
        let what = format!("{whose} logs");
        match log_reader {
            Some(reader) => {
                for (name, log) in names.into_iter().zip(reader.get_each(&paths, SHORT_TIMEOUT)) {
                    let log = self.attempt(&what, log);
                    self.seen.logs.extend(log.map(|text| Source::new(name, text)));
                }
            }
            None if paths.is_empty() => {}
            None => self.skip(&what, NEEDS_TUNNEL),
        }
    }

    fn read_events(&mut self, whose: &str, end: &End, reader: &Reader) {
        let Some(first) = end.components.first() else { return };
        let filter = [("fieldSelector", "type=Warning")];
        let events = reader.list_as(EVENTS, first.object.namespace(), &filter, |event| {
            // The names of ReplicaSets and pods start with their workload's.
            let about = event["involvedObject"]["name"].as_str()?;
            let is_own = end.components.iter().any(|it| about.starts_with(it.object.name()));
            (is_own && is_recent(event["lastTimestamp"].as_str())).then(|| reader.manifests(event))
        });
        let events = self.attempt(&format!("{whose} events"), events);
        self.seen.statuses.extend(events.into_iter().flatten());
    }

    /// Reads the logs that this host's kubelet keeps, which need no tunnel.
    pub(super) fn read_host_logs(&mut self, root: &Root, ends: [&End; 2]) {
        let Some(pods) = self.attempt("this host's logs", children(&root.join("/var/log/pods")))
        else {
            return;
        };
        for component in ends.iter().flat_map(|end| &end.components) {
            // NAMESPACE_POD_UID
            let prefix = format!(
                "{}_{}-",
                component.object.namespace().unwrap_or("default"),
                component.object.name()
            );
            let is_own = |pod: &&PathBuf| {
                pod.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&prefix))
            };
            let files = pods
                .iter()
                .filter(is_own)
                .flat_map(|pod| children(&pod.join(&component.container)));
            for file in files.flatten().filter(|file| file.extension() == Some("log".as_ref())) {
                let Some(bytes) = self.attempt("this host's logs", tail(&file, MAX_BYTES)) else {
                    continue;
                };
                // The container runtime starts each line with its time.
                let text = String::from_utf8_lossy(&bytes);
                let is_cut = u64::try_from(bytes.len()) == Ok(MAX_BYTES);
                let lines = text.split_inclusive('\n').skip(is_cut.into());
                let recent: String =
                    lines.filter(|line| is_recent(line.split(' ').next())).collect();
                self.seen.logs.push(Source::new(file.display().to_string(), recent));
            }
        }
    }
}

fn children(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}
