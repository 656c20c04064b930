//! Parses block scalars: `|` and `>`.

use std::ops::Range;

use towline_diagnostic::Result;

use super::cursor::Cursor;

struct Header {
    is_folded: bool,
    /// `-` strips the final newline, and `+` also keeps the empty lines after it.
    chomping: Option<u8>,
    indent: Option<usize>,
}

impl Cursor<'_> {
    /// Returns the string, and the span from its first character to its last.
    pub(super) fn block_scalar(&mut self, min_indent: usize) -> Result<(String, Range<usize>)> {
        let header = self.header()?;
        let header_end = self.at;
        self.take_break();
        self.may_open_block = true;

        let (mut text, mut empty_lines) = (String::new(), String::new());
        let explicit = header.indent.map(|indent| min_indent.saturating_sub(1) + indent);
        let deepest = self.empty_lines(explicit.unwrap_or(usize::MAX), &mut empty_lines)?;
        let indent = explicit.unwrap_or(deepest.max(min_indent).max(1));
        let (mut span, mut line_end, mut was_indented) = (None::<Range<usize>>, "", false);
        while self.column() == indent && !self.is_at_end() {
            let is_indented = matches!(self.peek(), b' ' | b'\t');
            if !header.is_folded || line_end != "\n" || was_indented || is_indented {
                text.push_str(line_end);
            } else if empty_lines.is_empty() {
                text.push(' ');
            }
            let line = self.at..self.line_end();
            text.extend([&empty_lines, &self.text[line.clone()]]);
            span = Some(span.map_or(line.start, |span| span.start)..line.end);
            self.at = line.end;
            (line_end, was_indented) = (self.take_break().unwrap_or(""), is_indented);
            empty_lines.clear();
            self.empty_lines(indent, &mut empty_lines)?;
        }
        match header.chomping {
            None => text.push_str(line_end),
            Some(b'+') => text.extend([line_end, &empty_lines]),
            Some(_) => {}
        }
        Ok((text, span.unwrap_or(header_end..header_end)))
    }

    /// Reads up to the end of the line.
    fn header(&mut self) -> Result<Header> {
        let mut header = Header { is_folded: self.peek() == b'>', chomping: None, indent: None };
        loop {
            self.at += 1;
            match self.peek() {
                sign @ (b'+' | b'-') if header.chomping.is_none() => header.chomping = Some(sign),
                digit @ b'1'..=b'9' if header.indent.is_none() => {
                    header.indent = Some((digit - b'0').into())
                }
                _ => break,
            }
        }
        self.skip_blanks();
        if self.peek() != b'#' && !self.is_gap(self.at) {
            return Err(self.syntax_error("did not find expected comment or line break"));
        }
        self.at = self.line_end();
        Ok(header)
    }

    /// Skips empty lines and up to `indent` spaces of the next line. Returns the highest column reached.
    fn empty_lines(&mut self, indent: usize, line_ends: &mut String) -> Result<usize> {
        let mut deepest = 0;
        loop {
            let last = self.line_start.saturating_add(indent).max(self.at);
            self.skip_spaces();
            self.at = self.at.min(last);
            deepest = deepest.max(self.column());
            if self.column() < indent && self.peek() == b'\t' {
                return Err(self
                    .syntax_error("found a tab character where an indentation space is expected"));
            }
            let Some(line_end) = self.take_break() else { return Ok(deepest) };
            line_ends.push_str(line_end);
        }
    }
}
