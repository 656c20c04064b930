//! Loads a chart and its subcharts from a list of files.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_go::sort;
use towline_yaml::ParseBudget;

use crate::budget::limit_error;
use crate::schema::SchemaFile;
use crate::values::ValuesFile;
use crate::{Budget, Downloader, File, HelmVersion, Metadata, Schema, archive, lock, schema};

/// How deep subcharts may nest.
const MAX_DEPTH: usize = 32;

/// A chart with its subcharts. Cheap to clone, and safe to share between threads.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The chart's location, as shown in messages.
    pub(crate) origin: String,
    pub(crate) metadata: Metadata,
    pub(crate) lock: Option<String>,
    pub(crate) values: Option<File>,
    pub(crate) schema: Option<SchemaFile>,
    pub(crate) templates: Vec<File>,
    /// What templates see as `.Files`.
    pub(crate) files: Vec<File>,
    pub(crate) subcharts: Vec<Chart>,
}

impl Chart {
    /// Loads a chart from its files, in any order. `origin` is the name of their folder in messages.
    pub fn from_files(origin: &str, files: impl IntoIterator<Item = File>) -> Result<Self> {
        let mut files: Vec<File> = files.into_iter().collect();
        sort::by(&mut files, |a, b| in_walk_order(&a.name, &b.name));
        Self::load(origin, files, &mut Budget::default(), 0)?.check_api_version()
    }

    /// Loads a chart from a .tgz, which may be untrusted. `origin` is its name in messages.
    pub fn from_archive(origin: &str, archive: &[u8]) -> Result<Self> {
        let mut budget = Budget::default();
        let files = archive::read(origin, archive, &mut budget)?;
        Self::load(origin, files, &mut budget, 0)?.check_api_version()
    }

    fn check_api_version(self) -> Result<Self> {
        let (origin, version) = (&self.origin, self.metadata.api_version.as_str());
        if matches!(version, "v1" | "v2") {
            return Ok(self);
        }
        let message =
            format!("{origin}/Chart.yaml has apiVersion {version:?}, which Helm does not install");
        Err(Diagnostic::error(message).with_help("use `apiVersion: v2`"))
    }

    fn load(origin: &str, files: Vec<File>, budget: &mut Budget, depth: usize) -> Result<Self> {
        if depth > MAX_DEPTH {
            let message = format!("subcharts are nested more than {MAX_DEPTH} deep");
            return Err(limit_error(message).with_note(format!("at {origin}")));
        }
        let source = |name: &str| {
            files.iter().rfind(|file| file.name == name).map(|file| file.source(origin)).transpose()
        };
        let chart_yaml =
            source("Chart.yaml")?.ok_or_else(|| no_chart_yaml(origin, &files, depth))?;
        let metadata =
            Metadata::read(&chart_yaml, source("requirements.yaml")?.as_ref(), &mut budget.yaml)?;
        let lock = source("requirements.lock")?.or(source("Chart.lock")?);
        let mut chart = Self {
            origin: origin.to_owned(),
            metadata,
            lock: lock.map(|lock| lock::rewrite(&lock, &mut budget.yaml)).transpose()?.flatten(),
            values: None,
            schema: None,
            templates: Vec::new(),
            files: Vec::new(),
            subcharts: Vec::new(),
        };
        for (name, mut files) in chart.take_own_files(files) {
            let origin = format!("{origin}/charts/{name}");
            if name.ends_with(".tgz") {
                let packed = files.iter().find(|file| file.name.is_empty());
                files = archive::read(&origin, packed.map_or(&[], File::bytes), budget)?;
            }
            chart.subcharts.push(Self::load(&origin, files, budget, depth + 1)?);
        }
        Ok(chart)
    }

    /// Stores this chart's own files, and returns the rest grouped by their entry in `charts/`.
    fn take_own_files(&mut self, files: Vec<File>) -> BTreeMap<String, Vec<File>> {
        let mut subcharts = BTreeMap::<String, Vec<File>>::new();
        for mut file in files {
            match file.name.as_str() {
                "Chart.yaml" | "Chart.lock" => {}
                "requirements.yaml" | "requirements.lock" if self.metadata.api_version != "v1" => {}
                "values.yaml" => self.values = Some(file),
                "values.schema.json" => self.schema = Some(SchemaFile::new(file)),
                name if name.starts_with("templates/") => self.templates.push(file),
                name => match name.strip_prefix("charts/").filter(|_| !name.ends_with(".prov")) {
                    None => self.files.push(file),
                    Some(hidden) if hidden.starts_with(['_', '.']) => {}
                    Some(path) => {
                        let (entry, rest) = path.split_once('/').unwrap_or((path, ""));
                        let siblings = subcharts.entry(entry.to_owned()).or_default();
                        file.name = rest.to_owned();
                        siblings.push(file);
                    }
                },
            }
        }
        subcharts
    }

    /// The contents of Chart.yaml.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Edits Chart.yaml. Fails if Helm would reject the result.
    pub fn with_metadata(mut self, edit: impl FnOnce(&mut Metadata)) -> Result<Self> {
        edit(&mut self.metadata);
        self.metadata.check().map(|()| self)
    }

