use std::sync::Arc;
use std::time::Duration;

use towline_diagnostic::{Diagnostic, Result};
use towline_go::semver::satisfies;
use towline_template::{Environment, Limits, Options, Randomness, State, Value};

use crate::{HelmVersion, KubeVersion, Lookup, Metadata, Renderer, Values};

/// Helm's limit, which leaves room for suffixes within the 63 characters of a label.
const MAX_RELEASE_NAME: usize = 53;

/// Everything that a render may use besides the chart and the values. The defaults are Helm's.
///
/// A render has no other access to the outside world: the host supplies the time, entropy, cluster
/// objects and resource limits here.
#[derive(Clone)]
pub struct RenderOptions {
    /// `.Release.Name`.
    pub release_name: String,
    /// `.Release.Namespace`.
    pub namespace: String,
    /// `.Capabilities.KubeVersion`. The default depends on the version of Helm.
    pub kube_version: Option<KubeVersion>,
    /// API versions for `.Capabilities.APIVersions`, in addition to the built-in ones.
    pub api_versions: Vec<String>,
    /// Sets `.Release.IsUpgrade` instead of `.Release.IsInstall`.
    pub is_upgrade: bool,
    /// Skips validating the values against values.schema.json.
    pub skip_schema_validation: bool,
    /// The time since the Unix epoch.
    pub now: Duration,
    /// The seed for passwords and keys. Use fresh entropy unless the output must be reproducible.
    pub seed: [u8; 32],
    /// How passwords and keys derive from the seed.
    pub randomness: Randomness,
    /// Where the `lookup` function finds objects. If unset, it finds nothing.
    pub lookup: Option<Arc<dyn Lookup>>,
    /// If set, this replaces `kube_version`, `api_versions` and the built-in API versions.
    pub capabilities: Option<ClusterCapabilities>,
    /// The resource limits. Set `stack_bytes` to suit the thread that renders.
    pub limits: Limits,
    /// Called when a render fails, for a more exact error.
    pub diagnose: Option<Diagnose>,
}

/// The type of [`Renderer::diagnose`]. The host supplies it, so that one that does not stays free of the tracer.
pub type Diagnose = fn(&Renderer, &Values, &RenderOptions) -> Option<Diagnostic>;

/// `.Capabilities`, as a cluster reports them.
#[derive(Clone, Debug)]
pub struct ClusterCapabilities {
    /// The API server's version.
    pub kube_version: KubeVersion,
    /// Each API version that it serves, such as `apps/v1`, and each kind, such as `apps/v1/Deployment`.
    pub api_versions: Vec<String>,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            release_name: "release-name".to_owned(),
            namespace: "default".to_owned(),
            kube_version: None,
            api_versions: Vec::new(),
            is_upgrade: false,
            skip_schema_validation: false,
            now: Duration::ZERO,
            seed: [0; 32],
            randomness: Randomness::default(),
            lookup: None,
            capabilities: None,
            limits: Limits::default(),
            diagnose: None,
        }
    }
}

impl RenderOptions {
    /// Sets the release name as `--name-template` does, from a template that has Sprig's functions and no values.
    pub fn set_release_name_from(&mut self, template: &str) -> Result<()> {
        self.release_name = self.render_flag("--name-template", template, &Value::Nil)?;
        Ok(())
    }

    /// Renders a template that is the value of a flag.
    pub(crate) fn render_flag(&self, flag: &str, template: &str, dot: &Value) -> Result<String> {
        let environment = Environment::new(&[]);
        let mut state = State::new(&environment, self.for_engine());
        state.add_template(flag, &template.into())?;
        Ok(state.render(flag.as_bytes(), dot)?.to_string())
    }

    pub(super) fn kube_version(&self, helm: HelmVersion) -> KubeVersion {
        let of_cluster = self.capabilities.as_ref().map(|it| &it.kube_version);
        of_cluster.or(self.kube_version.as_ref()).cloned().unwrap_or_else(|| helm.kube_version())
    }

    pub(super) fn for_engine(&self) -> Options {
        Options { now: self.now, seed: self.seed, randomness: self.randomness, limits: self.limits }
    }

    /// Fails if Helm does not accept this as the name of a release.
    pub fn check_release_name(name: &str) -> Result<()> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.trim_matches('-') == label
                && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        if name.len() > MAX_RELEASE_NAME || !name.split('.').all(is_label) {
            return Err(Diagnostic::error(format!("{name:?} is not a valid release name")).with_help(format!(
                "use at most {MAX_RELEASE_NAME} lower-case letters and digits, with `-` or `.` between them"
            )));
        }
        Ok(())
    }

    pub(super) fn check(&self, chart: &Metadata, helm: HelmVersion) -> Result<()> {
        Self::check_release_name(&self.release_name)?;
        let (wanted, given) = (&chart.kube_version, self.kube_version(helm));
        if !wanted.is_empty() && !satisfies(&given.numbers, wanted) {
            let message =
                format!("the chart {} requires Kubernetes {wanted}, not {given}", chart.name);
            return Err(Diagnostic::error(message)
                .with_note("this is set by `kubeVersion` in Chart.yaml")
                .with_help("pass your cluster's version with --kube-version"));
        }
        Ok(())
    }
}
