//! Input that could not be parsed or checked.

use towline_diagnostic::{Diagnostic, Place, Severity};
use towline_manifest::{Flag, MountSource, Object};

use super::{Check, Link, Rule, rbac};
use crate::model::{Client, Completeness, Egress, File, Item, Proxy, Tunnel};
use crate::model::{final_value, is_placeholder};

pub(super) const RULES: &[Rule] = &[INVALID_DOCUMENT, NOT_CHECKED];

pub(crate) const INVALID_DOCUMENT: Rule = Rule {
    id: "invalid-document",
    severity: Severity::Error,
    link: Link::Input,
    explanation: "Every document must be valid YAML or JSON. An invalid one is skipped, and the rest is \
        still checked. An unrendered template is only a warning. A kind such as `DaemonSet` is case-sensitive.",
    symptom: "the document cannot be applied",
    check: Check::Reading,
};

pub(crate) const NOT_CHECKED: Rule = Rule {
    id: "not-checked",
    severity: Severity::Note,
    link: Link::Input,
    explanation: "Reports what cannot be checked from the input: a missing component, an API server that \
        reads its flags from a file, an image tag that is not a known release, a placeholder, a patch, an \
        unused egress file, or agents that seem to belong to another tunnel.",
    symptom: "",
    check: Check::Tunnel(not_checked),
};

/// Converts a parse error to a finding. An unrendered template is only a warning.
pub(crate) fn unreadable(error: &Diagnostic) -> Diagnostic {
    match error.labels().first().filter(|label| is_in_template(&label.place)) {
        Some(label) => Diagnostic::warning("this is an unrendered template, not valid YAML")
            .at(&label.place, "")
            .with_help("check the rendered output, for example with `towline template CHART | towline check`"),
        None => error.clone(),
    }
}

/// Reports a built-in kind in the wrong case, such as `DAEMONSET`.
pub(crate) fn miscased_kind(object: &Object) -> Option<Diagnostic> {
    let kinds = match object.api_version() {
        "v1" => "ConfigMap Namespace Pod Secret Service ServiceAccount",
        "apps/v1" => "DaemonSet Deployment ReplicaSet StatefulSet",
        "networking.k8s.io/v1" => "Ingress NetworkPolicy",
        "rbac.authorization.k8s.io/v1" => "ClusterRole ClusterRoleBinding Role RoleBinding",
        _ => return None,
    };
    let written = object.kind();
    let kind = kinds.split(' ').find(|it| *it != written && it.eq_ignore_ascii_case(written))?;
    let error = Diagnostic::error(format!("there is no kind `{written}`"))
        .at(&object.at(&["kind"])?.place, "Kubernetes would reject this");
    Some(error.with_help(format!("write `{kind}`")))
}

/// Whether the line has a template action or is a single placeholder, or a line of its document starts with an action.
fn is_in_template(place: &Place) -> bool {
    let (text, line) = (place.source().text(), place.source().line_span(place.line()));
    let is_inside = |line: &&str| !line.starts_with("---");
    let before = text[..line.start].lines().rev().take_while(is_inside);
    let mut document = before.chain(text[line.start..].lines().take_while(is_inside));
    let starts_action =
        |line: &str| ["{{", "{%"].iter().any(|it| line.trim_start().starts_with(it));
    let own = text[line.clone()].trim();
    own.contains("{{") || !own.contains(' ') && is_placeholder(own) || document.any(starts_action)
}

fn not_checked(tunnel: &Tunnel<'_>) -> Vec<Diagnostic> {
    let of_clients = tunnel.clients.iter().filter_map(|client| hidden_flags(*client));
    let of_proxies =
        tunnel.proxies().flat_map(|it| [unknown_release(it), placeholders(it)]).flatten();
    let of_rbac = tunnel.proxies().filter_map(|proxy| rbac::not_checked(proxy, tunnel));
    let workloads =
        tunnel.proxies().map(|it| it.item).chain(tunnel.api_servers().map(|it| it.item));
    (of_clients.chain(unpaired_agent(tunnel).or_else(|| absent_parts(tunnel))))
        .chain(tunnel.unused_egresses.iter().map(|egress| unused(egress)))
        .chain(workloads.filter_map(patched))
        .chain(of_proxies)
        .chain(of_rbac)
        .collect()
}

