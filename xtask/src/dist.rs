//! All that a release holds.

use anyhow::Result;

pub(crate) fn run() -> Result<()> {
    let dist = crate::target_folder().join("dist");
    crate::plugin::dist(&dist, &crate::release_binary()?)?;
    crate::site::dist(&dist)
}
