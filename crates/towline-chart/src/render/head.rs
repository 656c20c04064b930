//! Parses a rendered document as far as Helm does: YAML syntax, kind, name and hooks.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use towline_diagnostic::{Diagnostic, Result, Source};
use towline_template::Str;
use towline_yaml::{Builder, ParseBudget, Scalar, Style, first_document};

use super::output::Document;

const HOOK: &str = "helm.sh/hook";

pub(super) fn read(
    document: &mut Document,
    source: &Source,
    span: Range<usize>,
    budget: &mut ParseBudget,
) -> Result<()> {
    let (Some(outline), _) = first_document(source, span, OutlineBuilder, budget)? else {
        return Ok(());
    };
    fill(document, &outline).map_err(|(wanted, span)| {
        Diagnostic::error("this is not a Kubernetes object")
            .at(&source.place(span), format!("expected {wanted}"))
    })
}

/// What was expected, and where.
type Mismatch = (&'static str, Range<usize>);

fn fill(document: &mut Document, outline: &Outline) -> Result<(), Mismatch> {
    outline.field("apiVersion")?.text()?;
    document.kind = outline.field("kind")?.text()?;
    let metadata = outline.field("metadata")?;
    document.name = metadata.field("name")?.text()?;
    // For a duplicate key, only the last value must be a string.
    let mut annotations = BTreeMap::new();
    annotations
        .extend(metadata.field("annotations")?.entries()?.iter().map(|(key, value)| (key, value)));
    for (key, value) in annotations {
        let text = value.text()?;
        if key == HOOK {
            document.hook_events =
                text.split(',').map(|event| event.trim().to_lowercase()).collect();
        }
    }
    Ok(())
}

/// A tree that is cheap to build, since all output goes through it.
#[derive(Clone)]
enum Outline {
    Null,
    Scalar(Str, Range<usize>),
    /// Its items are kept only if they are maps, which `<<` may merge.
    List(Option<Vec<Self>>, Range<usize>),
    Map(Vec<(Str, Self)>, Range<usize>),
}

impl Outline {
    fn text(&self) -> Result<String, Mismatch> {
        match self {
            Self::Null => Ok(String::new()),
            Self::Scalar(text, _) => Ok(text.to_string()),
            Self::List(_, span) | Self::Map(_, span) => Err(("a string", span.clone())),
        }
    }

    fn entries(&self) -> Result<&[(Str, Self)], Mismatch> {
        match self {
            Self::Null => Ok(&[]),
            Self::Map(entries, _) => Ok(entries),
            Self::Scalar(_, span) | Self::List(_, span) => {
                Err(("a map of `key: value` lines", span.clone()))
            }
        }
    }

    /// Helm matches field names case-insensitively.
    fn field(&self, name: &str) -> Result<&Self, Mismatch> {
        let spellings =
            self.entries()?.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name.as_bytes()));
        Ok(spellings.max_by_key(|(key, _)| key).map_or(&Self::Null, |(_, value)| value))
    }
}

struct OutlineBuilder;

impl Builder for OutlineBuilder {
    type Key = Str;
    type Value = Outline;

    fn key(&mut self, text: Cow<'_, str>, _: Range<usize>) -> Str {
        text.as_ref().into()
    }

    fn scalar(&mut self, scalar: Scalar<'_>, span: Range<usize>) -> Outline {
        match scalar {
            Scalar::Null => Outline::Null,
            Scalar::Text(Cow::Owned(text)) => Outline::Scalar(text.into(), span),
            _ => Outline::Scalar(scalar.into_text().as_ref().into(), span),
        }
    }

    fn list(&mut self, items: Vec<Outline>, _: Style, span: Range<usize>) -> Outline {
        let are_maps = items.iter().all(|item| matches!(item, Outline::Map(..)));
        Outline::List(are_maps.then_some(items), span)
    }

    fn map(&mut self, mut entries: Vec<(Str, Outline)>, _: Style, span: Range<usize>) -> Outline {
        // Freeing what nothing will read lets the rest of the document reuse its memory.
        for (key, value) in &mut entries {
            let is = |name: &str| key.eq_ignore_ascii_case(name.as_bytes());
            match value {
                Outline::Map(inner, _) if !is("metadata") && !is("annotations") => *inner = vec![],
                Outline::List(items, _) => *items = None,
                _ => {}
            }
        }
        Outline::Map(entries, span)
    }

    fn alias(&mut self, anchored: &Outline, _: Range<usize>) -> Outline {
        anchored.clone()
    }

    fn merged(&mut self, value: Outline) -> Option<Vec<(Str, Outline)>> {
        let maps = if let Outline::List(items, _) = value { items? } else { vec![value] };
        let entries = |map| if let Outline::Map(entries, _) = map { Some(entries) } else { None };
        Some(maps.into_iter().rev().map(entries).collect::<Option<Vec<_>>>()?.concat())
    }
}
