//! Benchmarks packaging and rendering against Helm.

use std::path::Path;

use anyhow::{Context, Result};
use towline_testkit::{Cmd, Folder, Tool};

use super::measure::{Cost, side_by_side};
use super::report::Target;
use super::{Bench, Report};
use crate::corpus::{template, values_files};

const RUNS: usize = 15;

/// The time to generate a key is random, so its median needs more runs.
const RUNS_WITH_KEYS: usize = 41;

/// The start of a base64-encoded RSA key.
const RSA_KEY: &str = "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVkt";

pub(super) fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    report.heading("`package`, compared with Helm");
    package(bench, report, "ingress-nginx", 10.0)?;
    package(bench, report, "kube-prometheus-stack", 3.5)?;
    report.heading("`template`, compared with Helm");
    corpus(bench, report)?;
    let [ours, helm] = render(bench, RUNS, &bench.chart("kube-prometheus-stack")?, None)?;
    report.memory("kube-prometheus-stack", ours, helm, Target::AtMost(0.33));

    let (small, large) = (umbrella(10), umbrella(100));
    let [small_cost, _] = render(bench, RUNS, small.path(), None)?;
    let [large_cost, helm] = render(bench, 3, large.path(), None)?;
    report.slowdown(
        "an umbrella of 100 subcharts vs one of 10",
        large_cost,
        small_cost,
        Target::AtMost(12.0),
    );
    report.speed("an umbrella of 100 subcharts", large_cost, helm, Target::None);
    Ok(())
}

fn package(bench: &Bench, report: &mut Report, name: &str, speed: f64) -> Result<()> {
    let (chart, our_output, helm_output) = (bench.chart(name)?, Folder::new(), Folder::new());
    let package = |program: Cmd, output: &Folder, run: usize| {
        program.arg("package").arg(&chart).arg("-d").arg(output.join(run.to_string()))
    };
    let [ours, helm] = side_by_side(
        2 * RUNS,
        [&|run| package(bench.towline(), &our_output, run), &|run| {
            package(Tool::HELM.cmd(), &helm_output, run)
        }],
    )?;
    report.speed(name, ours, helm, Target::AtLeast(speed));
    report.memory(name, ours, helm, Target::AtMost(1.0));
    let [ours, helm] = [our_output, helm_output]
        .map(|output| output.snapshot().values().map(Vec::len).max().unwrap_or(0));
    let sizes = format!("{ours} bytes vs {helm}");
    report.row(name, &sizes, ours as f64 / helm as f64, "× the size", Target::AtMost(1.05));
    Ok(())
}

/// Renders each chart with the first set of values that Helm accepts.
fn corpus(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut logarithms = Vec::new();
    for chart in crate::chart_folders(&bench.charts)? {
        let name = chart.file_name().unwrap_or_default().to_string_lossy();
        let renders = values_files(&chart).into_iter().find_map(|values| {
            let run = template(Tool::HELM.cmd(), &chart, values.as_deref()).run();
            run.succeeded().then(|| (values, run.stdout.contains(RSA_KEY)))
        });
        let (values, generates_keys) = renders
            .with_context(|| format!("Helm cannot render {name} with any of its values files"))?;
        let (runs, note) = if generates_keys {
            (RUNS_WITH_KEYS, ", which generates RSA keys")
        } else {
            (RUNS, "")
        };
        let [ours, helm] = render(bench, runs, &chart, values.as_deref())?;
        report.speed(&format!("{name}{note}"), ours, helm, Target::AtLeast(2.0));
        logarithms.push(helm.time.div_duration_f64(ours.time).ln());
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    report.row(
        "geometric mean",
        &format!("{} charts", logarithms.len()),
        mean,
        "× as fast",
        Target::AtLeast(12.0),
    );
    Ok(())
}

fn render(bench: &Bench, runs: usize, chart: &Path, values: Option<&Path>) -> Result<[Cost; 2]> {
    side_by_side(
        runs,
        [&|_| template(bench.towline(), chart, values), &|_| {
            template(Tool::HELM.cmd(), chart, values)
        }],
    )
}

/// Creates an umbrella chart whose subcharts each define helpers and pass 50 values through `tpl`.
fn umbrella(count: usize) -> Folder {
    let folder = Folder::new();
    let mut dependencies = String::new();
    for index in 0..count {
        let name = format!("part{index}");
        dependencies += &format!("- {{name: {name}, version: 1.0.0, condition: {name}.enabled}}\n");
        let write = |file: &str, text: &str| folder.write(format!("charts/{name}/{file}"), text);
        let each = |line: &dyn Fn(usize) -> String| (0..50).map(line).collect::<String>();
        write(
            "Chart.yaml",
            &format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\ndependencies: []"),
        );
        let settings = each(&|n| format!("  key{n}: '{{{{ include \"{name}.{n}\" . }}}}'\n"));
        write("values.yaml", &format!("enabled: true\nsettings:\n{settings}"));
        let helper = |n| {
            format!("{{{{ define \"{name}.{n}\" }}}}{{{{ .Release.Name }}}}-{n}{{{{ end }}}}\n")
        };
        write("templates/_helpers.tpl", &each(&helper));
        write("templates/config.yaml", CONFIG_MAP);
    }
    folder.write(
        "Chart.yaml",
        format!("apiVersion: v2\nname: umbrella\nversion: 1.0.0\ndependencies:\n{dependencies}"),
    );
    folder
}

const CONFIG_MAP: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}
data:
{{- range $key, $text := .Values.settings }}
  {{ $key }}: {{ tpl $text $ | quote }}
{{- end }}
";
