//! Helm's commands and flags that towline lacks. clap would suggest the nearest spelling, which is something else.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use towline_diagnostic::Diagnostic;

const RELEASES: &str = "towline does not install or track releases; use Helm, Flux or Argo CD for that, \
    and `towline template` to see the manifests";

/// The usage line of the command that rejects a name, the names with Helm's aliases, and what to use instead.
#[rustfmt::skip]
const UNSUPPORTED: &[(&str, &str, &str)] = &[
    (TOP, "install upgrade rollback uninstall delete del un list ls get history hist", RELEASES),
    (TOP, "test", "use `helm test`, which runs an installed release's tests"),
    (TOP, "create", "use `helm create`, or write a Chart.yaml and a templates folder"),
    (TOP, "search", "use `helm search`, which shares towline's repositories, or `towline show chart`"),
    (TOP, "plugin", "use `helm plugin`; `towline package` and `towline push` can publish a plugin"),
    (TOP, "env", "use `helm env`; towline reads the same variables and configuration files"),
    (TOP, "completion", "use `towline completions`"),
    ("towline template", "--enable-dns", "`getHostByName` returns an empty string; pass the address as a value"),
    ("towline status", "--output -o --revision --show-desc --show-resources",
        "`towline status` tests a tunnel, and has --format; for a release, use `helm status`"),
];

const TOP: &str = "towline <COMMAND>";

/// Explains a usage error, if it is about something that Helm has.
pub(crate) fn explain(error: &clap::Error) -> Option<Diagnostic> {
    let context = match error.kind() {
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        _ => return None,
    };
    let ContextValue::String(word) = error.get(context)? else { return None };
    let usage = error.get(ContextKind::Usage)?.to_string();
    let (.., help) = UNSUPPORTED.iter().find(|(command, names, _)| {
        usage.contains(command) && names.split(' ').any(|name| name == word)
    })?;
    let what =
        if word.starts_with('-') { format!("flag {word}") } else { format!("command `{word}`") };
    Some(Diagnostic::error(format!("Helm's {what} is not supported")).with_help(*help))
}
