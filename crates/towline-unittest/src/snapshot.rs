//! The files in `__snapshot__`. Each maps a test's name and the number of a comparison in it to a YAML text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use towline_core::OutputFile;
use towline_core::input::{MAX_TEXT_BYTES, read_optional};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_native::NativeHost;
use towline_yaml::helm::{Dialect, WriteError, Writer};
use towline_yaml::{Data, Node};

use crate::value::{check_unique, scalar_text};

pub(crate) const FOLDER: &str = "__snapshot__";

type Entries = BTreeMap<String, BTreeMap<usize, String>>;

/// The snapshot file of a suite file.
pub(crate) fn file_of(suite: &Path, id: &str) -> PathBuf {
    let name = suite.file_name().unwrap_or_default().to_string_lossy();
    suite
        .with_file_name(FOLDER)
        .join(format!("{name}{}{id}.snap", if id.is_empty() { "" } else { "_" }))
}

/// A snapshot file as it was read.
pub(crate) struct SnapshotFile {
    path: PathBuf,
    bytes: Option<Vec<u8>>,
    entries: Entries,
}

impl SnapshotFile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = read_optional(&NativeHost, path, MAX_TEXT_BYTES)?;
        let source = Source::decode(path.to_string_lossy(), bytes.clone().unwrap_or_default())?;
        let entries =
            towline_yaml::parse(&source).and_then(|nodes| nodes.first().map(parse).transpose());
        let entries =
            entries.map_err(|error| error.with_help("restore this snapshot file, or delete it"))?;
        Ok(Self { path: path.to_owned(), bytes, entries: entries.unwrap_or_default() })
    }

    /// Starts the comparisons of one test.
    pub(crate) fn for_test(&self, name: &str, is_updating: bool) -> Comparisons<'_> {
        Comparisons { stored: self.entries.get(name), is_updating, taken: Taken::default() }
    }

    /// Returns the file with what the tests took, unless the file has that already. A test that did not finish keeps its entries.
    pub(crate) fn update<'a>(
        &self,
        tests: impl Iterator<Item = (&'a str, Option<&'a Taken>)>,
    ) -> Option<OutputFile> {
        let mut entries = Entries::new();
        for (name, taken) in tests {
            let stored = self.entries.get(name).filter(|_| !taken.is_some_and(|it| it.is_complete));
            let own = entries.entry(name.to_owned()).or_default();
            for (number, text) in stored.into_iter().flatten() {
                own.entry(*number).or_insert_with(|| text.clone());
            }
            own.extend((1..).zip(taken.iter().flat_map(|it| &it.texts).cloned()));
        }
        entries.retain(|_, own| !own.is_empty());
        (entries != self.entries).then(|| {
            OutputFile::ordinary(self.path.clone(), to_yaml(&entries)).replacing(self.bytes.clone())
        })
    }
}

fn parse(root: &Node) -> Result<Entries> {
    let malformed = |node: &Node| Diagnostic::error("this is not a snapshot").at(&node.place, "");
    let entries_of = |node: &Node| match node.data {
        Data::Map(..) => check_unique(node),
        _ => Err(malformed(node)),
    };
    let mut entries = Entries::new();
    entries_of(root)?;
    for test in root.entries() {
        entries_of(&test.value)?;
        for entry in test.value.entries() {
            let (number, text) = entry
                .key
                .parse()
                .ok()
                .zip(scalar_text(&entry.value))
                .ok_or_else(|| malformed(&entry.value))?;
            entries.entry(test.key.clone()).or_default().insert(number, text);
        }
    }
    Ok(entries)
}

fn to_yaml(entries: &Entries) -> String {
    let mut writer = Writer::new(Dialect::Pretty, usize::MAX);
    let tests = entries.iter().map(|(name, texts)| (name.as_str(), texts)).collect();
    // Only the other dialect rejects values.
    let _: Result<(), WriteError> = writer.map(tests, |writer, texts| {
        let numbers: Vec<String> = texts.keys().map(usize::to_string).collect();
        let numbered: Vec<_> = numbers.iter().map(String::as_str).zip(texts.values()).collect();
        writer.mixed_map(&numbered, Vec::new(), |writer, text| writer.text(text))
    });
    writer.finish()
}

/// The snapshots that one test compares.
pub(crate) struct Comparisons<'a> {
    stored: Option<&'a BTreeMap<usize, String>>,
    pub(crate) is_updating: bool,
    pub(crate) taken: Taken,
}

/// What one test leaves in its snapshot file.
#[derive(Default)]
pub(crate) struct Taken {
    pub(crate) texts: Vec<String>,
    pub(crate) failed: usize,
    /// Whether the test made all its comparisons, so that any other entry for it is obsolete.
    pub(crate) is_complete: bool,
}

impl<'a> Comparisons<'a> {
    /// Takes the next snapshot. Returns the stored text, if there is one and `replaces` is not set.
    pub(crate) fn take(&mut self, text: &str, replaces: bool) -> Option<&'a str> {
        let number = self.taken.texts.len() + 1;
        let stored = self.stored.and_then(|all| all.get(&number)).filter(|_| !replaces);
        self.taken.texts.push(stored.map_or(text, String::as_str).to_owned());
        stored.map(String::as_str)
    }
}
