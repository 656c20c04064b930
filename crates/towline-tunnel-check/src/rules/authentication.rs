//! How the server authenticates agents.

use std::net::IpAddr;

use towline_diagnostic::{Diagnostic, Place, Severity};
use towline_konnectivity::release::Feature;
use towline_manifest::MountSource;

use super::{Check, Found, Link, NO_AGENT, Rule, error_if, ports};
use crate::model::{Address, Auth, File, Proxy, SERVICE_ACCOUNT_FOLDER, Setting, Tunnel};
use crate::model::{is_loopback, is_placeholder, service_name, text};

pub(super) const RULES: &[Rule] = &[
    AGENT_PORT_OPEN,
    TOKEN_FLAGS_INCOMPLETE,
    TWO_AGENT_AUTH_METHODS,
    AGENT_CREDENTIALS,
    TOKEN_AUDIENCE,
    AGENT_NAMESPACE,
    AGENT_SERVICE_ACCOUNT,
    TOKEN_LINE_END,
    KUBECONFIG_MISSING,
    KUBECONFIG_ADDRESS,
    KUBECONFIG_PORT,
];

const AGENT_PORT_OPEN: Rule = Rule {
    id: "agent-port-open",
    severity: Severity::Error,
    link: Link::Backend,
    explanation: "Without token authentication or `--cluster-ca-cert`, the server accepts any client as an \
        agent and sends it the API server's traffic.",
    symptom: "none: the tunnel works, and the server logs no warning",
    check: Check::Server(agent_port_open),
};

fn agent_port_open(server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    server.required_auth().filter(|auth| *auth == Auth::None)?;
    let place = server.given("agent-port").map_or(server.place(), |flag| flag.place());
    let message = "the server accepts unauthenticated agents";
    let help = "set --cluster-ca-cert, or --agent-namespace, --agent-service-account and \
        --authentication-audience";
    Some(
        Diagnostic::error(message).at(place, "no token or certificate is required").with_help(help),
    )
}

const TOKEN_FLAGS_INCOMPLETE: Rule = Rule {
    id: "token-flags-incomplete",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "`--agent-namespace`, `--agent-service-account` and `--authentication-audience` must be set \
        together.",
    symptom: "the server exits at startup with `cannot be empty when agent authentication is enabled`",
    check: Check::Server(token_flags_incomplete),
};

fn token_flags_incomplete(server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let given =
        server.first_given(&Proxy::TOKEN_FLAGS).filter(|_| server.lacks("cluster-ca-cert"))?;
    let missing: Vec<_> =
        Proxy::TOKEN_FLAGS.into_iter().filter(|name| server.lacks(name)).collect();
    (!missing.is_empty()).then(|| {
        Diagnostic::error(format!("token authentication is missing --{}", missing.join(" and --")))
            .at(given.place(), "enables token authentication")
            .with_help("set all three flags")
    })
}

const TWO_AGENT_AUTH_METHODS: Rule = Rule {
    id: "two-agent-auth-methods",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "Token authentication and `--cluster-ca-cert` are mutually exclusive. Before v0.31.4 and in \
        v0.32.0, `--kubeconfig` alone counts as token authentication.",
    symptom: "the server exits at startup with `--cluster-ca-cert can not be used when agent authentication is \
        enabled`",
    check: Check::Server(two_agent_auth_methods),
};

fn two_agent_auth_methods(server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let authority = server.given("cluster-ca-cert")?;
    let token = server.first_given(&Proxy::TOKEN_FLAGS);
    let is_old =
        server.release.is_some_and(|release| !release.has(Feature::KubeconfigWithoutTokens));
    let is_for_leases = server.enabled("enable-lease-controller").is_some();
    let flag = token.or_else(|| server.given("kubeconfig").filter(|_| is_old && !is_for_leases))?;
    let finding =
        Diagnostic::error(format!("--cluster-ca-cert cannot be used with --{}", flag.name));
    let finding = finding
        .at(authority.place(), "mutual TLS")
        .at(flag.place(), "counts as token authentication");
    let help = "keep one method: for mutual TLS, remove the token flags and --kubeconfig";
    Some(finding.with_help(help))
}

const AGENT_CREDENTIALS: Rule = Rule {
    id: "agent-credentials",
    severity: Severity::Error,
    link: Link::Backend,
    explanation: "An agent must present the credentials that its server requires: a token with \
        `--service-account-token-path`, or a certificate with `--agent-cert` and `--agent-key`.",
    symptom: NO_AGENT,
    check: Check::Credentials(agent_credentials),
};

fn agent_credentials(agent: &Proxy<'_>, server: &Proxy<'_>) -> Found {
    let (what, flag, help) = match server.required_auth().filter(|auth| !agent.offers(*auth))? {
        Auth::MutualTls => {
            ("certificate", server.given("cluster-ca-cert"), "set --agent-cert and --agent-key")
        }
        _ => (
            "token",
            server.first_given(&Proxy::TOKEN_FLAGS),
            "project a service account token, and pass its path to --service-account-token-path",
        ),
    };
    let finding =
        Diagnostic::error(format!("the server requires a {what}, but the agent has none"));
    Some(
        finding.at(agent.place(), format!("sends no {what}")).at(flag?.place(), "").with_help(help),
    )
}

