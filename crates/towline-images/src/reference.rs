//! Parses and validates image references, `oci://` URLs and registry prefixes.

use std::fmt;
use std::net::Ipv6Addr;

use towline_diagnostic::{Diagnostic, Result};

/// The default registry for images without a host.
pub const DOCKER_HUB: &str = "docker.io";

const MAX_REPOSITORY_LENGTH: usize = 255;
const MAX_TAG_LENGTH: usize = 128;

/// An image or a chart in a registry, with Docker Hub's short names expanded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    /// The registry's host, with its port if one is given.
    pub host: String,
    /// The path within the registry, such as `library/nginx`.
    pub repository: String,
    /// The tag, without the `:`.
    pub tag: Option<String>,
    /// The digest, such as `sha256:...`.
    pub digest: Option<String>,
}

impl Reference {
    /// Parses an image as a container runtime does: `nginx` is `docker.io/library/nginx`.
    pub fn image(text: &str) -> Result<Self> {
        let (host, rest) = match text.split_once('/') {
            Some((first, rest)) if is_registry_host(first) => (first, rest),
            _ => (DOCKER_HUB, text),
        };
        let mut image = Self::from_parts(host, rest).map_err(|cause| {
            invalid(text, "an image reference", cause)
                .with_help("expected [HOST/]NAME[:TAG][@DIGEST]")
        })?;
        if image.host == DOCKER_HUB && !image.repository.contains('/') {
            image.repository.insert_str(0, "library/");
        }
        Ok(image)
    }

    /// Parses `oci://HOST/NAME[:TAG][@DIGEST]`. A `+` in the tag becomes `_`, as in Helm.
    pub fn url(text: &str) -> Result<Self> {
        let parse = || {
            let (host, rest) = split_url(text)?;
            let Some((name, tag)) = rest.split_once(':') else {
                return Self::from_parts(host, rest);
            };
            Self::from_parts(host, &format!("{name}:{}", version_to_tag(tag)))
        };
        parse().map_err(|cause| {
            invalid(text, "a reference", cause).with_help("expected oci://HOST/NAME[:TAG][@DIGEST]")
        })
    }

    fn from_parts(host: &str, rest: &str) -> Result<Self, &'static str> {
        let (rest, digest) = split_off(rest, '@');
        let (repository, tag) = split_off(rest, ':');
        let host = canonical_host(host)?;
        check_repository(repository)?;
        if !tag.is_none_or(is_tag) {
            return Err("a tag must be 1 to 128 letters, digits, `_`, `.` and `-`");
        }
        if !digest.is_none_or(is_digest) {
            return Err("a digest must be `sha256:` followed by 64 lowercase hexadecimal digits");
        }
        let [tag, digest] = [tag, digest].map(|part| part.map(str::to_owned));
        Ok(Self { host, repository: repository.to_owned(), tag, digest })
    }

    /// Adds the tag `latest` if there is neither a tag nor a digest, as a container runtime does.
    #[must_use]
    pub fn or_latest(mut self) -> Self {
        if self.digest.is_none() {
            self.tag.get_or_insert_with(|| "latest".to_owned());
        }
        self
    }

    /// Returns what to request from the registry: the digest if there is one, otherwise the tag.
    pub fn version(&self) -> Option<&str> {
        self.digest.as_deref().or(self.tag.as_deref())
    }

    /// Returns `HOST/REPOSITORY`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.host, self.repository)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

/// A registry, or a path in one, under which charts and images are stored. Displays without `oci://`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prefix {
    /// The registry's host, with its port if one is given.
    pub host: String,
    /// The path within the registry. Empty for the root.
    pub path: String,
}

impl Prefix {
    /// Parses `oci://HOST[/PATH]`.
    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (host, path) = split_url(text)?;
            let host = canonical_host(host)?;
            if path.contains([':', '@']) {
                return Err("it ends in a tag or a digest, but a prefix cannot have either");
            }
            if !path.is_empty() {
                check_repository(path)?;
            }
            Ok(Self { host, path: path.to_owned() })
        };
        parse().map_err(|cause| {
            invalid(text, "a prefix", cause).with_help("expected oci://HOST or oci://HOST/PATH")
        })
    }

    /// Returns the repository path of `name` under this prefix.
    pub fn repository(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) }
    }

    /// Returns the mirrored reference of an image, in which this prefix replaces the registry.
    pub fn mirror(&self, image: &Reference) -> Reference {
        let repository = self.repository(&image.repository);
        Reference { host: self.host.clone(), repository, ..image.clone() }
    }

    /// Whether `image` is under this prefix.
    pub(crate) fn contains(&self, image: &Reference) -> bool {
        image.host == self.host && image.repository.starts_with(&self.repository(""))
    }

    /// Rejects a host such as `mirror`, which a container runtime would treat as a Docker Hub user.
    pub fn check_for_images(&self) -> Result<()> {
        if is_registry_host(&self.host) {
            return Ok(());
        }
        let host = &self.host;
        Err(Diagnostic::error(format!("a node would look for {self}/... on Docker Hub"))
            .with_note("the registry in an image name must contain a dot or a port")
            .with_help(format!("use the registry's full name, or add its port: {host}:443")))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.path.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.host, self.path)
    }
}

