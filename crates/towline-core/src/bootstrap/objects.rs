//! The bootstrap tunnel's objects in the new cluster.

use serde_json::{Value, json};
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_konnectivity::Tunnel;
use towline_konnectivity::pki::Pki;
use towline_konnectivity::server::CERTIFICATES_ANNOTATION;
use towline_konnectivity::tunnel::Credential;
use towline_yaml::Node;

use crate::tunnel::agent_manifests;

/// Marks the objects that `up` created. Its value is the Tunnel's name.
pub(super) const OWNER_LABEL: &str = "towline.dev/bootstrap";

pub(super) const POD_SECURITY: &str = "pod-security.kubernetes.io";

/// A Kubernetes resource type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// Its group and version.
    pub api_version: &'static str,
    /// Its `kind`.
    pub name: &'static str,
    /// Its name in API paths.
    pub plural: &'static str,
}

impl Kind {
    /// Takes the fields in order, for tables.
    pub const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural }
    }
}

/// Every kind that `up` may create, in creation order. `down` deletes them in reverse.
pub const KINDS: [Kind; 13] = {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    [
        Kind::new("v1", "Namespace", "namespaces"),
        Kind::new("v1", "Secret", "secrets"),
        Kind::new("v1", "ServiceAccount", "serviceaccounts"),
        Kind::new(RBAC, "ClusterRole", "clusterroles"),
        Kind::new(RBAC, "ClusterRoleBinding", "clusterrolebindings"),
        Kind::new(RBAC, "Role", "roles"),
        Kind::new(RBAC, "RoleBinding", "rolebindings"),
        Kind::new("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
        Kind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
        Kind::new("apps/v1", "DaemonSet", "daemonsets"),
        Kind::new("apps/v1", "Deployment", "deployments"),
        Kind::new("monitoring.coreos.com/v1", "PodMonitor", "podmonitors"),
        Kind::new("monitoring.coreos.com/v1", "PrometheusRule", "prometheusrules"),
    ]
};

/// Returns the namespace, the agents' Secret, and the chart's objects.
pub(super) fn of(tunnel: &Tunnel, pki: &Pki, certificates: &str) -> Result<Vec<(Kind, Value)>> {
    let secret = pki.secret(tunnel, Credential::Agent).map(|secret| json!(secret));
    let rendered = towline_yaml::parse(&Source::new("the agent chart", agent_manifests(tunnel)?))?;
    let objects =
        [namespace(tunnel)].into_iter().chain(secret).chain(rendered.iter().map(Node::to_json));

    let mark = |mut object: Value| {
        let Some(kind) = KINDS.into_iter().find(|kind| object["kind"] == kind.name) else {
            let message = format!("a bootstrap tunnel cannot contain a {}", object["kind"]);
            return Err(Diagnostic::error(message));
        };
        object["metadata"]["labels"][OWNER_LABEL] = json!(tunnel.name());
        object["metadata"]["labels"]["app.kubernetes.io/managed-by"] = json!("towline");
        if let Some(pod) = object.pointer_mut("/spec/template/metadata") {
            pod["annotations"][CERTIFICATES_ANNOTATION] = json!(certificates);
        }
        Ok((kind, object))
    };
    let mut objects = objects.map(mark).collect::<Result<Vec<_>>>()?;
    objects.sort_by_key(|(kind, _)| KINDS.iter().position(|known| known == kind));
    Ok(objects)
}

fn namespace(tunnel: &Tunnel) -> Value {
    let mut namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": tunnel.agent().namespace}});
    if tunnel.agent().host_network {
        for mode in ["enforce", "audit", "warn"] {
            namespace["metadata"]["labels"][format!("{POD_SECURITY}/{mode}")] = json!("privileged");
        }
    }
    namespace
}
