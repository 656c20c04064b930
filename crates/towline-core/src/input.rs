//! Finds and reads input files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use towline_diagnostic::{Diagnostic, DiagnosticId, Result, Source, printable};
use towline_manifest::{Manifests, shell_quote};

use crate::{EntryKind, Host};

/// The maximum size of a Tunnel, values or manifest file.
pub const MAX_TEXT_BYTES: u64 = 256 << 20;

/// How deep folders are searched. This also stops symlink loops.
const MAX_FOLDER_DEPTH: usize = 32;

pub(crate) const MANIFEST_EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

const STDIN_NAME: &str = "<stdin>";

/// Whether `path` is `-`.
pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether this starts with `http://` or `https://`.
pub fn is_url(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "http" | "https"))
}

/// A URL without its password and its query, either of which may be secret.
pub fn redacted(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return printable(url) };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    printable(format!("{scheme}://{host}{path}").split('?').next().unwrap_or_default())
}

/// Quotes a path for a command that the user will paste into a shell.
pub fn shell_path(path: &Path) -> String {
    let text = path.to_string_lossy();
    let looks_like_flag = text.starts_with('-') && !is_stdin(path);
    shell_quote(&format!("{}{text}", if looks_like_flag { "./" } else { "" }))
}

/// The name of a path in messages.
pub fn name(path: &Path) -> String {
    if is_stdin(path) { STDIN_NAME.to_owned() } else { path.display().to_string() }
}

/// The inverse of [`name`].
pub(crate) fn path_of(name: &str) -> &Path {
    Path::new(if name == STDIN_NAME { "-" } else { name })
}

/// Reads and decodes a text file.
pub fn read_text(host: &dyn Host, path: &Path) -> Result<Source> {
    Source::decode(name(path), host.read(path, MAX_TEXT_BYTES)?)
}

/// Like [`read_text`], but returns `None` if the file does not exist.
pub(crate) fn read_if_exists(host: &dyn Host, path: &Path) -> Result<Option<Source>> {
    host.kind(path).map(|_| read_text(host, path)).transpose()
}

/// Reads a file's bytes, or returns `None` if it does not exist.
pub fn read_optional(host: &dyn Host, path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    match host.read(path, limit) {
        Err(error) if error.id() == DiagnosticId::NotFound => Ok(None),
        bytes => bytes.map(Some),
    }
}

/// Reads a file of manifests. Fails if any document is invalid.
pub fn read_manifests(host: &dyn Host, path: &Path) -> Result<Manifests> {
    let file = Manifests::read(&read_text(host, path)?);
    file.errors.first().cloned().map_or(Ok(file), Err)
}

/// Expands folders to the YAML and JSON files below them. No paths means standard input.
pub fn manifest_files(host: &dyn Host, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    files(host, paths, &|path| has_extension(path, &MANIFEST_EXTENSIONS))
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|it| found.eq_ignore_ascii_case(it)))
}

/// Removes duplicates, such as a file that is given both directly and through its folder.
pub fn distinct(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.strip_prefix(".").unwrap_or(path).to_owned()));
    paths
}

/// Like [`manifest_files`], with a custom filter for the files in a folder. Hidden entries are skipped.
pub(crate) fn files(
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
            let message = format!("{} contains no files that this command can read", name(path));
            let help = "to read files with other extensions, pass them directly";
            return Err(Diagnostic::error(message).with_help(help));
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
        return Err(too_deep(folder, MAX_FOLDER_DEPTH));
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

/// Counts the values in JSON without building them: each follows a comma or an opening bracket.
pub fn json_has_at_most(json: &[u8], values: usize) -> bool {
    if json.len() <= values {
        return true;
    }
    let (mut bytes, mut is_in_string, mut count) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count <= values
}

/// The error for a folder that is nested deeper than `limit`.
pub fn too_deep(folder: &Path, limit: usize) -> Diagnostic {
    Diagnostic::error(format!("{} is more than {limit} folders deep", folder.display()))
        .with_help("look for a symlink that points to a parent folder")
}

/// The error for a file that exceeds the limit passed to [`Host::read`].
pub fn too_large(path: &Path, limit: u64) -> Diagnostic {
    let size =
        if limit >= 1 << 20 { format!("{} MiB", limit >> 20) } else { format!("{limit} bytes") };
    Diagnostic::error(format!("{} is larger than the limit of {size}", name(path)))
        .with_id(DiagnosticId::TooLarge)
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
    fn folders_expand_to_visible_manifests_and_files_are_kept() {
        let found = manifest_files(&host(), &["m".into(), "m/notes.txt".into()]).unwrap();
        assert_eq!(found, ["m/a/x.json", "m/b.YML", "m/notes.txt"].map(PathBuf::from));
    }

    #[test]
    fn a_folder_without_manifests_is_an_error() {
        let error = manifest_files(&host(), &["logs".into()]).unwrap_err();
        assert!(error.message().starts_with("logs contains no files"), "{error}");
    }
}
