//! The pods of a tunnel's components, and the metrics that they serve.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use towline_core::bootstrap::{name_of, namespace_of};
use towline_tunnel_check::status::{AgentPod, Component, ServerPod};

use super::Collector;
use super::reader::{Reader, SHORT_TIMEOUT, collection, escape, query};
use crate::client::{GetError, PODS};

/// Older logs, events and crashes are assumed to be about something else.
pub(super) const RECENT: SignedDuration = SignedDuration::from_mins(15);

/// What is kept of a pod, of which a cluster may have thousands.
pub(super) struct Pod {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) node: String,
    pub(super) ip: Option<String>,
    pub(super) container: String,
    pub(super) port: Option<i64>,
    /// Whether the pod has got as far as starting its containers.
    pub(super) has_started: bool,
    pub(super) is_running: bool,
    pub(super) is_ready: bool,
    pub(super) has_crashed: bool,
    /// The pod's name and status, unless it is healthy.
    pub(super) unhealthy_status: Option<Value>,
}

impl Pod {
    /// `None` for a pod that is terminating or has ended.
    pub(super) fn of(pod: &Value, container: &str, port: Option<i64>) -> Option<Self> {
        let (status, phase) = (&pod["status"], pod["status"]["phase"].as_str());
        if pod["metadata"]["deletionTimestamp"].is_string()
            || matches!(phase, Some("Succeeded" | "Failed"))
        {
            return None;
        }
        let lists =
            ["containerStatuses", "initContainerStatuses"].map(|key| status[key].as_array());
        let mut own =
            lists.into_iter().flatten().flatten().find(|it| it["name"] == container).cloned();
        let own = own.get_or_insert_with(|| json!({}));
        let ended = &own["lastState"]["terminated"];
        let is_running = own["state"]["running"].is_object();
        let has_crashed =
            ended.is_object() && (!is_running || is_recent(ended["finishedAt"].as_str()));
        if !has_crashed {
            own["lastState"] = Value::Null;
        }
        let is_ready = own["ready"] == true;
        let unhealthy_status = (has_crashed || !is_ready).then(|| {
            let metadata = json!({"name": name_of(pod), "namespace": namespace_of(pod)});
            let status = json!({"conditions": status["conditions"], "containerStatuses": [own]});
            json!({"kind": "Pod", "metadata": metadata, "status": status})
        });
        Some(Self {
            name: name_of(pod).to_owned(),
            namespace: namespace_of(pod)?.to_owned(),
            node: pod["spec"]["nodeName"].as_str().unwrap_or_default().to_owned(),
            ip: status["podIP"].as_str().map(str::to_owned),
            container: container.to_owned(),
            port,
            has_started: phase == Some("Running") || is_running || has_crashed,
            is_running,
            is_ready,
            has_crashed,
            unhealthy_status,
        })
    }

    pub(super) fn log_path(&self, parameters: &[(&str, &str)]) -> String {
        let parameters = query(&[&[("container", &*self.container)], parameters].concat());
        format!(
            "{}/{}/log?{parameters}",
            collection(PODS, Some(&self.namespace)),
            escape(&self.name)
        )
    }

    fn health_path(&self, page: &str) -> String {
        let (pods, port) = (collection(PODS, Some(&self.namespace)), self.port.unwrap_or_default());
        format!("{pods}/{}:{port}/proxy/{page}", escape(&self.name))
    }
}

/// Whether a time is recent, or unknown.
pub(super) fn is_recent(time: Option<&str>) -> bool {
    let time = time.and_then(|text| text.parse::<Timestamp>().ok());
    time.is_none_or(|time| Timestamp::now().duration_since(time) < RECENT)
}

/// Lists the pods that match a label selector, as pods of a component.
pub(super) fn list(
    reader: &Reader,
    component: &Component,
    labels: &str,
) -> Result<Vec<Pod>, GetError> {
    let convert = |pod| Pod::of(&pod, &component.container, component.port);
    reader.list_as(PODS, component.object.namespace(), &[("labelSelector", labels)], convert)
}

/// The greatest sample of the metrics whose names start with `prefix`.
fn gauge(metrics: &str, prefix: &str) -> Option<usize> {
    let samples = metrics.lines().filter(|line| line.starts_with(prefix));
    samples.filter_map(|line| line.rsplit(' ').next()?.parse().ok()).max()
}

impl Collector<'_> {
    /// Asks each server how many agents it has. `reader` is `None` if there is no way to the pods.
    pub(super) fn ask_servers(&mut self, reader: Option<&Reader>, pods: &[Pod]) -> Vec<ServerPod> {
        let started = || pods.iter().filter(|pod| pod.has_started);
        let running: Vec<_> = started().filter(|pod| pod.is_running).collect();
        let paths: Vec<_> = running.iter().map(|pod| pod.health_path("metrics")).collect();
        let mut responses =
            reader.map(|it| it.get_each(&paths, SHORT_TIMEOUT)).into_iter().flatten();
        let mut servers = Vec::new();
        for pod in started() {
            let (mut met, mut agents) = (None, None);
            match pod.is_running.then(|| responses.next()).flatten().zip(reader) {
                Some((Ok(metrics), _)) => {
                    agents = gauge(&metrics, "konnectivity_network_proxy_server_ready_backend");
                    met = agents.map(|count| count > 0);
                }
                // Before v0.34.0 the health port has no metrics.
                Some((Err(GetError::Status(404, _)), reader)) => {
                    met = match reader.text(&pod.health_path("readyz"), SHORT_TIMEOUT) {
                        Err(error)
                            if error.to_string().contains("no connection to any proxy agent") =>
                        {
                            Some(false)
                        }
                        response => {
                            self.attempt("the servers' connections", response).map(|_| true)
                        }
                    };
                }
                Some((Err(error), _)) => self.skip("the servers' connections", error),
                None if pod.is_running => {
                    self.skip("the servers' connections", super::NEEDS_TUNNEL)
                }
                None => {}
            }
            servers.push(ServerPod {
                name: pod.name.clone(),
                running: pod.is_running,
                met,
                agents,
            });
        }
        servers
    }

    /// Asks agents how many servers they are connected to.
    pub(super) fn ask_agents(&mut self, reader: &Reader, pods: &[&Pod]) -> Vec<AgentPod> {
        let paths: Vec<_> = pods.iter().map(|pod| pod.health_path("metrics")).collect();
        let responses = pods.iter().zip(reader.get_each(&paths, SHORT_TIMEOUT));
        let sampled = responses.filter_map(|(pod, response)| {
            let metrics = self.attempt("the agents' connections", response)?;
            let servers =
                gauge(&metrics, "konnectivity_network_proxy_agent_open_server_connections");
            let servers = servers.ok_or("this release has no metric for them");
            Some(AgentPod {
                name: pod.name.clone(),
                servers: self.attempt("the agents' connections", servers)?,
            })
        });
        sampled.collect()
    }
}
