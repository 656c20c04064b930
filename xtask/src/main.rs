//! Development tasks: `cargo xtask --help`.

mod bench;
mod corpus;
mod dist;
mod installs;
#[cfg(test)]
mod packages;
mod plugin;
mod process;
mod programs;
#[cfg(test)]
mod purity;
mod site;
#[cfg(test)]
mod sources;
mod test;
mod wasm;

use std::process::ExitCode;

use clap::Parser;
use towline_testkit::Tool;

use crate::corpus::chart_folders;
use crate::process::{cargo, output, release_binary, run, target_folder};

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
