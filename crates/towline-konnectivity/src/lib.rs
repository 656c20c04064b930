//! Typed builders for both ends of a Konnectivity tunnel.

pub mod inject;
pub mod pki;
#[doc(hidden)]
pub mod release;

pub use release::Release;
