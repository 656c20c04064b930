//! Embeds the browser preview if TOWLINE_EMBED_SITE points to its folder, as `cargo xtask dist` does.
//! Without that, the binary needs neither the WebAssembly target nor Node, and records where its source is, from
//! which `towline preview --install-page` can build the page later.
#![allow(
    clippy::disallowed_macros,
    clippy::disallowed_methods,
    reason = "build scripts use the environment and standard output"
)]

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

const VARIABLE: &str = "TOWLINE_EMBED_SITE";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    link_for_quick_start()?;
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let workspace = package.ancestors().nth(2).unwrap_or(&package);
    let (entries, source) = match env::var_os(VARIABLE).filter(|site| !site.is_empty()) {
        // A relative path starts at the workspace root, where cargo is run.
        Some(site) => (entries(&workspace.join(site))?, Path::new("")),
        None => (String::new(), workspace),
    };
    println!("cargo::rustc-env=TOWLINE_SOURCE={}", source.display());
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("site.rs"), format!("&[{entries}]"))?;
    Ok(())
}

/// Relocating a position-independent binary takes a quarter of a small chart's render. Go links Helm this way too.
/// The unwinder is linked statically, which leaves one library fewer to load.
fn link_for_quick_start() -> Result<(), env::VarError> {
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if env::var("TARGET")?.ends_with("linux-gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
    Ok(())
}

fn entries(site: &Path) -> Result<String, Box<dyn Error>> {
    if !site.join("index.html").is_file() {
        return Err(format!("{VARIABLE}: {} has no index.html", site.display()).into());
    }
    println!("cargo::rerun-if-changed={}", site.display());
    let mut files =
        site.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    // The table of APIs is in the binary already.
    files.retain(|file| !file.ends_with("kubernetes.txt"));
    files.sort();
    let entry =
        |file: &PathBuf| Some(format!("({:?}, include_bytes!({file:?})),", file.file_name()?));
    Ok(files.iter().filter_map(entry).collect())
}
