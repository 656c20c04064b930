//! Converts a schema-validated document to a [`Tunnel`], applying defaults and cross-field rules.

mod agent;
mod certificates;
mod container;
mod extra_args;
mod field;
mod gateway;
mod monitoring;
mod ports;
mod server;
mod volumes;

pub(super) use agent::DERIVED_VALUES;
pub use extra_args::controlling_field;
use field::Field;
use towline_diagnostic::Diagnostic;
use towline_yaml::Node;

use super::{
    Address, AgentAuth, Bootstrap, Detected, Endpoint, IpFamily, KubernetesVersion, Routing,
    Tunnel, default_port,
};
use crate::Release;
use crate::release::{REGISTRY, parse_duration};

/// The server disconnects an agent that pings more often.
const MIN_KEEPALIVE_SECONDS: i64 = 30;

/// Continues after an error with a placeholder value, so that one run reports all errors.
struct Reader<'a> {
    name: String,
    spec: Field<'a>,
    findings: &'a mut Vec<Diagnostic>,
    /// `None` if the Tunnel's choice was rejected; release-specific checks are then skipped.
    release: Option<Release>,
}

/// Appends diagnostics to `findings`. The Tunnel is valid only if none of them is an error.
pub(super) fn tunnel(
    name: String,
    document: &Node,
    detected: &Detected,
    findings: &mut Vec<Diagnostic>,
) -> Option<Tunnel> {
    let spec = Field::spec(document)?;
    let mut reader = Reader { name, spec: spec.clone(), findings, release: None };
    let kubernetes = reader.kubernetes(detected);
    reader.release = reader.choose_release(kubernetes);
    let endpoint = reader.endpoint(detected);
    let keepalive = reader.keepalive();
    let aliases = reader.aliases(&endpoint);
    let (frontend, server) = reader.server(&endpoint);
    let (issuer, server_ca) = reader.certificates(&server);
    let monitoring = reader.monitoring(&server);
    let agent = reader.agent(&endpoint, &keepalive, &server, server_ca);
    Some(Tunnel {
        kubernetes: kubernetes?,
        release: reader.release?,
        endpoint,
        aliases,
        frontend,
        agent_auth: reader.agent_auth(),
        issuer,
        server_ca,
        monitoring,
        routing: if spec.at("routing").is("NodeFirst") { Routing::NodeFirst } else { Routing::Any },
        keepalive,
        server,
        agent,
        bootstrap: document.get("spec").and_then(bootstrap),
        name: reader.name,
        advice: Vec::new(),
    })
}

/// The key alone, with nothing under it, also requests a bootstrap tunnel.
pub(super) fn bootstrap(spec: &Node) -> Option<Bootstrap> {
    let section = &spec.entry("bootstrap")?.value;
    if section.is_null() && !section.place.text().is_empty() {
        return None;
    }
    let boolean = |name| section.get(name).and_then(Node::as_bool);
    let is_v6 = section.get("ipFamily").and_then(Node::as_str) == Some("IPv6");
    Some(Bootstrap {
        enabled: boolean("enabled").unwrap_or(true),
        single_node: boolean("singleNode").unwrap_or(false),
        ip_family: if is_v6 { IpFamily::V6 } else { IpFamily::V4 },
    })
}

