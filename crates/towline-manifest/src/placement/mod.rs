//! Where a node agent runs: nowhere, on fewer nodes, or as another kind of workload.

mod convert;
mod exclude;
mod pause;
mod policy;
mod terms;

pub use convert::{Conversion, convert};
pub use exclude::{NodeLabel, exclude, undo_exclude};
pub use pause::{PAUSE_KEY, PAUSE_SPELLING, is_paused, pause, resume};
pub use policy::{Policy, PolicyVersion};

use crate::Object;

const NODE_SELECTOR: [&str; 4] = ["spec", "template", "spec", "nodeSelector"];

/// The path to the alternatives of which a node must meet one.
const NODE_TERMS: [&str; 7] = [
    "spec",
    "template",
    "spec",
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
];

/// Pods and ReplicaSets follow their owners.
pub const WORKLOAD_KINDS: [&str; 3] = ["DaemonSet", "Deployment", "StatefulSet"];

pub fn is_workload(object: &Object) -> bool {
    WORKLOAD_KINDS.contains(&object.kind()) && object.pod().is_some()
}
