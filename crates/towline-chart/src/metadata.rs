//! Chart.yaml.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_template::semver::Version;
use towline_yaml::{Node, Tally};
use unicode_general_category::get_general_category;

use crate::fields::{self, Fields};

/// A name or an alias becomes the name of a folder, which no file system lets be longer.
const MAX_NAME_BYTES: usize = 255;

/// Each is held against each subchart.
const MAX_DEPENDENCIES: usize = 1000;

/// What Chart.yaml says. An absent field is empty. The order of the fields is that of Helm's JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub home: String,
    #[serde(skip_serializing_if = "is_default")]
    pub sources: Vec<String>,
    pub version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub keywords: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub maintainers: Vec<Maintainer>,
    #[serde(skip_serializing_if = "is_default")]
    pub icon: String,
    pub api_version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub condition: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: String,
    #[serde(skip_serializing_if = "is_default")]
    pub app_version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub kube_version: String,
    /// Helm tells an empty list from none: without one, it ignores the conditions of subcharts further down.
    #[serde(skip_serializing_if = "is_none_or_empty")]
    pub dependencies: Option<Vec<Dependency>>,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Maintainer {
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub email: String,
    #[serde(skip_serializing_if = "is_default")]
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Dependency {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub version: String,
    pub repository: String,
    #[serde(skip_serializing_if = "is_default")]
    pub condition: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub enabled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub import_values: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub alias: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_none_or_empty(dependencies: &Option<Vec<Dependency>>) -> bool {
    dependencies.as_ref().is_none_or(Vec::is_empty)
}

/// A field that Helm would refuse.
struct Fault {
    field: &'static str,
    message: String,
    help: &'static str,
}

impl Metadata {
    /// Reads Chart.yaml, and the requirements.yaml in which a chart of apiVersion v1 lists its dependencies.
    pub(crate) fn read(
        source: &Source,
        requirements: Option<&Source>,
        tally: &mut Tally,
    ) -> Result<Self> {
        let document = fields::document(source, tally)?.ok_or_else(|| {
            Diagnostic::error(format!("{} is empty", source.name()))
                .with_help("it needs `apiVersion: v2`, a `name` and a `version`")
        })?;
        let fields = Fields::of(&document)?;
        let mut metadata = Self::from_fields(fields)?;
        if let Some(source) = requirements
            && let Some(requirements) = fields::document(source, tally)?
        {
            let listed = Fields::of(&requirements)?.list("dependencies", Dependency::read)?;
            metadata.dependencies = listed.or(metadata.dependencies);
        }
        let Some(fault) = metadata.fault() else { return Ok(metadata) };
        Err(match fields.get(fault.field) {
            Some(node) => Diagnostic::error(fault.message).at(&node.place, ""),
            None => Diagnostic::error(format!("{}: {}", source.name(), fault.message)),
        }
        .with_help(fault.help))
    }

    fn from_fields(fields: Fields<'_>) -> Result<Self> {
        let line = |key| fields.text(key).map(one_line);
        let annotations = fields.get("annotations").map(Fields::of).transpose()?;
        let api_version = fields.text("apiVersion")?;
        Ok(Self {
            name: line("name")?,
            home: line("home")?,
            sources: lines(fields, "sources")?,
            version: fields.text("version")?,
            description: line("description")?,
            keywords: lines(fields, "keywords")?,
            maintainers: fields.list("maintainers", Maintainer::read)?.unwrap_or_default(),
            icon: line("icon")?,
            api_version: if api_version.is_empty() { "v1".to_owned() } else { api_version },
            condition: line("condition")?,
            tags: line("tags")?,
            app_version: line("appVersion")?,
            deprecated: fields.flag("deprecated")?,
            annotations: (annotations.iter().flat_map(|fields| fields.entries()))
                .map(|entry| Ok((entry.key.clone(), fields::text(&entry.value)?)))
                .collect::<Result<_>>()?,
            kube_version: line("kubeVersion")?,
            dependencies: fields.list("dependencies", Dependency::read)?,
            kind: fields.text("type")?,
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.fault()
            .map_or(Ok(()), |fault| Err(Diagnostic::error(fault.message).with_help(fault.help)))
    }

    fn fault(&self) -> Option<Fault> {
        let fault = |field, message, help| Some(Fault { field, message, help });
        let Self { name, version, kind, .. } = self;
        if name.is_empty() {
            return fault("name", "the chart has no name".into(), "add `name: my-chart`");
        }
        if name == "." || name == ".." || name.contains(['/', '\\']) {
            let help = "the name becomes a folder's name; use letters, digits and `-`";
            return fault("name", format!("{name:?} cannot be a chart's name"), help);
        }
        let dependencies = self.dependencies.as_deref().unwrap_or_default();
        if name.len() > MAX_NAME_BYTES {
            return fault(
                "name",
                format!("the chart's name is longer than {MAX_NAME_BYTES} bytes"),
                "shorten it",
            );
        }
        if dependencies.len() > MAX_DEPENDENCIES {
            let message = format!("the chart has more than {MAX_DEPENDENCIES} dependencies");
            return fault("dependencies", message, "group them in subcharts");
        }
        if version.is_empty() {
            return fault("version", "the chart has no version".into(), "add `version: 0.1.0`");
        }
        if Version::parse(version).is_err() {
            let help = "use a semantic version, such as 1.2.3 or 1.2.3-rc.1";
            return fault("version", format!("{version:?} cannot be a chart's version"), help);
        }
        if !matches!(kind.as_str(), "" | "application" | "library") {
            let help = "use `application` or `library`";
            return fault("type", format!("{kind:?} is no type of chart"), help);
        }
        let mut seen = HashSet::new();
        dependencies.iter().find_map(|dependency| {
            let (alias, name) = (&dependency.alias, dependency.local_name());
            if alias.len() > MAX_NAME_BYTES {
                fault(
                    "dependencies",
                    format!("an alias is longer than {MAX_NAME_BYTES} bytes"),
                    "shorten it",
                )
            } else if !alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
                let help = "use only letters, digits, `-` and `_`";
                fault("dependencies", format!("{alias:?} cannot be an alias"), help)
            } else if !seen.insert(name) {
                let help = "give one of them an `alias`";
                fault("dependencies", format!("two dependencies are called {name:?}"), help)
            } else {
                None
            }
        })
    }

    pub(crate) fn is_library(&self) -> bool {
        self.kind == "library"
    }

    /// Byte for byte what Helm puts in the config of an OCI artifact.
    pub fn to_json(&self) -> String {
        // Text, booleans and lists of them always serialize.
        let json = serde_json::to_string(self).unwrap_or_default();
        ['<', '>', '&', '\u{2028}', '\u{2029}']
            .iter()
            .fold(json, |json, c| json.replace(*c, &format!("\\u{:04x}", *c as u32)))
    }

    /// Byte for byte what Helm writes as Chart.yaml, and signs.
    pub fn to_yaml(&self) -> Result<String> {
        to_yaml(&serde_json::to_value(self).unwrap_or_default(), "Chart.yaml")
    }
}

impl Maintainer {
    fn read(node: &Node) -> Result<Self> {
        let fields = Fields::of(node)?;
        let line = |key| fields.text(key).map(one_line);
        Ok(Self { name: line("name")?, email: line("email")?, url: line("url")? })
    }
}

impl Dependency {
    pub(crate) fn read(node: &Node) -> Result<Self> {
        let fields = Fields::of(node)?;
        let line = |key| fields.text(key).map(one_line);
        let import = |node: &Node| {
            let mut value = node.to_json();
            value.sort_all_objects();
            Ok(value)
        };
        Ok(Self {
            name: line("name")?,
            version: line("version")?,
            repository: line("repository")?,
            condition: line("condition")?,
            tags: lines(fields, "tags")?,
            enabled: fields.flag("enabled")?,
            import_values: fields.list("import-values", import)?.unwrap_or_default(),
            alias: fields.text("alias")?,
        })
    }

    /// The key under which the parent's values hold this dependency's.
    pub fn local_name(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }
}

pub(crate) fn to_yaml(value: &serde_json::Value, name: &str) -> Result<String> {
    towline_yaml::helm::to_string(value)
        .map_err(|cause| Diagnostic::error(format!("cannot write {name}: {}", cause.0)))
}

fn lines(fields: Fields<'_>, key: &str) -> Result<Vec<String>> {
    Ok(fields.list(key, |node| fields::text(node).map(one_line))?.unwrap_or_default())
}

/// Helm turns all white space into spaces, and drops what cannot be printed.
fn one_line(text: String) -> String {
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| !get_general_category(*c).abbreviation().starts_with('C')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Metadata> {
        Metadata::read(&Source::new("Chart.yaml", text), None, &mut Tally::default())
    }

    #[test]
    fn fields_are_read_as_loosely_as_helm_reads_them() {
        let metadata =
            read("Name: a\nversion: 1.10\nappVersion: 7\nunknown: 1\ndescription: \"x<\\ny\"");
        assert_eq!(
            metadata.unwrap().to_json(),
            r#"{"name":"a","version":"1.1","description":"x\u003c y","apiVersion":"v1","appVersion":"7"}"#
        );
    }

    #[test]
    fn a_refused_field_is_pointed_at() {
        for (line, refused) in [
            ("name: ../a", "../a"),
            ("version: latest", "latest"),
            ("type: app", "app"),
            ("keywords: one", "one"),
            ("dependencies: [{name: a}, {name: a}]", "[{name: a}, {name: a}]"),
        ] {
            let error = read(&format!("name: a\nversion: 1.0.0\n{line}")).unwrap_err();
            assert_eq!(error.labels()[0].place.text(), refused);
        }
    }
}
