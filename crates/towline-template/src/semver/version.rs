use std::cmp::Ordering;
use std::fmt;

use crate::{Error, Result};

/// A semantic version. Build metadata takes no part in comparisons.
#[derive(Clone, Debug)]
pub struct Version {
    pub(crate) numbers: [u64; 3],
    pub(crate) prerelease: String,
    pub(crate) metadata: String,
    pub(crate) original: String,
}

impl Version {
    /// Also takes a leading `v`, leading zeros, and fewer than three numbers.
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(text).ok_or_else(|| invalid(text))
    }

    /// Takes only what SemVer 2 allows.
    pub fn parse_strict(text: &str) -> Result<Self> {
        Self::read(text).filter(|version| version.to_string() == text).ok_or_else(|| invalid(text))
    }

    fn read(text: &str) -> Option<Self> {
        let (core, prerelease, metadata) = split(text)?;
        let mut parts = core.split('.');
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(&mut parts) {
            *number = part.parse().ok()?;
        }
        parts.next().is_none().then(|| Self {
            numbers,
            prerelease: prerelease.to_owned(),
            metadata: metadata.to_owned(),
            original: text.to_owned(),
        })
    }

    pub fn major(&self) -> u64 {
        self.numbers[0]
    }

    pub fn minor(&self) -> u64 {
        self.numbers[1]
    }

    pub fn patch(&self) -> u64 {
        self.numbers[2]
    }

    /// What follows `-`; empty for a release.
    pub fn prerelease(&self) -> &str {
        &self.prerelease
    }

    /// What follows `+`.
    pub fn metadata(&self) -> &str {
        &self.metadata
    }

    /// The text that it was read from.
    pub fn original(&self) -> &str {
        &self.original
    }
}

fn invalid(text: &str) -> Error {
    Error::new(format!("invalid semantic version {text:?}"))
        .with_help("a version looks like 1.2.3 or 1.2.3-rc.1")
}

/// The numbers, and the checked prerelease and metadata.
pub(super) fn split(text: &str) -> Option<(&str, &str, &str)> {
    fn cut(text: &str, mark: char) -> Option<(&str, &str)> {
        let Some((before, labels)) = text.split_once(mark) else { return Some((text, "")) };
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
        };
        labels.split('.').all(is_label).then_some((before, labels))
    }
    let (rest, metadata) = cut(text.strip_prefix('v').unwrap_or(text), '+')?;
    let (core, prerelease) = cut(rest, '-')?;
    let has_leading_zero = |label: &str| {
        label.len() > 1 && label.starts_with('0') && label.bytes().all(|b| b.is_ascii_digit())
    };
    (!prerelease.split('.').any(has_leading_zero)).then_some((core, prerelease, metadata))
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        // `Ok` sorts before `Err`, as numbers do before words.
        fn labels(version: &Version) -> impl Iterator<Item = Result<u64, &str>> {
            version.prerelease.split('.').map(|label| label.parse().map_err(|_| label))
        }
        (self.numbers, self.prerelease.is_empty())
            .cmp(&(other.numbers, other.prerelease.is_empty()))
            .then_with(|| labels(self).cmp(labels(other)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.minor(), self.patch())?;
        for (mark, labels) in [('-', &self.prerelease), ('+', &self.metadata)] {
            if !labels.is_empty() {
                write!(f, "{mark}{labels}")?;
            }
        }
        Ok(())
    }
}
