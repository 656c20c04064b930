//! YAML exactly as Helm writes it, down to the quotes, the order of keys and where a long line is folded.

mod number;
mod order;
mod text;
mod writer;

pub(crate) use number::shortest_f32;
pub use text::is_timestamp;
pub use writer::{Dialect, Unwritable, Writer, to_string};
