//! The renders that have a tracer. A host that calls none of them does not contain the tracer.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use towline_diagnostic::{Diagnostic, DiagnosticId, Result};

use super::charts::Charts;
use super::coverage::{Counter, Coverage, FileCoverage};
use super::graph::MAX_RECORDS;
use super::inputs::Inputs;
use super::recorder::Recorder;
use super::{Trace, Traced};
use crate::render::templates::{self, Execute, Outputs};
use crate::{FileOptions, RenderFailure, RenderOptions, RenderedFiles, Renderer, Values};

impl Renderer {
    /// Like [`Self::render`], and records where each piece of output came from.
    pub fn render_traced(&self, values: &Values, options: &RenderOptions) -> Traced {
        let (mut rendered, trace) =
            self.traced(values, options, |execute| self.run(values, options, execute));
        match &mut rendered {
            Ok(rendered) if !trace.is_complete() => {
                let message = format!(
                    "the trace exceeds the limit of {MAX_RECORDS} records, so it is incomplete"
                );
                let help = "look for a loop that runs much longer than intended";
                rendered.warnings.push(
                    Diagnostic::warning(message).with_id(DiagnosticId::TooLarge).with_help(help),
                );
            }
            Ok(_) => {}
            Err(error) => {
                let last =
                    |error: &Diagnostic| error.labels().last().map(|label| label.place.clone());
                if let Some(located) =
                    trace.document_errors(&|_| 0).next().filter(|it| last(it) == last(error))
                {
                    *error = located;
                }
            }
        }
        Traced { rendered, trace }
    }

    /// Like [`Self::render_files`], and records where each piece of output came from.
    pub fn render_files_traced(
        &self,
        values: &Values,
        options: &RenderOptions,
        files: &FileOptions<'_>,
    ) -> (Result<RenderedFiles, RenderFailure>, Trace) {
        self.traced(values, options, |execute| self.run_files(values, options, files, execute))
    }

    /// Renders again with the tracer, for a more exact error. This is the value for [`RenderOptions::diagnose`].
    pub fn diagnose(&self, values: &Values, options: &RenderOptions) -> Option<Diagnostic> {
        self.render_traced(values, options).rendered.err()
    }

    /// Like [`Self::render_files`], and adds what ran to `coverage`, even if the render fails.
    pub fn render_files_covered(
        &self,
        values: &Values,
        options: &RenderOptions,
        files: &FileOptions<'_>,
        coverage: &mut Coverage,
    ) -> Result<RenderedFiles, RenderFailure> {
        self.run_files(values, options, files, &mut |tree, listed| {
            let mut counter = Counter::default();
            let outputs =
                templates::run(self.state(options).with_tracer(&mut counter), tree, listed);
            counter.add_to(coverage, tree, tree.name);
            outputs
        })
    }

    /// The coverage of every template of the chart and its subcharts.
    pub fn coverage_report(&self, coverage: &Coverage) -> Vec<FileCoverage> {
        let mut files = Vec::new();
        coverage.report(&self.root, false, &self.cache.0, &mut files);
        files
    }

    fn traced<T>(
        &self,
        values: &Values,
        options: &RenderOptions,
        render: impl FnOnce(&mut Execute) -> T,
    ) -> (T, Trace) {
        let (mut recorder, mut outputs) = (Recorder::default(), Outputs::new());
        let result = render(&mut |tree, listed| {
            recorder.record.charts = Charts::new(tree, &mut recorder.record.graph);
            outputs = templates::run(self.state(options).with_tracer(&mut recorder), tree, listed)?;
            Ok(outputs.clone())
        });
        let trace = Trace {
            root: Rc::clone(&self.root),
            cache: self.cache.clone(),
            values: values.clone(),
            record: recorder.record,
            outputs,
            inputs: Inputs::default(),
            sources: RefCell::default(),
            settings: OnceCell::new(),
        };
        (result, trace)
    }
}
