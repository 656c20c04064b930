//! Whether two renders differ in nothing but images.

use std::collections::HashMap;

use serde_json::Value;
use towline_diagnostic::Source;
use towline_manifest::Manifests;

use crate::find::{Occurrence, Step, find};
use crate::text::is_reference_char;

/// The render that others are held against.
pub(crate) struct Baseline {
    documents: Vec<Document>,
}

struct Document {
    text: String,
    objects: Vec<(Value, Vec<Occurrence>)>,
    written: Vec<String>,
    /// Most documents of a trial were seen in the trial before.
    seen: HashMap<String, Option<Vec<String>>>,
}

impl Baseline {
    pub(crate) fn new(texts: Vec<String>) -> Self {
        Self { documents: texts.into_iter().map(Document::new).collect() }
    }

    pub(crate) fn occurrences(&self) -> impl Iterator<Item = &Occurrence> {
        self.documents.iter().flat_map(|document| &document.objects).flat_map(|(_, found)| found)
    }

    /// The text of each occurrence.
    pub(crate) fn written(&self) -> Vec<String> {
        self.documents.iter().flat_map(|document| document.written.clone()).collect()
    }

    /// What another render has in place of each occurrence; `None` if anything else differs.
    pub(crate) fn written_in(&mut self, texts: Vec<String>) -> Option<Vec<String>> {
        if texts.len() != self.documents.len() {
            return None;
        }
        let parts =
            self.documents.iter_mut().zip(texts).map(|(document, text)| document.written_in(text));
        Some(parts.collect::<Option<Vec<_>>>()?.concat())
    }
}

fn objects(text: &str) -> Vec<Value> {
    let manifests = Manifests::read(&Source::new("", text));
    manifests.objects.iter().map(|object| object.node().to_json()).collect()
}

impl Document {
    fn new(text: String) -> Self {
        let with_images = |object: Value| {
            let found = find(&object).occurrences;
            (object, found)
        };
        let objects: Vec<_> = objects(&text).into_iter().map(with_images).collect();
        let written = objects.iter().filter_map(|(object, found)| written(object, found, object));
        Self { written: written.flatten().collect(), text, objects, seen: HashMap::new() }
    }

    fn written_in(&mut self, text: String) -> Option<Vec<String>> {
        if text == self.text {
            return Some(self.written.clone());
        }
        if self.seen.len() > 4 {
            self.seen.clear();
        }
        let compare = |text: &String| {
            let others = Some(objects(text)).filter(|others| others.len() == self.objects.len())?;
            let parts = self
                .objects
                .iter()
                .zip(&others)
                .map(|((object, found), other)| written(object, found, other));
            Some(parts.collect::<Option<Vec<_>>>()?.concat())
        };
        self.seen.entry(text).or_insert_with_key(compare).clone()
    }
}

fn written(object: &Value, found: &[Occurrence], other: &Value) -> Option<Vec<String>> {
    let mut comparison =
        Comparison { found, written: vec![String::new(); found.len()], path: Vec::new() };
    comparison.agree(object, other).then_some(comparison.written)
}

struct Comparison<'a> {
    found: &'a [Occurrence],
    written: Vec<String>,
    path: Vec<Step>,
}

impl Comparison<'_> {
    fn agree(&mut self, old: &Value, new: &Value) -> bool {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                old.len() == new.len()
                    && old.iter().all(|(key, old)| {
                        new.get(key)
                            .is_some_and(|new| self.agree_below(Step::Key(key.clone()), old, new))
                    })
            }
            (Value::Array(old), Value::Array(new)) => {
                let mut pairs = old.iter().zip(new).enumerate();
                old.len() == new.len()
                    && pairs.all(|(at, (old, new))| self.agree_below(Step::Index(at), old, new))
            }
            (Value::String(old), Value::String(new)) => {
                self.around_images(old, new).is_some() || self.are_checksums(old, new)
            }
            _ => old == new,
        }
    }

    fn agree_below(&mut self, step: Step, old: &Value, new: &Value) -> bool {
        self.path.push(step);
        let agree = self.agree(old, new);
        self.path.pop();
        agree
    }

    /// Notes what stands in place of each image, if the text around them is the same.
    fn around_images(&mut self, old: &str, mut new: &str) -> Option<()> {
        let mut end = 0;
        for (found, written) in self.found.iter().zip(&mut self.written) {
            if found.path == self.path {
                new = new.strip_prefix(old.get(end..found.span.start)?)?;
                let is_whole = found.span == (0..old.len());
                let length = new.find(|c| !is_whole && !is_reference_char(c)).unwrap_or(new.len());
                new[..length].clone_into(written);
                (new, end) = (&new[length..], found.span.end);
            }
        }
        (old.get(end..)? == new).then_some(())
    }

    /// Charts restart pods by annotating them with the hash of a ConfigMap, which may hold an image.
    fn are_checksums(&self, old: &str, new: &str) -> bool {
        let is_hash =
            |text: &str| text.len() >= 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        matches!(&self.path[..], [.., Step::Key(map), _] if map == "annotations")
            && is_hash(old)
            && is_hash(new)
    }
}
