use std::fmt;

/// One way in which values break a schema. `Display` prints the path and the cause.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Violation {
    /// The value at fault. For an unknown or a missing key, it ends in that key.
    pub path: Vec<Step>,
    /// Reads on from the path: "is required", "must be integer, not string".
    pub cause: String,
    pub help: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Violation {
    /// The path as `--set` takes it: `tolerations[0].key`.
    fn path_text(&self) -> String {
        let steps = self.path.iter().map(|step| match step {
            Step::Key(key) => format!(".{}", key.replace('.', "\\.")),
            Step::Index(index) => format!("[{index}]"),
        });
        let text: String = steps.collect();
        text.strip_prefix('.').unwrap_or(&text).to_owned()
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path.is_empty() { "the top level".to_owned() } else { self.path_text() };
        write!(f, "{path}: {}", self.cause)
    }
}
