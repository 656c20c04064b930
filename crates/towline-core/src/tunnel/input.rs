//! Reads Tunnels from files, from overrides, or from both.

use std::path::{Path, PathBuf};

use towline_diagnostic::{Diagnostic, Result, nearest};
use towline_konnectivity::Invalid;
use towline_konnectivity::tunnel::{Overlay, TunnelDocument};
use towline_manifest::shell_quote;

use crate::{EntryKind, Host, OutputFile, input};

/// Not a YAML name, or a later search of a parent folder would find the Tunnel twice.
const SAVED_INPUT: &str = "tunnel.input";

/// Where an operation gets its Tunnels.
#[derive(Clone, Debug, Default)]
pub struct TunnelInput {
    /// Tunnel files or folders. If empty, one Tunnel is built from the overrides.
    pub files: Vec<PathBuf>,
    /// Applied to the Tunnels in those files.
    pub overrides: Overrides,
}

/// Selects Tunnels by name and overrides their fields.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Assignments in the syntax of `--set`, with paths relative to `spec`.
    pub set: Vec<String>,
    /// Selects the Tunnel with this name, or names the Tunnel if there is no file.
    pub name: Option<String>,
}

impl TunnelInput {
    /// Reads exactly one Tunnel.
    pub fn document(&self, host: &dyn Host) -> Result<TunnelDocument, Invalid> {
        Ok(TunnelDocument::only(self.documents(host)?)?)
    }

    /// Returns the arguments that select one of its Tunnels in another command.
    ///
    /// A pipe cannot be read twice, so its text is returned as a file in `folder`, which the arguments then name.
    pub(crate) fn repeat(
        &self,
        host: &dyn Host,
        document: &TunnelDocument,
        folder: &Path,
        is_one_of_several: bool,
    ) -> (String, Option<OutputFile>) {
        let source = document.source();
        let path = (!self.files.is_empty()).then(|| input::path_of(source.name()));
        let copy = path
            .filter(|path| input::is_stdin(path) || host.kind(path) != Some(EntryKind::File))
            .map(|_| OutputFile::ordinary(folder.join(SAVED_INPUT), source.text()));
        let path = copy.as_ref().map(|copy| copy.path.as_path()).or(path);
        let mut arguments = Vec::from_iter(path.map(input::shell_path));
        if self.overrides.name.is_some() || is_one_of_several {
            arguments.push(format!("--name {}", document.name()));
        }
        arguments.extend(self.overrides.set.iter().map(|it| format!("--set {}", shell_quote(it))));
        (arguments.join(" "), copy)
    }

    /// Reads all Tunnels and applies the overrides.
    pub fn documents(&self, host: &dyn Host) -> Result<Vec<TunnelDocument>, Invalid> {
        let overrides = &self.overrides;
        if self.files.is_empty() {
            return Ok(overrides.apply(vec![TunnelDocument::blank(overrides.name.as_deref())?])?);
        }
        let (mut documents, mut errors) = (Vec::new(), Vec::new());
        for path in &self.files {
            let (documents_before, errors_before) = (documents.len(), errors.len());
            for file in input::manifest_files(host, std::slice::from_ref(path))? {
                let read = match file == *path {
                    true => TunnelDocument::read,
                    false => TunnelDocument::read_ignoring_others,
                };
                match input::read_text(host, &file).and_then(|source| read(&source)) {
                    Ok(found) => documents.extend(found),
                    Err(error) => errors.push(error),
                }
            }
            if (documents.len(), errors.len()) == (documents_before, errors_before) {
                errors.push(TunnelDocument::not_found(&input::name(path)));
            }
            // Otherwise each template of a chart would be reported as invalid YAML.
            if documents.len() == documents_before && host.kind(&path.join("Chart.yaml")).is_some()
            {
                let message = format!("{} is a chart, not a Tunnel", input::name(path));
                let help = "use `towline template` to render a chart, and `towline package` to build its archive";
                errors.truncate(errors_before);
                errors.push(Diagnostic::error(message).with_help(help));
            }
        }
        if !errors.is_empty() {
            return Err(errors.into_iter().collect());
        }
        Ok(overrides.apply(documents)?)
    }
}

impl Overrides {
    /// Keeps the Tunnels with the selected name, and applies the assignments to each.
    pub fn apply(&self, mut documents: Vec<TunnelDocument>) -> Result<Vec<TunnelDocument>> {
        if let Some(wanted) = &self.name {
            let names: Vec<String> = documents.iter().map(TunnelDocument::name).collect();
            documents.retain(|document| document.name() == *wanted);
            if documents.is_empty() {
                let known = nearest(wanted, names.iter().map(String::as_str));
                let known = known.or(names.first().map(String::as_str)).unwrap_or_default();
                return Err(Diagnostic::error(format!("no Tunnel is named {wanted}")).with_help(
                    format!("--name selects one of the Tunnels in the files, such as {known}"),
                ));
            }
        }
        for flag in &self.set {
            let overlay = Overlay::parse(flag)?;
            documents.iter_mut().try_for_each(|document| document.set(&overlay))?;
        }
        Ok(documents)
    }
}
