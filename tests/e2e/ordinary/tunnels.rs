//! Tunnel files, for each command that reads one.

use towline_testkit::{Authority, Folder, Run, free_port};

use super::{ENCODINGS, FILE, LAYOUTS, LISTS, assert_unreadable_files_are_named, run_on};
use crate::filters::{STATIC_POD, assert_says};

const CLEAN: &str = r#"apiVersion: towline.dev/v1
kind: Tunnel
metadata:
  name: roma
spec:
  kubernetesVersion: "1.30"
  agentAuth: MutualTLS
  endpoint:
    host: tunnel.example.com
    port: 8443
  server:
    placement: StaticPod
  agent:
    hostNetwork: true
    labels: {"on": "1.10"}
    podLabels: {"on": "1.10"}
"#;

const POD: &str = "etc/kubernetes/manifests/kube-apiserver.yaml";

/// What is typed in the place of a part of [`CLEAN`], and means the same.
const SPELLINGS: [(&str, &str); 12] = [
    ("\"1.30\"", "1.30"),
    ("\"1.30\"", "v1.30.4+k0s.0"),
    ("8443", "'8443'"),
    ("MutualTLS", "mutualtls"),
    ("kind: Tunnel", "kind: tunnel"),
    ("true", "\"True\""),
    ("tunnel.example.com", "Tunnel.Example.com."),
    ("\"on\": \"1.10\"", "on: 1.10"),
    (
        ": {\"on\": \"1.10\"}\n    podLabels: {\"on\": \"1.10\"}",
        ": {on: &v 1.10}\n    podLabels: {on: *v}",
    ),
    (
        ": {\"on\": \"1.10\"}\n    podLabels: {\"on\": \"1.10\"}",
        ": &l {on: 1.10}\n    podLabels: {<<: *l}",
    ),
    ("spec:", "spec:\n  bootstrap: ~"),
    ("spec:", "  uid: 0f\n  creationTimestamp: null\nstatus: {ready: true}\nspec:"),
];

/// What is typed in the place of a part of [`CLEAN`], and the words that refuse it.
const SLIPS: [(&str, &str, &str); 10] = [
    ("tunnel.example.com", "https://tunnel.example.com/", "write `host: tunnel.example.com`"),
    ("tunnel.example.com", "tunnel.example.com:443", "and `port: 443`"),
    ("tunnel.example.com", "bücher.example", "Punycode"),
    ("tunnel.example.com", "“tunnel.example.com”", "help: type a straight quote"),
    ("\"1.30\"", "‘1.30’", "typographic quote"),
    ("roma", "рим", "lower-case letters"),
    ("roma", "roma\u{200b}", "invisible character"),
    ("    port", "  \u{a0} port", "no-break space"),
    ("placement: ", "placement：", "full-width"),
    ("kind: Tunnel", "kind: Tunel", "expected Tunnel"),
];

fn every_form() -> Vec<(String, Vec<u8>)> {
    let saved = ENCODINGS.into_iter().chain(LAYOUTS).chain(LISTS);
    let typed = SPELLINGS.map(|(old, new)| {
        assert!(CLEAN.contains(old), "{old}");
        (new.to_owned(), CLEAN.replace(old, new).into())
    });
    saved.map(|(how, save)| (how.to_owned(), save(CLEAN))).chain(typed).collect()
}

fn on_a_node(words: &str, tunnel: impl AsRef<[u8]>) -> (Run, Folder) {
    let folder = Folder::new();
    folder.write(POD, STATIC_POD.replace("v1.34", "v1.30"));
    (run_on(&folder, words, tunnel), folder)
}

#[test]
fn a_tunnel_builds_to_the_same_bytes_however_it_is_saved_or_typed() {
    let built = |tunnel: &[u8]| {
        let (run, folder) = on_a_node("build", tunnel);
        let mut files = folder.snapshot();
        files.remove(FILE);
        (run.exits(0).stderr, files)
    };
    let clean = built(CLEAN.as_bytes());
    for (how, tunnel) in every_form() {
        assert!(built(&tunnel) == clean, "{how}");
    }
}

#[test]
fn every_other_command_reads_it_as_build_does() {
    let authority = Authority::new("kubernetes");
    let nowhere = format!("https://127.0.0.1:{}", free_port());
    let kubeconfig = authority.kubeconfig(&nowhere, "admin", "system:masters");
    let up = format!(
        "bootstrap up --set bootstrap.enabled=true --root . --timeout 0 --kubeconfig {}",
        kubeconfig.display()
    );
    let inject = format!("inject --root . {POD}");
    for (words, status) in [("render", 0), (&inject, 0), ("pki -o pki", 0), (&up, 1)] {
        let outcome = |tunnel: &[u8]| {
            let (run, folder) = on_a_node(words, tunnel);
            (run.exits(status).stdout, Vec::from_iter(folder.snapshot().into_keys()))
        };
        let clean = outcome(CLEAN.as_bytes());
        assert!(clean.0.contains("8443") || words.contains(POD) || clean.1.len() > 10, "{words}");
        // `inject` has a reader of its own, since its Tunnel may stand among manifests.
        for (how, tunnel) in every_form().into_iter().step_by(if words == inject { 1 } else { 3 }) {
            assert_eq!(outcome(&tunnel), clean, "{words}, {how}");
        }
    }
}

#[test]
fn what_cannot_be_taken_for_anything_is_refused_with_its_cause() {
    for words in ["build", &format!("inject --root . {POD}"), "pki -o pki"] {
        for (old, new, cause) in SLIPS {
            let (run, _folder) = on_a_node(words, CLEAN.replace(old, new));
            assert_says(&run.exits(1).stderr, &[cause, FILE]);
        }
    }
    for words in ["build", "inject", "pki -o pki", "bootstrap up --root ."] {
        assert_unreadable_files_are_named(words, CLEAN);
    }
}

#[test]
fn typographic_quotes_that_become_part_of_a_value_are_warned_of() {
    let (run, _folder) = on_a_node("render", format!("{CLEAN}    command: [“/proxy-agent”]\n"));
    assert_says(&run.exits(0).stderr, &["warning: a typographic quote", "YML:17"]);
}

#[test]
fn in_a_folder_other_yaml_is_passed_over_but_a_misspelt_tunnel_is_not() {
    let folder = Folder::new();
    let build = || crate::towline().dir(&folder).words("build .");
    folder.write("other.yaml", "apiVersion: networking.example.com/v1\nkind: Tunnel\n");
    assert_says(&build().refused(), &[". holds no Tunnel"]);

    folder.write(FILE, CLEAN);
    let first = build().run().exits(0);
    assert_says(&first.stderr, &[&format!("towline pki './{FILE}' -o")]);
    assert_eq!(build().ok(), first.stdout);

    for (old, new) in [("Tunnel", "Tunel"), ("towline", "towlin"), (": ", ":\u{a0}")] {
        folder.write("second.yaml", CLEAN.replace("roma", "milano").replace(old, new));
        assert_says(&build().refused(), &["second.yaml"]);
    }
}
