//! Packages a chart as `helm package` does.

use std::path::Path;

use towline_chart::Chart;
use towline_diagnostic::{Diagnostic, Result};

use super::{load, packaging_warnings};
use crate::Host;

/// How to package charts.
#[derive(Clone, Debug, Default)]
pub struct PackageOptions {
    /// Overrides `version` in Chart.yaml, unless empty.
    pub version: Option<String>,
    /// Overrides `appVersion` in Chart.yaml, unless empty.
    pub app_version: Option<String>,
    /// The modification time of every archive entry, in seconds since the Unix epoch.
    pub modified: u64,
}

/// A packaged chart.
pub struct Package {
    /// The chart, with the overrides applied.
    pub chart: Chart,
    /// The .tgz.
    pub archive: Vec<u8>,
    /// Warnings about files that should not be published.
    pub warnings: Vec<Diagnostic>,
}

impl PackageOptions {
    /// Validates and packages the chart at `path`.
    pub fn package(&self, host: &dyn Host, path: &Path) -> Result<Package> {
        let chart = load(host, path)?.with_metadata(|metadata| {
            let given = |setting: &Option<String>| setting.clone().filter(|text| !text.is_empty());
            if let Some(version) = given(&self.version) {
                metadata.version = version;
            }
            if let Some(version) = given(&self.app_version) {
                metadata.app_version = version;
            }
        })?;
        chart.check_dependencies()?;
        let (mut archive, mut warnings) = (Ok(Vec::new()), Ok(Vec::new()));
        host.join(&mut || archive = chart.to_archive(self.modified), &mut || {
            warnings = chart.check_syntax().and_then(|()| packaging_warnings(&chart));
        });
        Ok(Package { warnings: warnings?, archive: archive?, chart })
    }
}
