use std::fmt;
use std::sync::Arc;

use towline_diagnostic::{Diagnostic, Result, Source};
use towline_template::Str;

/// The largest file of a chart. Helm has the same limit.
pub const MAX_FILE_BYTES: u64 = 5 << 20;

/// The largest chart, unpacked and with its subcharts. Helm has the same limit for each archive.
pub const MAX_CHART_BYTES: u64 = 100 << 20;

/// What an entry takes in an archive besides its content, so that empty entries do not come free.
const ENTRY_BYTES: u64 = 512;

/// A file of a chart. Cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    pub(crate) name: String,
    bytes: Arc<Vec<u8>>,
}

impl File {
    /// `name` counts from the chart's folder, with `/`. As in Helm, a leading byte order mark is dropped.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        if bytes.starts_with(b"\xef\xbb\xbf") {
            bytes.drain(..3);
        }
        Self { name: name.into(), bytes: Arc::new(bytes) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The name and the content, which is not copied unless a clone of the chart still holds it.
    pub(crate) fn into_parts(self) -> (String, Str) {
        (self.name, Arc::unwrap_or_clone(self.bytes).into())
    }

    /// The file as text, under the name that it has inside `origin`.
    pub(crate) fn source(&self, origin: &str) -> Result<Source> {
        Source::decode(format!("{origin}/{}", self.name), self.bytes.to_vec())
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes)", self.name, self.bytes.len())
    }
}

/// Counts what is read of one chart against the limits.
#[derive(Debug, Default)]
pub struct Budget {
    spent: u64,
}

impl Budget {
    /// Accounts for one file or folder of `origin`.
    pub fn spend(&mut self, origin: &str, name: &str, size: u64) -> Result<()> {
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
}

pub(crate) fn too_large(origin: &str) -> Diagnostic {
    let limit = MAX_CHART_BYTES >> 20;
    Diagnostic::error(format!("{origin} unpacks to more than {limit} MiB, the limit for a chart"))
        .with_help("list what the chart does not need in .helmignore")
}
