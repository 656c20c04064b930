//! Detects and removes a Konnectivity setup that towline does not manage.

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::{ApiServer, Container, Flag, MountSource, ObjectEditor};

use super::Injection;
use super::egress::{Egress, Existing};
use super::record::is_own_sidecar;
use crate::server::{CONTAINER_NAME, PROXY_SERVER};

/// Returns the proxy servers in the API server's pod that towline did not add.
pub(super) fn sidecars<'a>(api_server: &ApiServer<'a>) -> Vec<Container<'a>> {
    let is_unmanaged = |container: &Container<'_>| {
        container.name() != api_server.container.name()
            && (container.name() == CONTAINER_NAME || container.runs(&PROXY_SERVER).is_some())
            && !is_own_sidecar(&container.node.to_json())
    };
    api_server.container.pod.containers().filter(is_unmanaged).collect()
}

impl Injection<'_> {
    /// Rejects an unmanaged setup or, with `replace`, removes its sidecar and the volumes that only it used.
    /// Returns whether there was one.
    pub(super) fn remove_unmanaged(
        &self,
        editor: &mut ObjectEditor<'_>,
        egress: &Egress,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<bool> {
        let sidecars = sidecars(self.api_server);
        if sidecars.is_empty() && egress.existing == Existing::NoTunnel {
            return Ok(false);
        }
        if !self.replace {
            return Err(self.unmanaged_error(&sidecars, &egress.existing));
        }
        let flag = self.api_server.egress_flag();
        if let (Existing::Unavailable, Some(flag)) = (&egress.existing, flag) {
            let warning =
                Diagnostic::warning("any other selections of the old egress file are not kept");
            diagnostics.push(warning.at(flag.value_place(), "this file is not in the input"));
        }

        let container = self.api_server.container;
        let mut unused: Vec<&str> = self.dedicated_volumes(egress, &sidecars);
        remove_named(editor, &container.path_to("volumeMounts"), &unused);
        for sidecar in &sidecars {
            unused.extend(sidecar.mounts().iter().filter_map(|mount| mount.get("name")?.as_str()));
            remove_named(editor, &self.in_pod(&["spec", sidecar.field]), &[sidecar.name()]);
        }
        let containers = ["initContainers", "containers"].into_iter();
        let containers = containers.flat_map(|field| editor.items(&self.in_pod(&["spec", field])));
        let mounts: Vec<&Value> =
            containers.filter_map(|other| other["volumeMounts"].as_array()).flatten().collect();
        unused.retain(|name| mounts.iter().all(|mount| mount["name"] != *name));
        remove_named(editor, &self.in_pod(&["spec", "volumes"]), &unused);
        Ok(true)
    }

    /// The API server's volumes for the old egress file, socket and keys. A volume that may contain anything else is kept.
    fn dedicated_volumes(&self, egress: &Egress, sidecars: &[Container<'_>]) -> Vec<&str> {
        let ApiServer { container, invocation } = self.api_server;
        let volume_of = |path: &str| Some(container.resolve(path)?.volume_name);
        let egress_flag = self.api_server.egress_flag();
        let mut old = Vec::from_iter(egress_flag.map(|flag| flag.value.clone()));
        let socket_of = |it: &Container<'_>| it.invocation().value("uds-name").map(str::to_owned);
        old.extend(sidecars.iter().filter_map(socket_of));
        if let Existing::Tunnel(connection) = &egress.existing {
            old.extend(paths_in(connection));
        }
        let is_other = |flag: &&Flag| egress_flag.is_none_or(|own| own.name != flag.name);
        let other_values = invocation.flags.iter().filter(is_other).map(|flag| flag.value.clone());
        let kept = egress.others.iter().flat_map(|selection| paths_in(&selection["connection"]));
        let needed = Vec::from_iter(other_values.chain(kept).filter_map(|path| volume_of(&path)));
        let is_dedicated =
            |name: &&str| ["egress", "konnectivity", "uds"].iter().any(|word| name.contains(word));
        let volumes = old.iter().filter_map(|path| volume_of(path));
        volumes.filter(|name| is_dedicated(name) && !needed.contains(name)).collect()
    }

    fn unmanaged_error(&self, sidecars: &[Container<'_>], existing: &Existing) -> Diagnostic {
        let flag = self.api_server.egress_flag();
        if let (Existing::Unavailable, [], Some(flag)) = (existing, sidecars, flag) {
            let mounted = self.api_server.container.resolve(&flag.value);
            let location = match mounted.map(|mounted| mounted.source()) {
                Some(MountSource::ConfigMap { name, key }) => {
                    format!("the key {key} of the ConfigMap {name}")
                }
                Some(MountSource::Secret { name, key }) => {
                    format!("the key {key} of the Secret {name}")
                }
                Some(MountSource::Host(path)) => format!("{path} on the host"),
                _ => "not on a volume that towline can read".to_owned(),
            };
            return Diagnostic::error("the API server has an egress file that is not in the input")
                .with_note(format!("it is {location}"))
                .at(flag.value_place(), "it may configure another Konnectivity tunnel, or selections to keep")
                .with_help("add its ConfigMap or the file itself to the input, or point --root at the host's files; --replace discards it without reading it");
        }
        let workload = self.workload();
        let message = format!("{workload} has a Konnectivity tunnel that towline did not set up");
        let error = Diagnostic::error(message);
        let names = sidecars.iter().filter_map(|sidecar| sidecar.node.get("name"));
        let error = names.fold(error, |error, name| error.at(&name.place, "its server"));
        flag.into_iter()
            .fold(error, |error, flag| error.at(flag.value_place(), "its egress file"))
            .with_note("nothing was changed")
            .with_help("`towline import` prints it as a Tunnel; --replace removes it, which `eject` cannot undo")
    }
}

fn remove_named(editor: &mut ObjectEditor<'_>, path: &[&str], names: &[&str]) {
    editor.remove_items(path, |item| names.iter().any(|name| item["name"] == *name));
}

fn paths_in(connection: &Value) -> Vec<String> {
    let transport = &connection["transport"];
    let keys = transport["tcp"]["tlsConfig"].as_object().into_iter().flat_map(|keys| keys.values());
    let paths = keys.chain([&transport["uds"]["udsName"]]);
    paths.filter_map(Value::as_str).map(str::to_owned).collect()
}
