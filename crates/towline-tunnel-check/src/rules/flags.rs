//! Arguments that the server or the agent rejects or silently misreads.

use towline_diagnostic::{Diagnostic, Severity};
use towline_konnectivity::release::{self, Kind, Program, Release, parse_bool};
use towline_manifest::{Embedding, Flag, FlagSyntax};

use super::{Check, Found, Link, Rule, error_if};
use crate::model::{Proxy, Tunnel, final_value, is_placeholder, suggest_flag};

pub(super) const RULES: &[Rule] = &[
    UNKNOWN_FLAG,
    INVALID_FLAG_VALUE,
    SPLIT_BOOLEAN,
    REPEATED_FLAG,
    UNDEFINED_VARIABLE,
    CONTENTION_WITHOUT_PROFILING,
    SYNC_INTERVAL_ABOVE_CAP,
    UNPUBLISHED_IMAGE,
    VERSION_SKEW,
];

const UNKNOWN_FLAG: Rule = Rule {
    id: "unknown-flag",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "A flag must exist in the exact release in the image tag, and needs two dashes, except for \
        `-v`. With an unknown tag or a vendor tag such as `v0.31.2-gke.1`, the image may be a fork, so this \
        is only a warning.",
    symptom: "the container exits at startup with `unknown flag`",
    check: Check::Flag(unknown_flag),
};

fn unknown_flag(flag: &Flag, proxy: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let (name, program) = (&flag.name, proxy.program.name());
    let is_verbosity = flag.has_one_dash()
        && name.strip_prefix('v').is_some_and(|it| it.bytes().all(|c| c.is_ascii_digit()));
    if is_verbosity || is_placeholder(name) {
        return None;
    }
    let Some(known) = release::Flag::named(proxy.program, name) else {
        let finding = error_if(is_plain_release(proxy), format!("{program} has no flag --{name}"));
        return Some(
            finding.at(flag.place(), "").with_help(unknown_flag_help(name, proxy.program)),
        );
    };
    if flag.has_one_dash() {
        let finding = Diagnostic::error(format!("{program} does not accept -{name} with one dash"));
        return Some(finding.at(flag.place(), "").with_help(format!("use --{name}")));
    }
    let release = proxy.release.filter(|release| !known.is_in(*release))?;
    let other = release.nearest(|other| known.is_in(other));
    let other = other.map(|other| format!(", or use {other}, which has it")).unwrap_or_default();
    let finding =
        error_if(is_plain_release(proxy), format!("{program} {release} has no flag --{name}"));
    let help = format!("remove the flag{other}");
    Some(finding.at(flag.place(), "").at(proxy.image_place(), "the release").with_help(help))
}

/// Whether the tag is exactly a release. A vendor suffix may indicate a fork with extra flags.
fn is_plain_release(proxy: &Proxy<'_>) -> bool {
    let tag = proxy.container.image().and_then(|image| image.tag);
    proxy.release.is_some() && !tag.is_some_and(|tag| tag.contains(['-', '+', '_']))
}

fn unknown_flag_help(name: &str, program: Program) -> String {
    let other = if program == Program::Server { Program::Agent } else { Program::Server };
    let whose =
        release::Flag::named(other, name).map(|_| format!("that is a flag of {}; ", other.name()));
    let whose = whose.unwrap_or_default();
    if let Some((name, value)) = name.split_once(char::is_whitespace) {
        return format!("use --{name}={}: each list item is a single argument", value.trim());
    }
    let meant = suggest_flag(program, name).map(|meant| format!(", or use --{meant}"));
    format!("{whose}remove it{}", meant.unwrap_or_default())
}

const INVALID_FLAG_VALUE: Rule = Rule {
    id: "invalid-flag-value",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "A flag's value must be valid: a duration needs a unit, the server's ports must be in \
        1024..49151, and `--mode` must be `grpc` or `http-connect`. Strategies, identifiers, cipher suites, \
        TLS versions, lease labels and channel sizes must be ones that the program accepts.",
    symptom: "the container exits at startup with `invalid argument` or `failed to validate`",
    check: Check::Flag(invalid_flag_value),
};

