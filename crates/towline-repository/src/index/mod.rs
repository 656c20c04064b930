//! A repository's index.yaml.
//!
//! An index can describe tens of thousands of versions, of which a run needs a few. So [`yaml`] and [`json`] stream it
//! and keep only the charts that were asked for. If they cannot be sure of the result, the whole index is parsed.

mod json;
mod lexer;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use serde_json::Value;
use towline_core::input::json_has_at_most;
use towline_diagnostic::{Diagnostic, DiagnosticId, Result, Source, nearest, printable};
use towline_go::semver::{Constraints, Version};
use towline_yaml::{Node, Scalar, parse_first};

/// The maximum size of an index, after decompression.
pub const MAX_INDEX_BYTES: u64 = 512 << 20;

/// For an index that is parsed in full.
const MAX_JSON_VALUES: usize = 5_000_000;

/// How many versions or names an error lists.
const MAX_LISTED: usize = 10;

/// The names of all charts in an index, and the versions of those that were asked for.
#[derive(Debug, PartialEq)]
pub struct Index {
    repository: String,
    names: BTreeSet<String>,
    /// Newest first.
    versions: BTreeMap<String, Vec<ChartVersion>>,
}

/// One version of a chart in an index.
#[derive(Clone, Debug, PartialEq)]
pub struct ChartVersion {
    /// The version. [`Version::original`] is its spelling in the index.
    pub version: Version,
    /// The archive's URL, which may be relative to the repository.
    pub url: String,
    /// The archive's SHA-256 digest in hexadecimal, or empty.
    pub digest: String,
}

/// An index without the charts that were not asked for.
struct Excerpt {
    document: Value,
    skipped: Vec<String>,
}

impl Index {
    /// Reads the versions of these charts. `open` returns the index from its start, and may be called several times.
    pub fn read<R: Read>(
        repository: &str,
        open: impl Fn() -> io::Result<R>,
        charts: &[&str],
    ) -> Result<Self> {
        let read = || {
            let excerpt = match yaml::excerpt(open()?, charts)? {
                None => json::excerpt(open()?, charts),
                excerpt => excerpt,
            };
            if let Some(excerpt) = excerpt {
                return Ok(Self::new(repository, excerpt, charts));
            }
            let mut bytes = Vec::new();
            open()?.take(MAX_INDEX_BYTES).read_to_end(&mut bytes)?;
            Ok(Self::parse(repository, bytes, charts))
        };
        read().unwrap_or_else(|error: io::Error| {
            Err(Diagnostic::error(format!("cannot read the index of {repository}: {error}")))
        })
    }

    /// Parses a whole index. This gives the same result as [`Self::read`], with far more time and memory.
    pub fn parse(repository: &str, bytes: Vec<u8>, charts: &[&str]) -> Result<Self> {
        let source = Source::decode(format!("{repository}/index.yaml"), bytes)?;
        if source.text().trim_start().starts_with('<') && !source.text().contains("<<") {
            return Err(not_an_index(repository, "it is a web page"));
        }
        // Too large for JSON is too large for YAML, whose parser reports where.
        let json =
            Some(source.text()).filter(|it| json_has_at_most(it.as_bytes(), MAX_JSON_VALUES));
        let document = json
            .and_then(|it| serde_json::from_str(it).ok())
            .map_or_else(|| document(&source), Ok)?;
        Self::new(repository, Excerpt { document, skipped: Vec::new() }, charts)
    }

    fn new(
        repository: &str,
        Excerpt { document, skipped }: Excerpt,
        charts: &[&str],
    ) -> Result<Self> {
        let entries = match document.get("entries") {
            _ if document.is_null() => return Err(not_an_index(repository, "it is empty")),
            _ if text(&document["apiVersion"]).is_empty() => {
                return Err(not_an_index(repository, "it has no `apiVersion`"));
            }
            None | Some(Value::Null) => None,
            Some(Value::Object(entries)) => Some(entries),
            Some(_) => return Err(not_an_index(repository, "`entries` is not a map")),
        };
        let mut index = Self {
            repository: repository.to_owned(),
            names: skipped.into_iter().collect(),
            versions: BTreeMap::new(),
        };
        for (name, entry) in entries.into_iter().flatten() {
            index.names.insert(name.clone());
            if charts.contains(&name.as_str()) {
                let listed = entry.as_array().into_iter().flatten();
                let mut versions: Vec<_> = listed.filter_map(ChartVersion::read).collect();
                versions.sort_by(|a, b| b.version.cmp(&a.version));
                index.versions.insert(name.clone(), versions);
            }
        }
        Ok(index)
    }

