//! `towline fn`: a KRM function, chosen by the kind of its config.

mod check;
mod filters;
mod helm_chart;
mod resource_list;
mod results;
mod spec;
#[cfg(test)]
mod tests;
mod tunnel;

use std::path::Path;

pub use helm_chart::{Offline, Puller};
use resource_list::{Items, Outcome, ResourceList};
use towline_diagnostic::{Diagnostic, Result, nearest};
use towline_konnectivity::Invalid;
use towline_konnectivity::tunnel::API_VERSION;
use towline_yaml::Node;

use crate::{Host, Response, input};

const EXAMPLES: &str = "\
Examples:
  towline fn < resource-list.yaml
  kustomize build --enable-alpha-plugins --enable-exec .

For the second, list a config under generators, transformers or validators, with the annotation
  config.kubernetes.io/function: \"exec: {path: towline, args: [fn]}\"";

const KINDS: [&str; 5] = ["Tunnel", "HelmChart", "Placement", "Relocation", "Check"];

/// Run as a KRM function of kustomize or kpt, for a Tunnel, HelmChart, Placement, Relocation or Check
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Function {}

impl Function {
    /// `P` is how this host gets a chart from a registry.
    pub fn run<P: Puller>(&self, host: &dyn Host) -> Result<Response> {
        let list = ResourceList::read(&input::read_text(host, Path::new("-"))?)?;
        let outcome = apply::<P>(host, &list).unwrap_or_else(|invalid| Outcome {
            diagnostics: invalid.into_errors(),
            ..Outcome::of(Items::Unchanged)
        });
        list.respond(outcome)
    }
}

fn apply<P: Puller>(host: &dyn Host, list: &ResourceList) -> Result<Outcome, Invalid> {
    let config = list.config()?;
    Ok(match kind(config)? {
        "Tunnel" => tunnel::run(host, list, config)?,
        "HelmChart" => helm_chart::run::<P>(host, config)?,
        "Placement" => filters::place(list, config)?,
        "Relocation" => filters::relocate(list, config)?,
        _ => check::run(host, list, config)?,
    })
}

/// One of [`KINDS`].
fn kind(config: &Node) -> Result<&'static str> {
    if let Some(version) = config.get("apiVersion").filter(|it| it.as_str() != Some(API_VERSION)) {
        return Err(Diagnostic::error("this function's config is of another API")
            .at(&version.place, "")
            .with_help(format!("write `apiVersion: {API_VERSION}`")));
    }
    let written = config.get("kind");
    let word = written.and_then(Node::as_str).unwrap_or_default();
    KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(word)).ok_or_else(|| {
        let help = match nearest(word, KINDS) {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!("the kinds are {}", KINDS.join(", ")),
        };
        Diagnostic::error(format!("towline has no function of kind `{word}`"))
            .at(&written.unwrap_or(config).place, "")
            .with_help(help)
    })
}
