//! A Helm chart in memory: load, values, schema, render, archive. It reads no file, environment or network.
//!
//! Internal to towline: nothing here is a stable API.

mod archive;
mod chart;
mod fields;
mod file;
mod ignore;
mod lock;
mod metadata;
mod schema;

pub use chart::Chart;
pub use file::{Budget, File, MAX_CHART_BYTES, MAX_FILE_BYTES};
pub use ignore::IgnoreRules;
pub use metadata::{Dependency, Maintainer, Metadata};
pub use schema::{Schema, Step, Violation};
