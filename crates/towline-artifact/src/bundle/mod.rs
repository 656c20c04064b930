//! Writes charts, Tunnels and all their images to one file.

mod file;
mod hosts;
mod schema;
mod selection;

use std::path::{Path, PathBuf};

pub(crate) use file::BundleFile;
pub use hosts::Hosts;
pub use schema::json_schema;
pub(crate) use selection::Loaded;
pub use selection::Selection;
use towline_core::{OutputFile, input};
use towline_diagnostic::{Diagnostic, Result, io_error};
use towline_konnectivity::Invalid;
use towline_native::{NativeHost, files};
use towline_oci::bundle::{Base, Bundle, Contents, Lock, Resolved};
use towline_oci::{Copier, Digest, Layout, Output, Store, Written};

use crate::input::Input;
use crate::{Ui, mirror};

/// A request to create a bundle.
pub struct BundleRequest {
    /// What to put in it.
    pub selection: Selection,
    /// The tar file to write. The lock file is next to it by default.
    pub output: Output,
    /// An earlier bundle or its lock file, whose blobs are left out.
    pub since: Option<PathBuf>,
}

/// The result of a [`BundleRequest`].
pub struct BundleResult {
    /// The digest of the root index.
    pub root: Digest,
    /// The size and the parts of the file.
    pub written: Written,
    /// The charts and images in it.
    pub contents: Contents,
    /// Warnings and notes about it.
    pub diagnostics: Vec<Diagnostic>,
    /// The path of the lock file.
    pub lock_path: PathBuf,
    /// The new lock file, for the caller to write. `None` if the request was `locked`.
    pub lock_file: Option<OutputFile>,
}

/// What `--since` names.
enum Earlier {
    Bundle(Base),
    Lock(String, Lock),
}

impl BundleRequest {
    /// Downloads the charts and their images, and writes the bundle.
    pub fn run(self, ui: &dyn Ui) -> Result<BundleResult, Invalid> {
        let Self { selection, output, since } = self;
        let earlier = since.as_deref().map(Earlier::read).transpose()?;
        let loaded = selection.load(&output.path, ui)?;
        let inputs = loaded.inputs.iter().chain([&loaded.lock_path]).chain(&since);
        check_output(&output.path, inputs)?;
        let mut resolved = loaded.resolve()?;
        let lock_file = loaded.lock_file(&mut resolved)?;

        let mut kept = None;
        let base = match earlier {
            None => None,
            Some(Earlier::Bundle(base)) => Some(base),
            Some(Earlier::Lock(file, lock)) => {
                let base = base_of_lock(&file, &lock, &loaded, &mut resolved)?;
                kept = existing_update(&output, &base, lock == resolved.lock, ui)?;
                Some(base)
            }
        };
        let (root, written, contents) = match kept {
            Some(existing) => {
                let message = format!("nothing has changed, so {} is kept", output.path.display());
                resolved.diagnostics.push(Diagnostic::note(message));
                existing
            }
            None => {
                let (root, written) = resolved.write(&output, base, Copier::new(ui))?;
                // An earlier bundle in one file would hide the parts.
                if output.part_size.is_some() && output.path.is_file() {
                    let removed = std::fs::remove_file(&output.path);
                    removed.map_err(|error| io_error("remove", &output.path, &error))?;
                }
                (root, written, resolved.contents)
            }
        };

        let mut diagnostics = resolved.diagnostics;
        diagnostics.extend(mirror::unreached_warnings(&contents, None));
        if contents.charts.iter().any(|chart| chart.install.agent_namespace.is_some()) {
            let note =
                Diagnostic::note("the bundle contains the server's image, not its manifests");
            diagnostics.push(note.with_help("build them with --set imageRegistry=PREFIX"));
        }
        let lock_path = loaded.lock_path.clone();
        Ok(BundleResult { root, written, contents, diagnostics, lock_path, lock_file })
    }
}

impl Earlier {
    fn read(path: &Path) -> Result<Self> {
        let file = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let read = || match Input::detect(path)? {
            Input::Layout(path) => {
                let layout = Layout::open(&path)?;
                Base::of_bundle(&file(&path), &Bundle::required(&layout)?).map(Self::Bundle)
            }
            Input::Package(_) => {
                let lock = Lock::read(&input::read_text(&NativeHost, path)?);
                let help = "pass an earlier bundle, or the lock file that was written with it";
                Ok(Self::Lock(file(path), lock.map_err(|error| error.with_help(help))?))
            }
        };
        read().map_err(|error| error.with_note("this is the base that --since names"))
    }
}

fn base_of_lock(
    file: &str,
    lock: &Lock,
    loaded: &Loaded,
    resolved: &mut Resolved<'_>,
) -> Result<Base> {
    let references = lock.references()?;
    let registries = loaded.connect(references.iter())?;
    let images = references.into_iter().filter_map(|image| {
        let registry = registries.get(&image.host)? as &dyn Store;
        Some((image, registry))
    });
    let (base, warnings) = Base::of_lock(file, lock, &Vec::from_iter(images), resolved)?;
    resolved.diagnostics.extend(warnings);
    Ok(base)
}

/// A run rewrites the lock file, so the same command again would replace its own update with an empty one.
/// Returns that update, which must be kept. Fails if the output is the full bundle that the update needs.
fn existing_update(
    output: &Output,
    base: &Base,
    is_unchanged: bool,
    ui: &dyn Ui,
) -> Result<Option<(Digest, Written, Contents)>> {
    let Ok(layout) = Layout::open(&output.path) else { return Ok(None) };
    let existing = Bundle::of(&layout).ok().flatten().filter(|it| it.contents.id() == base.id);
    match existing {
        Some(Bundle { contents: Contents { base: None, .. }, .. }) => {
            let message = format!("the update would replace its base, {}", output.path.display());
            Err(Diagnostic::error(message).with_help("pass another file to -o, such as update.tar"))
        }
        Some(update) if is_unchanged => {
            Ok(Some((update.root.digest, layout.files()?, update.contents)))
        }
        Some(_) => {
            let message =
                format!("{} is the base of this update, and is replaced", output.path.display());
            let help = "if the other side does not have it yet, restore the earlier lock file and run this again";
            ui.report(&Diagnostic::warning(message).with_help(help));
            Ok(None)
        }
        None => Ok(None),
    }
}

/// Fails, before anything is downloaded, if the output cannot be a new file.
fn check_output<'a>(output: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let resolved = |path: &Path| Layout::index_file(path).canonicalize().ok();
    let existing = resolved(output);
    let is_output =
        |path: &PathBuf| path == output || existing.is_some() && resolved(path) == existing;
    let is_folder = output.is_dir() || output.to_string_lossy().ends_with('/');
    let obstacles = [
        (input::is_stdin(output), "standard output"),
        (is_folder, "a folder"),
        (inputs.any(is_output), "also an input or the lock file"),
    ];
    if let Some((_, what)) = obstacles.iter().find(|(applies, _)| *applies) {
        let message = format!("the bundle cannot be written to {}: it is {what}", output.display());
        return Err(
            Diagnostic::error(message).with_help("pass another file to -o, such as app.tar")
        );
    }
    if Layout::is_split(output) && Layout::index_file(output) != output.with_added_extension("001")
    {
        let message = format!("{} is the name of a part", output.display());
        return Err(Diagnostic::error(message).with_help("omit the number: --split adds it"));
    }
    files::reject_dangling_link(output).map_err(|error| io_error("write", output, &error))
}
