//! Decides what each chart needs, from its Chart.yaml and its lock file.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use towline_chart::{Dependency, Metadata};
use towline_core::input::{is_url, redacted};
use towline_diagnostic::{Diagnostic, Place, Result, io_error, printable};
use towline_go::semver::{Constraints, satisfies};
use towline_repository::Client;

use super::folder::ChartFolder;
use super::lock::{self, Lock};
use super::{DependencyRequest, Mode};

/// How long a chain of `file://` dependencies may be. Subcharts cannot nest any deeper.
const MAX_DEPTH: usize = 32;

pub(super) struct Plan {
    pub(super) folder: ChartFolder,
    pub(super) lock: Option<Lock>,
    /// The contents of the lock file that an update replaces, even if it is invalid.
    pub(super) lock_bytes: Option<Vec<u8>>,
    /// Whether the versions come from `lock`.
    pub(super) is_locked: bool,
    pub(super) requirements: Vec<Requirement>,
}

/// One dependency of a chart.
pub(super) struct Requirement {
    /// As it is declared, but with a repository's name replaced by its URL.
    pub(super) declared: Dependency,
    /// The declared range, or the locked version.
    pub(super) version: String,
    pub(super) origin: Origin,
    pub(super) place: Place,
}

pub(super) enum Origin {
    /// It has no repository, and is kept in `charts/` by hand.
    Vendored,
    Folder(PathBuf),
    Registry,
    /// The name or URL of an HTTP repository.
    Repository(String),
}

/// Returns the plans in the order in which to install them.
pub(super) fn plan(request: &DependencyRequest, folders: &[PathBuf]) -> Result<Vec<Plan>> {
    let requested = folders.iter().filter_map(|folder| fs::canonicalize(folder).ok()).collect();
    let (chain, done, plans) = Default::default();
    let mut walk = Walk { request, requested, chain, done, plans };
    for folder in folders {
        walk.visit(ChartFolder::read(folder)?)?;
    }
    Ok(walk.plans)
}

struct Walk<'a> {
    request: &'a DependencyRequest,
    /// A chart that was asked for goes before the charts that package it, even without `recursive`.
    requested: HashSet<PathBuf>,
    /// The real path and the name of each chart that is being visited.
    chain: Vec<(PathBuf, String)>,
    done: HashSet<PathBuf>,
    plans: Vec<Plan>,
}

impl Walk<'_> {
    fn visit(&mut self, folder: ChartFolder) -> Result<()> {
        let real = real_path(&folder.path)?;
        if folder.metadata.dependencies.is_none() || !self.done.insert(real.clone()) {
            return Ok(());
        }
        self.chain.push((real, folder.metadata.name.clone()));
        let plan = Plan::new(self.request, folder)?;
        for requirement in &plan.requirements {
            if let Origin::Folder(path) = &requirement.origin {
                let inner = self
                    .local(requirement, path, plan.is_locked)
                    .map_err(|it| requirement.explain(&it))?;
                if self.request.recursive || self.requested.contains(&real_path(path)?) {
                    self.visit(inner)?;
                }
            }
        }
        self.chain.pop();
        self.plans.push(plan);
        Ok(())
    }

    /// Reads and checks a `file://` dependency.
    fn local(
        &self,
        requirement: &Requirement,
        path: &Path,
        is_locked: bool,
    ) -> Result<ChartFolder> {
        let real = real_path(path)?;
        if let Some(start) = self.chain.iter().position(|(ancestor, _)| *ancestor == real) {
            let cycle = self.chain[start..].iter().chain([&self.chain[start]]);
            let names: Vec<&str> = cycle.map(|(_, name)| name.as_str()).collect();
            let message = format!("the dependencies form a cycle: {}", names.join(" -> "));
            return Err(Diagnostic::error(message).with_help("remove one of these dependencies"));
        }
        if self.chain.len() > MAX_DEPTH {
            let message = format!("file:// dependencies are nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::error(message));
        }
        let folder = ChartFolder::read(path)?;
        if !requirement.accepts(&folder.metadata) {
            let (path, found) = (path.display(), &folder.metadata.version);
            let message = format!(
                "{path} has version {found}, which does not match `{}`",
                requirement.version
            );
            return Err(Diagnostic::error(message).with_help(match is_locked {
                true => "the lock file has the old version; run `towline dependency update`",
                false => "change the dependency's `version`",
            }));
        }
        Ok(folder)
    }
}