fn invalid_flag_value(flag: &Flag, proxy: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let name = &flag.name;
    let known = release::Flag::named(proxy.program, name)?;
    if flag.syntax == FlagSyntax::Bare && known.takes_value() {
        // A wrapper may append the value, as Gardener's reloader did with the replica count.
        let last = proxy.invocation.arguments.last();
        if proxy.is_wrapped() && last.is_some_and(|word| word.position == flag.word.position) {
            return None;
        }
        let finding = Diagnostic::error(format!("--{name} has no value"));
        let help = format!("use --{name}=VALUE");
        return Some(
            finding.at(flag.place(), "the next argument is used as its value").with_help(help),
        );
    }
    let is_last = proxy.invocation.flag(name).is_some_and(|last| std::ptr::eq(last, flag));
    let is_unread = known.kind == Kind::Labels && proxy.disabled("count-server-leases").is_some();
    if !is_last || is_unread || flag.syntax != FlagSyntax::Joined && !known.takes_value() {
        return None;
    }
    // An identifier's key is checked even if its value is a variable.
    let value = if known.kind == Kind::Identifiers {
        proxy.identifiers().map(|_| &*flag.value)
    } else {
        final_value(flag)
    }?;
    let wanted = known.kind.check(value, proxy.release.unwrap_or(Release::NEWEST)).err()?;
    let is_proven =
        proxy.release.is_some() || Release::all().all(|it| known.kind.check(value, it).is_err());
    let finding = error_if(is_proven, format!("{} rejects --{name}={value}", proxy.program.name()));
    Some(finding.at(flag.value_place(), "").with_help(format!("it must be {wanted}")))
}

const SPLIT_BOOLEAN: Rule = Rule {
    id: "split-boolean",
    severity: Severity::Warning,
    link: Link::Server,
    explanation: "A boolean flag only accepts a value after `=`. `--flag false` enables the flag, and \
        `false` is ignored.",
    symptom: "the flag is enabled although the manifest sets it to `false`",
    check: Check::Flag(split_boolean),
};

fn split_boolean(flag: &Flag, proxy: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let is_boolean = !release::Flag::named(proxy.program, &flag.name)?.takes_value();
    let is_false = parse_bool(&flag.value) == Some(false);
    (is_boolean && flag.syntax == FlagSyntax::Split && is_false).then(|| {
        Diagnostic::warning(format!(
            "--{} is enabled, because a boolean flag does not accept a separate value",
            flag.name
        ))
        .at(flag.value_place(), "ignored")
        .with_help(format!("use --{}=false", flag.name))
    })
}

const REPEATED_FLAG: Rule = Rule {
    id: "repeated-flag",
    severity: Severity::Note,
    link: Link::Server,
    explanation: "If a flag is repeated, the last value is used.",
    symptom: "changing the earlier value has no effect",
    check: Check::Flag(repeated_flag),
};

fn repeated_flag(flag: &Flag, proxy: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let accumulates =
        matches!(release::Flag::named(proxy.program, &flag.name)?.kind, Kind::List | Kind::Ciphers);
    let last =
        proxy.invocation.flag(&flag.name).filter(|it| !accumulates && it.value != flag.value)?;
    let finding = Diagnostic::note(format!("--{} is repeated with a different value", flag.name));
    let help = "remove one of them";
    Some(finding.at(flag.place(), "ignored").at(last.place(), "used").with_help(help))
}

const UNDEFINED_VARIABLE: Rule = Rule {
    id: "undefined-variable",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "The kubelet only expands `$(VAR)` if the container's `env` defines the variable. Otherwise \
        it passes the text through unchanged.",
    symptom: "the program uses the literal `$(VAR)` as the value; an agent identifier then silently \
        never matches",
    check: Check::Flag(undefined_variable),
};

