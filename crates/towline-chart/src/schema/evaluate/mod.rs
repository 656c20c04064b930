//! Holds a value against subschemas, and keeps of all their faults the few that a user needs.

mod parts;

use std::collections::BTreeSet;

use serde_json::Value;

use super::json::{Types, type_of};
use super::rule::Rule;
use super::subschema::{Id, Reference, Subschema};
use super::{Step, Violation};

const MAX_STEPS: usize = 50_000_000;
const MAX_DEPTH: usize = 256;

/// The error says which limit was passed.
type Result<T = ()> = std::result::Result<T, String>;

pub(super) fn violations(subschemas: &[Subschema], values: &Value) -> Result<Vec<Violation>> {
    let mut evaluator = Evaluator {
        subschemas,
        tracks_parts: (subschemas.iter())
            .any(|schema| schema.unevaluated_properties.or(schema.unevaluated_items).is_some()),
        path: Vec::new(),
        scope: Vec::new(),
        steps: 0,
    };
    let mut sorted = BTreeSet::new();
    sorted.extend(evaluator.apply(0, values)?.faults.into_iter().map(|fault| fault.violation));
    Ok(sorted.into_iter().collect())
}

struct Evaluator<'a> {
    subschemas: &'a [Subschema],
    tracks_parts: bool,
    /// To the value at hand.
    path: Vec<Step>,
    /// The subschemas that are being applied, outermost first, each with its value.
    scope: Vec<(Id, *const Value)>,
    steps: usize,
}

/// What a subschema has found in one value.
struct Verdict {
    faults: Vec<Fault>,
    /// For each entry or item, whether a subschema has been applied to it. Empty unless parts are tracked.
    evaluated: Vec<bool>,
}

struct Fault {
    violation: Violation,
    /// If the value has the wrong type: the right ones.
    wanted: Option<Types>,
}

impl Verdict {
    fn is_valid(&self) -> bool {
        self.faults.is_empty()
    }

    fn absorb(&mut self, other: Self) {
        self.faults.extend(other.faults);
        self.evaluated.iter_mut().zip(other.evaluated).for_each(|(own, other)| *own |= other);
    }
}

