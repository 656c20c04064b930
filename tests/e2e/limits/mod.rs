//! Exceeding a limit of docs/limits.md on files, Tunnels, charts or renders is an error, reported within bounded
//! memory and time.

mod chart;
mod files;
mod large;
mod render;
mod tunnel;

use std::collections::BTreeSet;
use std::fs;

use towline_testkit::{Cmd, Folder, repository};

/// A limit on CPU time, which does not depend on the machine's load. The slowest case takes a fifth of this, unoptimised.
const SECONDS: u32 = 100;
const MEMORY_MIB: u32 = 1024;

const CHART_YAML: &str = "apiVersion: v2\nname: c\nversion: 1.0.0\n";

/// An input that exceeds one limit.
pub(crate) struct Case {
    /// The start of the limit's row in docs/limits.md.
    pub(crate) row: &'static str,
    /// Writes the input and returns the arguments.
    pub(crate) input: fn(&Folder) -> String,
    /// A part of the expected error.
    pub(crate) expected: &'static str,
}

/// Creates a towline command with CPU time and memory limits. Exceeding either kills it with a signal.
fn capped(folder: &Folder, args: &str) -> Cmd {
    let caps = format!("ulimit -t {SECONDS} && ulimit -v {} && exec \"$@\"", MEMORY_MIB << 10);
    Cmd::new("sh").args(["-c", &caps, "sh", env!("CARGO_BIN_EXE_towline")]).words(args).dir(folder)
}

#[test]
fn too_little_address_space_for_the_stack_is_an_error() {
    let errors = (1..16).map(|step| {
        let script = format!("ulimit -c 0 && ulimit -v {} && exec \"$0\" version", step << 14);
        Cmd::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_towline")]).run().stderr
    });
    let errors = String::from_iter(errors);
    assert!(errors.contains("cannot reserve 64 MiB") && !errors.contains("panicked"), "{errors}");
}

/// Asserts that each case fails, and that each row in a section of docs/limits.md has a case or is in `elsewhere`.
pub(crate) fn assert_section(heading: &str, cases: &[Case], elsewhere: &[&str]) {
    let mut failures = Vec::new();
    for Case { row, input, expected } in cases {
        let folder = Folder::new();
        let args = input(&folder);

        let run = capped(&folder, &args).run();

        // `check` prints its findings to standard output.
        let message = if args.starts_with("check") { run.stdout + &run.stderr } else { run.stderr };
        if run.code != Some(1) || !message.contains(expected) || message.len() > 20_000 {
            failures.push(format!("{row}: {expected:?}, exit {:?}\n{message:.600}", run.code));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    let page = fs::read_to_string(repository().join("docs/limits.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| ")).skip(1);
    let tested: BTreeSet<&str> =
        cases.iter().map(|case| case.row).chain(elsewhere.iter().copied()).collect();
    let documented =
        rows.map(|row| tested.iter().copied().find(|it| row.starts_with(it)).unwrap_or(row));
    assert_eq!(
        documented.collect::<BTreeSet<_>>(),
        tested,
        "left: the rows of docs/limits.md, right: the tested rows"
    );
}

/// Creates a sparse file of zeros.
pub(crate) fn sparse(folder: &Folder, name: &str, bytes: u64) {
    fs::File::options().write(true).open(folder.write(name, "")).unwrap().set_len(bytes).unwrap();
}

fn concat_n(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// Writes a chart with one extra file and returns the arguments that render it.
fn chart_with(folder: &Folder, name: &str, text: impl AsRef<[u8]>) -> String {
    folder.write("Chart.yaml", CHART_YAML);
    folder.write(name, text);
    "template .".to_owned()
}

/// Returns YAML whose aliases expand to 20 MiB. One copy is within the limit, and two exceed it.
fn large_aliases() -> String {
    format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a,".repeat(210))
}
