//! The possible causes of the failures that logs show.

use serde::Serialize;

use crate::{Finding, Link};

/// One possible cause of a failure, with advice and the `check` rules that detect it.
#[derive(Debug, Serialize)]
pub struct Cause {
    /// What is wrong.
    #[serde(rename = "cause")]
    pub text: &'static str,
    /// What to check or do next.
    pub next: &'static str,
    #[serde(skip)]
    rules: &'static str,
}

impl Cause {
    /// Returns the ids of the rules that detect this cause in manifests.
    pub(super) fn rules(&self) -> impl Iterator<Item = &'static str> {
        self.rules.split_whitespace()
    }

    pub(super) fn is_confirmed_by(&self, finding: &Finding) -> bool {
        // Flag and file rules apply to both programs, but a finding on one does not explain why the other stopped.
        let is_about_agents =
            [&AGENTS_ABSENT, &AGENTS_STOPPED].into_iter().any(|it| std::ptr::eq(self, it));
        let is_other_program = match finding.context.link {
            Link::Agent => std::ptr::eq(self, &SERVER_DOWN),
            Link::Server => is_about_agents && SERVER_DOWN.rules().any(|id| id == finding.rule.id),
            _ => false,
        };
        !is_other_program && self.rules().any(|id| id == finding.rule.id)
    }
}

const fn cause(text: &'static str, next: &'static str, rules: &'static str) -> Cause {
    Cause { text, next, rules }
}