    /// Replaces values.yaml.
    #[must_use]
    pub fn with_values(mut self, yaml: impl Into<Vec<u8>>) -> Self {
        self.values = Some(File::new("values.yaml", yaml));
        self
    }

    /// Lets the schemas of this chart and its subcharts download the documents that they refer to.
    #[must_use]
    pub fn with_downloader(mut self, download: Option<&Downloader>) -> Self {
        self.schema.iter_mut().for_each(|schema| schema.download = download.cloned());
        self.subcharts =
            self.subcharts.into_iter().map(|it| it.with_downloader(download)).collect();
        self
    }

    /// The text of values.yaml.
    pub fn values(&self) -> Result<Option<Source>> {
        self.values.as_ref().map(|file| file.source(&self.origin)).transpose()
    }

    pub(crate) fn defaults(
        &self,
        helm: HelmVersion,
        budget: &mut ParseBudget,
    ) -> Result<ValuesFile> {
        self.values()?
            .map_or(Ok(ValuesFile::default()), |source| ValuesFile::read(&source, helm, budget))
    }

    /// The compiled values.schema.json.
    pub fn schema(&self) -> Result<Option<&Schema>> {
        self.schema.as_ref().map(|schema| schema.compiled(&self.origin)).transpose()
    }

    /// The manifests in the `crds` folders of this chart and all subcharts.
    pub fn crd_files(&self) -> Vec<Source> {
        let own = self
            .files
            .iter()
            .filter(|file| file.is_crd())
            .map(|file| file.lossy_source(&self.origin));
        own.chain(self.subcharts.iter().flat_map(Self::crd_files)).collect()
    }

    /// Whether this chart or any subchart has a values.schema.json.
    pub fn has_schemas(&self) -> bool {
        self.schema.is_some() || self.subcharts.iter().any(Self::has_schemas)
    }

    /// Compiles the schemas in advance, for all clones. This can take as long as a render, so a host with threads calls
    /// it in parallel with one. An invalid schema is reported by the render that needs it.
    pub fn prepare_schemas(&self) {
        if let Some(schema) = &self.schema {
            schema.prepare(&self.origin);
        }
        self.subcharts.iter().for_each(Self::prepare_schemas);
    }

    /// The files in `templates/`.
    pub fn templates(&self) -> &[File] {
        &self.templates
    }

    /// The charts directly in `charts/`, whether or not they are declared or enabled.
    pub fn subcharts(&self) -> &[Self] {
        &self.subcharts
    }

    /// Checks that values.yaml and values.schema.json parse, in this chart and all subcharts.
    pub fn check_syntax(&self) -> Result<()> {
        self.parse_all(&mut ParseBudget::default())
    }

    fn parse_all(&self, budget: &mut ParseBudget) -> Result<()> {
        self.defaults(HelmVersion::default(), budget)?;
        if let Some(schema) = &self.schema {
            schema::parse::<IgnoredAny>(&schema.file.source(&self.origin)?)?;
        }
        self.subcharts.iter().try_for_each(|subchart| subchart.parse_all(budget))
    }

    /// Checks that every declared dependency is in `charts/`. As in Helm, only names are compared.
    pub fn check_dependencies(&self) -> Result<()> {
        let mut missing: Vec<&str> = (self.metadata.dependencies.iter().flatten())
            .map(|dependency| dependency.name.as_str())
            .filter(|name| !self.subcharts.iter().any(|subchart| subchart.metadata.name == *name))
            .collect();
        missing.dedup();
        if missing.is_empty() {
            return Ok(());
        }
        let (origin, missing) = (&self.origin, missing.join(", "));
        Err(Diagnostic::error(format!(
            "{origin}/charts is missing charts that the chart depends on: {missing}"
        ))
        .with_help("fetch them with `towline dependency build`"))
    }
}

/// Compares paths name by name, so a folder's files come before a sibling whose name only starts like the folder's.
fn in_walk_order(a: &str, b: &str) -> Ordering {
    let common = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let next = |path: &str| path.as_bytes().get(common).map(|byte| (*byte != b'/', *byte));
    next(a).cmp(&next(b))
}

fn no_chart_yaml(origin: &str, files: &[File], depth: usize) -> Diagnostic {
    let misspelt = files.iter().find(|file| {
        ["chart.yaml", "chart.yml"].iter().any(|name| file.name.eq_ignore_ascii_case(name))
    });
    let nested = files.iter().find_map(|file| file.name.strip_suffix("/Chart.yaml"));
    let help = match (misspelt, nested) {
        (Some(file), _) => format!("rename {} to Chart.yaml", file.name),
        _ if depth > 0 => {
            "everything in charts/ must be a chart, unless its name starts with `_` or `.`".into()
        }
        (_, Some(folder)) => format!("there is a chart in {origin}/{folder}"),
        _ => "pass the folder that contains Chart.yaml".into(),
    };
    Diagnostic::error(format!("{origin} is not a chart: it has no Chart.yaml")).with_help(help)
}
