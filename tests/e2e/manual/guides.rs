//! Runs the README and the step-by-step guides.

use std::fs;
use std::io::Read;
use std::os::unix::net::UnixListener;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use towline_testkit::{Cluster, Registry, files_below, in_sandbox, wait_for};

use super::control_plane::{API_SERVER_POD, ControlPlane, pod_flags};
use super::page::Page;
use super::shell::Shell;
use super::{AGENTS, assert_contains, assert_not_contains, fixtures, pod_spec};

const NO_FINDINGS: &str = "0 errors, 0 warnings";

fn inventory(shell: &Shell, options: &str) -> String {
    let kinds = "secrets,services,daemonsets,clusterroles,clusterrolebindings";
    shell.ok(&format!("kubectl {options} get -A -o name {kinds}"))
}

#[test]
#[ignore = "needs sandbox, cluster, helm"]
fn readme_commands_work() {
    in_sandbox(|| {
        let (shell, cluster) = (Shell::new(), Cluster::start());
        shell.add_context("roma", &cluster);
        let mut page = Page::open("README.md", &shell);
        page.skip("cargo install", "it needs a release build; `cargo xtask installs` covers it");
        page.skip("cargo xtask test", "it runs this test");
        assert_eq!(
            page.run("towline template"),
            shell.ok("helm template demo examples/kustomize/helm-chart/web --set replicas=3")
        );
        page.run("towline build");
        assert_eq!(shell.ok("ls dist"), "konnectivity-roma-0.1.0.tgz\noci\nroma\nweb-1.0.0.tgz\n");

        shell.workspace.write("tunnel.yaml", page.sample("yaml"));
        page.run("helm install");
        assert_contains(
            &pod_spec(cluster.get(AGENTS)).to_string(),
            "--proxy-server-host=tunnel.example.com",
        );
    });
}

/// The cluster that runs an API server, and the one that it controls.
struct Hosted {
    management: Cluster,
    roma: Cluster,
}

impl Hosted {
    fn start(shell: &Shell) -> Self {
        let (management, roma) = std::thread::scope(|scope| {
            let other = scope.spawn(Cluster::start);
            (Cluster::start(), other.join().unwrap())
        });
        shell.add_context("management", &management);
        shell.add_context("roma", &roma);
        shell.ok("kubectl create namespace roma; kubectl config unset current-context");
        fixtures::copy_cluster_ca(shell, &roma);
        Self { management, roma }
    }

    fn api_server_pod(&self) -> Value {
        pod_spec(self.management.get("deployment apiserver -n roma"))
    }

    /// Asserts that everything the pod mounts exists, and that the server may review the agents' tokens.
    fn assert_installed(&self, shell: &Shell) {
        let pod = self.api_server_pod();
        assert_eq!(pod["containers"][1]["name"], "konnectivity-server");
        let mut mounted = 0;
        for volume in pod["volumes"].as_array().unwrap() {
            for (kind, field) in [("secret", "secretName"), ("configMap", "name")] {
                if let Some(name) = volume[kind][field].as_str() {
                    self.management.get(&format!("{kind} {name} -n roma"));
                    mounted += 1;
                }
            }
        }
        assert_eq!(mounted, 3);
        self.management.get("service konnectivity-roma -n roma");
        self.roma.get(AGENTS);

        let secret = self.management.get("secret konnectivity-roma-kubeconfig -n roma");
        let kubeconfig = BASE64_STANDARD.decode(secret["data"]["kubeconfig"].as_str().unwrap());
        let file = shell.workspace.write("server.conf", kubeconfig.unwrap());
        let as_server =
            self.roma.kubectl().env("KUBECONFIG", file).args(["--server", self.roma.url()]);
        assert_eq!(as_server.words("auth can-i create tokenreviews -A").ok(), "yes\n");
    }
}

#[test]
#[ignore = "needs sandbox, cluster, helm"]
fn hosted_guide_installs_and_removes_a_tunnel() {
    in_sandbox(|| {
        let shell = Shell::new();
        let hosted = Hosted::start(&shell);
        hosted.management.apply(&fixtures::api_server());
        let state = || {
            let objects =
                ["management", "roma"].map(|name| inventory(&shell, &format!("--context {name}")));
            (hosted.api_server_pod(), objects)
        };
        let before = state();

        let mut page = Page::open("docs/hosted.md", &shell);
        shell.workspace.write("tunnel.yaml", page.sample("yaml"));
        assert_contains(&page.run("get service"), "8132:");
        let too_early =
            shell.run("towline status tunnel.yaml --context roma --server-context management");
        assert_contains(&too_early.exits(1).stdout, "is down: the server was not found");
        page.run("towline inject");
        hosted.assert_installed(&shell);
        // The path itself needs the proxy and a kubelet, which the lab has.
        let report = page.attempt("towline status").exits(1).stdout;
        assert_contains(&report, NO_FINDINGS);
        assert_contains(&report, "no pod of the server has started");

        let with_leases = "sed -i 's/^  server:/  agent: {kind: Deployment}\\n&\\n    count: Leases/' tunnel.yaml
            towline build tunnel.yaml
            helm upgrade konnectivity-roma dist/konnectivity-roma-0.1.0.tgz -n kube-system --kube-context roma
            kubectl --context management -n roma get deployment apiserver -o yaml |
              towline inject tunnel.yaml | kubectl --context management apply -f -";
        shell.ok(with_leases);
        let status =
            shell.run("towline status tunnel.yaml --context roma --server-context management");
        assert_contains(&status.exits(1).stdout, NO_FINDINGS);

        page.run("helm uninstall");
        assert_eq!(state(), before);
    });
}

