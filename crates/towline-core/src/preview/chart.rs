//! Any chart, rendered again at each edit of its values.

use std::path::Path;

use serde::{Deserialize, Serialize};
use towline_chart::{Chart, Document, RenderOptions, Rendered, Renderer, Values};
use towline_diagnostic::{Diagnostic, Result};
use towline_images::{Inventory, Sighting};
use towline_konnectivity::agent;

use super::changes::{self, Change};
use super::fields::{self, Field};
use super::objects::{Catalogue, Group, Manifest};
use super::{Outcome, editor_text};
use crate::chart::ReleaseArgs;
use crate::{Host, MemoryHost};

/// The least that the agent chart renders with.
const AGENT_VALUES: &str = "endpoint:\n  host: tunnel.example.com\n";

/// A worker's own stack ends after some 300 nested calls of templates, with an error that names no place.
const MAX_DEPTH: usize = 200;

/// Holds one chart at a time, and its last good render.
#[derive(Default)]
pub struct ChartPreview(Option<Open>);

struct Open {
    chart: Chart,
    renderer: Renderer,
    /// The time and the entropy stay as they were, so that a generated password is no change at each edit.
    frozen: MemoryHost,
    last: Option<Vec<Group>>,
}

/// What `helm template` takes besides the chart. An empty text means Helm's default.
#[derive(Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Release {
    /// In YAML.
    pub(super) values: String,
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) kube_version: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChartSummary {
    name: String,
    version: String,
    description: String,
    /// The text of its values.yaml.
    defaults: String,
    fields: Vec<Field>,
    /// Helm's defaults, and values to start from.
    pub(super) release: Release,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChartView {
    /// The release's own objects, hooks, and CRDs.
    pub(super) groups: Vec<Group>,
    /// What `helm template --include-crds` prints.
    pub(super) text: String,
    /// Since the last render that succeeded.
    pub(super) changes: Vec<Change>,
    /// The same, as a unified diff.
    pub(super) patch: String,
    pub(super) images: Vec<Image>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Image {
    pub(super) reference: String,
    /// Where it was found.
    uses: Vec<String>,
}

impl ChartPreview {
    pub fn open(&mut self, host: &dyn Host, path: &Path) -> Outcome<ChartSummary> {
        Outcome::of(|_| Ok(self.replace(host, crate::chart::load(host, path)?, "")?))
    }

    pub fn open_agent(&mut self, host: &dyn Host) -> Outcome<ChartSummary> {
        Outcome::of(|_| Ok(self.replace(host, agent::chart()?, AGENT_VALUES)?))
    }

    fn replace(&mut self, host: &dyn Host, chart: Chart, values: &str) -> Result<ChartSummary> {
        let (metadata, defaults, options) =
            (chart.metadata(), chart.values()?, RenderOptions::default());
        let summary = ChartSummary {
            name: metadata.name.clone(),
            version: metadata.version.clone(),
            description: metadata.description.clone(),
            fields: defaults.as_ref().map(fields::of_values).unwrap_or_default(),
            defaults: defaults.map(|source| source.text().to_owned()).unwrap_or_default(),
            release: Release {
                values: values.to_owned(),
                name: options.release_name,
                namespace: options.namespace,
                kube_version: options.kube_version.to_string(),
            },
        };
        let frozen = MemoryHost { now: host.now(), seed: host.entropy()?, ..MemoryHost::default() };
        self.0 = Some(Open { renderer: Renderer::new(chart.clone())?, chart, frozen, last: None });
        Ok(summary)
    }

    pub fn render(&mut self, release: &Release) -> Outcome<ChartView> {
        Outcome::of(|warnings| {
            let open = self
                .0
                .as_mut()
                .ok_or_else(|| Diagnostic::error("no chart is open").with_help("open it again"))?;
            let values = Values::from_yaml(&editor_text("my-values.yaml", &release.values)?)?;
            let mut rendered = open.renderer.render(&values, &release.options(&open.frozen)?)?;
            let inventory = crate::images::inventory(&open.chart, &rendered);
            warnings.append(&mut rendered.warnings);
            let groups = groups(&rendered);
            let changes = open
                .last
                .replace(groups.clone())
                .map(|last| changes::between(&objects(&last), &objects(&groups)));
            let changes = changes.unwrap_or_default();
            Ok(ChartView {
                text: String::from_utf8_lossy(&rendered.to_stream()).into_owned(),
                patch: changes::unified(&changes),
                images: images(&inventory),
                changes,
                groups,
            })
        })
    }
}

impl Release {
    fn options(&self, host: &dyn Host) -> Result<RenderOptions> {
        let [namespace, kube_version] =
            [&self.namespace, &self.kube_version].map(|text| Some(text.trim().to_owned()));
        let flags = ReleaseArgs { namespace, kube_version, ..ReleaseArgs::default() };
        let mut options = match self.name.trim() {
            "" => flags.options(host, &RenderOptions::default().release_name),
            name => flags.options(host, name),
        }?;
        options.limits.depth = MAX_DEPTH;
        Ok(options)
    }
}

fn groups(rendered: &Rendered) -> Vec<Group> {
    let mut catalogue = Catalogue::default();
    // The files of crds/ are shown whole, as Helm takes them. They often run to megabytes.
    let crd_file = |file: &Document| {
        let name = file.template.rsplit('/').next().unwrap_or_default();
        catalogue.manifest("CRD file", name, &file.template, &file.text())
    };
    let crds = Group { title: "CRDs", objects: rendered.crds.iter().map(crd_file).collect() };
    let mut group = |title, documents: &[Document]| {
        let objects = documents.iter().filter(|it| !is_only_comments(&it.text()));
        let objects =
            objects.map(|it| catalogue.manifest(&it.kind, &it.name, &it.template, &it.text()));
        Group { title, objects: objects.collect() }
    };
    vec![group("Release", &rendered.manifests), group("Hooks and tests", &rendered.hooks), crds]
}

fn is_only_comments(text: &str) -> bool {
    text.lines().map(str::trim_start).all(|line| line.is_empty() || line.starts_with('#'))
}

fn objects(groups: &[Group]) -> Vec<&Manifest> {
    groups.iter().flat_map(|group| &group.objects).collect()
}

fn images(inventory: &Inventory) -> Vec<Image> {
    let describe = |Sighting { object, file, field, .. }: &Sighting| {
        let field = field.as_ref().map(|field| format!(": {field}")).unwrap_or_default();
        format!("{}{field}", object.as_ref().unwrap_or(file))
    };
    let image = |it: towline_images::Image<'_>| Image {
        uses: it.found.iter().map(describe).collect(),
        reference: it.image,
    };
    inventory.images().map(image).collect()
}
