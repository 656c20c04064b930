//! Flags, as Go's pflag reads them.

use towline_diagnostic::Place;

use crate::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `--name=value`
    Joined,
    /// `--name value`. A boolean flag does not take such a value: see [`Flag::as_bool`].
    Split,
    /// `--name`
    Bare,
}

#[derive(Clone, Debug)]
pub struct Flag {
    /// As written, without its dashes.
    pub name: String,
    /// Empty for a bare flag.
    pub value: String,
    pub form: Form,
    /// The word with the name.
    pub word: Word,
    /// The word with the value: the same, unless the flag is split.
    pub value_word: Word,
}

impl Flag {
    pub fn place(&self) -> &Place {
        &self.word.place
    }

    pub fn value_place(&self) -> &Place {
        &self.value_word.place
    }

    /// The value, unless a variable or a placeholder is left in it.
    pub fn known_value(&self) -> Option<&str> {
        self.value_word.is_known().then_some(&self.value)
    }

    pub fn has_one_dash(&self) -> bool {
        !self.word.text.starts_with("--")
    }

    /// What a boolean flag is set to. `--name false` is true, followed by a stray argument.
    pub fn as_bool(&self) -> Option<bool> {
        if self.form == Form::Joined { parse_bool(&self.value) } else { Some(true) }
    }

    /// Kubernetes' programs take `_` for `-`.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name.bytes().map(|byte| if byte == b'_' { b'-' } else { byte }).eq(name.bytes())
    }
}

/// A boolean as Go reads it.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn is_flag(word: &Word) -> bool {
    word.text.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()))
}

pub(crate) fn parse(words: &[Word]) -> Vec<Flag> {
    let mut words = words.iter().take_while(|word| word.text != "--").peekable();
    let mut flags = Vec::new();
    while let Some(word) = words.find(|word| is_flag(word)) {
        let body = word.text.strip_prefix("--").unwrap_or(&word.text[1..]);
        let (name, value, form, value_word) = match body.split_once('=') {
            Some((name, value)) => (name, value, Form::Joined, word),
            None => match words.next_if(|next| !is_flag(next)) {
                Some(next) => (body, next.text.as_str(), Form::Split, next),
                None => (body, "", Form::Bare, word),
            },
        };
        let (name, value) = (name.to_owned(), value.to_owned());
        flags.push(Flag { name, value, form, word: word.clone(), value_word: value_word.clone() });
    }
    flags
}
