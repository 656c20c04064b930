//! Finding the images in Kubernetes objects, and pointing them at a mirror.
//!
//! Internal to towline: nothing here is a stable API.

mod reference;

pub use reference::{DOCKER_HUB, Prefix, Reference, is_repository, is_tag};
