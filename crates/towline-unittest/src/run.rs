//! Runs the suites of each chart, and stores their snapshots.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use towline_chart::{Chart, Downloader, HelmVersion};
use towline_core::{Host, OutputFile, chart};
use towline_diagnostic::Result;
use towline_native::{NativeHost, Workers, files};

use crate::coverage::Tally;
use crate::discover::{Discovery, Unreadable};
use crate::snapshot::SnapshotFile;
use crate::suite::Suite;
use crate::worker::{Finished, Job, Worker};
use crate::{ChartCoverage, ChartResult, CoverageScope, Report, Status, SuiteResult};

/// That of the Helm library in helm-unittest.
pub(crate) const DEFAULT_KUBE_VERSION: [&str; 2] = ["1", "20"];

/// What to test, and how. The defaults are helm-unittest's.
#[derive(Clone)]
pub struct Request {
    /// Chart folders or archives.
    pub charts: Vec<PathBuf>,
    /// The suite files, as patterns from each chart's folder.
    pub suite_patterns: Vec<String>,
    /// Values files for every test, as patterns from the working directory.
    pub values_patterns: Vec<String>,
    /// A chart whose templates are suites, as a path from each chart's folder.
    pub suites_chart: Option<PathBuf>,
    /// Whether to run the suites of enabled subcharts too.
    pub with_subcharts: bool,
    /// Whether an unknown field in a suite is an error.
    pub is_strict: bool,
    /// Whether to stop a chart's tests at the first failure.
    pub fails_fast: bool,
    /// Whether to replace the snapshots that differ.
    pub updates_snapshots: bool,
    /// Whether to ignore values.schema.json.
    pub skips_schema_validation: bool,
    /// Where to write the last output of each template.
    pub debug_folder: Option<PathBuf>,
    /// Whether to measure coverage, and of which templates.
    pub coverage: Option<CoverageScope>,
    /// The version of Helm to reproduce.
    pub helm: HelmVersion,
    /// Downloads the documents that schemas refer to.
    pub downloader: Option<Downloader>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            charts: Vec::new(),
            suite_patterns: vec!["tests/*_test.yaml".to_owned()],
            values_patterns: Vec::new(),
            suites_chart: None,
            with_subcharts: true,
            is_strict: false,
            fails_fast: false,
            updates_snapshots: false,
            skips_schema_validation: false,
            debug_folder: None,
            coverage: None,
            helm: HelmVersion::V3_20,
            downloader: None,
        }
    }
}

/// Runs the tests, and passes each chart's result to `on_chart` when it is ready. Call it on a large stack.
pub fn run(request: &Request, mut on_chart: impl FnMut(&ChartResult)) -> Report {
    let start = Instant::now();
    let mut session = Session { request, kube_version: DEFAULT_KUBE_VERSION.map(String::from) };
    let mut charts = Vec::new();
    for path in &request.charts {
        let mut result = ChartResult { path: path.clone(), ..ChartResult::default() };
        if let Err(Unreadable { file, error }) = session.chart(path, &mut result) {
            result.suites.extend(file.map(|file| SuiteResult {
                file,
                error: Some(error.clone()),
                ..SuiteResult::default()
            }));
            result.error = Some(error);
        }
        on_chart(&result);
        let stops = request.fails_fast && result.error.is_some();
        charts.push(result);
        if stops {
            break;
        }
    }
    Report { charts, duration: start.elapsed() }
}

struct Session<'a> {
    request: &'a Request,
    /// helm-unittest keeps this in a global variable, so a test that sets none gets that of the test before it.
    kube_version: [String; 2],
}

type SnapshotFiles<'a> = BTreeMap<&'a Path, Result<SnapshotFile>>;

