//! `towline bundle`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use serde_json::json;
use towline_core::{OutputFile, Response, input};
use towline_diagnostic::{Diagnostic, Result, counted};
use towline_images::Inventory;
use towline_oci::bundle::{Created, Lock, Platform, Recipe};
use towline_oci::{Access, Registry, Store};

use super::progress::Bars;
use super::report::ReportArgs;
use super::source::{Source, SourceArgs};
use super::{RegistryArgs, mirror};
use crate::host::NativeHost;

/// Put a chart or a Tunnel and all its images into one file, for an air gap
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline bundle ./my-chart -f production.yaml -o app.tar
  towline bundle oci://registry.example.com/charts/app:1.2.3 --platform linux/amd64 -o app.tar
  towline bundle tunnel.yaml -o tunnel.tar --locked")]
pub(crate) struct Args {
    /// The file to write: an OCI image layout as a tar file
    #[arg(short, long, value_name = "FILE.tar")]
    output: PathBuf,
    /// Keep only these platforms, such as linux/arm64. This changes the digest of each image's index
    #[arg(long, value_name = "OS/ARCH", value_delimiter = ',')]
    platform: Vec<String>,
    /// The lock file [default: CHART.images.lock beside the output]
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Take the lock file's digests, and refuse inputs that it does not match
    #[arg(long)]
    locked: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    registry: RegistryArgs,
    /// As --plain-http, for this registry alone
    #[arg(long, value_name = "HOST")]
    plain_http_host: Vec<String>,
    /// The registry that --username and --password are for [default: the chart's, or the only one]
    #[arg(long, value_name = "HOST")]
    login_host: Option<String>,
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let chart_host = self.source.host();
        let login_host = self.login_host.as_deref().or(chart_host.as_deref());
        let flags = self.flags_for(chart_host.as_deref().unwrap_or_default(), login_host);
        match self.source.load(&flags) {
            Ok(source) => self.write(&source, login_host),
            Err(invalid) => Ok(invalid.into()),
        }
    }

    fn write(&self, source: &Source, login_host: Option<&str>) -> Result<Response> {
        let platforms: Result<BTreeSet<Platform>> =
            self.platform.iter().map(|text| text.parse()).collect();
        let platforms = &Vec::from_iter(platforms?);
        let chart = source.item()?;
        let lock_path = self.lock_path(&chart.repository)?;
        let locked = self.locked.then(|| read_lock(&lock_path)).transpose()?;
        let (relocation, inventory) =
            self.source.survey(source, |survey| Ok((survey.relocation()?, survey.inventory)))?;

        let registries = self.connect(&inventory, login_host)?;
        let images = inventory
            .references()
            .filter_map(|image| Some((image, registries.get(&image.host)? as &dyn Store)));
        let recipe = Recipe {
            chart,
            images: images.collect(),
            platforms,
            relocation,
            agent_namespace: source.tunnel.as_ref().map(|it| it.agent().namespace.clone()),
            locked: locked.as_ref(),
        };
        let created = recipe.write(&self.output, Bars::default().copier(false))?;

        let mut response = self.describe(&created, &lock_path);
        response.diagnostics = [inventory.warnings.clone(), created.remarks].concat();
        response
            .diagnostics
            .extend(mirror::unreached(&created.contents.relocation, "oci://PREFIX"));
        if source.tunnel.is_some() {
            let note =
                Diagnostic::note("the server's manifests are not in the bundle, only its image");
            response.diagnostics.push(note.with_help("build them with --set imageRegistry=PREFIX"));
        }
        if !self.locked {
            response.files.push(OutputFile::ordinary(lock_path, created.lock.to_yaml()?));
        }
        Ok(response)
    }

    fn lock_path(&self, chart: &str) -> Result<PathBuf> {
        let beside = || self.output.with_file_name(format!("{chart}.images.lock"));
        let lock = self.lock.clone().unwrap_or_else(beside);
        let is_same = |other: &Path| {
            other == self.output
                || other.canonicalize().is_ok_and(|other| {
                    self.output.canonicalize().is_ok_and(|output| output == other)
                })
        };
        if input::is_stdin(&self.output) || is_same(&lock) || is_same(self.source.path()) {
            return Err(Diagnostic::error(format!(
                "the bundle cannot be written to {}",
                self.output.display()
            ))
            .with_help("give -o a file of its own, such as app.tar"));
        }
        Ok(lock)
    }

    /// A chart can name any registry, so a password on the command line goes to one that the user chose.
    fn connect(
        &self,
        inventory: &Inventory,
        login_host: Option<&str>,
    ) -> Result<BTreeMap<String, Registry>> {
        let hosts: BTreeSet<&str> =
            inventory.references().map(|image| image.host.as_str()).collect();
        let login_host = login_host.or(hosts.first().copied().filter(|_| hosts.len() == 1));
        if login_host.is_none() && hosts.len() > 1 && self.registry.has_password() {
            return Err(Diagnostic::error("it is not clear which registry the password is for")
                .with_note(format!("the images come from {}", Vec::from_iter(hosts).join(", ")))
                .with_help(
                    "name it with --login-host, or log in to each with `helm registry login`",
                ));
        }
        let connect = |host: &str| {
            Ok((host.to_owned(), self.flags_for(host, login_host).connect(host, Access::Pull)?))
        };
        hosts.into_iter().map(connect).collect()
    }

    fn flags_for(&self, host: &str, login_host: Option<&str>) -> RegistryArgs {
        let is_plain = self.plain_http_host.iter().any(|plain| plain == host);
        self.registry.narrowed(is_plain, login_host == Some(host))
    }

    fn describe(&self, created: &Created, lock: &Path) -> Response {
        let Created { root, size, contents, .. } = created;
        let report = json!({
            "file": self.output.display().to_string(),
            "lock": lock.display().to_string(),
            "digest": root,
            "size": size,
            "chart": contents.chart,
            "images": contents.images,
            "unreached": contents.relocation.unreached,
        });
        let (file, images) = (self.output.display(), counted(contents.images.len(), "image"));
        let word = input::shell_path(&self.output);
        let summary = format!(
            "Wrote {file}: {} and {images}, {}; the digests are in {}.\n\
             Next:\n  towline sign {word} --key cosign.key   # from `cosign generate-key-pair`\n\
             On the other side:\n  towline verify {word} --key cosign.pub\n  \
             towline push {word} oci://PREFIX --values-out mirror-values.yaml",
            contents.chart.reference,
            HumanBytes(*size),
            lock.display(),
        );
        Response { summary, ..self.report.respond(format!("Digest: {root}\n"), &report) }
    }
}

fn read_lock(path: &Path) -> Result<Lock> {
    let source = input::read_text(&NativeHost, path);
    Lock::read(&source.map_err(|error| {
        error.with_help("name the lock file with --lock, or leave out --locked to make one")
    })?)
}
