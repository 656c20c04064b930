//! A container that runs proxy-server or proxy-agent, with its flags as that release reads them.

use std::cell::OnceCell;
use std::fmt;

use towline_diagnostic::{Place, nearest};
use towline_konnectivity::release::{
    self, Program, Release, parse_bool, parse_duration, parse_int,
};
use towline_konnectivity::server::TUNNEL_LABEL;
use towline_manifest::{
    Argument, Container, Embedding, Flag, FlagSyntax, Invocation, MountSource, Pod, Role,
};
use towline_yaml::Node;

use super::recognition::{invocation, release_of};
use super::{
    Address, Completeness, Item, Kubeconfig, Protocol, is_placeholder, list, number, place_of, text,
};

pub(crate) struct Proxy<'a> {
    pub(crate) program: Program,
    pub(crate) item: &'a Item,
    pub(crate) container: Container<'a>,
    pub(crate) invocation: Invocation,
    /// Only known if the image is the proxy's and its tag is a release.
    pub(crate) release: Option<Release>,
    /// The number of identical Pods in a live export.
    pub(super) copies: i64,
    /// Parsed on first use.
    pub(super) kubeconfig: OnceCell<Option<Kubeconfig>>,
    /// Flags that seem to be misspelt. Checking their defaults would report the same mistake twice.
    misspelt: Vec<&'static str>,
    /// Whether it may have flags that the manifest does not show.
    has_hidden_flags: bool,
}

/// A flag's explicit or default value.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a, T = &'a str> {
    pub(crate) text: &'a str,
    pub(crate) value: T,
    /// The place of the value, or of the container for a default.
    pub(crate) place: &'a Place,
    pub(crate) is_given: bool,
}

impl<'a> Setting<'a> {
    fn parsed<T>(self, parse: fn(&str) -> Option<T>) -> Option<Setting<'a, T>> {
        let Self { text, place, is_given, .. } = self;
        Some(Setting { text, value: parse(text)?, place, is_given })
    }
}

impl<T> Setting<'_, T> {
    /// Builds a label for its place. A default value is included, because the snippet does not show it.
    pub(crate) fn label(&self, words: &str) -> String {
        if self.is_given { words.into() } else { format!("{words} ({}, by default)", self.text) }
    }
}

impl<T: fmt::Display> fmt::Display for Setting<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// How agents authenticate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Auth {
    Token,
    MutualTls,
    None,
}

impl Auth {
    /// The name used in a Tunnel.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Token => "Token",
            Self::MutualTls => "MutualTLS",
            Self::None => "None",
        }
    }
}

impl<'a> Proxy<'a> {
    pub(crate) const TOKEN_FLAGS: [&'static str; 3] =
        ["agent-namespace", "agent-service-account", "authentication-audience"];

    pub(super) fn of(item: &'a Item, container: Container<'a>) -> Option<Self> {
        if container.role() == Role::Init {
            return None;
        }
        let (program, invocation) = [Program::Server, Program::Agent]
            .into_iter()
            .find_map(|program| Some((program, invocation(container, program)?)))?;
        // A patch that only changes the image has no arguments, and no selector.
        let may_be_patch = item.kind() != "Pod" && item.object.at(&["spec", "selector"]).is_none();
        if invocation.arguments.is_empty()
            && (may_be_patch || item.completeness == Completeness::Patch)
        {
            return None;
        }
        let release = release_of(container);
        let is_known = |flag: &&Flag| release::Flag::named(program, &flag.name).is_some();
        let unknown = invocation.flags.iter().filter(|flag| !is_known(flag));
        let misspelt = unknown.filter_map(|flag| suggest_flag(program, &flag.name)).collect();
        let has_hidden_flags = hides_flags(item, &invocation);
        Some(Self {
            program,
            item,
            container,
            invocation,
            release,
            copies: 1,
            kubeconfig: OnceCell::new(),
            misspelt,
            has_hidden_flags,
        })
    }

    pub(crate) fn pod(&self) -> Pod<'a> {
        self.container.pod
    }

    pub(crate) fn is_server(&self) -> bool {
        self.program == Program::Server
    }

    /// Whether another program starts it, which may add arguments and has a different image.
    pub(crate) fn is_wrapped(&self) -> bool {
        let position = self.invocation.program.as_ref().map(|word| &word.position);
        let has_command = !list(self.container.node, &["command"]).is_empty();
        position.is_some_and(|position| {
            position.embedding == Embedding::Item
                && (position.index > 0 || position.field == "args" && has_command)
        })
    }

