use std::fs::{self, File, FileType};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use towline_chart::{Diagnose, HelmVersion, Limits, Renderer};
use towline_core::{Entry, EntryKind, Host, input};
use towline_diagnostic::{Diagnostic, Result, io_error};

use crate::{STACK_BYTES, Workers};

/// This machine's files, clock and random source. Charts must be rendered within [`crate::on_large_stack`].
pub struct NativeHost;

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
            let not_utf8 = |name| io::Error::other(format!("the name {name:?} is not UTF-8"));
            Ok(Entry { name: entry.file_name().into_string().map_err(not_utf8)?, kind })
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
            Diagnostic::error(format!("cannot get random numbers from the system: {error}"))
        })?;
        Ok(seed)
    }

    fn render_limits(&self) -> Limits {
        Limits { stack_bytes: STACK_BYTES / 2, threads: on_several_cores, ..Limits::default() }
    }

    fn diagnose(&self) -> Option<Diagnose> {
        Some(Renderer::diagnose)
    }

    fn helm_version(&self) -> Result<HelmVersion> {
        let text = std::env::var_os("TOWLINE_HELM_VERSION").unwrap_or_default();
        if text.is_empty() {
            return Ok(HelmVersion::default());
        }
        let version = text.to_string_lossy().parse::<HelmVersion>();
        version.map_err(|error| error.with_note("it is set by TOWLINE_HELM_VERSION"))
    }
}

fn on_several_cores(work: &(dyn Fn() + Sync)) {
    /// A prime is found after some 40 candidates, so more threads would mostly test in vain.
    const MAX_THREADS: usize = 8;
    Workers::on_all_cores().share(MAX_THREADS, |_| work());
}

/// The path in an environment variable. As for Helm, an empty one is unset.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The timestamp for reproducible archives and manifests: SOURCE_DATE_EPOCH, or 0 if it is not set.
pub fn source_date_epoch() -> Result<u64> {
    /// The largest timestamp that fits in a tar header.
    const MAX_TAR_TIME: u64 = 0o777_7777_7777;
    let Some(text) = std::env::var_os("SOURCE_DATE_EPOCH").filter(|text| !text.is_empty()) else {
        return Ok(0);
    };
    let seconds = text.to_str().and_then(|text| text.trim().parse().ok());
    seconds.filter(|seconds| *seconds <= MAX_TAR_TIME).ok_or_else(|| {
        Diagnostic::error(format!("SOURCE_DATE_EPOCH={text:?} is not a valid timestamp"))
            .with_help("use seconds since 1970, as `git log -1 --format=%ct` prints them")
    })
}

fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input::is_stdin(path) {
        if io::stdin().is_terminal() {
            let hint = "Reading standard input; press Ctrl-D to finish, or pass a file.";
            let _ = writeln!(io::stderr(), "{hint}");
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
