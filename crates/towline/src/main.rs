//! The command line: files, network and terminal around the operations of `towline-core`.

mod commands;
mod files;
mod host;
mod stack;
mod terminal;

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
    match Cli::parse().command.run().and_then(deliver) {
        Ok(status) => status,
        Err(error) => {
            terminal::report(&error);
            ExitCode::FAILURE
        }
    }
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

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_an_example_to_paste() {
        fn visit(command: &clap::Command) {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.contains("towline "), "`{}` has no example", command.get_name());
            command.get_subcommands().for_each(visit);
        }
        Cli::command().debug_assert();
        visit(&Cli::command());
    }
}
