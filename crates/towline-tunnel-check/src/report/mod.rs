//! The result of a check: the findings, and a summary of each tunnel.

mod summary;

use std::collections::HashMap;

use serde::Serialize;
pub use summary::Summary;
use towline_diagnostic::report::{self, Findings};
use towline_diagnostic::{Diagnostic, Place, counted};

use crate::model::{Input, Item, Tunnel};
use crate::rules::{INVALID_DOCUMENT, Link, NOT_CHECKED, Rule, miscased_kind, unreadable};

/// A finding of the tunnel checker.
pub type Finding = report::Finding<Scope>;

/// The tunnel, and the part of it, that a finding is about.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Scope {
    /// An index into [`Report::tunnels`], or `None` for a finding about the input itself.
    pub tunnel: Option<usize>,
    /// The affected component or connection.
    pub link: Link,
}

impl Scope {
    const INPUT: Self = Self { tunnel: None, link: Link::Input };
}

/// The result of a check. Serialises as `{"findings": [...], "tunnels": [...]}`.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The findings for all tunnels, the most severe first.
    pub findings: Findings<Scope>,
    /// The tunnels that were found in the input.
    pub tunnels: Vec<Summary>,
}

impl Report {
    pub(crate) fn new(input: &Input, tunnels: &[Tunnel<'_>]) -> Self {
        let objects = ObjectIndex::new(input);
        let mut findings = Vec::new();
        let mut add = |rule: &Rule, scope, diagnostic: Diagnostic| {
            let mut finding = finding(rule, scope, diagnostic.map_places(|it| input.in_file(it)));
            finding.object = finding.place().and_then(|it| objects.at(it)).map(Item::reference);
            findings.push(finding);
        };
        for error in &input.errors {
            add(&INVALID_DOCUMENT, Scope::INPUT, unreadable(error));
        }
        for error in input.items.iter().filter_map(|item| miscased_kind(&item.object)) {
            add(&INVALID_DOCUMENT, Scope::INPUT, error);
        }
        if tunnels.is_empty() {
            let help = match input.items.iter().any(|item| item.object.kind() == "Tunnel") {
                true => "a Tunnel file is not a manifest: `towline build` checks it",
                false => "pass the manifests of a tunnel's components",
            };
            let note =
                Diagnostic::note("not checked: the input contains no server, agent or egress file")
                    .with_help(help);
            add(&NOT_CHECKED, Scope::INPUT, note);
        }
        for (index, tunnel) in tunnels.iter().enumerate() {
            for rule in Rule::all() {
                for (link, diagnostic) in rule.apply(tunnel) {
                    add(rule, Scope { tunnel: Some(index), link }, diagnostic);
                }
            }
        }
        Self {
            findings: findings.into_iter().collect(),
            tunnels: tunnels.iter().map(Summary::of).collect(),
        }
    }

    /// Adds a finding, before all others, for a file that could not be read as text.
    pub fn add_unreadable(&mut self, error: &Diagnostic) {
        self.findings.prepend(finding(&INVALID_DOCUMENT, Scope::INPUT, error.clone()));
    }

    /// Adds a note, before all other findings, for an optional file that could not be read.
    pub fn add_skipped(&mut self, error: &Diagnostic) {
        let note = Diagnostic::note(format!("not checked: {}", error.message()))
            .with_help("make it readable, or pass the manifests without its folder");
        self.findings.prepend(finding(&NOT_CHECKED, Scope::INPUT, note));
    }

    /// Iterates over the errors and warnings.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.findings.problems()
    }

    /// Formats the findings for a terminal.
    pub fn to_text(&self) -> String {
        self.findings.to_text()
    }

    /// Formats the findings as a SARIF log that also describes every tunnel rule.
    pub fn to_sarif(&self) -> serde_json::Value {
        self.findings.to_sarif(Rule::all().map(Rule::info))
    }

    /// Formats the counts, as in `2 tunnels: 1 error, 0 warnings, 3 notes`.
    pub fn summary(&self) -> String {
        format!("{}: {}", counted(self.tunnels.len(), "tunnel"), self.findings.summary())
    }
}

/// Every finding has a fix, so a parse error that comes without one gets a generic one.
fn finding(rule: &Rule, scope: Scope, mut diagnostic: Diagnostic) -> Finding {
    if diagnostic.help().is_none() {
        diagnostic = diagnostic.with_help("fix the document");
    }
    Finding::new(rule.info(), diagnostic, scope)
}

/// The objects of each file in source order, to find the one that contains a place.
struct ObjectIndex<'a>(HashMap<&'a str, Vec<&'a Item>>);

impl<'a> ObjectIndex<'a> {
    fn new(input: &'a Input) -> Self {
        let mut by_file: HashMap<_, Vec<_>> = HashMap::new();
        for item in input.items.iter().filter(|item| !item.is_embedded()) {
            by_file.entry(item.object.place().source().name()).or_default().push(item);
        }
        Self(by_file)
    }

    fn at(&self, place: &Place) -> Option<&'a Item> {
        let (items, start) = (self.0.get(place.source().name())?, place.span().start);
        let after = items.partition_point(|item| item.object.node().place.span().start <= start);
        let item = *items.get(after.checked_sub(1)?)?;
        (start <= item.object.node().place.span().end).then_some(item)
    }
}
