//! What `towline preview` sends to the page: a line of JSON, followed by the files that it lists.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use towline_chart::{Assignment, MAX_CHART_BYTES, Values};
use towline_diagnostic::{Diagnostic, Result, Source};

use super::open::{Opened, classify};
use super::workbench::ValueFlags;
use super::{MAX_TEXT_BYTES, Outcome, Release};
use crate::chart::{self, ValueSources, oci};
use crate::{EntryKind, Host, input};

/// The arguments of `towline preview`. Files are read without interpreting them, so the page shows their errors.
pub struct AttachmentRequest {
    /// What the path held at first. A file that is half saved must not move to another view.
    kind: Opened,
    path: PathBuf,
    /// The chart to compare with.
    pub compared: Option<PathBuf>,
    /// The options of the release.
    pub release: chart::Release,
    /// The value flags.
    pub values: ValueSources,
    /// The values files and schemas that were downloaded, by URL. The page has no network.
    pub downloads: BTreeMap<String, Vec<u8>>,
}

/// The content of all files at one moment.
pub struct Attachment {
    /// The body of the response.
    pub bytes: Vec<u8>,
    /// Changes whenever the bytes do.
    pub revision: String,
    /// Why a file could not be read. The bytes then hold only this.
    pub error: Option<Diagnostic>,
}

/// The index of an attachment.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Served {
    opened: Opened,
    chart: Option<Listing>,
    compared: Option<Listing>,
    release: Release,
    flags: ValueFlags,
    /// The files and URLs that the flags and the schemas name.
    value_files: Vec<ListedFile>,
}

/// A chart's archive, or its folder.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Listing {
    path: String,
    files: Vec<ListedFile>,
}

/// A file, and the range of bytes that holds it.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct ListedFile {
    path: String,
    start: usize,
    end: usize,
}

#[derive(Default)]
struct Body(Vec<u8>);

impl AttachmentRequest {
    /// Fails unless `path` is a chart, a Tunnel, values or manifests.
    pub fn new(host: &dyn Host, path: PathBuf) -> Result<Self> {
        let (compared, release, values, downloads) = Default::default();
        Ok(Self { kind: classify(host, &path)?, path, compared, release, values, downloads })
    }

    /// Whether the path is a chart's folder or archive.
    pub fn is_chart(&self) -> bool {
        self.kind == Opened::Chart
    }

    /// What the path is, by the name that [`super::recognise`] gives it.
    pub fn kind(&self) -> &'static str {
        match self.kind {
            Opened::Chart => "chart",
            Opened::Tunnel { .. } => "tunnel",
            Opened::Values { .. } => "values",
            Opened::Manifests { .. } => "manifests",
        }
    }

    /// Reads the files as they are now.
    pub fn read(&self, host: &dyn Host) -> Attachment {
        let mut body = Body::default();
        let index = self.index(host, &mut body);
        let error = index.as_ref().err().cloned();
        let outcome = Outcome::of(|_| Ok(index?));
        let bytes = [serde_json::json!(outcome).to_string().as_bytes(), b"\n", &body.0].concat();
        Attachment { revision: oci::digest(&bytes), bytes, error }
    }

    fn index(&self, host: &dyn Host, body: &mut Body) -> Result<Served> {
        let mut opened = self.kind.clone();
        if let Opened::Tunnel { text } | Opened::Values { text } | Opened::Manifests { text, .. } =
            &mut opened
        {
            let bytes = host.read(&self.path, MAX_TEXT_BYTES)?;
            Source::decode(input::name(&self.path), bytes)?.text().clone_into(text);
        }
        let value_files = self.value_files(host)?;
        Ok(Served {
            opened,
            chart: self.is_chart().then(|| body.add_chart(host, &self.path)).transpose()?,
            compared: self.compared.as_ref().map(|path| body.add_chart(host, path)).transpose()?,
            release: (&self.release).into(),
            flags: (&self.values).into(),
            value_files: value_files.into_iter().map(|(path, it)| body.add(path, &it)).collect(),
        })
    }

    fn value_files(&self, host: &dyn Host) -> Result<BTreeMap<String, Vec<u8>>> {
        let files = RefCell::new(self.downloads.clone());
        let record = |path: &str| {
            if !input::is_url(path) {
                let bytes = host.read(Path::new(path), MAX_TEXT_BYTES)?;
                files.borrow_mut().insert(path.to_owned(), bytes);
            }
            Ok(Vec::new())
        };
        for path in &self.values.files {
            record(&path.to_string_lossy())?;
        }
        // Only the parser of the flag knows which parts of it are paths.
        for flag in &self.values.set_file {
            Values::default()
                .assign(Assignment::File(&record), &Source::new("--set-file", flag))?;
        }
        Ok(files.into_inner())
    }
}

impl Body {
    fn add(&mut self, path: String, bytes: &[u8]) -> ListedFile {
        let start = self.0.len();
        self.0.extend_from_slice(bytes);
        ListedFile { path, start, end: self.0.len() }
    }

    /// Of a folder, adds only the files that its .helmignore does not exclude.
    fn add_chart(&mut self, host: &dyn Host, path: &Path) -> Result<Listing> {
        if host.kind(path) != Some(EntryKind::Folder) {
            let file = self.add(input::name(path), &host.read(path, MAX_CHART_BYTES)?);
            return Ok(Listing { path: file.path.clone(), files: vec![file] });
        }
        let (path, files) = chart::read_files(host, path)?;
        let files = files.iter().map(|it| self.add(format!("{path}/{}", it.name()), it.bytes()));
        Ok(Listing { files: files.collect(), path })
    }
}
