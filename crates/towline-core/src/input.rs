//! From the paths on a command line to text.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use towline_diagnostic::{Diagnostic, Result, Source};
use towline_manifest::{Manifests, shell_word};

use crate::{EntryKind, Host};

/// The largest Tunnel, values or manifest file.
pub const MAX_TEXT_BYTES: u64 = 256 << 20;

/// How deep folders are searched. It also ends a loop of links.
const MAX_FOLDER_DEPTH: usize = 32;

const MANIFEST_EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

const STDIN_NAME: &str = "<stdin>";

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// As one word of a command line that is printed for the user to paste.
pub fn shell_path(path: &Path) -> String {
    shell_word(&path.to_string_lossy())
}

/// The name that messages give a path.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { STDIN_NAME.to_owned() } else { path.display().to_string() }
}

/// The path that has this [`name`].
pub(crate) fn path_of(name: &str) -> &Path {
    Path::new(if name == STDIN_NAME { "-" } else { name })
}

pub fn read_text(host: &dyn Host, path: &Path) -> Result<Source> {
    Source::decode(name(path), host.read(path, MAX_TEXT_BYTES)?)
}

/// `None` if there is no such file.
pub(crate) fn read_if_there(host: &dyn Host, path: &Path) -> Result<Option<Source>> {
    host.kind(path).map(|_| read_text(host, path)).transpose()
}

/// The manifests of a file, all of whose documents must parse.
pub(crate) fn read_whole(host: &dyn Host, path: &Path) -> Result<Manifests> {
    let file = Manifests::read(&read_text(host, path)?);
    file.errors.first().cloned().map_or(Ok(file), Err)
}

/// The files that paths stand for: a folder for the YAML and JSON files below it, and no path for standard input.
pub(crate) fn manifest_files(host: &dyn Host, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    files(host, paths, &|path| has_extension(path, &MANIFEST_EXTENSIONS))
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|it| found.eq_ignore_ascii_case(it)))
}

/// A file that is named twice, perhaps once through its folder, counts once.
pub(crate) fn distinct(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.strip_prefix(".").unwrap_or(path).to_owned()));
    paths
}

/// As `manifest_files`, with the caller's choice among a folder's files. Hidden entries are passed over.
pub fn files(
    host: &dyn Host,
    paths: &[PathBuf],
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Ok(vec![PathBuf::from("-")]);
    }
    let mut found = Vec::new();
    for path in paths {
        if is_stdin(path) || host.kind(path) != Some(EntryKind::Folder) {
            found.push(path.clone());
            continue;
        }
        let before = found.len();
        search(host, path, wanted, 0, &mut found)?;
        if found.len() == before {
            return Err(Diagnostic::error(format!(
                "{} holds no file of a kind that this command reads",
                name(path)
            ))
            .with_help("name the files themselves, whatever their names end in"));
        }
    }
    Ok(found)
}

fn search(
    host: &dyn Host,
    folder: &Path,
    wanted: &dyn Fn(&Path) -> bool,
    depth: usize,
    found: &mut Vec<PathBuf>,
) -> Result<()> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(Diagnostic::error(format!(
            "{} is more than {MAX_FOLDER_DEPTH} folders deep",
            name(folder)
        ))
        .with_help("look for a link that points at a folder above it"));
    }
    for entry in host.list(folder)?.into_iter().filter(|entry| !entry.name.starts_with('.')) {
        let path = folder.join(&entry.name);
        match entry.kind {
            EntryKind::Folder => search(host, &path, wanted, depth + 1, found)?,
            EntryKind::File if wanted(&path) => found.push(path),
            EntryKind::File | EntryKind::Other => {}
        }
    }
    Ok(())
}

/// What a host says of a file that is over the limit it was given.
pub fn too_large(path: &Path, limit: u64) -> Diagnostic {
    let size =
        if limit >= 1 << 20 { format!("{} MiB", limit >> 20) } else { format!("{limit} bytes") };
    Diagnostic::error(format!("{} is larger than the limit of {size}", name(path)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryHost;

    fn host() -> MemoryHost {
        ["m/b.YML", "m/a/x.json", "m/.git/c.yaml", "m/notes.txt", "logs/x.log"]
            .into_iter()
            .fold(MemoryHost::default(), |host, path| host.with_file(path, ""))
    }

    #[test]
    fn a_folder_stands_for_its_visible_manifests_and_a_named_file_for_itself() {
        let found = manifest_files(&host(), &["m".into(), "m/notes.txt".into()]).unwrap();
        assert_eq!(found, ["m/a/x.json", "m/b.YML", "m/notes.txt"].map(PathBuf::from));
    }

    #[test]
    fn a_folder_without_manifests_is_an_error() {
        assert!(
            manifest_files(&host(), &["logs".into()])
                .unwrap_err()
                .message()
                .starts_with("logs holds no file")
        );
    }
}
