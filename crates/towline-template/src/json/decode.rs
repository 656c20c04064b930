use crate::limits::Budget;
use crate::{Entries, Error, Limits, List, Map, Result, Str, Value};
use towline_go::{strconv, utf8};

/// Go's own limit.
const MAX_DEPTH: usize = 10_000;

/// Decodes like `json.Unmarshal` into an `interface {}`: every number is a `float64`.
///
/// It does not recurse, so the result may be too deep to walk: see [`crate::State::measure`].
pub fn decode(text: &[u8]) -> Result<Value> {
    let (value, too_large) = decode_partly(text)?;
    too_large.map_or(Ok(value), Err)
}

/// Like [`decode`], but a member that is too large for a float becomes nil, and its error is returned with the value.
pub fn decode_partly(text: &[u8]) -> Result<(Value, Option<Error>)> {
    let mut decoder = Decoder { rest: text, open: Vec::new(), too_large: None };
    let (budget, mut item_count) = (Budget::new(Limits::default()), 0);
    let value = 'document: loop {
        item_count += 1;
        budget.limits.check_items(item_count)?;
        budget.check_memory(0)?;
        let Some(mut value) = decoder.begin_value()? else { continue };
        loop {
            let Some(container) = decoder.open.pop() else { break 'document value };
            match decoder.add(container, value)? {
                Some(finished) => value = finished,
                None => break,
            }
        }
    };
    if decoder.peek().is_some() {
        return Err(decoder.invalid("after top-level value"));
    }
    Ok((value, decoder.too_large))
}

struct Decoder<'a> {
    rest: &'a [u8],
    open: Vec<Container>,
    /// Go reports this only if the syntax is valid.
    too_large: Option<Error>,
}

enum Container {
    Array(Vec<Value>),
    /// With the key whose value comes next.
    Object(Entries, Str),
}

