//! Reads objects from YAML streams, JSON and Lists.

use std::ops::Range;
use std::sync::Arc;

use towline_diagnostic::{Diagnostic, Source};
use towline_yaml::{Node, check_size, look_alike};

use crate::Object;

/// Reading stops after this many invalid documents, since the file is unlikely to contain manifests.
const MAX_ERRORS: usize = 20;

/// The most alias expansion, in values plus bytes of text, at which reading still resumes after an error.
const MAX_ALIAS_GROWTH: usize = 1 << 18;

/// The objects of one file.
#[derive(Clone, Debug)]
pub struct Manifests {
    /// The file that they were read from.
    pub source: Source,
    /// The objects in file order, with Lists flattened. Documents that are not maps are ignored.
    pub objects: Vec<Object>,
    /// One error for each document that could not be parsed.
    pub errors: Vec<Diagnostic>,
    pub(crate) documents: Vec<Arc<Node>>,
    /// False if the text was generated from a value, so that edits need not preserve it.
    pub(crate) has_formatting: bool,
}

impl Manifests {
    /// Parses every document in `source`, skipping invalid ones and recording them in [`Self::errors`].
    pub fn read(source: &Source) -> Self {
        let (objects, errors, documents) = Default::default();
        let mut manifests =
            Self { source: source.clone(), objects, errors, documents, has_formatting: true };
        match check_size(source) {
            Ok(()) => {
                Node::streams(source.text()).into_iter().for_each(|it| manifests.read_stream(it))
            }
            Err(error) => manifests.errors.push(error),
        }
        manifests
    }

    /// Returns a warning for the first character that only looks like YAML syntax, such as a no-break space.
    pub fn look_alike_warning(&self) -> Option<Diagnostic> {
        self.documents.iter().find_map(|document| look_alike::warning(document))
    }

    fn read_stream(&mut self, mut span: Range<usize>) {
        while let Some(resume_at) = self.read_until_error(span.clone()) {
            // The parser's alias limit resets on each restart, so the total needs a separate limit.
            let expanded: usize = self.documents.iter().map(|document| size(document)).sum();
            let max_expanded = 2 * self.source.text().len() + MAX_ALIAS_GROWTH;
            if self.errors.len() >= MAX_ERRORS || expanded > max_expanded {
                let place = self.source.place(resume_at..resume_at + 3);
                let error = Diagnostic::error("the rest of this file was not read")
                    .at(&place, "reading stops here");
                self.errors.push(error.with_help("fix the errors in the preceding documents"));
                return;
            }
            span.start = resume_at;
        }
    }

    /// Reads documents up to the first error, and returns the offset of the next document.
    fn read_until_error(&mut self, span: Range<usize>) -> Option<usize> {
        let source = self.source.clone();
        let error = Node::documents(&source, span.clone())
            .find_map(|document| document.map(|node| self.add_document(node)).err())?;
        let error_at = error.labels().first().map_or(span.end, |label| label.place.span().start);
        self.errors.push(with_cause(error));
        let text = source.text().as_bytes();
        (error_at.max(span.start + 1)..span.end).find(|at| starts_document(text, *at))
    }

    fn add_document(&mut self, node: Node) {
        let document = Arc::new(node);
        self.add(&document, Vec::new());
        self.documents.push(document);
    }

    fn add(&mut self, document: &Arc<Node>, path: Vec<usize>) {
        let object = Object::new(document.clone(), self.documents.len(), path.clone());
        let item_path = |at| [&path[..], &[at]].concat();
        match object.list_length() {
            Some(length) => (0..length).for_each(|at| self.add(document, item_path(at))),
            None if object.node().entries().is_empty() => {}
            None => self.objects.push(object),
        }
    }
}

/// Adds a likely cause to a syntax error: an unrendered template, or a look-alike character.
fn with_cause(error: Diagnostic) -> Diagnostic {
    let line = error.labels().first().map(|label| {
        let (source, number) = (label.place.source(), label.place.line());
        &source.text()[source.line_span(number)]
    });
    if line.is_some_and(|line| line.contains("{{") || line.contains("{%")) {
        return error.with_note("if this is a template, render it first with `towline template`");
    }
    look_alike::explain(error)
}

fn size(node: &Node) -> usize {
    let entries = node.entries().iter().map(|entry| entry.key.len() + size(&entry.value));
    1 + node.as_str().map_or(0, str::len)
        + node.items().iter().map(size).chain(entries).sum::<usize>()
}

fn starts_document(text: &[u8], at: usize) -> bool {
    let Some([b'\n' | b'\r', b'-', b'-', b'-', rest @ ..]) = text.get(at - 1..) else {
        return false;
    };
    matches!(rest, [] | [b' ' | b'\t' | b'\r' | b'\n', ..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read;

    fn kinds(manifests: &Manifests) -> Vec<&str> {
        manifests.objects.iter().map(Object::kind).collect()
    }

    #[test]
    fn lists_are_flattened_but_other_kinds_that_end_in_list_are_not() {
        let manifests = read(
            "kind: List\nitems:\n- &a {kind: A}\n- {kind: List, items: [*a]}\n---\n\
             {kind: AllowList, metadata: {name: x}, items: [{kind: B}]}\n---\n\
             {kind: PodList, metadata: {resourceVersion: '1'}, items: [{metadata: {name: p}}]}\n---\n\
             [{kind: C}]\n---\njust text\n---\n{kind: List, items: null}",
        );
        assert_eq!(kinds(&manifests), ["A", "A", "AllowList", "Pod", "C"]);
    }

    #[test]
    fn json_objects_may_follow_each_other() {
        let manifests =
            read("{\"kind\":\"A\"}{\"kind\":\"B\"}\n{\n\t\"kind\": \"C\"\n}\n---\nkind: D");
        assert_eq!(kinds(&manifests), ["A", "B", "C", "D"]);
    }

    #[test]
    fn documents_after_an_invalid_one_are_still_read() {
        let text =
            "kind: A\n---\nkind: [\n---\nkind: B\n---\na: b: c\n---\nkind: 'x\n---\nkind: C\n";
        let manifests = Manifests::read(&Source::new("f", text));
        assert_eq!(kinds(&manifests), ["A", "B", "C"]);
        assert_eq!(manifests.errors.len(), 3, "{:?}", manifests.errors);
    }

    #[test]
    fn errors_do_not_reset_the_alias_limit() {
        let large =
            format!("a: &a {}\nb: [{}]\n---\n[\n---\n", "x".repeat(1000), "*a,".repeat(1000));
        let manifests = Manifests::read(&Source::new("f", large.repeat(3)));
        assert_eq!(manifests.objects.len(), 1);
        assert!(manifests.errors[1].message().contains("not read"));
    }
}
