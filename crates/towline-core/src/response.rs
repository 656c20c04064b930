use std::path::PathBuf;

use towline_diagnostic::Diagnostic;

/// What an operation asks its host to show and to write.
#[derive(Debug, Default)]
pub struct Response {
    /// Data, for standard output.
    pub output: Vec<u8>,
    /// For standard error. With an error among them, the host writes no file.
    pub diagnostics: Vec<Diagnostic>,
    /// Written all or none, each atomically.
    pub files: Vec<OutputFile>,
    /// What was done and what to do next, for standard error once the files are written.
    pub summary: String,
    /// The output itself reports a failure, as the findings of `check` may.
    pub reports_failure: bool,
}

impl Response {
    pub fn output(output: impl Into<Vec<u8>>) -> Self {
        Self { output: output.into(), ..Self::default() }
    }

    /// Whether the exit status is 1.
    pub fn failed(&self) -> bool {
        self.reports_failure || self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

impl From<Diagnostic> for Response {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic], ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub access: Access,
}

impl OutputFile {
    pub fn ordinary(path: PathBuf, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path, bytes: bytes.into(), access: Access::Ordinary }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The mode and owner of the file that it replaces, else those of any new file.
    Ordinary,
    /// Mode 0600, from its first byte on.
    Secret,
}
