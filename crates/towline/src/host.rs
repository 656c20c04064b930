use std::fs::{self, File, FileType};
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use towline_core::{Entry, EntryKind, Host, input};
use towline_diagnostic::{Diagnostic, Result, io_error};

use crate::terminal;

/// This machine's files, clock and random source.
pub(crate) struct NativeHost;

impl Host for NativeHost {
    fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>> {
        let bytes = read_up_to(path, limit.saturating_add(1))
            .map_err(|error| io_error("read", path, &error))?;
        if bytes.len() as u64 > limit { Err(input::too_large(path, limit)) } else { Ok(bytes) }
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        fs::metadata(path).ok().map(|metadata| kind_of(metadata.file_type()))
    }

    fn list(&self, folder: &Path) -> Result<Vec<Entry>> {
        let entry = |entry: io::Result<fs::DirEntry>| -> io::Result<Entry> {
            let entry = entry?;
            let kind = match entry.file_type()? {
                link if link.is_symlink() => self.kind(&entry.path()).unwrap_or(EntryKind::Other),
                file_type => kind_of(file_type),
            };
            let name = entry.file_name().into_string();
            Ok(Entry {
                name: name
                    .map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))?,
                kind,
            })
        };
        let listed: io::Result<Vec<Entry>> =
            fs::read_dir(folder).and_then(|entries| entries.map(entry).collect());
        let mut entries = listed.map_err(|error| io_error("list", folder, &error))?;
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn now(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn entropy(&self) -> Result<[u8; 32]> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| {
            Diagnostic::error(format!("the system gives no random numbers: {error}"))
        })?;
        Ok(seed)
    }
}

fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input::is_stdin(path) {
        if io::stdin().is_terminal() {
            terminal::inform("Reading standard input; end it with Ctrl-D, or name a file.");
        }
        io::stdin().take(limit).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        bytes.reserve_exact(file.metadata()?.len().min(limit) as usize + 1);
        file.take(limit).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn kind_of(file_type: FileType) -> EntryKind {
    match file_type {
        file if file.is_file() => EntryKind::File,
        folder if folder.is_dir() => EntryKind::Folder,
        _ => EntryKind::Other,
    }
}
