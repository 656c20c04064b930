//! Internal to towline: Go's `text/template` with `missingkey=zero`, and the Sprig functions.
//!
//! An [`Environment`] contains the functions and parsed templates, and a [`State`] is one render.
//! The crate knows nothing about charts, and uses no files, clock or random source.

mod cache;
mod environment;
mod error;
mod exec;
mod file;
mod fmt;
mod function;
mod functions;
pub mod json;
mod limits;
mod outline;
mod parse;
mod preparser;
mod random;
mod slow;
mod state;
mod trace;
mod value;

pub use environment::Environment;
pub use error::{Error, Result};
pub use function::{Args, Body, Function, Param};
pub use limits::Limits;
pub use outline::{Mention, Outline};
pub use parse::Span;
pub use preparser::Preparser;
pub use random::Randomness;
pub use state::{Options, State};
pub use trace::{Event, MergeStep, Tracer};
pub use value::{Element, Entries, Json, List, ListType, Map, MapId, MapType, Object, Str, Value};
