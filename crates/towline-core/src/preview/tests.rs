#![allow(clippy::disallowed_methods, reason = "tests read files from the checkout")]
use std::path::Path;

use towline_testkit::{assert_generated, repository};
use ts_rs::{Config, TS};

use super::diagram::{Diagram, Element, Id};
use super::outcome::Severity;
use super::workbench::{trace, values};
use super::*;
use crate::MemoryHost;
use crate::line_diff::{DiffLine, Hunk};

fn file(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn example(name: &str) -> String {
    file(&format!("examples/{name}.yaml"))
}

fn sample(name: &str) -> String {
    file(&format!("wasm/preview/page/samples/{name}.yaml"))
}

fn preview_tunnel(tunnel: &str, api_server: &str, replace: bool) -> Outcome<tunnel::TunnelView> {
    super::preview_tunnel(tunnel, api_server, replace, &TunnelOptions::default())
}

fn elements(diagram: &Diagram) -> impl Iterator<Item = &Element> {
    diagram.parts.iter().chain(&diagram.links)
}

fn labels(diagram: &Diagram, id: Id) -> String {
    let Element { title, name, facts, .. } = elements(diagram).find(|it| it.id == id).unwrap();
    [title].into_iter().chain(name).chain(facts).cloned().collect::<Vec<_>>().join(" | ")
}

#[test]
fn the_typescript_of_the_results_is_generated() {
    macro_rules! declarations {
        ($($type:ty),*) => {
            [$(format!("{}export {}\n", <$type>::docs().unwrap_or_default(), <$type>::decl(&Config::default()))),*]
        };
    }
    #[rustfmt::skip]
    let declarations = declarations![
        Outcome<()>, outcome::Problem, Severity, outcome::Location, open::Opened, fields::Field,
        objects::Group, objects::Manifest, changes::Change, changes::Status, Hunk, DiffLine,
        inspection::Inspection, Diagram, Element, Id, diagram::Mark,
        tunnel::TunnelView, tunnel::Injection, tunnel::Archive, TunnelOptions,
        Release, chart::ChartSummary, chart::ChartView, chart::Image, changes::Difference,
        attachment::Served, attachment::Listing, attachment::ListedFile, workbench::ValueFlags,
        ChartInput, workbench::FileIndex, workbench::RenderedObjects, workbench::LintFindings, workbench::PackagedChart,
        trace::LineOrigin, trace::ValueOrigin, trace::Reach, trace::ReachedObject, trace::ReachedField, values::Override
    ];
    let text = format!(
        "// Generated from towline_core::preview by `cargo xtask codegen`.\n\n{}",
        declarations.join("\n")
    );
    assert_generated("wasm/preview/src/types.d.ts", &text.replace(" \n", "\n"));
}

#[test]
fn every_example_is_one_valid_tunnel_with_and_without_its_api_server() {
    let [deployment, pod] = ["api-server-deployment", "api-server-pod"].map(sample);
    let cases = [
        ("hosted", &deployment),
        ("highly-available", &deployment),
        ("standalone", &deployment),
        ("kubeadm", &pod),
        ("bootstrap", &pod),
    ];
    for (name, api_server) in cases {
        for api_server in ["", api_server] {
            let outcome = preview_tunnel(&example(name), api_server, false);
            assert!(
                outcome.problems.iter().all(|it| it.severity < Severity::Error),
                "{name}: {:?}",
                outcome.problems
            );
            let view = outcome.value.unwrap();
            let [diagram] = &view.inspection.diagrams[..] else {
                panic!("{name}: {:#?}", view.inspection)
            };
            assert!(
                view.inspection.findings.iter().all(|it| it.severity < Severity::Error),
                "{name}: {}",
                view.inspection.report
            );
            let is_expected = |id| {
                id == Id::ApiServer && api_server.is_empty()
                    || id == Id::Service && api_server != deployment
            };
            let absent = elements(diagram).find(|it| !it.is_present && !is_expected(it.id));
            assert!(absent.is_none(), "{name}: {absent:?}");
            assert_eq!(view.injection.is_some(), !api_server.is_empty());
        }
    }
}

#[test]
fn a_diagram_has_the_real_ports_protocol_and_authentication() {
    let view = preview_tunnel(&example("standalone"), "", false).value.unwrap();
    let labels = |id| labels(&view.inspection.diagrams[0], id);
    assert_eq!(labels(Id::Egress), "HTTPConnect | egress file");
    assert_eq!(labels(Id::Listen), "HTTPConnect | server mode | :8131");
    assert_eq!(labels(Id::Service), "Service | konnectivity-edge | LoadBalancer | Port 443 → 8132");
    assert_eq!(
        labels(Id::Dial),
        "tunnel.edge.example.com:443 | gRPC over TLS, with a client certificate"
    );
}

#[test]
fn a_sidecar_is_drawn_as_one_before_its_api_server_is_known() {
    let view = preview_tunnel(&example("hosted"), "", false).value.unwrap();
    let server = labels(&view.inspection.diagrams[0], Id::Server);
    assert_eq!(server, "Servers | Sidecar, v0.32.0 | Server count 1 | Requires a token");
}

#[test]
fn only_the_broken_links_are_marked() {
    let inspection = check_manifests(&sample("broken-tunnel")).value.unwrap();
    let is_broken =
        |it: &&Element| it.mark.as_ref().is_some_and(|mark| mark.severity == Severity::Error);
    let broken: Vec<_> =
        elements(&inspection.diagrams[0]).filter(is_broken).map(|it| it.id).collect();
    assert_eq!(broken, [Id::Frontend, Id::Egress, Id::Listen, Id::Dial], "{}", inspection.report);
}

#[test]
fn an_invalid_api_server_only_omits_the_injection() {
    let outcome = preview_tunnel(&example("hosted"), "kind: [", false);
    assert_eq!(outcome.problems[0].locations[0].file, "api-server.yaml");
    assert!(outcome.value.is_some_and(|view| view.injection.is_none() && view.chart.is_some()));
}

#[test]
fn a_tunnel_that_build_skips_has_no_chart_and_says_why() {
    let tunnel = example("bootstrap").replace("enabled: true", "enabled: false");
    let outcome = preview_tunnel(&tunnel, "", false);
    assert!(outcome.problems.iter().any(|it| it.message.ends_with("bootstrap.enabled is false")));
    assert!(outcome.value.unwrap().chart.is_none() && package_tunnel(&tunnel, "").is_none());
}

#[test]
fn a_native_sidecar_is_drawn_before_its_api_server_is_known() {
    let tunnel = example("hosted") + "  server: {nativeSidecar: true}\n";
    let diagrams = preview_tunnel(&tunnel, "", false).value.unwrap().inspection.diagrams;
    assert!(labels(&diagrams[0], Id::Server).starts_with("Servers | Sidecar"));
    assert!(labels(&diagrams[0], Id::Service).contains("Port 8132"));
}

#[test]
fn a_static_pod_is_not_warned_about_files_that_the_page_cannot_see() {
    for more in ["", "  protocol: HTTPConnect\n  transport: TCP\n"] {
        let outcome =
            preview_tunnel(&(example("kubeadm") + more), &sample("api-server-pod"), false);
        assert!(outcome.problems.is_empty(), "{:?}", outcome.problems);
        assert!(outcome.value.unwrap().injection.is_some());
    }
}

#[test]
fn the_report_has_the_warnings_about_the_tunnel_itself() {
    let tunnel = example("kubeadm").replace("  server:", "    port: 443\n  server:");
    let Outcome { value, problems } = preview_tunnel(&tunnel, "", false);
    assert_eq!(problems[0].severity, Severity::Warning);
    assert!(value.unwrap().inspection.report.contains(&problems[0].message));
}

#[test]
fn a_server_file_with_several_objects_is_listed_as_several() {
    let tunnel = example("hosted") + "  certificates: {issuer: CertManager}\n";
    let view = preview_tunnel(&tunnel, "", false).value.unwrap();
    let objects = view.groups[0].objects.iter();
    assert!(objects.filter(|it| it.source == "roma/certificates.yaml").count() > 1);
}

#[test]
fn one_of_several_tunnels_and_of_several_api_servers_can_be_chosen() {
    let tunnels = [example("kubeadm"), example("hosted")].join("---\n");
    let one = sample("api-server-deployment");
    let two = format!("{one}---\n{}", one.replacen("name: apiserver", "name: other", 1));
    let options = TunnelOptions { name: "roma".into(), target: "other".into() };
    let view = super::preview_tunnel(&tunnels, &two, false, &options).value.unwrap();
    assert_eq!(view.names, ["lab", "roma"]);
    let changes = view.injection.unwrap().changes;
    assert!(changes.iter().any(|it| it.id == "Deployment other"), "{changes:?}");
}

#[test]
fn tunnels_with_the_same_name_get_different_titles() {
    let text = preview_tunnel(&example("standalone"), "", false).value.unwrap().text;
    let in_namespace = |name| text.replace("namespace: ", &format!("namespace: {name}-"));
    let diagrams = check_manifests(&["a", "b"].map(in_namespace).concat()).value.unwrap().diagrams;
    let titles: std::collections::HashSet<_> = diagrams.iter().map(|it| &it.title).collect();
    assert!(diagrams.len() > 1 && titles.len() == diagrams.len(), "{titles:?}");
}

#[test]
fn fixes_name_the_controls_of_the_page_instead_of_flags() {
    let (hosted, deployment) = (example("hosted"), sample("api-server-deployment"));
    let without = |line: &str| hosted.replace(line, "");
    let foreign_flag = "- kube-apiserver\n            - --egress-selector-config-file=/x";
    let cases = [
        (hosted.clone(), sample("api-server-pod"), "use `spec.server.placement: StaticPod`"),
        (hosted.clone(), [&*deployment; 2].join("---\n"), "choose one with Target"),
        (hosted.clone(), sample("broken-tunnel"), "the Replace switch removes it"),
        (
            hosted.clone(),
            deployment.replace("- kube-apiserver", foreign_flag),
            "the input; the Replace",
        ),
        (
            hosted.clone(),
            deployment.replace("replicas: 2", "replicas: x"),
            "use `spec.server.count: N`",
        ),
        (without("    host: 10.10.10.102\n"), String::new(), "with `spec.endpoint.host: HOST`"),
        (without("  kubernetesVersion: \"1.32\"\n"), String::new(), "add `kubernetesVersion: "),
        (hosted.replace("\"1.32\"", "auto"), String::new(), "`spec.kubernetesVersion: \"1.34\"`"),
        (hosted.clone() + "    \n  server: {extraArgs: x}", String::new(), "write `[x]`"),
    ];
    for (tunnel, api_server, expected) in cases {
        let problems = preview_tunnel(&tunnel, &api_server, false).problems;
        let helps: Vec<_> = problems.into_iter().filter_map(|it| it.help).collect();
        let helps = helps.join("\n");
        assert!(helps.contains(expected) && !helps.contains(" --"), "{expected}: {helps}");
    }
}

fn small_chart() -> ChartPreview {
    let host = MemoryHost::default()
        .with_file("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0")
        .with_file(
            "c/templates/a.yaml",
            "kind: A\nn: {{ .Values.n | default 1 }}\nkey: {{ randAlpha 20 }}",
        )
        .with_file("c/templates/b.yaml", "# only a comment");
    let mut preview = ChartPreview::default();
    assert!(preview.open(&host, Path::new("c")).value.is_some());
    preview
}

#[test]
fn an_edit_is_diffed_against_the_last_good_render_and_random_values_are_stable() {
    let mut preview = small_chart();
    let mut render = |values: &str| {
        preview.render(&Release { values: values.to_owned(), ..Release::default() }).value
    };
    let first = render("").unwrap();
    assert_eq!((first.groups[0].objects.len(), first.patch.as_str()), (1, ""));
    assert!(render("n: [").is_none());
    let patch = render("\"n\": 2").unwrap().patch;
    let edited: Vec<_> = patch.lines().skip(3).filter(|line| !line.starts_with(' ')).collect();
    assert_eq!(edited, ["-n: 1", "+n: 2"]);
}

#[test]
fn setting_one_password_does_not_change_the_generated_ones_after_it() {
    let template = "a: {{ if .Values.a }}set{{ else }}{{ uuidv4 }}{{ end }}\nb: {{ uuidv4 }}";
    let host = MemoryHost::default()
        .with_file("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0")
        .with_file("c/templates/a.yaml", template);
    let mut preview = ChartPreview::default();
    preview.open(&host, Path::new("c"));
    preview.render(&Release::default());
    let edited = Release { values: "a: true".to_owned(), ..Release::default() };
    let patch = preview.render(&edited).value.unwrap().patch;
    assert!(patch.contains("\n+a: set\n b: "), "{patch}");
}

#[test]
fn each_render_can_reproduce_another_version_of_helm() {
    let mut preview = small_chart();
    let mut succeeds = |version: Option<&str>| {
        // Helm 3 does not read the second document.
        let (values, helm_version) = ("a: 1\n---\n[".to_owned(), version.map(str::to_owned));
        preview.render(&Release { values, helm_version, ..Release::default() }).value.is_some()
    };
    assert_eq!([None, Some("3.19"), Some("4.2.4")].map(&mut succeeds), [false, true, false]);
}

#[test]
fn a_chart_that_does_not_open_leaves_the_earlier_one_open() {
    let mut preview = small_chart();
    assert!(
        preview
            .open(&MemoryHost::default().with_file("x.tgz", "no"), Path::new("x.tgz"))
            .value
            .is_none()
    );
    assert!(preview.render(&Release::default()).value.is_some());
}

#[test]
fn the_agent_chart_renders_with_the_values_that_it_starts_from() {
    let mut preview = ChartPreview::default();
    let release = preview.open_agent(&MemoryHost::default()).value.unwrap().release;
    assert!(preview.render(&release).value.unwrap().text.contains("kind: DaemonSet"));
}
