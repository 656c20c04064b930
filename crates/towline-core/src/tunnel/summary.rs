//! What `build` says: what it wrote, and what to run next.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use towline_konnectivity::server::{EGRESS_FILE, Purpose, STATIC_POD_FILE, STATIC_POD_FOLDER};
use towline_konnectivity::tunnel::Placement;
use towline_konnectivity::{Server, Tunnel, pki};
use towline_manifest::shell_word;

use super::{Built, LAYOUT_FOLDER, Tunnels};
use crate::input::shell_path;

/// A built chart, as a layout and perhaps a registry hold it.
pub struct Published {
    pub built: Built,
    /// Of its OCI manifest.
    pub digest: String,
    /// `HOST/PATH/NAME:TAG`, if it was pushed.
    pub reference: Option<String>,
    /// The registry had it already.
    pub was_there: bool,
}

pub struct Summary<'a> {
    pub tunnels: &'a Tunnels,
    pub folder: &'a Path,
    pub charts: &'a [Published],
    /// Those that Helm needs to reach the registry, each after a space.
    pub registry_flags: String,
}

/// What is left to do for the server, kept in place of the Tunnel since a fleet has thousands.
#[derive(Debug)]
pub(super) struct ServerSteps {
    count: String,
    egress_on_host: Option<String>,
    is_static: bool,
    is_bootstrap: bool,
    needs_cluster_ca: bool,
}

impl ServerSteps {
    pub(super) fn of(tunnel: &Tunnel) -> Self {
        let (server, placement) = (Server::new(tunnel), &tunnel.server().placement);
        Self {
            count: server.count_in_words(),
            egress_on_host: placement.host_dir().map(|_| server.egress_path()),
            is_static: matches!(placement, Placement::StaticPod { .. }),
            is_bootstrap: tunnel.bootstrap().is_some(),
            needs_cluster_ca: pki::needs_cluster_ca(tunnel),
        }
    }
}

