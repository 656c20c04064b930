//! What all filters share: reading files, folders or standard input, and printing or editing in place.

use std::path::PathBuf;

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::Invalid;
use towline_manifest::{Manifests, Object};

use crate::{Host, OutputFile, Response, input};

/// An edit of manifests in memory.
pub trait Filter {
    fn apply(&self, files: &[Manifests]) -> Result<Filtered>;
}

#[derive(Debug, Default)]
pub struct Filtered {
    /// The new text of each file.
    pub texts: Vec<String>,
    /// New objects that stand in place of an edit, as with `--policy`.
    pub instead: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// What was done, and what to do next.
    pub summary: String,
}

impl Filtered {
    /// The files with these changes, each written by `write`.
    pub(crate) fn by(
        files: &[Manifests],
        changes: &[(&Object, Value)],
        write: impl Fn(&Manifests, &[(&Object, Value)]) -> Result<String>,
    ) -> Result<Self> {
        let texts = files.iter().map(|file| write(file, &file.own(changes)));
        Ok(Self { texts: texts.collect::<Result<_>>()?, ..Self::default() })
    }

    pub(crate) fn unchanged(files: &[Manifests]) -> Result<Self> {
        Self::by(files, &[], Manifests::rewrite)
    }
}

/// A filter with the files that it works on.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Command<F: clap::Args> {
    #[command(flatten)]
    pub filter: F,
    /// Manifests: files, folders, or `-` for standard input (the default)
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Edit the files, and print nothing
    #[arg(short, long)]
    pub in_place: bool,
}

impl<F: clap::Args + Filter> Command<F> {
    pub fn run(&self, host: &dyn Host) -> Result<Response> {
        let input = Input::read(host, &self.files)?.in_place(self.in_place)?;
        Ok(input.respond(self.filter.apply(&input.files).map_err(Invalid::from)))
    }
}

pub(super) struct Input {
    paths: Vec<PathBuf>,
    pub files: Vec<Manifests>,
    in_place: bool,
}

impl Input {
    /// Refuses a file that does not parse: its objects could not be told from the target, nor be kept as they are.
    pub(super) fn read(host: &dyn Host, paths: &[PathBuf]) -> Result<Self> {
        let paths = input::distinct(input::manifest_files(host, paths)?);
        let read = |path: &PathBuf| input::read_whole(host, path);
        Ok(Self { files: paths.iter().map(read).collect::<Result<_>>()?, paths, in_place: false })
    }

    /// Takes out files that are no manifests to edit.
    pub(super) fn take_files(&mut self, is_taken: impl Fn(&Manifests) -> bool) -> Vec<Manifests> {
        let (taken, kept): (Vec<_>, Vec<_>) =
            self.paths.drain(..).zip(self.files.drain(..)).partition(|(_, file)| is_taken(file));
        (self.paths, self.files) = kept.into_iter().unzip();
        taken.into_iter().map(|(_, file)| file).collect()
    }

    pub(super) fn in_place(self, in_place: bool) -> Result<Self> {
        if in_place && self.paths.iter().any(|path| input::is_stdin(path)) {
            return Err(Diagnostic::error("standard input cannot be edited in place")
                .with_help("name the files or folders, or leave out --in-place"));
        }
        Ok(Self { in_place, ..self })
    }

    pub(super) fn respond(&self, outcome: Result<Filtered, Invalid>) -> Response {
        let Filtered { texts, instead, mut diagnostics, summary } =
            outcome.unwrap_or_else(|invalid| Filtered {
                diagnostics: invalid.into_errors(),
                ..Filtered::default()
            });
        diagnostics.splice(..0, self.files.iter().filter_map(Manifests::look_alike));
        let mut response = Response { diagnostics, ..Response::default() };
        if response.failed() {
            return response;
        }
        response.summary = summary;
        match (instead, &self.files[..], &texts[..]) {
            (Some(text), ..) => response.output = text.into(),
            _ if self.in_place => response.files = self.changed_files(&texts),
            (None, [file], [text]) => response.output = file.source.encode(text),
            _ => response.output = joined(&texts).into(),
        }
        response
    }

    fn changed_files(&self, texts: &[String]) -> Vec<OutputFile> {
        let files = self.paths.iter().zip(&self.files).zip(texts);
        let changed = files.filter(|((_, file), text)| file.source.text() != *text);
        let output = |((path, file), text): ((&PathBuf, &Manifests), &String)| {
            OutputFile::ordinary(path.clone(), file.source.encode(text))
        };
        changed.map(output).collect()
    }
}

/// One YAML stream. It starts with `---`, or kubectl would take all of it for JSON where the first file is.
fn joined(texts: &[String]) -> String {
    let mut stream = String::new();
    for text in texts {
        for part in towline_yaml::Node::streams(text).into_iter().map(|span| &text[span]) {
            if part.lines().next().map(str::trim_end) != Some("---") {
                stream += "---\n";
            }
            stream += part;
            if !stream.ends_with('\n') {
                stream.push('\n');
            }
        }
    }
    stream
}
