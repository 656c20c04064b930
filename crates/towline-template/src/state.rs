//! The state of one render.

use std::any::Any;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use towline_diagnostic::nearest;
use towline_go::sort;

use crate::cache::HashMap;
use crate::exec::Variable;
use crate::file::{Body, File};
use crate::limits::{BYTES_PER_STEP, Budget};
use crate::parse::{self, Span, Tree};
use crate::random::{Random, Randomness};
use crate::trace::Tracing;
use crate::value::Cycles;
use crate::{Environment, Error, Limits, Result, Str, Value, slow};

/// The file name that errors show for [`State::render_text`].
pub(crate) const TEXT_NAME: &str = "<tpl>";

/// The clock, entropy and limits of a render, which the host supplies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The time since the Unix epoch.
    pub now: Duration,
    /// The seed for keys, passwords and all other random output.
    pub seed: [u8; 32],
    /// How random output derives from the seed.
    pub randomness: Randomness,
    /// The resources that the render may use.
    pub limits: Limits,
}

/// One render: its named templates, variables, output and remaining budget.
///
/// Functions receive it, and may use it to render other templates. To break reference cycles,
/// dropping it empties every map into which a template has inserted a map or a list.
pub struct State<'a> {
    pub(crate) environment: &'a Environment,
    host_data: &'a dyn Any,
    templates: HashMap<Str, Template>,
    /// The running [`Self::render_text`] calls, whose definitions shadow `templates`.
    overlays: Vec<Rc<File>>,
    depth: usize,
    /// The dot of the outermost template. Errors use it to recognise a wrong dot.
    pub(crate) root: Value,
    /// A nested render appends to this, and then removes its part.
    pub(crate) output: Vec<u8>,
    pub(crate) variables: Vec<Variable>,
    /// Empty lists, which calls reuse for their arguments.
    pub(crate) spare_arguments: Vec<Vec<Value>>,
    pub(crate) budget: Budget,
    /// The number of steps at which a trial render ends.
    pub(crate) trial_steps: u64,
    pub(crate) now: Duration,
    pub(crate) random: Random,
    pub(crate) cycles: Cycles,
    pub(crate) tracing: Option<Tracing<'a>>,
}

#[derive(Clone)]
pub(crate) struct Template {
    file: Str,
    body: Rc<Body>,
}

impl<'a> State<'a> {
    /// Starts a render with no templates.
    pub fn new(environment: &'a Environment, options: Options) -> Self {
        Self {
            environment,
            host_data: &(),
            templates: HashMap::default(),
            overlays: Vec::new(),
            depth: 0,
            root: Value::Nil,
            output: Vec::new(),
            variables: Vec::new(),
            spare_arguments: Vec::new(),
            budget: Budget::new(options.limits),
            trial_steps: slow::TRIAL_STEPS,
            now: options.now,
            random: Random::new(options.seed, options.randomness),
            cycles: Cycles::default(),
            tracing: None,
        }
    }

    /// Attaches data for the host's own functions, which read it with [`Self::host_data`].
    #[must_use]
    pub fn with_host_data(self, host_data: &'a dyn Any) -> Self {
        Self { host_data, ..self }
    }

    /// The data that the host attached, if it has this type.
    pub fn host_data<T: Any>(&self) -> Option<&'a T> {
        self.host_data.downcast_ref()
    }

    /// Adds a file and its definitions, and parses it unless the environment already has.
    ///
    /// A later definition replaces an earlier one, unless it is blank.
    pub fn add_template(&mut self, name: &str, source: &Str) -> Result<()> {
        self.mark_stack();
        let name = Str::from(name);
        let file = self.file(&name, source)?;
        for (defined, body) in file.definitions.iter().chain([(&name, &file.body)]) {
            if !body.is_blank || !self.templates.contains_key(defined) {
                let template = Template { file: name.clone(), body: Rc::clone(body) };
                self.templates.insert(defined.clone(), template);
            }
        }
        Ok(())
    }

    pub(crate) fn file(&self, name: &Str, source: &Str) -> Result<Rc<File>> {
        self.environment.files.get_or_build(source, || self.parse(name, source))
    }

    /// Returns the parsed file and the size of its source.
    fn parse(&self, name: &Str, source: &Str) -> Result<(File, usize)> {
        let tree = self.tree(source).map_err(|error| error.leaving(name, source, Str::EMPTY))?;
        Ok((File::new(source, &tree), source.len()))
    }

    fn tree(&self, source: &Str) -> Result<Arc<Tree>> {
        let Environment { functions, expected, .. } = self.environment;
        let shared = expected.borrow_mut().remove(&ptr::from_ref(source.as_bytes()));
        // An error cannot move between threads, so an invalid file is parsed again.
        let tree = match shared.as_ref().and_then(|it| it.tree(functions, &self.budget)) {
            Some(tree) => Arc::clone(tree),
            None => Arc::new(parse::parse(source, functions, &self.budget)?),
        };
        self.budget.check_memory(tree.bytes).map_err(|error| {
            let help = "the chart has too many actions; remove templates that it does not need";
            error.at(Span::default(), "").with_help(help)
        })?;
        Ok(tree)
    }

    /// Renders a file or a defined template.
    pub fn render(&mut self, name: &[u8], dot: &Value) -> Result<Str> {
        let template = self.template(name)?;
        self.capture(&template, dot)
    }

    /// Renders a string as a template, as `tpl` does. Its definitions last only for this call.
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
        self.environment.texts.get_or_build(text, || {
            self.mark_stack();
            self.budget.spend(text.len())?;
            // At worst, every byte or two of source becomes a node of the tree.
            self.budget.check_memory(text.len().saturating_mul(32))?;
            self.parse(&TEXT_NAME.into(), text)
        })
    }

    /// Charges for walking a value, and rejects one that is cyclic, too deep or too large.
    pub fn measure(&mut self, value: &Value) -> Result<()> {
        self.mark_stack();
        self.budget.measure(value, BYTES_PER_STEP)
    }

    /// Charges for producing a string of this length, and fails if it exceeds the limit.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.budget.check_string(bytes)?;
        self.budget.spend(bytes / BYTES_PER_STEP)
    }

    /// Charges steps for a function's work, and fails if none are left.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.budget.spend(steps)
    }

    /// The limits of this render.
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
        sort::by(&mut known, Ord::cmp);
        let help = match nearest(&name, known) {
            Some(known) => format!("did you mean {known:?}?"),
            None => "define it, or add the library chart that defines it".to_owned(),
        };
        let in_go = format!(
            "error calling include: template: no template {name:?} associated with template \"gotpl\""
        );
        Error::new(format!("no template {name:?} is defined")).with_help(help).in_go(None, in_go)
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
        self.limit_trial()?;
        self.depth += 1;
        self.random.enter_template(&template.file, &template.body.source, dot);
        let result = match &self.tracing {
            None => self.run_body::<false>(&template.body, dot),
            Some(Tracing { run, .. }) => {
                let file = Some(&template.file).filter(|file| *file != TEXT_NAME);
                run(self, file, &template.body, dot)
            }
        };
        self.random.leave_template();
        self.depth -= 1;
        result.map_err(|error| {
            error.leaving(&template.file, &template.body.source, self.name_of(template))
        })
    }

    #[cold]
    fn name_of(&self, template: &Template) -> Str {
        let is_same =
            |it: &Template| Rc::ptr_eq(&it.body, &template.body) && it.file == template.file;
        let named = self.templates.iter().find(|(_, it)| is_same(it));
        named.map_or(&template.file, |(name, _)| name).clone()
    }
}
