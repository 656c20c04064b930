//! Development tasks: `cargo xtask --help`.

mod bench;
mod corpus;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use towline_testkit::repository;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure speed and memory beside Helm, kustomize and oras
    Bench(bench::Args),
    /// Compare towline with Helm on a folder of charts
    Corpus(corpus::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(args),
        Task::Corpus(args) => corpus::run(args),
    }
}

fn cargo(args: &str) -> Command {
    let mut command = Command::new("cargo");
    command.args(args.split_whitespace()).current_dir(repository());
    command
}

/// Runs a command with its output on the terminal.
fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}

fn target_folder() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Builds `towline` as users get it.
fn release_binary() -> Result<PathBuf> {
    run(&mut cargo("build --release"))?;
    Ok(target_folder().join("release/towline"))
}

/// The charts directly below a folder, sorted.
fn chart_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
    let mut charts = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    charts.retain(|chart| chart.join("Chart.yaml").is_file());
    charts.sort();
    Ok(charts)
}