fn absent_parts(tunnel: &Tunnel<'_>) -> Option<Diagnostic> {
    // A certificate on the node cannot be part of the input.
    let lacks_certificate = || {
        tunnel.server.is_some_and(|server| {
            let file = tunnel.file(server, "cluster-cert");
            let is_on_node = matches!(file, Some(File::Unknown(MountSource::Host(_))));
            !is_on_node && tunnel.certificate(server, "cluster-cert").is_none()
        })
    };
    let parts = [
        (tunnel.api_servers().next().is_none(), "the API server"),
        (tunnel.clients.iter().all(|client| client.egress.is_none()), "the egress file"),
        (tunnel.server.is_none(), "the server"),
        (!tunnel.agents.is_empty() && lacks_certificate(), "the server's certificate"),
        (tunnel.agents.is_empty(), "the agents"),
    ];
    let absent: Vec<_> = parts.iter().filter(|it| it.0).map(|it| it.1).collect();
    let object = &tunnel.first_item().filter(|_| !absent.is_empty())?.object;
    // A patch has neither a kind nor a name.
    let subject = if object.kind().is_empty() { String::new() } else { format!(" for {object}") };
    let message = format!("not checked: {}, missing from the input{subject}", listed(&absent));
    let note = Diagnostic::note(message);
    Some(note.at(object.place(), "").with_help(if tunnel.parts.has_several_servers() {
        "add the missing manifests, and keep the components of each tunnel in one file or folder"
    } else {
        "add the missing manifests"
    }))
}

fn unpaired_agent(tunnel: &Tunnel<'_>) -> Option<Diagnostic> {
    let ((server, differences), agent) = (tunnel.rejected_server.as_ref()?, tunnel.agents.first()?);
    let note = Diagnostic::note(format!(
        "not checked: {} against {}, which seems to belong to another tunnel, because they differ in {}",
        agent.item.object,
        server.item.object,
        listed(differences)
    ));
    let note = note.at(agent.item.object.place(), "").at(server.place(), "");
    Some(note.with_help("if they belong together, set the same towline.dev/tunnel label on both"))
}

fn unused(egress: &Egress<'_>) -> Diagnostic {
    let message =
        "not checked: this egress file, because the nearest API server uses a different one";
    Diagnostic::note(message).at(egress.place(), "").with_help("remove it if it is no longer used")
}

fn patched(item: &Item) -> Option<Diagnostic> {
    (item.completeness == Completeness::Patched).then(|| {
        let message = format!("not checked: what patches change in {}", item.object);
        let help = "check the patched output, for example with `kustomize build | towline check`";
        Diagnostic::note(message).at(item.object.place(), "").with_help(help)
    })
}

/// Joins words as in `a, b and c`.
fn listed(words: &[&str]) -> String {
    match words {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => words.concat(),
    }
}

fn hidden_flags(client: Client<'_>) -> Option<Diagnostic> {
    let api_server =
        client.api_server.filter(|it| it.item.is_complete() && it.has_hidden_flags())?;
    let place = api_server.found.flags_file().map_or(api_server.place(), |flag| flag.place());
    api_server.found.egress_flag().is_none().then(|| {
        Diagnostic::note("not checked: the API server's flags, which are not in its manifest")
            .at(place, "")
            .with_help("make sure that they include --egress-selector-config-file")
    })
}

fn unknown_release(proxy: &Proxy<'_>) -> Option<Diagnostic> {
    let message = format!(
        "not checked: rules that depend on the {}'s release, because its image tag is not a known release",
        proxy.role()
    );
    let note = Diagnostic::note(message).at(proxy.image_place(), "");
    let help = "use a tag that matches the upstream release, such as v0.34.0";
    proxy.release.is_none().then(|| note.with_help(help))
}

fn placeholders(proxy: &Proxy<'_>) -> Option<Diagnostic> {
    // A value from the pod's environment is either checked at its source or irrelevant to the other side.
    let is_open = |flag: &&Flag| final_value(flag).is_none() && !flag.value.contains("$(");
    let open: Vec<_> = proxy.invocation.flags.iter().filter(is_open).collect();
    let names: Vec<_> = open.iter().map(|flag| format!("--{}", flag.name)).collect();
    let note = Diagnostic::note(format!("not checked: the placeholder in {}", names.join(", ")));
    let help = "check the manifests after the placeholders are substituted";
    Some(note.at(open.first()?.value_place(), "").with_help(help))
}
