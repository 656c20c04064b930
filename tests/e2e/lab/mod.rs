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

use towline_konnectivity::Release;
use towline_konnectivity::release::Program;
use towline_testkit::{Cmd, Tool};

fn kubectl(kubeconfig: &Path) -> Cmd {
    Tool::KUBECTL
        .cmd()
        .env("KUBECONFIG", kubeconfig)
        .env("KUBECACHEDIR", kubeconfig.with_extension("cache"))
}

/// The programs print no version. This is the release that their folder is named after, else the oldest with their flags.
fn proxy_release() -> Release {
    // `--help` shows itself, and hides the one deprecated flag.
    let counts = |name: &&str| !["help", "warn-on-channel-limit"].contains(name);
    let helps = [Program::Server, Program::Agent]
        .map(|program| (program, Cmd::new(pod::proxy_program(program.name())).arg("--help").ok()));
    let fits = |release: &Release| {
        helps.iter().all(|(program, help)| {
            let shown = help.lines().filter_map(|line| {
                line.split_whitespace().take(2).find_map(|word| word.strip_prefix("--"))
            });
            let known = release.flags(*program).map(|flag| flag.name);
            shown.filter(counts).collect::<BTreeSet<_>>() == known.filter(counts).collect()
        })
    };
    let named = |release: &Release| pod::proxy_program("").ends_with(release.to_string());
    let fitting = || Release::supported().filter(fits);
    fitting()
        .find(named)
        .or_else(|| fitting().next())
        .expect("the programs in KONNECTIVITY_BIN have the flags of no known release")
}
