//! A temporary tunnel on a bootstrap node: what `up` must make, and what `down` must undo.
//!
//! On the node, a [`Record`] lists what was made. In the cluster, the label [`OWNER_LABEL`] does.

mod firewall;
mod objects;
mod plan;
mod record;
mod root;

pub use firewall::{Action, Rule};
pub use objects::{KINDS, Kind, OWNER_LABEL, describe, pod_security_of, without_keys};
pub use plan::{Plan, reason_to_skip};
pub use record::Record;
pub use root::Root;
