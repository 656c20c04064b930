//! What other programs call: kustomize's KRM function, and Helm's getter and post-renderer.

mod getter;
mod krm;
mod post_render;

pub use getter::chart_at;
pub use krm::{Function, Offline, Puller};
pub use post_render::PostRender;
