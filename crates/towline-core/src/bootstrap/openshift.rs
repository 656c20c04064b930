//! Connects OpenShift's bootstrap API server through its KubeAPIServerConfig, without editing its pod.
//!
//! That pod mounts none of towline's folders, so the few files that it needs move next to its configuration.

use std::path::Path;

use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_konnectivity::inject::{names_egress_file, read_config};
use towline_konnectivity::tunnel::Credential;
use towline_manifest::openshift::{self, API_VERSION, ARGUMENTS, KIND};
use towline_manifest::{ApiServer, EGRESS_FLAG, Manifests, MountSource, ObjectEditor};

use super::Root;
use crate::{Host, input};

/// The folder that holds the API server's configuration.
pub(super) struct ConfigFolder {
    on_node: String,
    in_pod: String,
    /// The configuration's path on the node.
    pub(super) config: String,
}

impl ConfigFolder {
    /// Takes the folder from the API server's pod. Until that exists, it is the installer's usual one.
    pub(super) fn of(api_server: Option<&ApiServer<'_>>) -> Result<Self> {
        let Some(api_server) = api_server else {
            let (on_node, in_pod) = (openshift::BOOTSTRAP_FOLDER, openshift::BOOTSTRAP_MOUNT);
            let config = format!("{on_node}/{}", openshift::BOOTSTRAP_FILE);
            return Ok(Self { on_node: on_node.to_owned(), in_pod: in_pod.to_owned(), config });
        };
        let on_node = |path: &str| match api_server.container.resolve(path)?.source() {
            MountSource::Host(path) => Some(path),
            _ => None,
        };
        let found = api_server.flags_file().and_then(|flag| {
            let (in_pod, _) = flag.known_value()?.rsplit_once('/')?;
            let config = on_node(&flag.value)?;
            Some(Self { on_node: on_node(in_pod)?, in_pod: in_pod.to_owned(), config })
        });
        found.ok_or_else(|| {
            let cause = "this has no --openshift-config in a folder of the node";
            Diagnostic::error(format!("the API server would not read a {KIND} override"))
                .at(api_server.container.pod.object.place(), cause)
                .with_help("omit --config-override, so that `up` edits this pod instead")
        })
    }

    /// The folder that towline creates in it.
    pub(super) fn own_folder(&self) -> String {
        format!("{}/towline", self.on_node)
    }

    /// Where a path under `host_dir` is on the node. The server's keys stay out of the API server's sight.
    pub(super) fn on_node(&self, host_dir: &str, path: &str) -> String {
        moved(host_dir, path, &self.own_folder())
    }

    /// Where the API server sees that path.
    pub(super) fn in_pod(&self, host_dir: &str, path: &str) -> String {
        moved(host_dir, path, &format!("{}/towline", self.in_pod))
    }

    /// Fails if the configuration names another egress file, and warns if it was rendered without the override.
    pub(super) fn check(
        &self,
        host: &dyn Host,
        root: &Root,
        egress_file: &str,
    ) -> Result<Option<Diagnostic>> {
        let Some(source) = input::read_if_exists(host, &root.join(&self.config))? else {
            return Ok(None);
        };
        let is_merged = names_egress_file(&openshift::flags(&read_config(&source)?), egress_file)?;
        Ok((!is_merged).then(|| {
            Diagnostic::warning(format!("{} was rendered without the override", source.name()))
                .with_note(
                    "the API server does not use the tunnel until it starts with the override",
                )
                .with_help("render it again with --config-override-files")
        }))
    }
}

fn moved(host_dir: &str, path: &str, folder: &str) -> String {
    let is_shared = |rest: &&Path| {
        ["egress", "socket", Credential::FrontendClient.name()]
            .iter()
            .any(|it| rest.starts_with(it))
    };
    let rest = Path::new(path).strip_prefix(host_dir).ok().filter(is_shared);
    rest.map_or(path.to_owned(), |rest| format!("{folder}/{}", rest.display()))
}

/// Returns an egress file with each of its paths replaced.
pub(super) fn with_paths(egress_file: String, new: &dyn Fn(&str) -> String) -> Result<String> {
    fn replace(value: &mut Value, new: &dyn Fn(&str) -> String) {
        match value {
            Value::String(text) => *text = new(text),
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, new)),
            Value::Object(map) => map.values_mut().for_each(|value| replace(value, new)),
            _ => {}
        }
    }
    let documents = towline_yaml::parse(&Source::new("the egress file", egress_file))?;
    let mut file = documents.first().map(towline_yaml::Node::to_json).unwrap_or_default();
    replace(&mut file, new);
    towline_yaml::to_string(&file)
}

/// The file for the `--config-override-files` flag of `cluster-kube-apiserver-operator render`.
pub(super) fn config_override(egress_file: &str) -> Result<String> {
    let arguments = json!({EGRESS_FLAG: [egress_file]});
    towline_yaml::to_string(&json!({"apiVersion": API_VERSION, "kind": KIND, ARGUMENTS: arguments}))
}

/// Returns a rendered configuration without what the override added to it.
pub(super) fn without_override(file: &Manifests, egress_file: &str) -> Result<String> {
    let edits = file.objects.iter().map(|config| {
        let mut editor = ObjectEditor::new(config);
        editor.remove_items(&[ARGUMENTS, EGRESS_FLAG], |path| *path == egress_file);
        editor.finish()
    });
    file.rewrite(&edits.collect::<Vec<_>>())
}
