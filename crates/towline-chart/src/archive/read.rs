use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;
use towline_diagnostic::{Diagnostic, Result};

use crate::budget::too_large;
use crate::{Budget, File};

/// Unpacks the files of an archive in order, without the top-level folder. A link becomes an empty file, as in Helm.
pub(crate) fn read(origin: &str, archive: &[u8], budget: &mut Budget) -> Result<Vec<File>> {
    if !archive.starts_with(b"\x1f\x8b") {
        let message = format!("{origin} is not a chart archive: it is not gzipped");
        let help = "pass a chart folder, or a .tgz created by `package`";
        return Err(Diagnostic::error(message).with_help(help));
    }
    // The tar reader keeps long names in memory before the budget sees them, so the stream is limited too.
    let mut stream = MultiGzDecoder::new(archive).take(budget.left());
    let files = entries(origin, &mut stream, budget);
    // Reading to the end verifies the checksum. Like Helm, accept padding after the gzip stream.
    let files = files.and_then(|files| match io::copy(&mut stream, &mut io::sink()) {
        Err(error) if is_finished(stream.get_mut()) => Err(damaged(origin, &error)),
        _ => Ok(files),
    });
    budget.leave_at_most(stream.limit());
    if stream.limit() == 0 { Err(too_large(origin)) } else { files }
}

/// Whether the decoder has read a complete gzip member. An error at that point is a wrong checksum.
fn is_finished(decoder: &mut MultiGzDecoder<&[u8]>) -> bool {
    decoder.header().is_some() && matches!(decoder.read(&mut [0]), Ok(0))
}

fn entries(origin: &str, stream: impl Read, budget: &mut Budget) -> Result<Vec<File>> {
    let damaged = |error| damaged(origin, &error);
    let mut files = Vec::new();
    for entry in tar::Archive::new(stream).entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        budget.spend(origin, &path, entry.size())?;
        let kind = entry.header().entry_type();
        let is_old_folder = path.ends_with('/') && entry.header().as_old().linkflag == [0];
        if is_old_folder || matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) {
            continue;
        }
        let name = inside_top_folder(&path).ok_or_else(|| {
            let message =
                format!("{origin} contains {path:?}, which is outside the chart's folder");
            let help = match &*path {
                "oci-layout" => "this is a compressed bundle or layout; decompress it first",
                _ => {
                    "create the archive with `towline package`, which puts all files in one folder"
                }
            };
            Diagnostic::error(message).with_help(help)
        })?;
        let mut bytes = vec![0; entry.size() as usize];
        entry.read_exact(&mut bytes).map_err(damaged)?;
        files.push(File::new(name, bytes));
    }
    Ok(files)
}

fn inside_top_folder(path: &str) -> Option<String> {
    let path = path.replace('\\', "/");
    let (top, rest) = path.split_once('/')?;
    let mut parts = Vec::new();
    for part in rest.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            part => parts.push(part),
        }
    }
    let name = parts.join("/");
    let escapes = rest.starts_with('/')
        || matches!(name.as_bytes(), [] | [b'.', b'.', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', b'/', ..]);
    (!escapes && top != "Chart.yaml").then_some(name)
}

fn damaged(origin: &str, error: &io::Error) -> Diagnostic {
    let message = format!("{origin} is damaged or truncated: {}", error.to_string().escape_debug());
    Diagnostic::error(message).with_help("download or package it again")
}
