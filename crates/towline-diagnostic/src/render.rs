use std::borrow::Cow;
use std::fmt;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use crate::{Diagnostic, Label, Severity, printable};

/// The length limit for a message, label or note, since they can quote any amount of input.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// How much of a line is laid out on each side of a label's start. A minified file can have many findings on one line.
const CONTEXT_BYTES: usize = 1 << 10;

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl Diagnostic {
    /// Formats the diagnostic like `Display`, with ANSI colours.
    pub fn to_ansi(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity() {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut title = level.primary_title(truncated(self.message()));
        if let Some(rule) = self.rule() {
            title = title.id(rule);
        }
        let snippets = self.labels().iter().enumerate().flat_map(|(index, label)| {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            snippet(label, kind)
        });
        let group = Group::with_title(title)
            .elements(snippets)
            .elements(self.notes().iter().map(|note| Level::NOTE.message(printable_lines(note))))
            .elements(self.help().map(|help| Level::HELP.message(printable_lines(help))));
        // A snippet that follows its own origin has no path, and gets an empty origin line, perhaps in colour.
        let is_padding = |c: char| " \x1b[0123456789m".contains(c);
        let text = renderer.render(&[group]);
        Vec::from_iter(text.split('\n').filter(|it| it.trim_matches(is_padding) != ":::"))
            .join("\n")
    }
}

/// Shows only the label's first line, because a whole mapping would bury the message.
fn snippet(label: &Label, kind: AnnotationKind) -> Vec<Element<'_>> {
    let (source, span) = (label.place.source(), label.place.span());
    let (text, number) = (source.text(), label.place.line());
    let line = source.line_span(number);
    let start = text.floor_char_boundary(span.start.saturating_sub(CONTEXT_BYTES)).max(line.start);
    let end = text.ceil_char_boundary(span.start + CONTEXT_BYTES).min(line.end);
    let within = |offset: usize| offset.clamp(start, end) - start;
    let annotation = kind
        .span(within(span.start)..within(span.end))
        .label(Some(truncated(&label.text)).filter(|text| !text.is_empty()));
    let snippet = Snippet::source(&text[start..end]).line_start(number).annotation(annotation);
    let path = printable(&truncated(source.name()));
    if start == line.start {
        return vec![snippet.path(path).into()];
    }
    vec![Origin::path(path).line(number).char_column(label.place.column()).into(), snippet.into()]
}

fn truncated(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_TEXT_BYTES {
        return text.into();
    }
    let (head, tail) = (MAX_TEXT_BYTES / 2, text.len() - MAX_TEXT_BYTES / 2);
    [&text[..text.floor_char_boundary(head)], &text[text.ceil_char_boundary(tail)..]]
        .join(" [...] ")
        .into()
}

/// Like [`printable`], but keeps newlines and tabs. The renderer does not escape notes, which can quote user input.
fn printable_lines(text: &str) -> String {
    truncated(text).replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use crate::{Diagnostic, Source};

    #[test]
    fn an_error_shows_file_line_snippet_and_fix() {
        let source =
            Source::new("tunnel.yaml", "spec:\r\n  protocol: GRPC\r\n  transport: TCP\r\n");
        let error = Diagnostic::error("GRPC cannot be used over TCP")
            .at(&source.place(19..23), "only on a Unix socket")
            .with_help("use `transport: UDS`");
        let expected = "\
error: GRPC cannot be used over TCP
 --> tunnel.yaml:2:13
  |
2 |   protocol: GRPC
  |             ^^^^ only on a Unix socket
  |
  = help: use `transport: UDS`";
        assert_eq!(error.to_string(), expected);
    }

    #[test]
    fn a_label_far_into_a_line_keeps_its_column() {
        let source = Source::new("f", format!("\n{0}here{0}", "é".repeat(5000)));
        let error = Diagnostic::error("x").at(&source.place(10_001..10_005), "");
        let text = error.to_string();
        assert!(text.contains("--> f:2:5001\n  |\n2 | ...") && text.contains("éhereé"), "{text}");
        assert!(!error.to_ansi().contains(":::"));
    }

    #[test]
    fn any_span_can_be_shown() {
        let source = Source::new("f", "é\r\n\n日本\n");
        for start in 0..14 {
            for end in 0..14 {
                let error = Diagnostic::error("x").at(&source.place(start..end), "");
                assert!(error.to_string().contains("--> f"));
            }
        }
    }

    #[test]
    fn escape_sequences_in_user_input_do_not_reach_the_terminal() {
        let source = Source::new("\u{1b}[2J", "\u{1b}[2J");
        let error =
            Diagnostic::error("\u{1b}[2J").at(&source.place(0..1), "").with_note("\u{1b}[2J");
        assert!(!error.to_string().contains('\u{1b}'));
    }
}
