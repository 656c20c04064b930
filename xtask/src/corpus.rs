//! towline beside Helm on a folder of real charts.

use std::path::PathBuf;

use anyhow::{Result, bail};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder of unpacked charts
    dir: PathBuf,
}

pub(crate) fn run(args: Args) -> Result<()> {
    bail!("nothing compares {} yet", args.dir.display())
}