impl Reader<'_> {
    fn report(&mut self, finding: Diagnostic) {
        self.findings.push(finding);
    }

    fn reject(&mut self, field: &Field<'_>, message: &str, cause: &str, fix: &str) {
        self.report(Diagnostic::error(message).at(field.place(), cause).with_help(fix));
    }

    fn is_bootstrap(&self) -> bool {
        self.spec.node().and_then(bootstrap).is_some()
    }

    fn agent_auth(&self) -> AgentAuth {
        let is_mutual = self.spec.at("agentAuth").is("MutualTLS");
        if is_mutual { AgentAuth::MutualTls } else { AgentAuth::Token }
    }

    fn registry(&self) -> String {
        self.spec.at("imageRegistry").text().unwrap_or_else(|| REGISTRY.to_owned())
    }

    fn kubernetes(&mut self, detected: &Detected) -> Option<KubernetesVersion> {
        let field = self.spec.at("kubernetesVersion");
        let text = field.text()?;
        let is_auto = text.eq_ignore_ascii_case("auto");
        let version = if is_auto { detected.kubernetes } else { KubernetesVersion::parse(&text) };
        let (message, cause, fix) = match version {
            Some(version) if version >= KubernetesVersion::OLDEST => return Some(version),
            Some(KubernetesVersion { minor: 2..=9 }) if text.len() == 3 => (
                format!("Kubernetes {text} is too old"),
                "a tool that reads an unquoted version as a number drops its trailing zero",
                format!("if you mean {text}0, quote it: `kubernetesVersion: \"{text}0\"`"),
            ),
            Some(version) => (
                format!("Kubernetes {version} is too old"),
                "its API server cannot read this egress file",
                format!("use {} or later", KubernetesVersion::OLDEST),
            ),
            None if is_auto => (
                "there is no API server image to detect the Kubernetes version from".to_owned(),
                "only `towline inject` can resolve this, from an image whose tag is a version",
                "set the version in the Tunnel, for example with --set kubernetesVersion=1.34"
                    .to_owned(),
            ),
            None => (
                format!("`{text}` is not a valid Kubernetes version"),
                "",
                "write one such as \"1.34\" or v1.34.3".to_owned(),
            ),
        };
        self.reject(&field, &message, cause, &fix);
        None
    }

    fn choose_release(&mut self, kubernetes: Option<KubernetesVersion>) -> Option<Release> {
        let field = self.spec.at("version");
        if field.is_set() {
            return self.named_release(&field);
        }
        let (kubernetes, newest) = (kubernetes?, Release::NEWEST);
        if kubernetes.minor > newest.minor() {
            let message = format!("towline has no proxy release for Kubernetes {kubernetes} yet");
            let place = self.spec.at("kubernetesVersion").place();
            self.report(Diagnostic::note(message).at(place, format!("using the newest, {newest}")));
        }
        Some(Release::for_kubernetes(kubernetes.minor))
    }

    fn named_release(&mut self, field: &Field<'_>) -> Option<Release> {
        let text = field.text()?;
        let exact = Release::from_tag(&text).filter(|_| !text.contains(['-', '+', '_']));
        let cause = match exact {
            Some(release) if Release::supported().any(|known| known == release) => return exact,
            Some(release) if release.has_images() => "too old for a Tunnel",
            Some(_) => "no image was published for this tag",
            None => "not a known release",
        };
        let line = text.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
        let nearest = Release::supported().rfind(|release| Some(release.minor()) == line);
        let fix = format!(
            "use {}, or omit `version`; for a custom build of a known release, set `server.image` and `agent.image`",
            nearest.unwrap_or(Release::NEWEST)
        );
        self.reject(field, &format!("cannot use proxy release {text}"), cause, &fix);
        None
    }

    fn endpoint(&mut self, detected: &Detected) -> Endpoint {
        let field = self.spec.at("endpoint.host");
        let written = self.address(&field);
        if field.is_absent() && detected.host.is_none() {
            let fix = if self.is_bootstrap() {
                "only `towline bootstrap up` finds the node's address; use --set endpoint.host=ADDRESS"
            } else {
                "set the name or address that agents dial, for example with --set endpoint.host=HOST"
            };
            self.reject(&field, "endpoint.host is required", "missing here", fix);
        }
        Endpoint {
            host: detected.host.clone().or(written).unwrap_or(Address::LOOPBACK),
            port: self.spec.at("endpoint.port").number().unwrap_or(default_port::ENDPOINT),
        }
    }

    fn aliases(&mut self, endpoint: &Endpoint) -> Vec<Address> {
        let mut aliases = Vec::new();
        for field in self.spec.at("endpoint.aliases").items() {
            let is_new = |alias: &Address| *alias != endpoint.host && !aliases.contains(alias);
            let alias = self.address(&field).filter(is_new);
            aliases.extend(alias);
        }
        aliases
    }

    fn address(&mut self, field: &Field<'_>) -> Option<Address> {
        let message = format!("{} must be a host name or an IP address", field.path());
        let parsed = Address::parse(&field.text()?);
        parsed.map_err(|error| self.reject(field, &message, error.cause, &error.fix)).ok()
    }

    /// Returns the duration as written if the chart accepts that form, otherwise in whole seconds.
    fn keepalive(&mut self) -> String {
        let field = self.spec.at("keepalive");
        let text = field.text().unwrap_or_else(|| "60s".to_owned());
        let Some(seconds) = parse_duration(&text).map(|nanos| nanos / 1_000_000_000) else {
            let message = "keepalive must be a duration with its unit";
            self.reject(&field, message, "", "write one such as 60s or 1m");
            return "60s".to_owned();
        };
        if seconds < MIN_KEEPALIVE_SECONDS {
            let message = format!("keepalive must be {MIN_KEEPALIVE_SECONDS}s or more");
            let cause = "the server disconnects an agent that pings more often";
            self.reject(&field, &message, cause, "use a duration from 30s to 60s");
            return "60s".to_owned();
        }
        let plain = [(60, 'm'), (3600, 'h')].map(|(n, unit)| format!("{}{unit}", seconds / n));
        if plain.contains(&text) { text } else { format!("{seconds}s") }
    }

    /// Rejects a feature that the release lacks, and suggests the nearest release that has it.
    fn require(&mut self, field: &Field<'_>, what: &str, has: impl Fn(Release) -> bool) {
        let Some(release) = self.release.filter(|release| !has(*release)) else { return };
        let first = Release::supported().find(|release| has(*release));
        let cause = first.map(|first| format!("added in {first}")).unwrap_or_default();
        let fix = match release.nearest(has) {
            Some(nearest) => format!("set `version: {nearest}`, or remove this"),
            None => "remove this; no supported release has it".to_owned(),
        };
        self.reject(field, &format!("proxy {release} has no {what}"), &cause, &fix);
    }
}
