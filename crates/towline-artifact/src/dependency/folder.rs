//! Reads what a chart folder declares, without loading the rest of the chart.

use std::path::{Path, PathBuf};

use towline_chart::{Chart, File, MAX_FILE_BYTES, Metadata};
use towline_core::{chart, input};
use towline_diagnostic::{Diagnostic, Place, Result, Source};
use towline_native::NativeHost;
use towline_yaml::{Node, parse_first};

use super::is_chart_folder;

pub(super) struct ChartFolder {
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
    /// Where each dependency is declared.
    pub(super) places: Vec<Place>,
}

impl ChartFolder {
    pub(super) fn read(path: &Path) -> Result<Self> {
        if !is_chart_folder(path) {
            // The loader explains a wrong path best.
            chart::load(&NativeHost, path)?;
            return Err(Diagnostic::error(format!("{} is not a chart folder", path.display()))
                .with_help("unpack the archive first"));
        }
        let (mut files, mut places) = (Vec::new(), Vec::new());
        for name in ["Chart.yaml", "requirements.yaml"] {
            let Some(source) = read_optional(&path.join(name))? else { continue };
            if let Some(listed) =
                parse_first(&source)?.as_ref().and_then(|it| field(it, "dependencies"))
            {
                let place = |item| field(item, "name").unwrap_or(item).place.clone();
                places = listed.items().iter().map(place).collect();
            }
            files.push(File::new(name, source.text()));
        }
        let chart = Chart::from_files(input::name(path).trim_end_matches('/'), files)?;
        Ok(Self { path: path.to_owned(), metadata: chart.metadata().clone(), places })
    }

    /// Whether it has the format of Helm 2, whose lock file is requirements.lock.
    pub(super) fn is_v1(&self) -> bool {
        self.metadata.api_version == "v1"
    }

    /// The name of the lock file to write.
    pub(super) fn lock_name(&self) -> &'static str {
        let is_legacy = self.is_v1() || self.path.join("requirements.lock").exists();
        if is_legacy { "requirements.lock" } else { "Chart.lock" }
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.path.join(self.lock_name())
    }

    pub(super) fn read_lock(&self) -> Result<Option<Vec<u8>>> {
        input::read_optional(&NativeHost, &self.lock_path(), MAX_FILE_BYTES)
    }
}

pub(super) fn read_optional(path: &Path) -> Result<Option<Source>> {
    let bytes = input::read_optional(&NativeHost, path, MAX_FILE_BYTES)?;
    bytes.map(|bytes| Source::decode(input::name(path), bytes)).transpose()
}

/// Helm ignores the case of keys.
pub(super) fn field<'a>(map: &'a Node, key: &str) -> Option<&'a Node> {
    let spellings = map.entries().iter().filter(|entry| entry.key.eq_ignore_ascii_case(key));
    spellings.max_by_key(|entry| &entry.key).map(|entry| &entry.value).filter(|it| !it.is_null())
}
