//! Versions and ranges as Helm reads them, which is as Masterminds/semver 3.5 does.

mod constraints;
mod version;

pub use constraints::Constraints;
pub use version::Version;
