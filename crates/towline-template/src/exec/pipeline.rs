//! Evaluates pipelines: commands, fields, and calls with Go's rules for arguments.

use super::{Maybe, Scope, Variable, explain};
use crate::limits::BYTES_PER_STEP;
use crate::parse::{Command, Constant, Operand, Pipeline, Span, Target, Term};
use crate::value::memory;
use crate::{
    Args, Error, Event, Function, List, ListType, Map, MapType, Param, Result, State, Str, Value,
};

/// An operand and its arguments.
pub(super) struct Call<'a> {
    pub(super) head: &'a Operand,
    pub(super) args: &'a [Operand],
    /// The command before the `|`, and its result.
    pub(super) piped: Option<(&'a Command, Maybe)>,
}

impl<'a> Call<'a> {
    fn bare(head: &'a Operand) -> Self {
        Self { head, args: &[], piped: None }
    }

    pub(super) fn span(&self) -> Span {
        self.head.span.to(self.args.last().unwrap_or(self.head).span)
    }

    fn count(&self) -> usize {
        self.args.len() + usize::from(self.piped.is_some())
    }
}

/// An operand, and the parameter that it is passed to.
pub(super) struct Argument<'a> {
    pub(super) function: &'a Function,
    pub(super) param: Param,
    pub(super) operand: &'a Operand,
    /// For a piped value, the last operand of the command that receives it.
    pub(super) piped_to: Option<&'a Operand>,
}

impl Scope<'_> {
    #[inline]
    fn value(&self, constant: Constant) -> Value {
        match constant {
            Constant::Nil => Value::Nil,
            Constant::Bool(flag) => Value::Bool(flag),
            Constant::Int(number) => Value::Int(number),
            Constant::Uint(number) => Value::Uint64(number),
            Constant::Float(number) => Value::Float(number),
            Constant::String(text) => self.parts.string(text, self.source).into(),
        }
    }
}

