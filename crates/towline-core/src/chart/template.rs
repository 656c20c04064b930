//! Renders a chart as `helm template` does.

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use towline_chart::{
    ClusterCapabilities, HelmVersion, Lookup, Randomness, RenderOptions, Rendered, Renderer, Values,
};
use towline_diagnostic::Result;

use crate::Host;

/// The time that templates see when a seed is given: 2025-01-01T00:00:00Z.
const SEEDED_TIME: Duration = Duration::from_secs(1_735_689_600);

/// The release that a chart is rendered for. A missing or empty setting means Helm's default.
#[derive(Clone, Debug, Default)]
pub struct Release {
    /// `.Release.Name`. An empty name is an error.
    pub name: Option<String>,
    /// A template that generates the name, and takes precedence over `name`.
    pub name_template: Option<String>,
    /// `.Release.Namespace`.
    pub namespace: Option<String>,
    /// `.Capabilities.KubeVersion`.
    pub kube_version: Option<String>,
    /// Entries of `.Capabilities.APIVersions`, in addition to the built-in ones.
    pub api_versions: Vec<String>,
    /// `.Release.IsUpgrade`.
    pub is_upgrade: bool,
    /// Whether to skip validation against values.schema.json.
    pub skip_schema_validation: bool,
    /// Makes the output reproducible: random values derive from this string, and the time is fixed.
    pub seed: Option<String>,
    /// The version of Helm to reproduce. The default is the host's.
    pub helm_version: Option<String>,
}

impl Release {
    /// The version of Helm that the values must be read for, and the renderer created for.
    pub fn helm_version(&self, host: &dyn Host) -> Result<HelmVersion> {
        let given = self.helm_version.as_deref().filter(|text| !text.is_empty());
        given.map_or_else(|| host.helm_version(), str::parse)
    }

    /// Combines these settings with the host's time, entropy and limits.
    pub fn options(&self, host: &dyn Host) -> Result<RenderOptions> {
        let given = |setting: &Option<String>| setting.clone().filter(|text| !text.is_empty());
        let defaults = RenderOptions::default();
        let (now, seed) = match &self.seed {
            Some(text) => (SEEDED_TIME, Sha256::digest(text).into()),
            None => (host.now(), host.entropy()?),
        };
        let mut options = RenderOptions {
            release_name: self.name.clone().unwrap_or(defaults.release_name),
            namespace: given(&self.namespace).unwrap_or(defaults.namespace),
            kube_version: given(&self.kube_version).map(|text| text.parse()).transpose()?,
            api_versions: self.api_versions.iter().filter(|api| !api.is_empty()).cloned().collect(),
            is_upgrade: self.is_upgrade,
            skip_schema_validation: self.skip_schema_validation,
            now,
            seed,
            limits: host.render_limits(),
            diagnose: host.diagnose(),
            ..defaults
        };
        if let Some(template) = given(&self.name_template) {
            options.set_release_name_from(&template)?;
        }
        Ok(options)
    }
}

/// One render of a chart.
#[derive(Default)]
pub struct TemplateRequest {
    /// The release to render for.
    pub release: Release,
    /// The user's values, which override the chart's defaults.
    pub values: Values,
    /// Whether to include the files in crds/.
    pub include_crds: bool,
    /// Whether to omit hooks, including tests.
    pub no_hooks: bool,
    /// Whether to omit tests.
    pub skip_tests: bool,
    /// Where `lookup` finds objects, if anywhere.
    pub lookup: Option<Arc<dyn Lookup>>,
    /// A cluster's capabilities, which replace those of the release.
    pub capabilities: Option<ClusterCapabilities>,
    /// How generated values derive from the seed. The bytes of `--seed` need the default.
    pub randomness: Randomness,
}

impl TemplateRequest {
    /// Renders the chart and returns the requested documents.
    pub fn run(&self, host: &dyn Host, renderer: &Renderer) -> Result<Rendered> {
        self.run_with(host, renderer, |_| Ok(()))
    }

    /// Like [`Self::run`], but calls `post_render` at the point where Helm runs a post-renderer.
    pub fn run_with(
        &self,
        host: &dyn Host,
        renderer: &Renderer,
        post_render: impl FnOnce(&mut Rendered) -> Result<()>,
    ) -> Result<Rendered> {
        let rendered = renderer.render(&self.values, &self.options(host)?);
        let mut rendered = rendered.map_err(|error| self.values.explain(error))?;
        rendered.crds.retain(|_| self.include_crds);
        post_render(&mut rendered)?;
        rendered.hooks.retain(|hook| !(self.no_hooks || self.skip_tests && hook.is_test()));
        Ok(rendered)
    }

    /// What `--debug` prints after a render has failed: the unparsed output, if it is invalid YAML.
    pub fn invalid_output(&self, host: &dyn Host, renderer: &Renderer) -> Option<Rendered> {
        renderer.invalid_output(&self.values, &self.options(host).ok()?)
    }

    pub(crate) fn options(&self, host: &dyn Host) -> Result<RenderOptions> {
        let (lookup, capabilities) = (self.lookup.clone(), self.capabilities.clone());
        let (randomness, base) = (self.randomness, self.release.options(host)?);
        Ok(RenderOptions { lookup, capabilities, randomness, ..base })
    }
}
