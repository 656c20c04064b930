//! A command that is killed leaves each file as it was or as it is to be, and running it again leaves no litter.

mod commands;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Stdio;

use serde_json::Value;
use towline_testkit::{Cmd, Folder};

type Files = BTreeMap<String, Vec<u8>>;

/// The unit of `ulimit -f`.
const BLOCK: usize = 512;

/// How many kills of each kind a command gets.
const KILLS: usize = 4;

struct Trial<'a> {
    /// What is there before the command.
    start: &'a Folder,
    words: &'a str,
    exit_status: i32,
    /// False for a command that refuses to replace its own output.
    is_repeatable: bool,
    /// What to compare of a file whose bytes differ from run to run.
    view: fn(&[u8]) -> Vec<u8>,
}

impl<'a> Trial<'a> {
    fn of(start: &'a Folder, words: &'a str) -> Self {
        Self { start, words, exit_status: 0, is_repeatable: true, view: <[u8]>::to_vec }
    }

    /// Kills it in the middle of files, and as files appear. Gives each folder to `judge` after the rerun.
    fn run_and(&self, judge: impl Fn(&Folder)) {
        let whole = self.copy();
        self.command(&whole).run().exits(self.exit_status);
        let (before, after) = (self.start.snapshot(), whole.snapshot());
        let is_written = |(name, bytes): &(&String, &Vec<u8>)| {
            !name.ends_with('/') && before.get(*name) != Some(bytes)
        };
        let written: Vec<_> = after.iter().filter(is_written).collect();
        assert!(!written.is_empty(), "`{}` writes nothing", self.words);

        let recover = |folder: &Folder, how: String| {
            let how = format!("`{}`, killed {how}", self.words);
            self.assert_whole(&folder.snapshot(), &before, &after, &how);
            if !self.is_repeatable && after.keys().all(|name| folder.join(name).exists()) {
                return;
            }
            self.command(folder).run().exits(self.exit_status);
            let again = folder.snapshot();
            assert_eq!(Vec::from_iter(again.keys()), Vec::from_iter(after.keys()), "{how}");
            self.assert_whole(&again, &after, &after, &how);
            judge(folder);
        };
        // A little less, since a signature's length varies.
        let blocks = written.iter().map(|(_, bytes)| bytes.len().saturating_sub(32) / BLOCK);
        for limit in spread(blocks.chain([0]).collect::<BTreeSet<_>>()) {
            recover(&self.kill_at_size(limit), format!("at {limit} blocks of a file"));
        }
        for (name, _) in spread(written) {
            recover(&self.kill_once_written(name, before.get(name)), format!("after {name}"));
        }
    }

    fn run(&self) {
        self.run_and(|_| ());
    }

    /// The kernel ends a program with SIGXFSZ once a file has reached its limit.
    fn kill_at_size(&self, blocks: usize) -> Folder {
        let (folder, limit) = (self.copy(), r#"ulimit -c 0 && ulimit -f "$0" && exec "$@""#);
        let shell = Cmd::new("sh").dir(&folder).args(["-c", limit, &blocks.to_string()]);
        let run = shell.arg(env!("CARGO_BIN_EXE_towline")).words(self.words).run();
        // Where the signal is ignored, the write fails as on a full disk.
        assert!(run.code.is_none() || run.stderr.contains("File too large"), "{run:?}");
        folder
    }

    fn kill_once_written(&self, name: &str, old: Option<&Vec<u8>>) -> Folder {
        let folder = self.copy();
        let mut command = self.command(&folder).into_command();
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while fs::read(folder.join(name)).ok().as_ref() == old
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        folder
    }

    fn assert_whole(&self, found: &Files, before: &Files, after: &Files, how: &str) {
        for name in before.keys().chain(found.keys()) {
            let view = |files: &Files| files.get(name).map(|bytes| (self.view)(bytes));
            let is_temporary = name.contains(".towline-") || name.ends_with(".tar.partial");
            // A layout's marker is its lock, and so is there before it has its text.
            let is_new_marker = name.ends_with("oci-layout") && !before.contains_key(name);
            let is_whole = [view(before), view(after)].contains(&view(found));
            assert!(is_whole || is_temporary || is_new_marker, "{how}: {name} is damaged");
        }
        for (name, index) in found.iter().filter(|(name, _)| name.ends_with("oci/index.json")) {
            assert_blobs_exist(found, &name.replace("index.json", "blobs/"), index, how);
        }
    }

    fn command(&self, folder: &Folder) -> Cmd {
        crate::towline().dir(folder).words(self.words)
    }

    fn copy(&self) -> Folder {
        let folder = Folder::new();
        for (name, bytes) in self.start.snapshot().iter().filter(|(it, _)| !it.ends_with('/')) {
            folder.write(name, bytes);
        }
        folder
    }
}

fn assert_blobs_exist(files: &Files, blobs: &str, document: &[u8], how: &str) {
    let document: Value = serde_json::from_slice(document).unwrap_or_default();
    let listed = ["manifests", "layers"].into_iter().filter_map(|key| document[key].as_array());
    for descriptor in listed.flatten().chain(document.get("config")) {
        let name = format!("{blobs}{}", descriptor["digest"].as_str().unwrap().replace(':', "/"));
        let blob = files.get(&name).unwrap_or_else(|| panic!("{how}: the layout lacks {name}"));
        assert_blobs_exist(files, blobs, blob, how);
    }
}

/// The first, the last, and some between them.
fn spread<T>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let all: Vec<T> = all.into_iter().collect();
    let chosen: Vec<usize> = (0..KILLS).map(|step| step * (all.len() - 1) / (KILLS - 1)).collect();
    all.into_iter().enumerate().filter(|(at, _)| chosen.contains(at)).map(|(_, one)| one).collect()
}
