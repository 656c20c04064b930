//! The files, charts, images and keys that the manual assumes its reader already has.

use std::fs;

use serde_json::Value;
use towline_testkit::{ChartRepository, Cluster, repository};

use super::shell::Shell;
use crate::objects;

pub(super) const IMAGE: &str = "registry.example.com/team/web:1";

/// The API server flags that enable the MutatingAdmissionPolicy that `--policy` prints.
pub(super) const POLICY_FLAGS: &[&str] = &[
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
];

/// A pod with the agents' label, on the node `worker`.
pub(super) const POD: &str = "\
apiVersion: v1
kind: ServiceAccount
metadata: {name: some-pod}
---
apiVersion: v1
kind: Pod
metadata: {name: some-pod, labels: {k8s-app: konnectivity-agent}}
spec:
  nodeName: worker
  serviceAccountName: some-pod
  containers: [{name: konnectivity-agent, image: registry.example.com/team/web:1}]
";

fn example(path: &str) -> String {
    fs::read_to_string(repository().join("examples").join(path)).unwrap()
}

/// The Deployment `apiserver` in the namespace `roma`.
pub(super) fn api_server() -> String {
    example("kustomize/repository/control-plane/apiserver.yaml")
}

pub(super) fn tunnel() -> String {
    example("kustomize/repository/tunnel/tunnel.yaml")
}

/// Adds a page's fields to the shell's `tunnel.yaml`.
pub(super) fn extend_tunnel(shell: &Shell, fields: &str) {
    fn merge(base: &mut Value, addition: Value) {
        match addition {
            Value::Object(map) => map.into_iter().for_each(|(key, it)| merge(&mut base[key], it)),
            other => *base = other,
        }
    }
    let mut tunnel = objects(&shell.ok("cat tunnel.yaml")).remove(0);
    merge(&mut tunnel, objects(fields).remove(0));
    shell.command("cat > tunnel.yaml").stdin(towline_yaml::to_string(&tunnel).unwrap()).ok();
}

/// Copies the example chart to `web`, as several pages ask their reader to.
pub(super) fn web_chart(shell: &Shell) {
    shell.ok("cp -r examples/kustomize/helm-chart/web .");
}

/// The DaemonSet `retina-agent` in `kube-system`.
pub(super) fn node_agent() -> String {
    example("kustomize/placement/daemonset.yaml").replace("node-monitor", "retina-agent")
}

/// Writes a chart with version 1.2.3 to the folder `name`. It deploys [`IMAGE`].
pub(super) fn chart(shell: &Shell, name: &str) {
    let deployment = example("kustomize/helm-chart/web/templates/deployment.yaml");
    chart_with_template(
        shell,
        name,
        &deployment.replace("nginx:{{ .Values.tag }}", "{{ .Values.image }}"),
    );
    shell.workspace.write(format!("{name}/values.yaml"), format!("replicas: 1\nimage: {IMAGE}\n"));
    shell.workspace.write(
        format!("{name}/templates/service.yaml"),
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\nspec: {ports: [{port: 80}]}\n",
    );
}

/// Writes a chart with version 1.2.3 and one template to the folder `name`.
pub(super) fn chart_with_template(shell: &Shell, name: &str, template: &str) {
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: 1.2.3\n");
    shell.workspace.write(format!("{name}/Chart.yaml"), metadata);
    shell.workspace.write(format!("{name}/templates/workload.yaml"), template);
}

/// Pushes a distinct small image to each reference. Needs `crane`.
pub(super) fn publish_images(shell: &Shell, references: &[&str]) {
    for reference in references {
        shell.ok(&format!(
            "echo {reference} > ~/name; tar -C ~ -cf ~/layer.tar name; \
             crane append --oci-empty-base -f ~/layer.tar -t {reference}"
        ));
    }
}

/// The default images of a Tunnel for Kubernetes 1.34.
pub(super) const PROXY_IMAGES: [&str; 2] = [
    "registry.k8s.io/kas-network-proxy/proxy-agent:v0.34.0",
    "registry.k8s.io/kas-network-proxy/proxy-server:v0.34.0",
];

/// Writes the manifests of a valid tunnel to `control-plane/` and `agent.yaml`.
pub(super) fn tunnel_manifests(shell: &Shell) {
    shell.workspace.write("input/tunnel.yaml", tunnel());
    shell.workspace.write("input/apiserver.yaml", api_server());
    shell.ok("mkdir -p control-plane
        towline inject input/tunnel.yaml input/apiserver.yaml > control-plane/apiserver.yaml
        towline render input/tunnel.yaml --part agent > agent.yaml");
}

/// Writes `server.log` and `agent.log` for agents that do not trust their server.
pub(super) fn logs(shell: &Shell) {
    shell.workspace.write(
        "server.log",
        "E0101 00:00:01.000000 1 server.go:1] \"Failed to get a backend\" err=\"No agent available\"\n",
    );
    shell.workspace.write(
        "agent.log",
        "E0101 00:00:00.000000 1 clientset.go:1] \"cannot connect once\" err=\"rpc error: code = Unavailable desc = \
         connection error: desc = \\\"transport: authentication handshake failed: tls: failed to verify certificate: \
         x509: certificate signed by unknown authority\\\"\"\n",
    );
}

/// Copies the cluster's CA to `ca.crt` and `ca.key`.
pub(super) fn copy_cluster_ca(shell: &Shell, cluster: &Cluster) {
    fs::copy(cluster.authority().cert(), shell.workspace.join("ca.crt")).unwrap();
    fs::copy(cluster.authority().key(), shell.workspace.join("ca.key")).unwrap();
}

/// Generates the key `Release Team` in the shell's GnuPG keyring. Needs `gpg`.
pub(super) fn release_key(shell: &Shell) {
    shell.ok("gpg --batch --passphrase '' --quick-generate-key 'Release Team' ed25519 sign never");
}

/// Serves a chart folder at `https://charts.example.com`.
pub(super) fn publish_chart(shell: &Shell, chart: &str) -> ChartRepository {
    let repository = ChartRepository::named("charts.example.com");
    let folder = repository.folder().path().display();
    shell.ok(&format!("towline package {chart} -d {folder}; towline repo index {folder}"));
    repository
}
