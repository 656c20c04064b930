//! Edits a program's arguments, whether they are list items or part of a script or JSON string.
//!
//! Each edit needs an [`Invocation`] that was read from the unmodified object.

use std::ops::Range;

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};

use crate::{
    Argument, ArgumentPosition, Container, Embedding, Flag, FlagSyntax, Invocation, ObjectEditor,
    shell_quote,
};

impl<'a> Container<'a> {
    /// Returns the [`ObjectEditor`] path of one of this container's fields.
    pub fn path_to(self, field: &'a str) -> Vec<&'a str> {
        [self.pod.path, &["spec", self.field, self.name(), field]].concat()
    }
}

impl Embedding {
    fn span(&self) -> Option<Range<usize>> {
        match self {
            Self::Item => None,
            Self::Shell(span) | Self::Json(span) => Some(span.clone()),
        }
    }
}

impl ObjectEditor<'_> {
    /// Adds an argument after the last flag.
    pub fn add_argument(
        &mut self,
        container: Container<'_>,
        invocation: &Invocation,
        argument: &str,
    ) -> Result<()> {
        let last = invocation.arguments.iter().take_while(|arg| arg.text != "--").last();
        let Some(after) = last.or(invocation.program.as_ref()) else {
            self.list(&container.path_to("args"))?.insert(0, argument.into());
            return Ok(());
        };
        let ArgumentPosition { field, index, embedding } = &after.position;
        let (span, separators) = match embedding {
            Embedding::Item => {
                self.list(&container.path_to(field))?.insert(index + 1, argument.into());
                return Ok(());
            }
            Embedding::Json(_) if last.is_none() => {
                return Err(Diagnostic::error("this command has no arguments to add a flag to")
                    .at(&after.place, "")
                    .with_help("add its flags to `\"args\"` first"));
            }
            Embedding::Json(span) => (span, ","),
            Embedding::Shell(span) => (span, " "),
        };
        let text = self.item_text(container, after).map(|text| text.clone()).unwrap_or_default();
        let before = text.get(separator_start(&text, span.start)..span.start).unwrap_or_default();
        let separator =
            if last.is_some() && before.contains(separators) { before } else { separators };
        let addition = format!("{separator}{}", quoted(embedding, argument));
        self.splice(container, after, span.end..span.end, &addition);
        Ok(())
    }

    /// Sets a flag's value. Returns the old argument verbatim, for [`Self::restore_flag`].
    pub fn set_flag(&mut self, container: Container<'_>, flag: &Flag, value: &str) -> String {
        let arg = match flag.syntax {
            FlagSyntax::Split => value.to_owned(),
            _ => format!("--{}={value}", flag.name),
        };
        self.restore_flag(container, flag, &quoted(&flag.value_word.position.embedding, &arg))
    }

    /// Replaces the argument that contains a flag's value with `stored`, verbatim. Returns the old argument.
    pub fn restore_flag(&mut self, container: Container<'_>, flag: &Flag, stored: &str) -> String {
        let arg = &flag.value_word;
        let length = self.item_text(container, arg).map_or(0, |text| text.len());
        let span = arg.position.embedding.span().unwrap_or(0..length);
        self.splice(container, arg, span, stored)
    }

    /// Removes a flag and its value.
    pub fn remove_flag(&mut self, container: Container<'_>, flag: &Flag) {
        let (first, last) = (&flag.word.position, &flag.value_word.position);
        if let (Some(from), Some(to)) = (first.embedding.span(), last.embedding.span()) {
            let text = self.item_text(container, &flag.word);
            let start = text.map_or(0, |text| separator_start(text, from.start));
            self.splice(container, &flag.word, start..to.end, "");
            return;
        }
        for position in
            [Some(last).filter(|last| *last != first), Some(first)].into_iter().flatten()
        {
            let (path, mut indices) = (container.path_to(position.field), 0..);
            self.remove_items(&path, |_| indices.next() == Some(position.index));
        }
    }

    /// Returns the `command` or `args` item that contains `arg`.
    fn item_text(&mut self, container: Container<'_>, arg: &Argument) -> Option<&mut String> {
        match self.get_mut(&container.path_to(arg.position.field))?.get_mut(arg.position.index)? {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// Replaces `span` in the item that contains `arg`, and returns the old text.
    fn splice(
        &mut self,
        container: Container<'_>,
        arg: &Argument,
        span: Range<usize>,
        new: &str,
    ) -> String {
        let Some(text) = self.item_text(container, arg) else { return String::new() };
        let Some(old) = text.get(span.clone()).map(str::to_owned) else { return String::new() };
        text.replace_range(span, new);
        old
    }
}

/// Returns the offset of the whitespace, comma or `\` that precedes an argument.
fn separator_start(text: &str, start: usize) -> usize {
    let before =
        text.get(..start).unwrap_or_default().trim_end_matches([' ', '\t', '\r', '\n', '\\']);
    before.strip_suffix(',').unwrap_or(before).len()
}

fn quoted(embedding: &Embedding, arg: &str) -> String {
    match embedding {
        Embedding::Json(_) => Value::from(arg).to_string(),
        Embedding::Shell(_) => shell_quote(arg),
        Embedding::Item => arg.to_owned(),
    }
}
