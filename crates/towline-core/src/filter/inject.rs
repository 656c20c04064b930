use std::path::{Path, PathBuf};

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_konnectivity::inject::{self, Edited, Injection};
use towline_konnectivity::kamaji::Tenant;
use towline_konnectivity::server::TUNNEL_LABEL;
use towline_konnectivity::tunnel::{Detected, KubernetesVersion, TunnelDocument};
use towline_konnectivity::{Invalid, Server, Tunnel};
use towline_manifest::{ApiServer, Manifests, Object};

use super::{Filter, Filtered, kamaji};
use crate::tunnel::Overrides;
use crate::{Host, input};

/// Adds a Tunnel's server to the manifests of an API server, or its settings to a Kamaji control plane.
#[derive(Clone, Debug, Default)]
pub struct Inject {
    /// Changes to the Tunnel.
    pub overrides: Overrides,
    /// Selects one of several API servers: NAME, KIND/NAME, NAMESPACE/NAME or NAME:CONTAINER.
    pub target: Option<String>,
    /// Whether to remove a Konnectivity setup that towline did not create.
    pub replace: bool,
    /// Where the file system of a static pod's host is mounted, if not at `/`.
    pub root: Option<PathBuf>,
}

/// Whether an object among manifests is a Tunnel.
pub fn is_tunnel(object: &Object) -> bool {
    TunnelDocument::looks_like_tunnel(object.node())
}

pub(crate) fn runs_api_server(file: &Manifests) -> bool {
    file.objects.iter().any(|object| ApiServer::all_in(object).next().is_some())
}

/// Whether the file has something that a Tunnel can be injected into.
pub(crate) fn has_control_plane(file: &Manifests) -> bool {
    runs_api_server(file) || file.objects.iter().any(|object| Tenant::of(object).is_some())
}

/// Reads the Tunnels among the objects of these files.
pub fn tunnels_in<'a>(files: impl Iterator<Item = &'a Manifests>) -> Result<Vec<TunnelDocument>> {
    let tunnels = files.flat_map(|file| &file.objects).filter(|object| is_tunnel(object));
    tunnels.map(|object| TunnelDocument::new(object.node().clone())).collect()
}

impl Inject {
    /// Applies the edit. If no Tunnel is `given`, one is taken from the files or built from the overrides.
    ///
    /// A Tunnel from the files is removed from the output, unless they are edited `in_place`.
    pub fn apply(
        &self,
        host: &dyn Host,
        given: Vec<TunnelDocument>,
        files: &[Manifests],
        in_place: bool,
    ) -> Result<Filtered, Invalid> {
        let is_consumed = given.is_empty() && !in_place;
        let document = self.document(given, files)?;
        let mut filtered = self.edit(host, &document, None, files, in_place)?;
        for (file, text) in files.iter().zip(&mut filtered.texts) {
            if is_consumed && file.objects.iter().any(is_tunnel) {
                let file = file.reread(std::mem::take(text));
                let tunnels = file.objects.iter().filter(|object| is_tunnel(object));
                *text =
                    file.rewrite(&tunnels.map(|object| (object, Value::Null)).collect::<Vec<_>>())?;
            }
        }
        Ok(filtered)
    }

