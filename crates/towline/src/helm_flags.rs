//! Helm's flags that have no effect here. Programs such as helmfile pass the global ones to every command, and before
//! the command's name.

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

/// Flags that scripts pass to `helm template`, and that do not change its output.
#[rustfmt::skip]
const TEMPLATE_SWITCHES: [&str; 14] = [
    "atomic", "create-namespace", "disable-openapi-validation", "force", "force-conflicts", "force-replace",
    "hide-notes", "render-subchart-notes", "replace", "rollback-on-failure", "server-side", "skip-crds", "wait",
    "wait-for-jobs",
];
const TEMPLATE_WITH_VALUE: [&str; 2] = ["description", "timeout"];

/// Makes each of Helm's commands accept and ignore the flags that it has no use for.
///
/// Declaring a flag takes time at every start, so it is skipped unless `may_be_used` is true for its name.
pub(crate) fn accept(cli: Command, may_be_used: &dyn Fn(&str) -> bool) -> Command {
    cli.mut_subcommands(|it| match COMMANDS.contains(&it.get_name()) {
        true => add_missing(it, may_be_used),
        false => it,
    })
}

fn add_missing(command: Command, may_be_used: &dyn Fn(&str) -> bool) -> Command {
    if command.has_subcommands() {
        return command.mut_subcommands(|it| add_missing(it, may_be_used));
    }
    let is_missing = |name: &&str| {
        (*name == "namespace" || may_be_used(name))
            && !command.get_arguments().any(|it| it.get_long() == Some(name))
    };
    let is_template = |_: &&str| command.get_name() == "template";
    let switches = SWITCHES.into_iter().chain(TEMPLATE_SWITCHES.into_iter().filter(is_template));
    let with_value =
        WITH_VALUE.into_iter().chain(TEMPLATE_WITH_VALUE.into_iter().filter(is_template));
    let with_value = with_value
        .filter(is_missing)
        .map(|name| ignored(name).short((name == "namespace").then_some('n')));
    let missing: Vec<Arg> =
        switches.filter(is_missing).map(ignored_switch).chain(with_value).collect();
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
