use towline_testkit::{Cmd, Folder, Tool};

use super::hosts::Host;
use super::{example_text, first_of, objects};
use crate::towline;

/// A hook with the name and kind of a resource, which Helm 4 puts into the same stream.
const TWINS: &str = "\
{apiVersion: v1, kind: ConfigMap, metadata: {name: twin}, data: {digits: '0123', shell: '${V}'}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: twin, annotations: {helm.sh/hook: pre-install}}}
";

const SET: &str = "--set=kubernetesVersion=auto,endpoint.host=192.0.2.1";

fn chart(manifests: &[String]) -> Folder {
    let folder = Folder::new();
    folder.write("Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}");
    folder.write("templates/twins.yaml", TWINS);
    for (index, text) in manifests.iter().enumerate() {
        folder.write(format!("templates/{index}.yaml"), text);
    }
    folder
}

fn api_server() -> String {
    example_text("kustomize/inject/apiserver.yaml")
}

fn broken_tunnel() -> String {
    towline()
        .args(["inject", SET])
        .stdin(api_server())
        .ok()
        .replace("--mode=grpc", "--mode=http-connect")
}

/// `helm template` with a post-renderer that is given these words.
type Template<'a> = &'a dyn Fn(&Folder, &str) -> Cmd;

fn with_arguments(helm: Cmd, chart: &Folder, words: &str) -> Cmd {
    let arguments = words.split(' ').map(|word| format!("--post-renderer-args={word}"));
    helm.arg(chart.path()).args(arguments)
}

fn gives_what_the_filter_gives(template: Template<'_>) {
    let (agent, tunnel) = (
        example_text("kustomize/placement/daemonset.yaml"),
        example_text("kustomize/inject/tunnel.yaml"),
    );
    for (manifests, words) in [
        (vec![api_server()], &*format!("inject {SET}")),
        (vec![api_server(), tunnel], "inject"),
        (vec![api_server(), agent.clone()], "pause --name=node-monitor --in-namespace=kube-system"),
        (vec![agent.clone()], "relocate oci://mirror.example.com/apps"),
    ] {
        let rendered = template(&chart(&manifests), words).ok();
        let filtered = towline().words(words).stdin(manifests.join("---\n") + "---\n" + TWINS).ok();
        assert_eq!(objects(&rendered), objects(&filtered), "{words}");
    }
    let with_policy = template(&chart(&[agent]), "pause --policy").ok();
    assert_eq!(first_of(&with_policy, "DaemonSet")["metadata"]["name"], "node-monitor");
    first_of(&with_policy, "MutatingAdmissionPolicyBinding");

    let checked = template(&chart(&[api_server()]), "check").ok();
    assert_eq!(objects(&checked), objects(&format!("{}---\n{TWINS}", api_server())));
}

fn shows_its_errors_and_warnings(template: Template<'_>) {
    let plain = chart(&[api_server()]);
    for (chart, words, cause) in [
        (&chart(&[broken_tunnel()]), "check", "--mode=http-connect"),
        (&plain, &format!("inject {SET},protocl=GRPC"), "protocol"),
        (&plain, "pause --name=nobody", "no workload matches"),
        (&plain, "pause --nmae=a", "unexpected argument"),
    ] {
        let refusal = template(chart, words).refused();
        assert!(refusal.contains(cause) && !refusal.contains("\\n"), "{words}: {refusal}");
    }
    let skewed =
        template(&plain, "inject --set=kubernetesVersion=1.31,endpoint.host=192.0.2.1").ok();
    assert!(skewed.contains("\n# towline: warning: "), "{skewed}");
}

#[test]
#[ignore = "needs plugin, helm"]
fn the_plugin_is_the_post_renderer_of_helm_4() {
    let helm = Host::helm();
    let template = |chart: &Folder, words: &str| {
        with_arguments(helm.helm_cmd().words("template --post-renderer towline-post"), chart, words)
    };
    gives_what_the_filter_gives(&template);
    shows_its_errors_and_warnings(&template);
    assert!(
        template(&chart(&[api_server()]), "pause").ok().contains("# Source: c/templates/0.yaml")
    );
}

#[test]
#[ignore = "needs helm3"]
fn the_native_program_is_the_post_renderer_of_helm_3() {
    let template = |chart: &Folder, words: &str| {
        let helm =
            Tool::HELM3.cmd().words("template --post-renderer").arg(env!("CARGO_BIN_EXE_towline"));
        with_arguments(helm, chart, &format!("post-render {words}"))
    };
    gives_what_the_filter_gives(&template);
    shows_its_errors_and_warnings(&template);
}

#[test]
fn a_named_file_does_not_take_the_place_of_the_release() {
    let folder = chart(&[api_server()]);
    let before = folder.snapshot();
    for words in ["pause templates/0.yaml", "pause templates/0.yaml --in-place"] {
        let refusal = towline().dir(&folder).arg("post-render").words(words).stdin(TWINS).refused();
        assert!(refusal.contains("the manifests that Helm hands it"), "{refusal}");
    }
    assert_eq!(folder.snapshot(), before);
}
