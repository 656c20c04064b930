//! `--helm-version` and `towline version`. The snapshots cover how each version renders.

use towline_testkit::{Folder, Tool};

use super::chart;
use crate::{assert_contains, towline, towline_in};

const VARIABLE: &str = "TOWLINE_HELM_VERSION";

/// A chart whose image's tag is the version of Helm.
fn reporting_chart() -> Folder {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  \
        - {name: a, image: 'example.com/a:{{ .Capabilities.HelmVersion.Version }}'}\n";
    chart(&[("templates/pod.yaml", pod)])
}

#[test]
fn the_flag_overrides_the_variable_which_overrides_the_default() {
    let folder = reporting_chart();
    for command in ["template .", "images .", "version --short"] {
        let run =
            |flags, variable| towline_in(&folder, command).words(flags).env(VARIABLE, variable);
        assert_contains(&run("", "").ok(), &["v4.2.0"]);
        assert_contains(&run("", "3.19").ok(), &["v3.19.0"]);
        assert_contains(&run("--helm-version v4.2.4", "3.19").ok(), &["v4.2.4"]);
        for failed in [run("", "4.2"), run("--helm-version 4.2", "")] {
            assert_contains(&failed.fails(), &["\"4.2\"", "3.19, 4.2.0 or 4.2.4"]);
        }
        assert_contains(&run("", "2").fails(), &[VARIABLE]);
    }
}

#[test]
fn the_function_takes_the_version_from_its_config_or_the_variable() {
    let folder = reporting_chart();
    let run = |field: &str, variable| {
        let list = format!(
            "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\nfunctionConfig:\n  \
             apiVersion: towline.dev/v1\n  kind: HelmChart\n  metadata: {{name: a}}\n  spec: {{chart: ., {field}}}\n"
        );
        towline_in(&folder, "fn").env(VARIABLE, variable).stdin(list)
    };
    assert_contains(&run("", "3.19").ok(), &["a:v3.19.0"]);
    assert_contains(&run("helmVersion: '3.19'", "4.2.4").ok(), &["a:v3.19.0"]);
    assert_contains(&run("helmVersion: '5'", "").fails(), &["3.19, 4.2.0 or 4.2.4"]);
}

#[test]
fn version_names_helm_first_and_then_towline() {
    let version = concat!("v4.2.0+towline.", env!("CARGO_PKG_VERSION"));
    for flags in ["--short", "-c --short", "--client --short=true"] {
        assert_eq!(towline().arg("version").words(flags).ok(), format!("{version}\n"));
    }
    assert_eq!(
        towline().words("version --template {{.Version}}+g{{.GitCommit}}").ok(),
        format!("{version}+g")
    );
    assert_contains(&towline().words("version --template {{.Nothing}}").fails(), &["--template"]);
    assert_eq!(
        towline().arg("--version").ok(),
        concat!("towline ", env!("CARGO_PKG_VERSION"), "\n")
    );
}

#[test]
#[ignore = "needs helm, helm3"]
fn version_has_the_fields_of_helm() {
    let without_values = |line: String| line.split('"').step_by(2).collect::<String>();
    for (helm, version) in [(Tool::HELM, "4.2.0"), (Tool::HELM3, "3.19")] {
        let [helm, ours] =
            [helm.cmd(), towline().env(VARIABLE, version)].map(|it| it.arg("version").ok());
        assert_eq!(without_values(ours), without_values(helm));
    }
}

#[test]
fn helms_global_flags_are_accepted_before_and_after_the_command() {
    let folder = chart(&[("templates/a.yaml", "# {{ .Release.Namespace }}")]);
    let output = towline_in(&folder, "--kube-context test --debug -n shop template .").ok();
    assert_contains(&output, &["# shop"]);
    towline_in(&folder, "--kubeconfig=none package . --debug --kube-context test").ok();
    towline_in(&folder, "--kube-context test init").run().exits(2);
    let misspelt = towline_in(&folder, "template . --wait --timout 5m").run();
    assert_contains(&misspelt.stderr, &["'--timout'", "'--timeout'"]);
}
