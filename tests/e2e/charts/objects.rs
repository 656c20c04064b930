//! The built-in objects, Helm's own functions, and how output becomes documents.

use super::{assert_same, chart};

const METADATA: &str = "\
apiVersion: v2
name: app
version: v1.2
appVersion: 1.10
description: \"two\\nlines\"
keywords: [a, 1]
maintainers: [{name: Ops, url: 'https://example.com'}]
annotations: {a/b: c, n: 1}
";

/// Each becomes a line of the output.
const PIPELINES: &[&str] = &[
    "toJson .Chart",
    ".Chart",
    ".Chart.Annotations.missing | typeOf",
    "toJson .Release",
    "toJson .Template",
    r#"printf "%T %T %T %T %T" . .Values .Files .Capabilities .Subcharts"#,
    "keys . | sortAlpha",
    ".Capabilities.KubeVersion",
    ".Capabilities.KubeVersion | toString",
    ".Capabilities.KubeVersion | toYaml | quote",
    "list .Capabilities.KubeVersion.GitVersion .Capabilities.KubeVersion.String .Capabilities.KubeVersion.Minor",
    ".Capabilities.APIVersions",
    r#"list (.Capabilities.APIVersions.Has "x/v1") (.Capabilities.APIVersions.Has "apps/v1/Deployment")"#,
    r#"semverCompare "~4.2" .Capabilities.HelmVersion.Version"#,
    r#"list (.Values.AsMap | typeOf) (.Values.Table "a") (.Values.PathValue "a.b") (.Values.YAML | quote)"#,
    "list .Values.big .Values.octal .Values.on .Values.true .Values.missing",
    r#"list (.Files.Get "conf/a.ini") (.Files.Get "none") (.Files.GetBytes "conf/a.ini") | toJson"#,
    r#"list (.Files.Lines "conf/a.ini") (.Files.Lines "none") (len .Files) | toJson"#,
    r#"(.Files.Glob "conf/**").AsConfig | quote"#,
    r#"list (.Files.Glob "conf/*").AsSecrets (.Files.Glob "none").AsConfig | toJson"#,
    r#"range list "**.ini" "*.ini" "conf/**/a.ini" "**/*.{ini,json}" "conf/[a-b].???" "conf/[!a]*" "[" }}
       {{- range $name, $_ := $.Files.Glob . }}{{ $name }} {{ end }}; {{ end"#,
    r#"lookup "v1" "Secret" "" "" | toJson"#,
    r#"list (required "no" false) (required "no" 0) (required "no" list)"#,
    r#"tpl "{{ .Values.missing }}|{{ include \"name\" . }}" . | quote"#,
    r#"tpl "{{ define \"name\" }}inner{{ end }}{{ include \"name\" . }}" . }} {{ include "name" ."#,
    r#"include "missing value" . | len"#,
    r#"include (print .Template.BasePath "/_helpers.tpl") . | quote"#,
    r#"list (mustToYaml .Values.a) (mustToJson .Values.a) (mustToToml .Values.a) (toToml 1) (toYaml nil) | toJson"#,
    ".Values.setEarlier",
];

#[test]
#[ignore = "needs helm"]
fn objects_and_functions_give_what_they_give_in_helm() {
    let lines: String =
        PIPELINES.iter().map(|pipeline| format!("# {{{{ {pipeline} }}}}\n")).collect();
    let helpers =
        r#"{{ define "name" }}outer{{ end }}{{ define "missing value" }}{{ .no }}{{ end }}text"#;
    let folder = chart(&[
        ("Chart.yaml", METADATA),
        ("values.yaml", "a: {b: 1}\nbig: 1000000\n---\noctal: 0644\non: off\na: {c: 2}"),
        ("conf/a.ini", "x = 1\ny = 2\n"),
        ("conf/b.ini", "é"),
        ("conf/deep/c.json", "{}"),
        ("templates/_helpers.tpl", helpers),
        ("templates/a.yaml", &lines),
        ("templates/z.yaml", r#"{{ $_ := set .Values "setEarlier" "by z.yaml" }}"#),
    ]);
    let output = assert_same(&folder, &["--kube-version", "1.33.4-gke.12", "-a", "x/v1,y/v2"]);
    assert!(output.contains("# by z.yaml"), "{output}");
}

#[test]
#[ignore = "needs helm"]
fn documents_are_cut_sorted_and_told_from_hooks_as_in_helm() {
    let hook = |kind: &str, events: &str| {
        format!("kind: {kind}\nmetadata:\n  annotations:\n    helm.sh/hook: {events}\n")
    };
    let hooks = [
        hook("Job", "Post-Install , test"),
        hook("Pod", "test-success"),
        hook("Role", "crd-install"),
        hook("Secret", "pre-delete"),
    ];
    let folder = chart(&[
        ("crds/b.yaml", "kind: A\n---\nkind: B\n\n"),
        ("crds/a/x.JSON", "{}"),
        ("crds/README.md", "no"),
        (
            "templates/a.yaml",
            "\n\n---\nkind: Zebra  \n\n---   # note\nkind: Service\n---\n---\nKind: Apple\n\n",
        ),
        ("templates/b.txt", "  # only a comment\n---kind: Namespace\r\n---\r\nkind: Service\r\n"),
        ("templates/empty.yaml", "{{/* nothing */}}\n \n"),
        ("templates/hooks.yaml", &hooks.join("---\n")),
        ("templates/sub/NOTES.txt", "not: yaml: at all"),
        ("templates/sub/c.yaml", "kind: Service\nx: '<no value>'"),
    ]);
    for flags in
        ["", "--include-crds", "--no-hooks", "--skip-tests", "--include-crds=false --no-hooks=true"]
    {
        assert_same(&folder, &flags.split_whitespace().collect::<Vec<_>>());
    }
    assert_same(
        &folder,
        &["--include-crds", "-s", "templates/*.yaml", "-s", "crds/b.yaml", "-s", "*/sub/*"],
    );
    assert_eq!(assert_same(&chart(&[]), &[]), "\n");
}
