//! The XML reports, with the elements and attributes that helm-unittest writes.

use std::str::FromStr;
use std::time::Duration;
use std::{env, fs};

use towline_core::Host;
use towline_diagnostic::{Diagnostic, Result};
use towline_go::time::Time;
use towline_native::NativeHost;

use super::element::Element;
use super::{Counts, Report, Status, SuiteResult, TestResult};

const FRAMEWORK: &str = "helm-unittest";
const XUNIT_METHOD: &str = "Helm-Validation";

/// The format of a report file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum XmlFormat {
    JUnit,
    NUnit,
    XUnit,
    Sonar,
}

impl FromStr for XmlFormat {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.to_ascii_lowercase() {
            "junit" => Ok(Self::JUnit),
            "nunit" => Ok(Self::NUnit),
            "xunit" => Ok(Self::XUnit),
            "sonar" => Ok(Self::Sonar),
            _ => Err(Diagnostic::error(format!("{text:?} is not a report format"))
                .with_help("use JUnit, NUnit, XUnit or Sonar")),
        }
    }
}

impl Report {
    /// The contents of a report file. Its times are in UTC.
    pub fn to_xml(&self, format: XmlFormat) -> String {
        let now = Time::from_unix(NativeHost.now().as_secs() as i64);
        let [date, time] = [&b"2006-01-02"[..], b"15:04:05"]
            .map(|it| String::from_utf8_lossy(&now.format(it)).into_owned());
        let suites = self.suites();
        let root = match format {
            XmlFormat::JUnit => Element::new("testsuites").children(
                suites
                    .enumerate()
                    .map(|(id, suite)| junit_suite(id, suite, &format!("{date}T{time}"))),
            ),
            XmlFormat::NUnit => nunit(self).attribute("date", date).attribute("time", time),
            XmlFormat::XUnit => Element::new("assemblies")
                .children(suites.map(|suite| xunit_assembly(suite, &date, &time))),
            XmlFormat::Sonar => Element::new("testExecutions")
                .attribute("version", 1)
                .children(suites.map(sonar_file)),
        };
        root.to_string()
    }
}

/// A test as all formats see it.
struct Case<'a> {
    name: &'a str,
    duration: Duration,
    counts: Counts,
    /// Why it did not pass.
    details: String,
}

impl Case<'_> {
    /// The element that NUnit and XUnit have in common.
    fn failure(&self) -> Element {
        Element::new("failure").children([
            Element::new("message").text("Failed"),
            Element::new("stack-trace").text(&self.details),
        ])
    }
}

impl SuiteResult {
    /// A suite that could not run has one test, so that a reader of the report sees the error.
    fn cases(&self) -> impl Iterator<Item = Case<'_>> {
        let error = self.error.as_ref().map(|error| Case {
            name: "Execution Error",
            duration: Duration::ZERO,
            counts: Counts::ERRORED,
            details: error.to_string(),
        });
        error.into_iter().chain(self.tests.iter().map(TestResult::case))
    }

    fn case_counts(&self) -> Counts {
        self.cases().map(|case| case.counts).sum()
    }

    fn class_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

impl TestResult {
    fn case(&self) -> Case<'_> {
        let details = match &self.status {
            Status::Passed => String::new(),
            Status::NothingSelected => format!("SKIPPED '{}': no document is selected", self.name),
            Status::Skipped(reason) => format!("SKIPPED '{}': {reason}", self.name),
            Status::Errored(error) => error.to_string(),
            Status::Failed(failures) => (failures.iter())
                .flat_map(|it| {
                    it.causes.iter().map(move |cause| format!("{}\n{cause}\n", it.title()))
                })
                .collect(),
        };
        let counts = if matches!(self.status, Status::NothingSelected) {
            Counts::SKIPPED
        } else {
            self.counts()
        };
        Case { name: &self.name, duration: self.duration, counts, details }
    }
}

impl Counts {
    /// For the counts of one test or suite, the word for passed, skipped, failed or errored.
    fn word<T>(self, [passed, skipped, failed, errored]: [T; 4]) -> T {
        match self {
            Self { errored: 1.., .. } => errored,
            Self { failed: 1.., .. } => failed,
            Self { skipped: 1.., .. } => skipped,
            _ => passed,
        }
    }
}

fn seconds(duration: Duration) -> String {
    format!("{:.3}", duration.as_secs_f64())
}

fn host_name() -> String {
    let name = fs::read_to_string("/proc/sys/kernel/hostname").or_else(|_| env::var("HOSTNAME"));
    name.map_or("localhost".to_owned(), |name| name.trim().to_owned())
}

fn platform() -> String {
    format!("towline{}.{}-{}", env!("CARGO_PKG_VERSION"), env::consts::OS, env::consts::ARCH)
}

