//! Downloads dependencies in parallel. Each index is read at most once, and not at all if the cache has every chart.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use towline_chart::Chart;
use towline_core::chart::{newest_tag, skipped_tag_warning};
use towline_diagnostic::{Diagnostic, Result};
use towline_go::semver::Version;
use towline_images::{Reference, is_tag, tag_to_version, version_to_tag};
use towline_native::Workers;
use towline_oci::{Access, ChartArtifact, Registry, Store};
use towline_provenance::Verifier;
use towline_repository::{Client, Index, Repository};

use super::DependencyRequest;
use super::plan::{Origin, Plan, Requirement};
use crate::Ui;

const WORKERS: Workers = Workers::for_parsing(8);

/// A chart's archive, as it goes into `charts/`.
pub(super) struct PackedChart {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) bytes: Vec<u8>,
}

/// Identifies a download, so that dependencies that ask for the same thing share it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key<'a> {
    repository: &'a str,
    name: &'a str,
    version: &'a str,
    is_locked: bool,
}

impl<'a> Key<'a> {
    pub(super) fn new(plan: &Plan, requirement: &'a Requirement) -> Self {
        let repository = requirement.declared.repository.trim_end_matches('/');
        let (name, version) = (&requirement.declared.name, &requirement.version);
        Self { repository, name, version, is_locked: plan.is_locked }
    }

    /// The name of one version in the cache.
    fn cache_name(&self, version: &str) -> String {
        format!("{}/{}:{version}", self.repository, self.name)
    }

    fn packed(&self, version: String, bytes: Vec<u8>) -> PackedChart {
        PackedChart { name: self.name.to_owned(), version, bytes }
    }
}

/// Fetches every remote dependency. If several fail, all but the last are reported to `ui`.
pub(super) fn fetch_all<'a>(
    request: &DependencyRequest,
    plans: &'a [Plan],
    ui: &dyn Ui,
) -> Result<BTreeMap<Key<'a>, PackedChart>> {
    let requirements = plans
        .iter()
        .flat_map(|plan| plan.requirements.iter().map(move |it| (Key::new(plan, it), it)));
    let remote = requirements.filter(|(_, requirement)| {
        matches!(requirement.origin, Origin::Registry | Origin::Repository(_))
    });
    let jobs = Vec::from_iter(BTreeMap::from_iter(remote.rev()));

    let keyring = request.verify.as_ref().filter(|_| !jobs.is_empty());
    let verifier = keyring.map(|keyring| keyring.verifier()).transpose()?;
    let mut fetcher = Fetcher { client: &request.client, verifier, servers: HashMap::new(), ui };
    for (key, _) in &jobs {
        fetcher.servers.entry(key.repository).or_default().charts.push(key.name);
    }
    let results = WORKERS.map(&jobs, |(key, requirement)| fetcher.fetch(*key, requirement));
    let (mut downloads, mut failure) = (BTreeMap::new(), None);
    for ((key, requirement), result) in jobs.iter().zip(results) {
        match result {
            Ok(packed) => drop(downloads.insert(*key, packed)),
            Err(error) => {
                failure.replace(requirement.explain(&error)).iter().for_each(|it| ui.report(it))
            }
        }
    }
    failure.map_or(Ok(downloads), Err)
}

struct Fetcher<'a> {
    client: &'a Client,
    verifier: Option<Verifier>,
    servers: HashMap<&'a str, Server<'a>>,
    ui: &'a dyn Ui,
}

/// One `repository`. The first worker that needs it connects, while the others wait.
#[derive(Default)]
struct Server<'a> {
    charts: Vec<&'a str>,
    index: OnceLock<Result<(Repository<'a>, Index)>>,
    registry: OnceLock<Result<Registry>>,
}

struct Download {
    version: String,
    bytes: Vec<u8>,
    /// The name that the provenance file signs.
    file_name: String,
    provenance: Option<Vec<u8>>,
}

