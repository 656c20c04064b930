//! Helm's repositories.yaml.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use towline_core::{Access, OutputFile, input};
use towline_diagnostic::{Diagnostic, DiagnosticId, Result, Source, nearest, printable};
use towline_native::{NativeHost, files};

const MAX_BYTES: u64 = 4 << 20;

/// A repository that was added by name. A missing field is empty.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Entry {
    /// The `NAME` in `NAME/chart` and `@NAME`.
    pub name: String,
    /// The folder that contains index.yaml.
    pub url: String,
    /// The user for basic authentication.
    pub username: String,
    /// That user's password.
    pub password: String,
    /// The file of a client certificate.
    pub cert_file: String,
    /// The file of its key.
    pub key_file: String,
    /// A file of CA certificates to trust.
    pub ca_file: String,
    /// Accept any server certificate.
    pub insecure_skip_tls_verify: bool,
    /// Also send the password to other hosts that the index names.
    pub pass_credentials_all: bool,
}

impl Entry {
    fn read(fields: &Value) -> Self {
        let text = |key: &str| match &fields[key] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Self {
            name: text("name"),
            url: text("url"),
            username: text("username"),
            password: text("password"),
            cert_file: text("certFile"),
            key_file: text("keyFile"),
            ca_file: text("caFile"),
            insecure_skip_tls_verify: fields["insecure_skip_tls_verify"] == true,
            pass_credentials_all: fields["pass_credentials_all"] == true,
        }
    }

    fn write(&self, fields: &mut Value) {
        fields["name"] = json!(self.name);
        fields["url"] = json!(self.url);
        fields["username"] = json!(self.username);
        fields["password"] = json!(self.password);
        fields["certFile"] = json!(self.cert_file);
        fields["keyFile"] = json!(self.key_file);
        fields["caFile"] = json!(self.ca_file);
        fields["insecure_skip_tls_verify"] = json!(self.insecure_skip_tls_verify);
        fields["pass_credentials_all"] = json!(self.pass_credentials_all);
    }
}

/// The contents of repositories.yaml, including the fields that towline does not know.
pub struct RepositoryFile {
    path: PathBuf,
    /// Each is a map.
    repositories: Vec<Value>,
    other_fields: Map<String, Value>,
    /// The file as it was read, if it exists.
    bytes: Option<Vec<u8>>,
}

