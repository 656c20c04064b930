//! Lets another thread parse templates before a render needs them.

use std::ptr;
use std::sync::{Arc, OnceLock};

use crate::environment::Functions;
use crate::limits::Budget;
use crate::parse::{self, Tree};
use crate::{Environment, Limits};

/// No limit on memory applies to a tree until a render takes it, so only this much source is parsed in advance.
const MAX_BYTES: usize = 4 << 20;

/// Parsing this much takes about as long as starting a thread.
const MIN_BYTES: usize = 32 << 10;

/// The templates that an [`Environment`] expects. Unlike the environment, it is `Send`.
pub struct Preparser {
    functions: Arc<Functions>,
    files: Vec<Arc<SharedFile>>,
}

/// A file that whichever thread comes first parses.
pub(crate) struct SharedFile {
    source: Arc<Vec<u8>>,
    /// `None` if the file is invalid.
    tree: OnceLock<Option<Arc<Tree>>>,
}

impl SharedFile {
    pub(crate) fn tree(&self, functions: &Functions, budget: &Budget) -> Option<&Arc<Tree>> {
        let parse = || parse::parse(&self.source, functions, budget).ok().map(Arc::new);
        self.tree.get_or_init(parse).as_ref()
    }
}

impl Environment {
    /// Announces the files that a render will add. Whether and when the result runs does not affect any render.
    pub fn preparser(&self, sources: impl IntoIterator<Item = Arc<Vec<u8>>>) -> Preparser {
        let mut bytes = 0;
        let within_limit = sources.into_iter().take_while(|source| {
            bytes += source.len();
            bytes <= MAX_BYTES
        });
        let shared = |source| Arc::new(SharedFile { source, tree: OnceLock::new() });
        let files: Vec<_> = within_limit.map(shared).collect();
        let by_address =
            files.iter().map(|file| (ptr::from_ref(&file.source[..]), Arc::clone(file)));
        self.expected.borrow_mut().extend(by_address);
        self.files.reserve(files.len());
        Preparser { functions: Arc::clone(&self.functions), files }
    }
}

impl Preparser {
    /// Whether there is enough to parse to make up for starting a thread.
    pub fn is_worthwhile(&self) -> bool {
        self.files.iter().map(|file| file.source.len()).sum::<usize>() >= MIN_BYTES
    }

    /// Parses, in order, each file that no render has reached yet. Give it the limits of those renders.
    pub fn run(self, limits: Limits) {
        let budget = Budget::new(limits);
        for file in &self.files {
            file.tree(&self.functions, &budget);
        }
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "the test is the host")]
mod tests {
    use super::*;
    use crate::{Options, State, Value};

    fn render(environment: &Environment, sources: &[Arc<Vec<u8>>]) -> String {
        let mut state = State::new(environment, Options::default());
        let added = sources.iter().try_for_each(|it| state.add_template("t", &it.clone().into()));
        let output = added.and_then(|()| state.render(b"t", &Value::Nil));
        output.map_or_else(|error| error.helm_message(), |output| output.to_string())
    }

    #[test]
    fn a_render_takes_the_trees_and_reports_the_first_error() {
        let helper = r#"{{ define "a\tb" }}{{ "x\n" | upper }}{{ end }}"#;
        for (sources, expected, left) in [
            (
                [helper, "{{ fail `never runs` | quote }}", r#"{{ template "a\tb" $.unset }}"#],
                "X\n",
                0,
            ),
            ([helper, "{{ with .a }}never closed", "{{ undefined_function }}"], "unexpected", 1),
        ] {
            let environment = Environment::new(&[]);
            let sources = sources.map(|source| Arc::new(source.as_bytes().to_vec()));
            let preparser = environment.preparser(sources.clone());
            std::thread::spawn(|| preparser.run(Limits::default())).join().unwrap();
            assert!(environment.expected.borrow().values().all(|file| file.tree.get().is_some()));
            let output = render(&environment, &sources);
            assert!(output.contains(expected), "{output}");
            assert_eq!(output, render(&Environment::new(&[]), &sources));
            assert_eq!(environment.expected.borrow().len(), left);
        }
    }
}
