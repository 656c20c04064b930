//! Adds, updates and removes the repositories in Helm's configuration.

use towline_core::input::redacted;
use towline_diagnostic::{Diagnostic, Result, printable};
use towline_native::{Workers, files};

use crate::{Client, Entry, RepositoryFile};

const WORKERS: Workers = Workers::for_parsing(8);

impl Client {
    /// Downloads a repository's index, and then saves the repository. Returns false if it is already saved with these
    /// settings. Other settings under its name are an error, unless `replace` is set.
    pub fn add(&self, entry: &Entry, replace: bool) -> Result<bool> {
        let name = printable(&entry.name);
        if name.is_empty() || name.contains(['/', '\\']) {
            return Err(Diagnostic::error(format!("`{name}` is not a valid repository name"))
                .with_help("pass the name first, without slashes, and then the URL"));
        }
        if entry.url.starts_with("oci://") {
            let url = redacted(entry.url.trim_end_matches('/'));
            return Err(Diagnostic::error("a registry cannot be added as a repository")
                .with_help(format!("use its charts directly, as {url}/CHART")));
        }
        RepositoryFile::edit(&self.paths.repository_config, |file| match file.get(&entry.name) {
            Ok(saved) if !replace && saved == *entry => Ok(false),
            Ok(saved) if !replace => Err(Diagnostic::error(format!(
                "the repository `{name}` exists with other settings"
            ))
            .with_note(format!("its URL is {}", redacted(&saved.url)))
            .with_help("replace it with --force-update, or choose another name")),
            _ => {
                self.open(entry)?.update()?;
                file.set(entry);
                Ok(true)
            }
        })
    }

    /// Downloads the indexes of these repositories in parallel, or of all if there are no names.
    pub fn update(&self, names: &[String]) -> Result<Vec<(Entry, Result<()>)>> {
        let file = self.repository_file()?;
        names.iter().try_for_each(|name| file.get(name).map(drop))?;
        let entries: Vec<Entry> =
            file.entries().filter(|it| names.is_empty() || names.contains(&it.name)).collect();
        if entries.is_empty() {
            return Err(Diagnostic::error("there are no repositories to update")
                .with_help("add one with `towline repo add NAME URL`"));
        }
        let results = WORKERS.map(&entries, |entry| self.open(entry)?.update());
        Ok(entries.into_iter().zip(results).collect())
    }

    /// Removes these repositories and Helm's copies of their indexes. If one is unknown, none is removed.
    pub fn remove(&self, names: &[String]) -> Result<()> {
        RepositoryFile::edit(&self.paths.repository_config, |file| {
            names.iter().try_for_each(|name| file.remove(name))
        })?;
        // A name with a slash, from a file that was edited by hand, would point outside the cache.
        let mut cached = names.iter().filter(|name| !name.contains(['/', '\\'])).flat_map(|name| {
            let charts = self.paths.repository_cache.join(format!("{name}-charts.txt"));
            [self.paths.helm_index(name), charts]
        });
        cached.try_for_each(|path| files::remove_if_exists(&path))
    }
}
