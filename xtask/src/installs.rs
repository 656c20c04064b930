//! Installs towline in each way that cargo has, and runs each binary outside the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};
use towline_testkit::{Folder, repository};

use crate::cargo;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Try only these
    #[arg(default_values = ["path", "git", "packages"])]
    ways: Vec<Way>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Way {
    /// `cargo install --path`
    Path,
    /// `cargo install --git`, which takes the last commit
    Git,
    /// `cargo package --workspace`, then `cargo install` of what it packed
    Packages,
}

pub(crate) fn run(args: Args) -> Result<()> {
    for way in args.ways {
        let outside = Folder::new();
        let mut install = cargo("install --locked --debug --root");
        install.arg(outside.path()).arg("--target-dir").arg(build_folder()).current_dir(&outside);
        match way {
            Way::Path => install.arg("--path").arg(repository().join("crates/towline")),
            Way::Git => install.arg("--git").arg(format!("file://{}", repository().display())),
            Way::Packages => install.args(unpack_packages(&outside)?),
        };
        forget_own_crates()?;
        crate::run(&mut install)?;
        let digest = try_out(&outside).with_context(|| format!("installed from {way:?}"))?;
        println!("{way:?}: built {digest}");
    }
    Ok(())
}

/// One for all the ways, so that the dependencies are compiled once.
fn build_folder() -> PathBuf {
    crate::target_folder().join("installs")
}

/// Or cargo would take what it built from the checkout for the build of a clone, and never read the clone.
fn forget_own_crates() -> Result<()> {
    let packages = published()?.into_iter().map(|name| format!("--package={name}"));
    crate::run(cargo("clean --quiet --target-dir").arg(build_folder()).args(packages))
}

/// The packages of the workspace that a folder belongs to, as `cargo metadata` describes them.
pub(crate) fn packages_of(folder: &Path) -> Result<Vec<Value>> {
    let text = crate::output(cargo("metadata --no-deps --format-version 1").current_dir(folder))?;
    Ok(serde_json::from_value(serde_json::from_str::<Value>(&text)?["packages"].take())?)
}

/// The names of the packages that may go to a registry.
pub(crate) fn published() -> Result<Vec<String>> {
    let packages = packages_of(repository())?;
    let public = packages.iter().filter(|package| package["publish"].is_null());
    Ok(public.filter_map(|package| package["name"].as_str().map(String::from)).collect())
}

/// Gives the arguments with which `cargo install` takes the unpacked crates in place of a registry's.
fn unpack_packages(folder: &Folder) -> Result<Vec<String>> {
    let mut package = cargo("package --workspace --locked --allow-dirty --target-dir");
    crate::run(package.arg(build_folder()))?;
    let mut arguments = vec![format!("--path=towline-{VERSION}")];
    for name in published()? {
        let archive = build_folder().join(format!("package/{name}-{VERSION}.crate"));
        crate::run(Command::new("tar").arg("-xzf").arg(archive).current_dir(folder))?;
        if name != "towline" {
            let path = json!(folder.join(format!("{name}-{VERSION}")));
            arguments.push(format!("--config=patch.crates-io.{name}.path={path}"));
        }
    }
    Ok(arguments)
}

/// Uses all that the binary embeds: the starter, and the chart. Gives the name and digest of what it built.
fn try_out(folder: &Folder) -> Result<String> {
    let towline = |words: &str| {
        let mut command = Command::new(folder.join("bin/towline"));
        crate::output(command.args(words.split(' ')).current_dir(folder))
    };
    fs::write(folder.join("tunnel.yaml"), towline("init --name roma")?)?;
    let built = towline("build tunnel.yaml")?;
    let agents = towline("template dist/konnectivity-roma-0.1.0.tgz")?;
    ensure!(agents.contains("kind: DaemonSet"), "the chart that it built has no agents");
    Ok(built.trim().to_owned())
}
