//! Parses command-line flags as Go's pflag does.

use towline_diagnostic::Place;

use crate::Argument;

/// The syntax that a flag is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagSyntax {
    /// `--name=value`
    Joined,
    /// `--name value`. Boolean flags do not accept this form; see [`Flag::as_bool`].
    Split,
    /// `--name`
    Bare,
}

/// One flag on a command line.
#[derive(Clone, Debug)]
pub struct Flag {
    /// The name as written, without leading dashes.
    pub name: String,
    /// The value, or an empty string for a bare flag.
    pub value: String,
    /// How the name and value are written.
    pub syntax: FlagSyntax,
    /// The argument that contains the name.
    pub word: Argument,
    /// The argument that contains the value. It differs from `word` only for [`FlagSyntax::Split`].
    pub value_word: Argument,
}

impl Flag {
    /// Returns the source location of the name.
    pub fn place(&self) -> &Place {
        &self.word.place
    }

    /// Returns the source location of the value.
    pub fn value_place(&self) -> &Place {
        &self.value_word.place
    }

    /// Returns the value, unless it contains an unresolved variable or placeholder.
    pub fn known_value(&self) -> Option<&str> {
        self.value_word.is_known().then_some(&self.value)
    }

    /// Whether it is written as `-name` instead of `--name`.
    pub fn has_one_dash(&self) -> bool {
        !self.word.text.starts_with("--")
    }

    /// Returns the value of a boolean flag. `--name false` means true, followed by a positional argument.
    pub fn as_bool(&self) -> Option<bool> {
        if self.syntax == FlagSyntax::Joined { parse_bool(&self.value) } else { Some(true) }
    }

    /// Compares names as Kubernetes components do, treating `_` as `-`.
    pub fn is_named(&self, name: &str) -> bool {
        self.name.bytes().map(|byte| if byte == b'_' { b'-' } else { byte }).eq(name.bytes())
    }
}

/// Parses a boolean as Go's `strconv.ParseBool` does.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn is_flag(arg: &Argument) -> bool {
    arg.text.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()))
}

pub(crate) fn parse(args: &[Argument]) -> Vec<Flag> {
    let mut args = args.iter().take_while(|arg| arg.text != "--").peekable();
    let mut flags = Vec::new();
    while let Some(arg) = args.find(|arg| is_flag(arg)) {
        let body = arg.text.strip_prefix("--").unwrap_or(&arg.text[1..]);
        let (name, value, syntax, value_arg) = match body.split_once('=') {
            Some((name, value)) => (name, value, FlagSyntax::Joined, arg),
            None => match args.next_if(|next| !is_flag(next)) {
                Some(next) => (body, next.text.as_str(), FlagSyntax::Split, next),
                None => (body, "", FlagSyntax::Bare, arg),
            },
        };
        let (name, value) = (name.to_owned(), value.to_owned());
        flags.push(Flag { name, value, syntax, word: arg.clone(), value_word: value_arg.clone() });
    }
    flags
}
