//! Helm's getter: `towline://tunnel/NAME[:VERSION]?PATH=VALUE&...` is the chart that `build` makes of that Tunnel.

use percent_encoding::percent_decode_str;
use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::tunnel::Draft;
use towline_konnectivity::{Invalid, Tunnel, agent};

use crate::Response;
use crate::tunnel::{DEFAULT_VERSION, Edition, Fleet, Overrides};

const PREFIX: &str = "towline://tunnel/";
const EXAMPLE: &str = "towline://tunnel/roma?kubernetesVersion=1.34&endpoint.host=10.0.0.1";

/// The output is the chart's archive.
pub fn chart_at(url: &str) -> Response {
    get(url).unwrap_or_else(Response::from)
}

fn get(url: &str) -> Result<Response, Invalid> {
    let (path, query) = split(url)?;
    let path = decoded(path)?;
    let (name, version) = path.split_once(':').unwrap_or((&path, DEFAULT_VERSION));
    // Refuses what `build --version` refuses.
    Edition::new(version, 0)?;
    // A `+` stays one, as in v1.34.3+k0s.0.
    let set = query.split('&').filter(|pair| !pair.is_empty()).map(decoded);
    let overrides = Overrides { set: set.collect::<Result<_>>()?, name: None };
    let fleet = Fleet::new(overrides.apply(vec![Draft::blank(Some(name))?])?)?;
    // Unlike `build`, this does not render the chart as a trial: Helm is about to.
    let pack = |tunnel: &Tunnel| Ok((agent::chart_of(tunnel, version)?.to_archive(0)?, Vec::new()));
    let (archive, diagnostics) = fleet.process(0, pack);
    let reports_failure = archive.is_none();
    Ok(Response { reports_failure, diagnostics, ..Response::output(archive.unwrap_or_default()) })
}

/// The last part of the path, and the query.
fn split(url: &str) -> Result<(&str, &str)> {
    if url.contains('#') {
        return Err(Diagnostic::error("a `#` in the URL would cut off the fields after it")
            .with_help("write it as %23"));
    }
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let path = address.strip_prefix(PREFIX).map(|path| path.trim_end_matches('/'));
    let path = path.filter(|path| !path.is_empty() && !path.contains('/')).ok_or_else(|| {
        Diagnostic::error(format!("{address} does not have the form {PREFIX}NAME"))
            .with_help(format!("as in '{EXAMPLE}', in quotes for the shell"))
    })?;
    Ok((path, query))
}

fn decoded(text: &str) -> Result<String> {
    percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| {
        Diagnostic::error(format!("`{text}` in the URL does not decode to UTF-8"))
            .with_help("write a percent sign as %25")
    })
}

#[cfg(test)]
mod tests {
    use towline_chart::Chart;

    use super::*;

    #[test]
    fn the_url_gives_name_version_and_fields() {
        let response = chart_at(
            "towline://tunnel/roma:1.2.3?kubernetesVersion=v1.34.3+k0s.0&&endpoint.host=%32001:db8::1\
             &agent.podAnnotations.note=a%26b",
        );
        let chart = Chart::from_archive("got", &response.output).unwrap();
        assert_eq!(chart.archive_name(), "konnectivity-roma-1.2.3.tgz");
        let values = chart.values().unwrap().unwrap();
        assert!(["2001:db8::1", "a&b"].iter().all(|text| values.text().contains(text)));
    }

    #[test]
    fn a_wrong_url_is_refused_with_the_cause() {
        for (url, cause) in [
            ("towline://roma/x?a=b", "does not have the form"),
            ("towline://tunnel/?a=b", "does not have the form"),
            ("towline://tunnel/a/index.yaml", "does not have the form"),
            ("towline://tunnel/a?x=1#y", "%23"),
            ("towline://tunnel/a?x=%ff", "UTF-8"),
            ("towline://tunnel/a:latest", "cannot be a chart's version"),
            ("towline://tunnel/a?kubernetesVersion=1.34", "endpoint"),
        ] {
            let response = chart_at(url);
            let report = format!("{:?}", response.diagnostics);
            assert!(response.failed() && report.contains(cause), "{url}: {report}");
        }
    }
}
