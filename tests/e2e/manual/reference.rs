//! Runs the reference pages.

use serde_json::{Value, json};
use towline_testkit::{ChartRepository, Cluster, ClusterOptions, Registry, in_sandbox};

use super::page::Page;
use super::shell::Shell;
use super::{assert_contains, fixtures};

#[test]
#[ignore = "needs sandbox, cluster"]
fn agents_page_works() {
    in_sandbox(|| {
        let api_server_flags = fixtures::POLICY_FLAGS;
        assert_contains(include_str!("../../../docs/agents.md"), api_server_flags[0]);
        let cluster =
            Cluster::with(&ClusterOptions { api_server_flags, ..ClusterOptions::default() });
        let shell = Shell::new();
        shell.add_context("roma", &cluster);
        cluster.apply(&fixtures::node_agent());
        shell.workspace.write("agent.yaml", fixtures::node_agent());
        shell.ok("towline pause agent.yaml > retina.yaml");

        let mut page = Page::open("docs/agents.md", &shell);
        page.run("towline pause");
        let live = cluster.get("daemonset retina-agent -n kube-system");
        assert_eq!(
            live["spec"]["template"]["spec"]["nodeSelector"],
            json!({"towline.dev/paused": "true"})
        );
        page.run("towline resume");
        assert_eq!(shell.workspace.read("retina.yaml"), fixtures::node_agent());
        page.run("--policy");
        assert_contains(&cluster.get("mutatingadmissionpolicies").to_string(), "agentpool");
        cluster.apply(&page.run("towline convert"));
        assert_eq!(cluster.get("deployment retina-agent -n kube-system")["spec"]["replicas"], 2);
    });
}

#[test]
#[ignore = "needs sandbox, helm, registry"]
fn charts_page_works() {
    in_sandbox(|| {
        let (shell, _registry) = (Shell::new(), Registry::named(&["registry.example.com"]));
        fixtures::chart(&shell, "my-chart");
        shell.workspace.write("production.yaml", "image: web:2");
        let mut page = Page::open("docs/charts.md", &shell);
        page.run("towline package");
        shell.ok("helm push dist/my-chart-1.2.3.tgz oci://registry.example.com/charts");
        assert_eq!(
            page.run("-f production.yaml"),
            shell.ok("helm template web ./my-chart -n shop -f production.yaml --set replicas=3")
        );
        assert_eq!(page.run("oci://"), shell.ok("helm template web ./my-chart"));
    });
}

#[test]
#[ignore = "needs sandbox, helm"]
fn repositories_page_works() {
    in_sandbox(|| {
        let shell = Shell::new();
        fixtures::chart(&shell, "app");
        let _repository = fixtures::publish_chart(&shell, "app");
        let rendered = shell.ok("helm template web ./app");

        let mut page = Page::open("docs/repositories.md", &shell);
        assert_eq!(page.run("template web example/app"), rendered);
        assert_eq!(page.run("--repo"), rendered);
        assert_eq!(page.run("show values"), fixtures::IMAGE);
        page.run("repo index");
        assert_contains(
            &shell.workspace.read("site/index.yaml"),
            "https://charts.example.com/app-1.2.3.tgz",
        );
    });
}

#[test]
#[ignore = "needs sandbox"]
fn developer_pages_account_for_every_block() {
    in_sandbox(|| {
        let shell = Shell::new();
        Page::open("docs/development.md", &shell).skip("lab::", "it runs the lab's tests");
        Page::open("docs/benchmarks.md", &shell)
            .skip("xtask bench", "it takes minutes and needs third-party charts");
        Page::open("ARCHITECTURE.md", &shell).skip_sample("", "a diagram");

        let normalise = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        for line in Page::open("docs/library.md", &shell).sample("rust").lines() {
            assert_contains(&normalise(include_str!("library.rs")), &normalise(line));
        }
    });
}

#[test]
#[ignore = "needs sandbox, registry"]
fn dependencies_page_works() {
    in_sandbox(|| {
        let (shell, repository) = (Shell::new(), ChartRepository::named("charts.example.com"));
        let _registry = Registry::named(&["registry.example.com"]);
        crate::dependencies::publish(&repository, "db", &["1.2.3"]);
        fixtures::chart(&shell, "queue");
        fixtures::chart(&shell, "lib");
        shell.ok("towline push queue oci://registry.example.com/charts");

        let mut page = Page::open("docs/dependencies.md", &shell);
        shell.workspace.write("shop/Chart.yaml", page.sample("yaml"));
        page.run("dependency update");
        page.run("dependency build");
        assert_eq!(page.run("dependency list").matches("\tok").count(), 3);
        assert_contains(&shell.ok("towline template shop"), "shop/charts/db/");
    });
}

#[test]
#[ignore = "needs sandbox"]
fn explain_page_works() {
    in_sandbox(|| {
        let shell = Shell::new();
        fixtures::web_chart(&shell);
        let mut page = Page::open("docs/explain.md", &shell);
        for _ in 0..3 {
            assert_eq!(page.run("towline explain"), page.sample("text"));
        }
        let command = "towline explain shop web --format json";
        let sample: Value = serde_json::from_str(&page.sample("json")).unwrap();
        assert_eq!(shell.json(&format!("{command} --set replicas=3 --value replicas")), sample);
    });
}

#[test]
#[ignore = "needs sandbox"]
fn diff_page_works() {
    in_sandbox(|| {
        let shell = Shell::new();
        fixtures::web_chart(&shell);
        let mut page = Page::open("docs/diff.md", &shell);
        assert_eq!(page.run("towline diff"), page.sample("text"));
        let command = "towline diff web --name shop --format json";
        let sample: Value = serde_json::from_str(&page.sample("json")).unwrap();
        assert_eq!(shell.json(&format!("{command} --new-set replicas=3")), sample);
    });
}

#[test]
#[ignore = "needs sandbox"]
fn lint_page_works() {
    in_sandbox(|| {
        let shell = Shell::new();
        fixtures::web_chart(&shell);
        let mut page = Page::open("docs/lint.md", &shell);
        let run = page.attempt("towline lint").exits(1);
        assert_eq!(run.stdout + &run.stderr, page.sample("text"));
        let report: Value = serde_json::from_str(&page.run("--format json")).unwrap();
        assert_eq!(report, serde_json::from_str::<Value>(&page.sample("json")).unwrap());
    });
}

#[test]
#[ignore = "needs sandbox"]
fn unittest_page_works() {
    in_sandbox(|| {
        let shell = Shell::new();
        let mut page = Page::open("docs/unittest.md", &shell);
        fixtures::web_chart(&shell);
        shell.ok("mv charts/konnectivity-agent my-chart");
        shell.workspace.write("web/tests/deployment_test.yaml", page.sample("yaml"));
        let output = page.attempt("towline unittest web").exits(1).stdout;
        assert_contains(&output.replace('\t', ""), &page.sample("text"));
        assert_contains(&page.run("--fail-under"), "Missed lines");
        assert_contains(&shell.workspace.read("lcov.info"), "my-chart/templates/");
    });
}