impl RepositoryFile {
    /// Reads the file. A missing file has no entries.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = input::read_optional(&NativeHost, path, MAX_BYTES)?;
        // No snippet is shown, because it could contain passwords.
        let invalid = |cause: &str| {
            Diagnostic::error(format!("{} is not a list of repositories: {cause}", path.display()))
                .with_help("fix the file, or remove it and add the repositories again")
        };
        let source = Source::decode("", bytes.clone().unwrap_or_default());
        let documents =
            source.and_then(|source| towline_yaml::parse(&source)).map_err(|error| {
                let cause = error.labels().first().map_or("it is not text".to_owned(), |label| {
                    format!("line {} is not valid YAML", label.place.line())
                });
                error.help().into_iter().fold(invalid(&cause), Diagnostic::with_help)
            })?;
        let new = || json!({"apiVersion": "", "generated": "0001-01-01T00:00:00Z"});
        let Value::Object(mut other_fields) = documents.first().map_or_else(new, |it| it.to_json())
        else {
            return Err(invalid("it is not a map"));
        };
        let repositories = match other_fields.remove("repositories").unwrap_or_default() {
            Value::Null => Vec::new(),
            Value::Array(items) if items.iter().all(|it| it.is_object() || it.is_null()) => {
                items.into_iter().filter(Value::is_object).collect()
            }
            _ => return Err(invalid("`repositories` is not a list of maps")),
        };
        Ok(Self { path: path.to_owned(), repositories, other_fields, bytes })
    }

    /// Loads, changes and saves the file, while holding the lock that Helm also takes. An error saves nothing.
    pub fn edit<T>(path: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = files::wait_for_lock(&path.with_extension("lock"))?;
        let mut file = Self::load(path)?;
        let result = change(&mut file)?;
        let mut document = file.other_fields;
        document.insert("repositories".to_owned(), file.repositories.into());
        let text = towline_yaml::helm::to_string(&document.into()).map_err(|cause| {
            Diagnostic::error(format!("cannot write {}: {}", path.display(), cause.0))
        })?;
        let saved = OutputFile::new(file.path, text, Access::Secret).replacing(file.bytes);
        files::write_all(&[saved]).map(|()| result)
    }

    /// The repositories, in the order of the file.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.repositories.iter().map(Entry::read)
    }

    /// The repository with this name. The error has the id `NotFound`, and says how to add one.
    pub fn get(&self, name: &str) -> Result<Entry> {
        self.entries().find(|entry| entry.name == name).ok_or_else(|| {
            let names: Vec<String> = self.entries().map(|entry| entry.name).collect();
            let name = printable(name);
            let help = match nearest(&name, names.iter().map(String::as_str)) {
                Some(similar) => format!("did you mean `{}`?", printable(similar)),
                None => format!("add it with `towline repo add {name} URL`, or use its URL"),
            };
            Diagnostic::error(format!("{} has no repository named `{name}`", self.path.display()))
                .with_id(DiagnosticId::NotFound)
                .with_help(help)
        })
    }

    /// Adds a repository, or updates the one with the same name.
    pub fn set(&mut self, entry: &Entry) {
        let existing = self.entries().position(|old| old.name == entry.name);
        if existing.is_none() {
            self.repositories.push(json!({}));
        }
        let position = existing.unwrap_or(self.repositories.len() - 1);
        entry.write(&mut self.repositories[position]);
    }

    /// Removes a repository. Fails if there is none with this name.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.get(name)?;
        self.repositories.retain(|fields| Entry::read(fields).name != name);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn entry(name: &str) -> Entry {
        Entry { name: name.to_owned(), url: "https://new".to_owned(), ..Entry::default() }
    }

    #[test]
    fn an_edit_keeps_unknown_fields() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("repositories.yaml");
        let old = "owner: me\nrepositories:\n- {name: a, url: old, team: x}\n- {name: b, password: 12}\n- name: c";
        fs::write(&path, old).unwrap();
        RepositoryFile::edit(&path, |file| {
            file.set(&entry("a"));
            file.remove("c")
        })
        .unwrap();

        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains("owner: me") && text.contains("team: x"), "{text}");
        let entries: Vec<_> = RepositoryFile::load(&path).unwrap().entries().collect();
        assert!(entries.len() == 2 && entries[0] == entry("a") && entries[1].password == "12");
    }

    #[test]
    fn concurrent_edits_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("helm/repositories.yaml");
        std::thread::scope(|scope| {
            for name in ["a", "b", "c", "d"] {
                let add = move |file: &mut RepositoryFile| {
                    file.set(&entry(name));
                    Ok(())
                };
                scope.spawn(move || RepositoryFile::edit(path, add).unwrap());
            }
        });
        assert_eq!(RepositoryFile::load(path).unwrap().entries().count(), 4);
    }

    #[test]
    fn an_edit_by_a_program_that_ignores_the_lock_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("repositories.yaml");
        fs::write(&path, "owner: me").unwrap();
        let error = RepositoryFile::edit(&path, |file| {
            fs::write(&path, "owner: you").unwrap();
            file.set(&entry("a"));
            Ok(())
        });
        assert!(error.unwrap_err().message().contains("changed after it was read"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "owner: you");
    }

    #[test]
    fn a_broken_or_huge_file_is_reported_without_its_passwords() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = |text: &str| {
            fs::write(&file, text).unwrap();
            RepositoryFile::load(file.path()).err().unwrap().to_string()
        };
        let broken = error("repositories:\n- password: secret: x");
        assert!(broken.contains("line 2") && !broken.contains("secret"), "{broken}");
        assert!(error("repositories:\n\t- name: a").contains("indent with spaces"));
        assert!(error(&" ".repeat(MAX_BYTES as usize + 1)).contains("4 MiB"));
    }
}
