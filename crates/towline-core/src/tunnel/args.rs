//! How every command is given its Tunnels: files, `--set`, or both.

use std::path::PathBuf;

use towline_diagnostic::{Diagnostic, Result, nearest};
use towline_konnectivity::tunnel::{Draft, Known, Overlay};
use towline_konnectivity::{Invalid, Tunnel};

use crate::{Host, Response, input};

/// For a command that takes any number of Tunnel files.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Tunnels {
    /// Tunnel files, folders of them, or - for standard input; with enough --set, none is needed
    #[arg(value_name = "TUNNEL", required_unless_present = "set")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub overrides: Overrides,
}

/// For a command that takes one Tunnel.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct OneTunnel {
    /// A Tunnel file, or - for standard input; with enough --set, none is needed
    #[arg(value_name = "TUNNEL", required_unless_present = "set")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub overrides: Overrides,
}

/// The flags alone, for a command with positional arguments of its own.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Overrides {
    /// Override fields of the Tunnel, with paths from `spec` on: endpoint.port=443,agent.kind=Deployment
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
    /// Take only the Tunnel with this name; without a file, the name that it gets [default: default]
    #[arg(long)]
    pub name: Option<String>,
}

impl Tunnels {
    pub fn drafts(&self, host: &dyn Host) -> Result<Vec<Draft>, Invalid> {
        self.overrides.drafts(host, &self.files)
    }
}

impl OneTunnel {
    /// For a command that has something to fill in before [`Draft::finish`].
    pub fn draft(&self, host: &dyn Host) -> Result<Draft, Invalid> {
        Ok(Draft::only(self.overrides.drafts(host, self.file.as_slice())?)?)
    }

    /// The caller shows its [`Tunnel::advice`].
    pub(crate) fn load(&self, host: &dyn Host) -> Result<Tunnel, Invalid> {
        self.draft(host)?.finish(&Known::default())
    }
}

impl Overrides {
    /// The Tunnels in some files, or a blank one for no file, with the flags applied.
    pub fn drafts(&self, host: &dyn Host, paths: &[PathBuf]) -> Result<Vec<Draft>, Invalid> {
        if paths.is_empty() {
            return Ok(self.apply(vec![Draft::blank(self.name.as_deref())?])?);
        }
        let (mut drafts, mut errors) = (Vec::new(), Vec::new());
        for path in paths {
            let (drafts_before, errors_before) = (drafts.len(), errors.len());
            for file in input::manifest_files(host, std::slice::from_ref(path))? {
                let read = if file == *path { Draft::read } else { Draft::read_among_others };
                match input::read_text(host, &file).and_then(|source| read(&source)) {
                    Ok(found) => drafts.extend(found),
                    Err(error) => errors.push(error),
                }
            }
            if (drafts.len(), errors.len()) == (drafts_before, errors_before) {
                errors.push(Draft::none_in(&input::name(path)));
            }
        }
        if errors.is_empty() { Ok(self.apply(drafts)?) } else { Err(errors.into_iter().collect()) }
    }

    /// Keeps those that `--name` chooses, and applies `--set` to each.
    pub fn apply(&self, mut drafts: Vec<Draft>) -> Result<Vec<Draft>> {
        if let Some(wanted) = &self.name {
            let names: Vec<String> = drafts.iter().map(Draft::name).collect();
            drafts.retain(|draft| draft.name() == *wanted);
            if drafts.is_empty() {
                let known = nearest(wanted, names.iter().map(String::as_str));
                let known = known.or(names.first().map(String::as_str)).unwrap_or_default();
                return Err(Diagnostic::error(format!("no Tunnel is named {wanted}")).with_help(
                    format!("--name chooses among those in the files, such as {known}"),
                ));
            }
        }
        for flag in &self.set {
            let overlay = Overlay::parse(flag)?;
            drafts.iter_mut().try_for_each(|draft| draft.set(&overlay))?;
        }
        Ok(drafts)
    }
}

impl From<Invalid> for Response {
    fn from(invalid: Invalid) -> Self {
        Self { diagnostics: invalid.into_errors(), ..Self::default() }
    }
}
