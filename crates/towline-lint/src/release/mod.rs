//! Renders a chart with one set of values, and checks the result.

mod locate;
mod output;
mod values;

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;

use locate::{Locator, Parsed};
use towline_chart::{Chart, RenderOptions, Rendered, Renderer, Trace, Traced, Values};
use towline_diagnostic::{Result, Severity, Source};
use towline_yaml::{Node, ParseBudget};

use crate::api::Definitions;
use crate::chart::{CrdFile, ValuesSchema};
use crate::objects::{self, Cluster, Object, Patterns};
use crate::problem::{Blame, Problem, duplicate_keys, in_file, problem};
use crate::{Linter, rules};

/// The parts of a chart that all its releases share.
pub(crate) struct Releases<'a> {
    linter: &'a Linter<'a>,
    chart: &'a Chart,
    renderer: Renderer,
    /// The renderer in which `required` and `fail` do not fail. Few charts need it.
    lenient: OnceCell<Result<Renderer>>,
    schema: Option<ValuesSchema<'a>>,
    has_invalid_schema: bool,
    patterns: Patterns,
    /// Each file, and whether it has been checked against the API.
    crds: Vec<(CrdFile, Cell<bool>)>,
}

impl<'a> Releases<'a> {
    pub(crate) fn new(
        linter: &'a Linter<'a>,
        chart: &'a Chart,
        problems: &mut Vec<Problem>,
    ) -> Result<Self> {
        let crds =
            chart.crd_files().into_iter().map(|it| (CrdFile::read(it, problems), Cell::new(false)));
        let crds = crds.collect();
        let renderer = Renderer::for_files(linter.helm, chart.clone())?;
        let schema = match linter.options.skip_schema_validation {
            true => Ok(None),
            false => ValuesSchema::of(chart, linter.helm),
        };
        let has_invalid_schema = schema.is_err();
        let schema = schema.unwrap_or_else(|error| {
            problems.push(in_file(rules::VALUES_SCHEMA, error));
            None
        });
        Ok(Self {
            linter,
            chart,
            renderer,
            lenient: OnceCell::new(),
            patterns: Patterns::default(),
            schema,
            has_invalid_schema,
            crds,
        })
    }

    /// Checks the release that these values produce.
    pub(crate) fn check(&self, given: &Values, reports_unused: bool) -> Vec<Problem> {
        let mut problems = Vec::new();
        let violations =
            self.schema.as_ref().map_or(Ok(Vec::new()), |schema| schema.violations(given));
        let mut options = self.linter.options.clone();
        // The render would stop at the same violations, and hide all other findings.
        options.skip_schema_validation |=
            self.has_invalid_schema || !violations.as_ref().is_ok_and(Vec::is_empty);
        let (Traced { rendered, trace }, is_complete) = self.render(given, &options, &mut problems);
        match violations {
            Ok(all) => {
                problems.extend(all.iter().map(|it| values::violation(it, self.chart, &trace)))
            }
            Err(error) => problems.push(in_file(rules::VALUES_SCHEMA, error)),
        }
        let rendered = match rendered {
            Ok(rendered) => rendered,
            Err(error) => {
                let cluster = self.cluster(Definitions::among(&self.linter.crds));
                let invalid = trace.invalid_documents(&|node| check_document(&cluster, node).len());
                problems.extend(invalid.is_empty().then(|| in_file(rules::RENDER_ERROR, error)));
                problems
                    .extend(invalid.into_iter().map(|error| in_file(rules::INVALID_YAML, error)));
                return problems;
            }
        };
        let warnings = rendered.warnings.iter().map(|it| it.clone().with_severity(Severity::Note));
        problems.extend(warnings.map(|note| in_file(rules::RENDER_WARNING, note)));
        problems.extend(output::check(&trace));
        problems.extend(output::printed_yaml_errors(&trace));
        let found = self.check_objects(&rendered, &trace).into_iter();
        problems.extend(found.map(|it| if is_complete { it } else { maybe_incomplete(it) }));
        if reports_unused {
            problems.extend(values::unused(self.chart, &trace));
        }
        problems
    }

