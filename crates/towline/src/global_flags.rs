//! Helm's global flags. Programs such as helmfile pass them to every command, and before the command's name.

use std::ffi::OsString;

use clap::{Arg, Command};

use crate::commands::{ignored, ignored_switch};

/// The commands that Helm has too.
const COMMANDS: [&str; 11] = [
    "dependency",
    "lint",
    "package",
    "pull",
    "push",
    "registry",
    "repo",
    "show",
    "template",
    "verify",
    "version",
];

const SWITCHES: [&str; 2] = ["debug", "kube-insecure-skip-tls-verify"];

#[rustfmt::skip]
const WITH_VALUE: [&str; 17] = [
    "burst-limit", "color", "colour", "content-cache", "kube-apiserver", "kube-as-group", "kube-as-user",
    "kube-ca-file", "kube-context", "kube-tls-server-name", "kube-token", "kubeconfig", "namespace", "qps",
    "registry-config", "repository-cache", "repository-config",
];

/// Makes each of Helm's commands accept and ignore the global flags that it has no use for.
pub(crate) fn accept(cli: Command) -> Command {
    cli.mut_subcommands(|it| if COMMANDS.contains(&it.get_name()) { add_missing(it) } else { it })
}

fn add_missing(command: Command) -> Command {
    if command.has_subcommands() {
        return command.mut_subcommands(add_missing);
    }
    let switches = SWITCHES.map(ignored_switch);
    let with_value =
        WITH_VALUE.map(|name| ignored(name).short((name == "namespace").then_some('n')));
    let is_missing =
        |flag: &Arg| !command.get_arguments().any(|it| it.get_long() == flag.get_long());
    let missing: Vec<Arg> = switches.into_iter().chain(with_value).filter(is_missing).collect();
    command.args(missing)
}

/// Moves global flags from before the name of one of Helm's commands to after it.
pub(crate) fn reorder(cli: &Command, mut args: Vec<OsString>) -> Vec<OsString> {
    let word = |index: usize| args.get(index).and_then(|arg| arg.to_str());
    let mut start = 1;
    while let Some(length) = word(start).and_then(flag_length) {
        start += length;
    }
    let (mut command, mut end) = (cli, start);
    while let Some(inner) = word(end).and_then(|name| command.find_subcommand(name)) {
        if end == start && !COMMANDS.contains(&inner.get_name()) {
            break;
        }
        (command, end) = (inner, end + 1);
    }
    if end > start {
        args[1..end].rotate_left(start - 1);
    }
    args
}

/// The number of words that a global flag takes up, if `word` is one.
fn flag_length(word: &str) -> Option<usize> {
    let flag = if word == "-n" { "namespace" } else { word.strip_prefix("--")? };
    let (name, length) = flag.split_once('=').map_or((flag, 2), |(name, _)| (name, 1));
    if SWITCHES.contains(&name) { Some(1) } else { WITH_VALUE.contains(&name).then_some(length) }
}
