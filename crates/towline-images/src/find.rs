//! Searches an object for images. YAML and JSON in its strings are searched by the same rules.

use std::ops::Range;

use towline_diagnostic::{DiagnosticId, Place, Source};
use towline_go::sort;
use towline_yaml::{Data, Entry, Node, PathSegment};

use crate::Reference;
use crate::hint::{self, normalized, words};
use crate::occurrence::{Doubt, Findings, Occurrence, Origin, Reason, decoded};
use crate::split::{self, Defaults, Split, field, is_container_field};
use crate::text::Text;

/// Fields that only record history.
const IGNORED_FIELDS: [&str; 2] =
    ["managedFields", "kubectl.kubernetes.io/last-applied-configuration"];
/// How deep files may be embedded in each other. With the YAML reader's depth limit, this bounds the recursion.
const MAX_EMBEDDING: usize = 3;
/// Aliases can expand embedded files, so the work on them is limited to a multiple of the object's size.
const MAX_EXPANSION: usize = 16;
const MIN_BUDGET_BYTES: usize = 1 << 20;

/// Finds the images in an object.
pub(crate) fn find(object: &Node) -> Findings {
    let budget = MIN_BUDGET_BYTES + MAX_EXPANSION * object.place.span().len();
    let mut finder = Finder { found: Findings::default(), path: Vec::new(), embedding: 0, budget };
    finder.document(object, "", false);
    finder.found
}

/// Searches an object, or one file that is embedded in it.
struct Finder {
    /// For an embedded file, the spans are positions in that file.
    found: Findings,
    path: Vec<PathSegment>,
    embedding: usize,
    /// How many more bytes of embedded files may be searched.
    budget: usize,
}

/// What is known about a value from its surroundings.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// The key, flag or variable that it belongs to.
    name: &'a str,
    origin: Origin,
    /// The map or list with the settings beside it.
    siblings: &'a Node,
    defaults: &'a Defaults<'a>,
    is_secret: bool,
    is_base64: bool,
}

impl Finder {
    fn document(&mut self, node: &Node, name: &str, is_secret: bool) {
        let (origin, defaults) = (Origin::Field, &Defaults::default());
        self.visit(
            node,
            Context { name, origin, siblings: node, defaults, is_secret, is_base64: false },
        );
    }

    fn visit(&mut self, node: &Node, context: Context<'_>) {
        if self.embedding > 0 {
            self.budget = self.budget.saturating_sub(1 + node.as_str().map_or(0, str::len));
            if self.budget == 0 {
                return;
            }
        }
        match (&node.data, node.as_str()) {
            (Data::List(..), _) => self.list(node, context),
            (Data::Map(..), _) => self.map(node, context),
            (_, Some(text)) => self.string(node, text, context),
            _ => {}
        }
    }

    fn list(&mut self, list: &Node, context: Context<'_>) {
        let mut flag = None;
        for (index, item) in list.items().iter().enumerate() {
            self.path.push(PathSegment::Index(index));
            self.visit(
                item,
                Context { name: flag.unwrap_or(context.name), siblings: list, ..context },
            );
            self.path.pop();
            flag = item.as_str().filter(|word| word.starts_with('-') && !word.contains(['=', ' ']));
        }
    }

