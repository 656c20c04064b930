use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::Arc;

use super::memory::Charge;

const INLINE: usize = 22;

/// A Go string: immutable bytes that need not be UTF-8. Cheap to clone and to slice.
#[derive(Clone)]
pub struct Str(Repr);

#[derive(Clone)]
enum Repr {
    /// Every string that fits, padded with zeros.
    Inline {
        len: u8,
        bytes: [u8; INLINE],
    },
    Shared {
        buffer: Rc<Buffer>,
        start: u32,
        end: u32,
    },
}

struct Buffer {
    bytes: Bytes,
    _charge: Charge,
}

enum Bytes {
    Owned(Vec<u8>),
    /// A chart's file, which other threads may also use.
    Shared(Arc<Vec<u8>>),
}

impl Bytes {
    #[inline]
    fn as_vec(&self) -> &Vec<u8> {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

impl Str {
    /// The empty string.
    pub const EMPTY: Self = Self(Repr::Inline { len: 0, bytes: [0; INLINE] });

    #[inline]
    fn inline(text: &[u8]) -> Option<Self> {
        let mut bytes = [0; INLINE];
        bytes.get_mut(..text.len())?.copy_from_slice(text);
        Some(Self(Repr::Inline { len: text.len() as u8, bytes }))
    }

    fn buffered(bytes: Bytes) -> Self {
        // Every limit on input and on strings is far below 4 GiB.
        let end = u32::try_from(bytes.as_vec().len()).unwrap_or(u32::MAX);
        let buffer = Rc::new(Buffer { _charge: Charge::new(bytes.as_vec().capacity()), bytes });
        Self(Repr::Shared { buffer, start: 0, end })
    }

    /// The string's bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Repr::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Repr::Shared { buffer, start, end } => {
                &buffer.bytes.as_vec()[*start as usize..*end as usize]
            }
        }
    }

    /// The text, if it is UTF-8.
    pub fn to_str(&self) -> Option<&str> {
        str::from_utf8(self).ok()
    }

    /// The text, with invalid UTF-8 replaced by U+FFFD.
    pub fn lossy(&self) -> Cow<'_, str> {
        self.to_str().map_or_else(|| String::from_utf8_lossy(self), Cow::Borrowed)
    }

    /// Returns a substring that shares this string's memory, or an empty one if out of bounds.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let part = self.get(range.clone()).unwrap_or_default();
        match &self.0 {
            Repr::Shared { buffer, start, .. } if part.len() > INLINE => Self(Repr::Shared {
                buffer: Rc::clone(buffer),
                start: start + range.start as u32,
                end: start + range.end as u32,
            }),
            _ => part.into(),
        }
    }

    /// An inline string as integers with the same order. Most keys are short, and this avoids `memcmp`.
    #[inline]
    fn as_words(&self) -> Option<(u128, u64, u8)> {
        let Repr::Inline { len, bytes } = &self.0 else { return None };
        let (first, last) = (bytes.first_chunk()?, bytes.last_chunk()?);
        Some((u128::from_be_bytes(*first), u64::from_be_bytes(*last), *len))
    }
}

impl Default for Str {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Str {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsRef<[u8]> for Str {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for Str {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl From<&[u8]> for Str {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        Self::inline(bytes).unwrap_or_else(|| bytes.to_vec().into())
    }
}

impl From<Vec<u8>> for Str {
    fn from(bytes: Vec<u8>) -> Self {
        Self::inline(&bytes).unwrap_or_else(|| Self::buffered(Bytes::Owned(bytes)))
    }
}

impl From<Arc<Vec<u8>>> for Str {
    fn from(bytes: Arc<Vec<u8>>) -> Self {
        Self::inline(&bytes).unwrap_or_else(|| Self::buffered(Bytes::Shared(bytes)))
    }
}

impl From<&str> for Str {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Str {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Inline { len: a, bytes: x }, Repr::Inline { len: b, bytes: y }) => {
                a == b && x == y
            }
            (Repr::Shared { .. }, Repr::Shared { .. }) => self.cmp(other).is_eq(),
            _ => false,
        }
    }
}

impl Eq for Str {}

impl PartialEq<str> for Str {
    fn eq(&self, other: &str) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl Ord for Str {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.as_words(), other.as_words()) {
            (Some(ours), Some(theirs)) => ours.cmp(&theirs),
            _ => self.as_bytes().cmp(other.as_bytes()),
        }
    }
}

impl PartialOrd for Str {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Str {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.lossy())
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.lossy(), f)
    }
}
