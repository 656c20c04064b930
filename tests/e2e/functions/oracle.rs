//! Holds many small templates against Helm in two calls: one for those that we render, and one for
//! those that we refuse.

use std::collections::HashSet;

use serde_json::json;
use towline_template::go::json::decode;
use towline_template::{Engine, Error, Options};
use towline_testkit::{Cmd, Folder, Tool};

const CHART: &str = "apiVersion: v2\nname: cases\nversion: 1.0.0\n";

/// The dot of every case.
const DATA: &str = r#"{"text": "hi", "empty": "", "whole": 3, "half": 1.5, "million": 1000000,
    "yes": true, "no": false, "null": null, "list": ["b", 1, null, {"k": "v"}], "none": [],
    "map": {"z": 1, "a": {"b": {"c": "deep"}}, "null": null, "a-b": 2}, "blank": {}}"#;

/// Why the engine refuses a case, if it does.
pub(super) fn refusal(case: &str) -> Option<Error> {
    thread_local!(static ENGINE: std::cell::RefCell<Engine> = {
        let limits = towline_template::Limits { steps: u64::MAX, ..Default::default() };
        Engine::new(Options { limits, ..Options::default() }).into()
    });
    let data = if case.contains('.') { DATA } else { "{}" };
    ENGINE
        .with_borrow_mut(|engine| {
            engine.render_text(&case.into(), &decode(data.as_bytes()).unwrap())
        })
        .err()
}

/// A chart whose one template is given.
pub(super) fn chart(template: &str) -> Folder {
    let folder = Folder::new();
    folder.write("Chart.yaml", CHART);
    folder.write("templates/cases.yaml", template);
    folder
}

pub(super) fn helm() -> Cmd {
    Tool::HELM.cmd().env("TZ", "UTC")
}

/// What each case prints, quoted; or else the error.
fn outputs(program: Cmd, cases: &[String]) -> Result<Vec<String>, String> {
    let chart = chart(
        r#"{{- range .Files.Get "cases.json" | fromJsonArray }}
#: {{ tpl . (fromJson ($.Files.Get "data.json")) | printf "%+q" }}
{{- end }}"#,
    );
    chart.write("cases.json", json!(cases).to_string());
    chart.write("data.json", DATA);
    let run = program.arg("template").arg(chart.path()).run();
    let printed = run.stdout.lines().filter_map(|line| line.strip_prefix("#: "));
    if run.succeeded() { Ok(printed.map(str::to_owned).collect()) } else { Err(run.stderr) }
}

fn differences(cases: &[String]) -> Vec<String> {
    match (outputs(helm(), cases), outputs(crate::towline(), cases), cases) {
        (Ok(theirs), Ok(ours), _) => {
            assert_eq!((theirs.len(), ours.len()), (cases.len(), cases.len()));
            let differing = cases.iter().zip(theirs.iter().zip(&ours)).filter(|(_, (a, b))| a != b);
            differing
                .map(|(case, (theirs, ours))| format!("{case}\n  helm: {theirs}\n  ours: {ours}"))
                .collect()
        }
        (theirs, ours, [case]) => vec![format!("{case}\n  helm: {theirs:?}\n  ours: {ours:?}")],
        _ => cases.chunks(cases.len().div_ceil(2)).flat_map(differences).collect(),
    }
}

#[track_caller]
pub(super) fn assert_helm_prints_the_same(cases: &[String]) {
    assert!(!cases.is_empty());
    let differences: Vec<String> = cases.chunks(10_000).flat_map(differences).collect();
    assert!(
        differences.is_empty(),
        "{} of {} differ:\n{}",
        differences.len(),
        cases.len(),
        differences.join("\n")
    );
}

/// `helm lint` takes many charts, and goes on after one that fails.
#[track_caller]
pub(super) fn assert_helm_refuses(cases: &[String]) {
    assert!(!cases.is_empty());
    let charts = Folder::new();
    for (number, case) in cases.iter().enumerate() {
        charts.write(format!("{number}/Chart.yaml"), CHART);
        let template = format!("{{{{ tpl {} (fromJson {}) }}}}", json!(case), json!(DATA));
        charts.write(format!("{number}/templates/case.txt"), template);
    }
    let names = (0..cases.len()).map(|number| number.to_string());
    let report = helm().arg("lint").args(names).dir(charts.path()).run().stdout;
    let refused: HashSet<usize> = (report.split("==> Linting "))
        .filter(|section| section.contains("error calling tpl"))
        .map(|section| section.lines().next().unwrap().parse().unwrap())
        .collect();
    let accepted: Vec<String> = (cases.iter().enumerate())
        .filter(|(number, _)| !refused.contains(number))
        .map(|(_, case)| format!("{case}\n  ours: {}", refusal(case).unwrap()))
        .collect();
    assert!(
        accepted.is_empty(),
        "Helm renders {} of {}:\n{}",
        accepted.len(),
        cases.len(),
        accepted.join("\n")
    );
}
