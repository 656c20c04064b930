//! OCI stores, the one copy between any two of them, and signatures.
//!
//! A [`Store`] is a [`Registry`], or a [`Layout`] in memory, in a folder or in a tar file. Calls block; work that
//! runs side by side uses threads, and only the network has a runtime, started on first use.
//! Internal to towline: nothing here is a stable API.

pub mod attachments;
mod blob;
pub mod bundle;
pub mod chart;
mod copy;
mod digest;
mod layout;
mod manifest;
mod parallel;
mod plan;
pub mod plugin;
mod registry;
mod serve;
pub mod signature;
mod store;

pub use copy::{Copier, Outcome, Progress};
pub use digest::Digest;
pub use layout::{FolderWriter, Layout, Name};
pub use manifest::Descriptor;
pub use plan::Item;
pub use registry::{Access, Credential, Registry, Settings, Tls};
pub use serve::{Catalog, Content, Server};
pub use store::{Repository, Store};

use std::io::Read;
use std::path::Path;

/// A file of logins or of certificates.
fn read_setting(path: &Path) -> std::io::Result<Vec<u8>> {
    const MAX_BYTES: usize = 4 << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(std::io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Every lock here guards a cache or a table that is whole between any two statements.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Others' text, made safe and short enough for a terminal.
fn printable(text: &str) -> String {
    text.trim().chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
