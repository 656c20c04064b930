//! The parts of a chart that do not depend on the user's values, prepared once for all renders.

use std::sync::Arc;

use towline_diagnostic::{Result, Source};
use towline_template::{Map, Str};
use towline_yaml::ParseBudget;

use super::size::ValueCount;
use crate::schema::SchemaFile;
use crate::values::ValuesFile;
use crate::{Chart, File, HelmVersion, Metadata, Schema, objects};

pub(super) struct Loaded {
    pub(super) helm: HelmVersion,
    pub(super) metadata: Metadata,
    pub(super) metadata_bytes: usize,
    pub(super) defaults: ValuesFile,
    pub(super) templates: Vec<(String, Str)>,
    pub(super) crds: Vec<(String, Arc<Vec<u8>>)>,
    /// `.Files`. No function can change a map of this type, so renders share it.
    pub(super) files: Map,
    pub(super) subcharts: Vec<Self>,
    pub(super) origin: String,
    pub(super) schema: Option<SchemaFile>,
}

impl Loaded {
    pub(super) fn new(
        chart: Chart,
        helm: HelmVersion,
        count: &mut ValueCount,
        budget: &mut ParseBudget,
    ) -> Result<Self> {
        let defaults = chart.defaults(helm, budget)?;
        count.add(&chart.metadata.name, &defaults.map)?;
        let crds = chart.files.iter().filter(|file| file.is_crd());
        let crds = crds.map(|file| (file.name.clone(), Arc::clone(&file.bytes))).collect();
        let files: Vec<_> = chart.files.into_iter().map(File::into_parts).collect();
        let is_library = chart.metadata.is_library();
        let subcharts =
            chart.subcharts.into_iter().map(|chart| Self::new(chart, helm, count, budget));
        Ok(Self {
            helm,
            metadata_bytes: serde_json::to_vec(&chart.metadata).map_or(0, |json| json.len()),
            metadata: chart.metadata,
            defaults,
            templates: (chart.templates.into_iter())
                .filter(|file| !is_library || is_partial(&file.name))
                .map(File::into_parts)
                .collect(),
            crds,
            files: objects::files(files),
            subcharts: subcharts.collect::<Result<_>>()?,
            origin: chart.origin,
            schema: chart.schema,
        })
    }

    /// The path of a template that is UTF-16, in this chart or a subchart.
    pub(super) fn utf16_template(&self) -> Option<String> {
        let own = self.templates.iter().find(|(_, text)| Source::is_utf16(text));
        own.map(|(name, _)| format!("{}/{name}", self.origin))
            .or_else(|| self.subcharts.iter().find_map(Self::utf16_template))
    }

    pub(super) fn schema(&self) -> Result<Option<&Schema>> {
        self.schema.as_ref().map(|schema| schema.compiled(&self.origin)).transpose()
    }
}

/// Whether a template only contains definitions for other templates.
pub(super) fn is_partial(name: &str) -> bool {
    name.rsplit('/').next().is_some_and(|base| base.starts_with('_'))
}
