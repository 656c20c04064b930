//! Adds the server to an API server's manifests, and removes it again.
//!
//! The user's own egress file is never edited: the flag is pointed at towline's, which copies the other selections.

mod checks;
mod conflicts;
mod egress;
mod eject;
mod find;
mod host;
mod objects;
mod openshift;
mod pod;
mod record;
mod rotation;
mod subset;
mod unmanaged;

pub use eject::eject;
pub use find::find;
pub use openshift::{names_egress_file, read_config};
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_manifest::{ApiServer, Manifests, Object, ObjectEditor};

use self::record::{RECORD, Record};
use crate::tunnel::Count;
use crate::{ApiServerAdditions, Server, Tunnel, pki};

/// Reads a file on the API server's host by its absolute path. Returns `None` if it does not exist.
type HostFiles<'a> = &'a dyn Fn(&str) -> Result<Option<Source>>;

/// A request to inject one Tunnel into one API server.
pub struct Injection<'a> {
    /// The tunnel whose server is injected.
    pub tunnel: &'a Tunnel,
    /// The manifests to edit.
    pub files: &'a [Manifests],
    /// An API server in `files`, as [`find`] returns it.
    pub api_server: &'a ApiServer<'a>,
    /// Whether to remove a Konnectivity setup that towline does not manage.
    pub replace: bool,
    /// Whether a kubelet may start the result immediately. If so, anything that would break a static pod is an error.
    pub in_place: bool,
    /// Access to the files on the API server's host.
    pub host_files: HostFiles<'a>,
}

/// The result of an injection or an ejection.
#[derive(Debug)]
pub struct Edited {
    /// The new text of each file.
    pub texts: Vec<String>,
    /// Warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
    /// What changed and what to do next, for the user.
    pub summary: String,
}

type Changes<'a> = Vec<(&'a Object, Value)>;

impl<'a> Injection<'a> {
    /// Injects the tunnel, or updates an earlier injection, and returns the edited files.
    pub fn run(&self) -> Result<Edited> {
        let mut diagnostics = Vec::new();
        let api_server = &self.configured(&mut diagnostics)?;
        Injection { api_server, ..*self }.edit(diagnostics)
    }

    fn edit(&self, mut diagnostics: Vec<Diagnostic>) -> Result<Edited> {
        let workload = self.workload();
        let mut editor = ObjectEditor::new(workload);
        let earlier: Option<Record> = editor.read_record(RECORD)?;
        let server = self.server()?;
        diagnostics.extend(self.check_compatibility()?);
        diagnostics.extend(self.new_host());
        diagnostics.extend(earlier.as_ref().and_then(|record| self.new_port(record)));

        let egress = self.egress(&server, earlier.as_ref(), &mut diagnostics)?;
        let removed_unmanaged = self.remove_unmanaged(&mut editor, &egress, &mut diagnostics)?;
        self.reject_conflicts(&server, &editor, earlier.as_ref())?;
        let objects = self.desired_objects(&server, &egress.text);
        let in_pod = server.api_server_additions();
        let mut record = self.edit_pod(&mut editor, &server, &in_pod, &egress, earlier.as_ref())?;
        record.replaced = record.replaced.filter(|_| !removed_unmanaged);
        record.objects = record::digest(&objects.iter().map(objects::digest).collect());
        record.resources = objects::custom_resources(&objects);
        editor.write_record(RECORD, &record)?;

        // An exported workload that is up to date already has its objects in the cluster, even if the export omits them.
        let is_up_to_date = workload.is_live() && editor.value == workload.node().to_json();
        let (mut changes, missing) = self.reconcile_objects(objects, earlier.as_ref())?;
        let mut additions: Changes<'_> =
            missing.into_iter().filter(|_| !is_up_to_date).map(|new| (workload, new)).collect();
        let mut edit = vec![editor.finish()];
        let write = |file: &Manifests| {
            let [edit, changes, additions] =
                [&mut edit, &mut changes, &mut additions].map(|all| file.take_own(all));
            eject::REVERSIBLE.apply(file, edit, &changes, &additions)
        };
        let texts: Vec<String> = self.files.iter().map(write).collect::<Result<_>>()?;
        let is_unchanged = texts.iter().eq(self.files.iter().map(|file| file.source.text()));
        Ok(Edited { texts, diagnostics, summary: self.summary(in_pod, is_unchanged) })
    }

    fn workload(&self) -> &'a Object {
        self.api_server.container.pod.object
    }

    fn objects(&self) -> impl Iterator<Item = &'a Object> {
        self.files.iter().flat_map(|file| &file.objects)
    }

    fn server(&self) -> Result<Server<'a>> {
        let replicas = self.api_server.container.pod.replicas().map(|node| {
            node.as_i64().and_then(|count| u32::try_from(count).ok()).ok_or_else(|| {
                Diagnostic::error("the API server's replica count is not an integer")
                    .at(&node.place, "the server count is derived from this")
                    .with_help("write a number, or use --set server.count=N")
            })
        });
        let follows_replicas = self.tunnel.server.count == Count::PerApiServer;
        let replicas = replicas.filter(|_| follows_replicas).transpose()?;
        let server = Server::new(self.tunnel).with_api_servers(replicas.unwrap_or(1));
        Ok(match self.workload().namespace() {
            Some(namespace) => server.with_default_namespace(namespace),
            None => server,
        })
    }

    fn summary(&self, in_pod: ApiServerAdditions, is_unchanged: bool) -> String {
        let (name, workload) = (self.tunnel.name(), self.workload());
        if is_unchanged {
            return format!("{workload} already has the tunnel {name}.");
        }
        let mounted: Vec<String> =
            in_pod.volumes.into_iter().filter_map(|volume| volume.secret?.secret_name).collect();
        let from_pki = pki::credentials(self.tunnel).into_iter();
        let mut secrets: Vec<String> =
            from_pki.filter_map(|it| self.tunnel.secret_of(it)).collect();
        secrets.retain(|name| mounted.contains(name));
        let next = if mounted.is_empty() {
            "The server itself is among the files that `towline build` writes.".to_owned()
        } else if secrets.is_empty() {
            "It starts once cert-manager has issued its Certificates.".to_owned()
        } else {
            let namespace = workload.namespace().map(|it| format!(", {it}")).unwrap_or_default();
            let secrets = secrets.join(", ");
            format!(
                "Before it rolls out, apply the Secrets from `towline pki` to its namespace{namespace}: {secrets}."
            )
        };
        format!("Injected the tunnel {name} into {workload}.\n{next}")
    }
}

/// An object without a namespace may be applied to any.
fn may_share_namespace(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}
