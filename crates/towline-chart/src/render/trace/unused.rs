//! Finds the user's values that nothing read, and tells misspellings from features that are switched off.

use std::cell::OnceCell;
use std::rc::Rc;

use towline_diagnostic::{Place, nearest};
use towline_template::{Map, Str, Value};

use super::Trace;
use super::graph::{Id, Step, Usage};
use super::inputs::Part;
use super::mentions::{Chain, Mentions};
use crate::render::loaded::Loaded;
use crate::{PathSegment, ValuePath};

/// Classifying a value searches all templates, so only this many are reported.
const MAX_UNUSED: usize = 1000;

/// A value from the user's files or flags that nothing read.
#[derive(Clone, Debug)]
pub struct UnusedValue {
    /// The top-most key that the cause applies to.
    pub path: ValuePath,
    /// Where that key is written.
    pub place: Option<Place>,
    /// Why it was not read.
    pub cause: UnusedCause,
}

/// Why a value was not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnusedCause {
    /// The chart does not know the key, but knows a similar one.
    Misspelt {
        /// The path of the similar key.
        nearest: ValuePath,
    },
    /// The chart does not know the key or a similar one.
    Unknown,
    /// The chart knows the key, but did not read it with these values.
    SwitchedOff {
        /// The value that is false or empty, if one was found.
        switch: Option<ValuePath>,
    },
}

/// A path in the user's values, and what the chart and the render have there.
#[derive(Clone)]
struct Position<'a> {
    path: Vec<PathSegment>,
    /// The keys from the values of the chart that it belongs to.
    keys: Vec<Str>,
    /// Set if these are the values of a chart.
    chart: Option<&'a Loaded>,
    /// Its nodes in the graph. A global has one for each chart that inherits it.
    nodes: Vec<Id>,
    defaults: Vec<Value>,
    /// The keys below it that the chart knows, sorted. They are listed when a child is first unread.
    known: Rc<OnceCell<Vec<Str>>>,
}

struct Search<'a> {
    trace: &'a Trace,
    mentions: OnceCell<Mentions>,
    found: Vec<(Vec<PathSegment>, UnusedCause)>,
    classified: usize,
}

impl Trace {
    /// The values of the user's files and flags that nothing read. It is only meaningful if the render succeeded.
    pub fn unused_values(&self) -> Vec<UnusedValue> {
        let found = self.search(&self.values.to_map().into());
        let unused = |(path, cause): (Vec<_>, _)| UnusedValue {
            place: self.settings().given(&path),
            path: path.into(),
            cause,
        };
        found.into_iter().map(unused).collect()
    }

    /// Why nothing read the value at a path, whether or not it is set. `None` if something did.
    pub fn unread(&self, path: &[PathSegment]) -> Option<UnusedCause> {
        let keys = path
            .iter()
            .map_while(|step| if let PathSegment::Key(key) = step { Some(key) } else { None });
        let nest = |value: Value, key: &String| Map::from_iter([(key.as_str(), value)]).into();
        let values = keys.collect::<Vec<_>>().into_iter().rfold(true.into(), nest);
        self.search(&values).pop().map(|(_, cause)| cause)
    }

    fn search(&self, values: &Value) -> Vec<(Vec<PathSegment>, UnusedCause)> {
        let mut search =
            Search { trace: self, mentions: OnceCell::new(), found: Vec::new(), classified: 0 };
        let defaults = vec![self.root.defaults.map.clone().into()];
        let root = Position {
            path: Vec::new(),
            keys: Vec::new(),
            chart: Some(&self.root),
            nodes: vec![Id::VALUES],
            defaults,
            known: Rc::default(),
        };
        if self.is_complete() {
            search.children(values, &root);
        }
        search.found
    }
}

impl<'a> Search<'a> {
    fn usage(&self, at: &Position) -> Usage {
        at.nodes
            .iter()
            .map(|node| self.trace.record.graph.usage(*node))
            .max()
            .unwrap_or(Usage::Unread)
    }

    fn mentions(&self) -> &Mentions {
        let Trace { root, cache, record, .. } = self.trace;
        self.mentions.get_or_init(|| {
            let values = self.trace.settings().value(&[]).unwrap_or_default();
            Mentions::new(root, &values, &cache.0, record)
        })
    }

