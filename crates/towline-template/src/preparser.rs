//! Lets another thread parse templates before a render needs them.

use std::sync::{Arc, OnceLock};

use crate::environment::Functions;
use crate::limits::Budget;
use crate::parse::{self, Tree};
use crate::{Environment, Limits, Str};

/// No limit on memory applies to a tree until a render takes it, so only this much source is parsed in advance.
const MAX_BYTES: usize = 4 << 20;

/// The templates that an [`Environment`] expects. Unlike the environment, it is `Send`.
pub struct Preparser {
    functions: Arc<Functions>,
    files: Vec<(Arc<Vec<u8>>, Arc<SharedTree>)>,
}

/// A file's tree, built by whichever thread comes first. It is `None` if the file is invalid.
#[derive(Default)]
pub(crate) struct SharedTree(OnceLock<Option<Arc<Tree>>>);

impl SharedTree {
    pub(crate) fn get_or_parse(
        &self,
        source: &[u8],
        functions: &Functions,
        budget: &Budget,
    ) -> Option<&Arc<Tree>> {
        self.0.get_or_init(|| parse::parse(source, functions, budget).ok().map(Arc::new)).as_ref()
    }
}

impl Environment {
    /// Announces the files that a render will add. Whether and when the result runs does not affect any render.
    pub fn preparser(&self, sources: impl IntoIterator<Item = Arc<Vec<u8>>>) -> Preparser {
        let (mut expected, mut files, mut bytes) = (self.expected.borrow_mut(), Vec::new(), 0);
        for source in sources {
            bytes += source.len();
            if bytes > MAX_BYTES {
                break;
            }
            expected.entry(Str::from(Arc::clone(&source))).or_insert_with(|| {
                let tree = Arc::default();
                files.push((source, Arc::clone(&tree)));
                tree
            });
        }
        Preparser { functions: Arc::clone(&self.functions), files }
    }
}

impl Preparser {
    /// The total size of the sources.
    pub fn bytes(&self) -> usize {
        self.files.iter().map(|(source, _)| source.len()).sum()
    }

    /// Parses, in order, each file that no render has reached yet. Give it the limits of those renders.
    pub fn run(self, limits: Limits) {
        let budget = Budget::new(limits);
        for (source, tree) in &self.files {
            tree.get_or_parse(source, &self.functions, &budget);
        }
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "the test is the host")]
mod tests {
    use super::*;
    use crate::{Options, State, Value};

    fn render(environment: &Environment, sources: &[&str]) -> String {
        let mut state = State::new(environment, Options::default());
        let added =
            sources.iter().try_for_each(|source| state.add_template("t", &(*source).into()));
        let output = added.and_then(|()| state.render(b"t", &Value::Nil));
        output.map_or_else(|error| error.helm_message(), |output| output.to_string())
    }

    #[test]
    fn output_and_errors_are_the_same_with_a_preparser() {
        let helper = r#"{{ define "a\tb" }}{{ "x\n" | upper }}{{ end }}"#;
        let caller = r#"{{ template "a\tb" }}"#;
        assert_eq!(render(&Environment::new(&[]), &[helper, caller]), "X\n");
        for sources in [[helper, helper, caller], [helper, "\n{{ if }}", "{{ nothing }}"]] {
            let environment = Environment::new(&[]);
            let shared = sources.iter().map(|source| Arc::new(source.as_bytes().to_vec()));
            let preparser = environment.preparser(shared);
            std::thread::spawn(|| preparser.run(Limits::default())).join().unwrap();
            assert!(environment.expected.borrow().values().all(|tree| tree.0.get().is_some()));
            assert_eq!(render(&environment, &sources), render(&Environment::new(&[]), &sources));
        }
    }
}
