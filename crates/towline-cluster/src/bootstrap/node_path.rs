//! Converts a path from the command line to the node's own name for it.

use std::io;
use std::path::{Component, Path, PathBuf, absolute};

use towline_core::bootstrap::Root;
use towline_diagnostic::{Diagnostic, Result, io_error};

/// The record has only paths on the node, so that `down` works wherever the node's file system is mounted then.
pub(super) fn on_node(root: &Root, flag: &str, path: &Path) -> Result<String> {
    let resolve = |path| resolved(path).map_err(|error| io_error("resolve", path, &error));
    let (local, top) = (resolve(path)?, resolve(&root.0)?);
    let error = |cause: &str| Diagnostic::error(format!("{flag} {} {cause}", path.display()));
    let Ok(below) = local.strip_prefix(&top) else {
        let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
        let meant = root.0.join(PathBuf::from_iter(names));
        let help = format!("use a path under {}, such as {}", top.display(), meant.display());
        return Err(error("is outside --root").with_help(help));
    };
    Ok(format!("/{}", below.to_str().ok_or_else(|| error("is not valid UTF-8"))?))
}

/// Like `canonicalize`, for a path whose last parts may not exist yet.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = absolute(path)?;
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(error), Some((parent, name))) if error.kind() == io::ErrorKind::NotFound => {
            Ok(resolved(parent)?.join(name))
        }
        (result, _) => result,
    }
}
