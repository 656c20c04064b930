//! The manifests that filters read.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;
use towline_testkit::Folder;

use super::{ENCODINGS, FILE, LAYOUTS, LISTS, assert_unreadable_files_are_named, run_on};
use crate::filters::{HOSTED, NODE_AGENT, assert_says, objects};

const INJECT: &str = "inject --set kubernetesVersion=1.34,endpoint.host=192.0.2.1";

/// A filter, its input, and what undoes it.
const FILTERS: [(&str, &str, Option<&str>); 4] = [
    (INJECT, HOSTED, Some("eject")),
    ("pause", NODE_AGENT, Some("resume")),
    ("exclude --label pool=gpu", NODE_AGENT, Some("exclude --undo --label pool=gpu")),
    ("convert --to deployment", NODE_AGENT, None),
];

/// Without the note of how the original was spelt.
fn meaning(text: &str) -> Vec<Value> {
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
fn an_edit_in_place_keeps_the_encoding_the_line_ends_the_mode_and_the_link() {
    for (filter, clean, undo) in FILTERS {
        let expected = run_on(&Folder::new(), filter, clean).exits(0).stdout;
        for (how, save) in ENCODINGS {
            let folder = Folder::new();
            let file = folder.write(FILE, save(clean));
            fs::set_permissions(&file, PermissionsExt::from_mode(0o440)).unwrap();
            symlink(FILE, folder.join("link")).unwrap();
            let edit = |words: &str| {
                crate::towline().dir(&folder).words(words).words("link --in-place").ok();
                assert!(folder.join("link").is_symlink());
                assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o440);
                fs::read(&file).unwrap()
            };

            let edited = edit(filter);
            let text = towline_diagnostic::Source::decode("edited", edited.clone()).unwrap();
            let text = text.text().replace("\r\n", "\n").replace('\r', "\n");
            assert!(edited == save(&text), "{filter}, {how}");
            assert_eq!(meaning(&text), meaning(&expected), "{filter}, {how}");
            assert!(undo.is_none_or(|undo| edit(undo) == save(clean)), "{filter}, {how}");
        }
    }
}

#[test]
fn an_edit_means_the_same_in_every_layout_and_can_be_undone() {
    let folder = Folder::new();
    for (filter, clean, undo) in FILTERS {
        let expected = meaning(&run_on(&folder, filter, clean).exits(0).stdout);
        for (how, save) in LAYOUTS.into_iter().chain(LISTS) {
            let edited = run_on(&folder, filter, save(clean)).exits(0).stdout;
            assert_eq!(meaning(&edited), expected, "{filter}, {how}");
            if let Some(undo) = undo {
                let undone = run_on(&folder, undo, edited).exits(0).stdout;
                assert_eq!(undone, String::from_utf8(save(clean)).unwrap(), "{filter}, {how}");
            }
        }
        assert_unreadable_files_are_named(filter, clean);
    }
}

#[test]
fn what_kubernetes_would_misread_is_named() {
    for (filter, text, status, cause) in [
        ("pause", NODE_AGENT.replace("DaemonSet", "daemonset"), 1, "write `DaemonSet`"),
        ("pause", NODE_AGENT.replace("DaemonSet", "“DaemonSet”"), 1, "typographic quote"),
        ("pause", NODE_AGENT.replace("DaemonSet", "ＤaemonSet"), 1, "full-width"),
        ("pause", NODE_AGENT.replace("DaemonSet", "Job"), 1, "Job kube-system/flow-probe"),
        ("pause", NODE_AGENT.replace("      ", "  "), 1, "indentation"),
        ("pause", NODE_AGENT.replace("  namespace", "\u{a0} namespace"), 0, "no-break space"),
        (INJECT, HOSTED.replace("- --kubelet", "- —kubelet"), 0, "typographic dash"),
        (INJECT, HOSTED.replace("replicas: 2", "replicas: '2'"), 1, "no whole number"),
    ] {
        assert_says(&run_on(&Folder::new(), filter, text).exits(status).stderr, &[cause]);
    }
}