fn split_url(text: &str) -> Result<(&str, &str), &'static str> {
    let rest = text.strip_prefix("oci://").ok_or("it does not start with oci://")?;
    let rest = rest.trim_end_matches('/');
    Ok(rest.split_once('/').unwrap_or((rest, "")))
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn invalid(text: &str, what: &str, cause: &str) -> Diagnostic {
    // If the `@` does not start a digest, the text before it may be a password.
    Diagnostic::error(match text.rsplit_once('@') {
        Some((_, rest)) if !rest.starts_with("sha") => format!(
            "`...@{}` is not {what}: `@` starts a digest, and credentials belong in --username and --password",
            rest.escape_debug()
        ),
        _ if cause == CREDENTIALS_IN_HOST => format!("this is not {what}: {cause}"),
        _ => format!("`{}` is not {what}: {cause}", text.escape_debug()),
    })
}

const CREDENTIALS_IN_HOST: &str =
    "credentials belong in --username and --password, not before the host";

/// Whether the first component of an image name is a registry host.
pub(crate) fn is_registry_host(first: &str) -> bool {
    first.contains(['.', ':']) || first == "localhost" || first.contains(char::is_uppercase)
}

fn canonical_host(host: &str) -> Result<String, &'static str> {
    if host.contains('@') {
        return Err(CREDENTIALS_IN_HOST);
    }
    let (name, port) = match host.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => (name, Some(port)),
        _ => (host, None),
    };
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_name = match name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok(),
        None => name.split('.').all(is_label),
    };
    if !is_name || !port.is_none_or(|port| !port.starts_with('+') && port.parse::<u16>().is_ok()) {
        return Err("the host must be a name or an IP address, with an optional port");
    }
    Ok(match host {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB.to_owned(),
        _ => host.to_owned(),
    })
}

fn check_repository(name: &str) -> Result<(), &'static str> {
    match name {
        "" => Err("it has no repository"),
        _ if name.len() > MAX_REPOSITORY_LENGTH => Err("the name is longer than 255 characters"),
        _ if is_repository(name) => Ok(()),
        _ => Err(
            "a name must be lowercase letters and digits, with `.`, `_`, `-` or `/` between them",
        ),
    }
}

/// Whether `name` is a valid OCI repository path.
pub fn is_repository(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator =
        |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|b| b == b'-');
    let is_part = |part: &str| {
        part.starts_with(is_plain)
            && part.ends_with(is_plain)
            && part.split(is_plain).all(is_separator)
    };
    name.len() <= MAX_REPOSITORY_LENGTH && name.split('/').all(is_part)
}

/// Whether `tag` is a valid OCI tag.
pub fn is_tag(tag: &str) -> bool {
    (1..=MAX_TAG_LENGTH).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// The tag of a chart's version. As in Helm, `_` replaces the `+` that a tag cannot contain.
pub fn version_to_tag(version: &str) -> String {
    version.replace('+', "_")
}

/// The inverse of [`version_to_tag`].
pub fn tag_to_version(tag: &str) -> String {
    tag.replace('_', "+")
}

fn is_digest(digest: &str) -> bool {
    let is_hex = |hex: &str| hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    digest.split_once(':').is_some_and(|(algorithm, hex)| {
        matches!((algorithm, hex.len()), ("sha256", 64) | ("sha512", 128)) && is_hex(hex)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_are_expanded_as_a_container_runtime_does() {
        let pinned = format!("quay.io/a:1@sha256:{}", "0".repeat(64));
        for (written, expected) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
            ("team/a__b--c:V1.0", "docker.io/team/a__b--c:V1.0"),
            ("localhost/a", "localhost/a:latest"),
            ("[::1]:5000/a/b:1", "[::1]:5000/a/b:1"),
            (&pinned, &pinned),
        ] {
            assert_eq!(Reference::image(written).unwrap().or_latest().to_string(), expected);
        }
    }

    #[test]
    fn invalid_references_are_rejected() {
        for text in
            ["", "a:", "a/B", "a/../b", "a//b", "a:1:2", "a b", "h:99999/a", "a@sha256:0", "a:.1"]
        {
            assert!(Reference::image(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_url_always_starts_with_a_host_and_encodes_plus_as_helm_does() {
        let chart = Reference::url("oci://mirror/app:1.0.0+b1").unwrap();
        assert_eq!(chart.to_string(), "mirror/app:1.0.0_b1");
    }

    #[test]
    fn a_prefix_has_no_tag() {
        assert_eq!(Prefix::parse("oci://h:5000/").unwrap().repository("a"), "a");
        let error = Prefix::parse("oci://h/charts/app:1.0.0").unwrap_err();
        assert!(error.message().contains("ends in a tag"));
    }

    #[test]
    fn a_password_in_a_url_is_not_printed() {
        for text in ["oci://me:hunter2@h/a", "oci://me:hunter2/x@h/a", "oci://me:hunter2@shared/a"]
        {
            for error in [Prefix::parse(text).unwrap_err(), Reference::url(text).unwrap_err()] {
                assert!(!error.to_string().contains("hunter2"), "{error}");
            }
        }
    }

    #[test]
    fn a_prefix_contains_only_the_images_under_it() {
        let prefix = Prefix::parse("oci://m.io/apps").unwrap();
        let under = |text| prefix.contains(&Reference::image(text).unwrap());
        assert_eq!(["m.io/apps/a", "m.io/apps2/a", "n.io/apps/a"].map(under), [true, false, false]);
    }
}
