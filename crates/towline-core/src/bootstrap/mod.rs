//! A temporary tunnel on a bootstrap node: what `up` must make, and what `down` must undo.
//!
//! On the node, a [`Record`] lists what was made. In the cluster, a label does: see [`owned_by`].

mod address;
mod firewall;
mod live;
mod objects;
mod plan;
mod record;
mod root;

pub use address::{is_dialable, node_address};
pub use firewall::{Action, Rule};
pub use live::{Standing, describe, name_of, namespace_of, owned_by, pods_of, without_keys};
pub use objects::{KINDS, Kind};
pub use plan::{Plan, reason_to_skip};
pub use record::Record;
pub use root::Root;
