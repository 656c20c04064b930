//! Runs suites through the library. The e2e tests cover the command and its reports.
#![allow(
    clippy::disallowed_methods,
    clippy::unwrap_used,
    reason = "tests use files, and may panic"
)]

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use towline_diagnostic::Diagnostic;
use towline_unittest::{Report, Request, Status, TestResult};

const SNAPSHOT: &str = "tests/__snapshot__/a_test.yaml.snap";

fn run(request: Request) -> Report {
    towline_native::on_large_stack(|| Ok(towline_unittest::run(&request, |_| {}))).unwrap()
}

fn request(chart: &impl AsRef<Path>) -> Request {
    Request { charts: vec![chart.as_ref().to_owned()], ..Request::default() }
}

fn tests(report: &Report) -> Vec<&TestResult> {
    report.charts.iter().flat_map(|chart| &chart.suites).flat_map(|suite| &suite.tests).collect()
}

/// Everything that made the run fail.
fn errors(report: &Report) -> String {
    let chart = &report.charts[0];
    let of_suites = chart.suites.iter().flat_map(|suite| &suite.error);
    let of_tests = tests(report).into_iter().flat_map(|test| test.status.causes());
    of_suites.chain(&chart.error).chain(of_tests).map(Diagnostic::to_string).collect()
}

