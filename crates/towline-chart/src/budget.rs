//! The limits on what is read of one chart.

use towline_diagnostic::{Diagnostic, Result};
use towline_yaml::Tally;

/// The largest file of a chart. Helm has the same limit.
pub const MAX_FILE_BYTES: u64 = 5 << 20;

/// The largest chart, unpacked and with its subcharts. Helm has the same limit for each archive.
pub const MAX_CHART_BYTES: u64 = 100 << 20;

/// Linux opens no longer path.
const MAX_PATH_BYTES: usize = 4096;

/// What an entry takes in an archive besides its content, so that empty entries do not come free.
const ENTRY_BYTES: u64 = 512;

/// Counts what is read of one chart against the limits.
#[derive(Debug, Default)]
pub struct Budget {
    spent: u64,
    /// Of every Chart.yaml and lock file.
    pub(crate) yaml: Tally,
}

impl Budget {
    /// Accounts for one file or folder of `origin`.
    pub fn spend(&mut self, origin: &str, name: &str, size: u64) -> Result<()> {
        if name.len() > MAX_PATH_BYTES {
            let start = &name[..name.floor_char_boundary(60)];
            return Err(Diagnostic::error(format!(
                "a path in {origin} is longer than {MAX_PATH_BYTES} bytes"
            ))
            .with_note(format!("it starts with {start:?}")));
        }
        if size > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(Diagnostic::error(format!(
                "{name} in {origin} is larger than {limit} MiB, the limit for a file of a chart"
            ))
            .with_help("list it in .helmignore; Helm refuses such a chart too"));
        }
        self.spent += ENTRY_BYTES + size;
        if self.spent > MAX_CHART_BYTES { Err(too_large(origin)) } else { Ok(()) }
    }

    pub(crate) fn left(&self) -> u64 {
        MAX_CHART_BYTES.saturating_sub(self.spent)
    }

    /// Accounts for what an archive unpacked to besides its files: long headers, and padding.
    pub(crate) fn leave_at_most(&mut self, bytes: u64) {
        self.spent = self.spent.max(MAX_CHART_BYTES - bytes);
    }
}

pub(crate) fn too_large(origin: &str) -> Diagnostic {
    let limit = MAX_CHART_BYTES >> 20;
    Diagnostic::error(format!("{origin} unpacks to more than {limit} MiB, the limit for a chart"))
        .with_help("list what the chart does not need in .helmignore")
}
