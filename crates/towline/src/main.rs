//! The `towline` binary: it parses the command line, calls the libraries, and prints their results.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the native host does I/O")]
// These macros panic on a closed pipe; `terminal` does not.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod commands;
mod helm_flags;
mod help;
mod terminal;
#[cfg(test)]
mod tests;
mod unsupported;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use towline_cli::Response;
use towline_diagnostic::{Diagnostic, Result};
use towline_native::{files, on_large_stack};

/// Render, package and publish Helm charts and OCI bundles, and build Konnectivity tunnels
#[derive(Parser)]
#[command(name = "towline", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXAMPLES: &str = "\
Examples:
  towline template ./my-chart
  towline init > tunnel.yaml
  towline build tunnel.yaml
  towline serve dist";

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    let is_given = |name: &str| {
        let mut flags = args.iter().filter_map(|arg| arg.as_encoded_bytes().strip_prefix(b"--"));
        flags.any(|flag| flag.starts_with(name.as_bytes()))
    };
    let parsed = match parse(&args, &is_given) {
        // A usage error needs all flags, to suggest the one that was meant.
        Err(error) if error.use_stderr() => parse(&args, &|_| true),
        parsed => parsed,
    };
    let status = match parsed {
        Ok(cli) => on_large_stack(|| deliver(cli.command.run().unwrap_or_else(Response::from))),
        Err(usage_error) if usage_error.use_stderr() => {
            let Some(error) = unsupported::explain(&usage_error) else { usage_error.exit() };
            terminal::report(&error);
            Ok(ExitCode::from(2))
        }
        Err(help) => terminal::print_help(&help).map(|()| ExitCode::SUCCESS),
    };
    status.inspect_err(terminal::report).unwrap_or(ExitCode::FAILURE)
}

fn parse(args: &[OsString], may_be_used: &dyn Fn(&str) -> bool) -> clap::error::Result<Cli> {
    let cli = args.get(1).and_then(|name| commands::Command::parser_for(name));
    let cli = cli.unwrap_or_else(|| help::with_groups(Cli::command()));
    let cli = helm_flags::accept(cli, may_be_used);
    let args = helm_flags::reorder(&cli, args.to_vec());
    Cli::from_arg_matches_mut(&mut cli.try_get_matches_from(args)?)
}

fn deliver(response: Response) -> Result<ExitCode> {
    response.diagnostics.iter().for_each(terminal::report);
    if !response.diagnostics.iter().any(Diagnostic::is_error) {
        files::write_all(&response.files)?;
    }
    terminal::print(&response.output)?;
    terminal::inform(&response.summary);
    Ok(ExitCode::from(if response.failed() { response.failure_status.unwrap_or(1) } else { 0 }))
}
