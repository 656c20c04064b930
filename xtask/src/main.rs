//! Development tasks: `cargo xtask --help`.

mod bench;
mod corpus;
mod dist;
mod installs;
#[cfg(test)]
mod packages;
mod plugin;
mod programs;
#[cfg(test)]
mod purity;
mod site;
#[cfg(test)]
mod sources;
mod test;
mod wasm;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use towline_testkit::{Tool, repository};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test, with the outside programs found or installed
    Test(test::Args),
    /// Run the lints that need more than the native toolchain: clippy for WebAssembly, ESLint and tsc
    Lint,
    /// Build all that a release holds, into target/dist
    Dist,
    /// Install towline in each way that cargo has, and run it outside the checkout
    Installs(installs::Args),
    /// Build the browser preview and serve it on loopback
    Preview(site::Args),
    /// Rewrite the generated files
    Codegen,
    /// Measure speed and memory beside Helm, kustomize and oras
    Bench(bench::Args),
    /// Compare towline with Helm on a folder of charts
    Corpus(corpus::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test(args) => test::run(args),
        Task::Codegen => run(cargo("test --workspace generated").env("TOWLINE_CODEGEN", "1")),
        Task::Lint => wasm::clippy().and_then(|()| site::lint()),
        Task::Dist => dist::run(),
        Task::Installs(args) => installs::run(args),
        Task::Preview(args) => site::serve(args),
        Task::Bench(args) => bench::run(args),
        Task::Corpus(args) => programs::require(&[Tool::HELM]).and_then(|()| corpus::run(args)),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn cargo(args: &str) -> Command {
    let mut command = Command::new("cargo");
    command.args(args.split_whitespace()).current_dir(repository());
    // `cargo run` describes this package in the environment, and build scripts that watch those variables would rerun.
    let describes_xtask =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| describes_xtask(&name.to_string_lossy()))
    {
        command.env_remove(name);
    }
    command
}

/// Runs a command with its output on the terminal.
fn run(command: &mut Command) -> Result<()> {
    output(command.stdin(Stdio::inherit()).stdout(Stdio::inherit())).map(drop)
}

/// Runs a command with its errors on the terminal, and gives its standard output.
fn output(command: &mut Command) -> Result<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args().take(4));
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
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
