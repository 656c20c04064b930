//! towline as a Helm plugin and a KRM function, in WebAssembly.
#![cfg(target_arch = "wasm32")]
