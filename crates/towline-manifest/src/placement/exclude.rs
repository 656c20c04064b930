use std::str::FromStr;

use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result};

use super::{NODE_SELECTOR, NODE_TERMS};
use crate::Draft;
use crate::selector::{label_key, label_value};

/// `KEY=VALUE`, or `KEY` for any value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeLabel {
    pub(super) key: String,
    pub(super) value: Option<String>,
}

impl FromStr for NodeLabel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) =
            text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value)));
        Ok(Self { key: label_key(key)?, value: value.map(label_value).transpose()? })
    }
}

impl NodeLabel {
    /// What every other node meets.
    fn requirement(&self) -> Value {
        match &self.value {
            Some(value) => json!({"key": self.key, "operator": "NotIn", "values": [value]}),
            None => json!({"key": self.key, "operator": "DoesNotExist"}),
        }
    }

    fn is_excluded_by(&self, expression: &Value) -> bool {
        let values = expression["values"].as_array().map_or(&[][..], Vec::as_slice);
        let is_listed =
            self.value.as_ref().is_some_and(|value| values.iter().any(|listed| listed == value));
        expression["key"] == self.key
            && (expression["operator"] == "DoesNotExist"
                || expression["operator"] == "NotIn" && is_listed)
    }
}

/// Keeps the pods off the nodes with this label. Terms are alternatives, so each one gets the requirement.
pub fn exclude(draft: &mut Draft<'_>, label: &NodeLabel) -> Result<Option<Diagnostic>> {
    let terms = draft.list(&NODE_TERMS)?;
    if terms.is_empty() {
        terms.push(json!({"matchExpressions": [label.requirement()]}));
    }
    for term in terms.iter_mut().filter(|term| term.is_object()) {
        let mut expressions = term["matchExpressions"].as_array().cloned().unwrap_or_default();
        // An empty term matches no node; with the requirement it would match nearly all.
        let is_empty =
            expressions.is_empty() && term["matchFields"].as_array().is_none_or(Vec::is_empty);
        if !is_empty && !expressions.iter().any(|expression| label.is_excluded_by(expression)) {
            expressions.push(label.requirement());
            term["matchExpressions"] = expressions.into();
        }
    }
    let demanded = draft.object.at(&NODE_SELECTOR).and_then(|selector| selector.get(&label.key));
    let clash =
        demanded.filter(|node| label.value.is_none() || node.as_str() == label.value.as_deref());
    Ok(clash.map(|node| {
        Diagnostic::warning(format!("{} will run on no node", draft.object))
            .at(&node.place, "it runs only on nodes with the label that is now excluded")
            .with_help("to stop it for a while, use `towline pause`")
    }))
}
