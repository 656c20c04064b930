//! What is the same in every style: types, tags, anchors, aliases, merge keys and limits.

use std::borrow::Cow;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use towline_diagnostic::{Diagnostic, Result};

use super::{Builder, Documents};
use crate::Scalar;

/// How deep collections may nest, aliases included. Whatever walks a tree may recurse this far.
const MAX_DEPTH: usize = 200;

/// How many bytes aliases may add to a stream, counting [`NODE_BYTES`] for each node besides its text.
const MAX_ALIAS_BYTES: usize = 32 << 20;
const NODE_BYTES: usize = 64;

/// Helm and Kubernetes refuse YAML of more than this many nodes if aliases make up more than 99% of them.
const FEW_NODES: usize = 1000;

/// How far a key without `?` may reach, in characters.
const MAX_KEY_LENGTH: usize = 1024;

/// A node that is read, before it is known whether it is a key or a value.
pub(super) struct Item<'a, V> {
    pub(super) content: Content<'a, V>,
    pub(super) span: Range<usize>,
}

pub(super) enum Content<'a, V> {
    /// Unquoted, so its type is still to be found.
    Plain(Cow<'a, str>),
    Typed(Scalar<'a>),
    Alias(&'a str),
    Collection(V),
}

/// The anchor and tag before a node, and the size of the document at that point.
#[derive(Clone, Copy, Default)]
pub(super) struct Properties<'a> {
    anchor: Option<&'a str>,
    tag: Option<&'a str>,
    size_before: Size,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    nodes: usize,
    text_bytes: usize,
}

pub(super) struct Anchored<'a, V> {
    value: V,
    /// Kept for an alias that stands as a key.
    scalar: Option<Scalar<'a>>,
    size: Size,
    height: usize,
}

pub(super) type Entries<B> = Vec<(<B as Builder>::Key, <B as Builder>::Value)>;

impl Properties<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.anchor.is_none() && self.tag.is_none()
    }

    /// None if both have an anchor, or both a tag.
    pub(super) fn with(self, later: Self) -> Option<Self> {
        let is_repeated = self.anchor.and(later.anchor).or(self.tag.and(later.tag)).is_some();
        let (anchor, tag) = (self.anchor.or(later.anchor), self.tag.or(later.tag));
        (!is_repeated).then_some(Self { anchor, tag, ..later })
    }
}

