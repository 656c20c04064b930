//! Builds evaluation errors, and finds the missing value that caused them. Not on the hot path.

use towline_diagnostic::nearest;

use super::pipeline::{Argument, Call};
use super::{Maybe, Scope};
use crate::parse::{Operand, Span, Term};
use crate::{Error, Function, Map, Param, State, Str, Value};

/// The first key in a field chain that has no value.
struct MissingKey {
    parent_map: Map,
    /// Its path from the top-level dot, which only a tracer knows.
    parent_path: Option<String>,
    key: Str,
    /// The chain up to that key.
    span: Span,
    /// Set if the chain starts at a key that only the top-level dot has, such as `.Values`.
    wrong_dot: Option<WrongDot>,
}

#[derive(Clone, Copy)]
enum WrongDot {
    /// By `range` or `with`, so `$` has the key.
    Changed,
    /// By the caller of `include`, `template` or `tpl`.
    Passed,
}

impl State<'_> {
    #[cold]
    pub(super) fn no_member(
        &mut self,
        of: &Value,
        name: &Str,
        operand: &Operand,
        scope: &Scope,
    ) -> Error {
        if of.is_nil() {
            let chain = source_text(operand.span, scope);
            let error = Error::new(format!("nil pointer evaluating `{chain}`"))
                .in_go(Some(operand.span), format!("nil pointer evaluating interface {{}}.{name}"))
                .with_help("set the value, or guard this with `if`, `with` or `dig`");
            return self.point_at_missing_key(error, operand, scope).at(operand.span, "");
        }
        let error = Error::new(format!("can't evaluate field {name} in type {}", of.type_name()))
            .at(operand.span, format!("`.{name}` is accessed on {}", describe(of)));
        // To Go, whatever comes out of a map is an interface.
        let is_from_map = operand.field_names(scope.source).first() != Some(name);
        let in_go = format!("can't evaluate field {name} in type interface {{}}");
        let error = if is_from_map { error.in_go(None, in_go) } else { error };
        if let Value::Object(object) = of {
            let fields = object.fields().into_iter().map(|(field, _)| field);
            let known = fields.chain(object.methods().iter().map(|method| method.name));
            let exported = known.filter(|known| known.starts_with(char::is_uppercase));
            if let Some(known) = nearest(&name.lossy(), exported) {
                return error.with_help(format!("did you mean `.{known}`?"));
            }
        }
        if matches!(operand.term, Term::Dot)
            && operand.field_names(scope.source).first() == Some(name)
        {
            let help = "`range` and `with` change the dot; use `$` for the template's original dot";
            return error.with_help(format!("{help}, as in `$.{name}`"));
        }
        error
    }

    #[cold]
    pub(super) fn wrong_type(&mut self, value: &Maybe, argument: Argument, scope: &Scope) -> Error {
        let Argument { function, param, operand, piped_to } = argument;
        let value = value.as_ref().unwrap_or(&Value::Nil);
        let got = if value.is_nil() { "nil" } else { value.type_name() };
        let (name, expected) = (function.name, param.type_name());
        let error =
            Error::new(format!("wrong type for value of {name}; expected {expected}; got {got}"));
        let in_go = match (value, piped_to) {
            (Value::Nil, Some(_)) => format!("invalid value; expected {expected}"),
            _ => {
                let got = if value.is_nil() { "interface {}" } else { got };
                format!("wrong type for value; expected {expected}; got {got}")
            }
        };
        let error = error.in_go(Some(piped_to.unwrap_or(operand).span), in_go);
        let help = match (param, value) {
            (Param::Map, Value::Nil) => "set the value, or pipe it through `default dict`",
            (_, Value::Nil) => "set the value, or pipe it through `default`",
            (Param::String, _) => "convert it with `toString`",
            (Param::Int, _) => "convert it with `int`",
            (Param::Float, _) => "convert it with `float64`",
            _ => "check the argument order: a piped value is passed last",
        };
        let label = format!("this is {}", describe(value));
        self.point_at_missing_key(error.with_help(help), operand, scope).at(operand.span, label)
    }

    #[cold]
    pub(super) fn failed_call(
        &mut self,
        error: Error,
        function: &Function,
        call: &Call,
        scope: &Scope,
    ) -> Error {
        let span = call.span();
        if error.is_nested() {
            return error.at(span, "called from here");
        }
        let piped = call.piped.as_ref().map(|(command, _)| *command).filter(|c| c.args.is_empty());
        let mut operands = call.args.iter().chain(piped.map(|command| &command.head));
        let or_empty = error.is_raised();
        let missing = operands.find_map(|operand| self.find_missing_key(operand, scope, or_empty));
        let error = error.calling(function.name);
        match missing.filter(|_| !error.is_limit()) {
            Some(missing) => missing.explain(error, span, scope),
            None => error.at(span, ""),
        }
    }

    fn point_at_missing_key(&mut self, error: Error, operand: &Operand, scope: &Scope) -> Error {
        match self.find_missing_key(operand, scope, false) {
            Some(missing) => missing.explain(error, missing.span, scope),
            None => error,
        }
    }

    /// Re-evaluates the operand through map keys only, so that no function runs twice.
    fn find_missing_key(
        &mut self,
        operand: &Operand,
        scope: &Scope,
        or_empty: bool,
    ) -> Option<MissingKey> {
        let variable = match &operand.term {
            Term::Dot => None,
            Term::Variable(id) => Some(self.variable(*id, scope).ok()?),
            _ => return None,
        };
        let start = variable.map_or(scope.dot, |at| self.variables[at].value.as_ref())?.clone();
        let mut value = start.clone();
        let length = |field: &Str| field.len() as u32 + 1;
        let fields = operand.field_names(scope.source);
        let mut end = operand.span.end - fields.iter().map(length).sum::<u32>();
        for (position, key) in fields.iter().enumerate() {
            let parent_map = value.as_map()?.clone();
            if parent_map.of_type().methods.iter().any(|method| key == method.name) {
                return None;
            }
            end += length(key);
            value = parent_map.lookup(key).unwrap_or_default();
            if value.is_nil() || or_empty && value.as_string().is_some_and(|text| text.is_empty()) {
                let span = Span { start: operand.span.start, end };
                let is_absent = position == 0 && parent_map.lookup(key).is_none();
                let wrong_dot = self.wrong_dot(key, operand, scope).filter(|_| is_absent);
                let parent_path = (self.tracing.as_mut())
                    .and_then(|it| it.tracer.path(variable, &start, &fields[..position]));
                return Some(MissingKey {
                    parent_map,
                    parent_path,
                    key: key.clone(),
                    span,
                    wrong_dot,
                });
            }
        }
        None
    }

    /// Why an operand that starts at `.` or `$` would lack a key that the top-level dot has.
    fn wrong_dot(&self, key: &Str, operand: &Operand, scope: &Scope) -> Option<WrongDot> {
        let has_key = |value: &Value| value.as_map().is_some_and(|map| map.lookup(key).is_some());
        let dollar = self.variables.get(scope.first_variable)?;
        let starts_at_dot = match operand.term {
            Term::Variable(id) => id == dollar.id,
            _ => true,
        };
        let is_changed = dollar.value.as_ref().is_some_and(has_key);
        let cause = if is_changed { WrongDot::Changed } else { WrongDot::Passed };
        (starts_at_dot && has_key(&self.root)).then_some(cause)
    }
}

