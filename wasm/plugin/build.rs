//! Sizes the module's stack.

/// Half as much again as the KRM function lets templates use, so that they are refused before it overflows.
const STACK_BYTES: usize = 6 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size={STACK_BYTES}");
    }
}