fn claim_mismatch(what: &str, has: &str, place: &Place, wanted: Setting<'_>) -> Found {
    (has != wanted.text && !is_placeholder(has)).then(|| {
        Diagnostic::error(format!("the agent's {what} is {has}, but the server expects {wanted}"))
            .at(place, "the agent's value")
            .at(wanted.place, "expected")
            .with_help(format!("set the agent's {what} to {wanted}, or change the server's flag"))
    })
}

const TOKEN_AUDIENCE: Rule = Rule {
    id: "token-audience",
    severity: Severity::Error,
    link: Link::Backend,
    explanation: "The audience of the agent's projected token must match the server's \
        `--authentication-audience`.",
    symptom: NO_AGENT,
    check: Check::Credentials(token_audience),
};

fn token_audience(agent: &Proxy<'_>, server: &Proxy<'_>) -> Found {
    let (wanted, path) =
        (server.get("authentication-audience")?, agent.get("service-account-token-path")?);
    let token = agent.token();
    if let Some(audience) = token.and_then(|token| token.get("audience")) {
        return claim_mismatch("audience", audience.as_str()?, &audience.place, wanted);
    }
    let is_automounted = path.text.starts_with(SERVICE_ACCOUNT_FOLDER)
        && agent.container.resolve(path.text).is_none();
    let place = token.map(|token| &token.place).or(is_automounted.then_some(path.place))?;
    // Such a token has the API's audiences, which are URLs unless the tunnel's audience was added.
    let is_api_audience = wanted.text.contains("://")
        || wanted.text.starts_with("kubernetes")
        || wanted.text == "api";
    (!is_api_audience).then(|| {
        Diagnostic::error(format!("the agent's token is not issued for the audience {wanted}"))
            .at(place, "no audience is set, so the API's is used")
            .at(wanted.place, "expected")
            .with_help(format!("project a token with `audience: {wanted}`"))
    })
}

/// Whether the agent's token is its own pod's, rather than one from a Secret.
fn sends_own_token(agent: &Proxy<'_>) -> bool {
    agent.get("service-account-token-path").is_some_and(|path| {
        match agent.container.resolve(path.text) {
            Some(mounted) => matches!(mounted.source(), MountSource::Token { .. }),
            None => path.text.starts_with(SERVICE_ACCOUNT_FOLDER),
        }
    })
}

const AGENT_NAMESPACE: Rule = Rule {
    id: "agent-namespace",
    severity: Severity::Error,
    link: Link::Backend,
    explanation: "The agents' namespace must match the server's `--agent-namespace`.",
    symptom: NO_AGENT,
    check: Check::Credentials(agent_namespace),
};

fn agent_namespace(agent: &Proxy<'_>, server: &Proxy<'_>) -> Found {
    let namespace =
        agent.item.object.at(&["metadata", "namespace"]).filter(|_| sends_own_token(agent))?;
    let name = namespace.as_str().filter(|name| !name.is_empty())?;
    claim_mismatch("namespace", name, &namespace.place, server.get("agent-namespace")?)
}

const AGENT_SERVICE_ACCOUNT: Rule = Rule {
    id: "agent-service-account",
    severity: Severity::Error,
    link: Link::Backend,
    explanation: "The agents' service account must match the server's `--agent-service-account`.",
    symptom: NO_AGENT,
    check: Check::Credentials(agent_service_account),
};

fn agent_service_account(agent: &Proxy<'_>, server: &Proxy<'_>) -> Found {
    let wanted = server.get("agent-service-account").filter(|_| sends_own_token(agent))?;
    let spec = agent.pod().spec;
    let field = spec.get("serviceAccountName").or(spec.get("serviceAccount"));
    let place = field.map_or(agent.item.object.place(), |field| &field.place);
    claim_mismatch("service account", agent.pod().service_account(), place, wanted)
}

const TOKEN_LINE_END: Rule = Rule {
    id: "token-line-end",
    severity: Severity::Error,
    link: Link::Backend,
    explanation: "The agent sends the contents of its token file unchanged, and a header cannot contain a \
        newline.",
    symptom: NO_AGENT,
    check: Check::Agent(token_line_end),
};

fn token_line_end<'a>(agent: &Proxy<'a>, tunnel: &Tunnel<'a>) -> Found {
    let File::Text { entry, text, .. } = tunnel.file(agent, "service-account-token-path")? else {
        return None;
    };
    let path = agent.get("service-account-token-path").filter(|_| text.ends_with('\n'))?;
    let message = "the agent's token ends with a newline";
    let finding = Diagnostic::error(message).at(&entry.key_place, "").at(path.place, "");
    Some(finding.with_help("remove the newline, for example with `printf %s` or `|-`"))
}

const KUBECONFIG_MISSING: Rule = Rule {
    id: "kubeconfig-missing",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "The server validates tokens against the agents' cluster. Without `--kubeconfig` it uses \
        its pod's service account. A static pod has none, and in a hosted control plane it belongs to a \
        different cluster.",
    symptom: "the server exits at startup, or rejects every agent",
    check: Check::Server(kubeconfig_missing),
};

