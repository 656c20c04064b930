//! Prints parts of a chart, byte for byte as `helm show` does.

mod jsonpath;

use jsonpath::JsonPath;
use towline_chart::{Chart, Values};
use towline_diagnostic::{Diagnostic, Result};

use crate::input;

/// What to show of a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// All of the others, separated by `---`.
    All,
    /// Chart.yaml, normalised.
    Chart,
    /// values.yaml, as written.
    Values,
    /// The README.
    Readme,
    /// The files in crds/, including those of subcharts.
    Crds,
}

/// Returns one section of a chart. A section that the chart lacks is empty.
pub fn show(chart: &Chart, section: Section) -> Result<Vec<u8>> {
    let entries = chart.entries()?;
    let files = entries.iter().filter_map(|(path, bytes)| Some((path.split_once('/')?.1, bytes)));
    let includes = |part| section == part || section == Section::All;
    let mut output = Vec::new();
    let mut print = |needs_separator: bool, bytes: &[u8]| {
        let separator: &[u8] = if needs_separator { b"---\n" } else { b"" };
        output.extend([separator, bytes, b"\n"].concat());
    };
    if includes(Section::Chart) {
        print(false, chart.metadata().to_yaml()?.as_bytes());
    }
    let values = files.clone().find(|(name, _)| *name == "values.yaml");
    let readme = files.clone().find(|(name, _)| is_readme(name));
    for (part, file) in [(Section::Values, values), (Section::Readme, readme)] {
        if let Some((_, bytes)) = file.filter(|_| includes(part)) {
            print(section == Section::All, bytes);
        }
    }
    for (_, bytes) in files.filter(|(name, _)| includes(Section::Crds) && is_crd(name)) {
        print(!bytes.starts_with(b"---"), bytes);
    }
    Ok(output)
}

/// Applies a JSONPath template to a chart's default values. If it does not fit them, Helm prints nothing and succeeds,
/// so the cause is only a warning.
pub fn select_values(chart: &Chart, template: &str) -> Result<(String, Option<Diagnostic>)> {
    let template = JsonPath::parse(template).map_err(|cause| {
        Diagnostic::error(format!("--jsonpath is not valid: {cause}"))
            .with_help("write it as for kubectl, such as '{.image.tag}'")
    })?;
    let Some(source) = chart.values()? else { return Ok(Default::default()) };
    let mut values = Values::from_yaml(&source)?.to_json();
    values.sort_all_objects();
    Ok(match template.apply(&values) {
        Ok(text) => (text, None),
        Err(cause) => (
            String::new(),
            Some(Diagnostic::warning(format!("--jsonpath selects nothing: {cause}"))),
        ),
    })
}

fn is_readme(name: &str) -> bool {
    ["readme.md", "readme.txt", "readme"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

fn is_crd(mut path: &str) -> bool {
    while let Some((_, inside)) = path.strip_prefix("charts/").and_then(|it| it.split_once('/')) {
        path = inside;
    }
    path.starts_with("crds/") && input::has_extension(path.as_ref(), &input::MANIFEST_EXTENSIONS)
}
