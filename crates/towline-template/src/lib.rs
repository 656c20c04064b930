//! Internal to towline: Go's `text/template` with `missingkey=zero`, and the Sprig functions.
//!
//! It knows nothing of charts, and has no file, clock or random source of its own.

mod engine;
mod error;
mod exec;
mod function;
mod functions;
pub mod go;
mod limits;
mod parse;
pub mod semver;
mod value;

pub use engine::{Engine, Options};
pub use error::{Error, Result};
pub use function::{Args, Body, Function, Param};
pub use limits::Limits;
pub use value::{Element, Json, List, ListType, Map, MapType, Object, Str, Value};
