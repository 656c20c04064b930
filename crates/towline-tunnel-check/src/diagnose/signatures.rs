//! The table of log signatures.

use super::causes::*;

/// A known failure, and how to recognise it in a log.
#[derive(Debug)]
pub(super) struct Signature {
    pub(super) id: &'static str,
    pub(super) meaning: &'static str,
    /// A line must match every pattern, except that a leading `!` negates one. `|` separates alternatives.
    /// Spaces, quotes and case are ignored. Empty for a failure that no single line shows.
    pub(super) patterns: &'static [&'static str],
    /// The possible causes, most likely first.
    pub(super) causes: &'static [&'static Cause],
    /// Whether unrelated programs log the same text, so that a match counts only in a line or log about the
    /// tunnel.
    pub(super) is_generic: bool,
    /// A cause of other failures that this one confirms, regardless of its own cause.
    implied: Option<&'static Cause>,
    /// Causes of other failures that may only be effects of this one's first cause.
    effects: &'static [&'static Cause],
}

impl Signature {
    const fn implying(self, cause: &'static Cause) -> Self {
        Self { implied: Some(cause), ..self }
    }

    const fn leading_to(self, effects: &'static [&'static Cause]) -> Self {
        Self { effects, ..self }
    }

    pub(super) fn may_have(&self, cause: &Cause) -> bool {
        self.causes.iter().any(|own| std::ptr::eq(*own, cause))
    }

    /// Its cause, if that also explains `other`, which does not list it.
    pub(super) fn root_cause_of(&self, other: &Self) -> Option<&'static Cause> {
        let cause = *self.causes.first()?;
        (self.effects.iter().any(|it| other.may_have(it)) && !other.may_have(cause))
            .then_some(cause)
    }

    pub(super) fn proves(&self, cause: &Cause) -> bool {
        let only = if let [only] = self.causes { Some(*only) } else { None };
        only.into_iter().chain(self.implied).any(|proven| std::ptr::eq(proven, cause))
    }
}

const fn specific(
    id: &'static str,
    meaning: &'static str,
    patterns: &'static [&'static str],
    causes: &'static [&'static Cause],
) -> Signature {
    Signature { id, meaning, patterns, causes, is_generic: false, implied: None, effects: &[] }
}

const fn generic(
    id: &'static str,
    meaning: &'static str,
    patterns: &'static [&'static str],
    causes: &'static [&'static Cause],
) -> Signature {
    Signature { is_generic: true, ..specific(id, meaning, patterns, causes) }
}

/// A failure that is found in the state of a container or a live tunnel, and not by a pattern.
const fn observed(
    id: &'static str,
    meaning: &'static str,
    causes: &'static [&'static Cause],
) -> Signature {
    specific(id, meaning, &[], causes)
}

/// The start of an agent's message when it cannot connect to a server. Early releases printed only the gRPC
/// error.
const AGENT_DIALS: &str =
    "cannot connect once|cannot sync once|] rpc error: code = Unavailable desc = connection error";

/// The start of the agent's and the server's messages when a dial on behalf of the API server fails.
const AGENT_FORWARDS: &str =
    "error dialing backend error=|error dialing backend err=|DIAL_RSP contains";

/// Excludes errors about webhook certificates and API client certificates, which are not the tunnel's.
const NOT_OTHER_CERTIFICATE: &str = "!failed calling webhook|Unable to authenticate the request";

static NO_AGENT: &[&Cause] = &[
    &AGENTS_ABSENT,
    &AUDIENCE,
    &IDENTITY,
    &NO_TOKEN,
    &TOKEN_NEWLINE,
    &TOKEN_REVIEW_RBAC,
    &CERTIFICATE_NAME,
    &CERTIFICATE_ISSUER,
    &ROUTING,
    &COUNT_TOO_LOW,
    &SHARED_ID,
    &NO_BALANCER,
    &CERTIFICATE_EXPIRED,
    &TOKEN_REVIEW_ROUTE,
    &FIREWALL,
];

static NOT_CONNECTED: &[&Cause] = &[
    &AGENTS_ABSENT,
    &AUDIENCE,
    &IDENTITY,
    &NO_TOKEN,
    &TOKEN_NEWLINE,
    &TOKEN_REVIEW_RBAC,
    &CERTIFICATE_NAME,
    &CERTIFICATE_ISSUER,
    &CERTIFICATE_EXPIRED,
    &TOKEN_REVIEW_ROUTE,
    &FIREWALL,
];

