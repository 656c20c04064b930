//! Writes a chart's archives and its lock file, all or nothing, and then deletes the archives that they replace.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use towline_chart::{Chart, Dependency};
use towline_core::{EntryKind, Host, OutputFile, chart};
use towline_diagnostic::{Diagnostic, DiagnosticId, Result, io_error};
use towline_native::files::Staging;
use towline_native::{NativeHost, source_date_epoch};

use super::fetch::{Key, PackedChart};
use super::lock::Lock;
use super::plan::{Origin, Plan, Requirement};
use super::{Installed, lock};
use crate::Ui;

pub(super) struct Installer<'a> {
    downloads: &'a BTreeMap<Key<'a>, PackedChart>,
    /// Many charts may share one `file://` dependency.
    packaged: HashMap<&'a Path, PackedChart>,
    ui: &'a dyn Ui,
}

impl<'a> Installer<'a> {
    pub(super) fn new(downloads: &'a BTreeMap<Key<'a>, PackedChart>, ui: &'a dyn Ui) -> Self {
        Self { downloads, packaged: HashMap::new(), ui }
    }

    pub(super) fn install(&mut self, plan: &'a Plan) -> Result<Installed> {
        let (folder, charts) = (&plan.folder.path, plan.folder.path.join("charts"));
        let (mut archives, mut locked) = (BTreeMap::new(), Vec::new());
        for requirement in &plan.requirements {
            let version = self
                .add(plan, requirement, &mut archives)
                .map_err(|it| requirement.explain(&it))?;
            let Dependency { name, repository, .. } = requirement.declared.clone();
            locked.push(Dependency { name, version, repository, ..Dependency::default() });
        }
        let saved: Vec<String> = archives.keys().cloned().collect();
        let removed = self.outdated(plan, &charts, &saved)?;
        let mut files: Vec<_> = archives
            .into_iter()
            .map(|(name, it)| OutputFile::ordinary(charts.join(name), it))
            .collect();

        let digest = lock::digest(&plan.declared(), &locked);
        let is_current = |old: &Lock| old.digest == digest && old.dependencies == locked;
        let lock = (!plan.is_locked && !plan.lock.as_ref().is_some_and(is_current))
            .then(|| plan.folder.lock_name());
        if let Some(name) = lock {
            let file = OutputFile::ordinary(folder.join(name), lock::to_yaml(&digest, &locked)?);
            files.push(file.replacing(plan.lock_bytes.clone()));
        }
        if let Err(error) = write(&files) {
            // A concurrent run may have locked the same versions.
            let current = || Lock::of(&plan.folder, plan.folder.read_lock()?);
            let is_done = || current().is_ok_and(|it| it.as_ref().is_some_and(is_current));
            if error.id() != DiagnosticId::FileChanged || !is_done() {
                return Err(error);
            }
            write(&files[..saved.len()])?;
        }
        for path in removed.iter().map(|name| charts.join(name)) {
            match fs::remove_file(&path) {
                // A concurrent run may have been faster.
                Err(error) if path.exists() => return Err(io_error("remove", &path, &error)),
                _ => {}
            }
        }
        Ok(Installed { folder: folder.clone(), saved, removed, lock })
    }

    /// Adds a dependency's archive, and returns the version to lock.
    fn add(
        &mut self,
        plan: &Plan,
        requirement: &'a Requirement,
        archives: &mut BTreeMap<String, Vec<u8>>,
    ) -> Result<String> {
        let packed = match &requirement.origin {
            Origin::Vendored => {
                return check_vendored(plan, requirement).map(|()| requirement.version.clone());
            }
            Origin::Folder(path) => self.package(requirement, path)?,
            Origin::Registry | Origin::Repository(_) => {
                &self.downloads[&Key::new(plan, requirement)]
            }
        };
        let name = format!("{}-{}.tgz", packed.name, packed.version);
        if *archives.entry(name.clone()).or_insert_with(|| packed.bytes.clone()) != packed.bytes {
            let message = format!("another dependency has a different chart that is also {name}");
            return Err(Diagnostic::error(message).with_help("take both from the same repository"));
        }
        Ok(packed.version.clone())
    }

