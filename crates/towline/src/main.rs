//! The command line: files, network and terminal around the operations of `towline-core`.
// These macros panic on a closed pipe; `terminal` does not.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod commands;
mod files;
mod host;
mod stack;
mod terminal;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use clap::Parser;
use towline_core::Response;
use towline_diagnostic::{Diagnostic, Result};

// Rendering is mostly small allocations, which mimalloc serves faster than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Builds Helm charts and OCI bundles. Describe a Konnectivity tunnel once, and get both ends.
#[derive(Parser)]
#[command(name = "towline", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  towline init > tunnel.yaml
  towline build tunnel.yaml
  towline serve dist";

fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => cli.command.run().and_then(deliver),
        Err(wrong_usage) if wrong_usage.use_stderr() => wrong_usage.exit(),
        Err(help) => terminal::print_help(&help).map(|()| ExitCode::SUCCESS),
    };
    outcome.inspect_err(terminal::report).unwrap_or(ExitCode::FAILURE)
}

fn deliver(response: Response) -> Result<ExitCode> {
    response.diagnostics.iter().for_each(terminal::report);
    if !response.diagnostics.iter().any(Diagnostic::is_error) {
        files::write_all(&response.files)?;
    }
    terminal::print(&response.output)?;
    terminal::inform(&response.summary);
    Ok(if response.failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