/// The first matching signature wins. Causes come before their effects, and reports use the same order.
#[rustfmt::skip]
pub(super) static SIGNATURES: &[Signature] = &[
    observed("tunnel-bypassed", "the API server does not use the tunnel", &[&NO_TUNNEL]),
    observed("file-missing", "a file that the tunnel needs does not exist", &[&FILE]),
    specific("egress-file-missing", "kube-apiserver cannot open its egress file",
        &["unable to read egress selector configuration"], &[&EGRESS_NOT_MOUNTED]),
    specific("egress-file-unreadable", "kube-apiserver cannot decode its egress file",
        &["failed to read egress selector config"], &[&EGRESS_FORMAT]),
    specific("grpc-over-tcp", "kube-apiserver rejects GRPC without a socket",
        &["UDS must be set with GRPC"], &[&GRPC_OVER_TCP]),
    specific("egress-protocol-unsupported", "kube-apiserver rejects the egress protocol",
        &["service.connection.protocol: Unsupported value"], &[&EGRESS_PROTOCOL]),
    specific("egress-name-unsupported", "kube-apiserver rejects the name of an egress selection",
        &["service.connection", "Unsupported value|Duplicate value"], &[&EGRESS_NAME]),
    specific("egress-file-invalid", "kube-apiserver rejects its egress file",
        &["failed to validate egress selector configuration"], &[&EGRESS_TRANSPORT]),
    specific("egress-panic", "kube-apiserver panics on its egress file",
        &["egressselector.getTLSConfig("], &[&PLAIN_HTTP]),
    specific("image-missing", "the proxy's image cannot be pulled",
        &["network-proxy", "failed to pull", "not found|manifest unknown"], &[&NO_IMAGE]),
    generic("host-ip-unknown", "the agent's container cannot start",
        &["host IP unknown"], &[&NO_NODE_ADDRESS]).implying(&AGENTS_ABSENT),
    generic("node-port-refused", "the Service is rejected",
        &["nodePort", "provided port is not in the valid range"], &[&NODE_PORT_RANGE]),
    generic("unknown-flag", "the program does not recognise a flag",
        &["unknown flag: |unknown shorthand flag: "], &[&UNKNOWN_FLAG]),
    specific("mode-refused", "the server rejects its mode",
        &["mode must be set to either"], &[&MODE_SPELLING]),
    specific("socket-flags-refused", "the server rejects its frontend flags",
        &["for UDS", "should be set to 0|should not be set"], &[&SOCKET_FLAGS]),
    specific("port-refused", "the server rejects a port",
        &["please do not try to use"], &[&PORT_RANGE]),
    specific("two-methods-refused", "the server rejects conflicting authentication methods",
        &["can not be used when|cannot be used when", "authentication is enabled"], &[&TWO_AUTH_METHODS]),
    specific("token-flags-refused", "the server rejects its token flags",
        &["cannot be empty when agent authentication is enabled"], &[&TOKEN_FLAGS, &TWO_AUTH_METHODS]),
    specific("file-refused", "the program cannot read a file",
        &["error checking |checking KubeconfigPath|failed to load X509 key pair|failed to read CA cert|failed to read cluster CA cert|CA cert to the cert pool|Failed to read token from", "failed to validate |failed to run |cannot connect once|cannot sync once"],
        &[&FILE, &CERTIFICATE_FLAGS]),
    specific("certificate-flags-refused", "the program lacks a certificate flag",
        &["failed to validate server options|failed to validate agent options", "empty when|ca cert must be set"],
        &[&CERTIFICATE_FLAGS]),
    specific("options-refused", "the program rejects its flags",
        &["failed to validate server options|failed to validate agent options"], &[&FLAG_VALUE]),
    generic("value-refused", "the program cannot parse a flag's value",
        &["Error: invalid argument |flag needs an argument"], &[&FLAG_VALUE]),
    specific("socket-folder-missing", "the server cannot create its socket",
        &["failed to listen(unix)", "no such file or directory"], &[&SOCKET_FOLDER]),
    specific("socket-folder-denied", "the server is not allowed to create its socket",
        &["failed to listen(unix)", "permission denied|read-only file system"], &[&SOCKET_FOLDER_OWNER]),
    specific("socket-in-use", "the server's socket already exists",
        &["failed to listen(unix)", "address already in use"], &[&STALE_SOCKET]),
    specific("socket-path-refused", "the server cannot bind its socket",
        &["failed to listen(unix)", "invalid argument"], &[&SOCKET_PATH_LENGTH]),
    generic("port-in-use", "a port is already in use",
        &["listen tcp", "address already in use"], &[&PORT_TAKEN]),
    generic("no-in-cluster-config", "the program has no configuration for the Kubernetes API",
        &["unable to load in-cluster configuration|failed to load in cluster kubernetes client config|failed to load kubernetes client config"],
        &[&NO_KUBECONFIG]),
    generic("too-many-open-files", "the program cannot open another connection",
        &["too many open files", "dial unix|dial tcp|accept unix|accept tcp"], &[&FILE_DESCRIPTORS])
        .leading_to(&[&SERVER_RESTART, &DEAD_AGENT, &AGENTS_ABSENT]),
    generic("http-proxy-refused", "an HTTP proxy does not let the agent through",
        &["failed to do connect handshake"], &[&HTTP_PROXY]).leading_to(&[&AGENTS_ABSENT]),
    specific("token-audience-refused", "the server rejects an agent's token",
        &["Failed to validate authentication token", "is invalid for the target audiences"], &[&AUDIENCE]),
    generic("token-review-forbidden", "the server is not allowed to review tokens",
        &["tokenreviews.authentication.k8s.io is forbidden"], &[&TOKEN_REVIEW_RBAC]),
    specific("agent-identity-refused", "the server rejects an agent's identity",
        &["lookup failed: incoming request from"], &[&IDENTITY]),
    specific("token-absent", "an agent connects without a token",
        &["Authentication context was not found in metadata"], &[&NO_TOKEN]),
    specific("token-review-unauthorized", "the API server rejects the server's own credentials",
        &["Failed to authenticate request. err:", "Unauthorized|x509:"], &[&KUBECONFIG_REJECTED]),
    specific("token-review-failed", "the server's TokenReview fails",
        &["Failed to authenticate request. err:"], &[&TOKEN_REVIEW_ROUTE]),
    specific("token-refused", "the server rejects an agent's token",
        &["Failed to validate authentication token|Client authentication failed"],
        &[&FOREIGN_TOKEN, &AUDIENCE, &IDENTITY]),
    generic("token-unprintable", "the agent cannot send its token",
        &["contains value with non-printable ASCII characters"], &[&TOKEN_NEWLINE]),
    generic("server-lease-forbidden", "the server is not allowed to manage its lease",
        &["Failed to ensure lease exists", "is forbidden"], &[&LEASE_RBAC]),
    specific("lease-name-invalid", "the server's lease is rejected",
        &["konnectivity-proxy-server-", "is invalid"], &[&LEASE_NAME]),
    generic("agent-lease-forbidden", "the agent is not allowed to count leases",
        &["leases.coordination.k8s.io is forbidden"], &[&LEASE_RBAC]),
    specific("no-leases", "the agent finds no server leases",
        &["No valid leases found"], &[&NO_LEASES]),
    generic("kubelet-refused", "the API server reaches a kubelet, but TLS or authentication fails",
        &["x509:|tls: internal error|provide credentials", ":10250|pods/log|error dialing backend", "!dialing proxy|via proxy"],
        &[&KUBELET_TRUST]),
    generic("certificate-name-refused", "the server's certificate is for a different host name",
        &["x509: certificate is valid for|x509: cannot validate certificate for|x509: certificate is not valid for any names", NOT_OTHER_CERTIFICATE],
        &[&CERTIFICATE_NAME, &ANOTHER_LISTENER, &NO_PASSTHROUGH]).implying(&CERTIFICATE_NAME),
    generic("certificate-untrusted", "a certificate is from an unknown CA",
        &["certificate signed by unknown authority|tls: unknown certificate authority", NOT_OTHER_CERTIFICATE],
        &[&CERTIFICATE_ISSUER, &ANOTHER_LISTENER, &NO_PASSTHROUGH]).implying(&CERTIFICATE_ISSUER),
    generic("certificate-expired", "a certificate has expired or is not yet valid",
        &["certificate has expired or is not yet valid|tls: expired certificate", NOT_OTHER_CERTIFICATE], &[&CERTIFICATE_EXPIRED]),
    generic("client-certificate-required", "the server rejects the handshake",
        &["tls: certificate required|tls: bad certificate|client didn't provide a certificate"], &[&NO_CLIENT_CERTIFICATE])
        .implying(&NO_TOKEN),
    generic("address-malformed", "the dialled address is malformed",
        &["missing port in address|too many colons in address"], &[&BRACKETS]).implying(&AGENTS_ABSENT),
    generic("too-many-pings", "the server disconnects an agent for too many pings",
        &["too_many_pings"], &[&PINGS]),
    observed("server-out-of-memory", "the server's container was OOM-killed", &[&SERVER_MEMORY])
        .leading_to(&[&SERVER_DOWN, &SERVER_RESTART, &DEAD_AGENT, &AGENTS_ABSENT]),
    observed("agent-out-of-memory", "an agent's container was OOM-killed", &[&AGENT_MEMORY])
        .leading_to(&[&DEAD_AGENT, &AGENTS_ABSENT]),
    observed("out-of-memory", "a container was OOM-killed", &[&SERVER_MEMORY, &AGENT_MEMORY])
        .implying(&SERVER_MEMORY).leading_to(&[&SERVER_DOWN, &SERVER_RESTART, &DEAD_AGENT]),
    observed("server-missing", "the server was not found", &[&SERVER_ABSENT]).leading_to(&[&SERVER_DOWN]),
    observed("server-stopped", "a server is not running", &[&SERVER_DOWN]),
    generic("grpc-to-http-server", "the API server sends gRPC but receives HTTP",
        &["frame header looked like an HTTP", "error reading server preface", "!cannot connect once|cannot sync once"],
        &[&PROTOCOL]),
    specific("http-to-grpc-server", "the API server sends HTTP but receives gRPC",
        &["via proxy", "malformed HTTP response"], &[&PROTOCOL]),
    generic("socket-denied", "the API server is not allowed to open the socket",
        &["dial unix", "permission denied"], &[&SOCKET_PERMISSION]),
    generic("socket-missing", "the API server cannot find the socket",
        &["dial unix", "no such file or directory"], &[&SERVER_DOWN, &SOCKET_PATH]),
    generic("socket-refused", "nothing listens on the socket",
        &["dial unix", "connection refused"], &[&SERVER_DOWN, &STALE_SOCKET]),
    specific("frontend-unreachable", "the API server cannot reach the server",
        &["dialing proxy", "dial tcp"], &[&SERVER_DOWN, &FRONTEND_PORT]),
    specific("agent-refused", "the server disconnects the agent; the reason is in the server's log",
        &["expected one server ID in the context"],
        &[&AUDIENCE, &IDENTITY, &TOKEN_REVIEW_RBAC, &NO_TOKEN, &TOKEN_REVIEW_ROUTE]),
    specific("server-name-unknown", "the agent cannot resolve the server",
        &[AGENT_DIALS, "no such host|produced zero addresses|lookup "], &[&AGENT_DNS]).implying(&AGENTS_ABSENT),
    specific("another-service-answers", "the agent reaches something other than the server's agent port",
        &[AGENT_DIALS, "unexpected HTTP status code|unexpected content-type|unknown service|ALPN|no application protocol|not look like a TLS handshake|looked like an HTTP|frame too large"],
        &[&NO_PASSTHROUGH, &ENDPOINT]).implying(&AGENTS_ABSENT),
    specific("handshake-cut", "the agent's connection is accepted and then dropped",
        &[AGENT_DIALS, "authentication handshake failed", "EOF|connection reset|deadline exceeded"],
        &[&NOT_READY, &NO_PASSTHROUGH, &ENDPOINT, &SERVER_DOWN]).implying(&AGENTS_ABSENT),
    specific("server-unreachable", "the agent cannot reach the server",
        &[AGENT_DIALS], &[&ENDPOINT, &SERVER_DOWN, &NOT_READY, &FIREWALL]).implying(&AGENTS_ABSENT),
    observed("no-agent-running", "no agent is running", &[&AGENTS_STOPPED]).leading_to(&[&AGENTS_ABSENT]),
    observed("server-not-met", "no agent has met one of the servers", &[&NO_BALANCER, &COUNT_TOO_LOW, &SHARED_ID]),
    specific("identifiers-joined", "an agent advertises several addresses as one",
        &["AgentIdentifiers set to|--agent-identifiers", ",ipv4=|,ipv6=|,host=|,cidr=|,default-route="],
        &[&IDENTIFIER_COMMAS]).leading_to(&[&ROUTING, &NODE_ROUTE]),
    specific("server-lost", "the agent lost its server",
        &["could not read stream", "error reading from server: EOF|transport is closing|received prior goaway"],
        &[&SERVER_RESTART, &IDLE_TIMEOUT]),
    specific("agent-disconnected", "the connection between agent and server breaks",
        &["could not read stream|stream read failure|stream read error|stream from agent read failure", "connection reset|connection timed out|keepalive ping failed"],
        &[&IDLE_TIMEOUT, &SERVER_RESTART]),
    specific("duplicate-server", "an agent reaches a server that it is already connected to",
        &["duplicate server"], &[&COUNT_TOO_HIGH, &NO_BALANCER, &SHARED_ID]),
    specific("channel-full", "one end cannot keep up with the other",
        &["Receive channel from agent is full|Receive channel from frontend is full|channel on agent is full"], &[&CHANNEL]),
    specific("webhook-without-agent", "a webhook cannot be called, because the server has no agent for it",
        &["failed calling webhook", "No agent available|No backend available"],
        &[&AGENTS_ABSENT, &AUDIENCE, &IDENTITY, &NO_TOKEN, &TOKEN_REVIEW_RBAC, &CERTIFICATE_NAME,
          &CERTIFICATE_ISSUER, &ROUTING, &COUNT_TOO_LOW, &SHARED_ID, &WEBHOOK_LOOP,
          &CERTIFICATE_EXPIRED, &TOKEN_REVIEW_ROUTE, &FIREWALL]),
    specific("no-agent", "the server has no agent for a connection",
        &["No agent available|No backend available|no tunnels available"], NO_AGENT),
    specific("destination-refused", "an agent reaches the destination, but nothing is listening there",
        &[AGENT_FORWARDS, "connection refused"], &[&DESTINATION_DOWN]),
    specific("destination-unreachable", "the tunnel is up, but an agent cannot reach the destination",
        &[AGENT_FORWARDS, "i/o timeout|timed out|no route to host|network is unreachable"], &[&NODE_ROUTE, &DESTINATION_DOWN]),
    specific("connect-failed", "the server has an agent, but the agent's dial fails",
        &["proxy error from ", ", code 502|, code 504"], &[&NODE_ROUTE, &DESTINATION_DOWN, &DEAD_AGENT]),
    specific("connect-refused", "the server rejects a CONNECT, usually because it has no agent",
        &["proxy error from ", "while dialing"], NO_AGENT),
    specific("server-not-ready", "no agent is connected to the server",
        &["no connection to any proxy agent"], NOT_CONNECTED),
    specific("agent-not-ready", "the agent is not connected to any server",
        &["server-connected failed|no servers connected"], NOT_CONNECTED),
    specific("agent-probe-failed", "the agent's readiness probe fails",
        &["Readiness probe failed", "statuscode: 503", "konnectivity-agent|proxy-agent"], NOT_CONNECTED),
    specific("webhook-unreachable", "the API server has no route to a webhook",
        &["failed calling webhook", "network is unreachable|no route to host|i/o timeout"],
        &[&WEBHOOK_BY_URL, &NO_TUNNEL, &NODE_ROUTE]),
    specific("node-name-unknown", "a node's name cannot be resolved",
        &[":10250", "no such host|server misbehaving", "!Failed to scrape"], &[&NODE_NAME]),
    specific("kubelet-unreachable", "there is no route to a kubelet",
        &[":10250", "network is unreachable|no route to host|i/o timeout|connection timed out", "!Failed to scrape"],
        &[&NO_TUNNEL, &NODE_ROUTE]),
    specific("dial-timed-out", "an agent does not answer a dial",
        &["dial timeout, backstop|dial timeout, context|backend dial timed out|waiting for backend dial|backend: dial timeout"],
        &[&DEAD_AGENT, &NODE_ROUTE, &SERVER_RESTART]),
    specific("webhook-call-dropped", "the server drops the API server's connection to a webhook",
        &["failed calling webhook", "read unix @->|write unix @->", "connection reset|broken pipe"], &[&SERVER_RESTART]),
    generic("connection-dropped", "the server drops a connection from the API server",
        &["error dialing backend: EOF|write unix @->|read unix @->", "EOF|broken pipe|connection reset"], &[&SERVER_RESTART, &AGENTS_ABSENT, &PROTOCOL]),
    generic("kubelet-timed-out", "a request to a kubelet times out",
        &[":10250/", "dial timeout|deadline exceeded|TLS handshake timeout"], &[&DEAD_AGENT, &NODE_ROUTE, &PROTOCOL, &SOCKET_PATH]),
    observed("request-failed", "a request to a kubelet fails or gets no answer",
        &[&SERVER_DOWN, &NO_TUNNEL, &NODE_ROUTE, &DEAD_AGENT, &PROTOCOL, &SOCKET_PATH, &SOCKET_PERMISSION]),
    generic("webhook-timed-out", "a call to a webhook times out",
        &["failed calling webhook", "deadline exceeded|Client.Timeout exceeded"],
        &[&NODE_ROUTE, &DESTINATION_DOWN, &DEAD_AGENT, &NO_TUNNEL, &PROTOCOL]),
    generic("health-port-closed", "a health port is closed",
        &["Failed to connect to ", "port 8134|port 8093|port 8092"], &[&LEASE_RBAC, &HEALTH_PORT]),
    generic("api-unauthorized", "the API server rejects the credentials",
        &["You must be logged in to the server"], &[&WRONG_AUDIENCE_FOR_API]),
];
