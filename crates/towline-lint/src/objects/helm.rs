//! What `helm lint` asks of the objects in a chart's own templates, beyond what a cluster does.

use towline_diagnostic::Diagnostic;

use super::Object;
use super::formats::Name;
use super::selector::WORKLOADS;
use crate::problem::{Blame, Problem, problem};
use crate::rules;

/// Adds Helm's findings about a document, unless `problems` already has an error that says more.
///
/// `has_selector` is [`mentions_selector`] of the whole output of the document's template.
pub(crate) fn check(document: &Object, has_selector: bool, problems: &mut Vec<Problem>) {
    let has_errors = problems.iter().any(|it| it.diagnostic.is_error());
    let found = [
        (rules::INVALID_NAME, name(document).filter(|_| !has_errors)),
        (rules::INVALID_SELECTOR, selector(document).filter(|_| !has_selector && !has_errors)),
        (rules::LIST_ANNOTATION, list_annotation(document)),
    ];
    problems.extend(found.into_iter().filter_map(|(rule, diagnostic)| {
        Some(Problem { object: document.reference(), ..problem(rule, diagnostic?, Blame::Value) })
    }));
}

fn name(document: &Object) -> Option<Diagnostic> {
    let (name, place) = document.metadata("name").unwrap_or(("", document.place_of("kind")));
    let (rule, kind) = (Name::in_helm(document.kind), document.kind);
    (!rule.accepts(name)).then(|| match name {
        "" => Diagnostic::warning(format!("`helm lint` expects this {kind} to have a name"))
            .at(place, "")
            .with_help("set `metadata.name`"),
        _ => Diagnostic::warning(format!("`helm lint` does not accept `{name}` as a {kind} name"))
            .at(place, "")
            .with_help(rule.help()),
    })
}

/// Helm only searches the text, and ignores the API group.
pub(crate) fn mentions_selector(output: &str) -> bool {
    output.contains("matchLabels") || output.contains("matchExpressions")
}

fn selector(document: &Object) -> Option<Diagnostic> {
    let kind = document.kind;
    WORKLOADS.contains(&kind).then(|| {
        Diagnostic::error(format!("a {kind} must have `matchLabels` or `matchExpressions`"))
            .at(document.place_of("kind"), "")
            .with_help("list the pods' labels under `spec.selector.matchLabels`")
    })
}

fn list_annotation(document: &Object) -> Option<Diagnostic> {
    let items = document.node.get("items").filter(|_| document.kind == "List")?.items();
    let mut annotations = items.iter().filter_map(|item| item.at(&["metadata", "annotations"]));
    let policy = annotations.find_map(|it| it.entry("helm.sh/resource-policy"))?;
    let error = Diagnostic::error("`helm.sh/resource-policy` has no effect inside a List");
    Some(error.at(&policy.key_place, "").with_help("make this item a document of its own"))
}
