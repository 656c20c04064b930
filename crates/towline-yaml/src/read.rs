//! From parser events to any kind of tree: types, anchors, merge keys and limits are settled here, once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_saphyr::granit_parser::{
    Event, Options, Parser, ScalarStyle, ScanError, StrInput, StructureStyle, Tag,
};
use towline_diagnostic::{Diagnostic, Result, Source};

use crate::Scalar;

/// How deep collections may nest, aliases included. Whatever walks a tree may recurse this far.
const MAX_DEPTH: usize = 200;

/// How many bytes aliases may add to a stream, counting [`NODE_WEIGHT`] for each node besides its text.
const MAX_ALIAS_WEIGHT: usize = 32 << 20;
const NODE_WEIGHT: usize = 64;

/// How a collection is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// By indentation.
    Block,
    /// In brackets or braces, as JSON is.
    Flow,
}

/// Makes a tree of its own kind, bottom up. Spans are bytes of the source's text.
pub trait Builder {
    type Key;
    type Value: Clone;

    fn key(&mut self, text: Cow<'_, str>, span: Range<usize>) -> Self::Key;
    fn scalar(&mut self, scalar: Scalar<'_>, span: Range<usize>) -> Self::Value;
    fn list(&mut self, items: Vec<Self::Value>, style: Style, span: Range<usize>) -> Self::Value;
    /// A key may come more than once; the last one wins.
    fn map(
        &mut self,
        entries: Vec<(Self::Key, Self::Value)>,
        style: Style,
        span: Range<usize>,
    ) -> Self::Value;
    /// A copy of an anchored value, for the alias at `span`.
    fn alias(&mut self, anchored: &Self::Value, span: Range<usize>) -> Self::Value;
    /// The entries that `<<: value` adds: those of a map, or of a list of maps from its last to its first.
    fn merged(&mut self, value: Self::Value) -> Option<Vec<(Self::Key, Self::Value)>>;
}

/// The documents of a stream, an empty one as null. Ends after the first error.
pub struct Documents<'a, B: Builder> {
    source: &'a Source,
    start: usize,
    parser: Parser<'a, StrInput<'a>>,
    builder: B,
    anchors: HashMap<usize, Anchored<'a, B::Value>>,
    /// Where the last node ended. A block collection ends there, not at the token after it.
    end: usize,
    weight: usize,
    alias_weight: usize,
    deepest: usize,
    failed: bool,
}

struct Anchored<'a, V> {
    value: V,
    /// Kept for an alias that stands as a key.
    scalar: Option<Scalar<'a>>,
    weight: usize,
    height: usize,
}

impl<'a, B: Builder> Documents<'a, B> {
    pub fn new(source: &'a Source, builder: B) -> Self {
        Self::within(source, 0..source.text().len(), builder)
    }

    /// Reads only a part of the source; places still count from its start.
    pub fn within(source: &'a Source, span: Range<usize>, builder: B) -> Self {
        let mut options = Options::default();
        options.set_emit_comments(false);
        options.block_scalar_eof_without_line_feed = true;
        options.block_scalar_indent_at_least_one = true;
        let start = span.start;
        let parser = Parser::new_from_str_with_options(&source.text()[span], options);
        let anchors = HashMap::new();
        Self {
            source,
            start,
            parser,
            builder,
            anchors,
            end: 0,
            weight: 0,
            alias_weight: 0,
            deepest: 0,
            failed: false,
        }
    }

    fn document(&mut self) -> Result<Option<B::Value>> {
        loop {
            match self.event()? {
                (Event::StreamEnd { .. }, _) => return Ok(None),
                (Event::DocumentStart { .. }, _) => self.anchors.clear(),
                (event, span) if event.is_node() => return self.value(event, span, 0).map(Some),
                _ => {}
            }
        }
    }

