//! A file of a chart.

use std::fmt;
use std::sync::Arc;

use towline_diagnostic::{Result, Source};
use towline_template::Str;

/// A file of a chart. Cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    pub(crate) name: String,
    pub(crate) bytes: Arc<Vec<u8>>,
}

impl File {
    /// `name` is relative to the chart's folder, with `/` separators. As in Helm, a leading byte order mark is dropped.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        if bytes.starts_with(b"\xef\xbb\xbf") {
            bytes.drain(..3);
        }
        Self { name: name.into(), bytes: Arc::new(bytes) }
    }

    /// The path relative to the chart's folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The content, without a byte order mark.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The name and the content, which is not copied.
    pub(crate) fn into_parts(self) -> (String, Str) {
        (self.name, self.bytes.into())
    }

    /// Reads the files of a chart's archive, which may be untrusted. `origin` is its name in messages.
    pub fn unpack(origin: &str, archive: &[u8]) -> Result<Vec<Self>> {
        crate::archive::read(origin, archive, &mut crate::Budget::default())
    }

    /// Whether Helm installs it as a CRD.
    pub fn is_crd(&self) -> bool {
        let extension = self.name.rsplit_once('.').map_or("", |(_, extension)| extension);
        self.name.starts_with("crds/")
            && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// The file as text, named by its path within `origin`. Invalid sequences are replaced.
    pub fn lossy_source(&self, origin: &str) -> Source {
        Source::decode_lossy(format!("{origin}/{}", self.name), self.bytes.to_vec())
    }

    /// Decodes the file as text, named by its path within `origin`.
    pub(crate) fn source(&self, origin: &str) -> Result<Source> {
        Source::decode(format!("{origin}/{}", self.name), self.bytes.to_vec())
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes)", self.name, self.bytes.len())
    }
}
