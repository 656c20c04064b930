//! YAML as Kubernetes and Helm read and write it: YAML 1.1 scalars, positions, and in-place edits.
//!
//! Internal to towline: nothing here is a stable API.

mod duplicate;
pub mod edit;
pub mod helm;
mod line_break;
pub mod look_alike;
mod node;
mod path;
mod read;
mod scalar;
mod write;

pub use node::{Data, Entry, Node, parse, parse_first};
pub use path::{PathSegment, ValuePath};
pub use read::{Builder, ParseBudget, Style, check_size, first_document};
pub use scalar::Scalar;
pub use write::{to_stream, to_string};
