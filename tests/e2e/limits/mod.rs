//! The limits of docs/limits.md on files, Tunnels, charts and renders: past each comes a refusal, under a cap on
//! memory and time.

mod chart;
mod files;
mod large;
mod render;
mod tunnel;

use std::collections::BTreeSet;
use std::fs;

use towline_testkit::{Cmd, Folder, repository};

/// Processor time does not grow with the machine's load. The slowest case takes a fifth of this, unoptimised.
const SECONDS: u32 = 100;
const MEMORY_MIB: u32 = 3072;

const CHART_YAML: &str = "apiVersion: v2\nname: c\nversion: 1.0.0\n";

/// One way past one limit.
pub(crate) struct Case {
    /// How its row of the page starts.
    pub(crate) row: &'static str,
    /// Writes the input, and gives the arguments.
    pub(crate) input: fn(&Folder) -> String,
    /// A part of the message.
    pub(crate) said: &'static str,
}

/// The program in a folder. A signal ends it at either cap.
fn capped(folder: &Folder, words: &str) -> Cmd {
    let caps = format!("ulimit -t {SECONDS} && ulimit -v {} && exec \"$@\"", MEMORY_MIB << 10);
    Cmd::new("sh").args(["-c", &caps, "sh", env!("CARGO_BIN_EXE_towline")]).words(words).dir(folder)
}

/// Asserts each refusal, and that each row of a section of the page has a case, but for those tested elsewhere.
pub(crate) fn assert_section(heading: &str, cases: &[Case], elsewhere: &[&str]) {
    let mut faults = Vec::new();
    for Case { row, input, said } in cases {
        let folder = Folder::new();
        let words = input(&folder);

        let run = capped(&folder, &words).run();

        // `check` prints its findings as its data.
        let message =
            if words.starts_with("check") { run.stdout + &run.stderr } else { run.stderr };
        if run.code != Some(1) || !message.contains(said) || message.len() > 20_000 {
            faults.push(format!("{row}: {said:?}, exit {:?}\n{message:.600}", run.code));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));

    let page = fs::read_to_string(repository().join("docs/limits.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| ")).skip(1);
    let tested: BTreeSet<&str> =
        cases.iter().map(|case| case.row).chain(elsewhere.iter().copied()).collect();
    let stated =
        rows.map(|row| tested.iter().copied().find(|it| row.starts_with(it)).unwrap_or(row));
    assert_eq!(
        stated.collect::<BTreeSet<_>>(),
        tested,
        "the rows of the page, then the tested ones"
    );
}

/// A file of zeros that takes no room.
pub(crate) fn sparse(folder: &Folder, name: &str, bytes: u64) {
    fs::File::options().write(true).open(folder.write(name, "")).unwrap().set_len(bytes).unwrap();
}

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// Writes a chart with one more file, and gives the arguments that render it.
fn chart_with(folder: &Folder, name: &str, text: impl AsRef<[u8]>) -> String {
    folder.write("Chart.yaml", CHART_YAML);
    folder.write(name, text);
    "template .".to_owned()
}

/// YAML whose aliases stand for 20 MiB, which is within the limit once and past it twice.
fn large_aliases() -> String {
    format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(210))
}
