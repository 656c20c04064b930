//! Any number of Tunnels in one run: all of them succeed, or none does.

use std::collections::BTreeMap;

use towline_diagnostic::{Diagnostic, Result, Severity};
use towline_konnectivity::tunnel::{Address, Draft, Known};
use towline_konnectivity::{Invalid, Tunnel};

/// More messages of one severity than this are counted, not shown.
const MOST_SHOWN: usize = 50;

/// Tunnels with a name each. A host may process them on as many threads as it likes.
pub struct Fleet(Vec<Draft>);

/// What became of one Tunnel, and what there is to say about it.
pub type Outcome<T> = (Option<T>, Vec<Diagnostic>);

impl Fleet {
    pub fn new(drafts: Vec<Draft>) -> Result<Self, Invalid> {
        let mut places = BTreeMap::new();
        let repeated = drafts.iter().filter_map(|draft| {
            let first = places.insert(draft.name(), draft.place())?;
            let error = Diagnostic::error(format!("two Tunnels are named {}", draft.name()));
            let error = error.at(draft.place(), "again here").at(first, "first here");
            Some(error.with_help("give each a `metadata.name` of its own"))
        });
        let errors: Vec<Diagnostic> = repeated.take(MOST_SHOWN).collect();
        if errors.is_empty() { Ok(Self(drafts)) } else { Err(errors.into_iter().collect()) }
    }

    #[expect(clippy::len_without_is_empty, reason = "input without a Tunnel is refused")]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The name of the file that holds a Tunnel.
    pub(super) fn file_of(&self, name: &str) -> Option<&str> {
        Some(self.0.iter().find(|draft| draft.name() == name)?.place().source().name())
    }

    /// Checks one Tunnel and does the work on it, unless it is a bootstrap tunnel that is turned off.
    pub fn process<T>(
        &self,
        index: usize,
        work: impl FnOnce(&Tunnel) -> Result<(T, Vec<Diagnostic>)>,
    ) -> Outcome<T> {
        let Some(draft) = self.0.get(index) else { return (None, Vec::new()) };
        let is_off = draft.bootstrap().is_some_and(|bootstrap| !bootstrap.enabled);
        // One that is off needs no host, but its other faults should not wait for the day it is turned on.
        let host = is_off.then_some(Address::LOOPBACK);
        let (done, findings) = match draft.finish(&Known { host, ..Known::default() }) {
            Err(invalid) => (None, invalid.into_errors()),
            Ok(_) if is_off => {
                let message =
                    format!("nothing is made for {}: bootstrap.enabled is false", draft.name());
                (None, vec![Diagnostic::note(message)])
            }
            Ok(tunnel) => match work(&tunnel) {
                Ok((done, found)) => (Some(done), [tunnel.advice(), &found].concat()),
                Err(error) => (None, vec![error.at(draft.place(), "for this Tunnel")]),
            },
        };
        let named = |finding: Diagnostic| match self.len() {
            1 => finding,
            _ => finding.with_note(format!("in the Tunnel {} at {}", draft.name(), draft.place())),
        };
        (done, findings.into_iter().map(named).collect())
    }

    /// All results, or none if there is an error; and the messages to show.
    pub fn gather<T>(outcomes: impl IntoIterator<Item = Outcome<T>>) -> (Vec<T>, Vec<Diagnostic>) {
        let (mut results, mut findings) = (Vec::new(), Vec::new());
        let mut counts: BTreeMap<Severity, usize> = BTreeMap::new();
        for (result, found) in outcomes {
            results.extend(result);
            findings.extend(found.into_iter().filter(|finding| {
                let count = counts.entry(finding.severity()).or_default();
                *count += 1;
                *count <= MOST_SHOWN
            }));
        }
        for (severity, count) in counts.into_iter().filter(|(_, count)| *count > MOST_SHOWN) {
            let message =
                format!("{} more {}s are not shown", count - MOST_SHOWN, severity.as_str());
            findings.push(Diagnostic::new(severity, message));
        }
        if findings.iter().any(Diagnostic::is_error) {
            results.clear();
            findings.retain(Diagnostic::is_error);
        }
        (results, findings)
    }
}
