//! towline's operations. Each takes a plain request and returns a typed result.
//!
//! The command line, the Helm plugin, the KRM function and the browser page translate their input into these
//! requests. Nothing here opens a file or socket, starts a thread, or reads the clock, the environment or a random
//! source: the [`Host`] provides those. Internal to towline: nothing here is a stable API.

pub mod bootstrap;
pub mod chart;
pub mod filter;
pub mod function;
mod host;
pub mod images;
pub mod input;
pub mod inspect;
pub mod line_diff;
mod output;
pub mod pki;
pub mod preview;
pub mod tunnel;

pub use host::{Entry, EntryKind, Host, MemoryHost};
pub use output::{Access, OutputFile, Replaces, WithDiagnostics};
