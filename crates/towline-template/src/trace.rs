//! Lets a host observe a render.
//!
//! The evaluator is compiled twice, with and without its events. Only [`State::with_tracer`] refers to the first, so
//! a render without a tracer pays nothing, and a program that never attaches one does not contain it.

use crate::file::Body;
use crate::parse::Span;
use crate::{Function, Map, Result, State, Str, Value};

/// Observes one render.
pub trait Tracer {
    /// Receives each step. After an error, the render ends without further events.
    fn record(&mut self, event: Event<'_>);

    /// The path from the top-level dot to a map, such as `.Values.image`, for an error message.
    ///
    /// The map is reached by `keys` from `start`, which is the value of this variable, or else of the dot.
    fn path(&mut self, _variable: Option<usize>, _start: &Value, _keys: &[Str]) -> Option<String> {
        None
    }
}

/// A step of a render.
///
/// The events describe a stack machine, so that a tracer can keep its own data for each operand. A span is in the
/// source of the running template, and `output` is the length of the output of all running templates.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Event<'a> {
    /// A template starts. Its dot is the top operand, unless the host started it. `file` is `None` within `tpl`.
    /// For a `define`, `definition` has its name and span.
    Enter {
        file: Option<&'a Str>,
        source: &'a Str,
        definition: Option<&'a (Str, Span)>,
        dot: Option<&'a Value>,
        /// The index of its variable `$`.
        variable: usize,
        output: usize,
    },
    /// The running template ends, and has written this text.
    Leave(&'a [u8]),
    /// Text is about to be copied to the output.
    Text { span: Span, output: usize },
    /// An action or a condition is about to be evaluated.
    Reach(Span),
    /// Pops an action's value, which was printed as the output from `start` to `end`.
    Print { span: Span, value: Option<&'a Value>, start: usize, end: usize },
    /// Pops the dot of a `template` action, which wrote the output from `start` to `end`.
    Invoked { span: Span, start: usize, end: usize },
    /// Pops the value of an action that only sets a variable.
    Discard,

    /// Pushes a constant.
    Constant(Span),
    /// Pushes the dot.
    Dot,
    /// Pushes the variable with this index.
    Load(usize),
    /// Copies the top operand to a variable.
    Store { variable: usize, is_assignment: bool },
    /// Replaces the top operand, `of`, with one of its fields.
    Field { of: &'a Value, name: &'a Str },
    /// Replaces `count` operands with the one at `chosen` among them, as `and` and `or` do.
    Select { count: usize, chosen: usize },
    /// A function is about to run on the top operands. A piped argument is the last of `args`, but was pushed first.
    Call { function: &'a Function, args: &'a [Value], is_piped: bool },
    /// Replaces the function's arguments with its result.
    Return { function: &'a Function, args: &'a [Value], result: &'a Value, span: Span },
    /// The running `merge` has reached a key of `source`.
    Merge { target: &'a Map, source: &'a Map, key: &'a Str, step: MergeStep },

    /// An `if`, `with` or `range` starts.
    Open,
    /// Pops a condition, or the subject of a `range`. If `sets_dot`, it becomes the dot.
    Test { span: Span, is_taken: bool, sets_dot: bool },
    /// The `range` over `subject` starts an iteration, and sets the dot and these variables.
    Iteration {
        span: Span,
        subject: &'a Value,
        key: &'a Value,
        key_variable: Option<usize>,
        element_variable: Option<usize>,
    },
    /// No branch of the block was taken, so its `else` runs. The span is that of its first condition.
    Otherwise(Span),
    /// The block ends.
    Close { output: usize },
}

/// What `merge` is about to do with a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeStep {
    /// Both values are maps, which it merges.
    Descend,
    /// It puts the source's value into the target.
    Replace,
    /// It keeps the target's value.
    Keep,
}

/// A tracer, and the evaluator that reports to it.
pub(crate) struct Tracing<'a> {
    pub(crate) tracer: &'a mut (dyn Tracer + 'static),
    pub(crate) run: fn(&mut State, Option<&Str>, &Body, Option<&Value>) -> Result<()>,
}

impl<'a> State<'a> {
    /// Reports every step of the render to a tracer.
    #[must_use]
    pub fn with_tracer(mut self, tracer: &'a mut (dyn Tracer + 'static)) -> Self {
        self.tracing = Some(Tracing { tracer, run: run_traced });
        self
    }

    /// Reports an event, if `TRACED`.
    #[inline(always)]
    pub(crate) fn emit<const TRACED: bool>(&mut self, event: Event) {
        if TRACED && let Some(tracing) = &mut self.tracing {
            tracing.tracer.record(event);
        }
    }
}

fn run_traced(
    state: &mut State,
    file: Option<&Str>,
    body: &Body,
    dot: Option<&Value>,
) -> Result<()> {
    let output = state.output.len();
    state.emit::<true>(Event::Enter {
        file,
        source: &body.source,
        definition: body.definition.as_ref(),
        dot,
        variable: state.variables.len(),
        output,
    });
    state.run_body::<true>(body, dot)?;
    if let Some(tracing) = &mut state.tracing {
        tracing.tracer.record(Event::Leave(&state.output[output..]));
    }
    Ok(())
}