impl State<'_> {
    pub(super) fn pipeline<const T: bool>(
        &mut self,
        pipeline: &Pipeline,
        scope: &Scope,
    ) -> Result<Maybe> {
        let here = |error: Error| error.at(pipeline.span, "");
        self.budget.check_stack().map_err(here)?;
        // Long names and long field chains cost more.
        self.budget.spend(pipeline.span.range().len() / BYTES_PER_STEP).map_err(here)?;
        let mut piped = None;
        for command in &scope.parts.commands[pipeline.commands] {
            self.budget.spend(4 + command.args.len()).map_err(here)?;
            let call =
                Call { head: &command.head, args: &scope.parts.operands[command.args], piped };
            piped =
                Some((command, self.evaluate::<T>(&call, scope)?.filter(|value| !value.is_nil())));
        }
        let value = piped.and_then(|(_, value)| value);
        if pipeline.target.value.is_some() {
            self.store::<T>(pipeline.target, &value, scope).map_err(here)?;
        }
        Ok(value)
    }

    fn store<const T: bool>(&mut self, target: Target, value: &Maybe, scope: &Scope) -> Result<()> {
        for id in [target.key, target.value].into_iter().flatten() {
            let is_assignment = target.is_assignment;
            let variable =
                if is_assignment { self.variable(id, scope)? } else { self.variables.len() };
            self.emit::<T>(Event::Store { variable, is_assignment });
            match self.variables.get_mut(variable) {
                Some(variable) => variable.value.clone_from(value),
                None => self.variables.push(Variable { id, value: value.clone() }),
            }
        }
        Ok(())
    }

    fn evaluate<const T: bool>(&mut self, call: &Call, scope: &Scope) -> Result<Maybe> {
        let head = call.head;
        if !head.has_fields() {
            return self.term::<T>(call, scope);
        }
        let mut value = self.term::<T>(&Call::bare(head), scope)?;
        for (ref name, is_last) in head.fields(scope.source) {
            let Some(receiver) = &value else {
                self.emit::<T>(Event::Field { of: const { &Value::Nil }, name });
                if is_last && call.piped.is_some() {
                    self.emit::<T>(Event::Select { count: 2, chosen: 1 });
                }
                continue;
            };
            value = Some(match receiver {
                Value::Map(map) if map.of_type().methods.is_empty() && call.count() == 0 => {
                    self.emit::<T>(Event::Field { of: receiver, name });
                    map.lookup(name).unwrap_or_else(|| map.of_type().element.zero())
                }
                _ if is_last => self.member::<T>(receiver, name, call, scope)?,
                _ => self.member::<T>(receiver, name, &Call::bare(head), scope)?,
            });
        }
        Ok(value)
    }

    #[inline]
    fn term<const T: bool>(&mut self, call: &Call, scope: &Scope) -> Result<Maybe> {
        let here = |error: Error| error.at(call.head.span, "");
        match &call.head.term {
            Term::Function(function) => self.call::<T>(function, None, call, scope).map(Some),
            Term::Logic(stop_at) => self.logic::<T>(*stop_at, call, scope),
            _ if call.count() > 0 => Err(explain::not_a_function(call.head, scope)),
            Term::Dot => {
                self.emit::<T>(Event::Dot);
                Ok(scope.dot.cloned())
            }
            Term::Variable(id) => {
                let variable = self.variable(*id, scope).map_err(here)?;
                self.emit::<T>(Event::Load(variable));
                Ok(self.variables[variable].value.clone())
            }
            Term::Pipeline(pipeline) => {
                self.pipeline::<T>(&scope.parts.pipelines[*pipeline], scope)
            }
            Term::Constant(Constant::Nil) => Err(here(Error::new("nil is not a command"))),
            Term::Constant(Constant::Uint(_)) => Err(here(Error::new("number overflows int"))),
            Term::Constant(constant) => {
                Ok(self.constant::<T>(call.head.span, Some(scope.value(*constant))))
            }
        }
    }

    #[inline]
    pub(super) fn constant<const T: bool>(&mut self, span: Span, value: Maybe) -> Maybe {
        self.emit::<T>(Event::Constant(span));
        value
    }

    /// Evaluates a field, a map key or a method call.
    fn member<const T: bool>(
        &mut self,
        of: &Value,
        name: &Str,
        call: &Call,
        scope: &Scope,
    ) -> Result<Value> {
        let methods = match of {
            Value::Map(map) => map.of_type().methods,
            Value::List(list) => list.of_type().methods,
            Value::Object(object) => object.methods(),
            _ => &[],
        };
        if let Some(method) = methods.iter().find(|method| name == method.name) {
            return self.call::<T>(method, Some(of), call, scope);
        }
        let is_exported = name.first().is_some_and(u8::is_ascii_uppercase);
        let found = match of {
            Value::Map(map) => map.lookup(name).or_else(|| Some(map.of_type().element.zero())),
            Value::Object(object) if is_exported => {
                object.fields().into_iter().find_map(|(key, value)| (name == key).then_some(value))
            }
            _ => None,
        };
        self.emit::<T>(Event::Field { of, name });
        match found {
            Some(value) if call.count() == 0 => Ok(value),
            Some(_) => Err(explain::not_a_function(call.head, scope)),
            None => Err(self.no_member(of, name, call.head, scope)),
        }
    }

    fn logic<const T: bool>(&mut self, stop_at: bool, call: &Call, scope: &Scope) -> Result<Maybe> {
        if call.count() == 0 {
            let error = Error::new("wrong number of args: want at least 1 got 0");
            return Err(error.at(call.head.span, ""));
        }
        let (mut value, mut count) = (None, usize::from(call.piped.is_some()));
        for operand in call.args {
            count += 1;
            value = match operand.term {
                Term::Constant(Constant::Nil) => self.constant::<T>(operand.span, None),
                _ => self.evaluate::<T>(&Call::bare(operand), scope)?,
            };
            if value.as_ref().is_some_and(Value::is_true) == stop_at {
                self.emit::<T>(Event::Select { count, chosen: count - 1 });
                return Ok(value);
            }
        }
        let chosen = if call.piped.is_some() { 0 } else { count - 1 };
        self.emit::<T>(Event::Select { count, chosen });
        Ok(call.piped.as_ref().map_or(value, |(_, piped)| piped.clone()))
    }

    fn call<const T: bool>(
        &mut self,
        function: &Function,
        receiver: Option<&Value>,
        call: &Call,
        scope: &Scope,
    ) -> Result<Value> {
        function.check_count(call.count()).map_err(|error| error.at(call.head.span, ""))?;
        let mut values = self.spare_arguments.pop().unwrap_or_default();
        values.extend(receiver.cloned());
        for (position, operand) in call.args.iter().enumerate() {
            let param = function.param(position);
            let value = self.argument::<T>(operand, param, scope)?;
            let argument = Argument { function, param, operand, piped_to: None };
            values.push(self.check_argument(value, argument, scope)?);
        }
        if let Some((command, value)) = &call.piped {
            let (param, operand) = (function.param(call.args.len()), &command.head);
            let piped_to = call.args.last().or(Some(call.head));
            let argument = Argument { function, param, operand, piped_to };
            values.push(self.check_argument(value.clone(), argument, scope)?);
        }
        self.random.offset = call.head.span.start;
        let (args, is_piped) = (&values[..], call.piped.is_some());
        self.emit::<T>(Event::Call { function, args, is_piped });
        let result = self.apply(function, args);
        if let Ok(result) = &result {
            self.emit::<T>(Event::Return { function, args, result, span: call.span() });
        }
        values.clear();
        self.spare_arguments.push(values);
        result.map_err(|error| self.failed_call(error, function, call, scope))
    }

    #[inline]
    fn apply(&mut self, function: &Function, values: &[Value]) -> Result<Value> {
        let used_before = memory::used();
        let result = (function.body)(self, Args(values))?;
        self.budget.check_result(&result, used_before)?;
        Ok(result)
    }

    #[inline]
    fn argument<const T: bool>(
        &mut self,
        operand: &Operand,
        param: Param,
        scope: &Scope,
    ) -> Result<Maybe> {
        let Term::Constant(constant) = operand.term else {
            return self.evaluate::<T>(&Call::bare(operand), scope);
        };
        self.emit::<T>(Event::Constant(operand.span));
        // A numeric literal is untyped, and takes the type of the parameter.
        Ok(Some(match (param, constant) {
            (_, Constant::Nil) => return Ok(None),
            (Param::Int | Param::Uint32 | Param::Duration, Constant::Float(number))
                if (number as i64) as f64 == number =>
            {
                Value::Int(number as i64)
            }
            (Param::Float, Constant::Int(number)) => Value::Float(number as f64),
            (Param::Float, Constant::Uint(number)) => Value::Float(number as f64),
            (_, Constant::Uint(_)) => return self.evaluate::<T>(&Call::bare(operand), scope),
            _ => scope.value(constant),
        }))
    }

    /// Type-checks an argument, and charges for reading it.
    #[inline]
    fn check_argument(&mut self, value: Maybe, argument: Argument, scope: &Scope) -> Result<Value> {
        let Argument { function, param, operand, .. } = argument;
        let is_constant = matches!(operand.term, Term::Constant(_));
        let value = match (value, param) {
            (Some(value), _) if param.accepts(&value) => value,
            (None, Param::Any | Param::Tree) => Value::Nil,
            (None, Param::Map) => Map::nil(MapType::ANY).into(),
            (None, Param::List) => List::nil(ListType::ANY).into(),
            (Some(Value::Int(number @ 0..)), Param::Uint32) if is_constant => Value::Int64(number),
            (Some(Value::Int(number)), Param::Duration) if is_constant => Value::Int64(number),
            (value, _) => return Err(self.wrong_type(&value, argument, scope)),
        };
        let spent = match &value {
            Value::String(text) => self.budget.spend(1 + text.len() / function.bytes_per_step),
            Value::List(_) | Value::Map(_) | Value::Bytes(_) if param == Param::Tree => {
                self.budget.measure(&value, function.bytes_per_step)
            }
            // List functions convert each byte to an item.
            Value::Bytes(bytes) => self.budget.spend(bytes.len() / 4),
            _ => Ok(()),
        };
        spent.map(|()| value).map_err(|error| error.at(operand.span, ""))
    }
}
