//! What a native process provides to the core: files, threads, the clock and entropy.
//!
//! Internal to towline: nothing here is a stable API.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "provides the I/O")]

mod background;
pub mod files;
mod helm_plugin;
mod host;
mod interrupts;
mod post_renderer;
mod stack;
mod workers;

pub use background::Background;
pub use host::{NativeHost, path_variable, source_date_epoch};
pub use interrupts::DeferredInterrupts;
pub use post_renderer::PostRenderer;
pub use stack::{STACK_BYTES, on_large_stack};
pub use workers::Workers;
