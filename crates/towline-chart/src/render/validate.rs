//! Holds the values of each chart against its schema, and finds the lines at fault.

use towline_diagnostic::{Diagnostic, Result};
use towline_template::{Map, Value};

use super::Tree;
use crate::values::json;
use crate::{Step, Values, Violation};

/// Finding a line means parsing the files again, and nobody reads a longer list.
const MAX_SHOWN: usize = 20;

pub(super) fn check(tree: &Tree<'_>, coalesced: &Map, given: &Values) -> Result<()> {
    let mut violations = Vec::new();
    collect(tree, coalesced, &[], &mut violations)?;
    let mut charts: Vec<&str> = violations.iter().map(|(chart, _)| *chart).collect();
    charts.dedup();
    if charts.is_empty() {
        return Ok(());
    }
    let mut error =
        Diagnostic::error(format!("the values do not fit the schema of {}", charts.join(" and ")));
    for (_, violation) in violations.iter().take(MAX_SHOWN) {
        let help = violation.help.as_ref().map_or(String::new(), |help| format!("; {help}"));
        let place = match given.place_of(&violation.path) {
            None if given.get(&violation.path).is_none() => {
                tree.chart.defaults.place_of(&violation.path)
            }
            place => place,
        };
        error = match place {
            Some(place) => error.at(&place, format!("{violation}{help}")),
            None => error.with_note(format!("{violation}{help}")),
        };
    }
    if violations.len() > MAX_SHOWN {
        error = error.with_note(format!("and {} more", violations.len() - MAX_SHOWN));
    }
    Err(error.with_help("change the values; --skip-schema-validation renders them as they are"))
}

fn collect<'a>(
    tree: &Tree<'a>,
    values: &Map,
    prefix: &[Step],
    violations: &mut Vec<(&'a str, Violation)>,
) -> Result<()> {
    if let Some(schema) = tree.chart.schema()? {
        let found = schema.validate(&json::from_value(&values.clone().into()));
        violations.extend(found.into_iter().map(|violation| {
            (tree.name, Violation { path: [prefix, &violation.path].concat(), ..violation })
        }));
    }
    for child in &tree.children {
        if let Some(Value::Map(values)) = values.get(child.name) {
            collect(
                child,
                &values,
                &[prefix, &[Step::Key(child.name.into())]].concat(),
                violations,
            )?;
        }
    }
    Ok(())
}
