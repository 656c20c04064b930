//! The functions and parsed templates that renders share.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use towline_go::regex::Regex;
use towline_go::sort;

use crate::Function;
use crate::cache::{Cache, HashMap};
use crate::file::File;
use crate::functions::FAMILIES;
use crate::preparser::SharedFile;
use crate::slow::Jobs;

/// Templates can generate any number of `tpl` sources and regexes, so these two caches are bounded.
const TPL_CACHE_BYTES: usize = 4 << 20;
const REGEX_CACHE_BYTES: usize = 8 << 20;

/// The functions that templates can call, and every template parsed so far.
///
/// Create one per thread, and a [`crate::State`] for each render. A source is parsed when a render
/// first adds it. Parsed templates are keyed by source, not by name, because the same name can
/// mean another template in the next render, and charts contain many copies of the same library.
pub struct Environment {
    pub(crate) functions: Arc<Functions>,
    pub(crate) files: Cache<File>,
    /// The files that a [`crate::Preparser`] has, and that no render has added yet, by the address of their source.
    pub(crate) expected: RefCell<HashMap<*const [u8], Arc<SharedFile>>>,
    /// The sources passed to [`crate::State::render_text`].
    pub(crate) texts: Cache<File>,
    pub(crate) regexes: Cache<Regex>,
    pub(crate) jobs: Rc<Jobs>,
}

impl Environment {
    /// Creates an environment with Go's and Sprig's functions, and `extra`, which override them.
    pub fn new(extra: &[&'static [Function]]) -> Self {
        let families = FAMILIES.iter().chain(extra).copied();
        let mut functions = HashMap::default();
        functions.reserve(families.clone().map(<[_]>::len).sum());
        functions.extend(families.flatten().map(|function| (function.name.as_bytes(), function)));
        Self {
            functions: Arc::new(Functions(functions)),
            files: Cache::new(usize::MAX),
            expected: RefCell::default(),
            texts: Cache::new(TPL_CACHE_BYTES),
            regexes: Cache::new(REGEX_CACHE_BYTES),
            jobs: Rc::default(),
        }
    }

    /// All functions, sorted by name.
    pub fn functions(&self) -> Vec<&'static Function> {
        self.functions.sorted()
    }
}

pub(crate) struct Functions(HashMap<&'static [u8], &'static Function>);

impl Functions {
    pub(crate) fn get(&self, name: &[u8]) -> Option<&'static Function> {
        self.0.get(name).copied()
    }

    pub(crate) fn sorted(&self) -> Vec<&'static Function> {
        let mut functions: Vec<_> = self.0.values().copied().collect();
        sort::by_key(&mut functions, |function| function.name);
        functions
    }
}
