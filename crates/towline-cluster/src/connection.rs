//! Combines the kubeconfig with Helm's connection flags, by the rules of client-go.

use std::env;
use std::fmt::Display;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, Kubeconfig, KubeconfigError};
use kube::config::{NamedAuthInfo, NamedCluster, NamedContext};
use towline_core::Host;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_native::NativeHost;

/// For a kubeconfig, and for a token file that it names.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Which cluster to use, and as whom. Each setting overrides the kubeconfig.
#[derive(Clone, Default)]
pub struct Connection {
    /// A file to read instead of `$KUBECONFIG` or `~/.kube/config`.
    pub kubeconfig: Option<PathBuf>,
    /// A context to use instead of the current one.
    pub context: Option<String>,
    /// The API server's URL.
    pub api_server: Option<String>,
    /// A bearer token.
    pub token: Option<String>,
    /// A user to impersonate.
    pub as_user: Option<String>,
    /// Groups to impersonate.
    pub as_groups: Vec<String>,
    /// The CA of the API server's certificate.
    pub ca_file: Option<String>,
    /// The name to expect in that certificate.
    pub tls_server_name: Option<String>,
    /// Whether to accept any certificate.
    pub insecure_skip_tls_verify: bool,
}

impl Connection {
    /// The context's namespace, or that of the pod that this runs in. Like Helm, it ignores an unusable kubeconfig.
    pub fn namespace(&self) -> Option<String> {
        match self.context_in(&self.read().ok()?, "").ok()? {
            Some(context) => context.namespace,
            None => Config::incluster().ok().map(|config| config.default_namespace),
        }
    }

    pub(crate) fn context_name(&self) -> Option<String> {
        self.context
            .clone()
            .or_else(|| self.read().ok()?.current_context)
            .filter(|it| !it.is_empty())
    }

    /// `flag` is the one that selects the context.
    pub(crate) fn config(&self, flag: &str) -> Result<Config> {
        if let Some(config) = self.explicit_config(flag)? {
            return Ok(config);
        }
        let mut config = Config::incluster().map_err(|_| {
            not_configured().with_help(format!("pass --kubeconfig or {flag}, or set KUBECONFIG"))
        })?;
        self.authenticate(&mut config);
        Ok(config)
    }

    /// Like [`Self::config`], but does not fall back to the cluster of the pod that this runs in.
    pub(crate) fn explicit_config(&self, flag: &str) -> Result<Option<Config>> {
        let file = self.read()?;
        let context = self.context_in(&file, flag)?.unwrap_or_default();
        let cluster = file.clusters.into_iter().find(|it| it.name == context.cluster);
        let user = file.auth_infos.into_iter().find(|it| Some(&it.name) == context.user.as_ref());
        let cluster = self.cluster(cluster.and_then(|it| it.cluster).unwrap_or_default())?;
        if cluster.server.is_none() {
            return Ok(None);
        }
        let has_own_proxy = cluster.proxy_url.is_some();
        let mut config = config_of(cluster, user.and_then(|it| it.auth_info)).map_err(unusable)?;
        self.authenticate(&mut config);
        // kube would send the line break that ends a token file.
        let user = &mut config.auth_info;
        if let (None, Some(file)) = (&user.token, &user.token_file) {
            user.token = Some(read_text(file.as_ref())?.text().trim().into());
        }
        // Go never sends loopback traffic to the proxy of the environment.
        let host = config.cluster_url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        config.proxy_url.take_if(|_| is_local && !has_own_proxy);
        Ok(Some(config))
    }

    /// Only a file that the flag names must exist.
    fn read(&self) -> Result<Kubeconfig> {
        if let Some(path) = &self.kubeconfig {
            return read_kubeconfig(path);
        }
        let paths: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|it| !it.is_empty()) {
            Some(list) => env::split_paths(&list).collect(),
            None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        let mut files = paths.iter().filter(|path| path.exists()).map(|path| read_kubeconfig(path));
        files.try_fold(Kubeconfig::default(), |merged, file| merged.merge(file?).map_err(unusable))
    }

