//! The manifests that filters read.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;
use towline_testkit::Folder;

use super::{ENCODINGS, FILE, LAYOUTS, LISTS, assert_unreadable_files_are_reported, run_on};
use crate::filters::{HOSTED, NODE_AGENT, objects};
use crate::{assert_contains, towline_in};

const INJECT: &str = "inject --set kubernetesVersion=1.34,endpoint.host=192.0.2.1";

/// A filter, its input, and the filter that undoes it.
const FILTERS: [(&str, &str, Option<&str>); 4] = [
    (INJECT, HOSTED, Some("eject")),
    ("pause", NODE_AGENT, Some("resume")),
    ("exclude --label pool=gpu", NODE_AGENT, Some("exclude --undo --label pool=gpu")),
    ("convert --to deployment", NODE_AGENT, None),
];

/// Parses the objects, without the annotations that record the original formatting.
fn parse_objects(text: &str) -> Vec<Value> {
    let listed = |document: Value| document.as_array().cloned().unwrap_or(vec![document]);
    let mut all: Vec<Value> = objects(text).into_iter().flat_map(listed).collect();
    for object in &mut all {
        if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
            annotations.retain(|key, _| !key.ends_with("-spelling"));
        }
    }
    all
}

#[test]
fn every_filter_warns_of_a_duplicate_key_with_both_lines() {
    for (filter, clean, _) in FILTERS {
        let text = format!("kind: A\ndata:\n  a: one\n  a: two\n---\n{clean}");
        let stderr = run_on(&Folder::new(), filter, text).exits(0).stderr;
        assert_contains(&stderr, &["warning: duplicate key `a`", ".YML:4:3", ".YML:3:3"]);
    }
}

#[test]
fn check_and_the_filters_agree_on_a_miscased_kind_and_a_no_break_space() {
    let miscased = NODE_AGENT.replace("kind: DaemonSet", "kind: DAEMONSET");
    let pasted = "apiVersion:\u{a0}apps/v1\n# The agent.\n\nkind: DaemonSet\n";
    for (text, help) in [(&*miscased, "write `DaemonSet`"), (pasted, "help: type a plain space")] {
        for command in ["check", "pause"] {
            let run = run_on(&Folder::new(), command, text).exits(1);
            assert_contains(&(run.stdout + &run.stderr), &[help]);
        }
    }
    run_on(&Folder::new(), "check", "{apiVersion: example.com/v1, kind: POD}").exits(0);
}

#[test]
fn an_in_place_edit_keeps_the_encoding_line_endings_mode_and_symlink() {
    for (filter, clean, undo) in FILTERS {
        let expected = run_on(&Folder::new(), filter, clean).exits(0).stdout;
        for (format_name, save) in ENCODINGS {
            let folder = Folder::new();
            let file = folder.write(FILE, save(clean));
            fs::set_permissions(&file, PermissionsExt::from_mode(0o440)).unwrap();
            symlink(FILE, folder.join("link")).unwrap();
            let edit = |args: &str| {
                towline_in(&folder, args).words("link --in-place").ok();
                assert!(folder.join("link").is_symlink());
                assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o440);
                fs::read(&file).unwrap()
            };

            let edited = edit(filter);
            let text = towline_diagnostic::Source::decode("edited", edited.clone()).unwrap();
            let text = text.text().replace("\r\n", "\n").replace('\r', "\n");
            assert!(edited == save(&text), "{filter}, {format_name}");
            assert_eq!(parse_objects(&text), parse_objects(&expected), "{filter}, {format_name}");
            assert!(undo.is_none_or(|undo| edit(undo) == save(clean)), "{filter}, {format_name}");
        }
    }
}

#[test]
fn an_edit_produces_the_same_objects_in_every_layout_and_can_be_undone() {
    let folder = Folder::new();
    for (filter, clean, undo) in FILTERS {
        let expected = parse_objects(&run_on(&folder, filter, clean).exits(0).stdout);
        for (format_name, save) in LAYOUTS.into_iter().chain(LISTS) {
            let edited = run_on(&folder, filter, save(clean)).exits(0).stdout;
            assert_eq!(parse_objects(&edited), expected, "{filter}, {format_name}");
            if let Some(undo) = undo {
                let undone = run_on(&folder, undo, edited).exits(0).stdout;
                assert_eq!(
                    undone,
                    String::from_utf8(save(clean)).unwrap(),
                    "{filter}, {format_name}"
                );
            }
        }
        assert_unreadable_files_are_reported(filter, clean);
    }
}

#[test]
fn typos_that_kubernetes_would_misread_are_reported() {
    for (filter, text, status, cause) in [
        ("pause", NODE_AGENT.replace("DaemonSet", "daemonset"), 1, "write `DaemonSet`"),
        ("pause", NODE_AGENT.replace("DaemonSet", "“DaemonSet”"), 1, "typographic quote"),
        ("pause", NODE_AGENT.replace("DaemonSet", "ＤaemonSet"), 1, "full-width"),
        ("pause", NODE_AGENT.replace("DaemonSet", "Job"), 1, "Job kube-system/flow-probe"),
        ("pause", NODE_AGENT.replace("      ", "  "), 1, "indentation"),
        ("pause", NODE_AGENT.replace("  namespace", "\u{a0} namespace"), 0, "no-break space"),
        (INJECT, HOSTED.replace("- --kubelet", "- —kubelet"), 0, "typographic dash"),
        (INJECT, HOSTED.replace("replicas: 2", "replicas: '2'"), 1, "not an integer"),
    ] {
        assert_contains(&run_on(&Folder::new(), filter, text).exits(status).stderr, &[cause]);
    }
}

#[test]
fn images_rejects_input_without_objects() {
    for text in ["", "---\n# Source: a.yaml\n"] {
        let error = crate::towline().words("images -").stdin(text).fails();
        assert!(error.contains("<stdin> contains no objects"), "{error}");
    }
}
