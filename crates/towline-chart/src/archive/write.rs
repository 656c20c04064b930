//! Writes the same entries as `helm package`. The bytes depend only on the chart and one timestamp.

use std::borrow::Cow;
use std::io::{self, Write};

use flate2::write::GzEncoder;
use flate2::{Compression, GzBuilder};
use tar::{EntryType, Header};
use towline_diagnostic::{Diagnostic, Result};

use crate::{Chart, Metadata};

/// The compressor's output depends on the size of each write, so that size is fixed.
const CHUNK_BYTES: usize = 64 << 10;
const COMPRESSION: Compression = Compression::new(6);
const BLOCK_BYTES: usize = 512;

/// A path in the archive, and the content.
type Entry<'a> = (String, Cow<'a, [u8]>);

impl Chart {
    /// The archive's file name: `<name>-<version>.tgz`.
    pub fn archive_name(&self) -> String {
        format!("{}-{}.tgz", self.metadata.name, self.metadata.version)
    }

    /// Packages the chart as a .tgz. Every entry has the mtime `modified`, in seconds since the Unix epoch: SOURCE_DATE_EPOCH, or 0.
    pub fn to_archive(&self, modified: u64) -> Result<Vec<u8>> {
        compress(&self.entries()?, modified)
            .map_err(|error| Diagnostic::error(format!("cannot create the archive: {error}")))
    }

    /// The path and content of each file in the archive, in order.
    pub fn entries(&self) -> Result<Vec<Entry<'_>>> {
        let mut entries = Vec::new();
        self.list_entries("", &mut entries).map(|()| entries)
    }

    fn list_entries<'a>(&'a self, parent: &str, entries: &mut Vec<Entry<'a>>) -> Result<()> {
        let path = |name: &str| format!("{parent}{}/{name}", self.metadata.name);
        let chart_yaml = match self.metadata.api_version.as_str() {
            // A v1 chart lists its dependencies in requirements.yaml.
            "v1" => Metadata { dependencies: None, ..self.metadata.clone() }.to_yaml()?,
            _ => self.metadata.to_yaml()?,
        };
        entries.push((path("Chart.yaml"), chart_yaml.into_bytes().into()));
        let lock = self.lock.as_ref().filter(|_| self.metadata.api_version == "v2");
        entries.extend(lock.map(|lock| (path("Chart.lock"), lock.as_bytes().into())));
        let schema = self.schema.as_ref().map(|schema| &schema.file);
        let files = self.values.iter().chain(schema).chain(&self.templates).chain(&self.files);
        entries.extend(files.map(|file| (path(file.name()), file.bytes().into())));
        let folder = path("charts/");
        self.subcharts.iter().try_for_each(|subchart| subchart.list_entries(&folder, entries))
    }
}

fn compress(entries: &[Entry<'_>], modified: u64) -> io::Result<Vec<u8>> {
    let gzip = GzBuilder::new().write(Vec::new(), COMPRESSION);
    let mut tar = Tar { gzip, pending: Vec::with_capacity(CHUNK_BYTES), modified };
    for (path, bytes) in entries {
        if path.len() > 100 || !path.is_ascii() {
            tar.append(EntryType::XHeader, "PaxHeader", &pax_path(path))?;
        }
        tar.append(EntryType::Regular, path, bytes)?;
    }
    tar.finish()
}

struct Tar {
    gzip: GzEncoder<Vec<u8>>,
    /// Less than one chunk.
    pending: Vec<u8>,
    modified: u64,
}

impl Tar {
    fn append(&mut self, kind: EntryType, path: &str, bytes: &[u8]) -> io::Result<()> {
        let mut header = Header::new_ustar();
        let name = header.as_old_mut().name.iter_mut();
        name.zip(path.bytes().filter(u8::is_ascii)).for_each(|(slot, byte)| *slot = byte);
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(bytes.len() as u64);
        header.set_mtime(self.modified);
        header.set_cksum();
        let padding = &[0; BLOCK_BYTES][..bytes.len().next_multiple_of(BLOCK_BYTES) - bytes.len()];
        [header.as_bytes(), bytes, padding].into_iter().try_for_each(|part| self.write(part))
    }

    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(end_of_chunk) = bytes.split_off(..CHUNK_BYTES - self.pending.len()) {
            self.pending.extend_from_slice(end_of_chunk);
            self.gzip.write_all(&self.pending)?;
            self.pending.clear();
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(mut self) -> io::Result<Vec<u8>> {
        self.pending.extend([0; 2 * BLOCK_BYTES]);
        self.gzip.write_all(&self.pending)?;
        self.gzip.finish()
    }
}

/// A PAX record starts with its own length, which includes the digits of that length.
fn pax_path(path: &str) -> Vec<u8> {
    let record = format!(" path={path}\n");
    let with_digits_of = |length: usize| record.len() + length.to_string().len();
    format!("{}{record}", with_digits_of(with_digits_of(record.len()))).into_bytes()
}
