//! What holds for every command.

use std::fs::File;
use std::process::Stdio;

use towline_testkit::{Folder, repository};

use crate::towline;

/// The words of each command, inner ones too. The first is empty, for `towline` itself.
pub(crate) fn commands() -> Vec<String> {
    fn with_inner(command: String) -> Vec<String> {
        let help = towline().words(&command).arg("--help").ok();
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = listed.map_while(|line| line.split_whitespace().next());
        let inner = names.filter(|name| *name != "help").map(|name| format!("{command} {name}"));
        let inner = inner.flat_map(|words| with_inner(words.trim().to_owned()));
        std::iter::once(command.clone()).chain(inner).collect()
    }
    let commands = with_inner(String::new());
    assert!(commands.contains(&"bootstrap up".to_owned()), "{commands:?}");
    commands
}

pub(crate) fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

pub(crate) fn full_disk() -> Stdio {
    File::options().write(true).open("/dev/full").unwrap().into()
}

fn printing_into(output: Stdio, words: &str) -> (Option<i32>, String) {
    let mut command = towline().dir(repository()).words(words).into_command();
    let ended = command.stdout(output).output().unwrap();
    (ended.status.code(), String::from_utf8(ended.stderr).unwrap())
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_full_disk_is_one() {
    let data =
        ["--version", "schema", "completions zsh", "template examples/kustomize/helm-chart/web"];
    let helps = commands().into_iter().map(|command| format!("{command} --help"));
    for words in helps.chain(data.map(String::from)) {
        assert_eq!(printing_into(closed_pipe(), &words), (Some(0), String::new()), "{words}");
        let (status, error) = printing_into(full_disk(), &words);
        assert!(status == Some(1) && error.contains("standard output"), "{words}: {error}");
    }
}

#[test]
fn a_server_that_cannot_print_its_address_stops() {
    let (status, error) = printing_into(full_disk(), "serve charts/konnectivity-agent --listen 0");
    assert!(status == Some(1) && error.contains("standard output"), "{error}");
}

#[test]
fn help_wrong_usage_and_errors_have_their_exit_status_and_honour_no_color() {
    let each = |command: String| {
        [(format!("{command} --help"), 0), (format!("{command} --no-such-flag"), 2)]
    };
    let refused = ("build no-such-file.yaml".to_owned(), 1);
    for (words, status) in commands().into_iter().flat_map(each).chain([refused]) {
        let has_colour = |no_color: &str| {
            let command = towline().words(&words).env("CLICOLOR_FORCE", "1");
            let run = command.env("NO_COLOR", no_color).run().exits(status);
            (run.stdout + &run.stderr).contains('\u{1b}')
        };
        assert_eq!([has_colour(""), has_colour("1")], [true, false], "{words}");
    }
}

#[test]
fn every_command_has_a_man_page_and_completions_know_the_inner_ones() {
    let folder = Folder::new();
    towline().words("man -o").arg(folder.path()).ok();
    for command in commands() {
        let page = folder.read(format!("towline {command}").trim().replace(' ', "-") + ".1");
        assert!(page.contains("Example"), "{command}");
    }
    assert!(folder.read("towline-bootstrap-up.1").contains("node\\-ip"));
    assert!(towline().words("completions bash").ok().contains("--node-ip"));
}
