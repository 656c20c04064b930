//! Inspects and edits arbitrary Kubernetes objects: their pods, command lines, mounts and node placement.
//!
//! Objects are untyped trees, and every value keeps its source location. Internal to towline: nothing here is
//! a stable API.

mod api_server;
mod argument;
mod edit_arguments;
mod editor;
mod flags;
mod image;
mod invocation;
mod json;
mod manifests;
mod mounts;
mod object;
pub mod openshift;
pub mod placement;
mod pod;
mod quantity;
mod reversible;
mod rewrite;
pub mod schema;
mod selector;
mod shell;

pub use api_server::{ApiServer, EGRESS_FLAG, KUBE_APISERVER};
pub use argument::{Argument, ArgumentPosition, Embedding};
pub use editor::ObjectEditor;
pub use flags::{Flag, FlagSyntax, parse_bool};
pub use image::Image;
pub use invocation::{Invocation, Program};
pub use manifests::Manifests;
pub use mounts::{MountSource, MountedPath};
pub use object::{Object, SERVER_METADATA};
pub use pod::{Container, Pod, Role, RunAs};
pub use quantity::quantity;
pub use reversible::ReversibleEdit;
pub use selector::{Selector, parse_label_key, parse_label_value};
pub use shell::shell_quote;

#[cfg(test)]
fn read(text: &str) -> Manifests {
    let manifests = Manifests::read(&towline_diagnostic::Source::new("f", text));
    assert_eq!(manifests.errors, []);
    manifests
}