    /// `server` or `agent`.
    pub(crate) fn role(&self) -> &'static str {
        if self.is_server() { "server" } else { "agent" }
    }

    pub(crate) fn place(&self) -> &'a Place {
        place_of(self.container.node, "name")
    }

    pub(crate) fn image_place(&self) -> &'a Place {
        self.container.node.get("image").map_or(self.place(), |image| &image.place)
    }

    /// The last occurrence of the flag, unless its value is empty.
    pub(crate) fn given(&self, name: &str) -> Option<&Flag> {
        let last = self.invocation.flags.iter().rfind(|flag| flag.name == name)?;
        (last.syntax == FlagSyntax::Bare || !last.value.is_empty()).then_some(last)
    }

    /// The first of these flags that is given.
    pub(crate) fn first_given(&self, names: &[&str]) -> Option<&Flag> {
        names.iter().find_map(|name| self.given(name))
    }

    /// Whether its release has the flag, or is unknown.
    pub(crate) fn may_support(&self, name: &str) -> bool {
        self.release.is_none_or(|release| release.flag(self.program, name).is_some())
    }

    /// Whether the flag is known not to be set.
    pub(crate) fn lacks(&self, name: &str) -> bool {
        self.given(name).is_none() && !self.has_hidden_flags && !self.misspelt.contains(&name)
    }

    /// The flag's value. `None` if it is empty, cannot be known, or is invalid.
    pub(crate) fn get(&self, name: &str) -> Option<Setting<'_>> {
        let known = release::Flag::named(self.program, name)?;
        let release = self.release.unwrap_or(Release::NEWEST);
        let (text, place, is_given) = match self.given(name) {
            Some(flag) if flag.syntax != FlagSyntax::Joined && !known.takes_value() => {
                ("true", flag.place(), true)
            }
            Some(flag) => (final_value(flag)?, flag.value_place(), true),
            None if self.lacks(name) => (known.default(release), self.place(), false),
            None => return None,
        };
        let is_usable = !text.is_empty() && known.kind.check(text, release).is_ok();
        is_usable.then_some(Setting { text, value: text, place, is_given })
    }

    pub(crate) fn number(&self, name: &str) -> Option<Setting<'_, i64>> {
        self.get(name)?.parsed(parse_int)
    }

    pub(crate) fn boolean(&self, name: &str) -> Option<Setting<'_, bool>> {
        self.get(name)?.parsed(parse_bool)
    }

    /// The boolean flag, if it is known to be true.
    pub(crate) fn enabled(&self, name: &str) -> Option<Setting<'_, bool>> {
        self.boolean(name).filter(|boolean| boolean.value)
    }

    /// The boolean flag, if it is known to be false.
    pub(crate) fn disabled(&self, name: &str) -> Option<Setting<'_, bool>> {
        self.boolean(name).filter(|boolean| !boolean.value)
    }

    pub(crate) fn seconds(&self, name: &str) -> Option<Setting<'_, f64>> {
        self.get(name)?.parsed(|text| Some(parse_duration(text)? as f64 / 1e9))
    }

    pub(crate) fn mode(&self) -> Option<Setting<'_, Protocol>> {
        let protocols = [Protocol::Grpc, Protocol::HttpConnect];
        let mode = self.get("mode")?;
        let value = protocols.into_iter().find(|protocol| protocol.mode() == mode.text)?;
        Some(Setting { text: mode.text, value, place: mode.place, is_given: mode.is_given })
    }

    /// The authentication that a server requires. `None` if its flags contradict each other or cannot be known.
    pub(crate) fn required_auth(&self) -> Option<Auth> {
        let has_token = self.first_given(&Self::TOKEN_FLAGS).is_some();
        let lacks_token = Self::TOKEN_FLAGS.iter().all(|name| self.lacks(name));
        match (has_token, self.given("cluster-ca-cert").is_some()) {
            (true, false) => Some(Auth::Token),
            (false, true) => Some(Auth::MutualTls),
            _ => (lacks_token && self.lacks("cluster-ca-cert")).then_some(Auth::None),
        }
    }

    /// Whether an agent may have what a server requires.
    pub(crate) fn offers(&self, auth: Auth) -> bool {
        match auth {
            Auth::Token => !self.lacks("service-account-token-path"),
            Auth::MutualTls => !(self.lacks("agent-cert") && self.lacks("agent-key")),
            Auth::None => true,
        }
    }

    pub(crate) fn offered_auth(&self) -> Auth {
        let methods = [Auth::Token, Auth::MutualTls];
        methods.into_iter().find(|auth| self.offers(*auth)).unwrap_or(Auth::None)
    }

    /// The host that an agent is configured to dial, without brackets.
    pub(crate) fn host(&self) -> Option<&str> {
        let given = self.get("proxy-server-host").filter(|host| host.is_given)?;
        Some(Address::parse(given.text).host)
    }

    pub(crate) fn uses_cluster_dns(&self) -> bool {
        match text(self.pod().spec, "dnsPolicy").unwrap_or("ClusterFirst") {
            "ClusterFirst" => !self.pod().uses_host_network(),
            policy => policy == "ClusterFirstWithHostNet",
        }
    }

    /// The projection of an agent's token, as the entry `serviceAccountToken`.
    pub(crate) fn token(&self) -> Option<&'a Node> {
        let mounted = self.container.resolve(self.get("service-account-token-path")?.text)?;
        let MountSource::Token { audience } = mounted.source() else { return None };
        let sources = list(mounted.volume?, &["projected", "sources"]);
        let mut tokens = sources.iter().filter_map(|source| source.get("serviceAccountToken"));
        tokens.find(|token| token.get("audience").and_then(Node::as_str) == audience)
    }

    /// The namespace, service account and audience that a server expects or an agent's token has.
    pub(crate) fn token_claims(&self) -> [Option<&str>; 3] {
        if self.is_server() {
            return Self::TOKEN_FLAGS.map(|name| Some(self.get(name)?.text));
        }
        let Some(token) = self.token() else { return [None; 3] };
        let account = Some(self.pod().service_account()).filter(|name| !is_placeholder(name));
        [self.item.position().namespace, account, text(token, "audience")]
    }

    /// The ports that it listens on, each with its flag name.
    pub(crate) fn ports(&self) -> impl Iterator<Item = (&'static str, Setting<'_, i64>)> {
        let names: &[_] = match self.program {
            Program::Server if self.lacks("uds-name") => {
                &["agent-port", "server-port", "health-port", "admin-port"]
            }
            Program::Server => &["agent-port", "health-port", "admin-port"],
            Program::Agent => &["health-server-port", "admin-server-port"],
        };
        names.iter().filter_map(|name| Some((*name, self.number(name).filter(|it| it.value > 0)?)))
    }

    pub(crate) fn health_port(&self) -> Option<Setting<'_, i64>> {
        self.number(if self.is_server() { "health-port" } else { "health-server-port" })
    }

    /// The replica count, if the manifests specify it.
    pub(crate) fn replicas(&self) -> Option<(i64, &'a Place)> {
        match self.pod().replicas() {
            Some(replicas) => Some((number(replicas)?, &replicas.place)),
            None => (self.copies > 1).then(|| (self.copies, self.item.object.place())),
        }
    }

    /// Its namespace, unless it is one that every cluster has.
    pub(crate) fn own_namespace(&self) -> Option<&'a str> {
        self.item.position().namespace.filter(|name| !matches!(*name, "kube-system" | "default"))
    }

    /// The name of the tunnel that towline or Kamaji has labelled it with.
    pub(crate) fn tunnel_name(&self) -> Option<&'a str> {
        let label = |key| self.pod().label(key).or_else(|| self.item.object.label(key));
        [TUNNEL_LABEL, "kamaji.clastix.io/name"].into_iter().find_map(label)
    }

    /// The `fieldRef` behind a value that is a single `$(VAR)`, such as `status.hostIP`.
    pub(crate) fn field_behind(&self, reference: &str) -> Option<&'a str> {
        let variable = self.container.env(reference.strip_prefix("$(")?.strip_suffix(')')?)?;
        variable.at(&["valueFrom", "fieldRef", "fieldPath"])?.as_str()
    }

    /// An agent's `--agent-identifiers`, with variables left in; `None` where even their keys are unknown.
    pub(crate) fn identifiers(&self) -> Option<Vec<(&str, &str)>> {
        let Some(flag) = self.given("agent-identifiers") else {
            return self.lacks("agent-identifiers").then(Vec::new);
        };
        let pairs = flag.value.split('&').filter(|pair| !pair.is_empty());
        pairs.map(|pair| pair.split_once('=').filter(|(key, _)| !is_placeholder(key))).collect()
    }

    pub(crate) fn has_strategy(&self, name: &str) -> Option<bool> {
        Some(self.get("proxy-strategies")?.text.split(',').any(|strategy| strategy == name))
    }
}

/// Whether a placeholder represents entire arguments, or a patch may add some.
pub(super) fn hides_flags(item: &Item, invocation: &Invocation) -> bool {
    let is_value = |at: &Place| invocation.flags.iter().any(|flag| flag.value_place() == at);
    let is_unresolved = |word: &Argument| !word.is_known() || is_placeholder(&word.text);
    item.completeness == Completeness::Patched
        || invocation.flags.iter().any(|flag| is_placeholder(&flag.name))
        || invocation.arguments.iter().any(|word| is_unresolved(word) && !is_value(&word.place))
}

/// The value of a flag, unless it is an unresolved placeholder.
pub(crate) fn final_value(flag: &Flag) -> Option<&str> {
    flag.known_value().filter(|value| !is_placeholder(value))
}

/// The flag that an unknown one is most likely meant to be.
pub(crate) fn suggest_flag(program: Program, name: &str) -> Option<&'static str> {
    let name = name.split_whitespace().next()?.replace('_', "-");
    nearest(name.get(..64).unwrap_or(&name), release::Flag::all(program).map(|flag| flag.name))
}
