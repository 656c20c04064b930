//! Chart.yaml.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_go::json::html_escaped;
use towline_go::semver::Version;
use towline_yaml::{Node, ParseBudget};
use unicode_general_category::get_general_category;

use crate::fields::{self, Fields};

/// A name or alias becomes a folder name, and this is the limit of file systems.
const MAX_NAME_BYTES: usize = 255;

/// Bounds the cost of matching every dependency against every subchart.
const MAX_DEPENDENCIES: usize = 1000;

/// The contents of Chart.yaml. A missing field is empty. The fields are in the same order as in Helm's JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    /// The chart's name, which is also its folder's name in an archive.
    pub name: String,
    /// The URL of the project's home page.
    #[serde(skip_serializing_if = "is_default")]
    pub home: String,
    /// URLs of the project's source code.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: Vec<String>,
    /// The chart's semantic version.
    pub version: String,
    /// A one-line summary.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// Search terms for chart repositories.
    #[serde(skip_serializing_if = "is_default")]
    pub keywords: Vec<String>,
    /// The people to contact about the chart.
    #[serde(skip_serializing_if = "is_default")]
    pub maintainers: Vec<Maintainer>,
    /// The URL of an SVG or PNG icon.
    #[serde(skip_serializing_if = "is_default")]
    pub icon: String,
    /// The chart format: `v1`, which is the default, or `v2`.
    pub api_version: String,
    /// A legacy field that does not affect rendering. See [`Dependency::condition`].
    #[serde(skip_serializing_if = "is_default")]
    pub condition: String,
    /// A legacy field that does not affect rendering. See [`Dependency::tags`].
    #[serde(skip_serializing_if = "is_default")]
    pub tags: String,
    /// The version of the packaged application, in any format.
    #[serde(skip_serializing_if = "is_default")]
    pub app_version: String,
    /// Whether rendering warns that the chart is deprecated.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// Arbitrary metadata for other tools.
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
    /// The range of supported Kubernetes versions.
    #[serde(skip_serializing_if = "is_default")]
    pub kube_version: String,
    /// The declared subcharts. `None` differs from an empty list: Helm then ignores the conditions of nested subcharts.
    #[serde(skip_serializing_if = "is_none_or_empty")]
    pub dependencies: Option<Vec<Dependency>>,
    /// The `type` field: `application`, `library`, or empty for an application.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
}

/// An entry of `maintainers` in Chart.yaml.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Maintainer {
    /// The name of a person or team.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// A contact address.
    #[serde(skip_serializing_if = "is_default")]
    pub email: String,
    /// A home page or profile.
    #[serde(skip_serializing_if = "is_default")]
    pub url: String,
}

/// An entry of `dependencies` in Chart.yaml.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Dependency {
    /// The subchart's name in its own Chart.yaml.
    pub name: String,
    /// The range of accepted versions.
    #[serde(skip_serializing_if = "is_default")]
    pub version: String,
    /// Where the subchart is downloaded from.
    pub repository: String,
    /// Comma-separated paths of values. The first that is a boolean enables or disables the subchart.
    #[serde(skip_serializing_if = "is_default")]
    pub condition: String,
    /// Keys under the `tags` value that enable or disable the subchart.
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Helm's internal flag, which it also reads and writes. Conditions and tags override it.
    #[serde(skip_serializing_if = "is_default")]
    pub enabled: bool,
    /// The subchart's values to copy into the parent: names of exports, or `child` and `parent` paths.
    #[serde(skip_serializing_if = "is_default")]
    pub import_values: Vec<serde_json::Value>,
    /// A different name to render the subchart under.
    #[serde(skip_serializing_if = "is_default")]
    pub alias: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_none_or_empty(dependencies: &Option<Vec<Dependency>>) -> bool {
    dependencies.as_ref().is_none_or(Vec::is_empty)
}

/// A field that Helm would reject.
struct InvalidField {
    field: &'static str,
    message: String,
    help: &'static str,
}

