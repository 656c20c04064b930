//! The Helm plugin, as a folder and as archives.

use std::path::{Path, PathBuf};

use anyhow::Result;

/// Builds the plugin, and gives the folder that tests find in `TOWLINE_TEST_PLUGIN`.
pub(crate) fn build() -> Result<PathBuf> {
    crate::wasm::module("towline_plugin")
}

/// Writes the plugin's share of a release.
pub(crate) fn dist(_dist: &Path) -> Result<()> {
    build().map(drop)
}
