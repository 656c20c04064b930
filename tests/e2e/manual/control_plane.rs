//! A control plane host as kubeadm leaves it, with the test in the kubelet's part.

use std::fs;
use std::net::TcpStream;

use serde_json::Value;
use towline_diagnostic::Source;
use towline_testkit::{Cmd, Daemon, Folder, SANDBOX_ADDRESS, Tool};

pub(super) const API_SERVER_POD: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

/// Only within a sandbox, whose /etc and ports it takes. Needs `cluster, kubeadm`.
pub(super) struct ControlPlane {
    api_server: Daemon,
    others: Vec<Daemon>,
    folder: Folder,
}

impl ControlPlane {
    pub(super) fn start(more_flags: &[&str]) -> Self {
        Tool::IP.cmd().words(&format!("route add default dev lo src {SANDBOX_ADDRESS}")).ok();
        let folder = Folder::new();
        folder.write(
            "kubeadm.yaml",
            configuration(
                "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3",
            ),
        );
        for phase in ["certs all", "kubeconfig all", "control-plane all"] {
            kubeadm(&folder, phase);
        }
        // Not from kubeadm's pod, which is for a later etcd.
        let mut etcd = Daemon::start(Tool::ETCD.cmd().dir(&folder).words(
            "--unsafe-no-fsync --listen-client-urls=https://127.0.0.1:2379 \
             --advertise-client-urls=https://127.0.0.1:2379 --cert-file=/etc/kubernetes/pki/etcd/server.crt \
             --key-file=/etc/kubernetes/pki/etcd/server.key",
        ));
        etcd.wait_for("etcd listens", |_| TcpStream::connect("127.0.0.1:2379").ok());
        let plane =
            Self { api_server: start_api_server(&folder, more_flags), others: vec![etcd], folder };
        kubeadm(&plane.folder, "upload-config kubeadm");
        plane
    }

    pub(super) fn start_controllers(&mut self) {
        let pod = "/etc/kubernetes/manifests/kube-controller-manager.yaml";
        let flags = flags_of(pod).into_iter().filter(|flag| !flag.starts_with("--controllers="));
        let mut manager = Daemon::start(Tool::CONTROLLER_MANAGER.cmd().args(flags).words(
            "--leader-elect=false --kube-api-qps=200 --controllers=daemonset,namespace,serviceaccount",
        ));
        manager.wait_for("the controllers run", |_| {
            kubectl(&self.folder)
                .words("get serviceaccount default")
                .run()
                .succeeded()
                .then_some(())
        });
        self.others.push(manager);
    }

    /// What a kubelet does when the pod's file has changed.
    pub(super) fn restart_api_server(&mut self) {
        self.api_server.kill();
        self.api_server = start_api_server(&self.folder, &[]);
    }

    /// Writes the API server's pod anew from a ClusterConfiguration, as an upgrade does.
    pub(super) fn rewrite_api_server(&self, cluster_configuration: &str) {
        fs::remove_file(API_SERVER_POD).unwrap();
        self.folder.write("kubeadm.yaml", configuration(cluster_configuration));
        kubeadm(&self.folder, "control-plane apiserver");
    }
}

fn configuration(cluster: &str) -> String {
    format!(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n\
         localAPIEndpoint: {{advertiseAddress: {SANDBOX_ADDRESS}}}\n\
         nodeRegistration: {{name: control-plane, criSocket: 'unix:///etc/no-runtime'}}\n---\n{cluster}"
    )
}

fn kubeadm(folder: &Folder, phase: &str) {
    Tool::KUBEADM
        .cmd()
        .dir(folder)
        .words(&format!("init phase {phase} --config kubeadm.yaml"))
        .ok();
}

fn kubectl(folder: &Folder) -> Cmd {
    let kubectl = Tool::KUBECTL.cmd().env("KUBECACHEDIR", folder.join("cache"));
    kubectl.env("KUBECONFIG", "/etc/kubernetes/super-admin.conf")
}

/// Each path is mounted where the host has it, so the pod's flags hold outside it.
fn start_api_server(folder: &Folder, more_flags: &[&str]) -> Daemon {
    let mut daemon =
        Daemon::start(Tool::API_SERVER.cmd().args(flags_of(API_SERVER_POD)).args(more_flags));
    daemon.wait_for("the API server listens", |_| TcpStream::connect("127.0.0.1:6443").ok());
    for path in ["/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system"] {
        daemon.wait_for(path, |_| {
            kubectl(folder).args(["get", "--raw", path]).run().succeeded().then_some(())
        });
    }
    daemon
}

/// The arguments of a static pod's program.
pub(super) fn flags_of(pod: &str) -> Vec<String> {
    let source = Source::new(pod, fs::read_to_string(pod).unwrap());
    let container = &towline_yaml::parse(&source).unwrap()[0].to_json()["spec"]["containers"][0];
    let words = ["command", "args"].into_iter().filter_map(|key| container[key].as_array());
    words.flatten().skip(1).filter_map(Value::as_str).map(String::from).collect()
}