impl Plan {
    fn new(request: &DependencyRequest, folder: ChartFolder) -> Result<Self> {
        let declared = folder.metadata.dependencies.iter().flatten().zip(&folder.places);
        let requirements =
            declared.map(|(it, place)| Requirement::new(&request.client, &folder.path, it, place));
        let requirements = requirements.collect::<Result<_>>()?;
        let lock_bytes = folder.read_lock()?;
        let lock = match Lock::of(&folder, lock_bytes.clone()) {
            // An update is how users repair a lock file, for example after a merge conflict.
            Err(_) if request.mode == Mode::Update => None,
            lock => {
                lock.map_err(|it| it.with_help("run `towline dependency update` to rewrite it"))?
            }
        };
        let is_locked = request.mode == Mode::Build && lock.is_some();
        let mut plan = Self { folder, lock, lock_bytes, is_locked, requirements };
        plan.use_locked_versions().map(|()| plan)
    }

    pub(super) fn declared(&self) -> Vec<Dependency> {
        self.requirements.iter().map(|requirement| requirement.declared.clone()).collect()
    }

    fn use_locked_versions(&mut self) -> Result<()> {
        let Some(lock) = self.lock.as_ref().filter(|_| self.is_locked) else { return Ok(()) };
        let out_of_sync = || {
            Diagnostic::error("the lock file is out of sync with the declared dependencies")
                .at(&lock.place, "this digest is for other dependencies")
                .with_help("run `towline dependency update`, and commit the lock file")
        };
        let as_written = self.folder.metadata.dependencies.as_deref().unwrap_or_default();
        let is_current = lock.digest == lock::digest(&self.declared(), &lock.dependencies)
            || self.folder.is_v1() && lock.digest == lock::legacy_digest(as_written);
        for (position, requirement) in self.requirements.iter_mut().enumerate() {
            let version =
                lock.version_of(position, &requirement.declared.name).filter(|_| is_current);
            requirement.version = version.ok_or_else(out_of_sync)?.to_owned();
        }
        Ok(())
    }
}

impl Requirement {
    fn new(client: &Client, folder: &Path, declared: &Dependency, place: &Place) -> Result<Self> {
        let (declared, version) = (declared.clone(), declared.version.clone());
        let mut requirement =
            Self { declared, version, origin: Origin::Vendored, place: place.clone() };
        match requirement.check().and_then(|()| requirement.locate(client, folder)) {
            Ok(origin) => Ok(Self { origin, ..requirement }),
            Err(error) => Err(requirement.explain(&error)),
        }
    }

    fn check(&self) -> Result<()> {
        let Dependency { name, version, .. } = &self.declared;
        let (message, help) =
            if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\']) {
                (format!("{name:?} is not a valid chart name"), "put any path into `repository`")
            } else if version.is_empty() {
                ("it has no version".to_owned(), "add one, or `version: \"*\"` for the newest")
            } else if Constraints::parse(version).is_err() {
                (
                    format!("`{version}` is not a version or a range"),
                    "use a form such as 1.2.3, ^1.2 or ~1.2.3",
                )
            } else {
                return Ok(());
            };
        Err(Diagnostic::error(message).with_help(help))
    }

    fn locate(&mut self, client: &Client, folder: &Path) -> Result<Origin> {
        let repository = self.declared.repository.clone();
        if let Some(name) = repository.strip_prefix('@').or(repository.strip_prefix("alias:")) {
            self.declared.repository = client.repository_file()?.get(name)?.url;
            Ok(Origin::Repository(name.to_owned()))
        } else if let Some(path) = repository.strip_prefix("file://") {
            // Helm removes `..` without following symlinks.
            let clean = towline_go::path::clean(folder.join(path).to_string_lossy().as_bytes());
            Ok(Origin::Folder(String::from_utf8_lossy(&clean).into_owned().into()))
        } else if repository.starts_with("oci://") {
            Ok(Origin::Registry)
        } else if is_url(&repository) {
            Ok(Origin::Repository(repository))
        } else if repository.is_empty() {
            Ok(Origin::Vendored)
        } else {
            let message = format!("`{}` is not a supported repository", redacted(&repository));
            Err(Diagnostic::error(message).with_help(
                "use https://, http://, oci://, file://, or \"@NAME\" for a repository that was added",
            ))
        }
    }

    pub(super) fn accepts(&self, chart: &Metadata) -> bool {
        satisfies(&chart.version, &self.version)
    }

    /// Adds the dependency's name and line to an error.
    pub(super) fn explain(&self, cause: &Diagnostic) -> Diagnostic {
        let (name, severity) = (printable(self.declared.local_name()), cause.severity());
        let error = Diagnostic::new(severity, format!("dependency `{name}`: {}", cause.message()));
        let error = error.with_id(cause.id()).at(&self.place, "declared here");
        let error = cause.labels().iter().fold(error, |error, it| error.at(&it.place, &it.text));
        let error = cause.notes().iter().fold(error, Diagnostic::with_note);
        cause.help().into_iter().fold(error, Diagnostic::with_help)
    }
}

fn real_path(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).map_err(|error| {
        io_error("read", path, &error).with_help("a file:// path starts at the chart's folder")
    })
}