impl<'a, B: Builder> Documents<'a, B> {
    /// Reads an anchor and a tag; outside brackets, only from the current line.
    #[inline]
    pub(super) fn properties(&mut self) -> Result<Properties<'a>> {
        let mut properties = Properties { size_before: self.size, ..Properties::default() };
        loop {
            match self.cursor.peek() {
                b'&' if properties.anchor.is_none() => properties.anchor = Some(self.name()?),
                b'!' if properties.tag.is_none() => properties.tag = Some(self.tag()?),
                _ => return Ok(properties),
            }
            self.end = self.cursor.at;
            self.cursor.may_open_block = false;
            if self.cursor.is_in_flow {
                self.cursor.skip_trivia()
            } else {
                self.cursor.skip_blanks()
            }
        }
    }

    /// The name after a `&` or a `*`.
    fn name(&mut self) -> Result<&'a str> {
        let cursor = &mut self.cursor;
        cursor.at += 1;
        let start = cursor.at;
        cursor.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
        if cursor.at == start || !cursor.is_gap(cursor.at) && !b"?:,]}%@`".contains(&cursor.peek())
        {
            return Err(cursor
                .syntax_error_at(start - 1, "did not find expected alphabetic or numeric character")
                .with_help("put a text that starts with `*` or `&` in quotes"));
        }
        Ok(&cursor.text[start..cursor.at])
    }

    fn tag(&mut self) -> Result<&'a str> {
        let cursor = &mut self.cursor;
        let start = cursor.at;
        let brackets = if cursor.byte(start + 1) == b'<' { &b"<>"[..] } else { b"" };
        let is_punctuation =
            |byte| b"_-;/?:@&=+$,.!~*'()[]%".contains(&byte) || brackets.contains(&byte);
        cursor.skip_while(|byte| byte.is_ascii_alphanumeric() || is_punctuation(byte));
        let tag = &cursor.text[start..cursor.at];
        if !cursor.is_gap(cursor.at) || tag == "!!" {
            return Err(cursor
                .syntax_error_at(start, "did not find expected whitespace or line break")
                .with_help("put a text that starts with `!` in quotes"));
        }
        Ok(tag)
    }

    /// A scalar, an alias or a collection in brackets, if one starts here.
    pub(super) fn inline(&mut self, indent: usize) -> Result<Option<Item<'a, B::Value>>> {
        let start = self.cursor.at;
        let content = match self.cursor.peek() {
            b'[' | b'{' => Content::Collection(self.flow_collection(indent)?),
            b'\'' | b'"' => {
                Content::Typed(Scalar::Text(self.cursor.quoted(B::READS_JSON_ESCAPES)?))
            }
            b'*' => Content::Alias(self.name()?),
            _ if self.cursor.is_at_plain() => {
                self.cursor.may_open_block = false;
                let (text, end) = self.cursor.plain(indent)?;
                self.end = end;
                return Ok(Some(Item { content: Content::Plain(text), span: start..end }));
            }
            b'\t' | b'@' | b'`' | b'%' if !self.cursor.is_at_directive() => {
                return Err(self
                    .cursor
                    .syntax_error("found character that cannot start any token"));
            }
            _ => return Ok(None),
        };
        self.cursor.may_open_block = false;
        self.end = self.cursor.at;
        Ok(Some(Item { content, span: start..self.end }))
    }

    pub(super) fn empty(&self) -> Item<'a, B::Value> {
        Item { content: Content::Plain("".into()), span: self.end..self.end }
    }

    /// Whether what began at `start` is a key: a `:` follows on the same line.
    pub(super) fn is_key(&mut self, start: usize) -> bool {
        let cursor = &mut self.cursor;
        if cursor.line_start > start {
            return false;
        }
        cursor.skip_blanks();
        let is_colon =
            if cursor.is_in_flow { cursor.peek() == b':' } else { cursor.is_at_indicator(b':') };
        is_colon
            && (cursor.at - start <= MAX_KEY_LENGTH
                || cursor.text[start..cursor.at].chars().count() <= MAX_KEY_LENGTH)
    }

    /// Passes a `-`, `?`, `:`, comma or bracket.
    pub(super) fn take_indicator(&mut self, may_open_block: bool) {
        self.cursor.at += 1;
        self.cursor.may_open_block = may_open_block;
        self.end = self.cursor.at;
    }

    /// Reads the inside of a collection, one level down.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let outside = std::mem::replace(&mut self.deepest, self.depth);
        self.check_depth(&(self.cursor.at..self.cursor.at + 1))?;
        let inside = read(self)?;
        self.height = self.deepest + 1 - self.depth;
        self.deepest = self.deepest.max(outside);
        self.depth -= 1;
        Ok(inside)
    }

    /// Applies a tag and remembers an anchor.
    #[inline]
    pub(super) fn finish(
        &mut self,
        item: Item<'a, B::Value>,
        properties: Properties<'a>,
    ) -> Result<Item<'a, B::Value>> {
        self.size.nodes += 1;
        if !matches!(item.content, Content::Collection(_)) {
            self.size.text_bytes += item.span.len();
        }
        if properties.is_empty() { Ok(item) } else { self.with_properties(item, properties) }
    }

    fn with_properties(
        &mut self,
        item: Item<'a, B::Value>,
        properties: Properties<'a>,
    ) -> Result<Item<'a, B::Value>> {
        let Item { content, span } = item;
        let content = match (content, properties.tag) {
            (Content::Alias(_), _) => {
                return Err(self.error("an alias can have no anchor or tag", &span));
            }
            (Content::Plain(text) | Content::Typed(Scalar::Text(text)), Some(tag)) => {
                self.tagged(text, tag, &span)?
            }
            (content, _) => content,
        };
        if let Some(anchor) = properties.anchor {
            let scalar = match &content {
                Content::Plain(text) => Some(Scalar::resolve(text.clone())),
                Content::Typed(scalar) => Some(scalar.clone()),
                _ => None,
            };
            let (value, height) = match &content {
                Content::Collection(value) => (value.clone(), self.height),
                _ => (self.builder.scalar(scalar.clone().unwrap_or(Scalar::Null), span.clone()), 0),
            };
            let Size { nodes, text_bytes } = properties.size_before;
            let size = Size {
                nodes: self.size.nodes - nodes,
                text_bytes: self.size.text_bytes - text_bytes,
            };
            self.anchors.insert(anchor, Anchored { value, scalar, size, height });
        }
        Ok(Item { content, span })
    }

    fn tagged(
        &self,
        text: Cow<'a, str>,
        tag: &str,
        span: &Range<usize>,
    ) -> Result<Content<'a, B::Value>> {
        let long = tag.strip_prefix("!<tag:yaml.org,2002:").and_then(|name| name.strip_suffix('>'));
        let name = tag.strip_prefix("!!").or(long).unwrap_or_default();
        let mismatch =
            || self.error(format!("this is no `!!{name}`"), span).with_help("remove the tag");
        Ok(Content::Typed(match (name, Scalar::resolve(text.clone())) {
            ("merge", _) if text == "<<" => return Ok(Content::Plain(text)),
            ("null", scalar @ Scalar::Null)
            | ("bool", scalar @ Scalar::Bool(_))
            | ("int", scalar @ (Scalar::Int(_) | Scalar::Uint(_)))
            | ("float", scalar @ Scalar::Float(_)) => scalar,
            ("float", Scalar::Int(value)) => Scalar::Float(value as f64),
            ("null" | "bool" | "int" | "float", _) => return Err(mismatch()),
            ("binary", _) => {
                let bytes = BASE64_STANDARD
                    .decode(text.replace(['\r', '\n'], ""))
                    .map_err(|_| mismatch())?;
                Scalar::Text(String::from_utf8_lossy(&bytes).into_owned().into())
            }
            _ => Scalar::Text(text),
        }))
    }

    #[inline]
    pub(super) fn value(&mut self, Item { content, span }: Item<'a, B::Value>) -> Result<B::Value> {
        match content {
            Content::Plain(text) => Ok(self.builder.scalar(Scalar::resolve(text), span)),
            Content::Typed(scalar) => Ok(self.builder.scalar(scalar, span)),
            Content::Alias(name) => self.alias(name, span),
            Content::Collection(value) => Ok(value),
        }
    }

    /// Adds a key with the value that `read` gives, or for `<<` what that value holds.
    pub(super) fn add_entry(
        &mut self,
        entries: &mut Entries<B>,
        Item { content, span }: Item<'a, B::Value>,
        read: impl FnOnce(&mut Self) -> Result<Item<'a, B::Value>>,
    ) -> Result<()> {
        let is_merge = matches!(&content, Content::Plain(text) if text == "<<");
        let key = match content {
            Content::Plain(text) => Some(Scalar::resolve(text)),
            Content::Typed(scalar) => Some(scalar),
            Content::Alias(name) => {
                self.anchors.get(name).and_then(|anchored| anchored.scalar.clone())
            }
            Content::Collection(_) => None,
        };
        let key = key.and_then(Scalar::into_key).ok_or_else(|| {
            self.error("a key must be text, a number or a boolean", &span)
                .with_help("put it in quotes; a value that starts with `{{` needs them too")
        })?;
        // A key that an alias stands for is longer than its span.
        self.grow_by_aliases(
            Size { nodes: 0, text_bytes: key.len().saturating_sub(span.len()) },
            &span,
        )?;
        let value = read(self).and_then(|item| self.value(item))?;
        if is_merge {
            let merged = self.builder.merged(value);
            entries.extend(
                merged.ok_or_else(|| self.error("`<<` takes a map, or a list of maps", &span))?,
            );
        } else {
            entries.push((self.builder.key(key, span), value));
        }
        Ok(())
    }

    fn alias(&mut self, name: &str, span: Range<usize>) -> Result<B::Value> {
        let (size, height) =
            self.anchors.get(name).map_or((Size::default(), 0), |it| (it.size, it.height));
        self.deepest = self.deepest.max(self.depth + height);
        self.check_depth(&span)?;
        self.grow_by_aliases(size, &span)?;
        match self.anchors.get(name) {
            Some(anchored) => Ok(self.builder.alias(&anchored.value, span)),
            None => Err(self
                .error(format!("unknown anchor '{name}' referenced"), &span)
                .with_help("an anchor must end before its alias, in the same document")),
        }
    }

    #[inline]
    fn grow_by_aliases(&mut self, added: Size, span: &Range<usize>) -> Result<()> {
        if added.nodes == 0 && added.text_bytes == 0 {
            return Ok(());
        }
        for size in [&mut self.size, &mut self.alias_size] {
            size.nodes += added.nodes;
            size.text_bytes += added.text_bytes;
        }
        let Size { nodes, text_bytes } = self.alias_size;
        let limit = if nodes * NODE_BYTES + text_bytes > MAX_ALIAS_BYTES {
            format!("{} MiB", MAX_ALIAS_BYTES >> 20)
        } else if self.size.nodes > FEW_NODES && nodes > 99 * (self.size.nodes - nodes) {
            "99 times what is written".to_owned()
        } else {
            return Ok(());
        };
        Err(self
            .error(format!("aliases expand to more than {limit}"), span)
            .with_help("nest fewer aliases"))
    }

    fn check_depth(&self, span: &Range<usize>) -> Result<()> {
        if self.deepest <= MAX_DEPTH {
            return Ok(());
        }
        Err(self.error(format!("YAML is nested more than {MAX_DEPTH} levels deep"), span))
    }

    #[cold]
    pub(super) fn error(&self, message: impl Into<String>, span: &Range<usize>) -> Diagnostic {
        Diagnostic::error(message).at(&self.cursor.source.place(span.clone()), "")
    }
}
