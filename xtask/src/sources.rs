//! The source text of a crate, for the tests that hold it to a rule.

use std::fs;
use std::path::{Path, PathBuf};

use towline_testkit::{files_below, repository};

pub(crate) fn folder_of(package: &str) -> PathBuf {
    repository().join("crates").join(package)
}

/// Each line that is neither a test nor a comment, with its file.
pub(crate) fn product_lines(package: &str) -> Vec<(PathBuf, String)> {
    let folder = folder_of(package).join("src");
    let is_product = |file: &Path| {
        let mut parts = file.strip_prefix(&folder).unwrap().iter();
        file.extension().is_some_and(|end| end == "rs")
            && !parts.any(|part| part == "tests" || part == "tests.rs")
    };
    let mut lines = Vec::new();
    for file in files_below(&folder).into_iter().filter(|file| is_product(file)) {
        let text = fs::read_to_string(&file).unwrap();
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = product.lines().filter(|line| !line.trim().starts_with("//"));
        lines.extend(code.map(|line| (file.clone(), line.to_owned())));
    }
    lines
}
