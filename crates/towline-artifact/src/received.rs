//! Opens bundles that someone else made: to describe one, or to take a chart out of it.

use std::path::{Path, PathBuf};

use towline_chart::Chart;
use towline_core::chart::newest_tag;
use towline_diagnostic::{Diagnostic, Result};
use towline_oci::bundle::{Bundle, Summary};
use towline_oci::{ChartArtifact, Layout};

use crate::fetch::Download;
use crate::input::{Input, is_archive};
use crate::pull::PullOptions;

/// Describes one bundle. Several paths must be its parts.
pub fn summary(paths: &[PathBuf]) -> Result<Summary> {
    let message = match distinct(paths)[..] {
        [path] => match Input::detect(path)? {
            Input::Layout(path) => return Bundle::required(&Layout::open(&path)?)?.summary(),
            Input::Package(_) => format!("{} is not a bundle", path.display()),
        },
        _ => "`show` takes one bundle".to_owned(),
    };
    let help = "for a chart, name a section: `towline show all|chart|values|readme|crds CHART`; \
                if you compressed a bundle, decompress it first";
    Err(Diagnostic::error(message).with_help(help))
}

/// Drops repeated names of one layout, such as the parts that `app.tar.*` expands to.
pub(crate) fn distinct<P: AsRef<Path>>(paths: &[P]) -> Vec<&P> {
    let mut seen = std::collections::HashSet::new();
    paths.iter().filter(|path| seen.insert(Layout::index_file(path.as_ref()))).collect()
}

/// A chart in a bundle, written `FILE.tar` or `FILE.tar:NAME`.
pub(crate) struct ChartInBundle {
    pub(crate) file: PathBuf,
    pub(crate) name: Option<String>,
}

impl ChartInBundle {
    /// Returns `None` if `path` does not start with a bundle's path.
    pub(crate) fn parse(path: &Path) -> Option<Self> {
        if is_archive(path) {
            return Some(Self { file: path.to_owned(), name: None });
        }
        let text = path.to_str().filter(|_| !path.exists())?;
        let mut splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let (file, name) = splits.find(|(file, _)| is_archive(Path::new(file)))?;
        Some(Self { file: file.into(), name: Some(name.to_owned()) })
    }

    pub(crate) fn read(&self, options: &PullOptions) -> Result<Download> {
        let note = "a chart archive is gzipped, so this tar file was taken for a bundle";
        let layout =
            Layout::open(&self.file).map_err(|error| match Layout::is_split(&self.file) {
                true => error,
                false => error.with_note(note),
            })?;
        let bundle = Bundle::required(&layout)?;
        let member = &bundle.chart(self.name.as_deref())?.member;
        let origin = format!("{}:{}", bundle.name(), member.reference);
        if options.version.as_ref().is_some_and(|version| *version != member.version()) {
            newest_tag(member.tag.as_slice(), options.range(), &origin)?;
        }
        let ChartArtifact { archive, provenance, .. } = bundle.load(member)?;
        let chart = Chart::from_archive(&origin, &archive)?;
        let file_name = chart.archive_name();
        let verified = options.check(&origin, provenance.as_deref(), &file_name, &archive)?;
        Ok(Download { chart, archive, file_name, provenance, verified, manifest: None })
    }
}
