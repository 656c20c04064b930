//! Runs the pages about certificates, rotation, monitoring, a Gateway and GitOps, all on one cluster.

use serde_json::{Value, json};
use towline_testkit::{Cluster, Registry, in_sandbox, wait_for};

use crate::manual::page::Page;
use crate::manual::shell::Shell;
use crate::manual::{AGENTS, assert_contains, fixtures};
use crate::objects;

const NO_KUBELET: &str = "no pod becomes ready without a kubelet";

#[test]
#[ignore = "needs sandbox, cluster, helm, kustomize, registry, openssl"]
fn pages_about_running_a_tunnel_work() {
    in_sandbox(|| {
        let cluster = Cluster::with_controllers();
        cluster.kubectl().words("create namespace roma").ok();
        define_custom_resources(&cluster);
        for run_page in [pki, cert_manager, monitoring, gateway, gitops, rotation] {
            let shell = Shell::new();
            shell.add_context("management", &cluster);
            shell.add_context("roma", &cluster);
            shell.workspace.write("tunnel.yaml", fixtures::tunnel());
            fixtures::copy_cluster_ca(&shell, &cluster);
            run_page(&shell, &cluster);
        }
    });
}

/// Stand-ins without a schema, since the real definitions belong to other projects.
fn define_custom_resources(cluster: &Cluster) {
    let definition = |(group, kind): (&str, &str)| {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {
                "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        })
    };
    let kinds = [
        ("cert-manager.io", "Certificate"),
        ("cert-manager.io", "Issuer"),
        ("gateway.networking.k8s.io", "TLSRoute"),
        ("monitoring.coreos.com", "PodMonitor"),
        ("monitoring.coreos.com", "PrometheusRule"),
    ];
    cluster.apply(
        &json!({"apiVersion": "v1", "kind": "List", "items": kinds.map(definition)}).to_string(),
    );
    cluster.kubectl().words("wait --for=condition=Established crd --all").ok();
}

fn pki(shell: &Shell, cluster: &Cluster) {
    shell.ok("install -D -t /etc/kubernetes/pki ca.crt ca.key; rm ca.crt ca.key");
    let mut page = Page::open("docs/pki.md", shell);
    page.run("towline pki");
    let verify = "-purpose sslserver -verify_hostname tunnel.example.com";
    shell
        .ok(&format!("openssl verify -CAfile /etc/kubernetes/pki/ca.crt {verify} pki/tls/tls.crt"));

    fixtures::extend_tunnel(shell, &page.sample("yaml"));
    wait_for("the CA is published", || {
        shell.run("kubectl get configmap kube-root-ca.crt").succeeded().then_some(())
    });
    page.run("--signed");
    shell.ok(&format!("openssl verify -CAfile keys/agent/ca.crt {verify} keys/tls/tls.crt"));
    let as_server =
        format!("kubectl --kubeconfig keys/kubeconfig/kubeconfig --server {}", cluster.url());
    assert_contains(&shell.ok(&format!("{as_server} auth whoami")), "system:konnectivity-server");

    fixtures::extend_tunnel(shell, &page.sample("yaml"));
    let rendered = shell.ok("towline pki tunnel.yaml -o own; towline render tunnel.yaml");
    for part in ["secretName: roma-tunnel-access", "/var/run/access", "kube-system:tunnel"] {
        assert_contains(&rendered, part);
    }
}

fn cert_manager(shell: &Shell, cluster: &Cluster) {
    let mut page = Page::open("docs/cert-manager.md", shell);
    fixtures::extend_tunnel(shell, &page.sample("yaml"));
    page.run("kubectl --context management apply");
    // What cert-manager would do.
    shell.ok(r#"kubectl -n roma create secret generic konnectivity-roma-agents-ca --type=kubernetes.io/tls \
                  --from-file=ca.crt --from-file=tls.crt=ca.crt --from-file=tls.key=ca.key
                kubectl -n roma get certificates.cert-manager.io -o name | xargs kubectl -n roma patch --type=merge \
                  -p '{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}'"#);
    page.run("jsonpath");

    let data = |secret: &str| cluster.get(&format!("secret {secret}"))["data"].take();
    let ca = data("konnectivity-roma-agents-ca -n roma");
    let take_copies = || {
        assert_eq!(data("konnectivity-roma-agents-ca -n kube-system"), ca);
        assert_eq!(data("konnectivity-agent-tls -n kube-system"), json!({"ca.crt": ca["ca.crt"]}));
        shell.ok("kubectl -n kube-system delete secret konnectivity-roma-agents-ca konnectivity-agent-tls");
    };
    take_copies();
    for auth in ["MutualTLS", "Token"] {
        let printed =
            shell.run(&format!("towline build tunnel.yaml --set agentAuth={auth}")).stderr;
        let copy = printed.lines().find(|line| line.contains("get secret")).unwrap();
        shell.ok(&copy.replace("SERVER", "management").replace("AGENTS", "roma"));
    }
    take_copies();
    shell.ok("kubectl -n roma delete certificates.cert-manager.io,issuers --all");
}

fn monitoring(shell: &Shell, cluster: &Cluster) {
    let mut page = Page::open("docs/monitoring.md", shell);
    fixtures::extend_tunnel(shell, &page.sample("yaml"));
    page.run("kubectl apply");
    let selected = cluster.get("podmonitors,prometheusrules -n roma -l release=prometheus");
    assert_eq!(selected["items"].as_array().unwrap().len(), 2);
    for alert in crate::tunnel::operations::render("").split("alert: ").skip(1) {
        let name = alert.lines().next().unwrap();
        assert_contains(include_str!("../../../../docs/monitoring.md"), &format!("`{name}`"));
    }
}

fn gateway(shell: &Shell, cluster: &Cluster) {
    let mut page = Page::open("docs/gateway.md", shell);
    let gateway = objects(&page.sample("yaml")).remove(0);
    fixtures::extend_tunnel(shell, &page.sample("yaml"));
    shell.ok("kubectl -n roma delete service konnectivity-roma");
    page.run("tlsroute.yaml");
    let (metadata, listener) = (&gateway["metadata"], &gateway["spec"]["listeners"][0]);
    let parent = json!({"name": metadata["name"], "namespace": metadata["namespace"], "sectionName": listener["name"]});
    assert_eq!(
        cluster.get("tlsroute konnectivity-roma -n roma")["spec"]["parentRefs"],
        json!([parent])
    );
    shell.ok("kubectl -n roma delete service,tlsroute konnectivity-roma");
}

fn api_server_pod(cluster: &Cluster) -> Value {
    cluster.get("deployment apiserver -n roma")["spec"]["template"].take()
}

/// Helm and kubectl do what the controllers would, with the names in the page's objects.
fn gitops(shell: &Shell, cluster: &Cluster) {
    let _registry = Registry::named(&["registry.example.com"]);
    shell.workspace.write("control-plane/apiserver.yaml", fixtures::api_server());
    shell.workspace.write("control-plane/kustomization.yaml", "resources: [apiserver.yaml]\n");
    let mut page = Page::open("docs/gitops.md", shell);
    let [source, release] = &objects(&page.sample("yaml"))[..] else {
        panic!("expected two objects")
    };
    let application = objects(&page.sample("yaml")).remove(0);

    let text = |object: &Value, pointer: &str| {
        object.pointer(pointer).unwrap().as_str().unwrap().to_owned()
    };
    assert_eq!(release["spec"]["chartRef"]["name"], source["metadata"]["name"]);
    let [name, namespace] =
        ["/spec/releaseName", "/spec/targetNamespace"].map(|it| text(release, it));
    let [url, tag] = ["/spec/url", "/spec/ref/tag"].map(|it| text(source, it));
    let by_flux = format!("{name} {url} --version {tag} -n {namespace}");
    let [name, url, chart, version, namespace] = [
        "/metadata/name",
        "/spec/source/repoURL",
        "/spec/source/chart",
        "/spec/source/targetRevision",
        "/spec/destination/namespace",
    ]
    .map(|it| text(&application, it));
    assert_eq!(format!("{name} oci://{url}/{chart} --version {version} -n {namespace}"), by_flux);
    shell.ok(&format!("helm install {by_flux}"));

    page.run("towline inject");
    shell.ok("kubectl apply -k control-plane");
    cluster.apply(Cluster::WORKER);
    shell.ok(&format!(
        "kubectl wait {AGENTS} --for=jsonpath='{{.status.desiredNumberScheduled}}'=1"
    ));
    let report = page.attempt("towline status").exits(1).stdout;
    assert_contains(&report, "0 errors, 0 warnings");

    let before = api_server_pod(cluster);
    shell.ok("towline pki tunnel.yaml -o pki --ca-cert ca.crt --ca-key ca.key --renew
              cp pki/server-secrets.yaml control-plane/
              towline inject tunnel.yaml control-plane/ --in-place
              kubectl apply -k control-plane");
    assert_ne!(api_server_pod(cluster), before);
}

/// Continues with the tunnel that [`gitops`] installed.
fn rotation(shell: &Shell, cluster: &Cluster) {
    shell.ok("towline pki tunnel.yaml -o pki --ca-cert ca.crt --ca-key ca.key");
    let mut page = Page::open("docs/rotation.md", shell);
    let mut pod = api_server_pod(cluster);
    let mut assert_rolled =
        || assert_ne!(std::mem::replace(&mut pod, api_server_pod(cluster)), pod);

    let (printed, steps) = (page.attempt("--renew").exits(0).stderr, page.sample("text"));
    assert_contains(&printed, &steps);
    shell.ok(&steps.replace("rollout status", "rollout status --watch=false"));
    assert_rolled();

    shell.ok("sed -i s/tunnel.example.com/new.example.com/ tunnel.yaml");
    page.skip("rollout status", NO_KUBELET);
    assert_rolled();
    let is_valid_for = |host: &str| {
        shell
            .run(&format!(
                "openssl verify -CAfile ca.crt -verify_hostname {host}.example.com pki/tls/tls.crt"
            ))
            .succeeded()
    };
    assert_eq!(["tunnel", "new"].map(is_valid_for), [true, true]);
    page.run("--prune");
    assert_eq!(["tunnel", "new"].map(is_valid_for), [false, true]);
    assert_contains(&cluster.get(AGENTS).to_string(), "--proxy-server-host=new.example.com");

    page.run("daemonset/konnectivity-agent");
    assert_rolled();
    assert_contains(&cluster.get(AGENTS).to_string(), "restartedAt");
}
