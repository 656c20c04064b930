//! What templates can see of Go's standard library.

pub(crate) mod base_n;
pub mod float;
pub(crate) mod fmt;
pub mod json;
pub mod path;
pub mod regex;
pub(crate) mod strconv;
pub(crate) mod time;
pub mod url;
pub(crate) mod utf8;

pub use time::duration::parse as parse_duration;