pub(super) static NO_TUNNEL: Cause = cause(
    "the API server does not use the tunnel",
    "check that kube-apiserver has --egress-selector-config-file, and that the file has a `cluster` selection",
    "egress-flag-missing cluster-not-proxied",
);
pub(super) static WEBHOOK_BY_URL: Cause = cause(
    "the webhook is configured by URL, and only webhooks configured by Service use the tunnel",
    "use clientConfig.service, or route the `controlplane` selection through the tunnel too",
    "webhook-by-url",
);
pub(super) static SOCKET_PATH: Cause = cause(
    "the egress file and the server use different sockets",
    "compare udsName with --uds-name, and the volumes that the two containers mount there",
    "socket-mismatch socket-not-shared transport-mismatch",
);
pub(super) static SERVER_DOWN: Cause = cause(
    "the server is not running",
    "read the log of its previous run with kubectl logs --previous, or with crictl logs on the node",
    "unknown-flag invalid-flag-value file-not-mounted file-not-readable certificate-flag-missing \
     token-flags-incomplete two-agent-auth-methods socket-with-tcp-flags socket-folder socket-path-too-long \
     port-clash leases-need-tokens unpublished-image contention-without-profiling secret-missing",
);
pub(super) static SERVER_ABSENT: Cause = cause(
    "the server is not installed, or is in another cluster or namespace",
    "run `towline inject`, or copy the static pod to its host; check --server-context and server.namespace",
    "",
);
pub(super) static SOCKET_PERMISSION: Cause = cause(
    "the API server is not the socket's owner, is not in its group, and is not root with DAC_OVERRIDE",
    "compare runAsUser, runAsGroup and the capabilities of the two containers; the socket has mode 0770",
    "socket-permission",
);
pub(super) static SOCKET_FOLDER: Cause = cause(
    "the socket's folder does not exist in the server's container",
    "mount a volume at the folder of --uds-name",
    "socket-folder",
);
pub(super) static SOCKET_FOLDER_OWNER: Cause = cause(
    "the server cannot write to the socket's folder; its image runs as non-root since v0.29.5",
    "set runAsUser: 0, or make the server's user the owner of the folder; the mount must not be read-only",
    "socket-folder",
);
pub(super) static SOCKET_PATH_LENGTH: Cause = cause(
    "the socket's path is longer than 107 bytes",
    "shorten --uds-name and udsName",
    "socket-path-too-long",
);
pub(super) static STALE_SOCKET: Cause = cause(
    "a socket is left over from a server that was killed",
    "set --delete-existing-uds-file=true",
    "stale-socket",
);
pub(super) static PROTOCOL: Cause = cause(
    "the egress file's proxyProtocol and the server's --mode differ",
    "GRPC needs --mode=grpc, and HTTPConnect needs --mode=http-connect",
    "protocol-mismatch",
);
pub(super) static FRONTEND_PORT: Cause = cause(
    "the egress URL does not point to the server's --server-port",
    "compare the URL, the Service and the flag",
    "frontend-port transport-mismatch service-selector",
);
pub(super) static AGENTS_ABSENT: Cause = cause(
    "no agent is running, or none can reach the server",
    "list the agent pods, and search one of their logs for `cannot connect once`",
    "server-host server-port node-port node-port-range ipv6-brackets service-target-port service-selector \
     readiness-deadlock undefined-variable sync-interval-above-cap unknown-flag invalid-flag-value file-not-mounted \
     file-not-readable certificate-flag-missing probe-port lease-rbac unpublished-image agents-stopped \
     secret-missing route-hostname route-backend route-not-attached",
);
pub(super) static ENDPOINT: Cause = cause(
    "the agent's host and port do not point to the server's agent port",
    "compare --proxy-server-host and --proxy-server-port with the Service and --agent-port; then check \
     firewalls",
    "server-host server-port node-port node-port-range service-target-port service-selector undefined-variable \
     route-hostname route-backend route-not-attached",
);
pub(super) static NOT_READY: Cause = cause(
    "the Service has no endpoints, because the server's pod is not ready",
    "check its EndpointSlice; probe /healthz, and set publishNotReadyAddresses",
    "readiness-deadlock not-ready-addresses",
);
pub(super) static AUDIENCE: Cause = cause(
    "the audience of the agent's token does not match the server's --authentication-audience",
    "compare the projected token's audience with the flag; the server logs `Client authentication failed`",
    "token-audience",
);
pub(super) static IDENTITY: Cause = cause(
    "the agent's namespace or service account is not the one that the server expects",
    "compare them with --agent-namespace and --agent-service-account",
    "agent-namespace agent-service-account",
);
pub(super) static NO_TOKEN: Cause = cause(
    "the agent lacks the credentials that the server requires",
    "set --service-account-token-path to a projected token, or for mutual TLS --agent-cert and --agent-key",
    "agent-credentials",
);
pub(super) static TOKEN_NEWLINE: Cause = cause(
    "the agent's token file ends with a newline",
    "remove the trailing newline",
    "token-line-end",
);
pub(super) static TOKEN_REVIEW_RBAC: Cause = cause(
    "the server is not allowed to create TokenReviews",
    "bind a ClusterRole with `create` on tokenreviews to the user of the server's kubeconfig",
    "token-review-rbac kubeconfig-missing",
);
pub(super) static TOKEN_REVIEW_ROUTE: Cause = cause(
    "the server cannot reach the API server to review tokens",
    "point its kubeconfig at localhost, or allow that traffic in the NetworkPolicy",
    "kubeconfig-address kubeconfig-port",
);
pub(super) static FOREIGN_TOKEN: Cause = cause(
    "the token has expired, or is not from the cluster in the server's kubeconfig",
    "compare the kubeconfig's cluster with the one that the agents run in",
    "kubeconfig-missing",
);
pub(super) static WRONG_AUDIENCE_FOR_API: Cause = cause(
    "the API server does not accept the credentials; an agent's token is valid only for the tunnel",
    "use a kubeconfig for the cluster; do not add the tunnel's audience to --api-audiences",
    "",
);
pub(super) static CERTIFICATE_NAME: Cause = cause(
    "the server's certificate is not valid for the host that is dialled",
    "add the host to its subject alternative names; `openssl s_client -connect HOST:PORT` shows them",
    "certificate-name frontend-certificate-name",
);
pub(super) static ANOTHER_LISTENER: Cause = cause(
    "something else answers on that port, such as the host cluster's own server",
    "check which names the certificate has, and what is listening on that host and port",
    "host-port-clash server-port service-target-port",
);
pub(super) static CERTIFICATE_ISSUER: Cause = cause(
    "one side does not trust the CA of the other's certificate",
    "compare --ca-cert with the issuer of --cluster-cert, and --cluster-ca-cert with that of --agent-cert",
    "certificate-issuer certificate-usage",
);
pub(super) static CERTIFICATE_EXPIRED: Cause = cause(
    "a certificate has expired, or a clock is wrong",
    "renew it and restart the program, which reads certificates only at startup",
    "certificate-expiry",
);
pub(super) static NO_CLIENT_CERTIFICATE: Cause = cause(
    "the server requires a client certificate, and the agent has none from that CA",
    "set --agent-cert and --agent-key to a pair that the server's --cluster-ca-cert signed",
    "agent-credentials certificate-issuer certificate-usage",
);
pub(super) static BRACKETS: Cause = cause(
    "this agent release expects a different format for IPv6 addresses",
    "use brackets up to v0.28, and omit them from v0.29.0; the host must not include a port",
    "ipv6-brackets server-host",
);
pub(super) static AGENT_DNS: Cause = cause(
    "the agent cannot resolve the server's name",
    "check the name; with `dnsPolicy: Default` the agent does not need cluster DNS",
    "agent-cluster-dns server-host",
);
pub(super) static ROUTING: Cause = cause(
    "no agent's identifier matches the address that the API server dials",
    "compare --proxy-strategies with --agent-identifiers: `cidr=`, a node's name and an undefined $(HOST_IP) \
     never match",
    "no-matching-agent no-fallback-route identifier-never-matches undefined-variable",
);
pub(super) static COUNT_TOO_LOW: Cause = cause(
    "agents stop dialling before they are connected to every server",
    "compare --server-count with the replicas, and with the agent's metric open_server_connections",
    "server-count sync-forever lease-mismatch",
);
pub(super) static COUNT_TOO_HIGH: Cause = cause(
    "agents expect more servers than exist, or keep dialling because of --sync-forever, which is harmless",
    "compare --server-count with the replicas",
    "server-count",
);
pub(super) static SHARED_ID: Cause = cause(
    "several servers have the same --server-id",
    "remove the flag, or set it to the pod's name",
    "shared-server-id",
);
pub(super) static NO_BALANCER: Cause = cause(
    "every connection from an agent reaches the same server",
    "put a load balancer in front of the servers",
    "single-server-address",
);
pub(super) static WEBHOOK_LOOP: Cause = cause(
    "a webhook that fails closed prevents the agent pods from being created",
    "look for FailedCreate events on the agent workload; exclude its namespace from the webhook",
    "webhook-blocks-agent",
);
pub(super) static NODE_ROUTE: Cause = cause(
    "the selected agent cannot reach the destination",
    "if nodes cannot reach each other, use destHost,default with ipv4=$(HOST_IP); otherwise check \
     NetworkPolicies",
    "identifier-never-matches mixed-agent-pools policy-blocks-agent",
);
pub(super) static DEAD_AGENT: Cause = cause(
    "the server chose an agent whose node is gone",
    "set the server's --keepalive-time to between 30s and 60s",
    "keepalive-too-long",
);
pub(super) static NODE_NAME: Cause = cause(
    "the API server dials a node by a name that the agent cannot resolve",
    "put InternalIP first in --kubelet-preferred-address-types",
    "kubelet-host-name",
);
pub(super) static UNKNOWN_FLAG: Cause = cause(
    "this release of the program has no such flag",
    "compare it with the program's --help: the server has --health-port, the agent --health-server-port",
    "unknown-flag",
);
pub(super) static FLAG_VALUE: Cause = cause(
    "a flag has an invalid value",
    "see the log line for the flag and its valid values",
    "invalid-flag-value sync-interval-above-cap contention-without-profiling",
);
pub(super) static MODE_SPELLING: Cause = cause(
    "--mode uses the egress file's name for the protocol",
    "use grpc or http-connect",
    "invalid-flag-value",
);
pub(super) static PORT_RANGE: Cause = cause(
    "the server listens only on ports from 1024 to 49151",
    "listen on 8132, and let a Service map the port that agents dial",
    "invalid-flag-value",
);
pub(super) static SOCKET_FLAGS: Cause = cause(
    "the server listens on a socket, but has flags for the TCP frontend",
    "set --server-port=0, and remove --server-cert, --server-key and --server-ca-cert",
    "socket-with-tcp-flags",
);
pub(super) static TWO_AUTH_METHODS: Cause = cause(
    "token authentication and mutual TLS are both enabled; on older releases --kubeconfig also enables token authentication",
    "keep either --cluster-ca-cert or the token flags",
    "two-agent-auth-methods leases-need-tokens",
);
pub(super) static TOKEN_FLAGS: Cause = cause(
    "token authentication lacks one of its three flags",
    "set --agent-namespace, --agent-service-account and --authentication-audience together",
    "token-flags-incomplete",
);
pub(super) static CERTIFICATE_FLAGS: Cause = cause(
    "the flag for a certificate, its key or a CA is missing",
    "see the log line for the flag; set each certificate together with its key",
    "certificate-flag-missing frontend-open",
);
pub(super) static FILE: Cause = cause(
    "a file that a flag refers to is not mounted or not readable",
    "compare the path with the container's mounts, the Secret's keys and their mode",
    "file-not-mounted file-not-readable",
);
pub(super) static PORT_TAKEN: Cause = cause(
    "another program is using the port",
    "compare the ports of the pod's containers, and with hostNetwork also those of the server and the agent",
    "port-clash host-port-clash",
);
pub(super) static EGRESS_NOT_MOUNTED: Cause = cause(
    "the egress file is not mounted into kube-apiserver's container",
    "add a volume and a mount for the path in --egress-selector-config-file",
    "egress-file-not-mounted",
);
pub(super) static EGRESS_FORMAT: Cause = cause(
    "the egress file has the wrong apiVersion, or an unknown or duplicate field",
    "use apiserver.k8s.io/v1beta1, and fix the field shown in the log line",
    "egress-api-version egress-unknown-field invalid-document",
);
pub(super) static GRPC_OVER_TCP: Cause = cause(
    "kube-apiserver supports GRPC only on a Unix socket",
    "use HTTPConnect with --mode=http-connect, or a socket",
    "egress-transport",
);
pub(super) static EGRESS_PROTOCOL: Cause = cause(
    "proxyProtocol is misspelt, or uses the server's --mode name for the protocol",
    "use Direct, GRPC or HTTPConnect",
    "egress-protocol",
);
pub(super) static EGRESS_NAME: Cause = cause(
    "an egress selection has an unknown or duplicate name",
    "list each of cluster, controlplane and etcd at most once",
    "egress-selection-name",
);
pub(super) static EGRESS_TRANSPORT: Cause = cause(
    "the transport of an egress selection is incomplete",
    "see the log line for the field; TCP needs https:// and a tlsConfig whose files exist",
    "egress-transport egress-url egress-file-not-mounted",
);
pub(super) static LEASE_RBAC: Cause = cause(
    "the program is not allowed to use leases",
    "in the lease namespace the server needs get, create, update, list and delete, and the agent list and watch",
    "lease-rbac",
);
pub(super) static LEASE_NAME: Cause = cause(
    "the server's id is not valid in a lease name",
    "use only lowercase letters, digits and hyphens in --server-id",
    "lease-name",
);
pub(super) static NO_LEASES: Cause = cause(
    "no server lease matches the agent's lease namespace and label",
    "set --enable-lease-controller, and the same --lease-namespace and --lease-label at both ends",
    "lease-mismatch lease-rbac lease-name",
);
pub(super) static NO_KUBECONFIG: Cause = cause(
    "the program has neither a kubeconfig nor a pod's service account",
    "set --kubeconfig, or run it in a pod whose token is mounted",
    "kubeconfig-missing",
);
pub(super) static HEALTH_PORT: Cause = cause(
    "the program is not running, or uses a different health port",
    "read its log, and compare the port with --health-port or --health-server-port",
    "probe-port",
);
pub(super) static PINGS: Cause = cause(
    "the agent pings more often than the server allows",
    "set the agent's --keepalive-time to 30s or more",
    "keepalive-too-short",
);
pub(super) static CHANNEL: Cause = cause(
    "a buffer is too small for the traffic, or a client reads slowly",
    "raise --xfr-channel-size (v0.31.0 or later): the server's default is 10, and 150 has worked for other users",
    "small-channel",
);
pub(super) static NO_PASSTHROUGH: Cause = cause(
    "an ingress or a load balancer in between terminates TLS, or has no route for the agent's host",
    "pass TCP through to the agent port; behind an ingress, enable TLS passthrough for that host",
    "route-hostname route-backend route-not-attached",
);
pub(super) static KUBECONFIG_REJECTED: Cause = cause(
    "the API server rejects the server's kubeconfig: its certificate has expired, or is for another cluster",
    "try it with `kubectl --kubeconfig FILE auth whoami`, renew it, and restart the server",
    "",
);
pub(super) static SERVER_RESTART: Cause = cause(
    "the server dropped the connection, or restarted",
    "check it for restarts and OOMKilled; as a sidecar it should stop after the API server",
    "sidecar-stops-first",
);
pub(super) static IDLE_TIMEOUT: Cause = cause(
    "a load balancer, a firewall or NAT drops idle connections",
    "set --keepalive-time at both ends to less than its idle timeout, and to 30s or more",
    "keepalive-too-long",
);
pub(super) static DESTINATION_DOWN: Cause = cause(
    "the tunnel works, but the destination does not respond",
    "check the pod or the kubelet at that address, and its Service's endpoints",
    "",
);
pub(super) static KUBELET_TRUST: Cause = cause(
    "the tunnel works, but the API server and the kubelet do not accept each other's certificates",
    "look for pending requests with `kubectl get csr`, and compare the kubelet's CAs with the API server's",
    "",
);
pub(super) static PLAIN_HTTP: Cause = cause(
    "the egress URL starts with http://",
    "use https:// with a tlsConfig, or a socket",
    "egress-url",
);
pub(super) static NO_IMAGE: Cause = cause(
    "the registry has no image with that tag",
    "choose a release whose images were published, or copy them to the mirror",
    "unpublished-image",
);
pub(super) static NO_NODE_ADDRESS: Cause = cause(
    "the agent reads status.hostIP, and its node has no address yet",
    "wait for the cloud provider to set one; without `destHost`, remove the variable",
    "unused-host-ip",
);
pub(super) static NODE_PORT_RANGE: Cause = cause(
    "the server's port is also used as a node port",
    "choose a nodePort in 30000..32767, and have the agents dial that",
    "node-port-range",
);
pub(super) static FILE_DESCRIPTORS: Cause = cause(
    "the program's file descriptors are used up, usually by connections that were never closed",
    "compare `ls /proc/PID/fd | wc -l` with its limit; restart the API server and the server, and upgrade both",
    "",
);
pub(super) static HTTP_PROXY: Cause = cause(
    "an HTTP proxy in the agent's path does not connect it to the server",
    "add the server's host to the agent's NO_PROXY, or allow CONNECT to that host and port in the proxy",
    "",
);
pub(super) static SERVER_MEMORY: Cause = cause(
    "the server exceeds its memory limit",
    "raise resources.limits.memory of the server's container; if its use keeps growing, upgrade it",
    "",
);
pub(super) static AGENT_MEMORY: Cause = cause(
    "the agent exceeds its memory limit",
    "raise resources.limits.memory of the agent's container, or run more agents",
    "",
);
pub(super) static IDENTIFIER_COMMAS: Cause = cause(
    "the agent's identifiers are joined by commas, so they form one identifier that never matches",
    "separate them with `&`, as in ipv4=10.0.0.1&ipv4=10.0.0.2",
    "identifier-never-matches no-matching-agent",
);
pub(super) static FIREWALL: Cause = cause(
    "a firewall or a missing route is between the agents and the server",
    "try the agent's host and port from a node, and allow that TCP port on the way",
    "",
);
pub(super) static AGENTS_STOPPED: Cause = cause(
    "the agents are not installed, are paused, or cannot start",
    "describe their workload and its pods; `towline resume` undoes a pause",
    "agents-stopped secret-missing",
);

/// Text that makes causes likelier, on any line about the tunnel, without proving them.
pub(super) static HINTS: &[(&str, &[&Cause])] = &[
    ("no route to host", &[&FIREWALL, &NODE_ROUTE]),
    ("network is unreachable", &[&FIREWALL, &NO_TUNNEL]),
    ("i/o timeout", &[&FIREWALL]),
    ("DIAL_RSP", &[&NODE_ROUTE]),
    ("keepalive ping failed", &[&IDLE_TIMEOUT, &DEAD_AGENT]),
    ("NodeNotReady", &[&DEAD_AGENT]),
    ("CrashLoopBackOff", &[&SERVER_DOWN, &SERVER_RESTART]),
    ("Back-off restarting", &[&SERVER_DOWN, &SERVER_RESTART]),
    ("Shutting down server", &[&SERVER_RESTART]),
    ("FailedCreate", &[&WEBHOOK_LOOP]),
    ("destHost", &[&ROUTING]),
    ("Failed to verify certificate", &[&CERTIFICATE_NAME, &CERTIFICATE_ISSUER]),
];