impl Summary<'_> {
    /// A line for each chart: its name, or where it was pushed, and its digest.
    pub fn digests(&self) -> String {
        let line = |Published { built, digest, reference, .. }: &Published| {
            let local = || format!("{}:{}", built.metadata.name, built.metadata.version);
            format!("{} {digest}\n", reference.clone().unwrap_or_else(local))
        };
        self.charts.iter().map(line).collect()
    }

    pub fn to_json(&self) -> Value {
        let path = |path: PathBuf| path.display().to_string();
        let tunnel = |Published { built, digest, reference, was_there }: &Published| {
            let files = built.server_files.iter();
            let files = files.map(|file| path(self.folder.join(&built.name).join(file.name)));
            json!({
                "name": built.name,
                "chart": built.metadata.name,
                "version": built.metadata.version,
                "proxyVersion": built.metadata.app_version,
                "agentNamespace": built.agent_namespace,
                "archive": path(self.folder.join(&built.archive_name)),
                "serverFiles": files.collect::<Value>(),
                "digest": digest,
                "reference": reference,
                "uploaded": reference.is_some() && !was_there,
            })
        };
        json!({
            "layout": path(self.folder.join(LAYOUT_FOLDER)),
            "tunnels": self.charts.iter().map(tunnel).collect::<Value>(),
        })
    }

    pub fn in_words(&self) -> String {
        let Some(first) = self.charts.first() else { return String::new() };
        let is_alone = self.charts.len() == 1;
        let wrote = if is_alone { self.files_of(&first.built) } else { self.fleet() };
        let next = if is_alone {
            "Next".to_owned()
        } else {
            format!("Next, as here for {}", first.built.name)
        };
        let start = format!("{wrote}{}\n{next}", self.pushed());
        if first.built.server_steps.is_bootstrap {
            let tunnel = self.tunnel_arguments(&first.built);
            return format!(
                "{start}, on the bootstrap node, start both ends:\n  towline bootstrap up {tunnel}\n"
            );
        }
        let (server, agents) = (self.server_steps(&first.built), self.agent_steps(first));
        format!(
            "{start}, make the server's certificates and put them in place:\n{server}Then install the agents:\n{agents}"
        )
    }

    fn files_of(&self, built: &Built) -> String {
        let names: Vec<&str> = built.server_files.iter().map(|file| file.name).collect();
        format!(
            "Wrote {}, the agents' chart for proxy {}\n      {}/, an OCI layout that holds it\n      {}/, the server: {}\n{}\n",
            self.folder.join(&built.archive_name).display(),
            built.metadata.app_version,
            self.folder.join(LAYOUT_FOLDER).display(),
            self.folder.join(&built.name).display(),
            names.join(", "),
            built.server_steps.count,
        )
    }

    fn fleet(&self) -> String {
        format!(
            "Wrote {} charts to {}, with an OCI layout that holds them and a folder for each server.\n\
             A server's files say what count they assume.\n",
            self.charts.len(),
            self.folder.display(),
        )
    }

    fn pushed(&self) -> String {
        let there = self.charts.iter().filter(|chart| chart.was_there).count();
        match self.charts.iter().filter(|chart| chart.reference.is_some()).count() {
            0 => String::new(),
            all => format!("Pushed {} of {all}; the registry had {there} already.\n", all - there),
        }
    }

    fn server_steps(&self, built: &Built) -> String {
        let (steps, tunnel) = (&built.server_steps, self.tunnel_arguments(built));
        let file = |name: &str| shell_path(&self.folder.join(&built.name).join(name));
        let ca = if steps.needs_cluster_ca { " --ca-cert ca.crt --ca-key ca.key" } else { "" };
        let pki = format!(
            "  towline pki {tunnel} -o pki{ca}\nStart the server, and give the API server its flag"
        );
        let Some(egress) = &steps.egress_on_host else {
            return format!(
                "{pki}:\n  towline inject {tunnel} kube-apiserver.yaml | kubectl apply -f -\n"
            );
        };
        let start = if steps.is_static {
            format!("cp {} {STATIC_POD_FOLDER}/", file(STATIC_POD_FILE))
        } else {
            let objects = built.server_files.iter().filter(|file| file.purpose == Purpose::Object);
            objects
                .fold("kubectl apply".to_owned(), |line, object| line + " -f " + &file(object.name))
        };
        format!(
            "{pki}, on each control plane host:\n  install -D -m 644 {} {egress}\n  {start}\n  \
             towline inject {tunnel} {STATIC_POD_FOLDER}/kube-apiserver.yaml --in-place\n",
            file(EGRESS_FILE),
        )
    }

    fn agent_steps(&self, Published { built, reference, .. }: &Published) -> String {
        let (name, version) = (&built.metadata.name, &built.metadata.version);
        let install = |source: &str| {
            format!(
                "  helm install {name} {source} -n {} --create-namespace\n",
                built.agent_namespace
            )
        };
        if let Some((repository, _)) = reference.as_deref().and_then(|full| full.rsplit_once(':')) {
            let url = shell_word(&format!("oci://{repository}"));
            return install(&format!("{url} --version {version}{}", self.registry_flags));
        }
        format!(
            "{}or, from a registry:\n  towline serve {}\n{}",
            install(&shell_path(&self.folder.join(&built.archive_name))),
            shell_path(self.folder),
            install(&format!("oci://localhost:5000/{name} --version {version} --plain-http")),
        )
    }

    /// How another command is given the same Tunnel.
    fn tunnel_arguments(&self, built: &Built) -> String {
        let Tunnels { files, overrides } = self.tunnels;
        let mut words: Vec<String> = files.iter().take(1).map(|file| shell_path(file)).collect();
        if overrides.name.is_some() || self.charts.len() > 1 {
            words.push(format!("--name {}", built.name));
        }
        words.extend(overrides.set.iter().map(|set| format!("--set {}", shell_word(set))));
        words.join(" ")
    }
}