    fn context_in(&self, file: &Kubeconfig, flag: &str) -> Result<Option<Context>> {
        let name = self.context.as_ref().or(file.current_context.as_ref());
        let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(None) };
        let found = file.contexts.iter().find(|it| it.name == *name).ok_or_else(|| {
            let names: Vec<&str> = file.contexts.iter().map(|it| &*it.name).collect();
            let help = match names.join(", ") {
                names if names.is_empty() => "pass --kubeconfig, or set KUBECONFIG".to_owned(),
                names => format!("pass one of these as {flag}: {names}"),
            };
            Diagnostic::error(format!("the kubeconfig has no context {name:?}")).with_help(help)
        })?;
        Ok(found.context.clone())
    }

    fn cluster(&self, mut cluster: Cluster) -> Result<Cluster> {
        if self.insecure_skip_tls_verify && self.ca_file.is_some() {
            let message = "--kube-ca-file cannot be used with --kube-insecure-skip-tls-verify";
            return Err(Diagnostic::error(message).with_help("remove one of them"));
        }
        if self.insecure_skip_tls_verify || self.ca_file.is_some() {
            cluster.insecure_skip_tls_verify = Some(self.insecure_skip_tls_verify);
            cluster.certificate_authority.clone_from(&self.ca_file);
            cluster.certificate_authority_data = None;
        }
        if self.api_server.is_some() || self.tls_server_name.is_some() {
            cluster.tls_server_name.clone_from(&self.tls_server_name);
        }
        let with_scheme = |server: String| {
            if server.contains("://") { server } else { format!("https://{server}") }
        };
        cluster.server = self.api_server.clone().or(cluster.server).map(with_scheme);
        Ok(cluster)
    }

    fn authenticate(&self, config: &mut Config) {
        let user = &mut config.auth_info;
        if config.cluster_url.scheme_str() == Some("http") {
            // Credentials are never sent in the clear.
            *user = AuthInfo::default();
        } else if let Some(token) = &self.token {
            (user.auth_provider, user.username, user.token_file, user.exec) = Default::default();
            user.token = Some(token.as_str().into());
        }
        user.impersonate = self.as_user.clone().or(user.impersonate.take());
        if !self.as_groups.is_empty() {
            user.impersonate_groups = Some(self.as_groups.clone());
        }
    }
}

fn read_text(path: &Path) -> Result<Source> {
    // Drop the snippet, which could show a secret.
    let text = NativeHost
        .read(path, MAX_FILE_BYTES)
        .and_then(|bytes| Source::decode(path.to_string_lossy(), bytes));
    text.map_err(|error| unusable(error.message()))
}

fn read_kubeconfig(path: &Path) -> Result<Kubeconfig> {
    // kube has no size limit, and panics on truncated UTF-16. A pipe can be read only once.
    if path.is_file() {
        read_text(path)?;
    }
    let file = Kubeconfig::read_from(path);
    file.map_err(|error| unusable(error).with_note(format!("the file is {}", path.display())))
}

fn config_of(cluster: Cluster, auth_info: Option<AuthInfo>) -> Result<Config, KubeconfigError> {
    // Everything has the empty name.
    let context = Context { user: Some(String::new()), ..Context::default() };
    Config::try_from(Kubeconfig {
        clusters: vec![NamedCluster { cluster: Some(cluster), ..NamedCluster::default() }],
        auth_infos: vec![NamedAuthInfo { auth_info, ..NamedAuthInfo::default() }],
        contexts: vec![NamedContext { context: Some(context), ..NamedContext::default() }],
        current_context: Some(String::new()),
        ..Kubeconfig::default()
    })
}

pub(crate) fn not_configured() -> Diagnostic {
    Diagnostic::error("no cluster is configured")
}

pub(crate) fn unusable(cause: impl Display) -> Diagnostic {
    // The rest of the parser's message quotes the file, which may contain a key.
    let cause = cause.to_string();
    let cause = cause.lines().next().unwrap_or_default();
    Diagnostic::error(format!("cannot use the kubeconfig: {cause}"))
        .with_help("check --kubeconfig, KUBECONFIG and the other connection flags")
}
