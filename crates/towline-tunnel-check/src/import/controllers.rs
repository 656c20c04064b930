//! The objects of other controllers: cert-manager, Gateway API and the Prometheus operator.

use serde_json::Value;
use towline_konnectivity::server::TUNNEL_LABEL;
use towline_manifest::MountSource;

use super::TunnelBuilder;
use super::container::typed;
use crate::model::{Auth, Proxy, SERVICE_ACCOUNT_FOLDER, Scrape, Tunnel, text};

/// The labels that towline and its chart set themselves.
const OWN_LABELS: [&str; 4] = ["towline.dev/", "app.kubernetes.io/", "helm.sh/", "k8s-app"];

pub(super) fn read(tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    certificates(tunnel, builder);
    gateway(tunnel, builder);
    monitoring(tunnel, builder);
}

fn secret_behind<'a>(proxy: &Proxy<'a>, flag: &str) -> Option<(&'a str, String)> {
    let source = proxy.container.resolve(proxy.get(flag)?.text)?.source();
    if let MountSource::Secret { name, key } = source { Some((name, key)) } else { None }
}

fn certificates(tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    let files = &tunnel.parts.files;
    let certificate = tunnel.proxies().find_map(|proxy| {
        let (secret, _) =
            secret_behind(proxy, if proxy.is_server() { "cluster-cert" } else { "agent-cert" })?;
        Some(&files.item(files.named("Certificate", secret, proxy.item)?).object)
    });
    let agent = tunnel.agents.first();
    let ca = agent
        .and_then(|it| it.get("ca-cert"))
        .filter(|it| !it.text.starts_with(SERVICE_ACCOUNT_FOLDER));
    // A Certificate from the cluster's CA keeps filling the Secret that the Tunnel names.
    let certificate = certificate.filter(|it| ca.is_some() || it.label(TUNNEL_LABEL).is_some());
    if let Some(certificate) = certificate {
        builder.set("certificates.issuer", "CertManager", certificate.place());
        if certificate.label(TUNNEL_LABEL).is_none() {
            let help =
                "towline generates its own CA, Issuers and Certificates; delete the old ones";
            builder.warn_dropped(
                &format!("the issuer of {certificate}"),
                certificate.place(),
                help,
            );
        }
    }
    let has_tokens = builder.get("agentAuth").is_some_and(|auth| auth == Auth::Token.name());
    let Some((agent, ca)) = agent.zip(ca).filter(|_| has_tokens) else { return };
    match secret_behind(agent, "ca-cert").filter(|(_, key)| key == "ca.crt") {
        Some((secret, _)) => {
            builder.set("certificates.serverCA", "Tunnel", ca.place);
            builder.set("agent.tls.secretName", secret, ca.place);
        }
        None => {
            let help = "agents trust the cluster's CA, or with `certificates.serverCA: Tunnel` a Secret's ca.crt";
            builder.warn_dropped("the agent's own --ca-cert", ca.place, help);
        }
    }
}

fn gateway(tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    let Some(route) = tunnel.agent_routes().next() else { return };
    let Some(parents) = route.spec.get("parentRefs") else { return };
    builder.set("server.gateway.parentRefs", typed("", parents), &parents.place);
    if let Some((_, version)) = route.item.object.api_version().rsplit_once('/') {
        builder.set_unless_default(
            "server.gateway.version",
            version,
            "v1",
            route.item.object.place(),
        );
    }
}

fn monitoring(tunnel: &Tunnel<'_>, builder: &mut TunnelBuilder) {
    let scrape = |proxy: &Proxy<'_>| {
        let mut all = tunnel.scrapes(proxy).into_iter();
        all.find(|scrape| proxy.ports().any(|(_, own)| own.value == scrape.port))
    };
    let of_server = tunnel.server.and_then(scrape);
    if let Some(scrape) = &of_server {
        monitor(scrape, "monitoring", builder);
    }
    let Some(agent) = tunnel.agents.first() else { return };
    let of_agent = scrape(agent);
    match (&of_agent, &of_server) {
        (Some(own), other) if other.as_ref().is_none_or(|it| settings(it) != settings(own)) => {
            monitor(own, "agent.podMonitor", builder);
        }
        (None, Some(_)) => builder.set("agent.podMonitor.enabled", false, agent.place()),
        _ => {}
    }
    let has_rules = tunnel.parts.files.has("PrometheusRule", agent.item.object.name(), agent.item);
    let default = of_server.is_some() && of_agent.is_some();
    builder.set_unless_default("agent.prometheusRule.enabled", has_rules, default, agent.place());
}

/// A monitor's interval, and the labels by which Prometheus selects it.
fn settings(scrape: &Scrape<'_>) -> [(&'static str, Option<Value>); 2] {
    let labels =
        scrape.monitor.object.at(&["metadata", "labels"]).map_or(&[][..], |it| it.entries());
    let extra =
        labels.iter().filter(|label| !OWN_LABELS.iter().any(|own| label.key.starts_with(own)));
    let labels: serde_json::Map<_, _> =
        extra.map(|it| (it.key.clone(), it.value.to_json())).collect();
    [
        ("interval", text(scrape.endpoint, "interval").map(Value::from)),
        ("labels", (!labels.is_empty()).then(|| labels.into())),
    ]
}

fn monitor(scrape: &Scrape<'_>, section: &str, builder: &mut TunnelBuilder) {
    let place = scrape.monitor.object.place();
    builder.set(&format!("{section}.enabled"), true, place);
    for (field, value) in settings(scrape) {
        value
            .into_iter()
            .for_each(|value| builder.set(&format!("{section}.{field}"), value, place));
    }
}
