//! Tracks the position in the text, and skips the whitespace and comments between tokens.

use std::ops::Range;

use towline_diagnostic::{Diagnostic, DiagnosticId, Result, Source};

use super::item::MAX_KEY_LENGTH;
use crate::line_break::{RARE_BREAKS, is_break};

pub(super) struct Cursor<'a> {
    pub(super) source: &'a Source,
    /// The source's text, up to the end of the span being parsed.
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) line_start: usize,
    /// Whether a block map or list may start here: first on a line, or after `-`, `?` or a `:` without a key.
    pub(super) may_open_block: bool,
    pub(super) is_in_flow: bool,
    /// The grammar does not treat an overlong key as a key, and fails later. This lets the error explain why.
    pub(super) colon_after_long_key: Option<usize>,
    has_rare_breaks: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(source: &'a Source, span: Range<usize>) -> Self {
        Self {
            source,
            text: &source.text()[..span.end],
            at: span.start,
            line_start: span.start,
            may_open_block: true,
            is_in_flow: false,
            colon_after_long_key: None,
            has_rare_breaks: false,
        }
    }

    /// Rejects control characters, so that a zero byte can represent the end of the text.
    pub(super) fn check_characters(&mut self) -> Result<()> {
        let is_usual = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\r' | b'\t');
        for start in (self.at..self.text.len()).step_by(256) {
            let end = self.text.len().min(start + 256);
            // Without an early exit, the compiler checks many bytes at once.
            if self.text.as_bytes()[start..end].iter().fold(true, |all, b| all & is_usual(*b)) {
                continue;
            }
            let start = self.text.floor_char_boundary(start);
            for (offset, c) in self.text[start..self.text.ceil_char_boundary(end)].char_indices() {
                if RARE_BREAKS.contains(&c) {
                    self.has_rare_breaks = true;
                } else if c.is_control() && !is_usual(c as u8)
                    || matches!(c as u32, 0xfffe | 0xffff)
                {
                    let help = format!("remove U+{0:04X}, or write it as \"\\u{0:04X}\"", c as u32);
                    let cause = "control characters are not allowed";
                    return Err(self.syntax_error_at(start + offset, cause).with_help(help));
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    /// The column in bytes, which equals the column in characters wherever indentation matters.
    #[inline]
    pub(super) fn column(&self) -> usize {
        self.at - self.line_start
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The length of the line break at a position, or 0 if there is none.
    #[inline]
    pub(super) fn break_length(&self, at: usize) -> usize {
        match self.byte(at) {
            b'\n' => 1,
            b'\r' => 1 + usize::from(self.byte(at + 1) == b'\n'),
            0xc2 if self.has_rare_breaks && self.byte(at + 1) == 0x85 => 2,
            0xe2 if self.has_rare_breaks && self.text[at..].starts_with(RARE_BREAKS) => 3,
            _ => 0,
        }
    }

    /// Whether a position is whitespace or the end of the text.
    #[inline]
    pub(super) fn is_gap(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\t' | 0) || self.break_length(at) > 0
    }

    /// Whether this is `-`, `?` or `:` as syntax, not as the start of a string.
    #[inline]
    pub(super) fn is_at_indicator(&self, indicator: u8) -> bool {
        self.peek() == indicator && self.is_gap(self.at + 1)
    }

    #[inline]
    pub(super) fn is_at_marker(&self) -> bool {
        self.at == self.line_start
            && matches!(self.text.as_bytes().get(self.at..self.at + 3), Some(b"---" | b"..."))
            && self.is_gap(self.at + 3)
    }

    pub(super) fn is_at_directive(&self) -> bool {
        self.at == self.line_start && self.peek() == b'%'
    }

    #[inline]
    pub(super) fn is_at_document_end(&self) -> bool {
        self.is_at_end() || self.is_at_marker() || self.is_at_directive()
    }

    pub(super) fn skip_marker(&mut self, marker: &str) -> bool {
        let is_there = self.is_at_marker() && self.text[self.at..].starts_with(marker);
        if is_there {
            self.at += marker.len();
            self.may_open_block = false;
        }
        is_there
    }

    /// Directives do not affect how Kubernetes reads a document.
    pub(super) fn skip_directive(&mut self) -> Result<()> {
        if !["%YAML ", "%TAG "].iter().any(|name| self.text[self.at..].starts_with(name)) {
            let help = "a comment starts with `#`; put a key that starts with `%` in quotes";
            return Err(self.syntax_error("found unknown directive name").with_help(help));
        }
        self.at = self.line_end();
        Ok(())
    }

    pub(super) fn skip_byte_order_mark(&mut self) {
        if self.at == self.line_start && self.text[self.at..].starts_with('\u{feff}') {
            self.at += '\u{feff}'.len_utf8();
            self.line_start = self.at;
        }
    }

    /// Consumes a line break, and returns its normalized form: LS and PS are kept, and all others become LF.
    #[inline]
    pub(super) fn take_break(&mut self) -> Option<&'a str> {
        let (start, length) = (self.at, self.break_length(self.at));
        if length == 0 {
            return None;
        }
        self.at += length;
        self.line_start = self.at;
        Some(if length == 3 { &self.text[start..self.at] } else { "\n" })
    }

    pub(super) fn line_end(&self) -> usize {
        let rest = &self.text[self.at..];
        let length = if self.has_rare_breaks {
            rest.find(is_break)
        } else {
            memchr::memchr2(b'\n', b'\r', rest.as_bytes())
        };
        self.at + length.unwrap_or(rest.len())
    }

    #[inline]
    pub(super) fn skip_while(&mut self, is_skipped: impl Fn(u8) -> bool) {
        let rest = self.text.as_bytes().get(self.at..).unwrap_or_default();
        self.at += rest.iter().position(|byte| !is_skipped(*byte)).unwrap_or(rest.len());
    }

    /// Indentation is half of a CRD's text, so this reads eight bytes at a time.
    #[inline]
    pub(super) fn skip_spaces(&mut self) {
        const SPACES: u64 = u64::from_le_bytes([b' '; 8]);
        while let Some(bytes) = self.text.as_bytes().get(self.at..).and_then(<[u8]>::first_chunk) {
            let spaces = (u64::from_le_bytes(*bytes) ^ SPACES).trailing_zeros() as usize / 8;
            self.at += spaces;
            if spaces < 8 {
                return;
            }
        }
        self.skip_while(|byte| byte == b' ');
    }

    #[inline]
    pub(super) fn skip_blanks(&mut self) {
        self.skip_while(|byte| byte == b' ' || byte == b'\t');
    }

    /// Advances to the next token. Tabs are skipped only where they cannot be indentation.
    #[inline]
    pub(super) fn skip_trivia(&mut self) {
        loop {
            match self.peek() {
                b' ' => self.skip_spaces(),
                b'\t' if self.is_in_flow || !self.may_open_block => self.at += 1,
                b'#' => self.at = self.line_end(),
                _ if self.take_break().is_some() => self.may_open_block = true,
                _ => return,
            }
        }
    }

    /// `cause` uses the wording of Go's library, because users search for it and `fromYaml` returns it to charts.
    #[cold]
    pub(super) fn syntax_error(&self, cause: &str) -> Diagnostic {
        self.syntax_error_at(self.at, cause)
    }

    /// An error for a well-formed token that the grammar does not allow here.
    #[cold]
    pub(super) fn unexpected_token(&self, at: usize, cause: &str) -> Diagnostic {
        self.syntax_error_at(at, cause).with_id(DiagnosticId::YamlUnexpectedToken)
    }

    #[cold]
    pub(super) fn syntax_error_at(&self, at: usize, cause: &str) -> Diagnostic {
        let place = self.source.place(at..at + 1);
        let [before, line] = [place.line() - 1, place.line()]
            .map(|number| &self.source.text()[self.source.line_span(number)]);
        let indentation = &line[..line.len() - line.trim_start().len()];
        let is_conflict = |line: &str| line.starts_with("<<<<<<< ") || line == "=======";
        let follows_key = || self.source.text()[self.line_start.min(at)..at].contains(": ");
        let help = if self.colon_after_long_key == Some(self.at) {
            &format!("a key of more than {MAX_KEY_LENGTH} characters needs a `? ` before it")
        } else if self.byte(at) == b'\t' || indentation.contains('\t') {
            "indent with spaces: YAML does not allow tabs here"
        } else if line.starts_with("```") {
            "remove the Markdown code fence"
        } else if is_conflict(before) || is_conflict(line) {
            "resolve the merge conflict"
        } else if matches!(self.byte(at), b'@' | b'`' | b'%') && at > self.line_start {
            "put a string that starts with `@`, `%` or a backtick in quotes"
        } else if self.byte(at) == b':' && follows_key() {
            "put a string that contains `: ` in quotes, and each key on its own line"
        } else if line.contains('\u{a0}') || before.contains('\u{a0}') {
            "this line or the one before contains a no-break space (U+00A0); use plain spaces"
        } else {
            "check the indentation, quotes and brackets of this line and the one before"
        };
        Diagnostic::error("this is not valid YAML")
            .with_id(DiagnosticId::YamlInvalidToken)
            .at(&place, cause)
            .with_help(help)
    }
}
