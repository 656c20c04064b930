//! Checks that two renders differ only in their images.

use std::collections::HashMap;

use serde_json::Value;
use towline_diagnostic::Source;
use towline_manifest::{Manifests, Object};
use towline_yaml::PathSegment;

use crate::find::find;
use crate::occurrence::{Occurrence, decoded};
use crate::text::is_reference_char;

const MIN_HASH_LENGTH: usize = 16;

/// The original render, which trial renders are compared with.
pub(crate) struct Baseline {
    documents: Vec<Document>,
}

struct Document {
    text: String,
    objects: Vec<(Value, Vec<Occurrence>)>,
    images: Vec<String>,
    /// Caches comparisons, since most documents do not change from one trial to the next.
    cache: HashMap<String, Option<Vec<String>>>,
}

impl Baseline {
    pub(crate) fn new(texts: Vec<String>) -> Self {
        Self { documents: texts.into_iter().map(Document::new).collect() }
    }

    /// Returns each occurrence with the index of its document.
    pub(crate) fn occurrences(&self) -> impl Iterator<Item = (usize, &Occurrence)> {
        self.documents.iter().enumerate().flat_map(|(index, document)| {
            document.objects.iter().flat_map(|(_, found)| found).map(move |found| (index, found))
        })
    }

    /// Returns the text of each image occurrence.
    pub(crate) fn images(&self) -> Vec<String> {
        self.documents.iter().flat_map(|document| document.images.clone()).collect()
    }

    /// Returns the text of each image occurrence in another render, or `None` if anything else differs.
    pub(crate) fn images_in(&mut self, texts: Vec<String>) -> Option<Vec<String>> {
        if texts.len() != self.documents.len() {
            return None;
        }
        let parts =
            self.documents.iter_mut().zip(texts).map(|(document, text)| document.images_in(text));
        Some(parts.collect::<Option<Vec<_>>>()?.concat())
    }
}

fn objects(text: &str) -> Vec<Object> {
    Manifests::read(&Source::new("", text)).objects
}

impl Document {
    fn new(text: String) -> Self {
        let with_images =
            |object: &Object| (object.node().to_json(), find(object.node()).occurrences);
        let objects: Vec<_> = objects(&text).iter().map(with_images).collect();
        let images = objects.iter().filter_map(|(object, found)| images(object, found, object));
        Self { images: images.flatten().collect(), text, objects, cache: HashMap::new() }
    }

    fn images_in(&mut self, text: String) -> Option<Vec<String>> {
        if text == self.text {
            return Some(self.images.clone());
        }
        if self.cache.len() > 4 {
            self.cache.clear();
        }
        let compare = |text: &String| {
            let others = Some(objects(text)).filter(|others| others.len() == self.objects.len())?;
            let pairs = self.objects.iter().zip(&others);
            let parts = pairs
                .map(|((object, found), other)| images(object, found, &other.node().to_json()));
            Some(parts.collect::<Option<Vec<_>>>()?.concat())
        };
        self.cache.entry(text).or_insert_with_key(compare).clone()
    }
}

fn images(object: &Value, found: &[Occurrence], other: &Value) -> Option<Vec<String>> {
    let mut comparison =
        Comparison { found, images: vec![String::new(); found.len()], path: Vec::new() };
    comparison.compare(object, other).then_some(comparison.images)
}

struct Comparison<'a> {
    found: &'a [Occurrence],
    images: Vec<String>,
    path: Vec<PathSegment>,
}

impl Comparison<'_> {
    /// Whether two values differ only in images and checksums. Records the new images.
    fn compare(&mut self, old: &Value, new: &Value) -> bool {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) if old.len() == new.len() => {
                old.iter().all(|(key, old)| {
                    let segment = PathSegment::Key(key.clone());
                    new.get(key).is_some_and(|new| self.compare_child(segment, old, new))
                })
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                let mut pairs = old.iter().zip(new).enumerate();
                pairs.all(|(at, (old, new))| self.compare_child(PathSegment::Index(at), old, new))
            }
            (Value::String(old), Value::String(new)) => self.match_images(old, new).is_some(),
            _ => old == new,
        }
    }

    fn compare_child(&mut self, segment: PathSegment, old: &Value, new: &Value) -> bool {
        self.path.push(segment);
        let is_same = self.compare(old, new);
        self.path.pop();
        is_same
    }

    /// Records the new text of each image in a string. Returns `None` if the surrounding text differs.
    fn match_images(&mut self, old: &str, new: &str) -> Option<()> {
        let is_base64 = self.found.iter().any(|found| found.is_base64 && found.path == self.path);
        let (old, new) = (decoded(old, is_base64)?, decoded(new, is_base64)?);
        let (mut rest, mut end, mut last) = (&*new, 0, "");
        for (found, image) in self.found.iter().zip(&mut self.images) {
            let Some(span) = found.span.as_ref().filter(|_| found.path == self.path) else {
                continue;
            };
            // Images that share a registry share its span.
            if span.start >= end {
                rest = strip_similar(rest, old.get(end..span.start)?)?;
                let is_whole = *span == (0..old.len());
                let length =
                    rest.find(|c| !is_whole && !is_reference_char(c)).unwrap_or(rest.len());
                ((last, rest), end) = (rest.split_at(length), span.end);
            }
            last.clone_into(image);
        }
        strip_similar(rest, old.get(end..)?)?.is_empty().then_some(())
    }
}

/// Removes a prefix, in which hashes may differ. Charts restart pods by giving them the hash of a ConfigMap or of their
/// values, which contain the image.
fn strip_similar<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    let [old, new] = [prefix, start]
        .map(|it| it.as_bytes().chunk_by(|a, b| a.is_ascii_hexdigit() == b.is_ascii_hexdigit()));
    let is_hash = |run: &[u8]| run.len() >= MIN_HASH_LENGTH && run[0].is_ascii_hexdigit();
    let is_similar = |(old, new): (&[u8], &[u8])| {
        old == new || old.len() == new.len() && is_hash(old) && is_hash(new)
    };
    (start == prefix || old.zip(new).all(is_similar)).then_some(rest)
}
