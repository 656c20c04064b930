//! Packages charts and Helm plugins, and optionally signs them.

use std::path::{Path, PathBuf};

use towline_core::OutputFile;
use towline_core::chart::{PackageOptions, packaging_warnings};
use towline_diagnostic::{Diagnostic, Result};
use towline_native::{Background, NativeHost};

use crate::Ui;
use crate::plugin::Plugin;
use crate::provenance::SignOptions;

/// A request to package charts and plugins.
pub struct PackageRequest {
    /// The charts and plugins.
    pub paths: Vec<PathBuf>,
    /// The output folder.
    pub destination: PathBuf,
    /// The versions and the timestamp to use.
    pub options: PackageOptions,
    /// The key to sign each archive with, if any.
    pub sign: Option<SignOptions>,
}

/// A packaged chart or plugin, for the caller to write.
pub struct Packaged {
    /// Whether it is a plugin.
    pub is_plugin: bool,
    /// The .tgz.
    pub archive: OutputFile,
    /// Its provenance file, if it was signed.
    pub provenance: Option<OutputFile>,
    /// Warnings about files that should not be published.
    pub warnings: Vec<Diagnostic>,
}

impl PackageRequest {
    /// Returns one package per path.
    pub fn run(&self, ui: &dyn Ui) -> Result<Vec<Packaged>> {
        let background = Background::start();
        let mut packages: Vec<Packaged> = Vec::new();
        for path in &self.paths {
            let package = self.package(path, &background)?;
            if packages.iter().any(|earlier| earlier.archive.path == package.archive.path) {
                let path = package.archive.path.display();
                let message = format!("two of the charts would be written to {path}");
                let help = "package them into different folders";
                return Err(Diagnostic::error(message).with_help(help));
            }
            packages.push(package);
        }
        if let Some(options) = &self.sign {
            let signer = options.signer(ui)?;
            for package in &mut packages {
                package.provenance = Some(crate::provenance::sign(&signer, &package.archive)?);
            }
        }
        Ok(packages)
    }

    fn package(&self, path: &Path, background: &Background) -> Result<Packaged> {
        let packaged = |name: String, bytes| Packaged {
            is_plugin: false,
            archive: OutputFile::ordinary(self.destination.join(name), bytes),
            provenance: None,
            warnings: Vec::new(),
        };
        match Plugin::load(path, self.options.modified)? {
            Some(_) if self.options.version.is_some() => {
                let message =
                    format!("--version is for charts, and {} is a plugin", path.display());
                Err(Diagnostic::error(message).with_help("set it in plugin.yaml"))
            }
            Some(plugin) => {
                Ok(Packaged { is_plugin: true, ..packaged(plugin.archive_name(), plugin.archive) })
            }
            None => {
                let chart = self.options.load(&NativeHost, path)?;
                let copy = chart.clone();
                let warnings = background
                    .compute(move || copy.check_syntax().and_then(|()| packaging_warnings(&copy)));
                let archive = chart.to_archive(self.options.modified);
                Ok(Packaged { warnings: warnings()?, ..packaged(chart.archive_name(), archive?) })
            }
        }
    }
}