fn kubeconfig_missing(server: &Proxy<'_>, tunnel: &Tunnel<'_>) -> Found {
    let flag = server.given("authentication-audience").filter(|_| server.lacks("kubeconfig"))?;
    let spec = server.pod().spec;
    let is_switched_off =
        spec.get("automountServiceAccountToken").and_then(|it| it.as_bool()) == Some(false);
    let has_no_token = is_switched_off
        && server.container.resolve(&format!("{SERVICE_ACCOUNT_FOLDER}token")).is_none();
    let is_static = server.item.kind() == "Pod" && text(spec, "serviceAccountName").is_none();
    (server.required_auth() == Some(Auth::Token)
        && (has_no_token || is_static || tunnel.sidecar_of().is_some()))
    .then(|| {
        let is_proven = has_no_token || is_static || server.pod().service_account() == "default";
        let message = "the server has no --kubeconfig to validate the agents' tokens";
        let help = "mount a kubeconfig for the agents' cluster, and pass its path to --kubeconfig";
        error_if(is_proven, message)
            .at(flag.place(), "enables token authentication")
            .with_help(help)
    })
}

const KUBECONFIG_ADDRESS: Rule = Rule {
    id: "kubeconfig-address",
    severity: Severity::Warning,
    link: Link::Server,
    explanation: "A sidecar should reach its API server on localhost. The route out through a load balancer \
        and back is often blocked by the load balancer or by a NetworkPolicy.",
    symptom: "the TokenReview times out, and agents log `expected one server ID in the context`",
    check: Check::Server(kubeconfig_address),
};

fn kubeconfig_address<'a>(server: &Proxy<'a>, tunnel: &Tunnel<'a>) -> Found {
    let api_server = tunnel.sidecar_of().filter(|_| !server.pod().uses_host_network())?;
    let kubeconfig = tunnel.kubeconfig(server)?;
    let host = Address::parse(kubeconfig.url.as_deref()?).host;
    (!is_loopback(host) && service_name(host).is_none()).then(|| {
        let message = format!("the server reaches the API server in its own pod through {host}");
        Diagnostic::warning(message)
            .at(&kubeconfig.place, "")
            .at(api_server.place(), "in the same pod")
            .with_help(format!(
                "dial https://localhost:{} with `tls-server-name: kubernetes`",
                api_server.secure_port().unwrap_or(6443)
            ))
    })
}

const KUBECONFIG_PORT: Rule = Rule {
    id: "kubeconfig-port",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "If the server's kubeconfig dials localhost, the API server beside it must listen there: on that \
        `--secure-port`, and with no `--bind-address` that excludes loopback. On the host network a local \
        load balancer may forward the port, so this is a warning.",
    symptom: "the server logs `Failed to authenticate request` with `connection refused`, and rejects every agent",
    check: Check::Server(kubeconfig_port),
};

fn kubeconfig_port<'a>(server: &Proxy<'a>, tunnel: &Tunnel<'a>) -> Found {
    let is_on_host = server.pod().uses_host_network();
    let on_same_host = || tunnel.api_servers().find(|it| it.container().pod.uses_host_network());
    let api_server = tunnel.sidecar_of().or_else(|| on_same_host().filter(|_| is_on_host))?;
    let is_used = server.required_auth() == Some(Auth::Token)
        || server.enabled("enable-lease-controller").is_some();
    let kubeconfig = tunnel.kubeconfig(server).filter(|_| is_used)?;
    let url = kubeconfig.url.as_deref()?;
    let dialled = Some(Address::parse(url)).filter(|it| is_loopback(it.host))?.port.unwrap_or(443);

    let flag = |name| api_server.found.invocation.flag(name);
    let is_known = flag("secure-port").is_some() || !api_server.has_hidden_flags();
    let port = api_server.secure_port().filter(|_| is_known)?;
    let bound = api_server.value("bind-address").and_then(|it| it.parse::<IpAddr>().ok());
    let bound = bound.filter(|address| !address.is_loopback() && !address.is_unspecified());
    let is_forwarded = port != dialled
        && ports::ports_of_neighbours(server, tunnel).iter().any(|it| it.0 == dialled);
    if port == dialled && bound.is_none() || is_forwarded {
        return None;
    }
    let (cause, host) = match bound {
        Some(IpAddr::V6(address)) => ("bind-address", format!("[{address}]")),
        Some(address) => ("bind-address", address.to_string()),
        None => ("secure-port", "localhost".to_owned()),
    };
    let message =
        format!("the server's kubeconfig dials {url}, where the API server does not listen");
    let finding = error_if(!is_on_host, message)
        .at(&kubeconfig.place, "")
        .at(flag(cause).map_or(api_server.place(), |it| it.value_place()), "it listens here");
    let help = format!(
        "dial https://{host}:{port}; in a Tunnel, set `server.apiServerURL` and run `towline pki`"
    );
    Some(finding.with_help(help))
}
