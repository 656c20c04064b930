//! The files of a chart and of its tests.

use towline_testkit::Folder;

use super::{ENCODINGS, utf16};
use crate::{assert_contains, towline_in};

const CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

const FILES: [(&str, &str); 8] = [
    ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
    ("values.yaml", "image:\n  tag: a\n"),
    ("values.schema.json", "{\"type\": \"object\"}\n"),
    ("crds/widget.yaml", CRD),
    ("templates/_unused.tpl", "{{ define `unused` }}{{ end }}\n"),
    (
        "templates/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.image.tag }}\n",
    ),
    ("tests/values.yaml", "image:\n  tag: b\n"),
    (
        "tests/a_test.yaml",
        "tests:\n- it: is named\n  values: [values.yaml]\n  asserts:\n  - equal: {path: metadata.name, value: b}\n",
    ),
];

fn chart_with(name: &str, save: impl Fn(&str) -> Vec<u8>) -> Folder {
    let folder = Folder::new();
    for (path, text) in FILES {
        folder.write(path, if path.starts_with(name) { save(text) } else { text.into() });
    }
    folder
}

#[test]
fn a_suite_passes_however_it_and_its_values_are_saved() {
    for (format_name, save) in ENCODINGS {
        let report = towline_in(&chart_with("tests/", save), "unittest .").ok();
        assert!(report.contains("Tests:       1 passed, 1 total"), "{format_name}: {report}");
    }
}

#[test]
fn lint_reports_the_encodings_that_helm_cannot_read() {
    let lint = |folder: Folder, status| towline_in(&folder, "lint .").run().exits(status).stdout;
    let powershell = |text: &str| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes);
    for name in ["values.yaml", "values.schema.json", "crds/widget.yaml"] {
        let expected = format!("Helm cannot read {name}, which is UTF-16");
        assert_contains(&lint(chart_with(name, powershell), 1), &[&expected]);
    }
    assert_contains(&lint(chart_with("templates/_", powershell), 0), &["_unused.tpl is UTF-16"]);
    let latin_1 = chart_with("crds/", |text| [text.as_bytes(), b"# caf\xe9\n"].concat());
    assert_contains(&lint(latin_1, 1), &["invalid-crd", "widget.yaml:9", "not valid UTF-8"]);
}

#[test]
fn a_helper_in_utf_16_is_named_when_its_definition_is_missing() {
    let folder = chart_with("templates/_", |text| utf16(text, u16::to_le_bytes));
    folder.write("templates/b.yaml", "{{ include `unused` . }}");
    let error = towline_in(&folder, "template .").fails();
    assert_contains(&error, &["no template \"unused\"", "templates/_unused.tpl is UTF-16"]);
}

#[test]
fn an_empty_or_fenced_schema_gets_its_own_help() {
    for (text, help) in [("\n", "write `{}`"), ("```json\n{}\n```\n", "code fence")] {
        let folder = chart_with("values.schema.json", |_| text.into());
        assert_contains(&towline_in(&folder, "template .").fails(), &[help]);
    }
}

#[test]
fn a_no_break_space_is_named_when_values_fail() {
    for (name, pasted, args) in [
        ("values.yaml", "a:\u{a0}b\n", "template ."),
        ("tests/values.yaml", "a:\u{a0}b\n", "unittest ."),
        ("tests/values.yaml", "image:\n  tag:\u{a0}b\n", "template . -f tests/values.yaml"),
    ] {
        let run = towline_in(&chart_with(name, |_| pasted.into()), args).run().exits(1);
        assert_contains(&(run.stdout + &run.stderr), &["no-break space", name]);
    }
}
