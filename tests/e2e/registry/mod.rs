//! Charts and images on their way between files and registries.

mod air_gap;
mod bundles;
mod cargo;
mod charts;
mod compatibility;
mod faults;
mod images;
mod limits;
mod logins;
mod quirks;
mod quirky;
mod serve;
mod signatures;
mod tampering;

use towline_testkit::{Cmd, Daemon, Folder};

/// towline in a folder, with arguments that are separated by white space.
fn towline(folder: &Folder, words: &str) -> Cmd {
    crate::towline().dir(folder).words(words)
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// The digest in the last line `Digest: ...`.
#[track_caller]
fn digest_in(output: &str) -> String {
    let digest = output.lines().rev().find_map(|line| line.strip_prefix("Digest: "));
    digest.unwrap_or_else(|| panic!("no digest in:\n{output}")).to_owned()
}

/// Starts `serve` on a free port, and gives `localhost:PORT`.
fn serve(folder: &Folder, words: &str) -> (Daemon, String) {
    let mut daemon = Daemon::start(towline(folder, &format!("serve --listen 0 {words}")));
    let port = daemon.wait_for("it prints its address", |daemon| {
        let log = daemon.log();
        Some(log.split_once("Listening on http://127.0.0.1:")?.1.split_once('\n')?.0.to_owned())
    });
    (daemon, format!("localhost:{port}"))
}
