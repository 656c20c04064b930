//! Tells the linker the size of the module's stack, and what to keep.

/// Half as much again as the KRM function lets templates use, so that they are refused before it overflows.
const STACK_BYTES: usize = 6 << 20;

/// Enough for most runs. Helm's runtime copies all memory, the stack too, when it has to grow.
const HEAP_BYTES: usize = 3 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size={STACK_BYTES}");
        println!("cargo::rustc-link-arg=--initial-heap={HEAP_BYTES}");
        // `cargo xtask` orders the functions by these names, and then drops them.
        println!("cargo::rustc-link-arg=--keep-section=name");
    }
}
