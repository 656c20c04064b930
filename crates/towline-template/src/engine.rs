//! A set of templates, and what rendering them needs.

use std::rc::Rc;
use std::time::Duration;

use foldhash::fast::FixedState;
use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use towline_diagnostic::nearest;

use crate::exec::Variable;
use crate::functions::{self, Regexes};
use crate::limits::{BYTES_PER_STEP, Budget};
use crate::parse::{self, Body, File};
use crate::value::Cycles;
use crate::{Error, Function, Limits, Result, Str, Value};

/// With a fixed hasher, which needs no random source.
pub(crate) type HashMap<K, V> = std::collections::HashMap<K, V, FixedState>;

/// The file name that errors show for [`Engine::render_text`].
const TEXT_NAME: &str = "<tpl>";

/// How much source may be kept parsed for [`Engine::render_text`]; a loop can make any amount.
const TEXT_CACHE_BYTES: usize = 4 << 20;

/// All that templates can learn about the world.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The time since the Unix epoch.
    pub now: Duration,
    /// Keys, passwords and all else that is random follow from this.
    pub seed: [u8; 32],
    pub limits: Limits,
}

/// Parses templates into a set and renders them. Functions get it too, and may render in turn.
pub struct Engine {
    functions: HashMap<&'static [u8], &'static Function>,
    templates: HashMap<Str, Template>,
    /// By source: charts carry many copies of the same library.
    files: HashMap<Str, Rc<File>>,
    texts: HashMap<Str, Rc<File>>,
    text_bytes: usize,
    /// The running [`Self::render_text`] calls, whose definitions hide those of the set.
    overlays: Vec<Rc<File>>,
    depth: usize,
    /// The dot of the outermost render, from which errors tell the path to a missing value.
    pub(crate) root: Value,
    /// Nested renders write on at the end, and take their part off again.
    pub(crate) output: Vec<u8>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) budget: Budget,
    pub(crate) now: Duration,
    pub(crate) random: ChaCha20Rng,
    pub(crate) regexes: Regexes,
    pub(crate) cycles: Cycles,
}

#[derive(Clone)]
pub(crate) struct Template {
    file: Str,
    body: Rc<Body>,
}

impl Engine {
    /// An empty set, with Go's and Sprig's functions.
    pub fn new(options: Options) -> Self {
        let count = functions::FAMILIES.iter().map(|family| family.len()).sum();
        let mut engine = Self {
            functions: HashMap::with_capacity_and_hasher(count, FixedState::default()),
            templates: HashMap::default(),
            files: HashMap::default(),
            texts: HashMap::default(),
            text_bytes: 0,
            overlays: Vec::new(),
            depth: 0,
            root: Value::Nil,
            output: Vec::new(),
            variables: Vec::new(),
            budget: Budget::new(options.limits),
            now: options.now,
            random: ChaCha20Rng::from_seed(options.seed),
            regexes: Regexes::default(),
            cycles: Cycles::default(),
        };
        functions::FAMILIES.iter().for_each(|family| engine.add_functions(family));
        engine
    }

    /// Starts again with an empty set. The sources of the last one need not be parsed again.
    ///
    /// As when the engine is dropped, each map that a template has put a map or a list into is emptied.
    pub fn reset(&mut self, options: Options) {
        self.files.retain(|_, file| Rc::strong_count(&file.body) > 1);
        self.templates.clear();
        self.root = Value::Nil;
        self.cycles = Cycles::default();
        self.budget = Budget::new(options.limits);
        self.now = options.now;
        self.random = ChaCha20Rng::from_seed(options.seed);
    }

    /// Adds functions, or replaces those of the same names, for what is parsed from now on.
    pub fn add_functions(&mut self, functions: &'static [Function]) {
        self.functions
            .extend(functions.iter().map(|function| (function.name.as_bytes(), function)));
    }

