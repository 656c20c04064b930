//! Records which template text and which values produced each piece of output.
//!
//! The `recorder` turns the engine's events into a `graph`, with the rules of `functions`, `lists` and `maps`.
//! `origin`, `invalid` and `unused` then answer questions from it.

mod charts;
mod coverage;
mod functions;
mod graph;
mod inputs;
mod invalid;
mod lists;
mod maps;
mod mentions;
mod origin;
mod recorder;
mod render;
mod unused;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

pub use coverage::{BranchCoverage, Coverage, FileCoverage, HelperCoverage, LineCoverage};
use graph::{HashMap, Id};
use inputs::Inputs;
pub use origin::{Call, Origin, Role, ValueUse};
use recorder::Record;
use towline_diagnostic::{Place, Result, Source};
use towline_yaml::{Node, ParseBudget};
pub use unused::{UnusedCause, UnusedValue};

use super::loaded::Loaded;
use super::settings::{Setting, Settings};
use super::templates::Outputs;
use super::{Document, Rendered, TemplateCache};
use crate::{PathSegment, Values};

/// The result of a traced render.
pub struct Traced {
    /// What [`crate::Renderer::render`] returns, except that invalid output is reported on its template's line.
    pub rendered: Result<Rendered>,
    /// The record of all that ran, even if the render then failed.
    pub trace: Trace,
}

/// The record of one render. Queries do most of the work, and cache it.
pub struct Trace {
    root: Rc<Loaded>,
    cache: TemplateCache,
    values: Values,
    record: Record,
    outputs: Outputs,
    inputs: Inputs,
    sources: RefCell<HashMap<Id, Source>>,
    settings: OnceCell<Settings>,
}

impl Trace {
    /// Whether the render stayed within the trace's size limit. If not, later templates have no origins.
    pub fn is_complete(&self) -> bool {
        !self.record.graph.is_full()
    }

    /// Where a range of [`Document::text`] came from. A post-renderer's documents have no origin.
    pub fn origin(&self, document: &Document, span: Range<usize>) -> Origin {
        let Range { start, end } = with_trailing_spaces(&*document.text, span);
        // A missing value has no text, so take the colon before it.
        let start = start - usize::from(start == end && start > 0);
        self.output_origin(&document.template, document.offset + start..document.offset + end)
    }

    /// Where a range of a template's whole output came from. `template` is Helm's path.
    pub fn output_origin(&self, template: &str, span: Range<usize>) -> Origin {
        self.output(template)
            .map(|(output, chart)| self.origin_in(output, span, chart))
            .unwrap_or_default()
    }

    /// Where the field at a path came from: the position of its key, and the values of all of it.
    pub fn field(&self, document: &Document, path: &[PathSegment]) -> Option<Origin> {
        let source = Source::new("", document.text());
        let root =
            Node::first(&source, 0..source.text().len(), &mut ParseBudget::default()).ok()??;
        let (key, value) = root.find(path)?;
        Some(self.node_origin(document, key, value))
    }

    /// Like [`Self::field`], for a key and its value that were parsed from [`Document::text`].
    pub fn node_origin(&self, document: &Document, key: &Place, value: &Node) -> Origin {
        let mut origin =
            self.origin(document, key.span().start..value.place.span().end.max(key.span().end));
        if let Some(anchored) = anchored(&value.place) {
            origin.values.extend(self.origin(document, anchored).values);
        }
        origin
    }

    /// The text that each template wrote, by Helm's path. There are none if a template failed.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.outputs.iter().map(|(template, text)| (template.as_str(), text.lossy()))
    }

    /// Where the computed value at a path was set.
    pub fn setting(&self, path: &[PathSegment]) -> Option<Setting> {
        self.settings().get(path)
    }

    fn settings(&self) -> &Settings {
        self.settings.get_or_init(|| Settings::new(&self.root, &self.values))
    }

    /// The origin of a template's output or of a CRD file, and its chart.
    fn output(&self, template: &str) -> Option<(Id, usize)> {
        let (chart, file) = self.record.charts.template(template.as_bytes())?;
        let output = self.record.outputs.get(template.as_bytes()).copied();
        Some((if self.outputs.contains_key(template) { output? } else { file }, chart))
    }
}

/// Extends a span over the spaces after it, where an empty value may have been printed.
fn with_trailing_spaces(text: impl AsRef<[u8]>, span: Range<usize>) -> Range<usize> {
    let after = text.as_ref().get(span.end..).unwrap_or_default();
    let spaces = after.iter().take_while(|byte| **byte == b' ').count();
    let ends_line = matches!(after.get(spaces), None | Some(b'\n' | b'\r'));
    span.start..span.end + if ends_line { spaces } else { 0 }
}

/// If a node is a YAML alias, the range of the anchor and of the lines that are indented below it.
fn anchored(node: &Place) -> Option<Range<usize>> {
    let before = &node.source().text()[..node.span().start];
    let anchor = format!("&{}", node.text().strip_prefix('*')?);
    let is_whole_name = |at: &usize| before[at + anchor.len()..].starts_with(char::is_whitespace);
    let start = before.rmatch_indices(&anchor).map(|(at, _)| at).find(is_whole_name)?;
    let line_start = before[..start].rfind('\n').map_or(0, |at| at + 1);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let mut lines = before[line_start..].split_inclusive('\n');
    let first = lines.next()?;
    let below = lines.take_while(|line| indent(line) > indent(first) || line.trim().is_empty());
    Some(start..line_start + first.len() + below.map(str::len).sum::<usize>() - 1)
}
