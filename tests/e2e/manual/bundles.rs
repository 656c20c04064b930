//! Runs the pages about bundles.

use towline_testkit::{Authority, ChartRepository, Cluster, Registry, Usage, in_sandbox};

use super::page::Page;
use super::shell::Shell;
use super::{AGENTS, assert_contains, fixtures, pod_spec};

#[test]
#[ignore = "needs sandbox, cluster, helm, registry, crane, cosign"]
fn air_gap_guide_installs_from_the_mirror() {
    in_sandbox(|| {
        let shell = Shell::new();
        let outside = Registry::named(&["registry.example.com", "registry.k8s.io"]);
        let [agent, server] = fixtures::PROXY_IMAGES;
        let images = [fixtures::IMAGE, agent, server];
        fixtures::publish_images(&shell, &images);
        let digest = |image: &str| shell.ok(&format!("crane digest --insecure {image}"));
        let [app_digest, digests @ ..] = images.map(digest);
        fixtures::chart(&shell, "app");
        shell.workspace.write("values.yaml", "replicas: 2");
        shell.workspace.write("tunnel.yaml", fixtures::tunnel());

        let mut page = Page::open("docs/air-gap.md", &shell);
        page.run("towline sign");
        let (_mirror, cluster) = (Registry::named(&["mirror.example.com"]), Cluster::start());
        shell.add_context("roma", &cluster);
        shell.ok("rm -r app");
        for (command, mirror) in
            [("helm install", "mirror.example.com/apps"), ("helm upgrade", "192.0.2.10:5000")]
        {
            page.run(command);
            let image = format!("{mirror}/team/web:1");
            assert_eq!(
                pod_spec(cluster.get("deployment app-web"))["containers"][0]["image"],
                image
            );
            assert_eq!(digest(&image), app_digest);
        }

        page.run("towline sign");
        drop(outside);
        shell.ok("mkdir inside; cp tunnel.tar tunnel.yaml cosign.pub inside; cd inside");
        page.run("helm install");
        fixtures::extend_tunnel(&shell, &page.sample("yaml"));
        shell.ok("kubectl create namespace roma");
        let inject = shell.command("towline inject tunnel.yaml | kubectl apply -f -");
        inject.stdin(fixtures::api_server()).ok();

        let agent = &pod_spec(cluster.get(AGENTS))["containers"][0];
        let server = &pod_spec(cluster.get("deployment apiserver -n roma"))["containers"][1];
        assert_eq!(
            [agent, server].map(|container| digest(container["image"].as_str().unwrap())),
            digests
        );
    });
}

/// Writes the chart `app` and a Tunnel, and publishes the chart `cache` and all images.
fn publish_platform(shell: &Shell) -> (Registry, ChartRepository) {
    let registry = Registry::named(&["registry.example.com", "registry.k8s.io"]);
    ["app", "cache"].iter().for_each(|name| fixtures::chart(shell, name));
    fixtures::publish_images(shell, &[fixtures::IMAGE, "registry.example.com/tools/debug:1"]);
    fixtures::publish_images(shell, &fixtures::PROXY_IMAGES);
    shell.workspace.write("values.yaml", "replicas: 2");
    shell.workspace.write("tunnel.yaml", fixtures::tunnel());
    (registry, fixtures::publish_chart(shell, "cache"))
}

#[test]
#[ignore = "needs sandbox, helm, registry, crane"]
fn receiving_page_works() {
    in_sandbox(|| {
        let (shell, authority) = (Shell::new(), Authority::new("bundles"));
        let (_outside, _mirror) =
            (publish_platform(&shell), Registry::named(&["mirror.example.com"]));
        let spec = "{charts: [{chart: app}, {chart: cache}]}";
        shell.workspace.write(
            "platform.yaml",
            format!("{{apiVersion: towline.dev/v1, kind: Bundle, spec: {spec}}}"),
        );
        crate::registry::fixtures::write_keys(&shell.workspace, "cosign");
        let (certificate, key) = authority.issue("server", Usage::Server(&["bundles.example.com"]));
        for (from, to) in [(certificate, "tls.crt"), (key, "tls.key"), (authority.cert(), "ca.crt")]
        {
            std::fs::copy(from, shell.workspace.join(to)).unwrap();
        }
        shell.ok("
            echo 192.0.2.10 bundles.example.com >> /etc/hosts; echo secret > password.txt
            towline bundle platform.yaml -o platform.tar
            sed -i s/1.2.3/1.3.0/ app/Chart.yaml; towline push app oci://registry.example.com/charts
            towline bundle platform.yaml -o update.tar --since platform.tar
            for file in platform update; do towline sign $file.tar --key cosign.key; done
            mv app app-1.3.0");

        let mut page = Page::open("docs/receiving.md", &shell);
        assert_contains(&page.run("towline show"), "cache:1.2.3");
        assert_contains(&page.run("towline template"), fixtures::IMAGE);
        assert_contains(&page.run("--integrity-only"), "Intact: platform.tar");
        assert_contains(&page.run("--dry-run"), "Would push: mirror.example.com/apps/app:1.2.3");
        assert_contains(&page.run("helm template"), "mirror.example.com/apps/team/web:1");
        assert_contains(&page.run("push platform.yaml"), "mirror.example.com/copy/team/web:1");
        assert_contains(&page.run("push oci://"), "mirror.example.com/one/app:1.3.0");
        assert_contains(&page.run("helm template"), "bundles.example.com:5443/team/web:1");
    });
}

#[test]
#[ignore = "needs sandbox, helm, registry, crane, cosign, oras"]
fn bundles_page_works() {
    in_sandbox(|| {
        let shell = Shell::new();
        let (_outside, _mirror) =
            (publish_platform(&shell), Registry::named(&["mirror.example.com"]));
        crate::registry::fixtures::write_keys(&shell.workspace, "cosign");

        let mut page = Page::open("docs/bundles.md", &shell);
        shell.workspace.write("platform.yaml", page.sample("yaml"));
        page.run("--split");
        shell.ok("towline verify platform.tar update-1.tar update-2.tar --integrity-only");
        shell.ok("cat parts/platform.tar.* > parts/platform.tar; oras manifest fetch --oci-layout parts/platform.tar:bundle");

        assert_contains(&page.run("towline relocate"), "mirror.example.com/apps/team/web:1");
        page.run("towline sign");
        shell.ok("towline push app.tar oci://mirror.example.com/apps");
        assert_contains(&page.run("cosign verify"), "docker-manifest-digest");
        assert_contains(&page.run("oras manifest"), "application/vnd.towline.bundle");
    });
}
