use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::{Diagnostic, Result};

/// A named text: a file, standard input or the value of a flag. Cheap to clone.
#[derive(Clone)]
pub struct Source(Arc<Contents>);

struct Contents {
    name: String,
    text: String,
    encoding: Encoding,
    line_starts: OnceLock<Vec<usize>>,
}

#[derive(Clone, Copy)]
struct Encoding {
    form: Form,
    has_mark: bool,
}

#[derive(Clone, Copy)]
enum Form {
    Utf8,
    Utf16Le,
    Utf16Be,
}

impl Source {
    /// A source that is already text.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::with_encoding(
            name.into(),
            text.into(),
            Encoding { form: Form::Utf8, has_mark: false },
        )
    }

    /// Reads UTF-8 or UTF-16, with or without a byte order mark. Line ends are kept.
    pub fn decode(name: impl Into<String>, mut bytes: Vec<u8>) -> Result<Self> {
        let name = name.into();
        let (form, mark) = match bytes[..] {
            [0xef, 0xbb, 0xbf, ..] => (Form::Utf8, 3),
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                return Err(Diagnostic::error(format!("{name} is UTF-32")).with_help(SAVE_AS_UTF8));
            }
            [0xff, 0xfe, ..] => (Form::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Form::Utf16Be, 2),
            [1..=0x7f, 0, _, 0, ..] => (Form::Utf16Le, 0),
            [0, 1..=0x7f, 0, ..] => (Form::Utf16Be, 0),
            _ => (Form::Utf8, 0),
        };
        bytes.drain(..mark);
        let text = match form {
            Form::Utf8 => from_utf8(&name, bytes)?,
            Form::Utf16Le => from_utf16(&name, &bytes, u16::from_le_bytes)?,
            Form::Utf16Be => from_utf16(&name, &bytes, u16::from_be_bytes)?,
        };
        Ok(Self::with_encoding(name, text, Encoding { form, has_mark: mark > 0 }))
    }

    fn with_encoding(name: String, text: String, encoding: Encoding) -> Self {
        Self(Arc::new(Contents { name, text, encoding, line_starts: OnceLock::new() }))
    }

    /// `text` in the encoding that this source came in, so that an edit changes nothing else.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mark = if self.0.encoding.has_mark { "\u{feff}" } else { "" };
        let units = mark.encode_utf16().chain(text.encode_utf16());
        match self.0.encoding.form {
            Form::Utf8 => [mark.as_bytes(), text.as_bytes()].concat(),
            Form::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
            Form::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
        }
    }

    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The text, without a byte order mark.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The place of a range of bytes of [`Self::text`].
    pub fn place(&self, span: Range<usize>) -> Place {
        let start = self.text().floor_char_boundary(span.start);
        Place {
            source: self.clone(),
            span: start..self.text().ceil_char_boundary(span.end).max(start),
        }
    }

    /// The bytes of a line, counted from 1, without its line end.
    pub fn line_span(&self, number: usize) -> Range<usize> {
        let text = self.text();
        let start_of = |index: usize| self.line_starts().get(index).copied().unwrap_or(text.len());
        let start = start_of(number.saturating_sub(1));
        start..start + text[start..start_of(number)].trim_end_matches(['\r', '\n']).len()
    }

    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let bytes = self.text().as_bytes();
            let ends_line = |at: &usize| {
                bytes[*at] == b'\n' || bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n')
            };
            std::iter::once(0).chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect()
        })
    }
}

const SAVE_AS_UTF8: &str = "save the file as UTF-8";

fn from_utf8(name: &str, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let at = error.utf8_error().valid_up_to();
        let readable = Source::new(name, String::from_utf8_lossy(error.as_bytes()));
        Diagnostic::error(format!("{name} is neither UTF-8 nor UTF-16"))
            .at(&readable.place(at..at + 1), format!("byte 0x{:02x}", error.as_bytes()[at]))
            .with_help(SAVE_AS_UTF8)
    })
}

fn from_utf16(name: &str, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    match char::decode_utf16(pairs.iter().copied().map(unit)).collect() {
        Ok(text) if rest.is_empty() => Ok(text),
        _ => Err(Diagnostic::error(format!("{name} starts as UTF-16, but does not go on so"))
            .with_help(SAVE_AS_UTF8)),
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.name() == other.name() && self.text() == other.text()
    }
}

impl Eq for Source {}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// A range of a [`Source`]. Prints as `file:line`.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    source: Source,
    span: Range<usize>,
}

impl Place {
    /// The text that it lies in.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Its bytes in the source's text.
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// What is written there.
    pub fn text(&self) -> &str {
        &self.source.text()[self.span()]
    }

    /// The line where it starts, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_starts().partition_point(|start| *start <= self.span.start)
    }

    /// The character of that line where it starts, counted from 1.
    pub fn column(&self) -> usize {
        self.source.text()[self.source.line_span(self.line()).start..self.span.start]
            .chars()
            .count()
            + 1
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name(), self.line())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}:{}", self.column())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_the_same_and_is_written_back_as_it_came() {
        let text = "a: é😀\r\n";
        for mark in ["", "\u{feff}"] {
            let marked = format!("{mark}{text}");
            let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [marked.clone().into_bytes(), little, big] {
                let source = Source::decode("f", bytes.clone()).unwrap();
                assert_eq!(source.text(), text);
                assert_eq!(source.encode(text), bytes);
            }
        }
    }

    #[test]
    fn latin_1_is_refused_with_its_line() {
        let error = Source::decode("f", b"a: b\n# caf\xe9\n".to_vec()).unwrap_err();
        assert_eq!(error.labels()[0].place.to_string(), "f:2");
        assert_eq!(error.labels()[0].text, "byte 0xe9");
    }

    #[test]
    fn lines_end_in_any_of_the_three_ways() {
        let place = Source::new("f", "a\nb\r\nc\rdé!").place(10..11);
        assert_eq!((place.line(), place.column(), place.text()), (4, 3, "!"));
    }
}