    fn package(&mut self, requirement: &Requirement, path: &'a Path) -> Result<&PackedChart> {
        if !self.packaged.contains_key(path) {
            let chart = chart::load(&NativeHost, path)?;
            let (name, version) = (chart.metadata().name.clone(), chart.metadata().version.clone());
            let warn = |message: &str, help| {
                self.ui.report(&requirement.explain(&Diagnostic::warning(message).with_help(help)));
            };
            if let Err(missing) = chart.check_dependencies() {
                warn(missing.message(), "add --recursive to fetch them too");
            }
            if name != requirement.declared.name {
                let message = format!("the chart in {} is named `{name}`", path.display());
                warn(&message, "use that as the dependency's `name`, and add an `alias`");
            }
            let bytes = chart.to_archive(source_date_epoch()?)?;
            self.packaged.insert(path, PackedChart { name, version, bytes });
        }
        Ok(&self.packaged[path])
    }

    /// The other archives of current or formerly locked dependencies. Helm would delete every other archive.
    fn outdated(&self, plan: &Plan, charts: &Path, saved: &[String]) -> Result<Vec<String>> {
        let declared = || plan.requirements.iter().map(|requirement| &requirement.declared);
        let mut outdated = Vec::new();
        for path in archives_in(charts)? {
            let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let chart = (!saved.contains(&file)).then(|| chart::load(&NativeHost, &path));
            let Some(Ok(chart)) = chart else { continue };
            let is_it = |dependency: &&Dependency| dependency.name == chart.metadata().name;
            let formerly = plan.lock.iter().flat_map(|lock| &lock.dependencies);
            if declared().filter(is_it).any(|it| it.repository.is_empty()) {
                continue;
            }
            if declared().chain(formerly).filter(is_it).any(|it| !it.repository.is_empty()) {
                outdated.push(file);
            } else {
                let message =
                    format!("{} is not a declared dependency, and was kept", path.display());
                let help = "it is rendered as a subchart; delete it if it is outdated";
                self.ui.report(&Diagnostic::warning(message).with_help(help));
            }
        }
        Ok(outdated)
    }
}

fn write(files: &[OutputFile]) -> Result<()> {
    let staging = Staging::default();
    for file in files {
        // A chart from someone else could otherwise have any of the user's files overwritten.
        if file.path.is_symlink() && !fs::read(&file.path).is_ok_and(|old| old == file.bytes) {
            let message = format!("{} is a symlink, so it is not replaced", file.path.display());
            return Err(Diagnostic::error(message).with_help("remove it and retry"));
        }
        staging.add_if_changed(file)?;
    }
    staging.commit()
}

fn check_vendored(plan: &Plan, requirement: &Requirement) -> Result<()> {
    let (name, charts) = (&requirement.declared.name, plan.folder.path.join("charts"));
    let found = match charts.join(name) {
        folder if folder.is_dir() => vec![chart::load(&NativeHost, &folder)?],
        _ => chart::load(&NativeHost, &plan.folder.path)?.subcharts().to_vec(),
    };
    let found: Vec<_> = found.iter().map(Chart::metadata).filter(|it| it.name == *name).collect();
    match found.first() {
        _ if found.iter().any(|chart| requirement.accepts(chart)) => Ok(()),
        Some(other) => Err(Diagnostic::error(format!(
            "{} has version {} of it, which does not match `{}`",
            charts.display(),
            other.version,
            requirement.version
        ))
        .with_help("change the dependency's `version`")),
        None => Err(Diagnostic::error(format!(
            "it has no repository, and is not in {}",
            charts.display()
        ))
        .with_help("add a `repository`, or copy the chart there")),
    }
}

/// The .tgz files that are loaded as subcharts.
pub(super) fn archives_in(charts: &Path) -> Result<Vec<PathBuf>> {
    let entries = if charts.is_dir() { NativeHost.list(charts)? } else { Vec::new() };
    let files = entries.into_iter().filter(|entry| entry.kind == EntryKind::File).map(|it| it.name);
    let archives = files.filter(|name| name.ends_with(".tgz") && !name.starts_with(['_', '.']));
    Ok(archives.map(|name| charts.join(name)).collect())
}