    /// The names of all charts, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// The valid versions of a chart that was asked for, newest first. Fails if it has none.
    pub fn versions(&self, chart: &str) -> Result<&[ChartVersion]> {
        let (repository, shown) = (&self.repository, printable(chart));
        match self.versions.get(chart) {
            Some(versions) if !versions.is_empty() => Ok(versions),
            Some(_) => {
                Err(Diagnostic::error(format!("{repository} has no valid version of {shown}"))
                    .with_note("each entry of an index needs a name, a semantic version and a URL"))
            }
            None => {
                let help = match nearest(chart, self.names()) {
                    Some(similar) => format!("did you mean `{}`?", printable(similar)),
                    None if self.names.is_empty() => "it has no charts; check its URL".to_owned(),
                    None => format!("its charts are {}", listed(self.names().collect())),
                };
                Err(Diagnostic::error(format!("{repository} has no chart named `{shown}`"))
                    .with_id(DiagnosticId::NotFound)
                    .with_help(help))
            }
        }
    }

    /// Selects as Helm does: the version that is spelt like `range`, or else the newest in that range. An empty range
    /// selects the newest release.
    pub fn select(&self, chart: &str, range: &str) -> Result<&ChartVersion> {
        let range = if range.trim().is_empty() { "*" } else { range };
        let constraints = Constraints::parse(range).map_err(|_| {
            Diagnostic::error(format!("`{}` is not a version or a range", printable(range)))
                .with_help("use a form such as 1.2.3, ^1.2, ~1.2.3 or \">=1.2 <2\"")
        })?;
        self.find(chart, range, |version| constraints.matches(version))
    }

    /// Selects exactly this version, even if it could also be read as a range.
    pub fn exact(&self, chart: &str, version: &Version) -> Result<&ChartVersion> {
        self.find(chart, version.original(), |other| other.cmp(version).is_eq())
    }

    fn find(
        &self,
        chart: &str,
        range: &str,
        fits: impl Fn(&Version) -> bool,
    ) -> Result<&ChartVersion> {
        let versions = self.versions(chart)?;
        let same = versions.iter().find(|it| it.version.original() == range);
        same.or_else(|| versions.iter().find(|it| fits(&it.version))).ok_or_else(|| {
            let (chart, repository, range) = (printable(chart), &self.repository, printable(range));
            let all = listed(versions.iter().map(|it| it.version.original()).collect());
            let error = Diagnostic::error(format!(
                "{chart} has no version that matches `{range}` in {repository}"
            ))
            .with_help(format!("its versions are {all}"));
            match versions.iter().all(|it| !it.version.prerelease().is_empty()) {
                true => error.with_note("pre-releases need --devel, or a range such as >=0.0.0-0"),
                false => error,
            }
        })
    }
}

impl ChartVersion {
    /// Like Helm, skips an entry that is invalid.
    fn read(entry: &Value) -> Option<Self> {
        let version = Version::parse(&text(&entry["version"])).ok()?;
        let (url, digest) = (text(&entry["urls"][0]), text(&entry["digest"]));
        let is_valid = !url.is_empty() && !text(&entry["name"]).is_empty();
        is_valid.then_some(Self { version, url, digest })
    }
}

pub(crate) fn document(source: &Source) -> Result<Value> {
    Ok(parse_first(source)?.map(Node::into_json).unwrap_or_default())
}

/// Helm accepts a number where it expects a string, as in `version: 1.0`.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => Scalar::Float(float).into_text().into_owned(),
            None => number.to_string(),
        },
        _ => String::new(),
    }
}

fn listed(items: Vec<&str>) -> String {
    let shown = printable(&items[..items.len().min(MAX_LISTED)].join(", "));
    match items.len().saturating_sub(MAX_LISTED) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

fn not_an_index(repository: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("{repository}/index.yaml is not a chart index: {cause}"))
        .with_help("check the repository's URL, and whether it needs a login")
}