impl MissingKey {
    /// Labels `span` with the key's path, and notes a similar key.
    fn explain(&self, error: Error, span: Span, scope: &Scope) -> Error {
        let parent = self.parent_path.as_ref();
        if let Some(cause) = self.wrong_dot {
            let key = &self.key;
            let dot = parent.map_or("a dict".to_owned(), |path| format!("`{path}`"));
            let error = error.at(span, format!("the dot is {dot} here, which has no `{key}`"));
            return error.with_help(match cause {
                WrongDot::Changed => format!("`range` and `with` change the dot; write `$.{key}`"),
                WrongDot::Passed => format!(
                    "the dot is the argument of `include`, `template` or `tpl`; pass one that has `{key}`, such as `$`"
                ),
            });
        }
        let path = match parent {
            Some(path) => format!("{path}.{}", self.key),
            None => source_text(self.span, scope),
        };
        let (state, similar) = match self.parent_map.lookup(&self.key) {
            Some(Value::Nil) => ("null", None),
            Some(_) => ("empty", None),
            None => {
                let entries = self.parent_map.borrow();
                let similar = nearest(&self.key.lossy(), entries.keys().filter_map(Str::to_str));
                ("not set", similar.map(|key| format!("a similar key exists: `{key}`")))
            }
        };
        similar.into_iter().fold(error.at(span, format!("`{path}` is {state}")), Error::with_note)
    }
}

#[cold]
pub(super) fn not_a_function(operand: &Operand, scope: &Scope) -> Error {
    let text = source_text(operand.span, scope);
    Error::new(format!("can't give argument to non-function `{text}`"))
        .at(operand.span, "")
        .with_help("a function comes before its arguments, or after `|`")
}

#[cold]
pub(super) fn cannot_range(subject: &Value) -> Error {
    let error = Error::new(format!("range can't iterate over {}", describe(subject)));
    match subject {
        Value::Float(_) => error.with_help("to loop that many times, convert it with `int`"),
        _ => error.with_help("`range` accepts a list, a dict or an integer"),
    }
}

/// Describes a value for a message. Strings are not shown, because they may be passwords.
fn describe(value: &Value) -> String {
    match value {
        Value::Nil => "nil".to_owned(),
        Value::String(_) => "a string".to_owned(),
        Value::List(_) => "a list".to_owned(),
        Value::Map(_) => "a dict".to_owned(),
        Value::Bytes(_) | Value::Object(_) => format!("a {}", value.type_name()),
        scalar => format!("the {} {scalar}", scalar.type_name()),
    }
}

fn source_text(span: Span, scope: &Scope) -> String {
    String::from_utf8_lossy(scope.source.get(span.range()).unwrap_or_default()).into_owned()
}
