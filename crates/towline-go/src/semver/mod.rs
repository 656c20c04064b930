//! Versions and version constraints, compatible with Masterminds/semver 3.5, which Helm uses.

mod constraints;
mod version;

pub use constraints::Constraints;
pub use version::Version;

/// Whether both are valid, and the version is in the range.
pub fn satisfies(version: &str, range: &str) -> bool {
    let both = Version::parse(version).ok().zip(Constraints::parse(range).ok());
    both.is_some_and(|(version, range)| range.matches(&version))
}
