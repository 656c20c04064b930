//! Finding the images in Kubernetes objects, and pointing them at a mirror.
//!
//! It knows nothing of charts but that they can be rendered again. Internal to towline: nothing here is a stable API.

mod compare;
mod find;
mod inventory;
mod reference;
mod relocation;
mod search;
mod text;

pub use find::{Origin, relocated};
pub use inventory::{Image, Inventory, Sighting, Skip};
pub use reference::{DOCKER_HUB, Prefix, Reference, is_repository, is_tag};
pub use relocation::Relocation;
pub use search::search;
