//! What holds for every command, and for the manual that describes them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use towline_testkit::{Folder, repository};

use crate::towline;

fn pages() -> BTreeMap<PathBuf, String> {
    let docs = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "ARCHITECTURE.md", "charts/konnectivity-agent/README.md"];
    let paths = docs.chain(others.map(|name| repository().join(name)));
    let markdown = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    markdown.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_flag_in_the_manuals_examples_is_one_that_its_command_has() {
    let mut helps = BTreeMap::new();
    for (page, text) in pages() {
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        let lines = blocks.collect::<String>().replace("\\\n", " ");
        for call in lines
            .split(['\n', '|', '&', '#'])
            .filter_map(|part| part.trim().strip_prefix("towline "))
        {
            let words: Vec<&str> = call.split_whitespace().collect();
            let command = words[..if words[0] == "bootstrap" { 2 } else { 1 }].join(" ");
            let help = helps
                .entry(command)
                .or_insert_with_key(|command| towline().words(command).arg("--help").ok());
            for flag in words.iter().filter(|word| word.starts_with('-') && word.len() > 1) {
                let flag = flag.split('=').next().unwrap();
                assert!(
                    help.split([' ', ',', '\n', '[', ']']).any(|word| word == flag),
                    "{}: towline {call}",
                    page.display()
                );
            }
        }
    }
    assert!(helps.len() > 20, "{:?}", helps.keys());
}

#[test]
fn every_link_of_the_manual_leads_to_a_file_and_the_readme_lists_every_page() {
    let pages = pages();
    for (page, text) in &pages {
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
        let name = page.strip_prefix(repository()).unwrap().to_string_lossy();
        assert!(
            name == "README.md"
                || pages[&repository().join("README.md")].contains(&format!("]({name})")),
            "{name}"
        );
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = towline()
        .arg("schema")
        .into_command()
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn wrong_usage_exits_with_2_and_no_color_is_honoured() {
    towline().words("build --no-such-flag").run().exits(2);
    let failing = || towline().words("build no-such-file.yaml").env("CLICOLOR_FORCE", "1");
    assert!(failing().env("NO_COLOR", "").refused().contains('\u{1b}'));
    assert!(!failing().env("NO_COLOR", "1").refused().contains('\u{1b}'));
}

#[test]
fn man_pages_and_completions_know_the_inner_commands() {
    let folder = Folder::new();
    towline().words("man -o").arg(folder.path()).ok();
    assert!(folder.read("towline-bootstrap-up.1").contains("node\\-ip"));
    assert!(towline().words("completions bash").ok().contains("--node-ip"));
}