impl Session<'_> {
    fn chart(&mut self, path: &Path, result: &mut ChartResult) -> Result<(), Unreadable> {
        let chart =
            chart::load(&NativeHost, path)?.with_downloader(self.request.downloader.as_ref());
        result.name.clone_from(&chart.metadata().name);
        let Discovery { suites, warnings, .. } = Discovery::run(self.request, &chart, path)?;
        result.warnings = warnings;
        result.inputs = inputs(&suites);

        let mut paths: Vec<&Path> = suites.iter().map(|suite| &*suite.snapshot_file).collect();
        paths.dedup();
        let snapshots: SnapshotFiles<'_> = paths
            .iter()
            .copied()
            .zip(Workers::on_all_cores().map(&paths, |it| SnapshotFile::read(it)))
            .collect();
        let jobs = self.jobs(&suites, &snapshots, NativeHost.entropy()?);
        let (mut finished, tally) = self.execute(&chart, &jobs)?;
        if let Some(scope) = self.request.coverage {
            result.coverage = Some(ChartCoverage::new(&chart, self.request.helm, scope, &tally)?);
        }

        let unstored = store(&snapshots, &jobs, &finished);
        self.write_outputs(&mut finished)?;
        let mut finished = finished.into_iter();
        for suite in &suites {
            let error =
                snapshots.get(&*suite.snapshot_file).and_then(|file| file.as_ref().err()).cloned();
            let count = if error.is_some() { 0 } else { suite.tests.len() };
            let mut own = SuiteResult {
                name: suite.name.clone(),
                file: suite.file.clone(),
                error,
                ..SuiteResult::default()
            };
            for test in finished.by_ref().take(count) {
                own.snapshots += test.snapshots.texts.len();
                own.failed_snapshots += test.snapshots.failed;
                own.tests.push(test.result);
                result.warnings.extend(test.warnings);
            }
            if own.error.is_some() || !own.tests.is_empty() {
                result.suites.push(own);
            }
        }
        result.suites.extend(unstored);
        Ok(())
    }

    fn jobs<'a>(
        &mut self,
        suites: &'a [Suite],
        snapshots: &'a SnapshotFiles<'_>,
        seed: [u8; 32],
    ) -> Vec<Job<'a>> {
        let mut jobs = Vec::new();
        for suite in suites {
            let Some(Ok(snapshots)) = snapshots.get(&*suite.snapshot_file) else { continue };
            for test in &suite.tests {
                for (current, own) in self.kube_version.iter_mut().zip(&test.settings.kube_version)
                {
                    if !own.is_empty() && test.settings.skip_reason.is_empty() {
                        current.clone_from(own);
                    }
                }
                jobs.push(Job {
                    suite,
                    test,
                    snapshots,
                    kube_version: self.kube_version.clone(),
                    seed,
                });
            }
        }
        jobs
    }

    /// Returns a result for each job, or with `fails_fast`, for those up to the first that failed.
    fn execute(&self, chart: &Chart, jobs: &[Job<'_>]) -> Result<(Vec<Finished>, Tally)> {
        let last = AtomicUsize::new(usize::MAX);
        let shares = Workers::on_all_cores().share(jobs.len(), |queue| {
            let (mut worker, mut share) = (Worker::new(self.request, chart)?, Vec::new());
            for index in queue.take_while(|index| *index <= last.load(Ordering::Relaxed)) {
                let finished = worker.run(&jobs[index]);
                if self.request.fails_fast
                    && matches!(finished.result.status, Status::Failed(_) | Status::Errored(_))
                {
                    last.fetch_min(index, Ordering::Relaxed);
                }
                share.push((index, finished));
            }
            Ok((share, worker.tally))
        });
        let (shares, tallies): (_, Vec<Tally>) = shares.into_iter().collect::<Result<_>>()?;
        let mut finished = Workers::in_order(shares);
        finished.truncate(last.into_inner().saturating_add(1));
        Ok((finished, tallies.into_iter().fold(Tally::default(), Tally::merged)))
    }

    fn write_outputs(&self, finished: &mut [Finished]) -> Result<()> {
        let Some(folder) = &self.request.debug_folder else { return Ok(()) };
        let last: BTreeMap<_, _> =
            finished.iter_mut().flat_map(|it| std::mem::take(&mut it.outputs)).collect();
        files::write_all(&Vec::from_iter(
            last.into_iter().map(|(path, text)| OutputFile::ordinary(folder.join(path), text)),
        ))
    }
}

fn inputs(suites: &[Suite]) -> Vec<PathBuf> {
    let tests = suites.iter().flat_map(|suite| &suite.tests);
    let values_files = tests.flat_map(|test| &test.settings.values_files).map(|(file, _)| file);
    suites.iter().map(|suite| &suite.file).chain(values_files).cloned().collect()
}

/// Writes the snapshot files that changed. Returns a failed suite for each that could not be written.
fn store(
    snapshots: &SnapshotFiles<'_>,
    jobs: &[Job<'_>],
    finished: &[Finished],
) -> Vec<SuiteResult> {
    let mut taken: BTreeMap<&Path, Vec<_>> = BTreeMap::new();
    for (index, job) in jobs.iter().enumerate() {
        let test = (job.test.name.as_str(), finished.get(index).map(|it| &it.snapshots));
        taken.entry(&job.suite.snapshot_file).or_default().push(test);
    }
    let update = |(path, tests): (&Path, Vec<_>)| {
        snapshots.get(path)?.as_ref().ok()?.update(tests.into_iter())
    };
    let updated: Vec<OutputFile> = taken.into_iter().filter_map(update).collect();
    let failure = |(written, file): (Result<()>, OutputFile)| {
        Some(SuiteResult { file: file.path, error: Some(written.err()?), ..SuiteResult::default() })
    };
    files::write_each(&updated).into_iter().zip(updated).filter_map(failure).collect()
}