    /// Visits what is below a value, and returns how many keys or items there are.
    fn children(&mut self, value: &Value, at: &Position<'a>) -> usize {
        let children: Vec<_> = match value {
            _ if self.usage(at) == Usage::Whole => return 0,
            Value::Map(map) => {
                map.entries().into_iter().map(|(key, it)| (Step::Key(key), it)).collect()
            }
            Value::List(list) => {
                list.iter().cloned().enumerate().map(|(at, it)| (Step::Index(at), it)).collect()
            }
            _ => return 0,
        };
        children.iter().for_each(|(step, value)| self.visit(value, at, step));
        children.len()
    }

    fn visit(&mut self, value: &Value, parent: &Position<'a>, step: &Step) {
        let at = self.step(parent, step);
        if self.usage(&at) > Usage::Unread {
            self.children(value, &at);
            return;
        }
        // A null deletes a default, or pads a list. An anchor's value is used through its aliases.
        let is_deletion =
            value.is_nil() && (!at.defaults.is_empty() || matches!(step, Step::Index(_)));
        if is_deletion
            || self.classified >= MAX_UNUSED
            || self.trace.settings().has_anchor(&at.path)
        {
            return;
        }
        self.classified += 1;
        if let Step::Key(key) = step
            && let Some(cause) = self.unknown(key, &at, parent)
        {
            return self.found.push((at.path, cause));
        }
        let first = self.found.len();
        let (count, off) =
            (self.children(value, &at), UnusedCause::SwitchedOff { switch: self.switch(&at) });
        let below = &self.found[first..];
        let is_off = |(path, cause): &(Vec<_>, _)| {
            path.len() == at.path.len() + 1 && matches!(cause, UnusedCause::SwitchedOff { .. })
        };
        if below.len() == count && below.iter().all(is_off) {
            let has_switch = |cause: &&UnusedCause| {
                matches!(cause, UnusedCause::SwitchedOff { switch: Some(_) })
            };
            let cause = std::iter::once(&off)
                .chain(below.iter().map(|it| &it.1))
                .find(has_switch)
                .unwrap_or(&off)
                .clone();
            self.found.truncate(first);
            self.found.push((at.path, cause));
        }
    }

