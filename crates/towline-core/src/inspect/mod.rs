//! Operations that read manifests or logs and report on them.

pub mod check;
pub mod diagnose;
pub mod import;

use std::path::PathBuf;

use serde::Serialize;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_manifest::Manifests;

use crate::{Host, Response, input};

#[derive(Debug, clap::Subcommand)]
pub enum Operation {
    Check(check::Args),
    Import(import::Args),
    Diagnose(diagnose::Args),
}

/// How a report is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Operation {
    pub(crate) fn run(self, host: &dyn Host) -> Result<Response> {
        match self {
            Self::Check(args) => check::run(&args, host),
            Self::Import(args) => import::run(&args, host),
            Self::Diagnose(args) => diagnose::run(&args, host),
        }
    }
}

/// The manifests in some files, and why each of the others is no text.
fn read_manifests(host: &dyn Host, files: &[PathBuf]) -> Result<(Vec<Manifests>, Vec<Diagnostic>)> {
    let (mut read, mut unreadable) = (Vec::new(), Vec::new());
    for path in &input::distinct(files.to_vec()) {
        match Source::decode(input::name(path), host.read(path, input::MAX_TEXT_BYTES)?) {
            Ok(source) => read.push(Manifests::read(&source)),
            Err(error) => unreadable.push(error),
        }
    }
    Ok((read, unreadable))
}

fn to_json(report: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(report);
    Ok(json.map_err(|error| Diagnostic::error(format!("cannot write JSON: {error}")))? + "\n")
}
