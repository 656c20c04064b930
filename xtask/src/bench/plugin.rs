//! The module inside Helm and kustomize, beside plain Helm.

use anyhow::Result;

use super::{Bench, Report};

pub(super) fn run(_bench: &Bench, _report: &mut Report) -> Result<()> {
    Ok(())
}
