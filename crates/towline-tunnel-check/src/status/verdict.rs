//! Decides whether a tunnel is up, and why not.

use towline_diagnostic::counted;

use super::certificates::Certificates;
use super::{Components, Observations, Probe, ServerPod, Servers, State, Status};
use crate::{Diagnosis, LogReader, Report, check_in};

/// The signatures of a server's answer that it has no agent.
const NO_AGENT: [&str; 2] = ["no-agent", "connect-refused"];

/// The rules that find an API server that dials kubelets directly.
const BYPASS_RULES: [&str; 2] = ["egress-flag-missing", "cluster-not-proxied"];

/// The file name, in a diagnosis, of something that is not from a log.
const CLUSTER: &str = "the cluster";

impl Observations {
    /// Checks the manifests, and diagnoses any failure. `allow` has the ids of the rules to ignore.
    pub fn judge(mut self, allow: &[&str]) -> Status {
        let mut report = check_in(&self.manifests, self.environment.clone());
        report.findings.retain(|finding| !allow.contains(&finding.rule.id));
        let certificates = Certificates::of(&self);
        let (met, total) = self.count_servers();
        let mut reader = LogReader::default();
        let state = self.state(&report, total);
        if state != State::Up {
            self.read_failures(&mut reader, &certificates, total);
        }
        let diagnosis = reader.finish(Some(&report));
        Status {
            cause: (state != State::Up).then(|| self.cause(&diagnosis, &report)),
            warnings: self.warnings(state, &certificates, total),
            servers: Servers { met, total, pods: self.servers.take().unwrap_or_default() },
            state,
            tunnel: self.tunnel,
            agents: self.agents,
            probes: self.probes,
            certificates: certificates.expiries,
            findings: report.findings,
            diagnosis,
            not_tested: self.not_tested,
        }
    }

    fn server_pods(&self) -> &[ServerPod] {
        self.servers.as_deref().unwrap_or_default()
    }

    fn errors(&self) -> impl Iterator<Item = (&Probe, &str, &str)> {
        self.probes.iter().flat_map(|probe| probe.errors().map(move |(node, it)| (probe, node, it)))
    }

    /// The API servers that reached a kubelet, and not by dialling it directly.
    fn working(&self) -> impl Iterator<Item = &Probe> {
        let has_agent = self.agents.as_ref().is_some_and(|agents| agents.ready > 0);
        self.probes.iter().filter(move |it| it.reached() > 0 && it.uses_tunnel.unwrap_or(has_agent))
    }

    fn has_no_running_agent(&self) -> bool {
        self.agents.as_ref().is_some_and(|it| it.running == 0) && self.working().next().is_none()
    }

    /// The servers that have an agent, and all servers. Each source may show only some of them.
    fn count_servers(&self) -> (usize, Option<usize>) {
        let count = |probes: &mut dyn Iterator<Item = &Probe>| {
            probes.filter(|it| it.direct && self.has_server_per_api_server).count()
        };
        let sampled = self.agents.iter().flat_map(|agents| &agents.sampled);
        let met = sampled.map(|agent| agent.servers).chain([
            self.server_pods().iter().filter(|pod| pod.met == Some(true)).count(),
            count(&mut self.working()),
            usize::from(self.working().next().is_some()),
        ]);
        let met = met.max().unwrap_or_default();
        let total = match self.server_pods().len() {
            0 => count(&mut self.probes.iter()).max(self.server_count.unwrap_or_default()),
            pods => return (met.min(pods), Some(pods)),
        };
        (met, (total > 0).then_some(total.max(met)))
    }

    /// Names a server that has no agent although another has one, or says why there must be such a server.
    fn unmet_server(&self, total: Option<usize>) -> Option<(&str, String)> {
        let pods = self.server_pods();
        if self.working().next().is_none() && pods.iter().all(|pod| pod.met != Some(true)) {
            return None;
        }
        if let Some(pod) = pods.iter().find(|pod| pod.met == Some(false)) {
            return Some((&pod.name, "this server has no agent, although another has".to_owned()));
        }
        // With fewer connections than servers, some server has none.
        let agents =
            self.agents.as_ref().filter(|it| it.running > 0 && it.sampled.len() == it.running)?;
        let connections: usize = agents.sampled.iter().map(|agent| agent.servers).sum();
        let running = total? - pods.iter().filter(|pod| !pod.running).count();
        (connections < running).then(|| {
            let connections = counted(connections, "connection");
            (CLUSTER, format!("the agents have {connections} in all, to {running} servers"))
        })
    }

