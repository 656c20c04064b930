//! `template --dry-run=server` and `--validate`, compared with Helm on a real API server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use towline_testkit::{Cluster, Cmd, Folder, Run, Tool, free_port};

use super::chart;
use crate::{assert_contains, towline};

const OBJECTS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: hunter2}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader, namespace: shop}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: owned
  namespace: shop
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: 'read: secrets?'}
rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'read: secrets?'}
subjects: [{kind: Group, name: readers}, {kind: ServiceAccount, name: reader, namespace: shop}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: mice.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Mouse, plural: mice}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.orphan.example.com}
spec: {group: orphan.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: none, namespace: shop}}
";

const MOUSE: &str = "{apiVersion: example.com/v1, kind: Mouse, metadata: {name: m, namespace: shop}, spec: {count: 1000000, f: 1.5}}";

/// Lists have a `resourceVersion` that changes between runs.
const EVERYTHING: &str = r#"
# {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }} {{ toJson .Capabilities.KubeVersion }}
# {{ .Capabilities.APIVersions | sortAlpha | join "\n# " }}
# {{ lookup "v1" "Secret" "shop" "db" | toJson }}
# {{ lookup "v1" "Namespace" "ignored" "shop" | toJson }}
# {{ lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "read: secrets?" | toJson }}
# {{ lookup "example.com/v1" "Mouse" "shop" "m" | dig "spec" dict | printf "%#v" }}
# {{ omit (lookup "v1" "Secret" "shop" "") "metadata" | toJson }}
# {{ omit (lookup "example.com/v1" "Mouse" "" "") "metadata" | toJson }}
# {{ omit (lookup "v1" "Secret" "nowhere" "") "metadata" | toJson }}
# {{ lookup "v1" "Secret" "shop" "none" }} {{ lookup "v1" "Secret" "" "db" }} {{ lookup "v1" "Nothing" "shop" "db" }}
"#;

const PASSWORD: &str =
    r#"# {{ .Release.Namespace }} {{ (lookup "v1" "Secret" "shop" "db").data }}"#;

/// Asserts that Helm and towline agree on the output and the exit status.
#[track_caller]
fn compare_with(helm: Tool, template: &str, setup: impl Fn(Cmd) -> Cmd) -> Run {
    let (folder, cache) = (chart(&[("templates/a.yaml", template)]), Folder::new());
    let version = if helm.path() == Tool::HELM3.path() { "3.19" } else { "4.2.0" };
    let [helm, ours] =
        [helm.cmd(), towline().env("TOWLINE_HELM_VERSION", version)].map(|program| {
            setup(program.dir(&folder).env("KUBECACHEDIR", cache.path()).words("template web ."))
                .run()
        });
    assert_eq!(helm.code, ours.code, "{template}\n{helm:#?}\n{ours:#?}");
    let difference = helm.stdout.lines().zip(ours.stdout.lines()).find(|(a, b)| a != b);
    assert_eq!(difference, None, "Helm's line, then ours");
    assert_eq!(helm.stdout, ours.stdout);
    ours
}

#[test]
#[ignore = "needs helm, helm3, cluster"]
fn lookup_capabilities_and_validation_match_helm() {
    let cluster = Cluster::start();
    cluster.apply(OBJECTS);
    cluster.kubectl().words("wait --for=condition=established crd/mice.example.com").ok();
    cluster.apply(MOUSE);
    cluster.kubectl().words("config set-context --current --namespace shop").ok();
    assert_each_flag_reads_what_helm_reads(&cluster);
    assert_the_same_objects_are_rejected(&cluster);
    assert_connection_settings_apply(&cluster);
}