    fn map(&mut self, map: &Node, context: Context<'_>) {
        let kind = field(map, "kind").unwrap_or_default();
        // Images in a CRD's schema are only examples.
        if kind == "CustomResourceDefinition" {
            return;
        }
        let defaults = &context.defaults.below(map, &self.path);
        let outer =
            Context { defaults, is_secret: context.is_secret || kind == "Secret", ..context };
        let before = self.found.occurrences.len();
        let taken = self.image_fields(map, outer);
        for entry in map.entries() {
            let key = entry.key.as_str();
            let is_status = key == "status"
                && (self.embedding == 0 && self.path.is_empty() || !kind.is_empty());
            if taken.contains(&key) || IGNORED_FIELDS.contains(&key) || is_status {
                continue;
            }
            let qualified;
            let mut inner = Context { name: key, siblings: map, ..outer };
            match key {
                "args" | "command" | "extraArgs" => inner.origin = Origin::Flag,
                "env" => inner.origin = Origin::Environment,
                "data" if kind == "Secret" => inner.is_base64 = true,
                "binaryData" if kind == "ConfigMap" => inner.is_base64 = true,
                "value" if let Some(name) = field(map, "name") => inner = Context { name, ..outer },
                _ if is_image_variant(outer.name, entry, map) => {
                    qualified = [outer.name, key].concat();
                    inner.name = &qualified;
                }
                _ => {}
            }
            let count = self.found.occurrences.len();
            self.path.push(PathSegment::Key(entry.key.clone()));
            // A script can be valid YAML, with its commands as keys.
            if self.embedding > 0 && key.contains(':') {
                let found =
                    Text { text: key, name: "", is_secret: inner.is_secret, tag_of: &|_, _| None }
                        .search();
                self.record(found, key, &entry.key_place, self.path.clone(), inner);
            }
            self.visit(&entry.value, inner);
            self.path.pop();
            let is_overridden = || map.entry(key).is_some_and(|last| !std::ptr::eq(last, entry));
            if self.embedding == 0 && self.found.occurrences.len() > count && is_overridden() {
                self.found.occurrences.truncate(count);
            }
        }
        // The images under this hub are built into the program.
        let hub = field(map, "hub").filter(|hub| hint::host(hub).is_some());
        if let Some(hub) =
            hub.filter(|_| self.found.occurrences.len() == before && outer.name != "global")
        {
            self.doubt(Reason::Ambiguous, hub, "hub", outer);
        }
    }

