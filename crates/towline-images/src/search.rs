//! Finding, by evidence, the values that point a chart at a mirror.
//!
//! A value is set to a marker and the chart is rendered again. If nothing but images changed, the place of the marker
//! in them shows what the value must be, and one more render confirms it. A key's name only decides what is tried first.

use std::collections::BTreeSet;

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};

use crate::compare::Baseline;
use crate::relocation::{self, MAX_PATH_LENGTH, PLACEHOLDER, Setting};
use crate::{Prefix, Reference, Relocation, Skip};

const MAX_RENDERS: usize = 500;
const MARKER: &str = "marker.invalid/towline";

/// Renders the chart with these values over the user's, and gives its documents. The same values must give the same.
type Render<'a> = &'a dyn Fn(&Value) -> Result<Vec<String>>;

/// `values` are all that the chart sees, defaults included.
pub fn search(values: &Value, skips: &[Skip], render: Render<'_>) -> Result<Relocation> {
    // With a port and a path, so that what holds for it holds for any mirror.
    let prefix = Prefix { host: "mirror.invalid:5000".to_owned(), path: "path".to_owned() };
    let baseline = Baseline::new(render(&relocation::values(&[], &prefix))?);
    let goals = baseline.occurrences().zip(baseline.written()).map(|(found, original)| Goal {
        is_wanted: !skips.iter().any(|skip| skip.matches(&found.image)),
        image: found.image.clone().or_latest(),
        target: found.in_mirror(&prefix),
        original,
    });
    let goals = goals.collect();
    let mut search = Search { values, render, prefix, baseline, goals, renders: 0 };

    let leaves = leaves(values);
    let mut state = search.run(&leaves, true);
    if search.goals.iter().zip(&state.written).any(|(goal, written)| goal.is_astray(written)) {
        search.renders = 0;
        state = search.run(&leaves, false);
    }
    let unreached: BTreeSet<_> =
        search.open(&state).map(|(goal, _)| goal.image.to_string()).collect();
    state.settings.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Relocation { settings: state.settings, unreached: unreached.into_iter().collect() })
}

/// One place where an image is written.
struct Goal {
    image: Reference,
    original: String,
    target: String,
    is_wanted: bool,
}

impl Goal {
    /// Changed, but not to the mirror's copy.
    fn is_astray(&self, written: &str) -> bool {
        self.is_wanted && written != self.original && written != self.target
    }
}

#[derive(Clone)]
struct State {
    settings: Vec<Setting>,
    /// For each goal.
    written: Vec<String>,
}

struct Leaf<'a> {
    path: Vec<String>,
    text: &'a str,
}

struct Search<'a> {
    values: &'a Value,
    render: Render<'a>,
    prefix: Prefix,
    baseline: Baseline,
    goals: Vec<Goal>,
    renders: usize,
}

impl Search<'_> {
    /// With `may_stray`, a shared value may lead an image halfway, for another value to finish. That is how a common
    /// registry gets both `team/app` and `busybox`, which needs `library/`, to the mirror.
    fn run(&mut self, leaves: &[Leaf<'_>], may_stray: bool) -> State {
        let mut state = State { settings: Vec::new(), written: self.baseline.written() };
        let (filled, empty): (Vec<_>, Vec<_>) =
            leaves.iter().partition(|leaf| !leaf.text.is_empty());
        for leaf in [&filled, &filled, &empty, &filled].into_iter().flatten() {
            let is_set = state.settings.iter().any(|setting| setting.path == leaf.path);
            if !is_set && let Some(better) = self.attempt(&state, leaf, may_stray) {
                state = better;
            }
        }
        state
    }

    /// The goals that are not reached yet, with what is written for them.
    fn open<'s>(&'s self, state: &'s State) -> impl Iterator<Item = (&'s Goal, &'s String)> {
        let all = self.goals.iter().zip(&state.written);
        all.filter(|(goal, written)| goal.is_wanted && **written != goal.target)
    }

    fn attempt(&mut self, state: &State, leaf: &Leaf<'_>, may_stray: bool) -> Option<State> {
        let mirror = format!("{}/", self.prefix);
        let starts = |written: &&String| {
            written.strip_prefix(&mirror).unwrap_or(written).starts_with(leaf.text)
        };
        let fed = self.open(state).map(|(_, written)| written).find(starts)?;
        // A chart may cut the tag off a whole reference, so the marker keeps it.
        let last_part =
            leaf.text.rsplit('/').next().filter(|_| fed.ends_with(leaf.text)).unwrap_or_default();
        let marker =
            format!("{MARKER}{}", last_part.find([':', '@']).map_or("", |at| &last_part[at..]));

        let probed = self.trial(state, &leaf.path, &marker)?;
        let value = self.derive(state, &probed, &marker)?;
        let tried =
            self.trial(&probed, &leaf.path, &value.replace(&self.prefix.to_string(), PLACEHOLDER))?;
        let mut changes = self.goals.iter().zip(state.written.iter().zip(&tried.written));
        let does_harm = changes.any(|(goal, (before, after))| {
            before != after
                && (goal.is_wanted && *before == goal.target || !may_stray && goal.is_astray(after))
        });
        (!does_harm && self.open(&tried).count() < self.open(state).count()).then_some(tried)
    }

    /// What must stand in the marker's place. Where images disagree, the shortest is the part that they share.
    fn derive(&self, before: &State, probed: &State, marker: &str) -> Option<String> {
        let changed = self.goals.iter().zip(before.written.iter().zip(&probed.written));
        let changed = changed.filter(|(goal, (before, after))| goal.is_wanted && before != after);
        let wanted = changed.filter_map(|(goal, (_, after))| {
            let (head, tail) = after.split_once(marker)?;
            goal.target.strip_prefix(head)?.strip_suffix(tail)
        });
        wanted.min_by_key(|value| value.len()).map(str::to_owned)
    }

    /// The state with one value set, if the chart then renders and differs only in images.
    fn trial(&mut self, state: &State, path: &[String], image: &str) -> Option<State> {
        let mut settings = state.settings.clone();
        settings.retain(|setting| setting.path != path);
        settings.push(Setting { path: path.to_vec(), image: Some(image.to_owned()) });
        let refusal = match self.observe(&settings) {
            Ok(written) => return written.map(|written| State { settings, written }),
            Err(refusal) => refusal,
        };
        // Bitnami's charts refuse other images than their own, and name the value that allows them.
        switches_named(&refusal, self.values).into_iter().find_map(|path| {
            let settings = [&settings[..], &[Setting { path, image: None }]].concat();
            self.observe(&settings).ok()?.map(|written| State { settings, written })
        })
    }

    fn observe(&mut self, settings: &[Setting]) -> Result<Option<Vec<String>>> {
        if self.renders == MAX_RENDERS {
            return Ok(None);
        }
        self.renders += 1;
        Ok(self.baseline.written_in((self.render)(&relocation::values(settings, &self.prefix))?))
    }
}

