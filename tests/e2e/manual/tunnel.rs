//! Runs the pages about a Tunnel's fields, its build and its operation.

mod operations;

use serde_json::Value;
use towline_testkit::{Registry, in_sandbox};

use super::page::Page;
use super::shell::Shell;
use super::{AGENTS, assert_contains, fixtures, shell_with_cluster};

#[test]
#[ignore = "needs sandbox"]
fn tunnel_page_works_and_lists_every_field() {
    in_sandbox(|| {
        let shell = Shell::new();
        let mut page = Page::open("docs/tunnel.md", &shell);
        page.run("towline schema");
        assert_contains(&shell.ok("towline build tunnel.yaml"), "konnectivity-example:0.1.0");
        let changed = page.run("endpoint.port=443");
        assert_contains(&changed, "--proxy-server-port=443");
        assert_contains(&changed, "kind: Deployment");
        let extended = page.run("extraArgs");
        assert_contains(&extended, "--v=2");
        assert_contains(&extended, r#""example.com/team": "net""#);
        assert_contains(&page.run("--name roma"), "name: konnectivity-roma");

        let text = include_str!("../../../docs/tunnel.md");
        let spec = &shell.json("cat tunnel.schema.json")["properties"]["spec"]["properties"];
        let sections = [spec, &spec["server"]["properties"], &spec["bootstrap"]["properties"]];
        for field in sections.into_iter().flat_map(|fields| fields.as_object().unwrap().keys()) {
            assert!(
                text.contains(&format!("`{field}`")) || text.contains(&format!("`{field}.")),
                "{field}"
            );
        }
    });
}

#[test]
#[ignore = "needs sandbox, cluster, helm, registry"]
fn build_page_works() {
    in_sandbox(|| {
        let ((shell, cluster), _registry) =
            (shell_with_cluster(), Registry::named(&["registry.example.com"]));
        shell.ok("towline init --name roma > tunnel.yaml");
        let mut page = Page::open("docs/build.md", &shell);
        page.run("towline build");
        assert_eq!(shell.ok("ls dist"), "konnectivity-roma-0.1.0.tgz\noci\nroma\n");
        page.run("helm install");
        cluster.get(AGENTS);

        shell.ok("mkdir tunnels; cp examples/*.yaml tunnels");
        let report: Value = serde_json::from_str(&page.run("--format json")).unwrap();
        assert_eq!(report["tunnels"].as_array().unwrap().len(), 5);
        for field in report["tunnels"][0].as_object().unwrap().keys() {
            assert_contains(include_str!("../../../docs/build.md"), &format!("`{field}`"));
        }
        cluster.apply(&page.run("--part agent"));
        cluster.apply(&page.run("--part server"));
        cluster.get("service konnectivity-roma");
    });
}

#[test]
#[ignore = "needs sandbox, cluster, helm"]
fn agent_chart_readme_works() {
    in_sandbox(|| {
        let (shell, cluster) = shell_with_cluster();
        Page::open("charts/konnectivity-agent/README.md", &shell).run("helm install");
        let agents = cluster.get("daemonset konnectivity-agent -n kube-system");
        assert_contains(&agents.to_string(), "proxy-agent:v0.34.0");
    });
}

#[test]
#[ignore = "needs sandbox, cluster, helm"]
fn inject_page_works() {
    in_sandbox(|| {
        let (shell, cluster) = shell_with_cluster();
        shell.ok("kubectl create namespace roma");
        shell.workspace.write("tunnel.yaml", fixtures::tunnel());
        shell.workspace.write("apiserver.yaml", fixtures::api_server());
        shell.workspace.write("manifests/apiserver.yaml", fixtures::api_server());
        fixtures::chart_with_template(&shell, "control-plane", &fixtures::api_server());

        let mut page = Page::open("docs/inject.md", &shell);
        page.run("kubectl apply");
        assert_contains(&cluster.get("deployment apiserver -n roma").to_string(), "proxy-server");
        page.run("--in-place");
        assert_contains(&shell.workspace.read("manifests/apiserver.yaml"), "proxy-server");
        assert_contains(&page.run("helm template"), "proxy-server:v0.34.");
        page.run("towline eject");
        assert_eq!(shell.workspace.read("manifests/apiserver.yaml"), fixtures::api_server());
    });
}
