//! Warns about files that should not be published with a chart.

use memchr::memmem;
use towline_chart::{Chart, Dependency};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_go::semver::{Constraints, Version};

/// A base64 run of this length is a real key, not a placeholder.
const KEY_LINE: usize = 48;

/// Returns warnings about secrets, stray files, outdated subcharts and files that Helm cannot read in a chart's archive.
pub fn packaging_warnings(chart: &Chart) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::from_iter(super::version_warning(&chart.metadata().version));
    for (path, bytes) in chart.entries()? {
        let path = path.split_once('/').map_or(&*path, |(_, inside)| inside);
        let warning = warning(chart, path, &bytes);
        // Report a .git folder once, not once per file.
        warnings.extend(warning.filter(|warning| warnings.last() != Some(warning)));
    }
    let dependencies = chart.metadata().dependencies.iter().flatten();
    warnings.extend(dependencies.filter_map(|dependency| outside_range(chart, dependency)));
    warnings.extend(overwritten_subchart(chart));
    Ok(warnings)
}

/// As with Helm, an archive has one folder for each subchart's name.
fn overwritten_subchart(chart: &Chart) -> Option<Diagnostic> {
    let all = || chart.subcharts().iter().map(Chart::metadata);
    let name = &all().find(|a| all().any(|b| a.name == b.name && a.version != b.version))?.name;
    let message = format!(
        "charts/ has several versions of {name}, which overwrite each other in the archive"
    );
    Some(
        Diagnostic::warning(message)
            .with_help("keep one version, or install the chart from its folder"),
    )
}

/// Helm compares only names when it packages a chart.
fn outside_range(chart: &Chart, dependency: &Dependency) -> Option<Diagnostic> {
    let Dependency { name, version: range, .. } = dependency;
    let constraints = Constraints::parse(range).ok()?;
    let named = chart.subcharts().iter().map(Chart::metadata).filter(|it| it.name == *name);
    let found: Vec<&str> = named.map(|it| it.version.as_str()).collect();
    let fits = |version: &&str| Version::parse(version).is_ok_and(|it| constraints.matches(&it));
    (!found.is_empty() && !found.iter().any(fits)).then(|| {
        let found = found.join(" and ");
        Diagnostic::warning(format!("the chart needs {name} `{range}`, but charts/ has {found}"))
            .with_help("run `towline dependency update`, or change the dependency's `version`")
    })
}

fn warning(chart: &Chart, path: &str, bytes: &[u8]) -> Option<Diagnostic> {
    let name = path.rsplit('/').next()?;
    let ignore = |what: &str, rule: &str| {
        let help = format!("add `{rule}` to the .helmignore of the top-level chart");
        Some(Diagnostic::warning(format!("the archive contains {what}")).with_help(help))
    };
    if path.split('/').any(|part| part == ".git") {
        ignore(".git, with the repository's history and remote URLs", ".git")
    } else if is_environment_file(name) {
        ignore(&format!("{path}, which often contains passwords"), name)
    } else if name == path && name.ends_with(".tgz") && name.starts_with(&chart.metadata().name) {
        ignore(&format!("{path}, an earlier archive of this chart"), "/*.tgz")
    } else if is_read_by_helm(path, name) && Source::is_utf16(bytes) {
        let message = format!("Helm will reject or misread {path}, which is UTF-16");
        Some(Diagnostic::warning(message).with_help("save it as UTF-8"))
    } else if name.ends_with(".p12") || name.ends_with(".pfx") || contains_private_key(bytes) {
        let warning = Diagnostic::warning(format!("the archive contains a private key, in {path}"));
        let help = "remove the key and pass it at install time, or list the file in .helmignore";
        Some(warning.with_help(help))
    } else {
        None
    }
}

fn is_read_by_helm(path: &str, name: &str) -> bool {
    matches!(name, "values.yaml" | "values.schema.json")
        || path.split('/').any(|part| matches!(part, "templates" | "crds"))
}

fn is_environment_file(name: &str) -> bool {
    let variant = name.strip_prefix(".env.");
    name == ".env"
        || variant.is_some_and(|variant| !["example", "sample", "template"].contains(&variant))
}

/// Looks for a PEM, OpenSSH or OpenPGP block with a real body, which may follow a few header lines.
fn contains_private_key(bytes: &[u8]) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    memmem::find_iter(bytes, "-----BEGIN ").any(|at| {
        let block = &bytes[at..bytes.len().min(at + 400)];
        let block = &block[..memmem::find(block, b"-----END").unwrap_or(block.len())];
        memmem::find(block, b"PRIVATE KEY").is_some()
            && block.split(|byte| !is_base64(byte)).any(|run| run.len() >= KEY_LINE)
    })
}

#[cfg(test)]
mod tests {
    use towline_chart::File;

    use super::*;

    #[test]
    fn secrets_get_one_warning_each_and_placeholders_none() {
        let armour = |kind: &str, body: &str| {
            format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----")
        };
        let files = [
            ("Chart.yaml", "name: c\nversion: 1.0.0".to_owned()),
            (".env", String::new()),
            (".env.example", String::new()),
            (".git/HEAD", String::new()),
            (".git/config", String::new()),
            (".gitignore", String::new()),
            ("c-0.9.0.tgz", String::new()),
            ("ca.crt", armour("CERTIFICATE", &"A".repeat(64))),
            ("tls.key", armour("EC PRIVATE KEY", &"A".repeat(64))),
            ("values.yaml", armour("PRIVATE KEY", "...")),
        ];
        let chart =
            Chart::from_files("c", files.map(|(name, text)| File::new(name, text))).unwrap();
        let warnings = packaging_warnings(&chart).unwrap();
        assert_eq!(warnings.len(), 4, "{warnings:?}");
        for (warning, name) in warnings.iter().zip([".env", ".git", "c-0.9.0.tgz", "tls.key"]) {
            assert!(warning.message().contains(name), "{warning}");
        }
    }
}
