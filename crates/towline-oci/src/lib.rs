//! OCI stores, copying between them, bundles and cosign signatures.
//!
//! A [`Store`] is a [`Registry`], or a [`Layout`] in memory, in a folder or in a tar file. All calls block. Parallel
//! work uses threads, and only network I/O uses an async runtime, which starts on first use.
//! Internal to towline: nothing here is a stable API.
#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "stores use files and the network"
)]

mod attachments;
mod blob;
pub mod bundle;
mod chart;
mod copy;
mod digest;
mod layout;
mod manifest;
mod parallel;
mod plan;
pub mod plugin;
mod push;
mod registry;
mod schedule;
mod serve;
pub mod signature;
mod store;

pub use chart::ChartArtifact;
pub use copy::{Copier, CopyStatus, Progress, Upload};
pub use digest::Digest;
pub use layout::{Artifact, FolderWriter, Layout, Name, Output, Written};
pub use manifest::Descriptor;
pub use plan::Item;
pub use push::{ArtifactSet, ChartPrefix, Destination, PushReport, Pushed};
pub use registry::{
    Access, Credential, Http, HttpLogin, HttpResponse, Registry, RegistryOptions, Tls,
};
pub use serve::{Catalog, CatalogSource, Server, ServerOptions};
pub use store::{Repository, Store};

use std::io::Read;
use std::path::Path;

/// Reads a credentials or certificate file, up to a size limit.
fn read_config_file(path: &Path) -> std::io::Result<Vec<u8>> {
    const MAX_BYTES: usize = 4 << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(std::io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Ignores poisoning: every mutex in this crate guards a cache or table that is never left inconsistent.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Truncates untrusted text and replaces its control characters with spaces, so that it is safe to print.
fn sanitized(text: &str) -> String {
    text.trim().chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
