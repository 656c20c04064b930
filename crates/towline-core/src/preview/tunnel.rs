//! Previews both ends of a Tunnel, and the result of injecting it into an API server.

use serde::{Deserialize, Serialize};
use serde_json::json;
use towline_chart::TemplateCache;
use towline_diagnostic::{Diagnostic, Place, Result, Source};
use towline_konnectivity::server::{Purpose, ServerFile};
use towline_konnectivity::tunnel::{Detected, KubernetesVersion, TunnelDocument};
use towline_konnectivity::{Server, Tunnel, inject};
use towline_manifest::{ApiServer, Manifests};
use towline_tunnel_check::Report;

use super::changes::{self, Change};
use super::inspection::Inspection;
use super::objects::{Group, IdAllocator, Manifest};
use super::{Outcome, editor_text};
use crate::WithDiagnostics;
use crate::chart::oci;
use crate::tunnel::{self, BuildOptions, BuiltTunnel, Fleet};

/// The name of the agents' manifests in messages.
const AGENT_FILE: &str = "konnectivity-agent";

/// Chooses among several Tunnels or API servers.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, deny_unknown_fields)]
pub struct TunnelOptions {
    /// As with `--name`. If no Tunnel has this name, the first one is used.
    pub(super) name: String,
    /// As with `--target`.
    pub(super) target: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TunnelView {
    /// The names of all Tunnels in the input.
    pub(super) names: Vec<String>,
    /// The objects for the control plane, and those for the cluster.
    pub(super) groups: Vec<Group>,
    /// What `towline render` prints.
    pub(super) text: String,
    /// The findings for both ends, and for the injected API server if there is one.
    pub(super) inspection: Inspection,
    pub(super) injection: Option<Injection>,
    /// Null if `towline build` would not produce a chart.
    pub(super) chart: Option<Archive>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Injection {
    /// What `towline inject` prints.
    pub(super) text: String,
    /// The same, split into objects.
    pub(super) objects: Vec<Manifest>,
    pub(super) changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(super) struct Archive {
    file_name: String,
    /// The digest of the .tgz.
    pub(super) digest: String,
    /// The digest of its OCI manifest, which `towline build` prints.
    pub(super) manifest_digest: String,
}

/// Renders a Tunnel. If the API server's manifests are invalid, only the injection is omitted.
pub fn preview_tunnel(
    tunnel: &str,
    api_server: &str,
    replace: bool,
    options: &TunnelOptions,
) -> Outcome<TunnelView> {
    Outcome::of(|problems| {
        let (document, names) = read(tunnel, &options.name)?;
        let given = [Manifests::read(&editor_text("api-server.yaml", api_server)?)];
        let target = Some(options.target.trim()).filter(|target| !target.is_empty());
        let found = match &given[0].errors[..] {
            _ if api_server.trim().is_empty() => Ok(None),
            [] => inject::find(&given, target).map(Some),
            [error, ..] => Err(error.clone()),
        };
        let found = found.map_err(|error| problems.push(error)).ok().flatten();
        let kubernetes = found.as_ref().and_then(KubernetesVersion::of);
        let tunnel = document.validate(&Detected { kubernetes, ..Detected::default() })?;
        problems.extend_from_slice(tunnel.advice());

        let injected = found.as_ref().and_then(|api_server| {
            let edited = inject(&tunnel, &given, api_server, replace);
            let edited = edited.map_err(|error| problems.push(error)).ok()?;
            problems.extend(edited.diagnostics);
            Some(Source::new("injected.yaml", edited.texts.concat()))
        });
        let injection = injected.as_ref().map(|after| Injection::new(&given[0].source, after));
        let mut ids = IdAllocator::default();
        let files = Server::new(&tunnel).files()?;
        let server: Vec<_> = files.iter().map(|it| ShownFile::new(&mut ids, &tunnel, it)).collect();
        let agent = Source::new(AGENT_FILE, tunnel::agent_manifests(&tunnel)?);
        let report = check(&server, &agent, injected.zip(injection.as_ref()));

        let WithDiagnostics { value: built, diagnostics } = build(document);
        let is_new = |found: &Diagnostic| {
            let mut known = problems.iter().chain(report.findings.iter().map(|it| &it.diagnostic));
            known.all(|known| known.message() != found.message())
        };
        let from_build: Vec<_> = diagnostics.into_iter().filter(is_new).collect();
        problems.extend(from_build.into_iter().map(|it| in_shown_files(it, &agent, &tunnel)));

        let mut inspection = Inspection::of(&report);
        let listed: String = problems.iter().map(|problem| format!("{problem}\n\n")).collect();
        inspection.report.insert_str(0, &listed);
        Ok(TunnelView {
            names,
            text: [agent.text(), &tunnel::server_manifests(&tunnel)?].concat(),
            groups: vec![
                Group {
                    title: "Control plane",
                    objects: server.into_iter().flat_map(|it| it.objects).collect(),
                },
                Group { title: "Cluster", objects: ids.split(&agent) },
            ],
            inspection,
            injection,
            chart: built.map(Archive::of),
        })
    })
}

/// The chart's archive, as `towline build` writes it.
pub fn package_tunnel(tunnel: &str, name: &str) -> Option<Vec<u8>> {
    Some(build(read(tunnel, name).ok()?.0).value?.archive)
}

/// Returns the chosen Tunnel, and the names of all.
fn read(text: &str, name: &str) -> Result<(TunnelDocument, Vec<String>)> {
    let mut documents = TunnelDocument::read(&editor_text("tunnel.yaml", text)?)?;
    let names: Vec<String> = documents.iter().map(TunnelDocument::name).collect();
    let chosen = names.iter().position(|it| it == name).unwrap_or_default();
    Ok((documents.swap_remove(chosen), names))
}

/// The page cannot see the host, so it assumes that the files of `build` and `pki` will be copied there.
fn inject<'a>(
    tunnel: &'a Tunnel,
    files: &'a [Manifests],
    api_server: &'a ApiServer<'a>,
    replace: bool,
) -> Result<inject::Edited> {
    let server = Server::new(tunnel);
    let egress = server.egress_file();
    let host_files = &|path: &str| {
        let is_generated = path == server.egress_path() || egress.contains(&format!(" {path}\n"));
        Ok(is_generated.then(|| Source::new(path, &egress)))
    };
    inject::Injection { tunnel, files, api_server, replace, in_place: false, host_files }.run()
}

/// Without a chart, the first diagnostic is a note that says why.
fn build(document: TunnelDocument) -> WithDiagnostics<Option<BuiltTunnel>> {
    let build = |tunnel: &Tunnel| {
        tunnel::build(tunnel, &BuildOptions::default(), &TemplateCache::default())
    };
    let WithDiagnostics { value, mut diagnostics } = match Fleet::new(vec![document]) {
        Ok(fleet) => fleet.process(0, build),
        Err(invalid) => WithDiagnostics { value: None, diagnostics: invalid.into_errors() },
    };
    let cause = diagnostics.iter().find(|it| value.is_none() || it.is_error());
    let Some(reason) = cause.map(Diagnostic::message) else {
        return WithDiagnostics { value, diagnostics };
    };
    let note = Diagnostic::note(format!("there is no chart to download: {reason}"));
    // A Tunnel that only `inject` can complete is not wrong, but one whose output fails its check is.
    diagnostics.retain(|_| value.is_some());
    diagnostics.insert(0, note);
    WithDiagnostics { value: None, diagnostics }
}

/// `build` has its own name for the agents' manifests, and checks an API server that the page does not show.
fn in_shown_files(finding: Diagnostic, agent: &Source, tunnel: &Tunnel) -> Diagnostic {
    let in_agent = |place: &Place| match place.source().text() == agent.text() {
        true => agent.place(place.span()),
        false => place.clone(),
    };
    finding
        .map_places(in_agent)
        .without_places_in(&format!("<an API server for {}>", tunnel.name()))
}

/// Checks both ends. An injected API server replaces the files that it contains.
fn check(server: &[ShownFile], agent: &Source, injected: Option<(Source, &Injection)>) -> Report {
    let is_superseded = |file: &&ShownFile| {
        injected.as_ref().is_some_and(|(_, Injection { objects, .. })| {
            let is_injected = |own: &Manifest| objects.iter().any(|object| object.id == own.id);
            file.is_patch || file.objects.iter().all(is_injected)
        })
    };
    let current = server.iter().filter(|file| !is_superseded(file));
    let mut sources: Vec<_> = current.map(|file| file.source.clone()).collect();
    sources.extend(injected.as_ref().map(|(source, _)| source.clone()));
    sources.push(agent.clone());
    let mut report = towline_tunnel_check::check(&sources);
    if injected.is_none() && server.iter().any(|file| file.is_patch) {
        // The diagram shows that the API server is absent.
        report.findings.retain(|finding| finding.rule.id != "not-checked");
    }
    report
}

impl Archive {
    /// As `towline build` stores it without SOURCE_DATE_EPOCH.
    fn of(BuiltTunnel { metadata, archive, archive_name, .. }: BuiltTunnel) -> Self {
        let config = oci::descriptor(oci::CONFIG, metadata.to_json().as_bytes());
        let layers = json!([oci::descriptor(oci::ARCHIVE, &archive)]);
        let manifest = oci::manifest(&json!(metadata), config, layers, 0);
        Self {
            file_name: archive_name,
            digest: oci::digest(&archive),
            manifest_digest: oci::digest(manifest.as_bytes()),
        }
    }
}

impl Injection {
    fn new(before: &Source, after: &Source) -> Self {
        let [old, objects] = [before, after].map(|source| IdAllocator::default().split(source));
        let changes = changes::between(&Vec::from_iter(&old), &Vec::from_iter(&objects));
        Self { text: after.text().to_owned(), objects, changes }
    }
}

/// One of the server's files.
struct ShownFile {
    /// What `check` reads.
    source: Source,
    objects: Vec<Manifest>,
    is_patch: bool,
}

impl ShownFile {
    fn new(ids: &mut IdAllocator, tunnel: &Tunnel, file: &ServerFile) -> Self {
        let path = format!("{}/{}", tunnel.name(), file.name);
        let is_patch = file.purpose == Purpose::Patch;
        // `check` knows a pod by its `containers`, and the patch of a native sidecar has only `initContainers`.
        let is_native = is_patch && file.text.contains("\n      initContainers:");
        let containers = if is_native { "      containers: []\n" } else { "" };
        let source = Source::new(&path, [&file.text, containers].concat());
        let objects = match (file.purpose, Manifests::read(&source).objects.first()) {
            (Purpose::Object, _) => ids.split(&source),
            (Purpose::Configuration, Some(object)) => {
                vec![ids.manifest(object.kind(), file.name, &path, &file.text)]
            }
            _ => vec![ids.manifest("Patch", file.name, &path, &file.text)],
        };
        Self { source, objects, is_patch }
    }
}
