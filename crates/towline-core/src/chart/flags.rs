//! Helm's flags for values and for the release, which every command that renders a chart shares.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Arg, ArgAction};
use sha2::{Digest, Sha256};
use towline_chart::{Assignment, RenderOptions, Values};
use towline_diagnostic::{Diagnostic, Result, Source};

use crate::{Host, input};

/// The time that templates see under `--seed`: 2025-01-01T00:00:00Z.
const SEEDED_TIME: Duration = Duration::from_secs(1_735_689_600);

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ValueArgs {
    /// A values file, or - for standard input; later ones win
    #[arg(short = 'f', long = "values", value_name = "FILE", value_delimiter = ',')]
    pub files: Vec<PathBuf>,
    /// Set values: a.b=1,c[0]=x,d={y,z}; null deletes a default
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,
    /// As --set, and every value is text
    #[arg(long, value_name = "PATH=TEXT")]
    pub set_string: Vec<String>,
    /// As --set, with JSON values; or one JSON object
    #[arg(long, value_name = "PATH=JSON")]
    pub set_json: Vec<String>,
    /// As --set, and each value is the content of a file
    #[arg(long, value_name = "PATH=FILE")]
    pub set_file: Vec<String>,
    /// Set one value to a text, commas and backslashes included
    #[arg(long, value_name = "PATH=TEXT")]
    pub set_literal: Vec<String>,
}

impl ValueArgs {
    /// As in Helm, the kind of a flag decides which one wins, not its place on the command line.
    pub fn read(&self, host: &dyn Host) -> Result<Values> {
        let mut values = Values::default();
        for path in &self.files {
            values.merge(&Values::from_yaml(&input::read_text(host, local(path)?)?)?);
        }
        let read = |path: &str| host.read(local(Path::new(path))?, input::MAX_TEXT_BYTES);
        for (name, kind, flags) in [
            ("--set-json", Assignment::Json, &self.set_json),
            ("--set", Assignment::Typed, &self.set),
            ("--set-string", Assignment::Text, &self.set_string),
            ("--set-file", Assignment::File(&read), &self.set_file),
            ("--set-literal", Assignment::Literal, &self.set_literal),
        ] {
            flags.iter().try_for_each(|flag| values.assign(kind, &Source::new(name, flag)))?;
        }
        Ok(values)
    }
}

fn local(path: &Path) -> Result<&Path> {
    if !path.starts_with("http:") && !path.starts_with("https:") {
        return Ok(path);
    }
    Err(Diagnostic::error(format!("{} is a URL, and values are not fetched", path.display()))
        .with_help("pipe it in: curl -fsS URL | towline template ... -f -"))
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReleaseArgs {
    /// The release's namespace [default: default]
    #[arg(short, long, overrides_with = "namespace")]
    pub namespace: Option<String>,
    /// The Kubernetes version that templates see [default: v1.36.0]
    #[arg(long, value_name = "VERSION", overrides_with = "kube_version")]
    pub kube_version: Option<String>,
    /// An API that templates see beside the built-in ones, such as monitoring.coreos.com/v1
    #[arg(short, long, value_name = "API", value_delimiter = ',')]
    pub api_versions: Vec<String>,
    /// Render as for an upgrade, not for an install
    #[arg(long)]
    pub is_upgrade: bool,
    /// Do not hold the values against values.schema.json
    #[arg(long)]
    pub skip_schema_validation: bool,
    /// Make the output repeatable: random values derive from this text, and the time is fixed.
    /// Whoever knows it knows the passwords and keys that the chart generates
    #[arg(long, value_name = "TEXT")]
    pub seed: Option<String>,
}

impl ReleaseArgs {
    pub fn options(&self, host: &dyn Host, release_name: &str) -> Result<RenderOptions> {
        let given = |flag: &Option<String>| flag.clone().filter(|text| !text.is_empty());
        let defaults = RenderOptions::default();
        let (now, seed) = match &self.seed {
            Some(text) => (SEEDED_TIME, Sha256::digest(text).into()),
            None => (host.now(), host.entropy()?),
        };
        Ok(RenderOptions {
            release_name: release_name.to_owned(),
            namespace: given(&self.namespace).unwrap_or(defaults.namespace),
            kube_version: given(&self.kube_version)
                .map_or(Ok(defaults.kube_version), |text| text.parse())?,
            api_versions: self.api_versions.iter().filter(|api| !api.is_empty()).cloned().collect(),
            is_upgrade: self.is_upgrade,
            skip_schema_validation: self.skip_schema_validation,
            now,
            seed,
            limits: defaults.limits,
        })
    }
}

/// Lets a switch be written `--flag=false`, as Helm's can, and as scripts do with a variable.
pub(super) fn with_optional_value(arg: Arg) -> Arg {
    if !matches!(arg.get_action(), ArgAction::SetTrue) {
        return arg;
    }
    arg.action(ArgAction::Set)
        .num_args(0..=1)
        .require_equals(true)
        .value_name("BOOL")
        .value_parser(clap::builder::BoolishValueParser::new())
        .default_value("false")
        .default_missing_value("true")
        .hide_default_value(true)
        .hide_possible_values(true)
}

/// A flag of Helm's that is taken, so that scripts keep working, and has nothing to act on here.
pub(super) fn ignored(name: &'static str) -> Arg {
    Arg::new(name).long(name).hide(true).action(ArgAction::Append)
}

pub(super) fn ignored_switch(name: &'static str) -> Arg {
    ignored(name).num_args(0..=1).require_equals(true)
}
