//! How the module is linked.

/// The template engine's limit on its stack assumes more than a module has by default.
const STACK_BYTES: usize = 4 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg-cdylib=-zstack-size={STACK_BYTES}");
        // wasm-bindgen reads this section, which stripping would remove.
        println!("cargo::rustc-link-arg-cdylib=--keep-section=target_features");
    }
}
