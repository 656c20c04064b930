//! What a search finds in an object: images, and doubts about what may be one.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use serde::Serialize;
use towline_diagnostic::Diagnostic;
use towline_go::base_n::BASE64;
use towline_manifest::Object;
use towline_yaml::PathSegment;

use crate::{Prefix, Reference};

/// The kind of place where an image was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// A container's `image`.
    Container,
    /// A command-line argument.
    Flag,
    /// An environment variable.
    Environment,
    /// Any other field, for example in a custom resource or a ConfigMap.
    Field,
    /// An annotation in Chart.yaml.
    Declared,
    /// Added explicitly, by the user or by a source that needs images beyond those of its chart.
    Added,
}

impl Origin {
    /// Returns the name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Container => "container",
            Self::Flag => "flag",
            Self::Environment => "environment",
            Self::Field => "field",
            Self::Declared => "declared",
            Self::Added => "added",
        }
    }
}

/// An image in a string of an object.
#[derive(Clone, Debug)]
pub(crate) struct Occurrence {
    pub(crate) image: Reference,
    /// Where the reference starts. `None` if escapes, aliases or base64 in an embedded file hide its text.
    pub(crate) span: Option<Range<usize>>,
    /// The rest of the reference, if it is stored in other fields.
    pub(crate) suffix: String,
    /// Otherwise its tag is unknown, so it can be relocated but not bundled.
    pub(crate) is_complete: bool,
    pub(crate) origin: Origin,
    /// The path of the string.
    pub(crate) path: Vec<PathSegment>,
    /// Where the string is written in its file.
    pub(crate) place: Range<usize>,
    /// Whether the span is in the decoded string.
    pub(crate) is_base64: bool,
}

impl Occurrence {
    /// Creates an occurrence in a string whose own location is not yet known.
    pub(crate) fn new(image: Reference, span: Range<usize>, suffix: String) -> Self {
        let (span, origin) = (Some(span), Origin::Field);
        Self {
            image,
            span,
            suffix,
            is_complete: true,
            origin,
            path: Vec::new(),
            place: 0..0,
            is_base64: false,
        }
    }

    /// Returns the replacement for the span that points the image at the mirror.
    pub(crate) fn mirrored_text(&self, prefix: &Prefix) -> String {
        let whole = prefix.mirror(&self.image).to_string();
        whole.strip_suffix(&self.suffix).unwrap_or(&whole).to_owned()
    }
}

/// Returns the text that the spans of a string's occurrences refer to.
pub(crate) fn decoded(text: &str, is_base64: bool) -> Option<Cow<'_, str>> {
    if !is_base64 {
        return Some(text.into());
    }
    String::from_utf8(BASE64.decode(text.as_bytes()).ok()?).ok().map(Cow::Owned)
}

/// Why the user should look at a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// A container's image is not a reference.
    Invalid,
    /// Istio's `image: auto`.
    Placeholder,
    /// It may be an image, or a part of one.
    Ambiguous,
    /// An image without a tag, to which the program that reads it may add one.
    Untagged,
    /// An image whose tag is a number that YAML changes, such as `1.10`.
    NumericTag,
    /// An `oci://` URL.
    Artifact,
    /// An embedded file exceeds a limit.
    TooLarge,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Doubt {
    pub(crate) reason: Reason,
    /// `None` in a Secret, where anything but an image must stay secret.
    pub(crate) text: Option<String>,
    pub(crate) path: Vec<PathSegment>,
}

impl Doubt {
    /// The image or the artifact that it may be.
    pub(crate) fn reference(&self) -> Option<Reference> {
        Reference::image(self.text.as_ref()?.trim_start_matches("oci://")).ok()
    }

    pub(crate) fn warning(&self, object: &Object, file: &str) -> Diagnostic {
        let text =
            self.text.as_ref().map(|text| format!("`{:.200}`", text.escape_debug().to_string()));
        let text = text.unwrap_or_else(|| "a value of a Secret".to_owned());
        let problem = match self.reason {
            Reason::Invalid => "is not an image reference",
            Reason::Placeholder => "is a placeholder that Istio's injector replaces",
            Reason::Ambiguous => "may be an image or a part of one, but is not treated as one",
            Reason::Untagged => "is an image without a tag, so it is not listed",
            Reason::NumericTag => "has a number as its tag, which YAML may read as another number",
            Reason::Artifact => "is an OCI artifact that a controller may pull",
            Reason::TooLarge => "nests or expands too far, so only a part of it was searched",
        };
        let invalid = self.text.as_deref().filter(|_| self.reason == Reason::Invalid);
        let message = match invalid.map(Reference::image) {
            Some(Err(error)) => error.message().to_owned(),
            _ => format!("{text} {problem}"),
        };
        Diagnostic::warning(message).with_note(location(&self.path, object, file))
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    /// Occurrences within one string are adjacent and in text order. Only those of a whole string can repeat later.
    pub(crate) occurrences: Vec<Occurrence>,
    pub(crate) doubts: Vec<Doubt>,
}

impl Findings {
    pub(crate) fn add_untagged(
        &mut self,
        image: Reference,
        span: Range<usize>,
        suffix: String,
        text: &str,
    ) {
        self.occurrences
            .push(Occurrence { is_complete: false, ..Occurrence::new(image, span, suffix) });
        self.doubt(Reason::Untagged, text);
    }

    pub(crate) fn doubt(&mut self, reason: Reason, text: &str) {
        self.doubts.push(Doubt { reason, text: Some(text.to_owned()), path: Vec::new() });
    }
}

/// Says where a field is, for a warning.
pub(crate) fn location(path: &[PathSegment], object: &Object, file: &str) -> String {
    format!("at {} of {}, from {file}", format_path(path), describe(object))
}

/// Formats an object as `Kind/name`.
pub(crate) fn describe(object: &Object) -> String {
    format!("{}/{}", object.kind().escape_debug(), object.name().escape_debug())
}

/// Formats a path as `spec.containers[0].image`.
pub(crate) fn format_path(path: &[PathSegment]) -> String {
    let mut text = String::new();
    for segment in path {
        let _ = match segment {
            PathSegment::Key(key) => write!(text, ".{}", key.escape_debug()),
            PathSegment::Index(index) => write!(text, "[{index}]"),
        };
    }
    text.trim_start_matches('.').to_owned()
}
