//! Checks that the command line stays compatible with earlier releases.

use std::collections::BTreeSet;
use std::fs;

use clap::{Arg, Command, CommandFactory};
use towline_testkit::{assert_generated, repository};

use crate::help::GROUPS;
use crate::{Cli, helm_flags};

const RELEASED: &str = "crates/towline/tests/released.txt";

/// Every spelling of a flag, and every value that it allows.
fn spellings_of(arg: &Arg) -> Vec<String> {
    let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
    let shorts = arg.get_short().into_iter().chain(arg.get_all_short_aliases().unwrap_or_default());
    let flag = arg.get_long().map(|long| format!("--{long}=")).unwrap_or_default();
    let choices = arg.get_possible_values().into_iter().filter(|_| arg.get_action().takes_values());
    let names =
        longs.map(|long| format!("--{long}")).chain(shorts.map(|short| format!("-{short}")));
    names.chain(choices.map(|choice| format!("{flag}{}", choice.get_name()))).collect()
}

fn lines_of(command: &Command, above: &str) -> BTreeSet<String> {
    let name = format!("{above}{}", command.get_name());
    let flags = command.get_arguments().flat_map(spellings_of).map(|flag| format!("{name} {flag}"));
    let inner = command.get_subcommands().flat_map(|inner| lines_of(inner, &format!("{name} ")));
    flags.chain(inner).chain([name.clone()]).collect()
}

#[test]
fn the_generated_list_of_commands_and_flags_only_grows() {
    let cli = helm_flags::accept(Cli::command(), &|_| true);
    let lines = lines_of(&cli, "");
    cli.debug_assert();
    let released = fs::read_to_string(repository().join(RELEASED)).unwrap();
    let dropped: Vec<&str> = released.lines().filter(|line| !lines.contains(*line)).collect();
    assert_eq!(dropped, [""; 0], "these were released, and must keep working");
    assert_generated(RELEASED, &lines.iter().map(|line| format!("{line}\n")).collect::<String>());
}

#[test]
fn every_command_is_in_exactly_one_help_group() {
    let cli = Cli::command();
    let mut commands: Vec<_> = cli.get_subcommands().map(Command::get_name).collect();
    let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
    commands.sort_unstable();
    grouped.sort_unstable();
    assert_eq!(commands, grouped);
}

#[test]
fn every_choice_is_case_insensitive() {
    let mut commands = vec![Cli::command()];
    while let Some(command) = commands.pop() {
        for arg in command.get_arguments().filter(|arg| arg.get_action().takes_values()) {
            let is_choice =
                !arg.get_possible_values().is_empty() && !arg.is_hide_possible_values_set();
            let is_exempt = !is_choice || arg.is_hide_set();
            assert!(is_exempt || arg.is_ignore_case_set(), "{command} {}", arg.get_id());
        }
        commands.extend(command.get_subcommands().cloned());
    }
}
