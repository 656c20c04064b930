use towline_chart::{Coverage, FileOptions, RenderOptions};

use crate::{renderer, values};

const TEMPLATE: &str = r#"a: 1
{{/* a comment */}}

{{- if .Values.x }}
b: {{ include "used" . }}
{{- else if .Values.z }}
{{ fail "z" }}
{{- end }}
{{- range .Values.list }}
# {{ tpl "{{ . }}" . }}
{{- end }}
{{ define "used" }}1{{ end }}
{{ define "unused" }}2{{ end }}"#;

#[test]
fn lines_branches_and_helpers_are_counted_across_renders() {
    let renderer = renderer(&[("templates/a.yaml", TEMPLATE)]);
    let (mut first, mut second) = (Coverage::default(), Coverage::default());
    let files = FileOptions {
        selects: &|_| true,
        revision: 1,
        is_install: true,
        chart_version: "",
        app_version: "",
    };
    let render = |set, coverage| {
        let (values, options) = (values("", set), RenderOptions::default());
        renderer.render_files_covered(&values, &options, &files, coverage).is_ok()
    };
    assert!(render("x=true,list={a,b,c}", &mut first));
    assert!(!render("z=true", &mut second));
    first.merge(&second);

    let [file] = &renderer.coverage_report(&first)[..] else { unreachable!() };
    assert_eq!(file.file, "c/templates/a.yaml");
    let lines: Vec<_> = file.lines.iter().map(|it| (it.line, it.hits)).collect();
    assert_eq!(lines, [(1, 2), (4, 2), (5, 1), (6, 1), (7, 1), (9, 1), (10, 3), (12, 1), (13, 0)]);
    let branches: Vec<_> =
        file.branches.iter().map(|it| (it.line, it.block, it.branch, it.hits)).collect();
    assert_eq!(branches, [(4, 0, 0, 1), (6, 0, 1, 1), (4, 0, 2, 0), (9, 1, 0, 3), (9, 1, 1, 0)]);
    let helpers: Vec<_> = file.helpers.iter().map(|it| (&*it.name, it.line, it.hits)).collect();
    assert_eq!(helpers, [("used", 12, 1), ("unused", 13, 0)]);
}
