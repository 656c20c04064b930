//! Between DaemonSet and Deployment.

use serde_json::{Map, Value, json};
use towline_diagnostic::{Diagnostic, Result};
use towline_yaml::Entry;

use super::{PAUSE_KEY, PAUSE_SPELLING, pause, resume};
use crate::pod::text;
use crate::{Draft, Pod, SERVER_METADATA, Selector};

const DEFAULT_REPLICAS: u32 = 2;
const HOST_NAME: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// What controllers and kubectl wrote about the old object.
const SERVER_ANNOTATIONS: [&str; 3] = [
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// Without a count, a Deployment keeps its own and a DaemonSet gets two.
    ToDeployment {
        replicas: Option<u32>,
    },
    ToDaemonSet,
}

impl Conversion {
    pub fn kind(self) -> &'static str {
        if self == Self::ToDaemonSet { "DaemonSet" } else { "Deployment" }
    }
}

/// Returns the warnings. A paused workload stays paused.
pub fn convert(draft: &mut Draft<'_>, conversion: Conversion) -> Result<Vec<Diagnostic>> {
    let object = draft.object;
    let was_paused = object.annotation(PAUSE_KEY).is_some()
        || object.at(&super::NODE_SELECTOR).is_some_and(|it| it.get(PAUSE_KEY).is_some());
    let mut warnings = Vec::new();
    if was_paused {
        resume(draft, PAUSE_KEY)?;
    }
    if let Some(pod) = object.pod().filter(|_| object.kind() != conversion.kind()) {
        warnings.extend(make_new_object(draft, conversion.kind())?);
        warnings.extend(match conversion {
            Conversion::ToDeployment { .. } => to_deployment(draft, pod)?,
            Conversion::ToDaemonSet => to_daemon_set(draft, pod)?,
        });
    }
    if let Conversion::ToDeployment { replicas: Some(count) } = conversion {
        draft.set(&["spec"], "replicas", count.into())?;
    }
    if was_paused {
        pause(draft)?;
    }
    Ok(warnings)
}

fn make_new_object(draft: &mut Draft<'_>, kind: &str) -> Result<Option<Diagnostic>> {
    draft.set(&[], "apiVersion", "apps/v1".into())?;
    draft.set(&[], "kind", kind.into())?;
    draft.remove(&[], "status");
    for field in SERVER_METADATA {
        draft.remove(&["metadata"], field);
    }
    for annotation in SERVER_ANNOTATIONS.into_iter().chain([PAUSE_SPELLING]) {
        draft.remove_annotation(annotation);
    }
    draft.remove(&["spec", "template", "metadata"], "creationTimestamp");
    let owner =
        draft.object.at(&["metadata", "ownerReferences"]).and_then(|owners| owners.items().first());
    Ok(owner.map(|owner| {
        Diagnostic::warning(format!(
            "{} has an owner, which may make it again once it is deleted",
            draft.object
        ))
        .at(&owner.place, format!("the {kind} does not belong to this owner"))
        .with_help("keep the old one stopped with `towline pause --policy`")
    }))
}

fn to_deployment(draft: &mut Draft<'_>, pod: Pod<'_>) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::from_iter(bound_to_node(pod));
    warnings.extend(stays_on_dead_nodes(pod));
    let needs_own_node = needs_own_node(pod);
    if let Some(node) = pod
        .object
        .at(&["spec", "updateStrategy", "type"])
        .filter(|it| it.as_str() == Some("OnDelete"))
    {
        warnings.push(
            Diagnostic::warning("a Deployment has no OnDelete strategy")
                .at(&node.place, "from now on, a changed template replaces the pods one by one"),
        );
    }

    let old = draft.get(&["spec", "updateStrategy"]).clone();
    let (surge, unavailable) = pace(&old);
    // A further pod that finds no free node would hold up the update for ever.
    let (surge, unavailable) = if needs_own_node && is_zero(&unavailable) {
        (json!(0), json!(1))
    } else {
        (surge, unavailable)
    };
    let spec = draft.map(&["spec"])?;
    spec.shift_remove("templateGeneration");
    spec.shift_remove("replicas");
    spec.shift_insert(0, "replicas".to_owned(), DEFAULT_REPLICAS.into());
    replace_key(spec, "updateStrategy", "strategy", rolling_update(surge, unavailable));

    let selector = match draft.get(&["spec", "selector"]) {
        Value::Null => {
            json!({"matchLabels": draft.get(&["spec", "template", "metadata", "labels"])})
        }
        selector => selector.clone(),
    };
    draft.set(&["spec"], "selector", selector.clone())?;
    let term = json!({"labelSelector": selector, "topologyKey": HOST_NAME});
    let (strength, term) = if needs_own_node {
        (REQUIRED, term)
    } else {
        (PREFERRED, json!({"weight": 100, "podAffinityTerm": term}))
    };
    let terms = draft.list(&anti_affinity(strength))?;
    if !terms.contains(&term) {
        terms.push(term);
    }
    Ok(warnings)
}

