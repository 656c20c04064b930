//! The report of `build`: the files written, and the commands to run next.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use towline_konnectivity::server::{
    CERTIFICATES_FILE, EGRESS_FILE, KUBEADM_FILE, MONITORING_FILE, Purpose, STATIC_POD_FILE,
    STATIC_POD_FOLDER,
};
use towline_manifest::shell_quote;

use super::record::CertManagerSteps;
use super::{BuildRecord, Fleet, LAYOUT_FOLDER, TunnelInput};
use crate::input::shell_path;
use crate::{Host, OutputFile};

/// The result of a build.
pub struct BuildSummary<'a> {
    /// The host that the input was read from.
    pub host: &'a dyn Host,
    /// The build's input, which the suggested commands repeat.
    pub tunnels: &'a TunnelInput,
    /// The Tunnels that were read.
    pub fleet: &'a Fleet,
    /// The output folder.
    pub folder: &'a Path,
    /// The Tunnels that were built.
    pub charts: &'a [BuildRecord],
    /// The flags that Helm needs to reach the registry, each preceded by a space.
    pub registry_flags: String,
}

impl BuildSummary<'_> {
    /// One line per chart, with its name or pushed reference, and its digest.
    pub fn digests(&self) -> String {
        let line = |chart: &BuildRecord| {
            let local = || format!("{}:{}", chart.chart_name, chart.version);
            format!("{} {}\n", chart.reference.clone().unwrap_or_else(local), chart.digest)
        };
        self.charts.iter().map(line).collect()
    }

    /// The report for `--format json`.
    pub fn to_json(&self) -> Value {
        let path = |path: PathBuf| path.display().to_string();
        let tunnel = |chart: &BuildRecord| {
            let files = chart.server_files.iter();
            let files = files.map(|(name, _)| path(self.folder.join(&chart.name).join(name)));
            json!({
                "name": chart.name,
                "chart": chart.chart_name,
                "version": chart.version,
                "proxyVersion": chart.proxy_version,
                "agentNamespace": chart.agent_namespace,
                "archive": path(self.folder.join(&chart.archive_name)),
                "serverFiles": files.collect::<Value>(),
                "digest": chart.digest,
                "reference": chart.reference,
                "uploaded": chart.reference.is_some() && !chart.already_pushed,
            })
        };
        json!({
            "layout": path(self.folder.join(LAYOUT_FOLDER)),
            "tunnels": self.charts.iter().map(tunnel).collect::<Value>(),
        })
    }

    /// Describes the files written and the next steps.
    pub fn to_text(&self) -> String {
        let Some(first) = self.charts.first() else { return String::new() };
        let is_single = self.charts.len() == 1;
        let wrote = if is_single { self.files_of(first) } else { self.files_of_fleet() };
        let next =
            if is_single { "Next".to_owned() } else { format!("Next (shown for {})", first.name) };
        let start = format!("{wrote}{}\n{next}", self.pushed());
        if first.server_steps.is_bootstrap {
            let tunnel = self.tunnel_arguments(first);
            return format!(
                "{start}, on the bootstrap node, start both ends:\n  towline bootstrap up {tunnel}\n"
            );
        }
        // Agents come first: once the API server has the flag, a webhook that fails closed would block their creation.
        format!(
            "{start}, {}\
             Install the agents in the cluster whose nodes they serve. They wait for the server:\n{}\
             Finally, start the server and configure the API server, {}",
            self.certificate_step(first),
            self.agent_steps(first),
            self.server_steps(first),
        )
    }

    fn files_of(&self, chart: &BuildRecord) -> String {
        let names: Vec<&str> = chart.server_files.iter().map(|(name, _)| *name).collect();
        format!(
            "Wrote {}, the agents' chart for proxy {}\n      {}/, an OCI layout that contains it\n      {}/, the server: {}\n{}\n",
            self.folder.join(&chart.archive_name).display(),
            chart.proxy_version,
            self.folder.join(LAYOUT_FOLDER).display(),
            self.folder.join(&chart.name).display(),
            names.join(", "),
            chart.server_steps.count,
        )
    }

    fn files_of_fleet(&self) -> String {
        format!(
            "Wrote {} charts to {}, with an OCI layout that contains them and a folder for each server.\n\
             Each server's files state the server count that they assume.\n",
            self.charts.len(),
            self.folder.display(),
        )
    }

    fn pushed(&self) -> String {
        let existing = self.charts.iter().filter(|chart| chart.already_pushed).count();
        let all = self.charts.iter().filter(|chart| chart.reference.is_some()).count();
        if all == 0 {
            return String::new();
        }
        format!("Pushed {} of {all}; the registry already had {existing}.\n", all - existing)
    }

    fn certificate_step(&self, chart: &BuildRecord) -> String {
        let steps = &chart.server_steps;
        let ca = match (steps.needs_cluster_ca, &steps.egress_on_host) {
            (false, _) => "",
            _ if steps.has_own_ca => {
                " --ca-cert ca.crt --csr   # the CA of the agents' cluster; with its key, use --ca-key"
            }
            (true, None) => " --ca-cert ca.crt --ca-key ca.key   # the CA of the agents' cluster",
            (true, Some(_)) => {
                " --ca-cert /etc/kubernetes/pki/ca.crt --ca-key /etc/kubernetes/pki/ca.key"
            }
        };
        let pki = format!(
            "and follow this command's instructions to install {}:\n  towline pki {} -o pki{ca}\n",
            if steps.cert_manager.is_some() { "it" } else { "them" },
            self.tunnel_arguments(chart),
        );
        let Some(CertManagerSteps { kubectl, wait, copy }) = &steps.cert_manager else {
            return format!("create the certificates, {pki}");
        };
        let file = self.server_file(chart, CERTIFICATES_FILE);
        let kubeconfig =
            steps.needs_cluster_ca.then(|| format!("Create the server's kubeconfig, {pki}"));
        format!(
            "have cert-manager issue the certificates, and copy the agents' CA to their namespace, which must exist:\n  \
             {kubectl} apply -f {file}\n  {wait}\n  {copy}\n{}",
            kubeconfig.unwrap_or_default(),
        )
    }

    fn server_file(&self, chart: &BuildRecord, name: &str) -> String {
        shell_path(&self.folder.join(&chart.name).join(name))
    }

    fn server_steps(&self, chart: &BuildRecord) -> String {
        let (steps, tunnel) = (&chart.server_steps, self.tunnel_arguments(chart));
        let file = |name: &str| self.server_file(chart, name);
        let Some(egress) = &steps.egress_on_host else {
            return format!(
                "in the cluster that runs it:\n  \
                 towline inject {tunnel} kube-apiserver.yaml | kubectl apply -f -   # your API server's manifest\n\
                 The nodes must be able to reach the server at {}. Then test the tunnel with `towline status`.\n",
                steps.endpoint,
            );
        };
        let start = if steps.is_static {
            let copy = format!("cp {} {STATIC_POD_FOLDER}/", file(STATIC_POD_FILE));
            match chart.server_files.iter().any(|(name, _)| *name == MONITORING_FILE) {
                true => format!("{copy}\n  kubectl apply -f {}   # once", file(MONITORING_FILE)),
                false => copy,
            }
        } else {
            let objects =
                chart.server_files.iter().filter(|(_, purpose)| *purpose == Purpose::Object);
            objects.fold("kubectl apply".to_owned(), |line, (name, _)| line + " -f " + &file(name))
        };
        format!(
            "on each control plane host:\n  install -D -m 644 {} {egress}\n  {start}\n  \
             towline inject {tunnel} {STATIC_POD_FOLDER}/kube-apiserver.yaml --in-place\n\
             The firewall must allow the nodes to reach {}. With kubeadm, merge {} into the ClusterConfiguration.\n",
            file(EGRESS_FILE),
            steps.endpoint,
            file(KUBEADM_FILE),
        )
    }

    fn agent_steps(&self, chart: &BuildRecord) -> String {
        let (name, version) = (&chart.chart_name, &chart.version);
        let flags = format!("-n {} --create-namespace", chart.agent_namespace);
        let install = |source: &str| format!("  helm install {name} {source} {flags}\n");
        if let Some((repository, _)) = chart.reference.as_ref().and_then(|it| it.rsplit_once(':')) {
            let url = shell_quote(&format!("oci://{repository}"));
            return install(&format!("{url} --version {version}{}", self.registry_flags));
        }
        format!(
            "{}or, from a registry:\n  towline serve {}   # in another terminal\n{}",
            install(&shell_path(&self.folder.join(&chart.archive_name))),
            shell_path(self.folder),
            install(&format!("oci://localhost:5000/{name} --version {version} --plain-http")),
        )
    }

    /// A copy of a Tunnel that came through a pipe, which the suggested commands read instead.
    pub fn saved_input(&self) -> Option<OutputFile> {
        self.repeat(self.charts.first()?)?.1
    }

    /// The arguments that select the same Tunnel in another command.
    fn tunnel_arguments(&self, chart: &BuildRecord) -> String {
        self.repeat(chart).unwrap_or_default().0
    }

    fn repeat(&self, chart: &BuildRecord) -> Option<(String, Option<OutputFile>)> {
        let (document, folder) = (self.fleet.named(&chart.name)?, self.folder.join(&chart.name));
        Some(self.tunnels.repeat(self.host, document, &folder, self.fleet.len() > 1))
    }
}
