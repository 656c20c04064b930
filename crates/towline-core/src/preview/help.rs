//! Adapts the fixes that name a flag, since the page has controls instead. It looks only at flags, which never change.

/// Each flag, and what the page has for it.
const CONTROLS: [(&str, &str); 5] = [
    ("--target", "Target, on the Inject tab"),
    ("--replace", "the Replace switch"),
    ("--skip-schema-validation", "the option Skip schema validation"),
    ("--kube-version", "the Kubernetes field"),
    ("--crds", "`towline lint --crds`"),
];

pub(super) fn for_page(text: &str) -> String {
    let clauses = text.split("; ").map(|clause| with_field(without_unusable_way(clause)));
    let text = Vec::from_iter(clauses).join("; ");
    CONTROLS.iter().fold(text, |text, (flag, control)| text.replace(flag, control))
}

/// Drops the second of two ways if it needs the host's files, or only repeats the first in the syntax of `--set`.
fn without_unusable_way(clause: &str) -> &str {
    let is_unusable =
        |way: &str| way.contains("--root") || way.starts_with("--set ") || way.ends_with("--set");
    clause.rsplit_once(", or ").filter(|(_, way)| is_unusable(way)).map_or(clause, |(way, _)| way)
}

/// Writes an assignment of `--set` as a field of the Tunnel.
fn with_field(clause: &str) -> String {
    let Some((before, after)) = clause.split_once("--set ") else { return clause.to_owned() };
    let (assignment, rest) = after.split_at(after.find(' ').unwrap_or(after.len()));
    let Some((path, value)) = assignment.split_once('=') else { return clause.to_owned() };
    // Unquoted, 1.30 would be the number 1.3.
    let quote = if value.starts_with("1.") { "\"" } else { "" };
    format!("{before}`spec.{path}: {quote}{value}{quote}`{rest}")
}
