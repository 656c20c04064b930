//! Where findings point, and how they depend on the version of Kubernetes.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use towline_chart::Values;
use towline_core::MemoryHost;
use towline_core::chart::Release;
use towline_diagnostic::Source;
use towline_lint::{KUBERNETES_APIS, LintRequest, Linter, Report, rules, targets};

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: {{ include \"name\" . }}
  labels:
    {{- toYaml .Values.labels | nindent 4 }}
spec:
  priority: {{ .Values.priority }}
  containers:
  - name: app
    image: app
    imagePullPolicy: {{ .Values.pullPolicy | quote }}
    resources:
      {{- toYaml .Values.resources | nindent 6 }}
    env:
      {{- toYaml .Values.env | nindent 6 }}
    args:
    - {{ .Values.argument }}
    {{- include \"ports\" . | nindent 4 }}
{{- if .Values.dns.enabled }}
  dnsPolicy: {{ .Values.dns.policy }}
{{- end }}
";

const HELPERS: &str = "\
{{ define \"name\" }}{{ printf \"%s-%s\" .Release.Name .Values.name }}{{ end }}
{{ define \"ports\" -}}
ports:
- containerPort: 80
{{- end }}
";

const VALUES: &str = "\
name: app
labels: {}
priority: 1
pullPolicy: Always
argument: a
env: []
resources:
  limits:
    cpu: 1
dns:
  enabled: false
  policy: Default
";

fn lint(files: &[(&str, &str)], values: &str, version: &str) -> Report {
    let valid = [
        ("Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\nicon: http://a/b"),
        ("values.yaml", ""),
    ];
    let add =
        |host: MemoryHost, (name, text): &(&str, &str)| host.with_file(format!("c/{name}"), *text);
    let host = valid.iter().chain(files).fold(MemoryHost::default(), add);
    let request = LintRequest {
        release: Release { kube_version: Some(version.to_owned()), ..Release::default() },
        values: Values::from_yaml(&Source::new("mine.yaml", values)).unwrap(),
        ..LintRequest::default()
    };
    let linter = Linter::new(&host, request, KUBERNETES_APIS).unwrap();
    targets(&host, &["c".into()], false).iter().map(|target| linter.lint(&host, target)).collect()
}

/// Each finding's severity, rule and place.
fn summary(report: &Report) -> String {
    let lines = report.findings().filter(|it| it.rule.id != "render-warning").map(|it| {
        let place = it.place().unwrap().to_string();
        format!("{} {} {}", it.severity().as_str(), it.rule.id, place.rsplit('/').next().unwrap())
    });
    lines.collect::<Vec<_>>().join("; ")
}

/// Lints the chart above, after replacing some text in its files.
fn edited(old: &str, new: &str, values: &str) -> Report {
    let [pod, helpers, defaults] = [POD, HELPERS, VALUES].map(|text| text.replacen(old, new, 1));
    let files = [
        ("templates/pod.yaml", &*pod),
        ("templates/_helpers.tpl", &helpers),
        ("values.yaml", &defaults),
    ];
    lint(&files, values, "1.34")
}

fn of_template(text: &str, version: &str) -> Report {
    lint(&[("templates/t.yaml", text)], "", version)
}

fn help(report: &Report) -> &str {
    report.findings().next().unwrap().diagnostic.help().unwrap()
}

#[test]
fn a_wrong_indent_that_from_yaml_hides_is_reported_if_its_error_is_printed() {
    let helper = "{{ define \"data\" }}\n  a: x\n   b: x\n  c: x\n{{ end }}";
    let with = |data: &str| {
        let object =
            format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {data}");
        summary(&lint(&[("templates/_h.tpl", helper), ("templates/t.yaml", &object)], "", "1.34"))
    };
    let printed = with("{{ include \"data\" . | fromYaml | toJson }}");
    assert_eq!(printed, "warning invalid-yaml _h.tpl:3");
    assert_eq!(with("{{ omit (include \"data\" . | fromYaml) \"Error\" | toJson }}"), "");
}

#[test]
fn a_mistake_in_the_chart_is_reported_on_its_line() {
    for (old, new, expected) in [
        ("", "", ""),
        ("imagePullPolicy", "imagePullPolcy", "error unknown-field pod.yaml:12"),
        ("containerPort", "containerPrt", "error unknown-field _helpers.tpl:4"),
        ("limits", "limts", "error unknown-field values.yaml:8"),
        ("priority: 1", "priority: high", "error wrong-type values.yaml:3"),
        (".Values.priority", ".Values.priority | quote", "error wrong-type pod.yaml:8"),
        ("{{ .Values.priority }}", "'{{ .Values.priority }}'", "error wrong-type pod.yaml:8"),
        ("    image: app\n", "", "error missing-field pod.yaml:10"),
        ("    image: app", "      image: app", "error invalid-yaml pod.yaml:11"),
        ("resources | nindent 6", "resources | nindent 4", "error unknown-field pod.yaml:14"),
        (
            "- containerPort: 80",
            "- containerPort: 80\nlifecycle:\npreStop: {}",
            "error unknown-field _helpers.tpl:6",
        ),
        // Indenting the next line more would also be valid YAML, but not a valid Pod.
        (
            "    args:\n    - {{ .Values.argument }}",
            "    livenessProbe:\n      periodSeconds: 1\n    failureThreshold: 1\n      successThreshold: 1",
            "error invalid-yaml pod.yaml:19",
        ),
        ("  priority", "priority", "error invalid-yaml pod.yaml:8"),
        ("    image: app", "    image: app\n    image: b", "warning duplicate-key pod.yaml:12"),
        ("kind: Pod", "kind: Pot", "error unknown-api pod.yaml:2"),
    ] {
        assert_eq!(summary(&edited(old, new, "")), expected, "{new}");
    }
}

#[test]
fn a_mistake_in_the_users_values_is_reported_on_its_line() {
    for (values, expected) in [
        ("resources:\n  requests: {}\n  limts: {}", "error unknown-field mine.yaml:3"),
        ("resources:\n  limits:\n    memory: 1GB", "error invalid-value mine.yaml:3"),
        ("#\npriority: high", "error wrong-type mine.yaml:2"),
        ("#\npullPolicy: Sometimes", "error invalid-value mine.yaml:2"),
        ("#\nname: My_App", "error invalid-name mine.yaml:2"),
        ("labels:\n  a: b\n  version: 1.5", "error wrong-type mine.yaml:3"),
        ("env:\n- name: A\n- name: B\n  value: 1", "error wrong-type mine.yaml:4"),
        ("env:\n- name: A\n- value: b", "error missing-field mine.yaml:3"),
        ("#\nenv:\n  A: b", "error wrong-type mine.yaml:2"),
        ("#\nresources: []", "error wrong-type mine.yaml:2"),
        // No quotes in the values file would help here.
        ("argument: '80'", "error wrong-type pod.yaml:18"),
        ("#\npriorty: 2", "warning unused-value mine.yaml:2"),
        ("dns:\n  policy: None", "note unused-value mine.yaml:2"),
    ] {
        assert_eq!(summary(&edited("", "", values)), expected, "{values}");
    }
}

#[test]
fn the_help_names_the_fix() {
    assert_eq!(
        help(&edited("imagePullPolicy", "imagePullPolcy", "")),
        "did you mean `imagePullPolicy`?"
    );
    assert_eq!(
        help(&edited("    args", "    hostPID: true\n    args", "")),
        "it belongs in `spec`; check its indentation"
    );
    assert_eq!(help(&edited("", "", "priorty: 2")), "did you mean `priority`?");
    let ingress = of_template("apiVersion: extensions/v1beta1\nkind: Ingress", "1.34");
    assert_eq!(help(&ingress), "use networking.k8s.io/v1 Ingress");
}

#[test]
fn an_api_is_new_then_deprecated_then_removed() {
    let object = |api_version| {
        format!("apiVersion: {api_version}\nkind: PodDisruptionBudget\nmetadata: {{name: a}}")
    };
    for (api_version, version, expected) in [
        ("policy/v1", "1.20", "error unknown-api t.yaml:1"),
        ("policy/v1", "1.21", ""),
        ("policy/v1beta1", "1.12", ""),
        ("policy/v1beta1", "1.24.9-gke.1", "warning deprecated-api t.yaml:1"),
        ("policy/v1beta1", "1.25", "error removed-api t.yaml:1"),
        ("policy/v1beta1", "1.99", "error removed-api t.yaml:1"),
        ("policy/v2", "1.36", "error unknown-api t.yaml:1"),
        ("policy/v2", "1.99", "warning unknown-api t.yaml:1"),
    ] {
        assert_eq!(
            summary(&of_template(&object(api_version), version)),
            expected,
            "{api_version} {version}"
        );
    }
}

#[test]
fn a_field_is_unknown_before_its_version_and_only_a_warning_after_the_table() {
    let service = |field| {
        format!(
            "apiVersion: v1\nkind: Service\nmetadata: {{name: a}}\nspec: {{{field}: a, clusterIP: None}}"
        )
    };
    assert_eq!(
        summary(&of_template(&service("trafficDistribution"), "1.29")),
        "error unknown-field t.yaml:4"
    );
    assert_eq!(summary(&of_template(&service("trafficDistribution"), "1.30")), "");
    assert_eq!(summary(&of_template(&service("future"), "1.99")), "warning unknown-field t.yaml:4");
}

#[test]
fn a_chart_that_asks_for_capabilities_gets_those_of_the_version() {
    let text = "apiVersion: policy/{{ .Capabilities.APIVersions.Has \"policy/v1/PodDisruptionBudget\" | \
                ternary \"v1\" \"v1beta1\" }}\nkind: PodDisruptionBudget\nmetadata: {name: a}";
    for version in ["1.20", "1.34"] {
        assert_eq!(summary(&of_template(text, version)), "");
    }
}

#[test]
fn a_missing_required_value_is_a_note_and_causes_no_error() {
    let report = edited("image: app", "image: {{ required \"set it\" .Values.image }}", "");
    assert_eq!(
        summary(&report),
        "warning missing-field pod.yaml:11; note required-value pod.yaml:11"
    );
}

#[test]
fn an_object_is_a_duplicate_only_in_its_namespace_and_not_as_a_hook() {
    let secret =
        |more| format!("---\napiVersion: v1\nkind: Secret\nmetadata: {{name: a, {more}}}\n");
    let hook = "annotations: {helm.sh/hook: pre-install}";
    let text = ["", "namespace: other", hook, "namespace: default"].map(secret).concat();
    assert_eq!(summary(&of_template(&text, "1.34")), "warning duplicate-object t.yaml:16");
}

#[test]
fn the_objects_and_crds_of_a_subchart_are_checked_only_if_it_is_enabled() {
    let files = [
        (
            "Chart.yaml",
            "apiVersion: v2\nname: c\nversion: 1.0.0\nicon: http://a/b\ndependencies: [{name: db, version: 1.0.0, condition: db.up}]",
        ),
        ("templates/NOTES.txt", ""),
        ("charts/db/Chart.yaml", "name: db\nversion: 1.0.0"),
        (
            "charts/db/crds/old.yaml",
            "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition",
        ),
        ("charts/db/templates/t.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: A}"),
    ];
    assert_eq!(summary(&lint(&files, "db: {up: false}", "1.34")), "");
    let expected = "error removed-api old.yaml:1; error invalid-name t.yaml:3";
    assert_eq!(summary(&lint(&files, "db: {up: true}", "1.34")), expected);
}

#[test]
fn a_chart_has_at_most_a_thousand_findings() {
    let text = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n{{ range until 1500 }}\nx{{ . }}: 1{{ end }}";
    let report = of_template(text, "1.34");
    assert_eq!(report.findings().count(), 1000);
    assert!(report.to_text(false).ends_with("and 500 more\n\n"));
}

#[test]
fn a_misspelling_is_not_searched_for_among_very_many_fields() {
    for (count, expected) in [(512, "did you mean `field1x`?"), (513, "remove it")] {
        let fields =
            String::from_iter((0..count).map(|n| format!("field{n}x: {{type: string}}, ")));
        let schema = format!(
            "{{type: object, properties: {{spec: {{type: object, properties: {{{fields}}}}}}}}}"
        );
        let text = format!(
            "{{apiVersion: example.com/v1, kind: Wide, metadata: {{name: a}}, spec: {{Field1x: a}} }}\n---\n\
             apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
             metadata: {{name: wides.example.com}}\nspec:\n  group: example.com\n  scope: Namespaced\n  \
             names: {{kind: Wide, plural: wides}}\n  versions:\n  \
             - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}"
        );
        assert_eq!(help(&of_template(&text, "1.34")), expected);
    }
}

#[test]
fn a_damaged_table_is_an_error() {
    for table in ["", "<html>"] {
        assert!(Linter::new(&MemoryHost::default(), LintRequest::default(), table).is_err());
    }
}

#[test]
fn the_generated_rules_page_is_current() {
    towline_testkit::assert_generated("docs/lint-rules.md", &rules::page());
}

#[test]
fn a_key_that_is_level_with_its_content_is_one_finding() {
    let text =
        "apiVersion: v1\nkind: Secret\nmetadata:\n    labels:\n    a: b\n    c: d\n    name: a";
    assert_eq!(summary(&of_template(text, "1.34")), "error unknown-field t.yaml:4");
}