fn assert_each_flag_reads_what_helm_reads(cluster: &Cluster) {
    for (helm, flags, looks_up, discovers) in [
        (Tool::HELM, "--dry-run=server", true, true),
        (Tool::HELM, "--validate --kube-version 1.20 -a x/v1", true, true),
        (Tool::HELM, "--dry-run=client --kube-context test", false, false),
        (Tool::HELM3, "--dry-run=server", true, false),
        (Tool::HELM3, "--validate", false, true),
        (Tool::HELM3, "--validate --dry-run=server", true, true),
    ] {
        let run = compare_with(helm, EVERYTHING, |it| cluster.client(it).words(flags)).exits(0);
        assert_eq!(run.stdout.contains("aHVudGVyMg=="), looks_up, "{flags}");
        assert_eq!(run.stdout.contains("# example.com/v1/Mouse"), discovers, "{flags}");
        assert_eq!(run.stderr.contains("orphan.example.com/v1 is unavailable"), discovers);
    }
}

fn assert_the_same_objects_are_rejected(cluster: &Cluster) {
    let map = |rest: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {rest}");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}";
    let hook = "kind: Nothing\nmetadata: {annotations: {helm.sh/hook: test}}";
    for (template, flags, error) in [
        (&*map("{name: owned}"), "", None),
        (&map("{name: new}\nunknown: field"), "", None),
        (&map("{generateName: new-}"), "", None),
        (hook, "", None),
        (secret, "-n default", None),
        (secret, "--is-upgrade", None),
        (secret, "--take-ownership", None),
        (secret, "", Some("does not belong to the release web")),
        (&map("{name: owned, namespace: shop}"), "-n default", Some("release-namespace=default")),
        (&map("{name: new}"), "--kube-as-user nobody", Some("is forbidden")),
        (&map("{}"), "", Some("either a name or a generateName")),
        (&map("{name: new, labels: {count: 1}}"), "", Some("must be a string")),
        (&map("{name: new, annotations: {count: true}}"), "", Some("must be a string")),
        ("kind: ConfigMap", "", Some("no apiVersion")),
        ("apiVersion: example.com/v2\nkind: Mouse", "", Some("no kind Mouse in example.com/v2")),
        (r#"# {{ lookup "example.com/v2" "Mouse" "" "" }}"#, "", Some("APIVersions.Has")),
        (r#"# {{ lookup "v1" "Secret" "shop" "../db" }}"#, "", Some("not a valid name")),
        ("", "--dry-run=server", Some("cannot be used with")),
    ] {
        let setup = |it| cluster.client(it).arg("--validate").words(flags);
        let run = compare_with(Tool::HELM, template, setup).exits(error.is_some().into());
        assert_contains(&run.stderr, error.as_slice());
    }
}

fn assert_connection_settings_apply(cluster: &Cluster) {
    let token = cluster.kubectl().words("create token reader").ok();
    let [config, ca] =
        [cluster.kubeconfig(), cluster.authority().cert()].map(|it| it.display().to_string());
    let (file, url) = (format!("--kubeconfig {config}"), cluster.url());
    let direct = format!("--kube-apiserver {url} --kube-token {token}");
    let variables = format!("HELM_KUBEAPISERVER={url} HELM_KUBETOKEN={token} HELM_KUBECAFILE={ca}");
    let folder = Folder::new();
    folder.write("token", format!("{}\n", token.trim()));
    let with_token_file = format!(
        "{{clusters: [{{name: c, cluster: {{server: '{url}', certificate-authority: '{ca}'}}}}],\n\
          users: [{{name: u, user: {{tokenFile: token}}}}],\n\
          contexts: [{{name: c, context: {{cluster: c, user: u}}}}], current-context: c}}"
    );
    let with_token_file = folder.write("kubeconfig", format!("# YAML\n{with_token_file}"));
    for (settings, expected) in [
        (file.clone(), Ok("shop")),
        (format!("--kubeconfig {}", with_token_file.display()), Ok("default")),
        (format!("KUBECONFIG=missing:{config} HELM_NAMESPACE=other"), Ok("other")),
        (format!("{file} HELM_KUBECONTEXT=none --kube-context test"), Ok("shop")),
        (format!("{file} HELM_KUBECONTEXT=none"), Err("one of these as --kube-context: test")),
        (format!("{file} --kube-as-user ann"), Err("User \"ann\" cannot get")),
        (format!("{file} --kube-as-user ann --kube-as-group readers"), Ok("shop")),
        (format!("{file} HELM_KUBEASUSER=ann HELM_KUBEASGROUPS=a,readers"), Ok("shop")),
        (format!("{file} --kube-tls-server-name kubernetes"), Ok("shop")),
        (format!("{file} --kube-tls-server-name wrong"), Err("certificate")),
        (format!("{direct} --kube-ca-file {ca}"), Ok("default")),
        (format!("{direct} --kube-insecure-skip-tls-verify"), Ok("default")),
        (direct, Err("certificate")),
        (format!("{variables} --kube-token wrong"), Err("Unauthorized")),
        (variables, Ok("default")),
    ] {
        let apply = |command: Cmd, word: &str| match word.split_once('=') {
            Some((variable, value)) => command.env(variable, value),
            None => command.arg(word),
        };
        let setup = |it: Cmd| settings.split_whitespace().fold(it.arg("--dry-run=server"), apply);
        let run = compare_with(Tool::HELM, PASSWORD, setup);
        match expected {
            Ok(namespace) => {
                assert_contains(&run.stdout, &[&format!("# {namespace} map[password:")])
            }
            Err(cause) => assert_contains(&run.stderr, &[cause]),
        }
    }
}

/// Renders a chart with a kubeconfig for this server.
fn template_for(server: &str, flags: &str) -> Run {
    let folder = chart(&[(
        "templates/a.yaml",
        "# {{ .Release.Namespace }} {{ toJson .Capabilities.KubeVersion }}",
    )]);
    let config = format!(
        "{{clusters: [{{name: c, cluster: {{server: '{server}'}}}}], users: [{{name: u, user: {{token: secret}}}}],\n\
          contexts: [{{name: c, context: {{cluster: c, user: u, namespace: shop}}}}], current-context: c}}"
    );
    let command = towline().env("KUBECONFIG", folder.write("kubeconfig", config));
    command.dir(&folder).words("template .").words(flags).run()
}

#[test]
fn the_cluster_is_used_only_on_request() {
    let server = format!("http://127.0.0.1:{}", free_port());
    assert_contains(&template_for(&server, "").exits(0).stdout, &["# default"]);
    assert_contains(&template_for(&server, "--kube-context c").exits(0).stdout, &["# shop"]);
    assert_contains(&template_for(&server, "--validate").exits(1).stderr, &[&server, "refused"]);
    let missing = template_for(&server, "--validate --kubeconfig missing").exits(1);
    assert_contains(&missing.stderr, &["cannot use the kubeconfig", "missing"]);
}

#[test]
fn a_kubeconfig_of_truncated_utf_16_is_an_error() {
    let folder = Folder::new();
    let flags = format!("--validate --kubeconfig {}", folder.write("k", b"\xff\xfea").display());
    assert_contains(&template_for("", &flags).exits(1).stderr, &["k is not valid UTF-16"]);
}

/// Starts a server that gives these answers in turn, and rejects credentials.
fn server_answering(answers: Vec<(u16, String)>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for ((status, body), stream) in answers.into_iter().zip(listener.incoming().flatten()) {
            let head = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = head.take_while(|line| !line.is_empty()).collect();
            let status = if head.contains("secret") { 400 } else { status };
            // The client hangs up on a response that is too large.
            let _ = write!(&stream, "HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n{body}");
        }
    });
    url
}

#[test]
fn a_busy_server_is_asked_again_and_an_oversized_response_is_an_error() {
    let version = r#"{"gitVersion": "v1.33.4-eks-1", "major": "1", "minor": "33+"}"#;
    let answers = [(429, "busy"), (200, version), (200, "{}"), (200, "{}")];
    let server = server_answering(answers.map(|(status, body)| (status, body.into())).into());
    let expected = r#"{"Version":"v1.33.4-eks-1","Major":"1","Minor":"33+"}"#;
    assert_contains(&template_for(&server, "--validate").exits(0).stdout, &[expected]);

    for (body, cause) in
        [(" ".repeat((128 << 20) + 1), "limit of 128 MiB"), ("<html>".into(), "not JSON")]
    {
        let server = server_answering(vec![(200, body)]);
        assert_contains(&template_for(&server, "--validate").exits(1).stderr, &[cause]);
    }
}