    /// Injects one Tunnel. A caller that does so often may pass it `validated`, if it detects nothing.
    pub(crate) fn edit(
        &self,
        host: &dyn Host,
        document: &TunnelDocument,
        validated: Option<&Tunnel>,
        files: &[Manifests],
        in_place: bool,
    ) -> Result<Filtered, Invalid> {
        if let Some(tenant) = kamaji::find(files, self.target.as_deref())? {
            return kamaji::inject(document, tenant, files);
        }
        let api_server = inject::find(files, self.target.as_deref())?;
        let tunnel = match validated {
            Some(tunnel) => tunnel,
            None => {
                let kubernetes = KubernetesVersion::of(&api_server);
                &document.validate(&Detected { kubernetes, ..Detected::default() })?
            }
        };
        let host_files = &|path: &str| {
            let root = self.root.as_deref().unwrap_or(Path::new("/"));
            input::read_if_exists(host, &root.join(path.trim_start_matches('/')))
        };
        let injection = Injection {
            tunnel,
            files,
            api_server: &api_server,
            replace: self.replace,
            in_place,
            host_files,
        };
        let mut filtered = Filtered::from(injection.run()?);
        filtered.diagnostics.splice(..0, tunnel.advice().iter().cloned());
        let workload = api_server.container.pod.object;
        filtered.diagnostics.extend(findings(tunnel, workload, files, &filtered.texts)?);
        Ok(filtered)
    }

    fn document(&self, given: Vec<TunnelDocument>, files: &[Manifests]) -> Result<TunnelDocument> {
        let mut documents = if given.is_empty() { tunnels_in(files.iter())? } else { given };
        if documents.is_empty() && self.overrides.set.is_empty() {
            return Err(Diagnostic::error("the input contains no Tunnel").with_help(
                "pass a Tunnel file first, or use --set kubernetesVersion=auto,endpoint.host=ADDRESS; `towline init` prints one",
            ));
        }
        if documents.is_empty() {
            documents.push(TunnelDocument::blank(self.overrides.name.as_deref())?);
        }
        TunnelDocument::only(self.overrides.apply(documents)?)
    }
}

/// Runs the rules of `check` on the edited tunnel, ignoring any other tunnels in the files.
fn findings(
    tunnel: &Tunnel,
    workload: &Object,
    files: &[Manifests],
    texts: &[String],
) -> Result<Vec<Diagnostic>> {
    let is_on_host = tunnel.server().placement.host_dir().is_some();
    let belongs = |object: &Object| {
        let is_workload = (object.kind(), object.name(), object.namespace())
            == (workload.kind(), workload.name(), workload.namespace());
        let in_same_namespace =
            object.namespace().zip(workload.namespace()).is_none_or(|(a, b)| a == b);
        let is_added = object.label(TUNNEL_LABEL) == Some(tunnel.name())
            && !object.is_owned_by_workload()
            && !is_on_host;
        is_workload
            || is_added
                && (in_same_namespace || object.namespace() == tunnel.server().namespace.as_deref())
            || in_same_namespace && object.kind() == "Secret"
    };
    let read = |(file, text): (&Manifests, &String)| {
        let mut edited = if file.source.text() == text {
            file.clone()
        } else {
            Manifests::read(&Source::new(format!("{} (as edited)", file.source.name()), text))
        };
        edited.objects.retain(belongs);
        edited
    };
    let mut parts: Vec<Manifests> = files.iter().zip(texts).map(read).collect();
    if is_on_host {
        for file in Server::new(tunnel).files()? {
            parts.push(Manifests::read(&Source::new(file.name, file.text)));
        }
    }
    let report = towline_tunnel_check::check_manifests(&parts);
    // The Secrets are applied separately, and the summary names them.
    let problems = report.problems().filter(|finding| finding.rule.id != "secret-missing");
    Ok(problems.map(|finding| finding.diagnostic.clone()).collect())
}

impl From<Edited> for Filtered {
    fn from(Edited { texts, diagnostics, summary }: Edited) -> Self {
        Self { texts, diagnostics, summary, policy: None }
    }
}

/// Removes what [`Inject`] added, and restores the original text.
#[derive(Clone, Debug, Default)]
pub struct Eject {
    /// Limits the edit to one API server: NAME, KIND/NAME or NAMESPACE/NAME.
    pub target: Option<String>,
}

impl Filter for Eject {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered> {
        let target = self.target.as_deref();
        let ejected = kamaji::eject(files, target)?;
        ejected.map_or_else(|| inject::eject(files, target).map(Filtered::from), Ok)
    }
}
