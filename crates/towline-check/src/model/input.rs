//! The objects of the input, with those that ConfigMaps and Secrets hold as text.

use std::borrow::Cow;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use towline_diagnostic::{Diagnostic, Place, Source};
use towline_manifest::{Manifests, Object};
use towline_yaml::{Entry, Node};

use super::is_placeholder;
use super::nearby::{Position, Site};

const EGRESS_MARKS: [&str; 2] = ["egressSelections", "EgressSelectorConfiguration"];
const MANIFEST_MARKS: [&str; 3] = ["proxy-agent", "proxy-server", "konnectivity-server"];

pub(crate) struct Input {
    pub(crate) items: Vec<Item>,
    pub(crate) errors: Vec<Diagnostic>,
    /// The value that each embedded text came from, by the address of that text.
    holders: HashMap<*const u8, (Source, Place)>,
}

pub(crate) struct Item {
    pub(crate) object: Object,
    pub(super) site: Site,
    /// The index of the ConfigMap or Secret that holds it, and the key.
    pub(super) holder: Option<(usize, String)>,
}

impl Item {
    pub(super) fn position(&self) -> Position<'_> {
        Position {
            site: &self.site,
            namespace: self.object.namespace().filter(|it| !is_placeholder(it)),
        }
    }

    pub(crate) fn is_embedded(&self) -> bool {
        self.holder.is_some()
    }

    /// Its kind. Operators' fixtures leave that out, so then its shape tells.
    pub(crate) fn kind(&self) -> &str {
        match self.object.kind() {
            "" if self.object.at(&["spec", "ports"]).is_some() => "Service",
            "" if self.object.at(&["data"]).is_some() => "ConfigMap",
            kind => kind,
        }
    }

    /// The keys of a ConfigMap or a Secret, each with its text unless that is binary.
    pub(super) fn data(&self) -> impl Iterator<Item = (&Entry, Option<Cow<'_, str>>)> {
        let fields: &[(&str, bool)] = match self.kind() {
            "ConfigMap" => &[("data", false), ("binaryData", true)],
            "Secret" => &[("stringData", false), ("data", true)],
            _ => &[],
        };
        fields.iter().flat_map(|(field, is_encoded)| {
            let entries = self.object.at(&[field]).map_or(&[][..], Node::entries);
            entries
                .iter()
                .map(|entry| (entry, entry.value.as_str().and_then(|it| read(it, *is_encoded))))
        })
    }
}

fn read(text: &str, is_encoded: bool) -> Option<Cow<'_, str>> {
    if !is_encoded {
        return Some(text.into());
    }
    let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], "")).ok()?;
    String::from_utf8(bytes).ok().map(Cow::Owned)
}

impl Input {
    pub(crate) fn new(files: &[Manifests]) -> Self {
        let mut input = Self { items: Vec::new(), errors: Vec::new(), holders: HashMap::new() };
        for file in files {
            let site = Site::of(file.source.name());
            input.errors.extend_from_slice(&file.errors);
            let item =
                |object: &Object| Item { object: object.clone(), site: site.clone(), holder: None };
            input.items.extend(file.objects.iter().map(item));
        }
        (0..input.items.len()).for_each(|holder| input.add_embedded(holder));
        input
    }

    fn add_embedded(&mut self, holder: usize) {
        let item = &self.items[holder];
        let mut embedded = Vec::new();
        for (entry, text) in item.data() {
            let Some(text) = text else { continue };
            let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
            if !(has(&EGRESS_MARKS) || has(&MANIFEST_MARKS) && has(&["kind"])) {
                continue;
            }
            let place = &entry.value.place;
            let read = Manifests::read(&Source::new(place.source().name(), &*text));
            // A script or a template may well name these words, and is no YAML.
            if has(&EGRESS_MARKS) && !has(&["#!", "<<", "{{"]) {
                self.errors.extend(read.errors);
            }
            self.holders.insert(read.source.text().as_ptr(), (read.source, place.clone()));
            embedded.extend(read.objects.into_iter().map(|object| Item {
                object,
                site: item.site.clone(),
                holder: Some((holder, entry.key.clone())),
            }));
        }
        self.items.append(&mut embedded);
    }

    /// Where a place is in the user's file: its own line in a literal block, else the value that holds it.
    pub(crate) fn in_file(&self, place: &Place) -> Place {
        match self.holders.get(&place.source().text().as_ptr()) {
            Some((_, holder)) => in_block(place, holder).unwrap_or_else(|| holder.clone()),
            None => place.clone(),
        }
    }
}

fn in_block(place: &Place, block: &Place) -> Option<Place> {
    let (inner, outer) = (place.source(), block.source());
    let line = inner.line_span(place.line());
    let written = inner.text().get(line.clone())?;
    // A block's place starts at its `|` or at its first line.
    [block.line() + place.line() - 1, block.line() + place.line()].into_iter().find_map(|number| {
        let span = outer.line_span(number);
        let indent = outer.text().get(span.clone())?.strip_suffix(written)?;
        let start = span.start + indent.len() + place.span().start.checked_sub(line.start)?;
        let is_block_line = indent.trim().is_empty() && start <= block.span().end;
        is_block_line.then(|| outer.place(start..span.end.min(start + place.span().len())))
    })
}