    fn state(&self, report: &Report, total: Option<usize>) -> State {
        let mut errors =
            report.problems().filter(|finding| finding.diagnostic.is_error()).peekable();
        let has_error = errors.peek().is_some();
        // Metrics show the running API server, whose manifest may have changed since it started.
        let is_proven = self.working().any(|probe| probe.uses_tunnel == Some(true));
        let is_bypassed = errors.any(|finding| BYPASS_RULES.contains(&finding.rule.id));
        let works = self.working().next().is_some() && (is_proven || !is_bypassed);
        let has_failure = self.errors().next().is_some()
            || is_bypassed
            || self.probes.iter().any(|probe| probe.uses_tunnel == Some(false))
            || self.unmet_server(total).is_some()
            || self.has_server_per_api_server && self.server_pods().iter().any(|pod| !pod.running);
        match (works, has_failure) {
            (true, false) => State::Up,
            (true, true) => State::Degraded,
            _ if has_failure || has_error || self.has_no_running_agent() => State::Down,
            _ => State::Unknown,
        }
    }

    fn read_failures(
        &self,
        reader: &mut LogReader,
        certificates: &Certificates,
        total: Option<usize>,
    ) {
        self.logs.iter().for_each(|log| reader.read(log.name(), log.text()));
        self.statuses.iter().for_each(|object| reader.read_statuses(object));
        let mut without_agent = None;
        for (probe, node, error) in self.errors() {
            let id = reader.read_error(&format!("{node}, through {}", probe.api_server), error);
            without_agent = without_agent.or(NO_AGENT.contains(&id).then_some(probe));
        }
        let mut observe = |id, place: &str, text: &str| reader.observe(id, place, 0, text);
        for probe in self.probes.iter().filter(|probe| probe.uses_tunnel == Some(false)) {
            observe(
                "tunnel-bypassed",
                &probe.api_server,
                "its metrics show no dial through a proxy",
            );
        }
        for file in &self.missing_files {
            observe("file-missing", file, "a flag refers to it, but it does not exist");
        }
        for (id, text) in &certificates.rejections {
            observe(id, self.served.first().map_or(CLUSTER, |it| it.name()), text);
        }
        for pod in self.server_pods().iter().filter(|pod| !pod.running) {
            observe("server-stopped", &pod.name, "the server's container is not running");
        }
        let has_answered = without_agent.is_some() || self.working().next().is_some();
        if self.servers.as_ref().is_some_and(Vec::is_empty) && !has_answered {
            match Components::find(&self.manifests, &self.tunnel).servers.is_empty() {
                true => observe("server-missing", CLUSTER, "no workload or static pod runs it"),
                false => observe("server-stopped", CLUSTER, "no pod of the server has started"),
            }
        }
        if let Some(agents) = self.agents.as_ref().filter(|_| self.has_no_running_agent()) {
            let text = format!("0 of {} running", counted(agents.wanted, "agent"));
            observe("no-agent-running", CLUSTER, &text);
        }
        let refusing = without_agent.filter(|_| self.working().next().is_some()).map(|probe| {
            (&*probe.api_server, "its server has no agent, although another has".to_owned())
        });
        if let Some((place, text)) = refusing.or_else(|| self.unmet_server(total)) {
            observe("server-not-met", place, &text);
        }
    }

    /// An error in the manifests that explains a failure, or otherwise the failure that explains the others.
    fn cause(&self, diagnosis: &Diagnosis, report: &Report) -> String {
        let causes = diagnosis.failures.iter().flat_map(|failure| &failure.causes);
        let proof = causes.flat_map(|cause| &cause.findings).find(|it| it.diagnostic.is_error());
        let error = || report.problems().find(|finding| finding.diagnostic.is_error());
        let unproven = "no request is known to have gone through it";
        (proof.map(|finding| finding.message()))
            .or_else(|| Some(diagnosis.failures.first()?.meaning))
            .or_else(|| Some(error()?.message()))
            .or(self.cluster_error.as_deref())
            .unwrap_or(unproven)
            .to_owned()
    }

    fn warnings(
        &self,
        state: State,
        certificates: &Certificates,
        total: Option<usize>,
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        if certificates.is_stale {
            let stale = "the server presents another certificate than the stored one";
            warnings.push(format!("{stale}; to load it, run: {}", self.restart_command));
        }
        if state != State::Up {
            return warnings;
        }
        // Connections that are open keep working, so these only break the next one.
        warnings.extend(certificates.rejections.iter().map(|(_, text)| text.clone()));
        warnings.extend(self.missing_files.iter().map(|file| format!("{file} does not exist")));
        let stopped = self.server_pods().iter().filter(|pod| !pod.running);
        warnings.extend(stopped.map(|pod| format!("the server in {} is not running", pod.name)));
        let total = total.unwrap_or_default();
        let sampled = self.agents.iter().flat_map(|agents| &agents.sampled);
        warnings.extend(sampled.filter(|agent| agent.servers < total).map(|agent| {
            format!("the agent {} has met {} of {total} servers", agent.name, agent.servers)
        }));
        warnings.dedup();
        warnings
    }
}
