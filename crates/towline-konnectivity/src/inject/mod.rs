//! Puts the server into an API server's manifests, and takes it out again.
//!
//! The user's own egress file is never edited: the flag is pointed at towline's, which takes over the other selections.

mod advice;
mod clashes;
mod companions;
mod egress;
mod eject;
mod find;
mod foreign;
mod host;
mod pod;
mod record;
mod settled;

pub use eject::eject;
pub use find::find;
use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_manifest::{ApiServer, Draft, Manifests, Object};

use self::record::{RECORD, Record};
use crate::tunnel::Count;
use crate::{Server, Tunnel};

/// The text of a file on the API server's host, by its absolute path there; `None` if there is none.
pub type HostFiles<'a> = &'a dyn Fn(&str) -> Result<Option<Source>>;

pub struct Injection<'a> {
    pub tunnel: &'a Tunnel,
    pub files: &'a [Manifests],
    /// One in `files`, as [`find`] gives it.
    pub api_server: &'a ApiServer<'a>,
    /// Takes out a Konnectivity that someone else set up.
    pub replace: bool,
    /// A kubelet may start the result at once, so what would keep a static pod from running is refused.
    pub in_place: bool,
    pub host_files: HostFiles<'a>,
}

#[derive(Debug)]
pub struct Edited {
    /// The new text of each file.
    pub texts: Vec<String>,
    /// Warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
    pub summary: String,
}

type Changes<'a> = Vec<(&'a Object, Value)>;

impl<'a> Injection<'a> {
    pub fn run(&self) -> Result<Edited> {
        let workload = self.workload();
        let mut draft = Draft::of(workload);
        let earlier: Option<Record> = draft.read_record(RECORD)?;
        let server = self.server()?;
        let mut diagnostics = self.advice()?;

        let egress = self.egress(&server, earlier.as_ref(), &mut diagnostics)?;
        let evicted = self.evict_foreign(&mut draft, &egress, &mut diagnostics)?;
        self.refuse_clashes(&server, &draft)?;
        let objects = self.companions(&server, &egress.text);
        let mut record = self.graft(&mut draft, &server, &egress, earlier.as_ref())?;
        record.replaced = record.replaced.filter(|_| !evicted);
        record.objects = record::digest(&objects.iter().map(companions::digest).collect());
        draft.write_record(RECORD, &record)?;

        // The export of a workload alone says nothing of the objects beside it, which came with it.
        let is_at_rest = workload.is_live() && draft.value == workload.node().to_json();
        let (changes, missing) = self.place_companions(objects, earlier.as_ref())?;
        let additions: Changes<'_> =
            missing.into_iter().filter(|_| !is_at_rest).map(|new| (workload, new)).collect();
        let edit = vec![draft.finish()];
        let write = |file: &Manifests| {
            let [edit, changes, additions] = [&edit, &changes, &additions].map(|all| file.own(all));
            eject::REVERSIBLE.apply(file, &edit, &changes, &additions)
        };
        let texts: Vec<String> = self.files.iter().map(write).collect::<Result<_>>()?;
        let is_unchanged = texts.iter().eq(self.files.iter().map(|file| file.source.text()));
        Ok(Edited { texts, diagnostics, summary: self.summary(&server, is_unchanged) })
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
                Diagnostic::error("the API server's replicas are no whole number")
                    .at(&node.place, "the server count follows this")
                    .with_help("write a number, or give --set server.count=N")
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

    fn summary(&self, server: &Server<'_>, is_unchanged: bool) -> String {
        let (name, workload) = (self.tunnel.name(), self.workload());
        if is_unchanged {
            return format!("{workload} has the tunnel {name} already.");
        }
        let volumes = server.api_server_additions().volumes;
        let secrets: Vec<String> =
            volumes.into_iter().filter_map(|volume| volume.secret?.secret_name).collect();
        let next = if secrets.is_empty() {
            "The server itself is among the files that `towline build` writes.".to_owned()
        } else {
            let namespace =
                workload.namespace().map(|name| format!(", {name}")).unwrap_or_default();
            format!(
                "Before it rolls out, apply the Secrets that `towline pki` makes to its namespace{namespace}: {}.",
                secrets.join(", ")
            )
        };
        format!("Injected the tunnel {name} into {workload}.\n{next}")
    }
}

/// An object that names no namespace may be applied to any.
fn may_share_namespace(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}