    fn event(&mut self) -> Result<(Event<'a>, Range<usize>)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let [start, end] =
                    [span.start, span.end].map(|mark| self.start + mark.byte_offset().unwrap_or(0));
                Ok((event, start..end))
            }
            Some(Err(error)) => Err(self.syntax_error(&error)),
            None => Ok((Event::stream_end(), self.end..self.end)),
        }
    }

    fn value(&mut self, event: Event<'a>, span: Range<usize>, depth: usize) -> Result<B::Value> {
        let anchor = event.anchor_id();
        let (weight_before, deepest_outside) =
            (self.weight, std::mem::replace(&mut self.deepest, depth));
        self.weight += NODE_WEIGHT;
        self.check_depth(&span)?;
        let mut anchored_scalar = None;
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.weight += value.len();
                self.end = span.end;
                let scalar = self.typed(value, style, tag.as_deref(), &span)?;
                anchored_scalar = anchor.map(|_| scalar.clone());
                self.builder.scalar(scalar, span)
            }
            Event::SequenceStart { style, .. } => self.list(style, span.start, depth)?,
            Event::MappingStart { style, .. } => self.map(style, span.start, depth)?,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, span, depth)?,
            _ => return Err(self.error("a value is missing", &span, "")),
        };
        if let Some(id) = anchor {
            let (weight, height) = (self.weight - weight_before, self.deepest - depth);
            self.anchors.insert(
                id,
                Anchored { value: value.clone(), scalar: anchored_scalar, weight, height },
            );
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(value)
    }

    fn list(&mut self, style: StructureStyle, start: usize, depth: usize) -> Result<B::Value> {
        let mut items = Vec::new();
        loop {
            match self.event()? {
                (Event::SequenceEnd { .. }, span) => {
                    let style = self.close(style, &span);
                    return Ok(self.builder.list(items, style, start..self.end));
                }
                (event, span) => items.push(self.value(event, span, depth + 1)?),
            }
        }
    }

    fn map(&mut self, style: StructureStyle, start: usize, depth: usize) -> Result<B::Value> {
        let mut entries = Vec::new();
        loop {
            let (key, key_span) = match self.event()? {
                (Event::MappingEnd { .. }, span) => {
                    let style = self.close(style, &span);
                    return Ok(self.builder.map(entries, style, start..self.end));
                }
                key => key,
            };
            let is_merge = matches!(key.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(key, &key_span)?;
            let (event, span) = self.event()?;
            let value = self.value(event, span, depth + 1)?;
            if !is_merge {
                entries.push((self.builder.key(key, key_span), value));
            } else if let Some(merged) = self.builder.merged(value) {
                entries.extend(merged);
            } else {
                return Err(self.error("`<<` takes a map, or a list of maps", &key_span, ""));
            }
        }
    }

    fn close(&mut self, style: StructureStyle, span: &Range<usize>) -> Style {
        if style == StructureStyle::Block {
            return Style::Block;
        }
        self.end = span.end;
        Style::Flow
    }

    fn key(&mut self, event: Event<'a>, span: &Range<usize>) -> Result<Cow<'a, str>> {
        let anchor = event.anchor_id();
        let scalar = match event {
            Event::Scalar { value, style, tag, .. } => {
                Some(self.typed(value, style, tag.as_deref(), span)?)
            }
            Event::Alias { anchor_id, .. } => {
                self.anchors.get(&anchor_id).and_then(|anchored| anchored.scalar.clone())
            }
            _ => None,
        };
        if let (Some(id), Some(scalar)) = (anchor, &scalar) {
            let value = self.builder.scalar(scalar.clone(), span.clone());
            self.anchors.insert(
                id,
                Anchored { value, scalar: Some(scalar.clone()), weight: span.len(), height: 0 },
            );
        }
        self.weight += span.len();
        scalar.and_then(Scalar::into_key).ok_or_else(|| {
            self.error("a key must be text, a number or a boolean", span, "")
                .with_help("put it in quotes; a value that starts with `{{` needs them too")
        })
    }

    fn alias(&mut self, id: usize, span: Range<usize>, depth: usize) -> Result<B::Value> {
        let Some(anchored) = self.anchors.get(&id) else {
            return Err(self.error(
                "an anchor cannot contain itself",
                &span,
                "this alias is inside its own anchor",
            ));
        };
        self.weight += anchored.weight;
        self.alias_weight += anchored.weight;
        self.deepest = depth + anchored.height;
        self.end = span.end;
        self.check_depth(&span)?;
        if self.alias_weight > MAX_ALIAS_WEIGHT {
            let message = format!("aliases expand to more than {} MiB", MAX_ALIAS_WEIGHT >> 20);
            return Err(self
                .error(message, &span, "the limit is passed here")
                .with_help("nest fewer aliases"));
        }
        Ok(self.builder.alias(&anchored.value, span))
    }

    fn typed(
        &self,
        text: Cow<'a, str>,
        style: ScalarStyle,
        tag: Option<&Tag>,
        at: &Range<usize>,
    ) -> Result<Scalar<'a>> {
        let Some(tag) = tag else {
            let is_plain = matches!(style, ScalarStyle::Plain { .. });
            return Ok(if is_plain { Scalar::resolve(text) } else { Scalar::Text(text) });
        };
        let name = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
        let mismatch =
            || self.error(format!("this is no `!!{name}`"), at, "").with_help("remove the tag");
        match (&*name, Scalar::resolve(text.clone())) {
            ("null", scalar @ Scalar::Null)
            | ("bool", scalar @ Scalar::Bool(_))
            | ("int", scalar @ (Scalar::Int(_) | Scalar::Uint(_)))
            | ("float", scalar @ Scalar::Float(_)) => Ok(scalar),
            ("float", Scalar::Int(value)) => Ok(Scalar::Float(value as f64)),
            ("null" | "bool" | "int" | "float", _) => Err(mismatch()),
            ("binary", _) => {
                let bytes = BASE64_STANDARD
                    .decode(text.replace(['\r', '\n'], ""))
                    .map_err(|_| mismatch())?;
                Ok(Scalar::Text(String::from_utf8_lossy(&bytes).into_owned().into()))
            }
            _ => Ok(Scalar::Text(text)),
        }
    }

    fn check_depth(&self, span: &Range<usize>) -> Result<()> {
        if self.deepest <= MAX_DEPTH {
            return Ok(());
        }
        Err(self.error(
            format!("YAML is nested more than {MAX_DEPTH} levels deep"),
            span,
            "the limit is passed here",
        ))
    }

    fn syntax_error(&self, error: &ScanError) -> Diagnostic {
        let at = self.start + error.marker().byte_offset().unwrap_or(0);
        let place = self.source.place(at..at + 1);
        let line = &self.source.text()[self.source.line_span(place.line())];
        let help = if line[..line.len() - line.trim_start().len()].contains('\t') {
            "indent with spaces: YAML allows no tabs there"
        } else if line.contains('\u{a0}') {
            "this line holds a no-break space (U+00A0); use plain spaces"
        } else {
            "check the indentation, quotes and brackets of this line and the one before"
        };
        Diagnostic::error("this is not valid YAML").at(&place, error.info()).with_help(help)
    }

    fn error(&self, message: impl Into<String>, span: &Range<usize>, label: &str) -> Diagnostic {
        Diagnostic::error(message).at(&self.source.place(span.clone()), label)
    }
}

impl<B: Builder> Iterator for Documents<'_, B> {
    type Item = Result<B::Value>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let document = self.document();
        self.failed = document.is_err();
        document.transpose()
    }
}
