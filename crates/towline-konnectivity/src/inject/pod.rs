//! Edits the API server's pod, leaving fields that are already correct unchanged.

use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::{ApiServer, Manifests, ObjectEditor};

use super::Injection;
use super::egress::Egress;
use super::record::{self, EGRESS_DIGEST, Record, ReplacedFlag, is_own_sidecar, is_own_volume};
use super::subset::is_superset;
use crate::server::TUNNEL_LABEL;
use crate::{ApiServerAdditions, Server};

pub(super) const GROUPS: [&str; 3] = ["spec", "securityContext", "supplementalGroups"];
pub(super) const LABELS: [&str; 2] = ["metadata", "labels"];
pub(super) const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];

type IsOwn<'a> = &'a dyn Fn(&Value) -> bool;

impl Injection<'_> {
    /// The path from the workload to a part of its pod.
    pub(super) fn in_pod<'p>(&self, path: &[&'p str]) -> Vec<&'p str> {
        [self.api_server.container.pod.path, path].concat()
    }

    pub(super) fn edit_pod(
        &self,
        editor: &mut ObjectEditor<'_>,
        server: &Server<'_>,
        additions: &ApiServerAdditions,
        egress: &Egress,
        earlier: Option<&Record>,
    ) -> Result<Record> {
        let ApiServerAdditions { container, init_container, volumes, mounts, .. } = additions;
        let in_spec = |field| self.in_pod(&["spec", field]);
        let was_added =
            |volume: &Value| earlier.map_or(is_own_volume(volume), |it| it.has_volume(volume));
        let lists: [(_, _, IsOwn<'_>); 4] = [
            (self.api_server.container.path_to("volumeMounts"), json!(mounts), &is_own_volume),
            (in_spec("containers"), json!(container.as_slice()), &is_own_sidecar),
            (in_spec("initContainers"), json!(init_container.as_slice()), &is_own_sidecar),
            (in_spec("volumes"), json!(volumes), &was_added),
        ];
        let digest = record::digest(&lists.iter().map(|(_, wanted, _)| wanted.clone()).collect());
        let is_same_tunnel = earlier.is_some_and(|record| record.pod == digest);
        let replaced = self.set_egress_flag(editor, server, &additions.flag, earlier)?;
        self.check_flag_is_parsed(editor, &server.egress_path())?;
        for (path, wanted, is_own) in lists {
            let wanted = wanted.as_array().map_or(&[][..], Vec::as_slice);
            synchronise(editor, &path, wanted, is_own, is_same_tunnel)?;
        }
        let egress_digest = record::digest(&json!(egress.text));
        editor.set(&self.in_pod(&ANNOTATIONS), EGRESS_DIGEST, egress_digest.into())?;
        self.mark_for_rotation(editor, additions)?;
        let extra = volumes.iter().filter(|it| self.tunnel.server.extra_volumes.contains(it));
        Ok(Record {
            volumes: extra.map(|volume| volume.name.clone()).collect(),
            resources: Vec::new(),
            port: server.config_map().map(|_| self.tunnel.endpoint.port),
            tunnel: self.tunnel.name().to_owned(),
            pod: digest,
            objects: String::new(),
            namespace: self.tunnel.server.namespace.clone(),
            group: self.join_group(editor, additions.socket_group, earlier)?,
            label: self.label(editor, additions.labels.get(TUNNEL_LABEL), earlier)?,
            replaced,
            selections: egress.others.clone(),
        })
    }

    fn set_egress_flag(
        &self,
        editor: &mut ObjectEditor<'_>,
        server: &Server<'_>,
        argument: &str,
        earlier: Option<&Record>,
    ) -> Result<Option<ReplacedFlag>> {
        let (container, path) = (self.api_server.container, server.egress_path());
        let Some(flag) = self.api_server.egress_flag() else {
            editor.add_argument(container, &self.api_server.invocation, argument)?;
            return Ok(None);
        };
        if record::own_flag(self.api_server).is_none() {
            let word = editor.set_flag(container, flag, &path);
            return Ok(Some(ReplacedFlag { path: flag.value.clone(), word }));
        }
        if flag.value != path {
            editor.set_flag(container, flag, &path);
        }
        Ok(earlier.and_then(|record| record.replaced.clone()))
    }

    /// In a script, an unclosed quote or bracket would swallow the flag.
    fn check_flag_is_parsed(&self, editor: &ObjectEditor<'_>, path: &str) -> Result<()> {
        let ApiServer { container, invocation } = self.api_server;
        let edited = Manifests::from_value("", &editor.value);
        let has_flag = |edited: ApiServer<'_>| {
            edited.container.name() == container.name()
                && edited.egress_flag().is_some_and(|flag| flag.value == path)
        };
        if edited.objects.iter().flat_map(ApiServer::all_in).any(has_flag) {
            return Ok(());
        }
        let last = invocation.arguments.last().or(invocation.program.as_ref());
        Err(Diagnostic::error("a flag after this argument would not reach kube-apiserver")
            .at(last.map_or(self.workload().place(), |last| &last.place), "it is unterminated")
            .with_help("close its quote or bracket, or remove the `\\` at its end"))
    }

    /// Adds the socket's group to the pod, as only its owner and group can open it. Returns the group if towline added it.
    fn join_group(
        &self,
        editor: &mut ObjectEditor<'_>,
        group: Option<i64>,
        earlier: Option<&Record>,
    ) -> Result<Option<i64>> {
        let (path, identity) = (self.in_pod(&GROUPS), self.api_server.container.identity());
        let added = earlier.and_then(|record| record.group);
        if let Some(stale) = added.filter(|_| added != group) {
            editor.remove_items(&path, |listed| *listed == stale);
        }
        let Some(group) = group else { return Ok(None) };
        let owner = self.tunnel.server.security_context.run_as_user;
        // Kubernetes' own images run as root. Even root needs the group for another user's socket, once it drops its capabilities.
        let user = identity.uid().or((!identity.must_not_be_root).then_some(0));
        if identity.groups().any(|own| own == group) || user.is_some() && user == owner {
            return Ok(added.filter(|added| *added == group));
        }
        editor.list(&path)?.push(group.into());
        Ok(Some(group))
    }

    /// Returns the value that the label had before the first injection.
    fn label(
        &self,
        editor: &mut ObjectEditor<'_>,
        value: Option<&String>,
        earlier: Option<&Record>,
    ) -> Result<Option<String>> {
        let (path, pod) = (self.in_pod(&LABELS), self.api_server.container.pod);
        let has_sidecar =
            pod.containers().any(|container| is_own_sidecar(&container.node.to_json()));
        let before = match earlier {
            Some(record) => record.label.clone(),
            None => pod.label(TUNNEL_LABEL).filter(|_| !has_sidecar).map(str::to_owned),
        };
        match value.or(before.as_ref()) {
            Some(value) => editor.set(&path, TUNNEL_LABEL, json!(value))?,
            None => editor.remove(&path, TUNNEL_LABEL),
        }
        Ok(before)
    }
}

/// Replaces towline's items in a list with `wanted`, keeping their positions.
fn synchronise(
    editor: &mut ObjectEditor<'_>,
    path: &[&str],
    wanted: &[Value],
    is_own: IsOwn<'_>,
    is_same_tunnel: bool,
) -> Result<()> {
    for item in wanted {
        let items = editor.list(path)?;
        match items.iter_mut().find(|other| other["name"] == item["name"]) {
            Some(other) if is_same_tunnel && is_superset(other, item) => {}
            Some(other) => other.clone_from(item),
            None => items.push(item.clone()),
        }
    }
    let is_wanted = |item: &Value| wanted.iter().any(|other| other["name"] == item["name"]);
    editor.remove_items(path, |item| is_own(item) && !is_wanted(item));
    Ok(())
}