    fn step(&self, parent: &Position<'a>, step: &Step) -> Position<'a> {
        let record = &self.trace.record;
        let mut at = Position { chart: None, known: Rc::default(), ..parent.clone() };
        at.path.push(step.into());
        let Step::Key(key) = step else {
            at.nodes = at.nodes.iter().filter_map(|node| record.graph.child(*node, step)).collect();
            at.defaults = at
                .defaults
                .iter()
                .filter_map(Value::as_list)
                .flat_map(|list| list.to_vec())
                .collect();
            return at;
        };
        if let Some(chart) = parent.chart.filter(|_| key == "global") {
            let heirs = record.charts.iter().filter(|it| it.prefix.starts_with(&parent.path));
            at.nodes = heirs.map(|chart| chart.values).collect();
            add_subchart_defaults(chart, &mut at.defaults);
        }
        let child = |node: &Id| {
            if record.graph.usage(*node) == Usage::Whole {
                Some(*node)
            } else {
                record.graph.child(*node, step)
            }
        };
        at.nodes = at.nodes.iter().filter_map(child).collect();
        at.defaults = at.defaults.iter().filter_map(|it| it.as_map()?.lookup(key)).collect();
        at.keys.push(key.clone());
        if let Some((_, subchart)) =
            parent.chart.and_then(|chart| subcharts(chart).find(|it| *key == *it.0))
        {
            at.defaults.push(subchart.defaults.map.clone().into());
            (at.chart, at.keys) = (Some(subchart), Vec::new());
        }
        at
    }

    fn known_keys(&self, parent: &Position) -> Vec<Str> {
        let (graph, mentions) = (&self.trace.record.graph, self.mentions());
        let mut known: Vec<Str> =
            mentions.below(&parent.keys).map(|(key, _)| key.clone()).collect();
        known.extend(
            parent
                .defaults
                .iter()
                .filter_map(Value::as_map)
                .flat_map(|map| map.entries())
                .map(|it| it.0),
        );
        known.extend(parent.nodes.iter().flat_map(|node| graph.read_keys(*node)).cloned());
        known.extend(parent.chart.into_iter().flat_map(subcharts).map(|(name, _)| name.into()));
        known.extend(parent.chart.map(|_| "global".into()));
        known.sort_unstable();
        known.dedup();
        known
    }

    /// The cause, if the chart would not read this key with any values.
    fn unknown(&self, key: &Str, at: &Position, parent: &Position) -> Option<UnusedCause> {
        let (known, mentions) =
            (parent.known.get_or_init(|| self.known_keys(parent)), self.mentions());
        if known.binary_search(key).is_ok() {
            return None;
        }
        let (key_text, known) = (key.lossy(), known.iter().filter_map(Str::to_str));
        let misspelt = |key: &str| UnusedCause::Misspelt {
            nearest: [&parent.path[..], &[PathSegment::Key(key.into())]].concat().into(),
        };
        let typos =
            known.clone().filter_map(|known| Some((typo_distance(&key_text, known)?, known)));
        if let Some((_, similar)) = typos.min() {
            return Some(misspelt(similar));
        }
        // Code that did not run may pass the parent on whole, or read the key from a dot or a variable.
        let uses: Vec<&Chain> = mentions.ending_at(&parent.keys).collect();
        let is_passed_on = parent.chart.is_none()
            && (self.usage(parent) == Usage::Unread || uses.iter().any(|it| !it.has_run));
        let is_reachable = !uses.is_empty() || parent.chart.is_none() && parent.defaults.is_empty();
        if is_passed_on
            || is_reachable && mentions.starting_with(key).next().is_some()
            || at.chart.is_some()
        {
            return None;
        }
        Some(nearest(&key_text, known).map_or(UnusedCause::Unknown, misspelt))
    }

    /// The false or empty value that kept a value from being read.
    fn switch(&self, at: &Position) -> Option<ValuePath> {
        let (trace, path) = (self.trace, &at.path[..]);
        let is_off = |path: &[PathSegment]| {
            trace.settings().value(path).is_some_and(|value| !value.is_true())
        };
        let was_read = |path: &[PathSegment]| {
            let step = |segment: &PathSegment| match segment {
                PathSegment::Key(key) => Step::Key(key.as_str().into()),
                PathSegment::Index(index) => Step::Index(*index),
            };
            let node = path
                .iter()
                .try_fold(Id::VALUES, |node, it| trace.record.graph.child(node, &step(it)));
            node.is_some_and(|node| trace.record.graph.usage(node) > Usage::Unread)
        };
        let conventional = (0..=path.len()).flat_map(|length| {
            ["enabled", "create"]
                .map(|key| [&path[..length], &[PathSegment::Key(key.into())]].concat())
        });
        if let Some(switch) = conventional.into_iter().find(|it| is_off(it) && was_read(it)) {
            return Some(switch.into());
        }
        let (key, parent) = at.keys.split_last()?;
        let chains =
            self.mentions().below(parent).filter(|(named, chain)| *named == key && !chain.has_run);
        let mut tested = chains.flat_map(|(_, chain)| trace.values_of(chain.guard, Part::ALL));
        tested.find(|value| is_off(&value.read_as)).map(|value| value.path)
    }
}

/// Each subchart under each of its names, whether or not it is enabled.
fn subcharts(chart: &Loaded) -> impl Iterator<Item = (&str, &Loaded)> {
    chart.subcharts.iter().flat_map(|subchart| {
        let name = subchart.metadata.name.as_str();
        let declared =
            chart.metadata.dependencies.iter().flatten().filter(move |it| it.name == name);
        let undeclared = declared.clone().next().is_none().then_some(name);
        declared.map(|it| it.local_name()).chain(undeclared).map(move |name| (name, subchart))
    })
}

fn add_subchart_defaults(chart: &Loaded, defaults: &mut Vec<Value>) {
    for subchart in &chart.subcharts {
        defaults.push(subchart.defaults.map.clone().into());
        add_subchart_defaults(subchart, defaults);
    }
}

/// The number of edits between two keys, if that is no more than a slip of the fingers.
fn typo_distance(key: &str, known: &str) -> Option<usize> {
    let allowed = match known.len() {
        0..=2 => 0,
        3..=9 => 1,
        10..=256 => 2,
        _ => return None,
    };
    let distance = || strsim::osa_distance(&key.to_lowercase(), &known.to_lowercase());
    // An edit adds at most one character and removes at most one, which rules out most keys cheaply.
    let characters = |text: &str| {
        text.bytes().fold(0_u128, |set, byte| set | 1 << byte.to_ascii_lowercase().min(127))
    };
    let differences = (characters(key) ^ characters(known)).count_ones() as usize;
    let may_be_typo = key.len().abs_diff(known.len()) <= allowed && differences <= 2 * allowed;
    may_be_typo.then(distance).filter(|it| *it <= allowed)
}