fn junit_suite(id: usize, suite: &SuiteResult, timestamp: &str) -> Element {
    let counts = suite.case_counts();
    let version = Element::new("property")
        .attribute("name", format!("{FRAMEWORK}.version"))
        .attribute("value", "1.6");
    let cases = suite.cases().map(|case| {
        let problem = |name, message| {
            Element::new(name)
                .attribute("message", message)
                .attribute("type", "")
                .text(&case.details)
        };
        let skipped = Element::new("skipped").attribute("message", &case.details);
        Element::new("testcase")
            .attribute("classname", suite.class_name())
            .attribute("name", case.name)
            .attribute("time", seconds(case.duration))
            .children(case.counts.word([
                None,
                Some(skipped),
                Some(problem("failure", "Failed")),
                Some(problem("error", "Error")),
            ]))
    });
    Element::new("testsuite")
        .attribute("id", id)
        .attribute("tests", counts.total())
        .attribute("failures", counts.failed - counts.errored)
        .attribute("errors", counts.errored)
        .attribute("package", "")
        .attribute("time", seconds(suite.duration()))
        .attribute("name", &suite.name)
        .attribute("timestamp", timestamp)
        .attribute("hostname", host_name())
        .children([Element::new("properties").children([version])])
        .children(cases)
}

fn nunit(report: &Report) -> Element {
    let counts: Counts = report.suites().map(SuiteResult::case_counts).sum();
    let environment = Element::new("environment")
        .attribute("nunit-version", "2.5.8.0")
        .attribute("clr-version", "unknown")
        .attribute("os-version", "unknown")
        .attribute("platform", platform())
        .attribute("cwd", env::current_dir().unwrap_or_default().display())
        .attribute("machine-name", host_name())
        .attribute("user", env::var("USER").unwrap_or_default())
        .attribute("user-domain", "");
    let culture = Element::new("culture-info")
        .attribute("current-culture", "")
        .attribute("current-uiculture", "");
    Element::new("test-results")
        .attribute("name", FRAMEWORK)
        .attribute("total", counts.total())
        .attribute("errors", counts.errored)
        .attribute("failures", counts.failed - counts.errored)
        .attribute("inconclusive", 0)
        .attribute("not-run", 0)
        .attribute("ignored", 0)
        .attribute("skipped", counts.skipped)
        .attribute("invalid", 0)
        .children([environment, culture])
        .children(report.suites().map(nunit_suite))
}

fn nunit_suite(suite: &SuiteResult) -> Element {
    let with_result = |element: Element, success: bool, counts: Counts, duration, asserts| {
        element
            .attribute("success", success)
            .attribute("time", seconds(duration))
            .attribute("executed", counts.word([true, false, true, false]))
            .attribute("asserts", asserts)
            .attribute("result", counts.word(["Success", "Skipped", "Failed", "Failed"]))
    };
    let cases = suite.cases().map(|case| {
        let reason = Element::new("reason").children([Element::new("message").text(&case.details)]);
        let failure = || Some(case.failure());
        let element = Element::new("test-case")
            .attribute("name", case.name)
            .attribute("description", format!("{}.{}", suite.class_name(), case.name))
            .children(case.counts.word([None, Some(reason), failure(), failure()]));
        with_result(element, case.counts.passed > 0, case.counts, case.duration, "0")
    });
    let element = Element::new("test-suite")
        .attribute("type", "TestFixture")
        .attribute("name", &suite.name)
        .attribute("description", suite.file.display())
        .children([Element::new("results").children(cases)]);
    with_result(element, suite.counts().failed == 0, suite.counts(), suite.duration(), "")
}

fn xunit_assembly(suite: &SuiteResult, date: &str, time: &str) -> Element {
    let counts = suite.case_counts();
    let with_counts = |element: Element| {
        element
            .attribute("time", seconds(suite.duration()))
            .attribute("total", counts.total())
            .attribute("passed", counts.passed)
            .attribute("failed", counts.failed - counts.errored)
            .attribute("skipped", counts.skipped)
    };
    let tests = suite.cases().map(|case| {
        let failure = |suffix| {
            Some(case.failure().attribute("exception-type", format!("{XUNIT_METHOD}{suffix}")))
        };
        let reason = Element::new("reason").text(&case.details);
        Element::new("test")
            .attribute("name", case.name)
            .attribute("type", suite.class_name())
            .attribute("method", XUNIT_METHOD)
            .attribute("time", seconds(case.duration))
            .attribute("result", case.counts.word(["Pass", "Skip", "Fail", "Fail"]))
            .children([Element::new("traits")])
            .children(case.counts.word([None, Some(reason), failure(""), failure("-Error")]))
    });
    let assembly = Element::new("assembly")
        .attribute("name", suite.file.display())
        .attribute("config-file", suite.file.display())
        .attribute("test-framework", FRAMEWORK)
        .attribute("run-date", date)
        .attribute("run-time", time);
    with_counts(assembly).attribute("errors", counts.errored).children([
        Element::new("environment").text(platform()),
        Element::new("errors"),
        with_counts(Element::new("collection").attribute("name", &suite.name)).children(tests),
    ])
}

fn sonar_file(suite: &SuiteResult) -> Element {
    let cases = suite.cases().map(|case| {
        let problem = case.counts.word([
            None,
            Some(("skipped", "Skipped")),
            Some(("failure", "Failed")),
            Some(("error", "Error")),
        ]);
        Element::new("testCase")
            .attribute("name", case.name)
            .attribute("duration", case.duration.as_millis())
            .children(problem.map(|(name, message)| {
                Element::new(name).attribute("message", message).text(&case.details)
            }))
    });
    Element::new("file").attribute("path", suite.file.display()).children(cases)
}