    /// All functions, sorted by name.
    pub fn functions(&self) -> Vec<&'static Function> {
        let mut functions: Vec<_> = self.functions.values().copied().collect();
        functions.sort_unstable_by_key(|function| function.name);
        functions
    }

    pub(crate) fn function(&self, name: &[u8]) -> Option<&'static Function> {
        self.functions.get(name).copied()
    }

    /// Adds a file and what it defines. A later definition replaces an earlier, unless it is blank.
    pub fn parse(&mut self, name: &str, source: Str) -> Result<()> {
        self.mark_stack();
        let name = Str::from(name);
        let file = match self.files.get(&source) {
            Some(file) => Rc::clone(file),
            None => {
                let file = self.parse_file(&name, &source)?;
                self.files.insert(source, Rc::clone(&file));
                file
            }
        };
        for (defined, body) in file.definitions.iter().chain([(&name, &file.body)]) {
            if !body.is_blank || !self.templates.contains_key(defined) {
                let template = Template { file: name.clone(), body: Rc::clone(body) };
                self.templates.insert(defined.clone(), template);
            }
        }
        Ok(())
    }

    fn parse_file(&self, name: &Str, source: &Str) -> Result<Rc<File>> {
        parse::parse(source, self).map(Rc::new).map_err(|error| error.leaving(name, source))
    }

    /// The output of a file or of a defined template.
    pub fn render(&mut self, name: &[u8], dot: &Value) -> Result<Str> {
        let template = self.template(name)?;
        self.capture(&template, dot)
    }

    /// The output of a text, which sees the set. What it defines is gone when it returns.
    pub fn render_text(&mut self, text: &Str, dot: &Value) -> Result<Str> {
        if parse::find_action(text).is_none() {
            return Ok(text.clone());
        }
        let file = self.parse_text(text)?;
        let template = Template { file: TEXT_NAME.into(), body: Rc::clone(&file.body) };
        self.overlays.push(file);
        let output = self.capture(&template, dot);
        self.overlays.pop();
        output
    }

    fn parse_text(&mut self, text: &Str) -> Result<Rc<File>> {
        if let Some(file) = self.texts.get(text) {
            return Ok(Rc::clone(file));
        }
        self.mark_stack();
        self.budget.spend(text.len())?;
        // At worst, every byte or two of source becomes a node of the tree.
        self.budget.check_memory(text.len().saturating_mul(32))?;
        let file = self.parse_file(&TEXT_NAME.into(), text)?;
        self.text_bytes += text.len();
        if self.text_bytes > TEXT_CACHE_BYTES {
            self.texts.clear();
            self.text_bytes = text.len();
        }
        self.texts.insert(text.clone(), Rc::clone(&file));
        Ok(file)
    }

    /// Refuses a value that has a cycle, or is too deep or too large to walk by recursion.
    pub fn measure(&mut self, value: &Value) -> Result<()> {
        self.mark_stack();
        self.budget.measure(value, BYTES_PER_STEP)
    }

    /// Accounts for a function's work on this many bytes, and refuses a string that long.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.budget.check_string(bytes)?;
        self.budget.spend(bytes / BYTES_PER_STEP)
    }

    /// Accounts for a function's work.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.budget.spend(steps)
    }

    pub fn limits(&self) -> &Limits {
        &self.budget.limits
    }

    fn mark_stack(&mut self) {
        if self.depth == 0 {
            self.budget.mark_stack();
        }
    }

    pub(crate) fn template(&self, name: &[u8]) -> Result<Template> {
        let mut blank = None;
        for body in self.overlays.iter().rev().filter_map(|file| file.definitions.get(name)) {
            let template = Template { file: TEXT_NAME.into(), body: Rc::clone(body) };
            if !body.is_blank {
                return Ok(template);
            }
            blank = Some(template);
        }
        self.templates.get(name).cloned().or(blank).ok_or_else(|| self.no_template(name))
    }

    #[cold]
    fn no_template(&self, name: &[u8]) -> Error {
        let name = String::from_utf8_lossy(name);
        let mut known: Vec<&str> = self.templates.keys().filter_map(Str::to_str).collect();
        known.sort_unstable();
        Error::new(format!("no template {name:?} is defined")).with_help(
            match nearest(&name, known) {
                Some(known) => format!("did you mean {known:?}?"),
                None => "define it, or add the library that does".to_owned(),
            },
        )
    }

    fn capture(&mut self, template: &Template, dot: &Value) -> Result<Str> {
        if self.depth == 0 {
            self.budget.mark_stack();
            self.root = dot.clone();
        }
        let start = self.output.len();
        let result = self.run(template, Some(dot).filter(|dot| !dot.is_nil()));
        let output = result.map(|()| self.output.get(start..).unwrap_or_default().into());
        self.output.truncate(start);
        self.budget.check_memory(0)?;
        output
    }

    /// Appends the template's output to [`Self::output`].
    pub(crate) fn run(&mut self, template: &Template, dot: Option<&Value>) -> Result<()> {
        if self.depth == self.budget.limits.depth {
            return Err(self.budget.calls_too_deep());
        }
        self.depth += 1;
        let result = self.run_body(&template.body, dot);
        self.depth -= 1;
        result.map_err(|error| error.leaving(&template.file, &template.body.source))
    }
}