fn write(chart: &TempDir, name: &str, contents: impl AsRef<[u8]>) {
    let path = chart.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn read(chart: &TempDir, name: &str) -> String {
    fs::read_to_string(chart.path().join(name)).unwrap()
}

fn chart(suite: impl AsRef<[u8]>) -> TempDir {
    let chart = TempDir::new().unwrap();
    write(&chart, "Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    write(&chart, "values.yaml", "replicas: 1\n");
    write(
        &chart,
        "templates/a.yaml",
        "kind: Deployment\nspec:\n  replicas: {{ .Values.replicas }}\n",
    );
    write(&chart, "tests/a_test.yaml", suite);
    chart
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[test]
fn each_test_gets_the_verdict_of_helm_unittest() {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/verdicts");
    let snapshots =
        || fs::read(folder.join("tests/__snapshot__/snapshots_test.yaml.snap")).unwrap();
    let recorded = snapshots();
    let report = run(Request { suites_chart: Some("generator".into()), ..request(&folder) });
    for test in tests(&report) {
        let verdict = match test.status {
            Status::Passed | Status::NothingSelected => "pass:",
            Status::Skipped(_) => "skip:",
            Status::Failed(_) => "fail:",
            Status::Errored(_) => "error:",
        };
        let causes: Vec<_> = test.status.causes().collect();
        assert!(test.name.starts_with(verdict), "{} got {verdict} {causes:?}", test.name);
    }
    assert_eq!(tests(&report).len(), 100);
    assert_eq!(snapshots(), recorded);
}

#[test]
fn a_failure_shows_the_assertion_a_diff_and_the_nearest_path() {
    let chart = chart(
        "tests:\n- set: {replicas: 2}\n  asserts:\n  - equal: {path: spec, value: {replicas: 3}}\n  \
         - exists: {path: spec.replcias.x}\n",
    );
    let text = errors(&run(request(&chart)));
    assert_contains(&text, &["a_test.yaml:4:5", "- replicas: 3", "+ replicas: 2"]);
    assert_contains(
        &text,
        &["templates/a.yaml:3:", "rendered here", "a_test.yaml:2:9", "from `replicas`"],
    );
    assert_contains(
        &text,
        &["a_test.yaml:5:5", "the nearest path is `spec`", "did you mean `spec.replicas`?"],
    );
}

#[test]
fn mistakes_in_a_suite_are_never_a_silent_pass() {
    for (suite, expected) in [
        ("tests: [asserts: [notExist: {path: a}]]", "did you mean `notExists`?"),
        ("tests: [asserts: [{exists: {}, isKind: {}}]]", "has both `exists` and `isKind`"),
        ("tests: [asserts: [isKind: {of: 1}]]", "expected a string"),
        ("suite:\u{a0}a\ntests: []", "a no-break space"),
        ("tests: [{it: a}]", "no asserts found"),
        ("tests: [null]", "no asserts found"),
        ("suite: a", "no tests found"),
        ("tests: [{it: a, it: b}]", "`it` occurs twice"),
        ("templates: a.yaml", "expected a list"),
        (
            "templates: [b*]\ntests: [asserts: [notExists: {path: a}]]",
            "the suite selects no template",
        ),
        ("tests: [{set: {'a[99999]': 1}, asserts: [exists: {}]}]", "not an index from 0 to 65536"),
        (
            &format!(
                "tests: [{{set: {{'a{}': 1}}, asserts: [exists: {{}}]}}]",
                "[65536]".repeat(17)
            ),
            "skip more than 1048576 items",
        ),
    ] {
        let report = run(request(&chart(suite)));
        assert!(!report.is_passed(), "{suite}");
        assert_contains(&errors(&report), &[expected]);
    }
}

#[test]
fn an_unknown_field_is_a_warning_or_with_strict_an_error() {
    let chart = chart("tests: [{documentindex: 0, asserts: [exists: {}]}]");
    let report = run(request(&chart));
    assert!(report.is_passed());
    assert_eq!(report.charts[0].warnings[0].help(), Some("did you mean `documentIndex`?"));
    assert_contains(
        &errors(&run(Request { is_strict: true, ..request(&chart) })),
        &["unknown field"],
    );
}

#[test]
fn a_suite_may_have_a_byte_order_mark_crlf_or_utf_16() {
    let text = "\u{feff}---\r\ntests:\r\n- asserts: [isKind: {of: Deployment}]\r\n---\r\ntests: [asserts: [exists: {}]]\r\n";
    for bytes in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let report = run(request(&chart(bytes)));
        assert!(report.is_passed() && tests(&report).len() == 2, "{}", errors(&report));
    }
}

#[test]
fn results_keep_their_order_and_failfast_stops_at_the_first_failure() {
    let test = |n| {
        format!(
            "- {{it: '{n}', set: {{replicas: {n}}}, asserts: [lessOrEqual: {{path: spec.replicas, value: 49}}]}}\n"
        )
    };
    let chart = chart(format!("tests:\n{}", (0..100).map(test).collect::<String>()));
    for (fails_fast, count) in [(false, 100), (true, 51)] {
        let report = run(Request { fails_fast, ..request(&chart) });
        let results = tests(&report).into_iter().map(|it| (it.name.clone(), it.status.is_passed()));
        assert!(results.eq((0..count).map(|n| (n.to_string(), n < 50))));
    }
}

#[test]
fn a_snapshot_is_created_then_compared_and_replaced_only_on_request() {
    let chart = chart("tests: [{it: a, asserts: [matchSnapshot: {path: spec}]}]");
    assert!(run(request(&chart)).is_passed());
    assert_eq!(read(&chart, SNAPSHOT), "a:\n  1: |\n    replicas: 1\n");

    write(&chart, "values.yaml", "replicas: 2\n");
    assert_contains(&errors(&run(request(&chart))), &["- replicas: 1", "+ replicas: 2", "-u"]);
    assert_contains(&read(&chart, SNAPSHOT), &["replicas: 1"]);

    assert!(run(Request { updates_snapshots: true, ..request(&chart) }).is_passed());
    assert_eq!(read(&chart, SNAPSHOT), "a:\n  1: |\n    replicas: 2\n");
}

#[test]
fn only_obsolete_snapshots_are_removed() {
    let chart = chart(
        "tests: [{it: skipped, skip: {reason: x}, asserts: [matchSnapshot: {}]}]\n---\n\
         tests: [{it: broken, values: [nope], asserts: [matchSnapshot: {}]}, {it: rewritten, asserts: [exists: {}]}]",
    );
    write(
        &chart,
        SNAPSHOT,
        "broken: {1: a}\nremoved: {1: b}\nrewritten: {1: c}\nskipped: {1: d}\n",
    );
    run(Request { updates_snapshots: true, ..request(&chart) });
    assert_eq!(read(&chart, SNAPSHOT), "broken:\n  1: a\nskipped:\n  1: d\n");
}

#[test]
fn a_snapshot_file_that_changed_during_the_run_or_is_damaged_is_not_overwritten() {
    let chart = chart("");
    let edit = format!("cat; echo edited > '{}'", chart.path().join(SNAPSHOT).display());
    let suite = format!(
        "postRenderer: {{cmd: sh, args: [-c, {edit:?}]}}\ntests: [{{it: a, asserts: [matchSnapshot: {{}}]}}]"
    );
    write(&chart, "tests/a_test.yaml", suite);
    write(&chart, SNAPSHOT, "{}\n");
    for expected in ["changed after it was read", "this is not a snapshot"] {
        let report = run(Request { updates_snapshots: true, ..request(&chart) });
        assert!(!report.is_passed());
        assert_contains(&errors(&report), &[expected]);
        assert_eq!(read(&chart, SNAPSHOT), "edited\n");
    }
}

#[test]
fn each_certificate_of_a_render_has_its_own_key_and_each_run_has_new_ones() {
    let chart = chart(
        "templates: [b.yaml]\ntests: [{it: a, asserts: [equal: {path: same, value: false}, matchSnapshot: {}]}]",
    );
    let template = "{{ $a := genCA \"a\" 1 }}same: {{ eq $a.Key (genCA \"a\" 1).Key }}\nkey: {{ sha1sum $a.Key }}x";
    write(&chart, "templates/b.yaml", template);
    assert!(run(request(&chart)).is_passed());
    assert_contains(&errors(&run(request(&chart))), &["should match snapshot 1"]);
}
