//! The kinds `Placement` and `Relocation`.

use std::slice;

use towline_diagnostic::Result;
use towline_yaml::Node;

use super::resource_list::{Items, Outcome, ResourceList, objects_in};
use super::spec::{Spec, choice};
use crate::filter::{Convert, Exclude, Filter, Filtered, Pause, Resume};
use crate::images::Relocate;

pub(super) fn place(list: &ResourceList, config: &Node) -> Result<Outcome> {
    const OWN: &[&str] = &["action"];
    const ACTIONS: [&str; 4] = ["pause", "resume", "exclude", "convert"];
    let spec = Spec::of(config)?;
    let missing = || spec.missing("action").with_help(format!("use one of {}", ACTIONS.join(", ")));
    match choice(spec.get("action").ok_or_else(missing)?, "spec.action", &ACTIONS)? {
        "pause" => apply(list, &spec.flags::<Pause>(OWN)?),
        "resume" => apply(list, &spec.flags::<Resume>(OWN)?),
        "exclude" => apply(list, &spec.flags::<Exclude>(OWN)?),
        _ => apply(list, &spec.flags::<Convert>(OWN)?),
    }
}

pub(super) fn relocate(list: &ResourceList, config: &Node) -> Result<Outcome> {
    apply(list, &Spec::of(config)?.flags::<Relocate>(&[])?)
}

fn apply(list: &ResourceList, filter: &dyn Filter) -> Result<Outcome> {
    outcome_of(filter.apply(slice::from_ref(&list.manifests))?)
}

/// A policy, which the command prints in place of the manifests, is added to the items.
pub(super) fn outcome_of(filtered: Filtered) -> Result<Outcome> {
    let items = match filtered.instead {
        Some(policy) => Items::Generated(objects_in("the policy", policy)?),
        None => filtered.texts.into_iter().next().map_or(Items::Unchanged, Items::Edited),
    };
    Ok(Outcome { diagnostics: filtered.diagnostics, ..Outcome::of(items) })
}