#[test]
#[ignore = "needs sandbox, cluster, kubeadm, helm"]
fn kubeadm_guide_installs_and_removes_a_tunnel() {
    in_sandbox(|| {
        let (shell, mut plane) = (Shell::new(), ControlPlane::start(&[]));
        let (flags, files) = (pod_flags(API_SERVER_POD), files_below("/etc/kubernetes".as_ref()));

        let mut page = Page::open("docs/kubeadm.md", &shell);
        shell.workspace.write("tunnel.yaml", page.sample("yaml"));
        assert_not_contains(&page.attempt("towline inject").exits(0).stderr, "warning");
        plane.restart_api_server();

        let server = pod_flags("/etc/kubernetes/manifests/konnectivity-server.yaml");
        let path_of =
            |name: &str| Path::new(server.iter().find_map(|flag| flag.strip_prefix(name)).unwrap());
        assert!(path_of("--cluster-cert=").is_file() && path_of("--cluster-key=").is_file());
        let as_server = format!("kubectl --kubeconfig {}", path_of("--kubeconfig=").display());
        assert_eq!(shell.ok(&format!("{as_server} auth can-i create tokenreviews -A")), "yes\n");

        assert_contains(&page.attempt("towline status").exits(1).stdout, NO_FINDINGS);
        shell.command("kubectl apply -f -").stdin(Cluster::WORKER).ok();
        shell.command("kubectl -n kube-system apply -f -").stdin(fixtures::POD).ok();
        assert_dialled_with_grpc(path_of("--uds-name="), || {
            shell.start("kubectl -n kube-system logs some-pod")
        });

        let addition = page.run("cat ");
        let section = &addition[addition.find("apiServer:").unwrap()..];
        shell.workspace.write(
            "section",
            section.lines().map(|line| format!("    {line}\n")).collect::<String>(),
        );
        shell.workspace.write("edit.sed", "/^    apiServer: {}/ { r section\nd }");
        shell.ok("export KUBE_EDITOR='sed -i -f edit.sed'");
        page.run("edit configmap");
        let sorted = |mut flags: Vec<String>| {
            flags.sort();
            flags
        };
        let injected = sorted(pod_flags(API_SERVER_POD));
        let stored = shell.json("kubectl -n kube-system get configmap kubeadm-config -o json");
        plane.rewrite_api_server(stored["data"]["ClusterConfiguration"].as_str().unwrap());
        assert_eq!(sorted(pod_flags(API_SERVER_POD)), injected);

        fixtures::extend_tunnel(&shell, &page.sample("yaml"));
        let renewal = page.attempt("towline pki").exits(0).stderr;
        assert_contains(&renewal, "the kubelet restarts the server");
        assert_contains(&renewal, "stays valid for 192.0.2.10");
        page.run("helm upgrade");
        let findings = shell.ok(
            "helm get manifest konnectivity-lab -n kube-system |
            towline check --deny warnings /etc/kubernetes/manifests /etc/kubernetes/konnectivity -",
        );
        assert_not_contains(&findings, "the server's certificate");

        page.run("rm -r");
        assert_eq!(pod_flags(API_SERVER_POD), flags);
        assert_eq!(files_below("/etc/kubernetes".as_ref()), files);
        assert_not_contains(&inventory(&shell, ""), "konnectivity");
    });
}

