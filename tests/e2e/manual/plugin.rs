//! The page on towline inside Helm.

use towline_testkit::{Cluster, Registry, Tool, in_sandbox};

use super::page::Page;
use super::shell::Shell;
use super::{assert_holds, props};

#[test]
#[ignore = "needs sandbox, plugin, cluster, helm, helm3, registry, gpg"]
fn towline_inside_helm() {
    in_sandbox(|| {
        let (shell, cluster) = (Shell::new(), Cluster::start());
        let _registry = Registry::named(&["registry.example.com"]);
        shell.add_context("roma", &cluster);
        shell.desk.write("tunnel.yaml", props::tunnel());
        shell.desk.write("apiserver.yaml", props::api_server());
        props::chart_around(&shell, "control-plane", &props::api_server());
        props::chart_around(&shell, "retina", &props::node_agent());
        props::chart(&shell, "my-chart");
        props::release_key(&shell);
        let built = std::env::var("TOWLINE_TEST_PLUGIN").unwrap();
        shell.ok(&format!(
            "mkdir target; ln -s '{built}' target/dist; kubectl create namespace roma"
        ));
        shell.ok("helm install retina ./retina");
        let assert_injected = || {
            assert_holds(&cluster.get("deployment apiserver -n roma").to_string(), "proxy-server");
        };

        let mut page = Page::open("docs/helm-plugin.md", &shell);
        page.skip("cargo xtask dist", "a release build; its plugins are built for this test");
        page.run("towline://");
        let agents = cluster.get("daemonset konnectivity-agent -n kube-system");
        assert_holds(&agents.to_string(), "--proxy-server-host=10.0.0.1");
        assert_eq!(page.run("render"), shell.ok("towline render tunnel.yaml --part server"));
        assert_holds(&page.run("inject"), "proxy-server");
        assert_holds(&page.attempt("towline check").exits(0).stderr, "1 tunnel: 0 errors");

        page.run("args inject");
        assert_injected();
        page.run("args pause");
        assert_holds(
            &cluster.get("daemonset retina-agent -n kube-system").to_string(),
            "towline.dev/paused",
        );
        assert_holds(&page.run("args check"), "STATUS: deployed");

        shell.ok("helm uninstall cp");
        shell.install("helm", &Tool::HELM3.path());
        page.run("post-render");
        assert_injected();

        shell.install("helm", &Tool::HELM.path());
        shell.ok("helm plugin uninstall towline");
        assert_holds(&page.run("--keyring pubring.gpg"), "Signed by: Release Team");
        assert_holds(&shell.ok("helm towline --version"), env!("CARGO_PKG_VERSION"));
    });
}
