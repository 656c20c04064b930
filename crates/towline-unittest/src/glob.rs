//! Finds the files that `--file` and `--values` name.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use towline_chart::Pattern;
use towline_core::{EntryKind, Host, input};
use towline_diagnostic::{Diagnostic, Result};
use towline_native::NativeHost;

/// This also stops symlink loops.
const MAX_DEPTH: usize = 32;

/// Returns the files that match a pattern. `**/` stands for any number of folders.
pub(crate) fn files(pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::new()];
    for component in Path::new(pattern).components() {
        let part = component.as_os_str().to_string_lossy();
        paths = match part.split_once("**") {
            Some(("", "")) => with_descendants(&paths)?,
            Some((before, after)) => {
                matching(&with_descendants(&paths)?, &format!("{before}*{after}"))?
            }
            None if part.contains(['*', '?', '[', '\\']) => matching(&paths, &part)?,
            None => paths.iter().map(|path| path.join(component)).collect(),
        };
    }
    let mut seen = HashSet::new();
    paths
        .retain(|path| NativeHost.kind(path) == Some(EntryKind::File) && seen.insert(path.clone()));
    Ok(paths)
}

/// The names in a folder. Any other path has none.
fn names_in(path: &Path) -> Result<Vec<String>> {
    let folder = Path::new(".").join(path);
    if NativeHost.kind(&folder) != Some(EntryKind::Folder) {
        return Ok(Vec::new());
    }
    Ok(NativeHost.list(&folder)?.into_iter().map(|entry| entry.name).collect())
}

fn matching(folders: &[PathBuf], part: &str) -> Result<Vec<PathBuf>> {
    let pattern = Pattern::parse(part).ok_or_else(|| {
        Diagnostic::error(format!("`{part}` is not a valid pattern"))
            .with_help("close each `[` with `]`")
    })?;
    let mut paths = Vec::new();
    for folder in folders {
        paths.extend(
            names_in(folder)?
                .iter()
                .filter(|name| pattern.matches(name))
                .map(|name| folder.join(name)),
        );
    }
    Ok(paths)
}

/// Each path, followed by everything below it.
fn with_descendants(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    fn add(path: &Path, depth: usize, all: &mut Vec<PathBuf>) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(input::too_deep(path, MAX_DEPTH));
        }
        all.push(path.to_owned());
        names_in(path)?.iter().try_for_each(|name| add(&path.join(name), depth + 1, all))
    }
    let mut all = Vec::new();
    paths.iter().try_for_each(|path| add(path, 0, &mut all)).map(|()| all)
}

/// Joins paths as Go does, where `..` cancels the name before it, even if that is an archive.
pub(crate) fn joined(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let cleaned = towline_go::path::clean(folder.join(path).to_string_lossy().as_bytes());
    String::from_utf8_lossy(&cleaned).into_owned().into()
}

/// The path from the working directory, which is how reports name a suite.
pub(crate) fn relative(path: &Path) -> PathBuf {
    let Ok(base) = std::env::current_dir() else { return path.to_owned() };
    let absolute = joined(&base, path);
    let shared = base.iter().zip(&absolute).take_while(|(a, b)| a == b).count();
    let up = base.iter().skip(shared).map(|_| Component::ParentDir.as_os_str());
    up.chain(absolute.iter().skip(shared)).collect()
}
