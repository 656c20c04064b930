//! From a list of files to a chart with its subcharts.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use towline_diagnostic::{Diagnostic, Result, Source};

use towline_yaml::Tally;

use crate::schema::SchemaFile;
use crate::{Budget, File, Metadata, Values, archive, lock, schema};

/// How deep subcharts may nest.
const MAX_DEPTH: usize = 32;

/// A chart with its subcharts. Cheap to clone, and safe to share between threads.
#[derive(Clone, Debug)]
pub struct Chart {
    /// Where it came from, as messages name it.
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
    /// A chart from its files, in any order. `origin` is what messages call their folder.
    pub fn from_files(origin: &str, files: impl IntoIterator<Item = File>) -> Result<Self> {
        let mut files: Vec<File> = files.into_iter().collect();
        files.sort_by(|a, b| a.name.split('/').cmp(b.name.split('/')));
        Self::load(origin, files, &mut Budget::default(), 0)?.supported()
    }

    /// A chart from a .tgz, which need not be trusted. `origin` is what messages call it.
    pub fn from_archive(origin: &str, archive: &[u8]) -> Result<Self> {
        let mut budget = Budget::default();
        Self::load(origin, archive::read(origin, archive, &mut budget)?, &mut budget, 0)?
            .supported()
    }

    fn supported(self) -> Result<Self> {
        match self.metadata.api_version.as_str() {
            "v1" | "v2" => Ok(self),
            other => Err(Diagnostic::error(format!(
                "{}/Chart.yaml has apiVersion {other:?}, which Helm does not install",
                self.origin
            ))
            .with_help("use `apiVersion: v2`")),
        }
    }

    fn load(origin: &str, files: Vec<File>, budget: &mut Budget, depth: usize) -> Result<Self> {
        if depth > MAX_DEPTH {
            let message = format!("subcharts are nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::error(message).with_note(format!("at {origin}")));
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
        for (name, mut files) in chart.keep_own(files) {
            let origin = format!("{origin}/charts/{name}");
            if name.ends_with(".tgz") {
                let packed = files.iter().find(|file| file.name.is_empty());
                files = archive::read(&origin, packed.map_or(&[], File::bytes), budget)?;
            }
            chart.subcharts.push(Self::load(&origin, files, budget, depth + 1)?);
        }
        Ok(chart)
    }

    /// Puts this chart's files in their places, and returns the others by their entry of `charts/`.
    fn keep_own(&mut self, files: Vec<File>) -> BTreeMap<String, Vec<File>> {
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

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Changes Chart.yaml, unless Helm would refuse the result.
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

    /// The text of values.yaml.
    pub fn values(&self) -> Result<Option<Source>> {
        self.values.as_ref().map(|file| file.source(&self.origin)).transpose()
    }

    pub(crate) fn defaults(&self, tally: &mut Tally) -> Result<Values> {
        self.values()?.map_or(Ok(Values::default()), |source| Values::read(&source, tally))
    }

    /// Whether it or a subchart has a schema.
    pub fn has_schemas(&self) -> bool {
        self.schema.is_some() || self.subcharts.iter().any(Self::has_schemas)
    }

    /// Compiles the schemas ahead of their use, for all clones. That can take as long as a render, so a host with
    /// threads calls this beside one. A fault is reported by the render that needs that schema.
    pub fn prepare_schemas(&self) {
        if let Some(schema) = &self.schema {
            let _ = schema.compiled(&self.origin);
        }
        self.subcharts.iter().for_each(Self::prepare_schemas);
    }

    pub fn subcharts(&self) -> &[Self] {
        &self.subcharts
    }

    /// Refuses a chart whose values or schema, or those of a subchart, do not even parse.
    pub fn check_syntax(&self) -> Result<()> {
        self.parse_all(&mut Tally::default())
    }

    fn parse_all(&self, tally: &mut Tally) -> Result<()> {
        self.defaults(tally)?;
        if let Some(schema) = &self.schema {
            schema::parse::<IgnoredAny>(&schema.file.source(&self.origin)?)?;
        }
        self.subcharts.iter().try_for_each(|subchart| subchart.parse_all(tally))
    }

    /// Refuses a chart that declares a dependency which `charts/` lacks. As in Helm, only names are compared.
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
            "{origin}/charts lacks what Chart.yaml depends on: {missing}"
        ))
        .with_help("fetch them with `helm dependency build`, or `towline pull` them into charts/"))
    }
}

fn no_chart_yaml(origin: &str, files: &[File], depth: usize) -> Diagnostic {
    let misspelt = files.iter().find(|file| {
        ["chart.yaml", "chart.yml"].iter().any(|name| file.name.eq_ignore_ascii_case(name))
    });
    let help = match (misspelt, files.iter().find_map(|file| file.name.strip_suffix("/Chart.yaml")))
    {
        (Some(file), _) => format!("rename {} to Chart.yaml", file.name),
        _ if depth > 0 => {
            "all in charts/ must be a chart, unless its name starts with `_` or `.`".into()
        }
        (_, Some(folder)) => format!("there is a chart in {origin}/{folder}"),
        _ => "name the folder that holds Chart.yaml".into(),
    };
    Diagnostic::error(format!("{origin} is no chart: it has no Chart.yaml")).with_help(help)
}
