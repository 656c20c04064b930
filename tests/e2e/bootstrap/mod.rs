//! `towline bootstrap`, on a node that is a folder.

mod cluster;
mod node;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use towline_testkit::{Authority, Cmd, Folder, free_port, repository};

use crate::towline;

const API_SERVER_FILE: &str = "etc/kubernetes/manifests/kube-apiserver.yaml";
const SERVER_FILE: &str = "etc/kubernetes/manifests/konnectivity-server.yaml";
const EGRESS_FILE: &str = "etc/kubernetes/konnectivity/egress/egress-selector-configuration.yaml";

const API_SERVER: &str = "\
# Written by the installer.
apiVersion: v1
kind: Pod
metadata:
  name: bootstrap-kube-apiserver
  namespace: kube-system
spec:
  hostNetwork: true
  containers:
    - name: apiserver
      image: registry.example.com/release/kube-apiserver:v1.34.3
      command: [\"kube-apiserver\", \"--secure-port=6443\"]   # and no volumes yet
      resources:
        requests: {cpu: 250m}
";

struct Node {
    root: Folder,
    untouched: BTreeMap<String, Vec<u8>>,
    /// Holds a kubeconfig that leads nowhere.
    authority: Authority,
}

impl Node {
    fn new() -> Self {
        let root = Folder::new();
        root.write(API_SERVER_FILE, API_SERVER);
        root.write(
            "etc/kubernetes/manifests/etcd.yaml",
            "apiVersion: v1\nkind: Pod\nmetadata: {name: etcd}\n",
        );
        Self { untouched: root.snapshot(), root, authority: Authority::new("kubernetes") }
    }

    /// `words` may name `bootstrap.yaml`, the example.
    fn bootstrap(&self, words: &str, kubeconfig: &Path) -> Cmd {
        let command = towline().dir(repository().join("examples")).arg("bootstrap").words(words);
        command.arg("--root").arg(self.root.path()).arg("--kubeconfig").arg(kubeconfig)
    }

    fn dead_kubeconfig(&self) -> PathBuf {
        self.authority.kubeconfig(
            &format!("https://127.0.0.1:{}", free_port()),
            "admin",
            "system:masters",
        )
    }

    /// With an API server that never answers.
    fn offline(&self, words: &str) -> Cmd {
        self.bootstrap(words, &self.dead_kubeconfig()).words("--timeout 0s")
    }

    #[track_caller]
    fn assert_untouched(&self) {
        let now = self.root.snapshot();
        assert_eq!(now.keys().collect::<Vec<_>>(), self.untouched.keys().collect::<Vec<_>>());
        assert!(now == self.untouched, "{}", self.root.read(API_SERVER_FILE));
    }
}
