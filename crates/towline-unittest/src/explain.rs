//! Adds the template's line and the values behind a field to a failure. Only then is a test rendered with the tracer.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

use towline_chart::{Origin, PathSegment, Renderer, Role, Trace, ValueUse};
use towline_core::input::read_text;
use towline_diagnostic::{Diagnostic, Place};
use towline_native::NativeHost;
use towline_yaml::Node;

use crate::assertion::Field;
use crate::input::Input;
use crate::value::{Stream, key_of};

/// How many of the values behind a field are shown.
const MAX_VALUES: usize = 4;

pub(crate) struct Explainer<'a> {
    renderer: &'a Renderer,
    input: &'a Input<'a>,
    trace: OnceCell<Trace>,
    /// The traced output of each template that a failure was in, and its documents if it is valid.
    outputs: RefCell<HashMap<String, (Stream, Vec<Node>)>>,
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(renderer: &'a Renderer, input: &'a Input<'a>) -> Self {
        Self { renderer, input, trace: OnceCell::new(), outputs: RefCell::default() }
    }

    pub(crate) fn field(&self, field: Option<&Field>, error: Diagnostic) -> Diagnostic {
        let Some(Field { template, document, path }) = field else { return error };
        let error = error.with_note(format!("in document {document} of {template}"));
        let Some(path) = path else { return error };
        let origin_of = |span: fn(Range<usize>, Range<usize>) -> Range<usize>| {
            self.origin(template, |nodes| {
                let (key, value) = find(nodes.get(*document)?, path)?;
                Some(span(key.span(), value.place.span()))
            })
        };
        let origin = match path.is_empty() {
            // A whole document depends on too many values.
            true => origin_of(|key, _| key.start..key.start + 1),
            false => origin_of(|key, value| key.start..value.end.max(key.end)),
        };
        let Some(origin) = origin else { return error };
        let line = |place: &Place| (place.source().name().to_owned(), place.line());
        let of_value = origin_of(|_, value| value).and_then(|it| it.template);
        let elsewhere = of_value.filter(|it| Some(line(it)) != origin.template.as_ref().map(line));
        let error = self.with_origin(error, origin);
        elsewhere.iter().fold(error, |error, place| error.at(place, "the value is written here"))
    }

    /// `error` is about a place in the output of `template`.
    pub(crate) fn invalid_output(&self, template: &str, error: Diagnostic) -> Diagnostic {
        if let Some(located) =
            self.trace().and_then(|trace| trace.invalid_documents(&|_| 0).into_iter().next())
        {
            return located;
        }
        let origin = self.origin(template, |_| Some(error.labels().first()?.place.span()));
        origin.into_iter().fold(error, |error, origin| self.with_origin(error, origin))
    }

    /// A post-renderer's output has no origin.
    fn trace(&self) -> Option<&Trace> {
        let Input { job, values, options } = self.input;
        let render = || {
            self.input
                .with_files(|files| self.renderer.render_files_traced(values, options, files).1)
        };
        job.test.settings.post_renderer.is_none().then(|| self.trace.get_or_init(render))
    }

    fn origin(
        &self,
        template: &str,
        span: impl FnOnce(&[Node]) -> Option<Range<usize>>,
    ) -> Option<Origin> {
        let trace = self.trace()?;
        let mut outputs = self.outputs.borrow_mut();
        if !outputs.contains_key(template) {
            let stream =
                Stream::new(template, &trace.outputs().find(|(path, _)| *path == template)?.1);
            let nodes = stream.nodes().unwrap_or_default();
            outputs.insert(template.to_owned(), (stream, nodes));
        }
        let (stream, nodes) = outputs.get(template)?;
        Some(trace.output_origin(template, stream.original(span(nodes)?)?))
    }

    fn with_origin(
        &self,
        error: Diagnostic,
        Origin { template, mut values, .. }: Origin,
    ) -> Diagnostic {
        let mut error =
            template.iter().fold(error, |error, place| error.at(place, "rendered here"));
        let is_from_test =
            |value: &ValueUse| value.setting.as_ref().is_some_and(|it| !it.is_default);
        values.sort_by_key(|value| (value.role == Role::Condition, !is_from_test(value)));
        let hidden = values.split_off(values.len().min(MAX_VALUES));
        for ValueUse { path, role, setting, .. } in values {
            let label =
                format!("{} `{path}`", if role == Role::Condition { "depends on" } else { "from" });
            let place = setting.as_ref().and_then(|it| {
                if it.is_default { it.place.clone() } else { self.place_of(&it.path) }
            });
            error = match (place, setting) {
                (Some(place), _) => error.at(&place, label),
                (None, Some(_)) => error.with_note(label),
                (None, None) => error.with_note(format!("{label}, which is not set")),
            };
        }
        if hidden.is_empty() {
            error
        } else {
            error.with_note(format!("and {} more values", hidden.len()))
        }
    }

    /// Where the test sets a value.
    fn place_of(&self, path: &[PathSegment]) -> Option<Place> {
        let job = self.input.job;
        let is_global = path.first() == Some(&PathSegment::Key("global".into()));
        let path = if is_global { path } else { path.get(job.suite.selection.route.len() - 1..)? };
        let mut assignments = job.test.settings.assignments.iter();
        let assigned =
            assignments.rfind(|it| it.values(&mut 0).is_ok_and(|values| values.at(path).is_some()));
        assigned.map(|it| it.place.clone()).or_else(|| {
            job.test.settings.values_files.iter().rev().find_map(|(file, _)| {
                let nodes = towline_yaml::parse(&read_text(&NativeHost, file).ok()?).ok()?;
                find(nodes.first()?, path).map(|(key, _)| key.clone())
            })
        })
    }
}

/// The node at a path, and the place of its key.
fn find<'a>(root: &'a Node, path: &[PathSegment]) -> Option<(&'a Place, &'a Node)> {
    path.iter().try_fold((&root.place, root), |(_, node), step| match step {
        PathSegment::Key(key) => {
            let entry = node.entries().iter().rfind(|entry| key_of(entry).text == *key)?;
            Some((&entry.key_place, &entry.value))
        }
        PathSegment::Index(index) => node.items().get(*index).map(|item| (&item.place, item)),
    })
}
