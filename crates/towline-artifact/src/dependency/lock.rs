//! Chart.lock and requirements.lock, with Helm's digest.

use std::time::Duration;

use serde_json::{Value, json};
use towline_chart::Dependency;
use towline_core::{Host, input};
use towline_diagnostic::{Diagnostic, Place, Result, Source};
use towline_go::json::html_escaped;
use towline_native::{NativeHost, source_date_epoch};
use towline_oci::Digest;
use towline_yaml::{Data, Node, parse_first};

use super::folder::{ChartFolder, field, read_optional};

pub(super) struct Lock {
    pub(super) digest: String,
    /// Where the digest is written.
    pub(super) place: Place,
    /// Only their names, versions and repositories are set.
    pub(super) dependencies: Vec<Dependency>,
}

impl Lock {
    /// Parses `bytes`, the contents of the file that an update would write. As in Helm, a chart that lacks its
    /// requirements.lock may have a Chart.lock.
    pub(super) fn of(folder: &ChartFolder, bytes: Option<Vec<u8>>) -> Result<Option<Self>> {
        let source = match bytes {
            Some(bytes) => Some(Source::decode(input::name(&folder.lock_path()), bytes)?),
            None if folder.is_v1() => read_optional(&folder.path.join("Chart.lock"))?,
            None => None,
        };
        let Some(root) = source.as_ref().map(parse_first).transpose()?.flatten() else {
            return Ok(None);
        };
        let text = |map: &Node, key| match field(map, key).map(|node| &node.data) {
            Some(Data::Scalar(scalar)) => scalar.clone().into_text().into_owned(),
            _ => String::new(),
        };
        let dependency = |item| Dependency {
            name: text(item, "name"),
            version: text(item, "version"),
            repository: text(item, "repository"),
            ..Dependency::default()
        };
        let items = field(&root, "dependencies").map_or(&[][..], Node::items);
        Ok(Some(Self {
            digest: text(&root, "digest"),
            place: field(&root, "digest").unwrap_or(&root).place.clone(),
            dependencies: items.iter().map(dependency).collect(),
        }))
    }

    /// The locked version of the dependency at this position in Chart.yaml. Aliases share a name, so order matters.
    pub(super) fn version_of(&self, position: usize, name: &str) -> Option<&str> {
        let mut candidates = self.dependencies.get(position).into_iter().chain(&self.dependencies);
        candidates.find(|locked| locked.name == name).map(|locked| locked.version.as_str())
    }
}

/// The digest of Helm 3 and 4. In `declared`, a repository's name must have been replaced by its URL.
pub(super) fn digest(declared: &[Dependency], locked: &[Dependency]) -> String {
    digest_of(&json!([declared, locked]))
}

/// The digest of Helm 2, which covers only the dependencies as they are declared.
pub(super) fn legacy_digest(declared: &[Dependency]) -> String {
    digest_of(&json!({"dependencies": declared}))
}

/// Hashes the JSON as Go writes it, with HTML escapes. They matter for a range such as `>=1.0.0`.
fn digest_of(value: &Value) -> String {
    Digest::of(html_escaped(value.to_string()).as_bytes()).to_string()
}

/// The text of a new lock file. It goes into the chart's archive, so its time honours `SOURCE_DATE_EPOCH`.
pub(super) fn to_yaml(digest: &str, locked: &[Dependency]) -> Result<String> {
    let failed = |cause: String| Diagnostic::error(format!("cannot write the lock file: {cause}"));
    let time = match source_date_epoch()? {
        0 => NativeHost.now(),
        seconds => Duration::from_secs(seconds),
    };
    let time =
        jiff::Timestamp::UNIX_EPOCH.checked_add(time).map_err(|it| failed(it.to_string()))?;
    let lock = json!({"dependencies": locked, "digest": digest, "generated": time.to_string()});
    towline_yaml::helm::to_string(&lock).map_err(|cause| failed(cause.0.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_is_the_one_that_helm_wrote() {
        let lib = |version: &str| Dependency {
            name: "lib".to_owned(),
            version: version.to_owned(),
            repository: "file://../lib".to_owned(),
            ..Dependency::default()
        };
        assert_eq!(
            digest(&[lib("*")], &[lib("1.0.0")]),
            "sha256:da3c3babc27f336dcef12d591c47a25d6051eb021cda29be2ac66a14e2241226"
        );
    }
}
