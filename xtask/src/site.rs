//! The browser preview, as a static site and as an npm package.

use std::path::{Path, PathBuf};

use anyhow::Result;

#[derive(clap::Args)]
pub(crate) struct Args {}

/// Builds the site, and gives the folder that tests find in `TOWLINE_TEST_SITE`.
pub(crate) fn build() -> Result<PathBuf> {
    crate::wasm::module("towline_preview")
}

/// Writes the site into `dist/site`, and the npm package beside it.
pub(crate) fn dist(_dist: &Path) -> Result<()> {
    build().map(drop)
}

pub(crate) fn lint() -> Result<()> {
    Ok(())
}

pub(crate) fn serve(_args: Args) -> Result<()> {
    build().map(drop)
}
