//! Helm's flags that make `template` use a cluster, and that say which.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use towline_chart::{HelmVersion, Rendered};
use towline_cluster::dry_run::{Connection, Existing, Installation, LiveCluster};
use towline_core::chart::TemplateRequest;
use towline_diagnostic::{Diagnostic, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster options")]
pub(super) struct ClusterArgs {
    /// With `server`, take `lookup` and .Capabilities from the cluster, and check that the objects could be installed
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["client", "server", "true", "none", "false"]))]
    #[arg(default_missing_value = "client", hide_possible_values = true)]
    dry_run: Option<String>,
    /// The same as --dry-run=server. For Helm 3, it does everything but `lookup`, and --dry-run=server only that
    #[arg(long)]
    validate: bool,
    /// Accept objects that exist, but belong to no release or to another
    #[arg(long)]
    take_ownership: bool,
    /// The kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE", value_parser = |text: &str| Ok::<_, String>(PathBuf::from(text)))]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: $HELM_KUBECONTEXT, or the current one]
    #[arg(long, value_name = "NAME")]
    kube_context: Option<String>,
    /// The API server [default: $HELM_KUBEAPISERVER]
    #[arg(long, value_name = "URL")]
    kube_apiserver: Option<String>,
    /// A bearer token [default: $HELM_KUBETOKEN]
    #[arg(long, value_name = "TOKEN")]
    kube_token: Option<String>,
    /// A user to impersonate [default: $HELM_KUBEASUSER]
    #[arg(long, value_name = "USER")]
    kube_as_user: Option<String>,
    /// A group to impersonate (can be repeated) [default: $HELM_KUBEASGROUPS]
    #[arg(long, value_name = "GROUP")]
    kube_as_group: Vec<String>,
    /// The API server's CA [default: $HELM_KUBECAFILE]
    #[arg(long, value_name = "FILE")]
    kube_ca_file: Option<String>,
    /// The name in the API server's certificate [default: $HELM_KUBETLS_SERVER_NAME]
    #[arg(long, value_name = "NAME")]
    kube_tls_server_name: Option<String>,
    /// Do not verify the API server's certificate [default: $HELM_KUBEINSECURE_SKIP_TLS_VERIFY]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    kube_insecure_skip_tls_verify: Option<bool>,
}

/// The checks that remain for after the render.
#[derive(Default)]
pub(super) struct Validation {
    cluster: Option<(Arc<LiveCluster>, Existing)>,
    namespace: String,
    warnings: Vec<Diagnostic>,
}

impl ClusterArgs {
    /// Completes the request with what these flags take from the cluster.
    pub(super) fn apply(
        self,
        request: &mut TemplateRequest,
        helm: HelmVersion,
    ) -> Result<Validation> {
        let release = &mut request.release;
        let (looks_up, validates) = self.uses(helm)?;
        let existing = match (release.is_upgrade, self.take_ownership) {
            (true, _) => Existing::Ignored,
            (false, true) => Existing::Adopted,
            (false, false) => Existing::MustBeOwned,
        };
        let connection = self.connection();
        // Otherwise the output stays independent of whichever context is current.
        let is_chosen = connection.kubeconfig.is_some() || connection.context.is_some();
        release.namespace = (release.namespace.take().filter(|it| !it.is_empty()))
            .or_else(|| (looks_up || validates || is_chosen).then(|| connection.namespace())?);
        if !looks_up && !validates {
            return Ok(Validation::default());
        }

        let cluster = Arc::new(LiveCluster::new(&connection)?);
        if looks_up {
            request.lookup = Some(cluster.clone());
        }
        let mut warnings = Vec::new();
        if validates {
            request.capabilities = Some(cluster.capabilities(&mut warnings)?);
            if release.kube_version.is_some() || !release.api_versions.is_empty() {
                let message = "--kube-version and --api-versions are ignored, as in Helm";
                warnings.push(Diagnostic::warning(message).with_note("the cluster provides both"));
            }
        }
        let namespace = release.namespace.clone().filter(|it| !it.is_empty());
        Ok(Validation {
            cluster: validates.then_some((cluster, existing)),
            namespace: namespace.unwrap_or_else(|| "default".to_owned()),
            warnings,
        })
    }

    /// Whether `lookup` uses the cluster, and whether the capabilities and validation do.
    fn uses(&self, helm: HelmVersion) -> Result<(bool, bool)> {
        let mode = self.dry_run.as_deref().map(str::to_ascii_lowercase);
        let error = |message: String| Diagnostic::error(message).with_help("use --dry-run=server");
        match mode.as_deref() {
            mode if helm.separates_lookup_from_validation() => {
                Ok((matches!(mode, Some("server" | "none" | "false")), self.validate))
            }
            Some(_) if self.validate => {
                Err(error("--validate cannot be used with --dry-run".into()))
            }
            Some(mode @ ("none" | "false")) => {
                Err(error(format!("--dry-run={mode} is not valid: `template` never installs")))
            }
            mode => Ok([self.validate || mode == Some("server"); 2].into()),
        }
    }

    /// A flag overrides its variable, and an empty value means unset.
    fn connection(self) -> Connection {
        let setting = |flag: Option<String>, variable| {
            flag.or_else(|| env::var(variable).ok()).filter(|text| !text.is_empty())
        };
        let groups = setting(None, "HELM_KUBEASGROUPS").filter(|_| self.kube_as_group.is_empty());
        let groups = groups.iter().flat_map(|list| list.split(',')).filter(|it| !it.is_empty());
        let is_insecure = setting(None, "HELM_KUBEINSECURE_SKIP_TLS_VERIFY")
            .is_some_and(|text| matches!(&*text, "1" | "t" | "T" | "true" | "True" | "TRUE"));
        Connection {
            kubeconfig: self.kubeconfig.filter(|path| !path.as_os_str().is_empty()),
            context: setting(self.kube_context, "HELM_KUBECONTEXT"),
            api_server: setting(self.kube_apiserver, "HELM_KUBEAPISERVER"),
            token: setting(self.kube_token, "HELM_KUBETOKEN"),
            as_user: setting(self.kube_as_user, "HELM_KUBEASUSER"),
            as_groups: groups.map(String::from).chain(self.kube_as_group).collect(),
            ca_file: setting(self.kube_ca_file, "HELM_KUBECAFILE"),
            tls_server_name: setting(self.kube_tls_server_name, "HELM_KUBETLS_SERVER_NAME"),
            insecure_skip_tls_verify: self.kube_insecure_skip_tls_verify.unwrap_or(is_insecure),
        }
    }
}

impl Validation {
    /// Returns the warnings about the cluster, and an error for each object that could not be installed.
    pub(super) fn run(mut self, rendered: &Rendered) -> Vec<Diagnostic> {
        if let Some((cluster, existing)) = self.cluster {
            let install = Installation { namespace: &self.namespace, existing };
            self.warnings.extend(cluster.validate(rendered, &install));
        }
        self.warnings
    }
}