impl Decoder<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\t' | b'\r' | b'\n', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    fn accept(&mut self, one_of: &[u8]) -> bool {
        let found = self.rest.split_first().filter(|(first, _)| one_of.contains(first));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn accept_token(&mut self, token: u8) -> bool {
        self.peek() == Some(token) && self.accept(&[token])
    }

    fn invalid(&self, context: &str) -> Error {
        match self.rest.first() {
            Some(byte) => invalid_character(*byte, context),
            None => Error::new("unexpected end of JSON input"),
        }
    }

    /// Within a literal, Go treats the end of the input as a space.
    fn invalid_within(&self, context: &str) -> Error {
        invalid_character(self.rest.first().copied().unwrap_or(b' '), context)
    }

    /// Returns a complete value, or `None` after opening a container.
    fn begin_value(&mut self) -> Result<Option<Value>> {
        Ok(Some(match self.peek() {
            Some(b'[' | b'{') if self.open.len() == MAX_DEPTH => {
                return Err(self.invalid("exceeded max depth"));
            }
            Some(b'[' | b'{') => return self.begin_container(),
            Some(b'"') => self.string()?.into(),
            Some(b't') => self.literal("true", true.into())?,
            Some(b'f') => self.literal("false", false.into())?,
            Some(b'n') => self.literal("null", Value::Nil)?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => return Err(self.invalid("looking for beginning of value")),
        }))
    }

    fn begin_container(&mut self) -> Result<Option<Value>> {
        let container = match self.accept(b"[") {
            true if self.accept_token(b']') => return Ok(Some(List::new(Vec::new()).into())),
            true => Container::Array(Vec::new()),
            false if self.accept(b"{") && self.accept_token(b'}') => {
                return Ok(Some(Map::new().into()));
            }
            false => Container::Object(Entries::default(), self.key()?),
        };
        self.open.push(container);
        Ok(None)
    }

    /// Adds a member, and returns the container if that was its last.
    fn add(&mut self, container: Container, value: Value) -> Result<Option<Value>> {
        let container = match container {
            Container::Array(mut items) => {
                items.push(value);
                if self.accept_token(b']') {
                    return Ok(Some(List::new(items).into()));
                }
                self.expect(b',', "after array element")?;
                Container::Array(items)
            }
            Container::Object(mut entries, key) => {
                entries.insert(key, value);
                if self.accept_token(b'}') {
                    return Ok(Some(Map::from(entries).into()));
                }
                self.expect(b',', "after object key:value pair")?;
                Container::Object(entries, self.key()?)
            }
        };
        self.open.push(container);
        Ok(None)
    }

    fn expect(&mut self, token: u8, context: &str) -> Result<()> {
        if self.accept_token(token) { Ok(()) } else { Err(self.invalid(context)) }
    }

    fn key(&mut self) -> Result<Str> {
        if self.peek() != Some(b'"') {
            return Err(self.invalid("looking for beginning of object key string"));
        }
        let key = self.string()?;
        self.expect(b':', "after object key").map(|()| key)
    }

    fn literal(&mut self, word: &str, value: Value) -> Result<Value> {
        let missing = word.chars().find(|letter| !self.accept(&[*letter as u8]));
        let Some(letter) = missing else { return Ok(value) };
        Err(self.invalid_within(&format!("in literal {word} (expecting '{letter}')")))
    }

    fn digits(&mut self, context: &str) -> Result<()> {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.rest = &self.rest[count..];
        if count == 0 { Err(self.invalid_within(context)) } else { Ok(()) }
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.rest;
        self.accept(b"-");
        if !self.accept(b"0") {
            self.digits("in numeric literal")?;
        }
        if self.accept(b".") {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.accept(b"eE") {
            self.accept(b"+-");
            self.digits("in exponent of numeric literal")?;
        }
        let text = String::from_utf8_lossy(&start[..start.len() - self.rest.len()]);
        let number = text.parse().unwrap_or(f64::INFINITY);
        if number.is_infinite() && self.too_large.is_none() {
            let error =
                format!("json: cannot unmarshal number {text} into Go value of type float64");
            self.too_large = Some(Error::new(error));
        }
        Ok(if number.is_infinite() && !self.open.is_empty() { Value::Nil } else { number.into() })
    }

    fn string(&mut self) -> Result<Str> {
        self.accept(b"\"");
        let mut text = Vec::new();
        loop {
            let length =
                self.rest.iter().take_while(|b| !matches!(b, b'"' | b'\\' | ..b' ')).count();
            let (run, rest) = self.rest.split_at(length);
            self.rest = rest;
            if text.is_empty() && run.is_ascii() && self.accept(b"\"") {
                return Ok(run.into());
            }
            utf8::chars(run).for_each(|rune| utf8::push(&mut text, rune));
            if self.accept(b"\"") {
                return Ok(text.into());
            }
            if !self.accept(b"\\") {
                return Err(self.invalid("in string literal"));
            }
            utf8::push(&mut text, self.escape()?);
        }
    }

    fn escape(&mut self) -> Result<char> {
        let simple = b"\"\\/bfnrt".iter().zip("\"\\/\u{8}\u{c}\n\r\t".chars());
        if let Some((_, rune)) = { simple }.find(|(name, _)| self.accept(&[**name])) {
            return Ok(rune);
        }
        if !self.accept(b"u") {
            return Err(self.invalid_within("in string escape code"));
        }
        let first = self.code_unit()?;
        let after_first = self.rest;
        if (0xd800..0xdc00).contains(&first) && self.accept(b"\\") && self.accept(b"u") {
            let second = self.code_unit()?;
            if let Some(Ok(rune)) = char::decode_utf16([first, second]).next() {
                return Ok(rune);
            }
        }
        self.rest = after_first;
        Ok(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn code_unit(&mut self) -> Result<u16> {
        (0..4).try_fold(0, |sum, _| {
            let digit = self.rest.first().and_then(|byte| char::from(*byte).to_digit(16));
            let digit =
                digit.ok_or_else(|| self.invalid_within("in \\u hexadecimal character escape"))?;
            self.rest = &self.rest[1..];
            Ok(sum * 16 + digit as u16)
        })
    }
}

fn invalid_character(byte: u8, context: &str) -> Error {
    let mut quoted = Vec::new();
    strconv::write_quoted(&mut quoted, char::from(byte).to_string().as_bytes(), b'\'', false);
    Error::new(format!("invalid character {} {context}", String::from_utf8_lossy(&quoted)))
}
