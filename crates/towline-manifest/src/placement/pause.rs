use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result};

use super::{NODE_SELECTOR, NODE_TERMS, terms};
use crate::{Draft, Object};

/// The node label that a paused DaemonSet asks for, and the annotation with what `resume` must know.
pub const PAUSE_KEY: &str = "towline.dev/paused";
pub const PAUSE_SPELLING: &str = "towline.dev/paused-spelling";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The count before the pause; `None` where none was written, and for a DaemonSet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replicas: Option<i64>,
}

/// A node selector holds beside every alternative of an affinity, so one entry that no node has stops a DaemonSet.
pub fn pause(draft: &mut Draft<'_>) -> Result<()> {
    let earlier: Option<Record> = draft.read_record(PAUSE_KEY)?;
    if draft.value["kind"].as_str().unwrap_or(draft.object.kind()) == "DaemonSet" {
        draft.set(&NODE_SELECTOR, PAUSE_KEY, "true".into())?;
        return draft.write_record(PAUSE_KEY, &Record::default());
    }
    let replicas = draft.get(&["spec", "replicas"]).clone();
    if !replicas.is_null() && !replicas.is_i64() {
        let place =
            draft.object.at(&["spec", "replicas"]).map_or(draft.object.place(), |node| &node.place);
        return Err(Diagnostic::error(format!(
            "the replicas of {} are no whole number",
            draft.object
        ))
        .at(place, "this count could not be restored")
        .with_help("write a number, without quotes"));
    }
    // Whoever scaled it up since an earlier pause has chosen the count to come back to.
    let record =
        earlier.filter(|_| replicas == 0).unwrap_or(Record { replicas: replicas.as_i64() });
    draft.set(&["spec"], "replicas", json!(0))?;
    draft.write_record(PAUSE_KEY, &record)
}

/// Also takes out every demand for the node label `key`, which is how a pause is made by hand.
pub fn resume(draft: &mut Draft<'_>, key: &str) -> Result<()> {
    if let Some(Record { replicas }) = draft.read_record(PAUSE_KEY)?
        && *draft.get(&["spec", "replicas"]) == 0
    {
        match replicas {
            Some(count) => draft.set(&["spec"], "replicas", count.into())?,
            None => draft.remove(&["spec"], "replicas"),
        }
    }
    draft.remove_annotation(PAUSE_KEY);
    for key in [PAUSE_KEY, key] {
        draft.remove(&NODE_SELECTOR, key);
        remove_from_affinity(draft, key);
    }
    Ok(())
}

/// Whether [`resume`] has anything to do.
pub fn is_paused(object: &Object, key: &str) -> bool {
    let mut draft = Draft::of(object);
    resume(&mut draft, key).is_err() || draft.value != object.node().to_json()
}

fn remove_from_affinity(draft: &mut Draft<'_>, key: &str) {
    let demands = |expression: &Value| {
        expression["key"] == key && matches!(expression["operator"].as_str(), Some("Exists" | "In"))
    };
    let (all, asks_nothing_else) =
        (terms::all(draft), |term: &Value| terms::asks_only(term, demands));
    // A term that held just the key goes, and if it stood for "anywhere", all do.
    if all.iter().any(asks_nothing_else) {
        let ran_anywhere = all.iter().all(|term| terms::expressions(term).iter().any(demands));
        draft.remove_items(&NODE_TERMS, |term| ran_anywhere || asks_nothing_else(term));
    }
    terms::remove_requirements(draft, demands);
}
