//! What the logs of kubectl, the API server, the server and agents say went wrong.

mod causes;
mod signatures;
mod text;

use std::collections::BTreeMap;

use causes::Cause;
use memchr::{memchr2, memmem, memrchr2};
use serde::Serialize;
use signatures::{SIGNATURES, Signature};
use towline_diagnostic::Severity;

use crate::{Finding, Report};

/// Words that tie a line, or the name of its file, to a tunnel.
const TUNNEL_WORDS: [&str; 12] = [
    "konnectivity",
    "proxy-server",
    "proxy-agent",
    "cannot connect once",
    "cannot sync once",
    "Client authentication failed",
    "lease_counter.go",
    "failed to run proxy connection",
    "containerLogs",
    "error dialing backend",
    "error upgrading connection",
    "via proxy",
];

/// Words that tie a line to some other connection, whatever log it is in.
const OTHER_WORDS: [&str; 6] =
    ["containerd.sock", "crio.sock", "docker.sock", "csi.sock", ":2379", "leaderelection.go"];

/// What the proxy prints in its usage and at its start, and so marks a whole log as its own.
const PROXY_BANNERS: [&str; 4] =
    ["--proxy-server-host", "--uds-name", "ProxyServerHost set to", "UDSName set to"];

/// A log of no more lines is taken for an excerpt that someone chose, so every line of it counts.
const EXCERPT_LINES: usize = 200;

/// How much of a line a report quotes.
const QUOTED_BYTES: usize = 500;

/// Gathers the failures of any number of logs, one at a time.
#[derive(Default)]
pub struct LogReader {
    /// By the index of their signature.
    seen: BTreeMap<usize, Sighting>,
    logs: usize,
}

/// Where a failure is first seen.
#[derive(Debug, Serialize)]
pub struct Sighting {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// How many lines show it, in all logs.
    pub count: usize,
}

/// Serialises as `{"failures": [...], "logs": N}`.
#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// Causes before their effects.
    pub failures: Vec<Failure>,
    pub logs: usize,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub id: &'static str,
    pub meaning: &'static str,
    #[serde(flatten)]
    pub first: Sighting,
    /// The likeliest first. Where the manifests or another failure confirm any, only those.
    pub causes: Vec<Suspect>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suspect {
    #[serde(flatten)]
    pub cause: &'static Cause,
    /// The findings of `check` that confirm it.
    pub findings: Vec<Finding>,
    /// The id of another failure that has no other cause.
    pub shown_by: Option<&'static str>,
}

impl LogReader {
    pub fn read(&mut self, name: &str, log: &str) {
        self.logs += 1;
        let is_about_tunnel = holds_any(name, &TUNNEL_WORDS)
            || log.lines().nth(EXCERPT_LINES).is_none()
            || log.lines().take(EXCERPT_LINES).any(is_banner);
        for (start, end) in candidate_lines(log.as_bytes()) {
            let line = &log[start..end];
            let is_ours = || {
                (is_about_tunnel || holds_any(line, &TUNNEL_WORDS))
                    && !holds_any(line, &OTHER_WORDS)
            };
            let Some(at) =
                SIGNATURES.iter().position(|it| it.fits(line) && (!it.is_common || is_ours()))
            else {
                continue;
            };
            let first = || Sighting {
                file: name.to_owned(),
                line: line_number(&log[..start]),
                text: line[..line.floor_char_boundary(QUOTED_BYTES)].trim().to_owned(),
                count: 0,
            };
            self.seen.entry(at).or_insert_with(first).count += 1;
        }
    }

    /// The failures and their causes, narrowed by what a check of the manifests found.
    pub fn finish(self, report: Option<&Report>) -> Diagnosis {
        let seen: Vec<_> = self.seen.keys().map(|at| &SIGNATURES[*at]).collect();
        let findings = report.map_or(&[][..], |report| &report.findings);
        let failure = |(signature, first): (&&Signature, Sighting)| Failure {
            id: signature.id,
            meaning: signature.meaning,
            first,
            causes: suspects(signature, &seen, findings),
        };
        Diagnosis {
            failures: seen.iter().zip(self.seen.into_values()).map(failure).collect(),
            logs: self.logs,
        }
    }
}