    /// Reads the fields of a map that together name an image or an artifact. Returns their keys.
    fn image_fields(&mut self, map: &Node, context: Context<'_>) -> Vec<&'static str> {
        // Argo CD writes an OCI repository without its scheme.
        if let Some((url, chart)) = field(map, "repoURL").zip(field(map, "chart"))
            && !url.contains("://")
        {
            self.doubt(Reason::Artifact, &format!("oci://{url}/{chart}"), "repoURL", context);
        }
        let Some(split) = Split::read(map, &self.path, context.name, context.defaults) else {
            return Vec::from_iter(self.container(map, context));
        };
        let Split { start, suffix, keys, is_image, has_unstable_tag } = split;
        let (whole, mut found) = ([start.text, &suffix].concat(), Findings::default());
        match Reference::image(&whole) {
            Ok(image) if is_image && image.version().is_some() => {
                found.occurrences.push(Occurrence::new(image, 0..start.text.len(), suffix));
                if has_unstable_tag {
                    found.doubt(Reason::NumericTag, &whole);
                }
            }
            Ok(image) if is_image && hint::host(&whole).is_some() => {
                found.add_untagged(image, 0..start.text.len(), suffix, &whole);
            }
            _ if whole.contains("://") => return Vec::new(),
            _ => found.doubt(Reason::Ambiguous, &whole),
        }
        self.record(found, start.text, &start.node.place, start.path, context);
        keys
    }

    /// Reads a field that can only be an image, so even a bare `busybox` counts. Returns its key.
    fn container(&mut self, map: &Node, mut context: Context<'_>) -> Option<&'static str> {
        let is_volume =
            context.name == "image" && self.path.contains(&PathSegment::Key("volumes".to_owned()));
        let key = if is_volume { "reference" } else { "image" };
        let text = field(map, key).filter(|_| is_volume || is_container_field(context.name))?;
        let mut found = Findings::default();
        match Reference::image(text) {
            Ok(_) if text == "auto" && field(map, "name") == Some("istio-proxy") => {
                found.doubt(Reason::Placeholder, text);
            }
            Ok(image) => {
                found.occurrences.push(Occurrence::new(image, 0..text.len(), String::new()))
            }
            Err(_) => found.doubt(Reason::Invalid, text),
        }
        context.origin = if is_volume { Origin::Field } else { Origin::Container };
        self.record(found, text, &map.get(key)?.place, self.path_to(key), context);
        Some(key)
    }

    fn string(&mut self, node: &Node, text: &str, context: Context<'_>) {
        let Some(text) = decoded(text, context.is_base64) else { return };
        let mut found = Findings::default();
        if !self.embedded(&text, context, &mut found) {
            let tag_of =
                &|name: &str, image: &str| split::sibling_tag(context.siblings, name, image);
            let plain =
                Text { text: &text, name: context.name, is_secret: context.is_secret, tag_of }
                    .search();
            found.occurrences = plain.occurrences;
            found.doubts.extend(plain.doubts);
        }
        if !found.occurrences.is_empty() || !found.doubts.is_empty() {
            self.record(found, &text, &node.place, self.path.clone(), context);
        }
    }

    /// Searches a string as YAML or JSON. Returns false if it has to be searched as text instead.
    fn embedded(&mut self, text: &str, context: Context<'_>, found: &mut Findings) -> bool {
        let has_structure = text.contains(": ") || text.contains(":\n") || text.contains("\":");
        if !has_structure || !["mage", "MAGE", "repo", "hub"].iter().any(|key| text.contains(key)) {
            return false;
        }
        let is_collection = |node: &Node| !matches!(node.data, Data::Scalar(_));
        let documents = match towline_yaml::parse(&Source::new("", text)) {
            Ok(documents) if documents.iter().all(is_collection) => Some(documents),
            Err(error) if error.id() == DiagnosticId::TooLarge => None,
            _ => return false,
        };
        if let Some(documents) = documents.filter(|_| self.embedding < MAX_EMBEDDING) {
            let embedding = self.embedding + 1;
            let mut inner = Self {
                found: Findings::default(),
                path: Vec::new(),
                embedding,
                budget: self.budget,
            };
            for document in &documents {
                inner.document(document, context.name, context.is_secret);
            }
            self.budget = inner.budget;
            if self.budget > 0 {
                *found = inner.found;
                sort::by_key(&mut found.occurrences, |it| it.span.as_ref().map(|span| span.start));
                return true;
            }
        }
        found.doubt(Reason::TooLarge, context.name);
        false
    }

    /// Adds what was found in the string `text`, which is written at `place`.
    fn record(
        &mut self,
        found: Findings,
        text: &str,
        place: &Place,
        path: Vec<PathSegment>,
        context: Context<'_>,
    ) {
        let Context { origin, is_base64, .. } = context;
        let mut locator = Locator { text, place, searched: 0, written: 0, last: None };
        for occurrence in found.occurrences {
            let mut span = occurrence.span;
            if self.embedding > 0 {
                span = span.filter(|_| !is_base64).and_then(|span| locator.locate(span));
            }
            let (path, place) = (path.clone(), place.span());
            self.found.occurrences.push(Occurrence {
                span,
                origin,
                path,
                place,
                is_base64,
                ..occurrence
            });
        }
        for mut doubt in found.doubts {
            // These two are about what is certainly an image.
            let is_image = matches!(doubt.reason, Reason::Untagged | Reason::NumericTag);
            doubt.text.take_if(|_| context.is_secret && !is_image);
            doubt.path.clone_from(&path);
            if self.found.doubts.last() != Some(&doubt) {
                self.found.doubts.push(doubt);
            }
        }
    }

    fn doubt(&mut self, reason: Reason, text: &str, key: &str, context: Context<'_>) {
        let text = (!context.is_secret).then(|| text.to_owned());
        self.found.doubts.push(Doubt { reason, text, path: self.path_to(key) });
    }

    fn path_to(&self, key: &str) -> Vec<PathSegment> {
        [&self.path[..], &[PathSegment::Key(key.to_owned())]].concat()
    }
}

/// Whether an entry inherits the name of its map, as `db` does in `images: {db: redis}`.
fn is_image_variant(name: &str, entry: &Entry, map: &Node) -> bool {
    let name = normalized(name);
    let is_label =
        entry.key == "name" && words("image newName repository").any(|key| map.get(key).is_some());
    let is_qualified = entry.value.as_str().is_some_and(|text| text.contains(['/', ':']));
    !is_label
        && !entry.key.contains(':')
        && (name.ends_with("images")
            || name.ends_with("image") && (is_qualified || entry.key == "name"))
}

/// Maps ascending spans of a string to the file that it is written in, where it may be quoted, escaped or indented.
struct Locator<'a> {
    text: &'a str,
    place: &'a Place,
    /// The end of the last span in the string, and in its written form.
    searched: usize,
    written: usize,
    /// The last result, since images that share a registry share its span.
    last: Option<Range<usize>>,
}

impl Locator<'_> {
    fn locate(&mut self, span: Range<usize>) -> Option<Range<usize>> {
        if span.start >= self.searched {
            let word = &self.text[span.clone()];
            let earlier = self.text[self.searched..span.start].matches(word).count();
            let written = self.place.text();
            let at = written[self.written..]
                .match_indices(word)
                .nth(earlier)
                .map(|(at, _)| self.written + at);
            (self.searched, self.written) =
                (span.end, at.map_or(written.len(), |at| at + word.len()));
            self.last =
                at.map(|at| self.place.span().start + at).map(|start| start..start + word.len());
        }
        self.last.clone()
    }
}
