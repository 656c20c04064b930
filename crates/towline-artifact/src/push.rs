//! Uploads a chart, a plugin, a layout or a bundle to a registry, or copies charts and images from other registries.

use std::path::{Path, PathBuf};

use towline_core::OutputFile;
use towline_core::chart::{ChartSource, ValueSources};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_images::Prefix;
use towline_konnectivity::Invalid;
use towline_oci::bundle::{Bundle, Contents};
use towline_oci::signature::PublicKey;
use towline_oci::{ArtifactSet, ChartPrefix, Copier, Destination, PushReport};

use crate::bundle::{BundleFile, Selection};
use crate::input::Input;
use crate::{Ui, mirror, signature};

/// A request to push.
pub struct PushRequest {
    /// A chart or plugin (folder or .tgz), the output of `build`, an OCI layout or a bundle. A Bundle file or a chart
    /// in a registry is copied with its images. The login host defaults to the destination.
    pub selection: Selection,
    /// The registry and prefix to push to.
    pub prefix: Prefix,
    /// The path of the charts below the prefix.
    pub chart_prefix: ChartPrefix,
    /// Overwrite a tag that points to a different digest.
    pub force: bool,
    /// Make every check, but write nothing.
    pub dry_run: bool,
    /// Push only what this public key has signed.
    pub key: Option<Source>,
    /// The path of the mirror values: a file, or a folder for several charts.
    pub values_out: Option<PathBuf>,
}

/// The result of a [`PushRequest`].
#[derive(Default)]
pub struct PushResult {
    /// What was pushed.
    pub report: PushReport,
    /// The charts and images, if charts were pushed with their images.
    pub contents: Option<Contents>,
    /// The mirror values of each chart, for the caller to write.
    pub values: Vec<OutputFile>,
    /// The lock file, if one was asked for, for the caller to write.
    pub lock_file: Option<OutputFile>,
    /// Warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

/// A [`PushRequest`] without its source.
struct Push<'a> {
    destination: Destination,
    key: Option<PublicKey>,
    values_out: Option<PathBuf>,
    ui: &'a dyn Ui,
}

impl PushRequest {
    /// Pushes the input. If a signature is wrong, a base is missing or a tag conflicts, nothing is written.
    pub fn run(self, ui: &dyn Ui) -> Result<PushResult, Invalid> {
        let Self { mut selection, prefix, chart_prefix, force, dry_run, key, values_out } = self;
        selection.hosts.login.get_or_insert_with(|| prefix.host.clone());
        let options = selection.hosts.options_for(&prefix.host, &selection.source.pull.registry);
        let mut destination = Destination::new(prefix, options, force)?;
        (destination.chart_prefix, destination.dry_run) = (chart_prefix, dry_run);
        let key = key.as_ref().map(PublicKey::read).transpose()?;
        let push = Push { destination, key, values_out, ui };

        let source = &selection.source;
        match &source.source {
            ChartSource::Path(path)
                if source.pull.repository.is_none() && !BundleFile::is_at(&source.source) =>
            {
                reject_selection_flags(&selection, path)?;
                Ok(push.local(path)?)
            }
            _ => push.direct(selection),
        }
    }
}

impl Push<'_> {
    fn local(&self, path: &Path) -> Result<PushResult> {
        let input = Input::detect(path)?;
        let layout = input.open(self.ui)?;
        if let Some(bundle) = Bundle::of(&layout)? {
            if let Some(key) = &self.key {
                signature::verify_root(&bundle, key)?;
                bundle.check_blobs(Copier::new(self.ui))?;
            }
            return self.with_images(bundle.artifact_set()?, &bundle.contents);
        }
        if self.key.is_some() || self.values_out.is_some() {
            let flag = if self.key.is_some() { "--key" } else { "--values-out" };
            return Err(mirror::needs_a_bundle(flag, path));
        }
        let artifacts = layout.artifacts(&input.fallback_name())?;
        if artifacts.is_empty() {
            return Err(Diagnostic::error(format!(
                "{} contains no tagged artifact",
                path.display()
            )));
        }
        let report = self.destination.push(ArtifactSet::of(layout.items(&artifacts))?, self.ui)?;
        Ok(PushResult { report, ..PushResult::default() })
    }

    /// Copies from registry to registry, with no file between.
    fn direct(&self, selection: Selection) -> Result<PushResult, Invalid> {
        if self.key.is_some() && BundleFile::is_at(&selection.source.source) {
            let error = Diagnostic::error("--key needs something signed, and a Bundle file is not");
            return Err(error
                .with_help("run `towline bundle` and `towline sign`, and push the result")
                .into());
        }
        let writes_lock = selection.lock.is_some();
        let loaded = selection.load(Path::new(""), self.ui)?;
        if let Some(key) = &self.key {
            loaded.verify_charts(key)?;
        }
        let mut resolved = loaded.resolve()?;
        let lock_file = if writes_lock { loaded.lock_file(&mut resolved)? } else { None };
        let mut result = self.with_images(resolved.artifact_set(), &resolved.contents)?;
        result.diagnostics.splice(..0, resolved.diagnostics);
        Ok(PushResult { lock_file, ..result })
    }

    fn with_images(
        &self,
        artifact_set: ArtifactSet<'_>,
        contents: &Contents,
    ) -> Result<PushResult> {
        let prefix = self.destination.prefix();
        let values = self.values_out.as_deref().map(|out| mirror::files(contents, prefix, out));
        Ok(PushResult {
            values: values.transpose()?.unwrap_or_default(),
            report: self.destination.push(artifact_set, self.ui)?,
            contents: Some(contents.clone()),
            lock_file: None,
            diagnostics: mirror::unreached_warnings(contents, Some(prefix)),
        })
    }
}

/// A local input is pushed as it is, so a flag that selects images would be ignored.
fn reject_selection_flags(selection: &Selection, path: &Path) -> Result<()> {
    let (scan, pull) = (&selection.source.scan, &selection.source.pull);
    let flags = [
        ("values", scan.values != ValueSources::default()),
        ("--image", !scan.extra_images.is_empty()),
        ("--skip-image", !scan.skip_images.is_empty()),
        ("--skip-unused", scan.skip_unused),
        ("--skip-tests", scan.skip_tests),
        ("--no-hooks", scan.no_hooks),
        ("--platform", !selection.platforms.is_empty()),
        ("--lock", selection.lock.is_some()),
        ("--locked", selection.locked),
        ("--version", pull.version.is_some()),
        ("--verify", pull.verify.is_some()),
    ];
    let Some((flag, _)) = flags.iter().find(|(_, is_set)| *is_set) else { return Ok(()) };
    Err(Diagnostic::error(format!("{flag} cannot be used to push {}", path.display()))
        .with_note("a local chart or bundle is pushed as it is")
        .with_help("to copy a local chart with its images, list it in a Bundle file and push that"))
}
