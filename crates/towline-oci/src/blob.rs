//! Content on its way from one store to another.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use sha2::{Digest as _, Sha256};
use towline_diagnostic::{Diagnostic, Result, io_error};

use crate::{Descriptor, Digest};

const CHUNK_BYTES: u64 = 256 << 10;
const WRITE_BYTES: u64 = 64 << 10;

/// A blob, piece by piece. The first error is its last item.
pub(crate) type Chunks = Box<dyn Iterator<Item = Result<Bytes>> + Send>;

/// Opens a blob from its start. A store calls it once for each attempt, and not at all if it needs no bytes.
pub(crate) type Opener<'a> = &'a dyn Fn() -> Result<Chunks>;

pub(crate) fn whole(bytes: Bytes) -> Chunks {
    Box::new(std::iter::once(Ok(bytes)))
}

pub(crate) fn collect(chunks: Chunks) -> Result<Bytes> {
    Ok(chunks.collect::<Result<Vec<_>>>()?.concat().into())
}

pub(crate) fn drain(mut chunks: Chunks) -> Result<()> {
    chunks.try_for_each(|chunk| chunk.map(drop))
}

/// Checks size and digest before it lets the last piece go, so no store ever receives all of a wrong blob.
pub(crate) fn verified(chunks: Chunks, expected: &Descriptor, source: String) -> Chunks {
    let (digest, size) = (expected.digest, expected.size);
    Box::new(Verified { chunks, hasher: Some(Sha256::new()), received: 0, digest, size, source })
}

struct Verified {
    chunks: Chunks,
    /// `None` once the end or an error is reached.
    hasher: Option<Sha256>,
    received: u64,
    digest: Digest,
    size: u64,
    source: String,
}

impl Verified {
    fn advance(&mut self, mut hasher: Sha256) -> Result<Bytes> {
        let chunk = self.chunks.next().transpose()?;
        let has_ended = chunk.is_none();
        let chunk = chunk.unwrap_or_default();
        hasher.update(&chunk);
        self.received += chunk.len() as u64;
        let (received, size) = (self.received, self.size);
        if received < size && !has_ended {
            self.hasher = Some(hasher);
            return Ok(chunk);
        }
        let fault = match Digest::finish(hasher) {
            _ if received < size => format!("it ends after {received} of {size} bytes"),
            _ if received > size => format!("it is longer than its {size} bytes"),
            found if found != self.digest => format!("its content has the digest {found}"),
            _ => return Ok(chunk),
        };
        Err(Diagnostic::error(format!("{} in {} is corrupt: {fault}", self.digest, self.source))
            .with_help("get a good copy of the source; nothing was stored under this digest"))
    }
}

impl Iterator for Verified {
    type Item = Result<Bytes>;

    fn next(&mut self) -> Option<Self::Item> {
        let hasher = self.hasher.take()?;
        Some(self.advance(hasher))
    }
}

/// A part of a file that other threads may be reading too.
pub(crate) fn from_file(file: Arc<File>, path: PathBuf, mut range: Range<u64>) -> Chunks {
    Box::new(std::iter::from_fn(move || {
        let wanted = (range.end - range.start).min(CHUNK_BYTES) as usize;
        match (wanted > 0).then(|| read_at(&file, wanted, range.start))? {
            Ok(chunk) => {
                range.start += chunk.len() as u64;
                (!chunk.is_empty()).then(|| Ok(chunk.into()))
            }
            Err(error) => {
                range.start = range.end;
                Some(Err(io_error("read", &path, &error)))
            }
        }
    }))
}

/// The standard library would have the buffer zeroed first, which takes as long as the read.
#[cfg(unix)]
fn read_at(file: &File, most: usize, offset: u64) -> io::Result<Vec<u8>> {
    let mut buffer = Vec::with_capacity(most);
    rustix::io::pread(file, rustix::buffer::spare_capacity(&mut buffer), offset)?;
    buffer.truncate(most);
    Ok(buffer)
}

#[cfg(windows)]
fn read_at(file: &File, most: usize, offset: u64) -> io::Result<Vec<u8>> {
    let mut buffer = vec![0; most];
    let count = std::os::windows::fs::FileExt::seek_read(file, &mut buffer, offset)?;
    buffer.truncate(count);
    Ok(buffer)
}

/// Makes writes that end on round offsets. TLS gives small pieces, which would cost the kernel thrice as much.
pub(crate) fn write_aligned(
    chunks: Chunks,
    mut offset: u64,
    mut write: impl FnMut(&[u8], u64) -> Result<()>,
) -> Result<()> {
    let mut gathered = Vec::new();
    for chunk in chunks {
        let mut chunk = chunk?;
        let room = (WRITE_BYTES - offset % WRITE_BYTES) as usize - gathered.len();
        if chunk.len() >= room {
            gathered.extend_from_slice(&chunk.split_to(room));
            let uncopied = chunk.split_to(chunk.len() - chunk.len() % WRITE_BYTES as usize);
            for bytes in [&gathered[..], &uncopied].into_iter().filter(|bytes| !bytes.is_empty()) {
                write(bytes, offset)?;
                offset += bytes.len() as u64;
            }
            gathered.clear();
        }
        gathered.extend_from_slice(&chunk);
    }
    write(&gathered, offset)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_all_at(file, bytes, offset);
    #[cfg(windows)]
    return match std::os::windows::fs::FileExt::seek_write(file, bytes, offset)? {
        written if written == bytes.len() => Ok(()),
        _ => Err(io::ErrorKind::WriteZero.into()),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pieces: &'static [&'static str]) -> Vec<Result<Bytes>> {
        let chunks = Box::new(pieces.iter().map(|piece| Ok(Bytes::from(*piece))));
        verified(chunks, &Descriptor::of("", b"abcd"), "test".into()).collect()
    }

    #[test]
    fn writes_end_on_round_offsets_however_the_pieces_come() {
        let content: Bytes = (0..=250).cycle().take(150_000).collect();
        for size in [1000, 70_000, 150_000] {
            let pieces = Vec::from_iter(content.chunks(size).map(|it| Ok(content.slice_ref(it))));
            let (mut written, mut starts) = (Vec::new(), Vec::new());
            let write = |bytes: &[u8], offset| {
                written.extend_from_slice(bytes);
                starts.push(offset);
                Ok(())
            };
            write_aligned(Box::new(pieces.into_iter()), 1536, write).unwrap();
            assert!(written == content && starts == [1536, WRITE_BYTES, 2 * WRITE_BYTES]);
        }
    }

    #[test]
    fn the_last_piece_of_a_wrong_blob_is_held_back() {
        assert_eq!(read(&["ab", "cd"]), [Ok("ab".into()), Ok("cd".into())]);
        let faults: [(&[&str], _); 3] = [
            (&["ab", "cX"], "has the digest"),
            (&["ab"], "ends after 2 of 4 bytes"),
            (&["ab", "cde"], "longer than"),
        ];
        for (pieces, fault) in faults {
            let [Ok(_), Err(error)] = &read(pieces)[..] else { panic!("{pieces:?} passed") };
            assert!(error.message().contains(fault), "{error}");
        }
    }
}
