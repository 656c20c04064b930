//! Writing a layout as a tar file, whole or in parts.
//!
//! Manifests list the size of every blob, so all offsets are known before anything is downloaded. Blobs are then
//! written in parallel, the output does not depend on their order, and an interrupted run can be resumed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use towline_diagnostic::{Diagnostic, Result};

use super::archive::MAX_ENTRIES;
use super::output::{Output, Staged};
use super::{BLOB_FOLDER, BLOCK, INDEX_FILE, Index, Layout, MARKER, MARKER_FILE, tar_header};
use crate::copy::check_distinct;
use crate::plan::{Node, Plan};
use crate::{Copier, Digest, Item, blob, parallel};

const MAX_ARCHIVE_BYTES: u64 = 1 << 40;

/// A tar file that has been written.
pub struct Written {
    /// Its size in bytes.
    pub size: u64,
    /// Its parts. Empty if it is one file.
    pub parts: Vec<PathBuf>,
}

/// Writes the items and everything they reference, except for the `omitted` blobs.
///
/// If the output replaces an `original`, that must still be as it was read.
pub(crate) fn write(
    output: &Output,
    original: Option<&Layout>,
    items: &[Item<'_>],
    omitted: &HashSet<Digest>,
    copier: Copier<'_>,
) -> Result<Written> {
    check_distinct(items)?;
    let plan = Plan::new(items)?;
    let mut nodes = Vec::from_iter(plan.contents().filter(|it| !omitted.contains(&it.digest())));
    nodes.sort_by_key(|node| Reverse(node.descriptor.size));
    let mut index = Index::default();
    items.iter().for_each(|item| index.insert(item.name(), item.root.bare()));
    let index = index.to_bytes()?;

    // The marker comes first, then the blobs by digest, then the index.
    let mut end = 0;
    let mut next_range = |size: u64| {
        let start = end + BLOCK;
        end = (start + size).next_multiple_of(BLOCK);
        start..start + size
    };
    let marker_range = next_range(MARKER.len() as u64);
    let sizes = BTreeMap::from_iter(nodes.iter().map(|it| (it.digest(), it.descriptor.size)));
    let ranges = BTreeMap::from_iter(sizes.into_iter().map(|(key, size)| (key, next_range(size))));
    let index_range = next_range(index.len() as u64);
    if end > MAX_ARCHIVE_BYTES || ranges.len() + 2 > MAX_ENTRIES {
        let limits = format!("larger than 1 TiB, or have more than {MAX_ENTRIES} entries");
        let help = "select fewer platforms with --platform, or fewer images with --skip-image";
        let message = format!("{} would be {limits}", output.path.display());
        return Err(Diagnostic::error(message).with_help(help));
    }

    let trailer = [0; 2 * BLOCK as usize];
    let file = Staged::open(output, end + trailer.len() as u64)?;
    let store = |node: &&Node<'_>| store_blob(&file, node, &ranges[&node.digest()], copier);
    file.fill(|| parallel::try_map(&nodes, store).map(drop))?;
    for (digest, range) in &ranges {
        frame(&file, &format!("{BLOB_FOLDER}/{}", digest.hex()), range)?;
    }
    for (name, bytes, range) in
        [(MARKER_FILE, MARKER, marker_range), (INDEX_FILE, &index, index_range)]
    {
        file.write(bytes, range.start)?;
        frame(&file, name, &range)?;
    }
    file.write(&trailer, end)?;
    if let Some(Err(error)) =
        original.and_then(|it| it.archive.as_ref()).map(|it| it.check_unchanged())
    {
        file.discard();
        return Err(error);
    }
    file.commit()
}

/// Until the headers are written, a blob's header block contains its digest, which marks the blob as complete.
fn store_blob(
    file: &Staged,
    node: &Node<'_>,
    range: &Range<u64>,
    copier: Copier<'_>,
) -> Result<()> {
    let (mark, header) = (node.digest().hex(), range.start - BLOCK);
    let is_marked = blob::collect(file.read(header..header + mark.len() as u64))? == mark;
    let stored = || blob::verified(file.read(range.clone()), &node.descriptor, String::new);
    if is_marked && blob::drain(stored()).is_ok() {
        return Ok(());
    }
    blob::write_aligned(copier.open(node)?, range.start, |bytes, at| file.write(bytes, at))?;
    file.write(mark.as_bytes(), header)
}

/// Writes the header before a file's content, and the padding after it.
fn frame(file: &Staged, name: &str, range: &Range<u64>) -> Result<()> {
    let header = tar_header(name, tar::EntryType::Regular, range.end - range.start);
    file.write(header.as_bytes(), range.start - BLOCK)?;
    file.write(&vec![0; (range.end.next_multiple_of(BLOCK) - range.end) as usize], range.end)
}

#[cfg(test)]
mod tests {
    use towline_diagnostic::DiagnosticId;

    use super::*;

    #[test]
    fn a_file_that_was_replaced_after_it_was_opened_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let output = Output { path: folder.path().join("a.tar"), part_size: None };
        let rewrite = |old| write(&output, old, &[], &HashSet::new(), Copier::default());
        rewrite(None).unwrap();
        let (first, second) = (Layout::open(&output.path), Layout::open(&output.path));
        let (first, second) = (first.unwrap(), second.unwrap());
        rewrite(Some(&first)).unwrap();
        std::fs::write(&output.path, "newer").unwrap();

        assert_eq!(rewrite(Some(&second)).err().unwrap().id(), DiagnosticId::FileChanged);
        assert_eq!(std::fs::read(&output.path).unwrap(), b"newer");
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    }
}
