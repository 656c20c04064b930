//! Operations on any chart.

mod load;

pub use load::load;
