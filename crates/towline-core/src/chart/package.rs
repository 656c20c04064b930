//! Prepares a chart for packaging, as `helm package` does.

use std::path::Path;

use towline_chart::Chart;
use towline_diagnostic::Result;

use super::load;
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

impl PackageOptions {
    /// Loads the chart at `path` with the overrides, and checks that it has its dependencies.
    pub fn load(&self, host: &dyn Host, path: &Path) -> Result<Chart> {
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
        Ok(chart)
    }
}
