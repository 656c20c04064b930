//! OpenShift's bootstrap node, whose API server reads its flags from a file and is rendered by an installer.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use towline_testkit::{Cmd, repository};

use super::{API_SERVER, API_SERVER_FILE, EGRESS_FILE, Node, SERVER_FILE};
use crate::{objects, towline_in};

pub(crate) const CONFIG_FILE: &str = "etc/kubernetes/bootstrap-configs/kube-apiserver-config.yaml";
const RECORD: &str = "etc/kubernetes/towline-bootstrap.json";
const FILES: &str = "--manifests-dir opt/manifests --config-override opt/override.yaml";

pub(crate) const POD: &str = "\
kind: Pod
apiVersion: v1
metadata:
  name: bootstrap-kube-apiserver
  namespace: openshift-kube-apiserver   # as after the bootstrap
spec:
  hostNetwork: true
  containers:
  - name: kube-apiserver
    image: registry.example.com/release:4
    command: [ \"/bin/bash\", \"-ec\" ]
    args:
    - >
      hyperkube kube-apiserver
      --openshift-config=/etc/kubernetes/config/kube-apiserver-config.yaml
      --advertise-address=${NODE_IP}
    volumeMounts:
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
  volumes:
  - {name: config, hostPath: {path: /etc/kubernetes/bootstrap-configs}}
";

const CONFIG: &str = "\
apiVersion: kubecontrolplane.config.openshift.io/v1
kind: KubeAPIServerConfig
servingInfo:
  bindAddress: 0.0.0.0:6443
apiServerArguments:
  allow-privileged:
  - \"true\"
";

fn config_with_egress(path: &str) -> String {
    format!("{CONFIG}  egress-selector-config-file:\n  - {path}\n")
}

impl Node {
    fn with(files: &[(&str, &str)]) -> Self {
        let mut node = Self::new();
        fs::remove_dir_all(node.root.join("etc")).unwrap();
        files.iter().for_each(|(path, text)| drop(node.root.write(path, text)));
        node.untouched = node.root.snapshot();
        node
    }

    /// Runs in the node's root, with the example Tunnel as the last argument.
    fn towline(&self, args: &str) -> Cmd {
        towline_in(&self.root, args).arg(repository().join("examples/bootstrap.yaml"))
    }

    fn up(&self, flags: &str) -> Cmd {
        self.towline(&format!("bootstrap up --root . {flags}"))
    }

    fn down(&self) -> Cmd {
        towline_in(&self.root, "bootstrap down --root .")
    }

    fn manifests(&self) -> Vec<Value> {
        let names = self.root.snapshot().into_keys();
        let names = names.filter(|name| name.starts_with("opt/manifests/towline"));
        names.map(|name| objects(&self.root.read(name)).remove(0)).collect()
    }
}

#[test]
fn the_pod_gets_the_flag_on_its_command_line_and_its_bytes_back() {
    let node = Node::with(&[(API_SERVER_FILE, POD), (CONFIG_FILE, CONFIG)]);
    assert!(!node.offline("up bootstrap.yaml").fails().contains("warning"));
    let pod = objects(&node.root.read(API_SERVER_FILE)).remove(0);
    let script = pod["spec"]["containers"][0]["args"][0].as_str().unwrap();
    assert!(script.ends_with(&format!("}} --egress-selector-config-file=/{EGRESS_FILE}\n")));
    assert!(node.root.read(RECORD).contains("\"format\": 1"));

    let injected = node.towline("inject --root .").stdin(POD).ok();
    assert_eq!(injected, node.root.read(API_SERVER_FILE));
    assert_eq!(towline_in(&node.root, "eject").stdin(injected).ok(), POD);
    node.offline("down").fails();
    node.assert_untouched();
}

#[test]
fn a_config_that_names_an_egress_file_is_someone_elses_tunnel() {
    let config = config_with_egress("/etc/kubernetes/config/theirs.yaml");
    let (node, empty) =
        (Node::with(&[(API_SERVER_FILE, POD), (CONFIG_FILE, &config)]), Node::with(&[]));
    let config_map = json!({"kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"kube-apiserver-config.yaml": config}});
    let hosted =
        POD.replace("hostPath: {path: /etc/kubernetes/bootstrap-configs}", "configMap: {name: c}");
    for command in [
        node.offline("up bootstrap.yaml"),
        node.up(FILES),
        node.towline("inject --replace --root .").stdin(POD),
        empty.towline("inject --root .").stdin(format!("{POD}---\n{config}")),
        empty.towline("inject --root .").stdin(format!("{hosted}---\n{config_map}")),
    ] {
        let error = command.fails();
        assert!(error.contains("did not set up") && error.contains("theirs.yaml"), "{error}");
    }
    node.assert_untouched();
}

#[test]
fn the_config_is_checked_if_it_can_be_read_and_reported_if_not() {
    let inject = |node: Node, pod: &str| node.towline("inject --replace --root .").stdin(pod).run();
    let with_config = |text: &str| inject(Node::with(&[(CONFIG_FILE, text)]), POD).exits(1).stderr;
    assert!(with_config(&CONFIG.replace("6443", "8091")).contains("port 8091 is already in use"));
    assert!(with_config("kind: Other").contains("is not a KubeAPIServerConfig"));

    let sidecar = "  - {name: konnectivity-server, image: theirs}\n  volumes:";
    for (pod, status) in [(POD.to_owned(), 0), (POD.replace("  volumes:", sidecar), 1)] {
        let stderr = inject(Node::with(&[]), &pod).exits(status).stderr;
        assert!(stderr.contains("KubeAPIServerConfig is not in the input"), "{stderr}");
    }
}

#[test]
fn the_file_form_needs_no_api_server_and_passes_check_once_the_pod_is_rendered() {
    let tcp = "--set transport=TCP,server.frontend.host=localhost";
    for settings in ["", "--set protocol=GRPC,server.hostDir=/srv/tunnel", tcp] {
        let (node, flags) = (Node::with(&[]), format!("{FILES} {settings}"));
        assert!(node.up(&flags).ok().starts_with("Open TCP port 8091"));
        assert!(node.root.read(RECORD).contains("\"format\": 2"));
        let kinds: Vec<_> = node.manifests().iter().map(|object| object["kind"].clone()).collect();
        assert_eq!(kinds, ["Namespace", "Secret", "ServiceAccount", "DaemonSet"]);
        let secret = node.root.join("opt/manifests/towline-bootstrap-01-secret.yaml");
        assert_eq!(fs::metadata(secret).unwrap().permissions().mode() & 0o077, 0);
        let is_shared_key =
            |name: &String| name.contains("bootstrap-configs") && name.ends_with(".key");
        assert_eq!(
            node.root.snapshot().into_keys().filter(is_shared_key).count(),
            usize::from(settings == tcp)
        );

        let check = || towline_in(&node.root, "check --deny warnings --format json .").ok();
        check();
        let pod = node.root.write(API_SERVER_FILE, POD);
        let report: Value = serde_json::from_str(&check()).unwrap();
        let [tunnel] = &report["tunnels"].as_array().unwrap()[..] else { panic!("{report}") };
        assert!(tunnel["apiServers"][0].is_object() && tunnel["egress"].is_object(), "{tunnel}");
        assert!(!node.up(&flags).run().exits(0).stderr.contains("Wrote"));
        assert_eq!(node.root.read(API_SERVER_FILE), POD);

        fs::remove_file(pod).unwrap();
        assert!(node.down().ok().starts_with("Close TCP port 8091"));
        node.assert_untouched();
    }
}

#[test]
fn down_takes_the_override_out_of_the_rendered_config_and_keeps_the_installers_files() {
    let node = Node::with(&[]);
    node.up(FILES).ok();
    let merged = objects(&node.root.read("opt/override.yaml")).remove(0);
    let egress = merged["apiServerArguments"]["egress-selector-config-file"][0].as_str().unwrap();
    let rendered =
        [(API_SERVER_FILE, POD), (CONFIG_FILE, CONFIG), ("opt/manifests/a.yaml", "kind: A")];
    rendered.iter().for_each(|(path, text)| drop(node.root.write(path, text)));
    assert!(node.up(FILES).run().exits(0).stderr.contains("was rendered without the override"));
    node.root.write(CONFIG_FILE, config_with_egress(egress));
    assert_eq!(node.up(FILES).run().exits(0).stderr, "");

    let report = towline_testkit::Folder::new();
    let gather = towline_in(&node.root, "bootstrap gather --root . -o").arg(report.path());
    gather.arg("--kubeconfig").arg(node.authority.unreachable_kubeconfig()).run();
    let saved = Vec::from_iter(report.snapshot().into_keys()).join(" ");
    assert!(saved.contains(API_SERVER_FILE) && saved.contains(CONFIG_FILE), "{saved}");
    assert!(!saved.contains("secret"), "{saved}");

    assert!(node.down().run().exits(0).stderr.contains("agents in the cluster were not removed"));
    assert!(node.root.snapshot() == Node::with(&rendered).untouched);
}

#[test]
fn manifests_alone_edit_any_pod_and_follow_the_tunnel() {
    let node = Node::new();
    node.up("--manifests-dir opt/manifests").ok();
    assert!(
        node.root.read(API_SERVER_FILE).contains(EGRESS_FILE)
            && node.root.join(SERVER_FILE).exists()
    );
    node.up(
        "--manifests-dir ./opt/manifests/ --set agent.kind=Deployment,agent.namespace=kube-system",
    )
    .ok();
    let kinds =
        Vec::from_iter(node.manifests().iter().map(|object| object["kind"].to_string())).join(" ");
    assert!(
        kinds.contains("Deployment")
            && !kinds.contains("DaemonSet")
            && !kinds.contains("Namespace"),
        "{kinds}"
    );
    assert!(node.up("--manifests-dir elsewhere").fails().contains("has changed since"));
    node.down().ok();
    node.assert_untouched();
}

#[test]
fn paths_that_cannot_work_are_rejected_before_anything_changes() {
    let node = Node::with(&[(API_SERVER_FILE, API_SERVER), ("theirs.yaml", "")]);
    for (flags, error) in [
        ("--manifests-dir ../outside", "is outside --root"),
        ("--manifests-dir etc/kubernetes/manifests", "the kubelet's folder"),
        ("--manifests-dir theirs.yaml", "theirs.yaml"),
        ("--manifests-dir m --config-override m/o.yaml", "only for manifests"),
        ("--manifests-dir x/m --config-override x", "names a folder"),
        (FILES, "would not read a KubeAPIServerConfig override"),
    ] {
        assert!(node.up(flags).fails().contains(error), "{flags}");
        node.assert_untouched();
    }
    let outside = node.up("--manifests-dir ../outside").fails();
    assert!(!outside.split_once("such as").unwrap().1.contains(".."), "{outside}");

    let node = Node::with(&[("opt/override.yaml", "")]);
    assert!(node.up(FILES).fails().contains("was not created by"));
    assert!(node.up("--manifests-dir m").fails().contains("--config-override"));
    node.assert_untouched();

    let theirs = "{kind: Pod, spec: {containers: [{name: s, command: [/usr/bin/proxy-server]}]}}";
    let node = Node::with(&[("etc/kubernetes/manifests/theirs.yaml", theirs)]);
    assert!(node.up(FILES).fails().contains("did not set up"));
    node.assert_untouched();
}