/// Listens on the proxy server's socket, and asserts that the API server sends the HTTP/2 preface.
fn assert_dialled_with_grpc<T>(socket: &Path, start_client: impl FnOnce() -> T) {
    fs::create_dir_all(socket.parent().unwrap()).unwrap();
    let listener = UnixListener::bind(socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    let _client = start_client();
    let (mut stream, _) = wait_for("the API server dials the tunnel", || listener.accept().ok());
    let mut preface = [0; 14];
    stream.read_exact(&mut preface).unwrap();
    assert_eq!(&preface, b"PRI * HTTP/2.0");
}

#[test]
#[ignore = "needs sandbox, cluster, kubeadm"]
fn bootstrap_guide_installs_and_removes_a_tunnel() {
    in_sandbox(|| {
        let (shell, mut plane) = (Shell::new(), ControlPlane::start(&[]));
        shell.ok("cp /etc/kubernetes/admin.conf .; mkdir /var/log/pods");
        let node = || {
            let files = files_below("/etc/kubernetes".as_ref()).into_iter();
            files.map(|file| (fs::read_to_string(&file).unwrap(), file)).collect::<Vec<_>>()
        };
        let (files, objects) = (node(), inventory(&shell, "--kubeconfig admin.conf"));

        let mut page = Page::open("docs/bootstrap.md", &shell);
        shell.workspace.write("bootstrap.yaml", page.sample("yaml"));
        assert_eq!(page.run("bootstrap up"), page.sample("text"));
        let rule =
            shell.json("towline bootstrap up bootstrap.yaml --kubeconfig admin.conf --format json");
        plane.restart_api_server();
        plane.start_controllers();
        let agents = shell
            .json("kubectl --kubeconfig admin.conf -n bootstrap-tunnel get daemonsets -o json");
        assert_contains(&agents.to_string(), "--proxy-server-host=192.0.2.10");

        let status =
            "towline status bootstrap.yaml --kubeconfig admin.conf --set endpoint.host=192.0.2.10";
        assert_contains(&shell.run(status).exits(1).stdout, "check         0 errors");
        page.run("bootstrap gather");
        assert_contains(
            &shell.workspace.read("tunnel-report/cluster/daemonsets.yaml"),
            "konnectivity-agent",
        );
        assert_contains(&page.run("bootstrap down"), "Close TCP port 8132");
        assert!(node() == files);
        assert_eq!(inventory(&shell, "--kubeconfig admin.conf"), objects);
        assert_eq!(serde_json::from_str::<Value>(&page.sample("json")).unwrap(), rule);
    });
}

#[test]
#[ignore = "needs sandbox, cluster, kustomize, registry"]
fn kustomize_guide_builds_both_ends() {
    const BUILD: &str = "kustomize build --enable-alpha-plugins --enable-exec";
    in_sandbox(|| {
        let (shell, _registry) = (Shell::new(), Registry::named(&["registry.example.com"]));
        let hosted = Hosted::start(&shell);
        let mut page = Page::open("docs/kustomize.md", &shell);
        assert_eq!(page.attempt("kustomize build").exits(0).stderr, "");
        page.run("control-plane |");
        hosted.assert_installed(&shell);
        assert_not_contains(
            &shell.ok("kustomize build --enable-alpha-plugins control-plane"),
            "konnectivity",
        );

        let patch = json!([{"op": "replace", "path": "/spec/ports/0/targetPort", "value": 9000}]);
        let patches = json!([{"target": {"kind": "Service"}, "patch": patch.to_string()}]);
        shell.command("cat >> kustomization.yaml").stdin(format!("patches: {patches}\n")).ok();
        assert_contains(&shell.run(&format!("{BUILD} .")).exits(1).stderr, "9000");
        shell.ok("cd ..");

        let annotation = page.sample("yaml");
        let build = |role: &str, config: String| {
            shell.workspace.write("config.yaml", format!("apiVersion: towline.dev/v1\n{config}"));
            let resources = if role == "generators" { "" } else { "retina.yaml" };
            shell.workspace.write(
                "kustomization.yaml",
                format!("{role}: [config.yaml]\nresources: [{resources}]"),
            );
            shell.ok(BUILD)
        };
        fixtures::chart(&shell, "web");
        shell.ok("towline push web oci://registry.example.com/charts; echo 'image: web:2' > production.yaml");
        let named = "metadata: {name: web, namespace: shop}\n";
        let chart = page
            .sample("yaml")
            .replace(named, &format!("{annotation}  name: web\n  namespace: shop\n"));
        let inflated = build("generators", chart);
        for part in ["replicas: 3", "image: web:2", "namespace: shop"] {
            assert_contains(&inflated, part);
        }

        let labelled = fixtures::node_agent().replace("app: retina-agent", "k8s-app: retina");
        shell.workspace.write("retina.yaml", labelled);
        let placed =
            build("transformers", format!("{annotation}  name: a\n{}", page.sample("yaml")));
        for part in ["NotIn", "DoesNotExist"] {
            assert_contains(&placed, part);
        }

        page.skip_sample(
            "yaml",
            "it needs the WebAssembly module; plugins::parity covers both runtimes",
        );
    });
}

#[test]
#[ignore = "needs sandbox, cluster"]
fn cluster_page_works() {
    in_sandbox(|| {
        let (shell, cluster) = (Shell::new(), Cluster::start());
        shell.add_context("roma", &cluster);
        let template = r#"# {{ (lookup "v1" "Namespace" "" "default").status.phase }}"#;
        fixtures::chart_with_template(&shell, "my-chart", template);
        assert_contains(&Page::open("docs/cluster.md", &shell).run("--dry-run"), "# Active");
    });
}
