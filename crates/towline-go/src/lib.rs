//! Internal to towline: the parts of Go's standard library, and of Masterminds/semver, whose exact
//! behaviour shows in Helm and Kubernetes.
//!
//! Strings are byte slices, as in Go. `fmt` and most of `encoding/json` operate on template values, so they
//! are in `towline-template`.

pub mod base_n;
mod error;
pub mod float;
pub mod json;
pub mod path;
pub mod regex;
pub mod semver;
pub mod sort;
pub mod strconv;
pub mod time;
pub mod url;
pub mod utf8;

pub use error::{Error, Result};
pub use time::duration::parse as parse_duration;
