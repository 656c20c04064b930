//! What could not be read, and what could not be checked.

use towline_diagnostic::{Diagnostic, Severity};

use super::{Check, Link, Rule, rbac};
use crate::model::{Client, Proxy, Tunnel, final_value};

pub(super) const RULES: &[Rule] = &[INVALID_DOCUMENT, NOT_CHECKED];

pub(crate) const INVALID_DOCUMENT: Rule = Rule {
    id: "invalid-document",
    severity: Severity::Error,
    link: Link::Input,
    explanation: "Every document is YAML or JSON. One that is not is left out, and the rest is still checked.",
    symptom: "the document cannot be applied",
    check: Check::Reading,
};

pub(crate) const NOT_CHECKED: Rule = Rule {
    id: "not-checked",
    severity: Severity::Note,
    link: Link::Input,
    explanation: "Says what the input gives no way to check: a part that is absent, an API server that takes \
        its flags from a file, an image tag that is no known release, or a placeholder.",
    symptom: "",
    check: Check::Tunnel(not_checked),
};

fn not_checked(tunnel: &Tunnel<'_>) -> Vec<Diagnostic> {
    let of_clients = tunnel.clients.iter().filter_map(|client| unseen_flags(*client));
    let of_proxies =
        tunnel.proxies().flat_map(|it| [unknown_release(it), placeholders(it)]).flatten();
    let of_rbac = tunnel.proxies().filter_map(|proxy| rbac::not_checked(proxy, tunnel));
    of_clients.chain(absent_parts(tunnel)).chain(of_proxies).chain(of_rbac).collect()
}

const ADD_IT: &str =
    "add it to the input; with several tunnels, keep the parts of each in one file or folder";

fn absent_parts(tunnel: &Tunnel<'_>) -> Option<Diagnostic> {
    let has_certificate = |server| tunnel.certificate(server, "cluster-cert").is_some();
    let parts = [
        (tunnel.api_servers().next().is_some(), "API server"),
        (tunnel.clients.iter().any(|client| client.egress.is_some()), "egress file"),
        (tunnel.server.is_some(), "server"),
        (
            tunnel.agents.is_empty() || tunnel.server.is_none_or(has_certificate),
            "server's certificate",
        ),
        (!tunnel.agents.is_empty(), "agents"),
    ];
    let absent: Vec<_> =
        parts.iter().filter(|(is_there, _)| !is_there).map(|(_, part)| *part).collect();
    let item =
        tunnel.proxies().map(|it| it.item).next().or_else(|| tunnel.clients.first()?.item())?;
    let message = format!(
        "not checked, as the input does not show them for {}: {}",
        item.object,
        absent.join(", ")
    );
    (!absent.is_empty())
        .then(|| Diagnostic::note(message).at(item.object.place(), "").with_help(ADD_IT))
}

fn unseen_flags(client: Client<'_>) -> Option<Diagnostic> {
    let api_server =
        client.api_server.filter(|it| it.found.egress_flag().is_none() && it.has_hidden_flags())?;
    let place = api_server.found.flags_file().map_or(api_server.place(), |flag| flag.place());
    let note =
        Diagnostic::note("not checked: the API server's flags, which its manifest does not show");
    Some(note.at(place, "").with_help("make sure that they hold --egress-selector-config-file"))
}

fn unknown_release(proxy: &Proxy<'_>) -> Option<Diagnostic> {
    let message = format!(
        "not checked: what depends on the {}'s release, as its image names no known one",
        proxy.role()
    );
    let note = Diagnostic::note(message).at(proxy.image_place(), "");
    proxy
        .release
        .is_none()
        .then(|| note.with_help("use a tag that names the upstream release, such as v0.34.0"))
}

fn placeholders(proxy: &Proxy<'_>) -> Option<Diagnostic> {
    // What the pod's environment fills in is either checked by its source or means nothing to the other side.
    let is_open =
        |flag: &&towline_manifest::Flag| final_value(flag).is_none() && !flag.value.contains("$(");
    let open: Vec<_> = proxy.invocation.flags.iter().filter(is_open).collect();
    let names: Vec<_> = open.iter().map(|flag| format!("--{}", flag.name)).collect();
    let note = Diagnostic::note(format!("not checked: the placeholder in {}", names.join(", ")));
    Some(
        note.at(open.first()?.value_place(), "")
            .with_help("check the manifests once they are filled in"),
    )
}
