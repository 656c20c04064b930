//! The kind `Tunnel`: its agents, its server's objects, or its server injected into the items.

use std::slice;

use towline_diagnostic::Result;
use towline_konnectivity::Invalid;
use towline_konnectivity::tunnel::Draft;
use towline_manifest::ApiServer;
use towline_yaml::Node;

use super::filters::outcome_of;
use super::resource_list::{Items, Outcome, ResourceList, objects_in};
use super::spec::{annotation, choice, switch, text};
use crate::Host;
use crate::filter::Inject;
use crate::tunnel::{Fleet, Part, manifests};

const OUTPUT: &str = "towline.dev/output";
const TARGET: &str = "towline.dev/target";
const REPLACE: &str = "towline.dev/replace";

pub(super) fn run(host: &dyn Host, list: &ResourceList, config: &Node) -> Result<Outcome, Invalid> {
    let draft = Draft::new(config.clone())?;
    let output = match annotation(config, OUTPUT) {
        Some(output) => choice(output, OUTPUT, &["agent", "server", "inject"])?,
        None if holds_api_server(list) => "inject",
        None => "agent",
    };
    match output {
        "agent" => generate(draft, Part::Agent),
        "server" => generate(draft, Part::Server),
        _ => {
            let inject = Inject {
                target: annotation(config, TARGET).map(text).transpose()?,
                replace: annotation(config, REPLACE).map_or(Ok(false), switch)?,
                ..Inject::default()
            };
            let files = slice::from_ref(&list.manifests);
            Ok(outcome_of(inject.apply(host, vec![draft], files, false)?)?)
        }
    }
}

fn holds_api_server(list: &ResourceList) -> bool {
    list.manifests.objects.iter().any(|object| ApiServer::all_in(object).next().is_some())
}

fn generate(draft: Draft, part: Part) -> Result<Outcome, Invalid> {
    let (objects, diagnostics) = Fleet::new(vec![draft])?.process(0, |tunnel| {
        Ok((objects_in(&tunnel.full_name(), manifests(tunnel, Some(part))?)?, Vec::new()))
    });
    Ok(Outcome { diagnostics, ..Outcome::of(Items::Generated(objects.unwrap_or_default())) })
}
