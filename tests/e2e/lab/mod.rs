//! The tunnel lab: what towline wrote, run with the real proxy-server, proxy-agent and kube-apiserver.
//!
//! The control plane has no route to the nodes' addresses, so `kubectl logs` works only through a tunnel.

mod control_plane;
mod network;
mod pod;
mod scenarios;
mod stand_ins;
mod volumes;
mod workers;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;
use towline_diagnostic::Source;
use towline_konnectivity::Release;
use towline_konnectivity::release::Program;
use towline_testkit::{Cmd, Tool};
use towline_yaml::Node;

fn kubectl(kubeconfig: &Path) -> Cmd {
    Tool::KUBECTL
        .cmd()
        .env("KUBECONFIG", kubeconfig)
        .env("KUBECACHEDIR", kubeconfig.with_extension("cache"))
}

fn objects_in(text: &str) -> Vec<Value> {
    towline_yaml::parse(&Source::new("manifests", text))
        .unwrap()
        .iter()
        .map(Node::to_json)
        .collect()
}

/// The programs do not print their version, so this is the newest release that has exactly their flags.
fn proxy_release() -> Release {
    let flags_in_help = |name: &str| -> BTreeSet<String> {
        let help = Cmd::new(pod::proxy_program(name)).arg("--help").ok();
        let first_flags = help.lines().filter_map(|line| {
            line.split_whitespace().take(2).find_map(|word| word.strip_prefix("--"))
        });
        first_flags.filter(|name| *name != "help").map(String::from).collect()
    };
    let programs = [
        (Program::Server, flags_in_help("proxy-server")),
        (Program::Agent, flags_in_help("proxy-agent")),
    ];
    let fits = |release: &Release| {
        programs.iter().all(|(program, found)| {
            release.flags(*program).map(|flag| flag.name.to_owned()).collect::<BTreeSet<_>>()
                == *found
        })
    };
    Release::all()
        .filter(fits)
        .max()
        .expect("the programs in KONNECTIVITY_BIN have the flags of no known release")
}
