//! Evaluates a syntax tree. This file handles blocks, and `pipeline` handles the content of an action.
//!
//! The parameter `T` says whether the render is traced. Without it, every `emit` compiles to nothing.

mod explain;
mod pipeline;

use std::slice;

use crate::file::Body;
use crate::fmt;
use crate::limits::BYTES_PER_STEP;
use crate::parse::{Branch, Ids, Invocation, Node, Parts, Pipeline, Span, VariableId};
use crate::{Error, Event, Map, Result, State, Str, Value};

/// A value, or Go's "no value".
///
/// A missing key evaluates to [`Value::Nil`], and accessing a field of that is an error. A pipeline
/// turns it into `None`, whose fields are all `None`. That is why `(.a).b` works where `.a.b` fails.
type Maybe = Option<Value>;

pub(crate) struct Variable {
    id: VariableId,
    value: Maybe,
}

/// The context of the running template.
#[derive(Clone, Copy)]
struct Scope<'a> {
    dot: Option<&'a Value>,
    source: &'a Str,
    parts: &'a Parts,
    /// Where its part of [`State::variables`] starts.
    first_variable: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl State<'_> {
    pub(crate) fn run_body<const T: bool>(
        &mut self,
        body: &Body,
        dot: Option<&Value>,
    ) -> Result<()> {
        let first_variable = self.variables.len();
        self.variables.push(Variable { id: 0, value: dot.cloned() });
        let scope = Scope { dot, source: &body.source, parts: &body.tree.parts, first_variable };
        let result = self.nodes::<T>(body.nodes, &scope);
        self.variables.truncate(first_variable);
        result.map(drop)
    }

    fn nodes<const T: bool>(&mut self, nodes: Ids<Node>, scope: &Scope) -> Result<Flow> {
        for node in &scope.parts.nodes[nodes] {
            let flow = match node {
                Node::Text(span) => self.text::<T>(*span, scope),
                Node::Action(pipeline) => self.action::<T>(pipeline, scope),
                Node::Choice { branches, otherwise, sets_dot } => {
                    self.choice::<T>(&scope.parts.branches[*branches], *otherwise, *sets_dot, scope)
                }
                Node::Range { each, otherwise } => {
                    self.range::<T>(&scope.parts.branches[*each], *otherwise, scope)
                }
                Node::Template(invocation) => self.invoke::<T>(invocation, scope),
                Node::Break => Ok(Flow::Break),
                Node::Continue => Ok(Flow::Continue),
            }?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn text<const T: bool>(&mut self, span: Span, scope: &Scope) -> Result<Flow> {
        let text = scope.source.get(span.range()).unwrap_or_default();
        self.emit::<T>(Event::Text { span, output: self.output.len() });
        self.write(text).map_err(|error| error.at(span, ""))?;
        Ok(Flow::Next)
    }

    #[inline]
    fn write(&mut self, text: &[u8]) -> Result<()> {
        self.budget.check_string(self.output.len() + text.len())?;
        self.output.extend_from_slice(text);
        self.budget.spend(1)
    }

    fn action<const T: bool>(&mut self, pipeline: &Pipeline, scope: &Scope) -> Result<Flow> {
        let span = pipeline.span;
        self.emit::<T>(Event::Reach(span));
        let value = self.pipeline::<T>(pipeline, scope)?;
        if pipeline.target.value.is_none() {
            let (value, start) = (value.as_ref(), self.output.len());
            self.print(value).map_err(|error| error.at(span, ""))?;
            self.emit::<T>(Event::Print { span, value, start, end: self.output.len() });
        } else {
            self.emit::<T>(Event::Discard);
        }
        Ok(Flow::Next)
    }

    fn print(&mut self, value: Option<&Value>) -> Result<()> {
        match value {
            None => self.write(b"<no value>"),
            Some(Value::String(text)) => self.write(text),
            Some(value) => {
                self.measure(value)?;
                fmt::write_pointee(&mut self.output, value);
                self.budget.check_string(self.output.len())
            }
        }
    }

    fn choice<const T: bool>(
        &mut self,
        branches: &[Branch],
        otherwise: Ids<Node>,
        sets_dot: bool,
        scope: &Scope,
    ) -> Result<Flow> {
        let in_scope = self.variables.len();
        let mut taken = None;
        self.emit::<T>(Event::Open);
        for branch in branches {
            let span = branch.pipeline.span;
            self.emit::<T>(Event::Reach(span));
            let value = self.pipeline::<T>(&branch.pipeline, scope)?.filter(Value::is_true);
            let is_taken = value.is_some();
            self.emit::<T>(Event::Test { span, is_taken, sets_dot: sets_dot && is_taken });
            if let Some(value) = value {
                taken = Some((branch, value));
                break;
            }
        }
        let flow = match &taken {
            Some((branch, value)) => {
                let dot = if sets_dot { Some(value) } else { scope.dot };
                self.nodes::<T>(branch.nodes, &Scope { dot, ..*scope })
            }
            None => self.otherwise::<T>(branches, otherwise, scope),
        }?;
        self.variables.truncate(in_scope);
        self.emit::<T>(Event::Close { output: self.output.len() });
        Ok(flow)
    }

    #[inline]
    fn otherwise<const T: bool>(
        &mut self,
        branches: &[Branch],
        nodes: Ids<Node>,
        scope: &Scope,
    ) -> Result<Flow> {
        if T && let Some(first) = branches.first() {
            self.emit::<T>(Event::Otherwise(first.pipeline.span));
        }
        self.nodes::<T>(nodes, scope)
    }

    #[inline(never)]
    fn range<const T: bool>(
        &mut self,
        each: &Branch,
        otherwise: Ids<Node>,
        scope: &Scope,
    ) -> Result<Flow> {
        let in_scope = self.variables.len();
        let Pipeline { span, target, .. } = each.pipeline;
        self.emit::<T>(Event::Open);
        self.emit::<T>(Event::Reach(span));
        let subject = self.pipeline::<T>(&each.pipeline, scope)?;
        self.emit::<T>(Event::Test { span, is_taken: false, sets_dot: false });
        let here = |error: Error| error.at(span, "");
        // A map's entries are copied, because the loop may change it.
        let copied = subject.as_ref().and_then(Value::as_map).map_or(0, Map::len);
        let pairs = pairs(subject.clone(), target.key.is_some()).map_err(here)?;
        self.budget.spend(copied).map_err(here)?;
        let (in_loop, mut has_run) = (self.variables.len(), false);
        for (key, element) in pairs {
            has_run = true;
            self.random.enter_element(&key, &element);
            self.bind::<T>(&each.pipeline, &subject, key, &element, scope).map_err(here)?;
            let flow = self.nodes::<T>(each.nodes, &Scope { dot: Some(&element), ..*scope })?;
            self.random.leave_element();
            self.variables.truncate(in_loop);
            if flow == Flow::Break {
                break;
            }
        }
        let flow = if has_run {
            Flow::Next
        } else {
            self.otherwise::<T>(slice::from_ref(each), otherwise, scope)?
        };
        self.variables.truncate(in_scope);
        self.emit::<T>(Event::Close { output: self.output.len() });
        // In Go, a `break` in the `else` of a range leaves only that range.
        Ok(if flow == Flow::Break { Flow::Next } else { flow })
    }

    /// Charges for an iteration, and sets the loop's variables.
    fn bind<const T: bool>(
        &mut self,
        range: &Pipeline,
        subject: &Maybe,
        key: Value,
        element: &Value,
        scope: &Scope,
    ) -> Result<()> {
        self.budget.spend(2)?;
        self.limit_trial()?;
        let key_variable = range.target.key.map(|id| self.variable(id, scope)).transpose()?;
        let element_variable = range.target.value.map(|id| self.variable(id, scope)).transpose()?;
        if let Some(subject) = subject {
            let (span, key) = (range.span, &key);
            self.emit::<T>(Event::Iteration { span, subject, key, key_variable, element_variable });
        }
        if let Some(at) = key_variable {
            self.variables[at].value = Some(key);
        }
        if let Some(at) = element_variable {
            self.variables[at].value = Some(element.clone());
        }
        Ok(())
    }

    #[inline(never)]
    fn invoke<const T: bool>(&mut self, invocation: &Invocation, scope: &Scope) -> Result<Flow> {
        let span = invocation.span;
        let here = |error: Error| {
            let label = if error.is_nested() { "called from here" } else { "" };
            error.at(span, label)
        };
        self.emit::<T>(Event::Reach(span));
        let name = scope.parts.string(invocation.name, scope.source);
        self.budget.spend(4 + name.len() / BYTES_PER_STEP).map_err(here)?;
        self.budget.check_stack().map_err(here)?;
        let template = self.template(&name).map_err(here)?;
        let dot = match invocation.dot {
            Some(dot) => self.pipeline::<T>(&scope.parts.pipelines[dot], scope)?,
            None => self.constant::<T>(span, None),
        };
        let start = self.output.len();
        self.random.offset = span.start;
        self.run(&template, dot.as_ref()).map_err(here)?;
        self.emit::<T>(Event::Invoked { span, start, end: self.output.len() });
        Ok(Flow::Next)
    }

    /// Returns the variable's index in [`State::variables`].
    #[inline]
    fn variable(&mut self, id: VariableId, scope: &Scope) -> Result<usize> {
        let visible = self.variables.get(scope.first_variable..).unwrap_or_default();
        let Some(at) = visible.iter().rposition(|variable| variable.id == id) else {
            return Err(Error::new("undefined variable").with_help("declare it first, with `:=`"));
        };
        // Each `:=` lengthens this scan, even if it redeclares a name.
        self.budget.spend((visible.len() - at) / 32)?;
        Ok(scope.first_variable + at)
    }
}

/// The keys and elements that `range` iterates over.
type Pairs = Box<dyn Iterator<Item = (Value, Value)>>;

fn pairs(subject: Maybe, wants_key: bool) -> Result<Pairs> {
    fn indexed(length: usize, at: impl Fn(usize) -> Value + 'static) -> Result<Pairs> {
        Ok(Box::new((0..length).map(move |index| (Value::Int(index as i64), at(index)))))
    }
    let (count, of_type): (i64, fn(i64) -> Value) = match subject {
        None => return indexed(0, |_| Value::Nil),
        Some(Value::List(list)) => return indexed(list.len(), move |at| list[at].clone()),
        Some(Value::Bytes(bytes)) => return indexed(bytes.len(), move |at| Value::Byte(bytes[at])),
        Some(Value::Map(map)) => {
            return Ok(Box::new(map.entries().into_iter().map(|(key, value)| (key.into(), value))));
        }
        Some(Value::Int(count)) => (count, Value::Int),
        Some(Value::Int64(count)) => (count, Value::Int64),
        Some(Value::Byte(count)) => (count.into(), |at| Value::Byte(at as u8)),
        Some(Value::Uint64(count)) => {
            (count.try_into().unwrap_or(i64::MAX), |at| Value::Uint64(at as u64))
        }
        Some(other) => return Err(explain::cannot_range(&other)),
    };
    if wants_key {
        let message = format!("can't use {count} to iterate over more than one variable");
        return Err(Error::new(message));
    }
    Ok(Box::new((0..count).map(move |at| (Value::Nil, of_type(at)))))
}
