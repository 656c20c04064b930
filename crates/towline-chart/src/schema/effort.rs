//! Refuses a schema whose references would keep the validator busy for ever, or overflow its stack.

use std::collections::HashMap;

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};

/// How many subschemas may apply to one value, and through how many steps.
const MAX_APPLIED: usize = 10_000;
const MAX_STEPS: usize = 64;

/// The keywords that apply further schemas to the same value.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

pub(super) fn check(name: &str, root: &Value) -> Result<()> {
    let (mut meter, mut pending) = (Meter { root, known: HashMap::new() }, vec![root]);
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(entries) => pending.extend(entries.values()),
            _ => {}
        }
        if value.get("$ref").is_some() && meter.effort(value, 0).is_none() {
            return Err(Diagnostic::error(format!(
                "{name} applies more than the limit of {MAX_APPLIED} subschemas to one value, or {MAX_STEPS} in a row"
            ))
            .with_help("look for a `$ref` that leads back to itself"));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Effort {
    applied: usize,
    steps: usize,
}

struct Meter<'a> {
    root: &'a Value,
    /// By the target of a reference.
    known: HashMap<&'a str, Effort>,
}

impl<'a> Meter<'a> {
    /// None past a limit.
    fn effort(&mut self, schema: &'a Value, steps_before: usize) -> Option<Effort> {
        if steps_before > MAX_STEPS {
            return None;
        }
        let mut total = self.of_reference(schema, steps_before + 1)?;
        for applied in IN_PLACE.iter().filter_map(|keyword| schema.get(keyword)) {
            for inner in applied.as_array().map_or(std::slice::from_ref(applied), Vec::as_slice) {
                let effort = self.effort(inner, steps_before + 1)?;
                total = Effort {
                    applied: total.applied + effort.applied,
                    steps: total.steps.max(effort.steps),
                };
            }
        }
        let total = Effort { applied: total.applied + 1, steps: total.steps + 1 };
        (total.applied <= MAX_APPLIED && total.steps <= MAX_STEPS).then_some(total)
    }

    fn of_reference(&mut self, schema: &'a Value, steps_before: usize) -> Option<Effort> {
        let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        let Some((pointer, target)) =
            pointer.and_then(|pointer| Some((pointer, self.root.pointer(pointer)?)))
        else {
            return Some(Effort { applied: 0, steps: 0 });
        };
        let effort =
            self.known.get(pointer).copied().or_else(|| self.effort(target, steps_before))?;
        self.known.insert(pointer, effort);
        Some(effort)
    }
}