fn undefined_variable(flag: &Flag, proxy: &Proxy<'_>, tunnel: &Tunnel<'_>) -> Found {
    if flag.value_word.position.embedding != Embedding::Item
        || proxy.container.node.get("envFrom").is_some()
    {
        return None;
    }
    let is_from_service = |name: &str| name.contains("_SERVICE_") || name.contains("_PORT_");
    let mut names = flag.value.split("$(").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    let name = names.find(|name| proxy.container.env(name).is_none() && !is_from_service(name))?;
    let breaks_tunnel = match &*flag.name {
        "agent-identifiers" => {
            tunnel.server.is_some_and(|it| it.has_strategy("destHost") == Some(true))
        }
        "server-id" => tunnel.server_count().is_some_and(|count| count > 1),
        "agent-id" | "log-file" | "log-dir" => false,
        _ => true,
    };
    let field = match name {
        _ if name.contains("IP") => "status.hostIP",
        _ if name.contains("NODE") => "spec.nodeName",
        _ => "metadata.name",
    };
    let finding = error_if(breaks_tunnel, format!("$({name}) in --{} is not defined", flag.name));
    let finding = finding.at(flag.value_place(), "").at(proxy.place(), "does not define it");
    Some(finding.with_help(format!(
        "add {name} to the container's env, for example with `fieldRef: {{fieldPath: {field}}}`"
    )))
}

const CONTENTION_WITHOUT_PROFILING: Rule = Rule {
    id: "contention-without-profiling",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "`--enable-contention-profiling` needs `--enable-profiling`.",
    symptom: "the container exits at startup with `--enable-profiling must also be set`",
    check: Check::Flag(contention_without_profiling),
};

fn contention_without_profiling(flag: &Flag, proxy: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let contention =
        (flag.name == "enable-contention-profiling").then(|| proxy.enabled(&flag.name))??;
    proxy.disabled("enable-profiling")?;
    let finding =
        Diagnostic::error("--enable-contention-profiling is enabled without --enable-profiling");
    Some(finding.at(contention.place, "").with_help("add --enable-profiling, or remove this flag"))
}

const SYNC_INTERVAL_ABOVE_CAP: Rule = Rule {
    id: "sync-interval-above-cap",
    severity: Severity::Error,
    link: Link::Agent,
    explanation: "The agent's `--sync-interval` must not exceed its `--sync-interval-cap`, which is 10s by \
        default.",
    symptom: "the agent exits at startup with `must be less than sync interval cap`",
    check: Check::Agent(sync_interval_above_cap),
};

fn sync_interval_above_cap(agent: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let (interval, cap) = (agent.seconds("sync-interval")?, agent.seconds("sync-interval-cap")?);
    (agent.may_support("sync-interval-cap") && interval.value > cap.value).then(|| {
        let message =
            format!("--sync-interval is {}, above its cap of {}", interval.text, cap.text);
        Diagnostic::error(message)
            .at(interval.place, "")
            .at(cap.place, cap.label("the cap"))
            .with_help(format!("set --sync-interval-cap={} or more", interval.text))
    })
}

const UNPUBLISHED_IMAGE: Rule = Rule {
    id: "unpublished-image",
    severity: Severity::Error,
    link: Link::Server,
    explanation: "Some releases were tagged, but their images were never published.",
    symptom: "the pod stays in `ImagePullBackOff`",
    check: Check::Proxy(unpublished_image),
};

fn unpublished_image(proxy: &Proxy<'_>, _: &Tunnel<'_>) -> Vec<Diagnostic> {
    let is_upstream = |repository: &str| {
        repository.contains("k8s.") && repository.contains("/kas-network-proxy/")
    };
    let image =
        proxy.container.image().filter(|it| is_upstream(it.repository) && it.digest.is_none());
    let missing = proxy.release.filter(|release| image.is_some() && !release.has_images());
    Vec::from_iter(missing.map(|release| {
        Diagnostic::error(format!("no image was published for {release}"))
            .at(proxy.image_place(), "")
            .with_help(format!("use {}", release.nearest(|_| true).unwrap_or(Release::NEWEST)))
    }))
}

const VERSION_SKEW: Rule = Rule {
    id: "version-skew",
    severity: Severity::Note,
    link: Link::Backend,
    explanation: "The server and the agents should run the same release. Upstream gives no guarantees for \
        mixed releases.",
    symptom: "usually none, but the two ends have different fixes and defaults",
    check: Check::Pair(version_skew),
};

fn version_skew(agent: &Proxy<'_>, server: &Proxy<'_>, _: &Tunnel<'_>) -> Found {
    let (ours, theirs) = (agent.release?, server.release?);
    (ours != theirs).then(|| {
        Diagnostic::note(format!("the agent is {ours} but the server is {theirs}"))
            .at(agent.image_place(), "")
            .at(server.image_place(), "")
            .with_help("run the same release at both ends")
    })
}
