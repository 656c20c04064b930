use serde_json::{Value, json};
use towline_diagnostic::Source;

use super::*;
use crate::MemoryHost;

const DAEMON_SET: &str = "\
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: monitor # stays
    namespace: kube-system
    annotations: {internal.config.kubernetes.io/path: ds.yaml, internal.config.kubernetes.io/index: '2'}
  unknown: [\"${V}\", '0123', 1.10]
  spec:
    selector: {matchLabels: {app: m}}
    template:
      metadata: {labels: {app: m}}
      spec:
        containers:
        - {name: m, image: nginx}
- {apiVersion: x/v1, kind: AllowList, metadata: {name: kept}, items: [a]}
";

const TUNNEL: &str = "{kubernetesVersion: '1.34', endpoint: {host: 192.0.2.1}}";

fn list(items: &str, kind: &str, spec: &str) -> String {
    format!(
        "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n{items}functionConfig:\n  \
         apiVersion: towline.dev/v1\n  kind: {kind}\n  metadata: {{name: c}}\n  spec: {spec}\n"
    )
}

fn run_on(host: MemoryHost, list: &str) -> Response {
    Function {}.run::<Offline>(&host.with_file("-", list)).unwrap_or_else(Response::from)
}

fn run(list: &str) -> Response {
    run_on(MemoryHost::default(), list)
}

fn text(response: &Response) -> &str {
    str::from_utf8(&response.output).unwrap()
}

fn parsed(response: &Response) -> Value {
    towline_yaml::parse(&Source::new("output", text(response))).unwrap()[0].to_json()
}

fn kinds(response: &Response) -> Vec<String> {
    assert!(!response.failed(), "{:?}", response.diagnostics);
    let list = parsed(response);
    list["items"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap().into()).collect()
}

#[test]
fn resume_after_pause_gives_back_the_items_as_they_were_written() {
    let input = list(DAEMON_SET, "Placement", "{action: pause, name: monitor}");
    let paused = run(&input);
    assert!(text(&paused).contains("towline.dev/paused"), "{:?}", paused.diagnostics);
    let resumed = run(&text(&paused).replace("action: pause", "action: resume"));
    assert_eq!(text(&resumed), input.replace("action: pause", "action: resume"));
}

#[test]
fn fields_are_parsed_as_the_commands_flags() {
    let spec = "{action: Convert, to: Deployment, replicas: 3, inNamespace: kube-system}";
    assert_eq!(
        parsed(&run(&list(DAEMON_SET, "Placement", spec)))["items"][0]["spec"]["replicas"],
        3
    );
    let excluded = run(&list(DAEMON_SET, "Placement", "{action: exclude, label: [one=1, two]}"));
    assert!(["key: one", "key: two"].iter().all(|term| text(&excluded).contains(term)));
}

#[test]
fn a_policy_is_added_to_the_items() {
    let response = run(&list(DAEMON_SET, "Placement", "{action: pause, policy: true}"));
    assert_eq!(
        kinds(&response),
        ["DaemonSet", "AllowList", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"]
    );
}

#[test]
fn generating_again_replaces_the_items_and_keeps_their_files() {
    let first = run(&list(DAEMON_SET, "Tunnel", TUNNEL));
    assert!(text(&first).contains(DAEMON_SET));
    let mut again = parsed(&first);
    let last = kinds(&first).len() - 1;
    again["items"][last]["metadata"]["annotations"] =
        json!({"config.kubernetes.io/path": "a.yaml"});
    let expected = again["items"].clone();
    again["items"][last]["stale"] = json!(true);
    assert_eq!(parsed(&run(&again.to_string()))["items"], expected);
}

#[test]
fn the_config_among_the_items_stays_only_if_it_is_a_file() {
    let item = |annotations| {
        format!(
            "- {{apiVersion: towline.dev/v1, kind: Tunnel, metadata: {{name: c, annotations: {annotations}}}}}\n"
        )
    };
    let keeps =
        |annotations| kinds(&run(&list(&item(annotations), "Tunnel", TUNNEL)))[0] == "Tunnel";
    assert_eq!([keeps("{}"), keeps("{config.kubernetes.io/path: t.yaml}")], [false, true]);
}

#[test]
fn a_finding_is_a_result_that_names_object_field_and_file() {
    let items = DAEMON_SET.replace(
        "image: nginx",
        "image: 'kas-network-proxy/proxy-agent:v0.34.0', args: [--proxy-server-host=a, --nonsense]",
    );
    let response = run(&list(&items, "Check", "{}"));
    let output = parsed(&response);
    let results = output["results"].as_array().unwrap();
    let result =
        results.iter().find(|it| it["message"].as_str().unwrap().contains("nonsense")).unwrap();
    assert!(response.failed() && text(&response).contains(&items));
    assert_eq!(result["severity"], "error");
    assert_eq!(result["resourceRef"]["name"], "monitor");
    assert_eq!(result["field"]["path"], "spec.template.spec.containers[0].args[1]");
    assert_eq!(result["file"], json!({"path": "ds.yaml", "index": 2}));
}

#[test]
fn under_kustomize_a_check_prints_its_items_only_as_a_transformer_and_warns_if_it_has_to_guess() {
    let item = "- {kind: A, metadata: {name: a, annotations: {kustomize.config.k8s.io/id: a}}}\n";
    let input = list(item, "Check", "{}");
    let annotated = input.replace("{name: c}", "{annotations: {towline.dev/role: transformer}}");
    for (kustomization, input, prints, warns) in [
        ("", &input, false, true),
        ("validators: [folder]\ntransformers: [other.yaml]", &input, false, true),
        ("validators: [c.yaml]\ntransformers: [other.yaml]", &input, false, false),
        ("validators: [folder]", &input, false, false),
        ("validators: [other.yaml]\ntransformers: [c.yaml]", &input, true, false),
        ("transformers: [folder]", &input, true, false),
        ("", &annotated, true, false),
        ("validators: [c.yaml]", &list(DAEMON_SET, "Check", "{}"), true, false),
    ] {
        let host = MemoryHost::default().with_file("c.yaml", "kind: Check\nmetadata: {name: c}");
        let response = run_on(host.with_file("kustomization.yaml", kustomization), input);
        let seen = (!response.output.is_empty(), !response.diagnostics.is_empty());
        assert_eq!(seen, (prints, warns), "{kustomization}");
    }
}

#[test]
fn a_wrong_config_is_refused_at_its_place_and_the_items_come_back() {
    for (kind, spec, cause) in [
        ("Placment", "{}", "did you mean Placement?"),
        ("Placement", "[]", "`spec` must be a map"),
        ("Placement", "{}", "`spec.action` is missing"),
        ("Placement", "{action: stop}", "use one of pause"),
        ("Placement", "{action: pause, selectr: a}", "did you mean `selector`?"),
        ("Placement", "{action: pause, inPlace: true}", "unknown field"),
        ("Placement", "{action: pause, policy: maybe}", "true or false"),
        ("Placement", "{action: pause, name: [a, b]}", "expected one value"),
        ("Placement", "{action: pause, kubeVersion: '1.34'}", "`spec.policy` is missing"),
        ("Placement", "{action: exclude}", "`spec.label` is missing"),
        ("Placement", "{action: convert, to: Job}", "one of deployment, daemonset"),
        ("Check", "{allow: [nonsense]}", "no such rule"),
        ("Tunnel", "{kubernetesVersion: 1.3, endpoint: {host: a}}", "quote"),
        ("Relocation", "{}", "`spec.prefix` is missing"),
        ("HelmChart", "{}", "`spec.chart` is missing"),
        ("HelmChart", "{chart: a, files: {}}", "given twice"),
        ("HelmChart", "{chart: nowhere}", "cannot read nowhere"),
        ("HelmChart", "{chart: 'oci://a/b'}", "no network"),
        ("HelmChart", "{archive: '?'}", "not base64"),
        ("HelmChart", "{chart: a, kubeVersion: 1.3}", "in quotes"),
    ] {
        let response = run(&list(DAEMON_SET, kind, spec));
        let report = format!("{:?}", response.diagnostics);
        assert!(report.contains(cause) && report.contains("<stdin>:"), "{spec}: {report}");
        assert!(response.failed() && text(&response).contains(DAEMON_SET));
        assert_eq!(parsed(&response)["results"][0]["severity"], "error");
    }
}

#[test]
fn what_is_no_resource_list_is_refused() {
    for input in
        ["", "kind: Pod", "kind: ResourceList\nitems: 1", "kind: ResourceList\n---\nkind: Pod"]
    {
        assert!(run(input).diagnostics[0].message().contains("one ResourceList"), "{input}");
    }
    assert!(run("kind: ResourceList").diagnostics[0].message().contains("no functionConfig"));
}
