//! Commands on any chart.

mod package;
mod template;

use std::env;

use towline_core::Response;
use towline_diagnostic::{Diagnostic, Result};

/// The last second that a tar header can hold.
const MAX_TAR_TIME: u64 = 0o777_7777_7777;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Template(Box<template::Args>),
    Package(package::Args),
}

impl Command {
    pub(crate) fn run(self) -> Result<Response> {
        match self {
            Self::Template(args) => args.run(),
            Self::Package(args) => args.run(),
        }
    }
}

/// The time for what is to be reproducible, in seconds since the Unix epoch: SOURCE_DATE_EPOCH, or else 0.
pub(crate) fn source_date_epoch() -> Result<u64> {
    let Some(text) = env::var_os("SOURCE_DATE_EPOCH").filter(|text| !text.is_empty()) else {
        return Ok(0);
    };
    let seconds = text.to_str().and_then(|text| text.trim().parse().ok());
    seconds.filter(|seconds| *seconds <= MAX_TAR_TIME).ok_or_else(|| {
        Diagnostic::error(format!("SOURCE_DATE_EPOCH is {text:?}, which is no time"))
            .with_help("give whole seconds since 1970, as `git log -1 --format=%ct` prints them")
    })
}
