//! What must hold for any input, a function for each target of cargo-fuzz.
//!
//! Each panics if it does not hold, and tells whether the input was accepted. `tests/e2e/fuzz.rs` includes these
//! files and runs them on the seeds, so they use only crates that those tests have.

mod archives;
mod charts;
mod edits;
mod tunnels;
mod yaml;

pub use archives::{bundle, chart_archive};
pub use charts::{chart, helmignore, set, template};
pub use edits::yaml_edit;
use towline_diagnostic::Result;
pub use tunnels::{manifests, tunnel};
pub use yaml::yaml_read;

/// The value of a result. Showing the error is a part of what is tested.
fn accepted<T>(result: Result<T>) -> Option<T> {
    result.map_err(|error| assert!(error.to_string().starts_with("error"))).ok()
}
