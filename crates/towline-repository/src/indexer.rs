//! Creates the index.yaml for a folder of archives, as `helm repo index` does.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};
use towline_chart::{Chart, MAX_CHART_BYTES};
use towline_core::{EntryKind, Host, OutputFile, input};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_go::semver::Version;
use towline_native::{NativeHost, Workers};
use towline_oci::Digest;

use crate::MAX_INDEX_BYTES;
use crate::index::{document, text};

const WORKERS: Workers = Workers::for_parsing(4);

/// The characters that cannot stand for themselves in the path of a URL.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'?');

/// A request to index the archives in a folder and in its direct subfolders.
pub struct IndexRequest {
    /// The folder, which also gets the index.
    pub folder: PathBuf,
    /// The URL that the folder is served at. If it is empty, the index has relative URLs.
    pub url: String,
    /// An index whose entries are kept, unless the folder has the same version. It need not exist.
    pub merge: Option<PathBuf>,
    /// Write JSON, which Helm reads faster. The file is still named index.yaml.
    pub json: bool,
}

/// The result of an [`IndexRequest`].
pub struct IndexResult {
    /// The index, for the caller to write.
    pub file: OutputFile,
    /// How many chart versions it lists.
    pub versions: usize,
    /// The archives that were skipped, and why.
    pub warnings: Vec<Diagnostic>,
}

impl IndexRequest {
    /// Reads the archives and builds the index.
    pub fn run(&self) -> Result<IndexResult> {
        let now = jiff::Timestamp::try_from(std::time::SystemTime::now()).unwrap_or_default();
        let (archives, now) = (archives(&self.folder)?, now.to_string());
        let (mut entries, mut warnings) = (BTreeMap::<String, Vec<Value>>::new(), Vec::new());
        for entry in WORKERS.map(&archives, |name| self.entry(name, &now)) {
            match entry? {
                Ok(entry) => entries.entry(text(&entry["name"])).or_default().push(entry),
                Err(warning) => warnings.push(warning),
            }
        }
        let read = |path| input::read_optional(&NativeHost, path, MAX_INDEX_BYTES);
        let merged = self.merge.as_deref().map(read).transpose()?.flatten();
        if let Some((path, bytes)) = self.merge.as_ref().zip(merged.clone()) {
            for (name, old) in old_entries(path, bytes)? {
                let listed = entries.entry(name).or_default();
                let new: Vec<String> = listed.iter().map(|it| text(&it["version"])).collect();
                listed.extend(old.into_iter().filter(|it| !new.contains(&text(&it["version"]))));
            }
        }
        for listed in entries.values_mut() {
            listed.sort_by_cached_key(|it| Reverse(Version::parse(&text(&it["version"])).ok()));
        }
        let versions = entries.values().map(Vec::len).sum();
        let mut index = json!({"apiVersion": "v1", "generated": now});
        // `json!` would copy them.
        index["entries"] = entries.into_iter().collect();
        let text = match self.json {
            true => format!("{index:#}"),
            false => towline_yaml::helm::to_string(&index).map_err(|cause| {
                Diagnostic::error(format!("cannot write the index: {}", cause.0))
            })?,
        };
        let mut file = OutputFile::ordinary(self.folder.join("index.yaml"), text);
        if self.merge.as_ref().is_some_and(|path| is_same_file(path, &file.path)) {
            file = file.replacing(merged);
        }
        Ok(IndexResult { file, versions, warnings })
    }

    /// The inner error is the warning for a file that is not a chart.
    fn entry(&self, name: &str, now: &str) -> Result<Result<Value>> {
        let path = self.folder.join(name);
        let (origin, bytes) = (input::name(&path), NativeHost.read(&path, MAX_CHART_BYTES)?);
        let describe = |chart: Chart| {
            let mut entry = json!(chart.metadata());
            entry["urls"] = json!([self.url_of(name)]);
            entry["created"] = json!(now);
            entry["digest"] = json!(Digest::of(&bytes).to_string().trim_start_matches("sha256:"));
            entry
        };
        Ok(Chart::from_archive(&origin, &bytes).map(describe).map_err(|error| {
            Diagnostic::warning(format!("{origin} is left out of the index"))
                .with_note(error.message())
        }))
    }

    fn url_of(&self, name: &str) -> String {
        let name = utf8_percent_encode(name, ESCAPED);
        match self.url.split_at(self.url.find('?').unwrap_or(self.url.len())) {
            ("", _) => name.to_string(),
            (base, query) => format!("{}/{name}{query}", base.trim_end_matches('/')),
        }
    }
}

/// The relative paths of the .tgz files in a folder, and then of those one level below.
fn archives(folder: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let subfolders = NativeHost.list(folder)?.into_iter().filter(|it| it.kind == EntryKind::Folder);
    for prefix in [String::new()].into_iter().chain(subfolders.map(|it| it.name + "/")) {
        let entries = NativeHost.list(&folder.join(&prefix))?.into_iter();
        let archives = entries.filter(|it| it.kind == EntryKind::File && it.name.ends_with(".tgz"));
        found.extend(archives.map(|it| format!("{prefix}{}", it.name)));
    }
    Ok(found)
}

/// Also holds for a file that does not exist yet.
fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    resolved(a) == resolved(b)
}

/// Keeps every field of each entry, including those that towline does not know.
fn old_entries(path: &Path, bytes: Vec<u8>) -> Result<BTreeMap<String, Vec<Value>>> {
    let source = Source::decode(input::name(path), bytes)?;
    towline_yaml::check_size(&source)?;
    let mut index: Value = serde_json::from_str(source.text()).or_else(|_| document(&source))?;
    let invalid = |cause: &str| {
        Diagnostic::error(format!("{} is not a chart index: {cause}", path.display()))
            .with_help("pass the repository's current index.yaml to --merge")
    };
    if text(&index["apiVersion"]).is_empty() {
        return Err(invalid("it has no `apiVersion`"));
    }
    let entries: Option<BTreeMap<String, Option<Vec<Value>>>> =
        serde_json::from_value(index["entries"].take())
            .map_err(|_| invalid("`entries` is not a map of lists"))?;
    let versions =
        |listed: Option<Vec<Value>>| listed.into_iter().flatten().filter(Value::is_object);
    Ok(entries
        .into_iter()
        .flatten()
        .map(|(name, listed)| (name, versions(listed).collect()))
        .collect())
}
