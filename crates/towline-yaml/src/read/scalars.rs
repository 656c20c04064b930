//! Parses plain and quoted scalars. A single-line scalar without escapes is borrowed from the source.

use std::borrow::Cow;

use towline_diagnostic::Result;

use super::cursor::Cursor;

/// The bytes at which a plain scalar may end, inside brackets or outside.
const MAY_END_PLAIN: [bool; 256] = {
    let (mut table, mut bytes) = ([false; 256], b"\n\r#:,?[]{}\xc2\xe2".as_slice());
    while let [byte, rest @ ..] = bytes {
        table[*byte as usize] = true;
        bytes = rest;
    }
    table
};

const BACKSLASH_HELP: &str = "write `\\\\` for a backslash, or use single quotes";

impl<'a> Cursor<'a> {
    pub(super) fn is_at_plain(&self) -> bool {
        match self.peek() {
            b'-' => !self.is_gap(self.at + 1),
            b'?' | b':' => !self.is_in_flow && !self.is_gap(self.at + 1),
            b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' | b'|' | b'>' => false,
            b'\'' | b'"' | b'%' | b'@' | b'`' | b'\t' | 0 => false,
            _ => !self.is_at_marker(),
        }
    }

    /// Returns the scalar and its end. It continues over lines that are indented by at least `indent`.
    pub(super) fn plain(&mut self, indent: usize) -> Result<(Cow<'a, str>, usize)> {
        let (mut text, mut end) = self.plain_line();
        let mut separator = String::new();
        while self.break_length(self.at) > 0 {
            self.fold_breaks(&mut separator, indent)?;
            self.may_open_block = true;
            let is_done = !self.is_in_flow && self.column() < indent;
            if is_done || self.peek() == b'#' || self.is_at_marker() {
                break;
            }
            let (line, line_end) = self.plain_line();
            if !line.is_empty() {
                text.to_mut().extend([if separator.is_empty() { " " } else { &separator }, &line]);
                (end, self.may_open_block) = (line_end, false);
                separator.clear();
            }
        }
        Ok((text, end))
    }

    /// Returns the trimmed text up to the next line break, comment or indicator, and its end.
    fn plain_line(&mut self) -> (Cow<'a, str>, usize) {
        let start = self.at;
        loop {
            self.skip_while(|byte| !MAY_END_PLAIN[usize::from(byte)]);
            let is_done = match self.peek() {
                b'#' => self.text[start..self.at].ends_with([' ', '\t']),
                b':' => self.is_gap(self.at + 1),
                0xc2 | 0xe2 => self.is_gap(self.at),
                b'\n' | b'\r' | 0 => true,
                _ => self.is_in_flow,
            };
            if is_done {
                let words = self.text[start..self.at].trim_ascii_end();
                return (words.into(), start + words.len());
            }
            self.at += 1;
        }
    }

    /// Consumes line breaks and the blanks between them, and appends their folded form. For a single LF it appends
    /// nothing, and the caller adds a space.
    fn fold_breaks(&mut self, folded: &mut String, indent: usize) -> Result<()> {
        let mut is_first = true;
        while let Some(line_end) = self.take_break() {
            if !is_first || line_end != "\n" {
                folded.push_str(line_end);
            }
            is_first = false;
            self.skip_spaces();
            if self.peek() == b'\t' && self.column() < indent {
                return Err(self.syntax_error("found a tab character that violates indentation"));
            }
            self.skip_blanks();
        }
        Ok(())
    }

    pub(super) fn quoted(&mut self, is_json: bool) -> Result<Cow<'a, str>> {
        let (opening, quote) = (self.at, self.peek());
        let mut text = String::new();
        self.at += 1;
        loop {
            let start = self.at;
            self.skip_while(|byte| {
                byte != quote && !matches!(byte, b'\\' | b'\n' | b'\r' | 0xc2 | 0xe2)
            });
            let run = &self.text[start..self.at];
            match self.peek() {
                b'\'' if self.byte(self.at + 1) == b'\'' => {
                    text.extend([run, "'"]);
                    self.at += 2;
                }
                b'\'' | b'"' => {
                    self.at += 1;
                    return Ok(if text.is_empty() { run.into() } else { (text + run).into() });
                }
                b'\\' if quote == b'"' => {
                    text.push_str(run);
                    self.escape(&mut text, is_json)?;
                }
                0 => return Err(self.syntax_error_at(opening, "found unexpected end of stream")),
                _ if self.break_length(self.at) > 0 => {
                    text.push_str(run.trim_ascii_end());
                    let length = text.len();
                    self.fold_breaks(&mut text, 0)?;
                    text.extend((text.len() == length).then_some(' '));
                }
                _ => {
                    self.at = self.text.ceil_char_boundary(self.at + 1);
                    text.push_str(&self.text[start..self.at]);
                }
            }
            if self.is_at_marker() {
                return Err(self.unexpected_token(opening, "found unexpected document indicator"));
            }
        }
    }

    fn escape(&mut self, text: &mut String, is_json: bool) -> Result<()> {
        self.at += 1;
        if self.break_length(self.at) > 0 {
            self.take_break();
            self.skip_blanks();
            while let Some(line_end) = self.take_break() {
                text.push_str(line_end);
                self.skip_blanks();
            }
            return Ok(());
        }
        text.push(match self.peek() {
            b'0' => '\0',
            b'a' => '\x07',
            b'b' => '\x08',
            b't' | b'\t' => '\t',
            b'n' => '\n',
            b'v' => '\x0b',
            b'f' => '\x0c',
            b'r' => '\r',
            b'e' => '\x1b',
            itself @ (b' ' | b'"' | b'\'' | b'\\') => itself.into(),
            b'/' if is_json => '/',
            b'N' => '\u{85}',
            b'_' => '\u{a0}',
            b'L' => '\u{2028}',
            b'P' => '\u{2029}',
            b'x' => self.code_point(2)?,
            b'u' => match self.surrogate_pair().filter(|_| is_json) {
                Some(c) => {
                    self.at += "D83D\\uDE00".len();
                    c
                }
                None => self.code_point(4)?,
            },
            b'U' => self.code_point(8)?,
            other => {
                let error = self.syntax_error_at(self.at - 1, "found unknown escape character");
                return Err(error.with_help(match other {
                    b'/' => {
                        "write `/` without a backslash: Helm does not accept `\\/`, even in JSON"
                    }
                    _ => BACKSLASH_HELP,
                }));
            }
        });
        self.at += 1;
        Ok(())
    }

    fn surrogate_pair(&self) -> Option<char> {
        let (high, low) = self.text.get(self.at + 1..self.at + 11)?.split_once("\\u")?;
        let units = [u16::from_str_radix(high, 16).ok()?, u16::from_str_radix(low, 16).ok()?];
        char::decode_utf16(units).next()?.ok().filter(|c| c.len_utf16() == 2)
    }

    /// Leaves the cursor on the last digit.
    fn code_point(&mut self, digits: usize) -> Result<char> {
        let hex = self.text.get(self.at + 1..=self.at + digits).filter(|hex| !hex.starts_with('+'));
        let code = hex.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let code = code.ok_or_else(|| {
            self.syntax_error("did not find expected hexdecimal number").with_help(BACKSLASH_HELP)
        })?;
        let help = "write the character itself; Helm does not accept surrogate pairs, even in JSON";
        let invalid = || self.syntax_error("found invalid Unicode character escape code");
        let c = char::from_u32(code).ok_or_else(|| invalid().with_help(help))?;
        self.at += digits;
        Ok(c)
    }
}
