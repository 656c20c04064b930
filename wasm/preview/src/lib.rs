//! The bindings of towline's browser preview.
#![cfg(target_arch = "wasm32")]
