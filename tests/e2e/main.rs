//! Tests of the `towline` binary, in one test program so that it is linked once.
//!
//! A test that needs outside programs names them, as in `#[ignore = "needs helm, registry"]`.
//! `cargo xtask test` reads that list, gets the programs and runs the test.
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod bootstrap;
mod charts;
mod command_line;
mod filters;
mod functions;
mod fuzz;
mod inspect;
mod killed;
mod lab;
mod limits;
mod manual;
mod ordinary;
mod pki;
mod plugins;
mod preview;
mod registry;
mod tunnel;

use towline_testkit::Cmd;

fn towline() -> Cmd {
    Cmd::new(env!("CARGO_BIN_EXE_towline"))
}

/// The documents of a YAML stream.
fn objects(stream: &str) -> Vec<serde_json::Value> {
    let source = towline_diagnostic::Source::new("output", stream);
    towline_yaml::parse(&source).unwrap().iter().map(towline_yaml::Node::to_json).collect()
}
