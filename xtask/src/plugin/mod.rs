//! Builds the Helm plugins, as folders and archives, and the same module for a WASI runtime.

mod compact;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use towline_testkit::{Folder, Tool, repository};

/// The plugin that installs the others. Its hooks need `sh`, so each part can also be installed separately.
const PACKAGE: &str = "towline";
const PARTS: [&str; 3] = ["towline-cli", "towline-getter", "towline-post"];

/// Enables the features that rustc uses. The two skipped passes, and inlining long functions, would make the module
/// compress worse. The lowest memory is unused, because rustc puts the end of the stack there.
const WASM_OPT: &str = "-Oz --skip-pass=memory-packing --skip-pass=reorder-functions \
    --one-caller-inline-max-function-size=40 --low-memory-unused \
    --enable-bulk-memory --enable-multivalue --enable-nontrapping-float-to-int --enable-reference-types \
    --enable-sign-ext --enable-simd";

/// Builds the plugins, and returns the folder to pass to tests as `TOWLINE_TEST_PLUGIN`.
pub(crate) fn build() -> Result<PathBuf> {
    let folder = crate::target_folder().join("plugin");
    write_plugins(&folder)?;
    Ok(folder)
}

/// Writes the plugin files of a release.
pub(crate) fn dist(dist: &Path, towline: &Path) -> Result<()> {
    write_plugins(dist)?;
    let mut package = Command::new(towline);
    crate::run(package.current_dir(dist.join("helm-plugin")).args(["package", PACKAGE]).args(PARTS))
}

/// Creates `helm-plugin/`, with a folder for each plugin, and `wasi/`.
fn write_plugins(root: &Path) -> Result<()> {
    let module = module()?;
    let (plugins, wasi) = (root.join("helm-plugin"), root.join("wasi"));
    if plugins.exists() {
        fs::remove_dir_all(&plugins)?;
    }
    for name in PARTS.into_iter().chain([PACKAGE]) {
        let manifest = manifest(name)?;
        write(&plugins.join(name).join("plugin.yaml"), &manifest)?;
        if name != "towline-post" {
            write(&plugins.join(name).join("plugin.wasm"), &module)?;
        }
        if name != PACKAGE {
            write(&plugins.join(PACKAGE).join(format!("parts/{name}.yaml")), &manifest)?;
        }
    }
    write(&wasi.join("towline.wasm"), &module)?;
    fs::copy(repository().join("wasm/plugin/towline.mjs"), wasi.join("towline.mjs"))?;
    Ok(())
}

/// Builds the module and minimises its size: Helm's runtime validates all of the code at every start, so code size
/// determines startup time.
fn module() -> Result<Vec<u8>> {
    let (linked, folder) = (crate::wasm::module("towline_plugin")?, Folder::new());
    let path = folder.join("plugin.wasm");
    let mut optimise = Command::new(crate::programs::provide(Tool::WASM_OPT)?);
    crate::run(optimise.arg(linked).arg("-o").arg(&path).args(WASM_OPT.split_whitespace()))?;
    compact::compact(&fs::read(path)?)
}

fn manifest(name: &str) -> Result<Vec<u8>> {
    let text = fs::read_to_string(repository().join(format!("wasm/plugin/helm/{name}.yaml")))?;
    Ok(text.replace("VERSION", env!("CARGO_PKG_VERSION")).into())
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}
