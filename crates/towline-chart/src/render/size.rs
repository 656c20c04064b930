//! A bound on the defaults of a render. Aliases and imports can multiply those of a small archive without end.

use towline_diagnostic::{Diagnostic, Result};
use towline_template::{Map, Value};

/// How many values the defaults of all charts may hold, and how deep. Every later walk recurses that far.
const MAX_VALUES: usize = 2_000_000;
pub(super) const MAX_DEPTH: usize = 400;

/// What a chart counts for besides its values, which allows for 10,000 charts.
const VALUES_PER_CHART: usize = 200;

#[derive(Default)]
pub(super) struct Size(usize);

impl Size {
    /// Counts the defaults of one more chart. It also ends on a map that holds itself.
    pub(super) fn add(&mut self, chart: &str, defaults: &Map) -> Result<()> {
        self.0 += VALUES_PER_CHART;
        if self.fits(&defaults.clone().into(), 0) {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "with {chart}, the defaults pass the limit of {MAX_VALUES} values or {MAX_DEPTH} levels"
        ))
        .with_help("look for aliases or import-values that repeat a large subchart"))
    }

    fn fits(&mut self, value: &Value, depth: usize) -> bool {
        self.0 += 1;
        (depth <= MAX_DEPTH && self.0 <= MAX_VALUES)
            && match value {
                Value::Map(map) => map.borrow().values().all(|value| self.fits(value, depth + 1)),
                Value::List(list) => list.iter().all(|value| self.fits(value, depth + 1)),
                _ => true,
            }
    }
}