impl Signature {
    fn fits(&self, line: &str) -> bool {
        self.words.iter().all(|words| words.split('|').any(|word| line.contains(word)))
    }
}

fn holds_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

fn is_banner(line: &str) -> bool {
    holds_any(line, &PROXY_BANNERS)
}

fn line_number(before: &str) -> usize {
    let ends = |end: u8| memchr::memchr_iter(end, before.as_bytes()).count();
    ends(b'\n').max(ends(b'\r')) + 1
}

/// The start and end of each line that holds the first words of any signature. Most lines of a log hold none.
fn candidate_lines(log: &[u8]) -> BTreeMap<usize, usize> {
    let mut words: Vec<_> =
        SIGNATURES.iter().flat_map(|it| it.words.first()).flat_map(|it| it.split('|')).collect();
    words.sort_unstable();
    words.dedup();
    let mut lines = BTreeMap::new();
    for finder in words.into_iter().map(memmem::Finder::new) {
        let mut from = 0;
        while let Some(at) = finder.find(&log[from..]).map(|offset| from + offset) {
            let start = memrchr2(b'\n', b'\r', &log[..at]).map_or(0, |end| end + 1);
            from = memchr2(b'\n', b'\r', &log[at..]).map_or(log.len(), |offset| at + offset);
            lines.insert(start, from);
        }
    }
    lines
}

fn suspects(signature: &Signature, seen: &[&Signature], findings: &[Finding]) -> Vec<Suspect> {
    let explaining = |cause: &'static Cause| {
        findings.iter().filter(move |it| cause.rules().any(|id| id == it.rule.id))
    };
    // An error explains a failure better than a warning does. Advice explains only what has no other cause.
    let gravest =
        signature.causes.iter().flat_map(|cause| explaining(cause)).map(Finding::severity).max();
    let gravest =
        gravest.filter(|severity| *severity > Severity::Note || signature.causes.len() == 1);
    let suspect = |cause: &&'static Cause| {
        let is_proof = |other: &&&Signature| {
            other.id != signature.id
                && matches!(other.causes, [only] if std::ptr::eq(*only, *cause))
        };
        let findings =
            explaining(cause).filter(|it| Some(it.severity()) == gravest).cloned().collect();
        Suspect { cause, findings, shown_by: seen.iter().find(is_proof).map(|other| other.id) }
    };
    let mut suspects: Vec<_> = signature.causes.iter().map(suspect).collect();
    let weight = |it: &Suspect| {
        (
            it.shown_by.is_some() || it.findings.iter().any(|it| it.diagnostic.is_error()),
            !it.findings.is_empty(),
        )
    };
    let best = suspects.iter().map(weight).max().unwrap_or_default();
    if best.0 {
        suspects.retain(|it| weight(it).0);
    } else if best.1 {
        // A warning may be beside the point, so it only goes first.
        suspects.sort_by_key(|it| it.findings.is_empty());
    }
    suspects
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Rule;

    #[test]
    fn every_cause_names_rules_that_exist() {
        let causes = SIGNATURES.iter().flat_map(|signature| signature.causes);
        for id in causes.flat_map(|cause| cause.rules()) {
            assert!(Rule::named(id).is_some(), "{id}");
        }
    }

    #[test]
    fn every_signature_has_an_id_of_its_own_and_is_hidden_by_no_earlier_one() {
        let mut ids = HashSet::new();
        for signature in SIGNATURES {
            let line: Vec<_> =
                signature.words.iter().filter_map(|words| words.split('|').next()).collect();
            let mut reader = LogReader::default();
            reader.read("log", &line.join(" "));
            assert_eq!(reader.finish(None).failures[0].id, signature.id);
            assert!(ids.insert(signature.id));
        }
    }
}