/// The values that are off, and that a refusal names by their path.
fn switches_named(refusal: &Diagnostic, values: &Value) -> BTreeSet<Vec<String>> {
    let said = std::iter::once(refusal.message()).chain(refusal.notes().iter().map(String::as_str));
    let words =
        said.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)));
    let paths = words.map(|word| word.trim_matches('.').trim_start_matches("Values.").split('.'));
    let is_off = |path: &Vec<String>| path.iter().fold(values, |value, key| &value[key]) == false;
    paths.map(|path| path.map(str::to_owned).collect()).filter(is_off).collect()
}

/// The texts and nulls, likeliest first. None within a list: to set one would take all of the list, secrets included.
fn leaves(values: &Value) -> Vec<Leaf<'_>> {
    let (mut leaves, mut pending) = (Vec::new(), vec![(Vec::new(), values)]);
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::Object(map) if path.len() < MAX_PATH_LENGTH => pending.extend(
                map.iter()
                    .map(|(key, value)| ([&path[..], std::slice::from_ref(key)].concat(), value)),
            ),
            Value::String(text) => leaves.push(Leaf { path, text }),
            Value::Null => leaves.push(Leaf { path, text: "" }),
            _ => {}
        }
    }
    leaves.sort_by_cached_key(|leaf| {
        let name = leaf.path.join(".").to_lowercase();
        let hints =
            ["image", "registry", "repo"].iter().filter(|hint| name.contains(**hint)).count();
        (std::cmp::Reverse(hints), leaf.path.len(), name)
    });
    leaves
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Searches a chart of one template, in which `<key>` stands for a value.
    fn found(template: &str, defaults: &Value) -> (Value, Vec<String>) {
        let render = |overrides: &Value| {
            let value = |key: &String| overrides.get(key).unwrap_or(&defaults[key]);
            if defaults["allow"] == false
                && *value(&"allow".into()) == false
                && *overrides != json!({})
            {
                return Err(Diagnostic::error("other images need allow=true."));
            }
            let keys = defaults.as_object().unwrap().keys();
            let fill = |text: String, key| {
                text.replace(&format!("<{key}>"), value(key).as_str().unwrap_or(""))
            };
            Ok(vec![keys.fold(template.to_owned(), fill).replace("'/", "'")])
        };
        let relocation = search(defaults, &[], &render).unwrap();
        (relocation.values(&Prefix::parse("oci://m.io").unwrap()), relocation.unreached)
    }

    #[test]
    fn a_value_counts_by_what_it_feeds_and_not_by_its_name() {
        let template = "{containers: [{image: '<x>:1'}, {image: <whole>}], database: <repository>}";
        let values = json!({"x": "team/app", "whole": "redis:7", "repository": "team/app"});
        let expected = json!({"whole": "m.io/library/redis:7", "x": "m.io/team/app"});
        assert_eq!(found(template, &values), (expected, vec![]));
    }

    #[test]
    fn a_value_that_also_feeds_a_setting_is_left_alone_and_its_image_is_named() {
        let template = "{containers: [{image: '<name>:1'}], database: <name>}";
        let unreached = vec!["docker.io/team/app:1".to_owned()];
        assert_eq!(found(template, &json!({"name": "team/app"})), (json!({}), unreached));
    }

    #[test]
    fn an_empty_value_is_tried_too() {
        let values = json!({"from": "", "unused": null});
        assert_eq!(
            found("containers: [{image: '<from>/a/b:1'}]", &values).0,
            json!({"from": "m.io"})
        );
    }

    #[test]
    fn a_shared_registry_is_used_only_if_every_image_then_arrives() {
        let template = "containers: [{image: '<host>/team/app:1'}, {image: '<host>/<tool>:2'}]";
        let values = json!({"host": "docker.io", "tool": "busybox"});
        assert_eq!(
            found(template, &values),
            (json!({"host": "m.io", "tool": "library/busybox"}), vec![])
        );

        let (values, unreached) = found(&template.replace("<tool>", "busybox"), &values);
        assert_eq!((values, unreached.len()), (json!({}), 2));
    }

    #[test]
    fn a_switch_that_the_chart_asks_for_is_turned_on() {
        let values = json!({"allow": false, "debug": false, "host": "q.io"});
        assert_eq!(
            found("containers: [{image: '<host>/a:1'}]", &values).0,
            json!({"allow": true, "host": "m.io"})
        );
    }
}
