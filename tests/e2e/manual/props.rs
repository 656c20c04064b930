//! What the manual takes its reader to have already.

use std::fs;

use towline_testkit::{Cluster, repository};

use super::shell::Shell;

pub(super) const IMAGE: &str = "registry.example.com/team/web:1";

/// With these, an API server takes what `--policy` prints.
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

/// The DaemonSet `retina-agent` in `kube-system`.
pub(super) fn node_agent() -> String {
    example("kustomize/placement/daemonset.yaml").replace("node-monitor", "retina-agent")
}

/// A chart of version 1.2.3 in this folder, which runs [`IMAGE`].
pub(super) fn chart(shell: &Shell, name: &str) {
    let deployment = example("kustomize/helm-chart/web/templates/deployment.yaml");
    chart_around(
        shell,
        name,
        &deployment.replace("nginx:{{ .Values.tag }}", "{{ .Values.image }}"),
    );
    shell.desk.write(format!("{name}/values.yaml"), format!("replicas: 1\nimage: {IMAGE}\n"));
    shell.desk.write(
        format!("{name}/templates/service.yaml"),
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\nspec: {ports: [{port: 80}]}\n",
    );
}

/// A chart of version 1.2.3 in this folder, with one template.
pub(super) fn chart_around(shell: &Shell, name: &str, template: &str) {
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: 1.2.3\n");
    shell.desk.write(format!("{name}/Chart.yaml"), metadata);
    shell.desk.write(format!("{name}/templates/workload.yaml"), template);
}

/// Puts a small image of its own under each name. Needs `crane`.
pub(super) fn publish_images(shell: &Shell, references: &[&str]) {
    for reference in references {
        shell.ok(&format!(
            "echo {reference} > ~/name; tar -C ~ -cf ~/layer.tar name; \
             crane append --oci-empty-base -f ~/layer.tar -t {reference}"
        ));
    }
}

/// What a Tunnel for Kubernetes 1.34 runs.
pub(super) const PROXY_IMAGES: [&str; 2] = [
    "registry.k8s.io/kas-network-proxy/proxy-agent:v0.34.0",
    "registry.k8s.io/kas-network-proxy/proxy-server:v0.34.0",
];

/// `control-plane/` and `agent.yaml`: a sound tunnel.
pub(super) fn tunnel_manifests(shell: &Shell) {
    shell.desk.write("given/tunnel.yaml", tunnel());
    shell.desk.write("given/apiserver.yaml", api_server());
    shell.ok("mkdir -p control-plane
        towline inject given/tunnel.yaml given/apiserver.yaml > control-plane/apiserver.yaml
        towline render given/tunnel.yaml --part agent > agent.yaml");
}

/// `server.log` and `agent.log`, of agents that do not trust their server.
pub(super) fn logs(shell: &Shell) {
    shell.desk.write(
        "server.log",
        "E0101 00:00:01.000000 1 server.go:1] \"Failed to get a backend\" err=\"No agent available\"\n",
    );
    shell.desk.write(
        "agent.log",
        "E0101 00:00:00.000000 1 clientset.go:1] \"cannot connect once\" err=\"rpc error: code = Unavailable desc = \
         connection error: desc = \\\"transport: authentication handshake failed: tls: failed to verify certificate: \
         x509: certificate signed by unknown authority\\\"\"\n",
    );
}

/// `ca.crt` and `ca.key`.
pub(super) fn authority_of(shell: &Shell, cluster: &Cluster) {
    fs::copy(cluster.authority().cert(), shell.desk.join("ca.crt")).unwrap();
    fs::copy(cluster.authority().key(), shell.desk.join("ca.key")).unwrap();
}

/// The key `Release Team` in the reader's GnuPG. Needs `gpg`.
pub(super) fn release_key(shell: &Shell) {
    shell.ok("gpg --batch --passphrase '' --quick-generate-key 'Release Team' ed25519 sign never");
}
