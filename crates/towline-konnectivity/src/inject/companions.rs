//! The objects that come with the edit: the egress file's ConfigMap, the Services, and a server's own Deployment.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result};
use towline_manifest::{Draft, Object};

use super::pod::ANNOTATIONS;
use super::record::{self, ADDED, Record};
use super::settled::covers;
use super::{Changes, Injection, may_share_namespace};
use crate::Server;
use crate::server::{EGRESS_FILE, TUNNEL_LABEL};

const BODIES: [&str; 2] = ["data", "spec"];

/// The value of [`ADDED`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Mark {
    digest: String,
    /// The keys that came from the Tunnel, and go when it no longer has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    annotations: Vec<String>,
}

impl Mark {
    fn of(wanted: &Value) -> Self {
        let annotations = wanted["metadata"]["annotations"]
            .as_object()
            .into_iter()
            .flat_map(|all| all.keys().cloned());
        Self { digest: digest(wanted), annotations: annotations.collect() }
    }
}

/// Without its namespace, which an export has where the file that was applied had none.
pub(super) fn digest(object: &Value) -> String {
    let metadata = &object["metadata"];
    record::digest(&json!([
        metadata["name"],
        metadata["annotations"],
        BODIES.map(|body| &object[body])
    ]))
}

/// Whether `inject` added this object for that workload.
pub(super) fn came_with(object: &Object, workload: &Object, record: &Record) -> bool {
    let namespace = object.namespace();
    object.annotation(ADDED).is_some()
        && object.label(TUNNEL_LABEL) == Some(&record.tunnel)
        && (may_share_namespace(namespace, workload.namespace())
            || namespace == record.namespace.as_deref())
}

impl<'a> Injection<'a> {
    /// None for a static pod, whose file a kubelet reads as one Pod.
    pub(super) fn companions(&self, server: &Server<'_>, egress: &str) -> Vec<Value> {
        let Some(mut config_map) = server.config_map() else { return Vec::new() };
        config_map.data.get_or_insert_default().insert(EGRESS_FILE.to_owned(), egress.to_owned());
        if let Some(namespace) = self.workload().namespace() {
            config_map.metadata.namespace = Some(namespace.to_owned());
        }
        let others = [
            json!(server.agent_service()),
            json!(server.frontend_service()),
            json!(server.deployment()),
        ];
        [json!(config_map)].into_iter().chain(others).filter(|object| !object.is_null()).collect()
    }

    /// The changes to the objects that are there, and the objects that are not.
    pub(super) fn place_companions(
        &self,
        wanted: Vec<Value>,
        earlier: Option<&Record>,
    ) -> Result<(Changes<'a>, Vec<Value>)> {
        let (mut changes, mut missing) = (Changes::new(), Vec::new());
        for mut object in wanted {
            let is_it = |other: &&Object| {
                object["kind"] == other.kind()
                    && object["metadata"]["name"] == other.name()
                    && may_share_namespace(
                        object["metadata"]["namespace"].as_str(),
                        other.namespace(),
                    )
            };
            if let Some(existing) = self.objects().find(is_it) {
                changes.push(self.updated(existing, &object)?);
            } else {
                object["metadata"]["annotations"][ADDED] =
                    json!(Mark::of(&object)).to_string().into();
                missing.push(object);
            }
        }
        let is_stale = |object: &&Object| {
            earlier.is_some_and(|record| came_with(object, self.workload(), record))
                && !object.is_made_by_workload()
                && changes.iter().all(|(kept, _)| kept != object)
        };
        let stale: Changes<'a> =
            self.objects().filter(is_stale).map(|object| (object, Value::Null)).collect();
        changes.extend(stale);
        Ok((changes, missing))
    }

    /// One that `towline build` wrote is brought up to date too, but stays the user's to remove.
    fn updated(&self, existing: &'a Object, wanted: &Value) -> Result<(&'a Object, Value)> {
        if existing.label(TUNNEL_LABEL) != Some(self.tunnel.name()) || existing == self.workload() {
            return Err(Diagnostic::error(format!(
                "{existing} is there already, and is not this tunnel's"
            ))
            .at(existing.place(), "the tunnel needs this name")
            .with_help("remove it, or give the Tunnel another name"));
        }
        let mut draft = Draft::of(existing);
        let (old, new): (Option<Mark>, _) = (draft.read_record(ADDED)?, Mark::of(wanted));
        let is_same_tunnel = old.as_ref().is_none_or(|old| old.digest == new.digest);
        for body in BODIES.into_iter().filter(|body| !wanted[body].is_null()) {
            if !is_same_tunnel || !covers(draft.get(&[body]), &wanted[body]) {
                draft.set(&[], body, wanted[body].clone())?;
            }
        }
        for key in
            old.iter().flat_map(|old| &old.annotations).filter(|key| !new.annotations.contains(key))
        {
            draft.remove_annotation(key);
        }
        for (key, value) in wanted["metadata"]["annotations"].as_object().into_iter().flatten() {
            draft.set(&ANNOTATIONS, key, value.clone())?;
        }
        if !is_same_tunnel {
            draft.annotate(ADDED, json!(new).to_string())?;
        }
        Ok(draft.finish())
    }
}