fn to_daemon_set(draft: &mut Draft<'_>, pod: Pod<'_>) -> Result<Vec<Diagnostic>> {
    let old = draft.get(&["spec", "strategy"]).clone();
    let (surge, unavailable) = match old["type"].as_str() {
        Some("Recreate") => (json!(0), json!("100%")),
        _ => pace(&old),
    };
    // A DaemonSet takes just one of the two, and a second pod on a node cannot have the first one's ports.
    let (surge, unavailable) = match is_zero(&unavailable) {
        true if !needs_own_node(pod) && !is_zero(&surge) => (surge, unavailable),
        true => (json!(0), json!(1)),
        false => (json!(0), unavailable),
    };
    let spec = draft.map(&["spec"])?;
    replace_key(spec, "strategy", "updateStrategy", rolling_update(surge, unavailable));
    for field in ["replicas", "paused", "progressDeadlineSeconds", "rollbackTo"] {
        spec.shift_remove(field);
    }

    // Rules that spread its own pods would leave most of a DaemonSet's pending.
    let selects_itself = |term: &Value| {
        let selector = &term.get("podAffinityTerm").unwrap_or(term)["labelSelector"];
        selector.is_object() && Selector::from_json(selector).matches(|key| pod.label(key))
    };
    for strength in [REQUIRED, PREFERRED] {
        draft.remove_items(&anti_affinity(strength), selects_itself);
    }
    draft.remove_items(&["spec", "template", "spec", "topologySpreadConstraints"], selects_itself);

    let claim = pod.volumes().iter().find_map(|volume| volume.entry("persistentVolumeClaim"));
    Ok(Vec::from_iter(claim.map(|claim| {
        Diagnostic::warning(format!(
            "the pods of {} will share one volume claim across all nodes",
            pod.object
        ))
        .at(&claim.key_place, "most volumes can be attached to one node only")
    })))
}

/// Two of its pods on one node would want the same ports.
fn needs_own_node(pod: Pod<'_>) -> bool {
    pod.uses_host_network() || host_port(pod).is_some()
}

fn host_port(pod: Pod<'_>) -> Option<&Entry> {
    let ports = pod.containers().flat_map(|container| container.ports());
    let mut entries = ports.filter_map(|port| port.entry("hostPort"));
    entries.find(|entry| !entry.value.is_null() && entry.value.as_i64() != Some(0))
}

fn anti_affinity(strength: &str) -> [&str; 6] {
    ["spec", "template", "spec", "affinity", "podAntiAffinity", strength]
}

/// The `maxSurge` and `maxUnavailable` of a strategy; by default, one pod at a time.
fn pace(strategy: &Value) -> (Value, Value) {
    let written =
        |key: &str| Some(strategy["rollingUpdate"][key].clone()).filter(|value| !value.is_null());
    (written("maxSurge").unwrap_or(json!(0)), written("maxUnavailable").unwrap_or(json!(1)))
}

fn is_zero(amount: &Value) -> bool {
    *amount == 0 || *amount == "0%"
}

fn rolling_update(surge: Value, unavailable: Value) -> Value {
    json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}})
}

fn replace_key(map: &mut Map<String, Value>, old: &str, new: &str, value: Value) {
    map.shift_remove(new);
    let position = map.keys().position(|key| key == old).unwrap_or(map.len());
    map.shift_remove(old);
    map.shift_insert(position, new.to_owned(), value);
}

fn bound_to_node(pod: Pod<'_>) -> Option<Diagnostic> {
    let is_set = |key| pod.spec.entry(key).filter(|entry| entry.value.as_bool() == Some(true));
    let host_path = pod.volumes().iter().find_map(|volume| volume.entry("hostPath"));
    let signs =
        [is_set("hostNetwork"), is_set("hostPID"), is_set("hostIPC"), host_path, host_port(pod)];
    let warning = Diagnostic::warning(format!("{} looks bound to its node", pod.object))
        .with_help("a Deployment runs on a few nodes only; if it serves the node that it runs on, use `towline exclude`");
    let warning = signs.into_iter().flatten().fold(warning, |warning, sign| {
        warning.at(&sign.key_place, format!("it uses {}", sign.key))
    });
    (!warning.labels().is_empty()).then_some(warning)
}

fn stays_on_dead_nodes(pod: Pod<'_>) -> Option<Diagnostic> {
    let blanket = pod.spec.get("tolerations")?.items().iter().find(|toleration| {
        text(toleration, "key").is_none_or(str::is_empty)
            && matches!(text(toleration, "effect"), None | Some("" | "NoExecute"))
            && toleration.get("tolerationSeconds").is_none()
    })?;
    Some(
        Diagnostic::warning(format!(
            "a pod of {} on a node that has failed will not be replaced",
            pod.object
        ))
        .at(&blanket.place, "this tolerates every NoExecute taint, for ever")
        .with_help("remove this toleration, or give it a key"),
    )
}
