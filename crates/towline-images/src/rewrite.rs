//! Points the images in objects at a mirror.

use towline_diagnostic::Diagnostic;
use towline_go::base_n::BASE64;
use towline_go::sort;
use towline_manifest::Object;
use towline_yaml::Node;
use towline_yaml::edit::Replacement;

use crate::find::find;
use crate::occurrence::{Occurrence, Reason, decoded, location};
use crate::{Prefix, Reference, SkippedImage, skip};

/// Rewrites objects, and keeps track of their images.
pub struct Rewriter<'a> {
    prefix: &'a Prefix,
    skips: &'a [SkippedImage],
    seen: Vec<Reference>,
    moved: Vec<String>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Rewriter<'a> {
    /// Creates a rewriter that leaves skipped images, and those already in the mirror, unchanged.
    pub fn new(prefix: &'a Prefix, skips: &'a [SkippedImage]) -> Self {
        Self { prefix, skips, seen: Vec::new(), moved: Vec::new(), warnings: Vec::new() }
    }

    /// Returns the strings to replace in the object, unless it has no image to move. `file` is shown in warnings.
    pub fn rewrite(&mut self, object: &Object, file: &str) -> Option<Vec<Replacement>> {
        const HELP: &str =
            "if the cluster will pull it, point it at the mirror by hand or with a value";
        let mut found = find(object.node());
        for doubt in found
            .doubts
            .iter()
            .filter(|it| !matches!(it.reason, Reason::Untagged | Reason::NumericTag))
        {
            if doubt.reference().is_none_or(|image| self.should_move(&image)) {
                self.warnings.push(doubt.warning(object, file).with_help(HELP));
            }
        }
        found.occurrences.retain(|found| self.should_move(&found.image));
        for Occurrence { image, span, path, .. } in &found.occurrences {
            if span.is_some() {
                self.moved.push(image.to_string());
            } else {
                let message =
                    format!("cannot rewrite {image}: escapes, an alias or base64 hide its text");
                let place = location(path, object, file);
                self.warnings.push(Diagnostic::warning(message).with_note(place).with_help(HELP));
            }
        }
        found.occurrences.retain(|found| found.span.is_some());
        found.occurrences.first()?;

        let strings = found.occurrences.chunk_by(|a, b| a.path == b.path);
        Some(strings.filter_map(|found| self.rewrite_string(object.node(), found)).collect())
    }

    fn should_move(&mut self, image: &Reference) -> bool {
        self.seen.push(image.clone());
        !self.prefix.contains(image) && !self.skips.iter().any(|skip| skip.matches(image))
    }

    fn rewrite_string(&self, root: &Node, found: &[Occurrence]) -> Option<Replacement> {
        let Occurrence { path, is_base64, .. } = found.first()?;
        let (_, old) = root.find(path)?;
        let (old, mut text, mut end) = (decoded(old.as_str()?, *is_base64)?, String::new(), 0);
        for occurrence in found {
            // Images that share a registry share its span.
            if let Some(span) = occurrence.span.as_ref().filter(|span| span.start >= end) {
                text.extend([old.get(end..span.start)?, &occurrence.mirrored_text(self.prefix)]);
                end = span.end;
            }
        }
        text += old.get(end..)?;
        if *is_base64 {
            text = String::from_utf8(BASE64.encode(text.as_bytes())).ok()?;
        }
        Some(Replacement { path: path.clone(), text })
    }

    /// Returns how many different images were moved, and the warnings.
    pub fn finish(mut self) -> (usize, Vec<Diagnostic>) {
        sort::by(&mut self.moved, Ord::cmp);
        self.moved.dedup();
        self.warnings.extend(skip::unmatched(self.skips, &self.seen, "--skip-image"));
        (self.moved.len(), self.warnings)
    }
}
