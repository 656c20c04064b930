//! Runs the commands in the manual and in `--help` exactly as written.

mod bundles;
mod check;
mod control_plane;
mod fixtures;
mod guides;
mod help;
mod index;
mod kamaji;
mod library;
mod mistakes;
mod openshift;
mod page;
mod plugin;
mod preview;
mod reference;
mod registries;
mod shell;
mod tunnel;
mod webhook;

use serde_json::Value;
use shell::Shell;
use towline_testkit::Cluster;

const AGENTS: &str = "daemonset konnectivity-agent -n kube-system";

fn pod_spec(mut workload: Value) -> Value {
    workload["spec"]["template"]["spec"].take()
}

fn shell_with_cluster() -> (Shell, Cluster) {
    let (shell, cluster) = (Shell::new(), Cluster::start());
    shell.add_context("roma", &cluster);
    (shell, cluster)
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

#[track_caller]
fn assert_not_contains(text: &str, part: &str) {
    assert!(!text.contains(part), "unexpected `{part}` in:\n{text}");
}
