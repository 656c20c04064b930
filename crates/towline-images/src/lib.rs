//! Finds the images in Kubernetes objects, and points them at a mirror.
//!
//! This crate does not depend on charts: the caller passes in a render function. Internal to towline: nothing
//! here is a stable API.

mod candidates;
mod compare;
mod find;
mod hint;
mod inventory;
mod occurrence;
mod reference;
mod relocation;
mod rewrite;
mod search;
mod skip;
mod split;
mod text;

pub use inventory::{Image, ImageUse, Inventory};
pub use occurrence::Origin;
pub use reference::{
    DOCKER_HUB, Prefix, Reference, is_repository, is_tag, tag_to_version, version_to_tag,
};
pub use relocation::Relocation;
pub use rewrite::Rewriter;
pub use search::{Renderable, search};
pub use skip::SkippedImage;
