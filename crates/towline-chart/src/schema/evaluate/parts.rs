//! The subschemas that apply to the entries of a map and the items of a list.

use serde_json::{Map, Value};
use towline_diagnostic::nearest;
use towline_template::go::regex::cost_to_search;

use super::{Evaluator, Result, Verdict};
use crate::schema::Step;
use crate::schema::subschema::{Id, Subschema};

impl Verdict {
    fn mark(&mut self, part: usize) {
        self.evaluated.iter_mut().skip(part).take(1).for_each(|is_marked| *is_marked = true);
    }

    fn is_marked(&self, part: usize) -> bool {
        self.evaluated.get(part) == Some(&true)
    }
}

impl Evaluator<'_> {
    fn apply_below(&mut self, id: Id, step: Step, value: &Value) -> Result<Verdict> {
        self.path.push(step);
        let verdict = self.apply(id, value);
        self.path.pop();
        verdict
    }

    pub(super) fn entries(
        &mut self,
        schema: &Subschema,
        entries: &Map<String, Value>,
        verdict: &mut Verdict,
    ) -> Result {
        for (index, (key, value)) in entries.iter().enumerate() {
            self.spend(1 + key.len() / 16)?;
            let mut ids = Vec::from_iter(schema.properties.get(key).copied());
            for ((_, regex), id) in &schema.pattern_properties {
                self.spend(cost_to_search(regex, key.len()))?;
                ids.extend(regex.is_match(key).then_some(id));
            }
            let is_named = !ids.is_empty();
            let unevaluated = schema.unevaluated_properties.filter(|_| !verdict.is_marked(index));
            ids.extend(schema.other_properties.or(unevaluated).filter(|_| !is_named));
            for id in ids {
                verdict.mark(index);
                if is_named || !self.subschemas[id].allows_nothing() {
                    let below = self.apply_below(id, Step::Key(key.clone()), value)?;
                    verdict.faults.extend(below.faults);
                } else {
                    self.unknown_key(schema, key, verdict)?;
                }
            }
            if let Some(names) = schema.property_names
                && !self.apply(names, &key.as_str().into())?.is_valid()
            {
                verdict.faults.push(self.fault(Some(key), "is not allowed as a key".into())?);
            }
        }
        Ok(())
    }

    fn unknown_key(&mut self, schema: &Subschema, key: &str, verdict: &mut Verdict) -> Result {
        /// Guessing what was meant compares the key with every known one, which must not use up the steps.
        const GUESSES_UP_TO_STEP: usize = 1_000_000;
        let mut fault = self.fault(Some(key), "is not a known key".into())?;
        if self.steps < GUESSES_UP_TO_STEP {
            self.spend(schema.properties.len().saturating_mul(key.len().min(64)))?;
            let meant = nearest(key, schema.properties.keys().map(String::as_str));
            fault.violation.help = meant.map(|known| format!("did you mean `{known}`?"));
        }
        verdict.faults.push(fault);
        Ok(())
    }

    pub(super) fn items(
        &mut self,
        schema: &Subschema,
        items: &[Value],
        verdict: &mut Verdict,
    ) -> Result {
        self.spend(items.len())?;
        let mut contained = 0;
        for (index, item) in items.iter().enumerate() {
            if let Some(contains) = schema.contains
                && self.apply_below(contains, Step::Index(index), item)?.is_valid()
            {
                contained += 1;
                if schema.contains_evaluates {
                    verdict.mark(index);
                }
            }
            let unevaluated = schema.unevaluated_items.filter(|_| !verdict.is_marked(index));
            let id = schema.first_items.get(index).copied().or(schema.other_items).or(unevaluated);
            if let Some(id) = id {
                verdict.mark(index);
                verdict.faults.extend(self.apply_below(id, Step::Index(index), item)?.faults);
            }
        }
        let (least, most) = (schema.min_contains.unwrap_or(1), schema.max_contains);
        let wanted = match most {
            _ if schema.contains.is_none() => return Ok(()),
            _ if contained < least => format!("at least {least}"),
            Some(most) if contained > most => format!("at most {most}"),
            _ => return Ok(()),
        };
        let cause = format!("must hold {wanted} of what `contains` describes, not {contained}");
        verdict.faults.push(self.fault(None, cause)?);
        Ok(())
    }
}
