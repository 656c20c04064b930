//! Loads a chart from a folder or an archive.

use std::path::Path;

use towline_chart::{Budget, Chart, File, IgnoreRules, MAX_CHART_BYTES, MAX_FILE_BYTES};
use towline_diagnostic::{Diagnostic, DiagnosticId, Result, Source};

use crate::{EntryKind, Host, input};

/// How deep a chart's folders may nest. This also stops symlink loops.
const MAX_FOLDER_DEPTH: usize = 128;

/// Loads a .tgz, or a chart folder without the files that its .helmignore excludes.
pub fn load(host: &dyn Host, path: &Path) -> Result<Chart> {
    if is_archive(host, path) {
        return read_archive(host, path, Chart::from_archive);
    }
    let (origin, files) = read_files(host, path)?;
    Chart::from_files(&origin, files)
}

/// Reads the files that [`load`] would, without interpreting them. Also returns the chart's name in messages.
pub fn read_files(host: &dyn Host, path: &Path) -> Result<(String, Vec<File>)> {
    let name = input::name(path);
    if is_archive(host, path) {
        return Ok((name, read_archive(host, path, File::unpack)?));
    }
    let origin = name.trim_end_matches('/');
    let rules = ignore_rules(host, path)?;
    let mut walk = Walk { host, origin, rules, budget: Budget::default(), files: Vec::new() };
    // Stop early, so that a wrong path such as a home folder is not read in full.
    if host.kind(&path.join("Chart.yaml")).is_none() {
        return Ok((origin.to_owned(), likely_charts(host, path)?));
    }
    walk.folder(path, "", 0)?;
    Ok((origin.to_owned(), walk.files))
}

fn is_archive(host: &dyn Host, path: &Path) -> bool {
    input::is_stdin(path) || host.kind(path) != Some(EntryKind::Folder)
}

fn read_archive<T>(host: &dyn Host, path: &Path, open: fn(&str, &[u8]) -> Result<T>) -> Result<T> {
    let opened = host.read(path, MAX_CHART_BYTES).and_then(|it| open(&input::name(path), &it));
    opened.map_err(|error| explain_not_an_archive(host, path, error))
}

/// Says what to pass instead, if `path` is one of the things that are often mistaken for a chart's archive.
pub fn explain_not_an_archive(host: &dyn Host, path: &Path, error: Diagnostic) -> Diagnostic {
    let (text, exists) = (path.to_string_lossy(), |path: &Path| host.kind(path).is_some());
    let is_host =
        |it: &str| !it.starts_with('.') && it.contains(['.', ':']) && !exists(it.as_ref());
    let is_yaml = exists(path) && input::has_extension(path, &["yaml", "yml", "json"]);
    if text.contains("://") {
        error.with_help("this command takes a local chart; download it with `towline pull`")
    } else if text.split_once('/').is_some_and(|(first, _)| is_host(first)) {
        error.with_help(format!("for a chart in a registry, write oci://{text}"))
    } else if is_yaml && exists(&path.with_file_name("Chart.yaml")) {
        error.with_help("pass the folder that contains Chart.yaml, and a values file with -f")
    } else if is_yaml {
        error.with_help("pass a chart folder or a .tgz; for a Tunnel, use `towline build`")
    } else {
        error
    }
}

fn ignore_rules(host: &dyn Host, folder: &Path) -> Result<IgnoreRules> {
    let path = folder.join(".helmignore");
    if host.kind(&path) != Some(EntryKind::File) {
        return Ok(IgnoreRules::default());
    }
    let bytes = host.read(&path, MAX_FILE_BYTES)?;
    if Source::is_utf16(&bytes) {
        return Err(Diagnostic::error(format!("{} is not UTF-8", path.display()))
            .with_help("save it as UTF-8; in Helm, UTF-16 rules match nothing"));
    }
    let rules = IgnoreRules::parse(&Source::decode_lossy(input::name(&path), bytes))?;
    let Some(rule) = rules.rule_that_ignores("Chart.yaml", false) else { return Ok(rules) };
    let help = if rule.text().starts_with('!') {
        "in Helm, `!pattern` excludes everything that does not match; list the files to exclude instead"
    } else {
        "use a narrower pattern; a leading `/` anchors it to the chart's folder"
    };
    Err(Diagnostic::error(".helmignore excludes Chart.yaml")
        .at(rule, "excluded by this rule")
        .with_help(help))
}

/// Lists a folder without Chart.yaml as empty files, so that the error can suggest the intended path.
fn likely_charts(host: &dyn Host, folder: &Path) -> Result<Vec<File>> {
    let names = host.list(folder)?.into_iter().map(|entry| {
        let inner = format!("{}/Chart.yaml", entry.name);
        if host.kind(&folder.join(&inner)).is_some() { inner } else { entry.name }
    });
    Ok(names.filter(|name| name != "Chart.yaml").map(|name| File::new(name, [])).collect())
}

struct Walk<'a> {
    host: &'a dyn Host,
    origin: &'a str,
    rules: IgnoreRules,
    budget: Budget,
    files: Vec<File>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path, prefix: &str, depth: usize) -> Result<()> {
        for entry in self.host.list(folder)? {
            let (path, name) = (folder.join(&entry.name), format!("{prefix}{}", entry.name));
            match entry.kind {
                kind if self.rules.ignores(&name, kind == EntryKind::Folder) => {}
                EntryKind::File => self.file(&path, name)?,
                EntryKind::Folder if depth < MAX_FOLDER_DEPTH => {
                    self.budget.spend(self.origin, &name, 0)?;
                    self.folder(&path, &format!("{name}/"), depth + 1)?;
                }
                EntryKind::Folder => return Err(input::too_deep(&path, MAX_FOLDER_DEPTH)),
                EntryKind::Other => {
                    let message = format!("{} cannot be part of a chart", path.display());
                    return Err(Diagnostic::error(message)
                        .with_note("it is a pipe, socket, device or broken symlink")
                        .with_help("remove it, or list it in .helmignore"));
                }
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, name: String) -> Result<()> {
        let bytes = self.host.read(path, MAX_FILE_BYTES).map_err(|error| match error.id() {
            DiagnosticId::TooLarge => {
                error.with_help("if the chart does not need it, list it in .helmignore")
            }
            _ => error,
        })?;
        self.budget.spend(self.origin, &name, bytes.len() as u64)?;
        self.files.push(File::new(name, bytes));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryHost;

    fn chart_that_ignores(rules: &str) -> Result<Chart> {
        let host = MemoryHost::default()
            .with_file("c/Chart.yaml", "name: c\nversion: 1.0.0")
            .with_file("c/.helmignore", rules)
            .with_file("c/README.md", "")
            .with_file("c/tmp/x", "");
        load(&host, Path::new("c"))
    }

    #[test]
    fn files_listed_in_helmignore_are_excluded() {
        let chart = chart_that_ignores("tmp/\n.helm*").unwrap();
        let names: Vec<_> = chart.entries().unwrap().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["c/Chart.yaml", "c/README.md"]);
    }

    #[test]
    fn the_error_points_at_the_rule_that_excludes_chart_yaml() {
        let error = chart_that_ignores("*.md\n!README.md\n").unwrap_err();
        assert_eq!(error.labels()[0].place.text(), "!README.md");
    }

    #[test]
    fn loading_the_parent_folder_suggests_the_chart() {
        let host = MemoryHost::default().with_file("repo/app/Chart.yaml", "");
        let error = load(&host, Path::new("repo")).unwrap_err();
        assert_eq!(error.help(), Some("there is a chart in repo/app"));
    }
}
