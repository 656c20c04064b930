//! `towline package` and `towline template`, beside Helm.

mod errors;
mod flags;
mod objects;
mod package;
mod saved;
mod schemas;
mod subcharts;
mod yaml;

use towline_testkit::{Folder, Run, Tool};

use crate::towline;

const CHART_YAML: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\n";

/// A folder with these files, and a Chart.yaml unless they have one.
fn chart(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (name, text) in [("Chart.yaml", CHART_YAML)].iter().chain(files) {
        folder.write(name, text);
    }
    folder
}

/// Helm's run and ours, of the chart in the folder.
fn both(folder: &Folder, flags: &[&str]) -> [Run; 2] {
    [Tool::HELM.cmd(), towline()]
        .map(|program| program.dir(folder).words("template .").args(flags).run())
}

/// Asserts that both render the same bytes, and gives them.
#[track_caller]
fn assert_same(folder: &Folder, flags: &[&str]) -> String {
    let [helm, ours] = both(folder, flags).map(|run| run.exits(0).stdout);
    let difference = helm.lines().zip(ours.lines()).find(|(helm, ours)| helm != ours);
    assert_eq!(difference, None, "Helm's line, then ours, with {flags:?}");
    assert_eq!(helm, ours, "with {flags:?}");
    ours
}

/// Asserts that both refuse, and gives our message.
#[track_caller]
fn assert_refused(folder: &Folder, flags: &[&str]) -> String {
    let [_, ours] = both(folder, flags).map(|run| run.exits(1));
    assert_eq!(ours.stdout, "");
    ours.stderr
}