impl Fetcher<'_> {
    fn fetch(&self, key: Key<'_>, requirement: &Requirement) -> Result<PackedChart> {
        if let Some(bytes) = key.is_locked.then(|| self.cached(key)).flatten() {
            return Ok(key.packed(key.version.to_owned(), bytes));
        }
        let Download { version, bytes, file_name, provenance } = match &requirement.origin {
            Origin::Repository(name_or_url) => self.download(key, name_or_url)?,
            _ => self.pull(key, requirement)?,
        };
        let (cache, name) = (self.client.cache(), key.cache_name(&version));
        if let Some(verifier) = &self.verifier {
            let provenance = provenance.ok_or_else(|| {
                Diagnostic::error(format!("{file_name} has no provenance file"))
                    .with_help("omit --verify, or ask the chart's owner to sign it")
            })?;
            verifier.verify(&provenance, &file_name, &bytes)?;
            cache.store(&format!("{name}.prov"), &provenance);
        }
        cache.store(&name, &bytes);
        Ok(key.packed(version, bytes))
    }

    fn cached(&self, key: Key<'_>) -> Option<Vec<u8>> {
        let (cache, name) = (self.client.cache(), key.cache_name(key.version));
        let bytes = cache.named(&name)?;
        if let Some(verifier) = &self.verifier {
            let file_name = format!("{}-{}.tgz", key.name, key.version);
            verifier.verify(&cache.named(&format!("{name}.prov"))?, &file_name, &bytes).ok()?;
        }
        Some(bytes)
    }

    fn download(&self, key: Key<'_>, name_or_url: &str) -> Result<Download> {
        let server = &self.servers[key.repository];
        let open = || {
            let repository = self.client.repository(name_or_url)?;
            repository.index(&server.charts).map(|index| (repository, index))
        };
        let (repository, index) = server.index.get_or_init(open).as_ref().map_err(Clone::clone)?;
        let entry = match Version::parse(key.version) {
            Ok(version) if key.is_locked => index.exact(key.name, &version)?,
            _ => index.select(key.name, key.version)?,
        };
        let archive = repository.archive(entry)?;
        Ok(Download {
            version: entry.version.original().to_owned(),
            provenance: if self.verifier.is_some() { archive.provenance()? } else { None },
            bytes: archive.bytes,
            file_name: archive.file_name,
        })
    }

    fn pull(&self, key: Key<'_>, requirement: &Requirement) -> Result<Download> {
        let reference = Reference::url(&format!("{}/{}", key.repository, key.name))?;
        let connect =
            || Registry::new(&reference.host, self.client.options().clone(), Access::Pull);
        let registry = self.servers[key.repository].registry.get_or_init(connect);
        let registry = registry.as_ref().map_err(Clone::clone)?;
        let repository = towline_oci::Repository::new(registry, &reference.repository);

        // An exact version needs no list of tags, which some registries refuse.
        let tag = version_to_tag(key.version);
        let is_exact = is_tag(&tag) && Version::parse(key.version).is_ok();
        let exact = is_exact.then(|| registry.resolve(&reference.repository, &tag));
        let (tag, manifest) = match exact.transpose()?.flatten() {
            Some(manifest) => (tag, manifest),
            None => {
                let tags = registry.tags(&reference.repository)?;
                let tag = newest_tag(&tags, key.version, &reference.name())?;
                if let Some(warning) = skipped_tag_warning(&tags, key.version, &tag) {
                    self.ui.report(&requirement.explain(&warning));
                }
                repository.find(&tag).map(|manifest| (tag, manifest))?
            }
        };
        let version = tag_to_version(&tag);
        let file_name = format!("{}-{version}.tgz", key.name);
        let (cache, digest) = (self.client.cache(), manifest.digest.to_string());
        if let Some(bytes) = cache.named(&digest).filter(|_| self.verifier.is_none()) {
            return Ok(Download { version, bytes, file_name, provenance: None });
        }
        let ChartArtifact { archive, provenance, .. } = ChartArtifact::load(repository, &manifest)?;
        Chart::from_archive(&format!("{reference}:{tag}"), &archive)?;
        cache.store(&digest, &archive);
        Ok(Download { version, bytes: archive, file_name, provenance })
    }
}