    /// Also returns false if a call of `required` or `fail` had to be skipped.
    fn render(
        &self,
        values: &Values,
        options: &RenderOptions,
        problems: &mut Vec<Problem>,
    ) -> (Traced, bool) {
        let strict = self.renderer.render_traced(values, options);
        let Err(error) = &strict.rendered else { return (strict, true) };
        let lenient =
            self.lenient.get_or_init(|| Renderer::lenient(self.linter.helm, self.chart.clone()));
        let Ok(lenient) = lenient.as_ref().map(|it| it.render_traced(values, options)) else {
            return (strict, true);
        };
        if lenient.rendered.as_ref().is_err_and(|other| other == error) {
            return (strict, true);
        }
        problems.push(in_file(rules::REQUIRED_VALUE, error.clone().with_severity(Severity::Note)));
        (lenient, false)
    }

    fn cluster<'b>(&'b self, definitions: Definitions<'b>) -> Cluster<'b> {
        let Linter { api, options, .. } = self.linter;
        let (api_versions, namespace) = (&options.api_versions, &options.namespace);
        Cluster { api, definitions, api_versions, namespace, patterns: &self.patterns }
    }

    fn check_objects(&self, rendered: &Rendered, trace: &Trace) -> Vec<Problem> {
        // The render has parsed each document within the same limits, so this cannot fail.
        let mut budget = ParseBudget::default();
        let parsed = rendered.manifests.iter().chain(&rendered.hooks).filter_map(|document| {
            let source = Source::new(&document.template, document.text());
            let node = Node::first(&source, 0..source.text().len(), &mut budget).ok()??;
            Some(Parsed { document, node })
        });
        let parsed: Vec<Parsed<'_>> = parsed.collect();
        // A disabled subchart's CRDs are not installed.
        let installed: HashSet<_> = rendered.crds.iter().map(|it| it.text()).collect();
        let crds: Vec<_> =
            self.crds.iter().filter(|(file, _)| installed.contains(file.source.text())).collect();
        let templated =
            parsed.iter().flat_map(|it| Object::new(&it.node).flatten()).map(|it| it.node);
        let in_files = crds.iter().flat_map(|(file, _)| &file.definitions);
        // Helm updates a CRD that is a template, but leaves the cluster's in place of one from crds/.
        let cluster =
            self.cluster(Definitions::among(templated.chain(&self.linter.crds).chain(in_files)));

        // Hooks are created at different times, so they may share a name.
        let manifests = parsed.iter().filter(|it| it.document.hook_events.is_empty());
        let mut problems =
            cluster.duplicates(manifests.flat_map(|it| Object::new(&it.node).flatten()));
        let with_selectors: HashSet<&str> = (trace.outputs())
            .filter_map(|(path, text)| objects::helm::mentions_selector(&text).then_some(path))
            .collect();
        for Parsed { document, node } in &parsed {
            let mut found = check_document(&cluster, node);
            if output::is_linted_by_helm(&document.template) {
                let has_selector = with_selectors.contains(document.template.as_str());
                objects::helm::check(&Object::new(node), has_selector, &mut found);
            }
            problems.extend(found);
        }
        let locator = Locator::new(trace, &parsed);
        let mut problems: Vec<_> = problems.into_iter().map(|it| locator.locate(it)).collect();
        for (file, _) in crds.iter().filter(|(_, is_checked)| !is_checked.replace(true)) {
            problems
                .extend(file.definitions.iter().flat_map(|node| check_document(&cluster, node)));
        }
        problems
    }
}

fn check_document<'a>(cluster: &Cluster<'a>, node: &'a Node) -> Vec<Problem> {
    let document = Object::new(node);
    let duplicates = duplicate_keys(node).into_iter().map(|warning| Problem {
        object: document.reference(),
        ..problem(rules::DUPLICATE_KEY, warning, Blame::Key)
    });
    duplicates.chain(document.flatten().iter().flat_map(|object| cluster.check(object))).collect()
}

/// Lowers an error that the lack of a required value could have caused.
fn maybe_incomplete(mut problem: Problem) -> Problem {
    let depends_on_text = [
        rules::INVALID_LABEL,
        rules::INVALID_NAME,
        rules::INVALID_VALUE,
        rules::MISSING_FIELD,
        rules::MISSING_VOLUME,
    ];
    if problem.diagnostic.is_error() && depends_on_text.contains(&problem.rule) {
        let note = "the chart needs more values, which may be the cause";
        problem.diagnostic = problem.diagnostic.with_severity(Severity::Warning).with_note(note);
    }
    problem
}
