//! The native command line, as far as it works on standard input and output.

use clap::Parser;
use towline_core::function::{Function, Offline, PostRender};
use towline_core::{Operation, Response};

use crate::host::{Sandbox, no_files};

/// towline in WebAssembly: it reads standard input and prints, and has neither files nor a network.
#[derive(Parser)]
#[command(name = "towline", version, bin_name = "towline", no_binary_name = true, after_help = EXAMPLES)]
enum Command {
    #[command(flatten)]
    Core(Operation),
    Fn(Function),
    PostRender(PostRender),
}

const EXAMPLES: &str = "\
Examples:
  helm towline render - < tunnel.yaml
  kubectl get deployments,daemonsets,configmaps -A -o yaml | helm towline check";

/// What a process would leave behind.
pub(crate) struct Outcome {
    pub(crate) output: Vec<u8>,
    /// For standard error.
    pub(crate) report: String,
    pub(crate) status: u8,
}

pub(crate) fn run(arguments: &[String]) -> Outcome {
    let response = match Command::try_parse_from(arguments) {
        Ok(Command::Core(operation)) => operation.run(&Sandbox),
        Ok(Command::Fn(function)) => function.run::<Offline>(&Sandbox),
        Ok(Command::PostRender(post_render)) => post_render.run(&Sandbox),
        Err(usage) => return usage.into(),
    };
    let response = response.unwrap_or_else(Response::from);
    match response.files.first() {
        Some(file) => Response::from(no_files("write", &file.path)).into(),
        None => response.into(),
    }
}

impl From<Response> for Outcome {
    fn from(response: Response) -> Self {
        let diagnostics = response.diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n"));
        let report = diagnostics.collect::<String>() + &response.summary;
        Self { status: response.failed().into(), report, output: response.output }
    }
}

impl From<clap::Error> for Outcome {
    fn from(usage: clap::Error) -> Self {
        if usage.use_stderr() {
            Self { output: Vec::new(), report: usage.to_string(), status: 2 }
        } else {
            Self { output: usage.to_string().into(), report: String::new(), status: 0 }
        }
    }
}
