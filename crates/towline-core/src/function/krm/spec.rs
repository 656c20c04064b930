//! The `spec` of a config. Most of its fields are a command's flags in camel case, and are parsed as those flags.

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction};
use towline_diagnostic::{Diagnostic, Result, nearest};
use towline_yaml::{Data, Entry, Node, Scalar};

/// Flags about files and terminals, and credentials, which have no place in a repository.
const NO_FIELDS: [&str; 4] = ["in-place", "username", "password", "password-stdin"];

pub(super) struct Spec<'a> {
    config: &'a Node,
    entries: &'a [Entry],
}

impl<'a> Spec<'a> {
    pub(super) fn of(config: &'a Node) -> Result<Self> {
        let known = ["apiVersion", "kind", "metadata", "spec"];
        if let Some(stray) = config.entries().iter().find(|entry| !known.contains(&&*entry.key)) {
            return Err(Diagnostic::error(format!("unknown field `{}`", stray.key))
                .at(&stray.key_place, "")
                .with_help("the function's settings go under `spec`"));
        }
        let spec = config.get("spec").map(|spec| as_map(spec, "spec")).transpose()?;
        Ok(Self { config, entries: spec.map_or(&[], Node::entries) })
    }

    /// In any letter case, so that `includeCRDs` and `includeCrds` are the same.
    pub(super) fn get(&self, field: &str) -> Option<&'a Node> {
        let entry = self.entries.iter().rfind(|entry| entry.key.eq_ignore_ascii_case(field));
        entry.map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    pub(super) fn text(&self, field: &str) -> Result<Option<String>> {
        self.get(field).map(text).transpose()
    }

    /// A list, or one value by itself.
    pub(super) fn texts(&self, field: &str) -> Result<Vec<String>> {
        self.get(field).map_or(Ok(Vec::new()), texts)
    }

    pub(super) fn missing(&self, field: &str) -> Diagnostic {
        let place = self.config.entry("spec").map(|entry| &entry.key_place);
        let place = place.or(self.config.get("kind").map(|kind| &kind.place));
        Diagnostic::error(format!("`spec.{field}` is missing"))
            .at(place.unwrap_or(&self.config.place), "")
    }

    /// Parses all fields but the caller's `own` as the flags of `A`.
    pub(super) fn flags<A: clap::Args>(&self, own: &[&str]) -> Result<A> {
        // Filters are declared against this flag of the command around them.
        let command = clap::Command::new("spec").arg(Arg::new("in_place").long("in-place"));
        let command = A::augment_args(command).mut_args(named);
        let flags: Vec<(String, &Arg)> = (command.get_arguments())
            .filter_map(|flag| Some((flag.get_long()?, flag)))
            .filter(|(long, _)| !NO_FIELDS.contains(long))
            .map(|(long, flag)| (camel_case(long), flag))
            .collect();
        let mut words = vec![String::new()];
        for entry in self.entries {
            let is_it = |name: &str| name.eq_ignore_ascii_case(&entry.key);
            match flags.iter().find(|(field, _)| is_it(field)) {
                _ if own.iter().any(|field| is_it(field)) => {}
                Some((_, flag)) => words.extend(as_flags(flag, &entry.value)?),
                None => {
                    return Err(unknown(
                        entry,
                        own.iter().copied().chain(flags.iter().map(|it| &*it.0)),
                    ));
                }
            }
        }
        let matches = command.try_get_matches_from(words);
        matches
            .and_then(|matches| A::from_arg_matches(&matches))
            .map_err(|error| self.refusal(&error))
    }

    fn refusal(&self, error: &clap::Error) -> Diagnostic {
        let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        let field = camel_case(
            flag.trim_start_matches('-').split([' ', ',', '[', '=']).next().unwrap_or_default(),
        );
        let Some(value) =
            self.get(&field).filter(|_| error.kind() != ErrorKind::MissingRequiredArgument)
        else {
            return self.missing(&field);
        };
        let cause = match (std::error::Error::source(error), error.get(ContextKind::ValidValue)) {
            (Some(cause), _) => cause.to_string(),
            (None, Some(valid)) => format!("expected one of {valid}"),
            (None, None) if error.kind() == ErrorKind::ArgumentConflict => {
                "expected one value".to_owned()
            }
            (None, None) => error.kind().to_string(),
        };
        Diagnostic::error(format!("`spec.{field}` is not valid: {cause}")).at(&value.place, "")
    }
}

/// The one positional argument, that of `relocate`, is a field too.
fn named(argument: Arg) -> Arg {
    if argument.get_id() == "prefix" { argument.long("prefix") } else { argument }
}

fn as_flags(flag: &Arg, value: &Node) -> Result<Vec<String>> {
    let long = flag.get_long().unwrap_or_default();
    match flag.get_action() {
        _ if value.is_null() => Ok(Vec::new()),
        ArgAction::SetTrue => Ok(Vec::from_iter(switch(value)?.then(|| format!("--{long}")))),
        _ => Ok(texts(value)?.iter().map(|text| format!("--{long}={text}")).collect()),
    }
}

fn unknown<'a>(entry: &Entry, known: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    let help = match nearest(&entry.key, known.clone()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the fields are {}", known.collect::<Vec<_>>().join(", ")),
    };
    Diagnostic::error(format!("unknown field `spec.{}`", entry.key))
        .at(&entry.key_place, "")
        .with_help(help)
}

fn camel_case(flag: &str) -> String {
    let capital = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .map(|first| first.to_ascii_uppercase())
            .into_iter()
            .chain(letters)
            .collect::<String>()
    };
    let mut words = flag.split('-');
    words.next().map(String::from).into_iter().chain(words.map(capital)).collect()
}

pub(super) fn as_map<'a>(node: &'a Node, name: &str) -> Result<&'a Node> {
    match node.data {
        Data::Map(..) => Ok(node),
        _ => Err(Diagnostic::error(format!("`{name}` must be a map")).at(&node.place, "")),
    }
}

/// Also in quotes, as an annotation has to be.
pub(super) fn switch(value: &Node) -> Result<bool> {
    let parsed = value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok());
    parsed.ok_or_else(|| Diagnostic::error("expected true or false").at(&value.place, ""))
}

pub(super) fn text(value: &Node) -> Result<String> {
    match &value.data {
        Data::Scalar(Scalar::Text(text)) => Ok(text.to_string()),
        Data::Scalar(Scalar::Float(_)) => Err(Diagnostic::error("expected text, found a number")
            .at(&value.place, "")
            .with_help("put it in quotes: kustomize turns a bare 1.30 into 1.3")),
        Data::Scalar(_) => Ok(value.place.text().to_owned()),
        Data::List(..) | Data::Map(..) => {
            Err(Diagnostic::error("expected text").at(&value.place, ""))
        }
    }
}

fn texts(value: &Node) -> Result<Vec<String>> {
    match &value.data {
        Data::List(items, _) => items.iter().map(text).collect(),
        _ => Ok(vec![text(value)?]),
    }
}

pub(super) fn annotation<'a>(config: &'a Node, key: &str) -> Option<&'a Node> {
    config.at(&["metadata", "annotations", key])
}

/// Which of some words a value is, in any letter case.
pub(super) fn choice(value: &Node, what: &str, words: &[&'static str]) -> Result<&'static str> {
    let written = text(value)?;
    words.iter().copied().find(|word| word.eq_ignore_ascii_case(&written)).ok_or_else(|| {
        Diagnostic::error(format!("`{what}` cannot be `{written}`"))
            .at(&value.place, "")
            .with_help(format!("use one of {}", words.join(", ")))
    })
}
