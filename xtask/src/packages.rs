//! What `cargo xtask installs` depends on, as far as it can be told without a build.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use towline_testkit::{files_below, repository};

use crate::installs::{packages_of, published};
use crate::sources::{folder_of, product_lines};

/// What cargo adds to a package, and what may lie beside its sources.
const FRAME: [&str; 8] = [
    ".cargo_vcs_info.json",
    "Cargo.lock",
    "Cargo.toml",
    "Cargo.toml.orig",
    "LICENSE",
    "README.md",
    "build.rs",
    "library.md",
];

fn packed_files(package: &str) -> BTreeSet<PathBuf> {
    let list = format!("package --quiet --list --allow-dirty --package {package}");
    crate::output(&mut crate::cargo(&list)).unwrap().lines().map(PathBuf::from).collect()
}

/// Takes out each `..` and follows no link, as in an unpacked package, which has none.
fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path {
        if part == ".." {
            result.pop();
        } else {
            result.push(part);
        }
    }
    result
}

/// Where a macro puts a path together, its first part stands for all the files below it.
fn embedded_files(package: &str) -> BTreeSet<PathBuf> {
    let lines = product_lines(package);
    let mut files = BTreeSet::new();
    for (at, (file, line)) in lines.iter().enumerate() {
        let starts = ["include!(", "include_str!(", "include_bytes!(", "#[path"];
        let Some(start) = starts.iter().find_map(|word| line.find(word)) else { continue };
        let next = lines.get(at + 1).map_or("", |(_, line)| line);
        let call = format!("{}{next}", &line[start..]);
        match call.split('"').nth(1) {
            Some("OUT_DIR") => {}
            Some(path) => files.extend(files_below(&normalized(&file.with_file_name(path)))),
            None => panic!("{}: what does this embed? {line}", file.display()),
        }
    }
    files
}

#[test]
fn each_package_holds_all_that_it_embeds_and_nothing_else_but_its_sources() {
    assert!(
        embedded_files("towline-konnectivity").iter().any(|file| file.ends_with("Chart.yaml")),
        "the check would miss one"
    );
    for package in published().unwrap() {
        let (folder, packed) = (folder_of(&package), packed_files(&package));
        let embedded = embedded_files(&package);
        for file in &embedded {
            let is_packed = file.strip_prefix(&folder).is_ok_and(|file| packed.contains(file));
            assert!(is_packed, "{package} embeds {}, which is not in its package", file.display());
        }
        for file in &packed {
            let is_source = file.starts_with("src") && file.extension() == Some("rs".as_ref());
            let is_frame = FRAME.iter().any(|name| file == Path::new(name));
            assert!(
                is_source || is_frame || embedded.contains(&folder.join(file)),
                "the package {package} has no use for {}",
                file.display()
            );
        }
        assert!(packed.contains(Path::new("LICENSE")), "{package} lacks a link to LICENSE");
    }
}

#[test]
fn each_package_describes_itself_and_can_be_packed_without_the_checkout() {
    for package in packages_of(repository()).unwrap() {
        let name = &package["name"];
        for field in ["description", "license", "rust_version"] {
            assert!(package[field].is_string(), "{name} has no {field}");
        }
        // `cargo package` drops a dev-dependency that has only a path, and refuses any other.
        for dependency in package["dependencies"].as_array().unwrap() {
            let can_be_packed = dependency["kind"] == "dev" || dependency["req"] != "*";
            assert!(can_be_packed, "{name} needs {} without a version", dependency["name"]);
        }
    }
}

/// The folders in which `cargo install --git` finds a manifest: it passes over hidden ones, and over links.
fn visible_manifests(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    let inner = entries.filter(|entry| {
        let name = entry.file_name().display().to_string();
        let is_built = name == "target" || name == "node_modules";
        entry.file_type().unwrap().is_dir() && !name.starts_with('.') && !is_built
    });
    let own = folder.join("Cargo.toml").exists().then(|| folder.to_owned());
    inner.flat_map(|entry| visible_manifests(&entry.path())).chain(own).collect()
}

#[test]
fn only_one_package_has_a_binary_so_an_install_from_git_needs_no_name() {
    let has_binary = |package: &Value| {
        package["targets"].as_array().unwrap().iter().any(|target| target["kind"][0] == "bin")
    };
    let folders = visible_manifests(repository());
    let packages = folders.iter().flat_map(|folder| packages_of(folder).unwrap());
    let names: BTreeSet<String> = packages
        .filter(has_binary)
        .map(|package| package["name"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(Vec::from_iter(names), ["towline"]);
}