impl Evaluator<'_> {
    fn spend(&mut self, steps: usize) -> Result {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(format!("takes more than the limit of {MAX_STEPS} steps"));
        }
        Ok(())
    }

    /// A fault of the value at hand, or of one of its keys.
    fn fault(&mut self, key: Option<&str>, cause: String) -> Result<Fault> {
        let mut path = self.path.clone();
        path.extend(key.map(|key| Step::Key(key.to_owned())));
        let bytes = |step: &Step| if let Step::Key(key) = step { 16 + key.len() } else { 16 };
        self.spend(cause.len() + path.iter().map(bytes).sum::<usize>())?;
        Ok(Fault { violation: Violation { path, cause, help: None }, wanted: None })
    }

    fn wrong_type(&mut self, wanted: Types, value: &Value) -> Result<Fault> {
        let fault = self.fault(None, format!("must be {wanted}, not {}", type_of(value)))?;
        Ok(Fault { wanted: Some(wanted), ..fault })
    }

    fn apply(&mut self, id: Id, value: &Value) -> Result<Verdict> {
        if self.scope.len() >= MAX_DEPTH {
            return Err(format!("passes the limit of {MAX_DEPTH} subschemas within each other"));
        }
        let parts = match value {
            Value::Array(items) if self.tracks_parts => items.len(),
            Value::Object(entries) if self.tracks_parts => entries.len(),
            _ => 0,
        };
        self.spend(4 + parts / 16)?;
        let schema = &self.subschemas[id];
        let mut verdict = Verdict { faults: Vec::new(), evaluated: vec![false; parts] };
        // With the wrong type, nothing else is worth saying.
        for rule in &schema.rules {
            if let Rule::Type(wanted) = rule
                && !wanted.allow(value)
            {
                verdict.faults.push(self.wrong_type(*wanted, value)?);
                return Ok(verdict);
            }
        }
        self.scope.push((id, value));
        self.rules(schema, value, &mut verdict)?;
        self.in_place(schema, value, &mut verdict)?;
        match value {
            Value::Array(items) => self.items(schema, items, &mut verdict)?,
            Value::Object(entries) => self.entries(schema, entries, &mut verdict)?,
            _ => {}
        }
        self.scope.pop();
        Ok(verdict)
    }

    fn rules(&mut self, schema: &Subschema, value: &Value, verdict: &mut Verdict) -> Result {
        for rule in &schema.rules {
            self.spend(rule.cost(value))?;
            if let Some(cause) = rule.cause(value) {
                verdict.faults.push(self.fault(None, cause)?);
            }
            if let (Rule::Required { keys, beside }, Value::Object(entries)) = (rule, value)
                && beside.as_ref().is_none_or(|key| entries.contains_key(key))
            {
                let reason = beside.as_ref().map_or(String::new(), |key| format!(" beside {key}"));
                for key in keys.iter().filter(|key| !entries.contains_key(*key)) {
                    verdict.faults.push(self.fault(Some(key), format!("is required{reason}"))?);
                }
            }
        }
        Ok(())
    }

    /// The subschemas that apply to the same value.
    fn in_place(&mut self, schema: &Subschema, value: &Value, verdict: &mut Verdict) -> Result {
        for reference in &schema.references {
            self.spend(self.scope.len() / 8)?;
            let target = self.target(reference);
            if self.scope.contains(&(target, value)) {
                let cause = "meets a `$ref` of the schema that leads back to itself";
                verdict.faults.push(self.fault(None, cause.into())?);
            } else {
                verdict.absorb(self.apply(target, value)?);
            }
        }
        self.spend(schema.dependents.len())?;
        let dependents = schema.dependents.iter().filter(|(key, _)| value.get(key).is_some());
        for id in schema.all_of.iter().chain(dependents.map(|(_, id)| id)) {
            verdict.absorb(self.apply(*id, value)?);
        }
        self.alternatives(&schema.any_of, false, value, verdict)?;
        self.alternatives(&schema.one_of, true, value, verdict)?;
        if let Some(not) = schema.not
            && self.apply(not, value)?.is_valid()
        {
            verdict.faults.push(self.fault(None, "is not allowed here".into())?);
        }
        if let Some(condition) = schema.condition {
            let test = self.apply(condition, value)?;
            let branch = if test.is_valid() { schema.then } else { schema.otherwise };
            if test.is_valid() {
                verdict.absorb(test);
            }
            if let Some(branch) = branch {
                verdict.absorb(self.apply(branch, value)?);
            }
        }
        Ok(())
    }

    fn target(&self, reference: &Reference) -> Id {
        let outermost = |name: &String| {
            let resources = self.scope.iter().map(|(id, _)| self.subschemas[*id].resource);
            resources.map(|id| &self.subschemas[id].dynamic_anchors).find_map(|all| all.get(name))
        };
        *reference.dynamic_anchor.as_ref().and_then(outermost).unwrap_or(&reference.target)
    }

    fn alternatives(
        &mut self,
        ids: &[Id],
        is_exclusive: bool,
        value: &Value,
        verdict: &mut Verdict,
    ) -> Result {
        let (mut fitting, mut failed) = (0, Vec::new());
        for id in ids {
            let alternative = self.apply(*id, value)?;
            if !alternative.is_valid() {
                failed.push(alternative);
                continue;
            }
            fitting += 1;
            verdict.absorb(alternative);
            if !is_exclusive && !self.tracks_parts {
                break;
            }
        }
        if fitting > 1 && is_exclusive {
            let cause = "fits more than one of the schema's alternatives";
            verdict.faults.push(self.fault(None, cause.into())?);
        } else if fitting == 0 && !failed.is_empty() {
            self.closest(failed, value, verdict)?;
        }
        Ok(())
    }

    /// Of alternatives that all fail, the user most likely meant one of the right type, and the one with fewest faults.
    fn closest(&mut self, failed: Vec<Verdict>, value: &Value, verdict: &mut Verdict) -> Result {
        let other_types = |alternative: &Verdict| match &alternative.faults[..] {
            [only] if only.violation.path.len() == self.path.len() => only.wanted,
            _ => None,
        };
        let wanted = failed.iter().filter_map(other_types).fold(Types::default(), Types::or);
        let of_right_type = failed.into_iter().filter(|it| other_types(it).is_none());
        match of_right_type.min_by_key(|alternative| alternative.faults.len()) {
            Some(closest) => verdict.absorb(closest),
            None => verdict.faults.push(self.wrong_type(wanted, value)?),
        }
        Ok(())
    }
}