impl Metadata {
    /// Reads Chart.yaml, and the requirements.yaml in which a chart of apiVersion v1 lists its dependencies.
    pub(crate) fn read(
        source: &Source,
        requirements: Option<&Source>,
        budget: &mut ParseBudget,
    ) -> Result<Self> {
        let document = fields::document(source, budget)?.ok_or_else(|| {
            Diagnostic::error(format!("{} is empty", source.name()))
                .with_help("it needs `apiVersion: v2`, a `name` and a `version`")
        })?;
        let fields = Fields::of(&document)?;
        let mut metadata = Self::from_fields(fields)?;
        if let Some(source) = requirements
            && let Some(requirements) = fields::document(source, budget)?
        {
            let listed = Fields::of(&requirements)?.list("dependencies", Dependency::read)?;
            metadata.dependencies = listed.or(metadata.dependencies);
        }
        let Some(invalid) = metadata.first_invalid_field() else { return Ok(metadata) };
        Err(match fields.get(invalid.field) {
            Some(node) => Diagnostic::error(invalid.message).at(&node.place, ""),
            None => Diagnostic::error(format!("{}: {}", source.name(), invalid.message)),
        }
        .with_help(invalid.help))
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
            annotations: (annotations.iter().flat_map(|fields| fields.0))
                .map(|entry| Ok((entry.key.clone(), fields::text(&entry.value)?)))
                .collect::<Result<_>>()?,
            kube_version: line("kubeVersion")?,
            dependencies: fields.list("dependencies", Dependency::read)?,
            kind: fields.text("type")?,
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.first_invalid_field().map_or(Ok(()), |invalid| {
            Err(Diagnostic::error(invalid.message).with_help(invalid.help))
        })
    }

    fn first_invalid_field(&self) -> Option<InvalidField> {
        let invalid = |field, message, help| Some(InvalidField { field, message, help });
        let Self { name, version, kind, .. } = self;
        if name.is_empty() {
            return invalid("name", "the chart has no name".into(), "add `name: my-chart`");
        }
        if name == "." || name == ".." || name.contains(['/', '\\']) {
            let help = "the name is used as a folder name; use letters, digits and `-`";
            return invalid("name", format!("{name:?} is not a valid chart name"), help);
        }
        let dependencies = self.dependencies.as_deref().unwrap_or_default();
        if name.len() > MAX_NAME_BYTES {
            let message = format!("the chart's name is longer than {MAX_NAME_BYTES} bytes");
            return invalid("name", message, "shorten it");
        }
        if dependencies.len() > MAX_DEPENDENCIES {
            let message = format!("the chart has more than {MAX_DEPENDENCIES} dependencies");
            return invalid("dependencies", message, "group them in subcharts");
        }
        if version.is_empty() {
            return invalid("version", "the chart has no version".into(), "add `version: 0.1.0`");
        }
        if Version::parse(version).is_err() {
            let help = "use a semantic version, such as 1.2.3 or 1.2.3-rc.1";
            return invalid("version", format!("{version:?} is not a valid chart version"), help);
        }
        if !matches!(kind.as_str(), "" | "application" | "library") {
            let help = "use `application` or `library`";
            return invalid("type", format!("{kind:?} is not a valid chart type"), help);
        }
        let mut seen = HashSet::new();
        dependencies.iter().find_map(|dependency| {
            let (alias, name) = (&dependency.alias, dependency.local_name());
            if alias.len() > MAX_NAME_BYTES {
                let message = format!("an alias is longer than {MAX_NAME_BYTES} bytes");
                invalid("dependencies", message, "shorten it")
            } else if !alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
                let help = "use only letters, digits, `-` and `_`";
                invalid("dependencies", format!("{alias:?} is not a valid alias"), help)
            } else if !seen.insert(name) {
                let help = "give one of them an `alias`";
                invalid("dependencies", format!("two dependencies are named {name:?}"), help)
            } else {
                None
            }
        })
    }

    pub(crate) fn is_library(&self) -> bool {
        self.kind == "library"
    }

    /// The config blob of an OCI artifact, byte for byte as Helm writes it.
    pub fn to_json(&self) -> String {
        // Strings, booleans and lists of them always serialize.
        html_escaped(serde_json::to_string(self).unwrap_or_default())
    }

    /// Chart.yaml, byte for byte as Helm writes and signs it.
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

    /// The alias, or else the name. This is the dependency's key in the parent's values.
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

/// Helm turns all whitespace into spaces, and drops unprintable characters.
fn one_line(text: String) -> String {
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| !get_general_category(*c).abbreviation().starts_with('C')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Metadata> {
        Metadata::read(&Source::new("Chart.yaml", text), None, &mut ParseBudget::default())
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
    fn an_error_points_at_the_invalid_field() {
        for (line, invalid) in [
            ("name: ../a", "../a"),
            ("version: latest", "latest"),
            ("type: app", "app"),
            ("keywords: one", "one"),
            ("dependencies: [{name: a}, {name: a}]", "[{name: a}, {name: a}]"),
        ] {
            let error = read(&format!("name: a\nversion: 1.0.0\n{line}")).unwrap_err();
            assert_eq!(error.labels()[0].place.text(), invalid);
        }
    }
}
