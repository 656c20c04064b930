//! Finds a program and its arguments in a container's command, looking through wrappers and shell scripts.

use std::ops::Range;

use towline_diagnostic::Place;

use crate::argument::embedded;
use crate::{Argument, Container, Embedding, Flag, flags, shell};

/// Programs and shell keywords that run one of their arguments as a command.
const WRAPPERS: [&str; 33] = [
    "!",
    "catatonit",
    "chroot",
    "chrt",
    "do",
    "dumb-init",
    "elif",
    "else",
    "env",
    "exec",
    "flock",
    "go-runner",
    "gosu",
    "hyperkube",
    "if",
    "ionice",
    "kube-log-runner",
    "nice",
    "nohup",
    "nsenter",
    "setpriv",
    "setsid",
    "stdbuf",
    "su-exec",
    "taskset",
    "then",
    "timeout",
    "tini",
    "tini-static",
    "until",
    "watch-termination",
    "while",
    "{",
];
const SHELLS: [&str; 5] = ["ash", "bash", "dash", "sh", "zsh"];

/// How to recognise a program.
#[derive(Clone, Copy, Debug)]
pub struct Program {
    /// The file names of its executable.
    pub names: &'static [&'static str],
    /// The names (see [`crate::Image::name`]) of images that have it as their entrypoint.
    pub images: &'static [&'static str],
}

/// The command line of one program in a container.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// The executable, or `None` if the image's entrypoint is used.
    pub program: Option<Argument>,
    /// Everything after the executable.
    pub arguments: Vec<Argument>,
    /// The flags among the arguments, in order, including duplicates.
    pub flags: Vec<Flag>,
    /// A second place where the script starts the program, such as the other branch of an `if`.
    pub other_start: Option<Place>,
}

impl Invocation {
    /// Returns the last flag called `name` (without dashes), which is the one that wins for single-valued
    /// flags.
    pub fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.is_named(name))
    }

    /// Returns every flag called `name`, for repeatable flags.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Flag> {
        self.flags.iter().filter(move |flag| flag.is_named(name))
    }

    /// Returns the value of [`Self::flag`], if the flag is set and its value is known.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.flag(name)?.known_value()
    }
}

impl Container<'_> {
    /// Returns the command line of `program`, if this container runs it.
    pub fn runs(self, program: &Program) -> Option<Invocation> {
        let args = self.arguments();
        let is_entry_point = || {
            self.node.get("command").is_none_or(|command| command.items().is_empty())
                && self.image().is_some_and(|image| program.images.contains(&image.name()))
                && args.first().is_none_or(|arg| arg.text.starts_with(['-', '$']))
        };
        let only = |args| (args, None);
        let found = (skip_wrappers(&args, program).map(only))
            .or_else(|| in_script(&args, program))
            .or_else(|| in_json(&args, program).map(only));
        let Some((mut args, other_start)) = found else {
            return is_entry_point().then(|| self.invocation_of(None, args));
        };
        Some(Invocation { other_start, ..self.invocation_of(Some(args.remove(0)), args) })
    }

    /// Returns the container's entire command line, for programs that are recognised only by their flags.
    pub fn invocation(self) -> Invocation {
        let mut args = self.arguments();
        let has_program = args.first().is_some_and(|arg| arg.position.field == "command");
        self.invocation_of(has_program.then(|| args.remove(0)), args)
    }

    fn invocation_of(self, program: Option<Argument>, mut arguments: Vec<Argument>) -> Invocation {
        self.expand(&mut arguments);
        Invocation { program, flags: flags::parse(&arguments), arguments, other_start: None }
    }
}

fn file_name(arg: &Argument) -> &str {
    arg.text.rsplit('/').next().unwrap_or_default()
}

/// Skips variable assignments and wrappers, and returns the program followed by its arguments.
fn skip_wrappers(args: &[Argument], program: &Program) -> Option<Vec<Argument>> {
    let is_assignment = |arg: &&Argument| !arg.text.starts_with('-') && arg.text.contains('=');
    let first = args.iter().take_while(is_assignment).count();
    let is_wrapped = WRAPPERS.contains(&file_name(args.get(first)?));
    let starts_program = |at: &usize| {
        let arg = &args[*at];
        if arg.text.starts_with('-') || !program.names.contains(&file_name(arg)) {
            return false;
        }
        let has_flags =
            args.get(at + 1).is_some_and(|next| next.text.starts_with('-') && next.text != "--");
        // After an unknown program, `kube-apiserver` could also be a pod name or a flag value.
        let is_clearly_run =
            |before: &str| before == "--" || arg.text.starts_with('/') && !before.starts_with('-');
        *at == first
            || is_wrapped && (has_flags || *at == first + 1)
            || has_flags && is_clearly_run(&args[at - 1].text)
    };
    (first..args.len()).find(starts_program).map(|at| args[at..].to_vec())
}

/// Finds the program in an `sh -c` script. Also returns [`Invocation::other_start`].
fn in_script(args: &[Argument], program: &Program) -> Option<(Vec<Argument>, Option<Place>)> {
    let shell = args.iter().position(|arg| SHELLS.contains(&file_name(arg)))?;
    let takes_script = |arg: &Argument| {
        arg.text.starts_with('-') && !arg.text.starts_with("--") && arg.text.contains('c')
    };
    let mut rest = args[shell..].iter().skip_while(|arg| !takes_script(arg));
    // Skip the argument of `-o`, as in `-o pipefail`.
    let mut is_option_name = false;
    let script = rest.find(|arg| {
        let is_flag = arg.text.starts_with('-');
        !std::mem::replace(&mut is_option_name, is_flag && arg.text.ends_with('o')) && !is_flag
    })?;
    let commands = shell::commands(&script.text);
    let mut script_args = embedded(script, Embedding::Shell, commands.concat()).into_iter();
    let runs = commands.iter().filter_map(|command| {
        skip_wrappers(&script_args.by_ref().take(command.len()).collect::<Vec<_>>(), program)
    });
    // A script may run the program with `--version` before it starts it.
    let starts_server =
        |run: &[Argument]| !run.iter().any(|arg| matches!(&*arg.text, "--version" | "--help"));
    let mut runs: Vec<Vec<Argument>> = runs.collect();
    let main = (0..runs.len()).max_by_key(|at| (starts_server(&runs[*at]), runs[*at].len()))?;
    let mut found = runs.remove(main);
    let other =
        runs.iter().find(|run| run.len() > 1 && starts_server(run)).map(|run| run[0].place.clone());
    if let Some(at) = found.iter().position(|arg| matches!(&*arg.text, "$@" | "${@}")) {
        found.splice(at..=at, rest.skip(1).cloned());
    }
    Some((found, other))
}

/// Finds the program in a JSON argument. Kubermatic's http-prober waits for etcd, and then runs `-command
/// '{"command": "...", "args": [...]}'`.
fn in_json(args: &[Argument], program: &Program) -> Option<Vec<Argument>> {
    args.iter().find_map(|item| {
        let start = item.text.find('{').filter(|_| item.text.contains("\"command\""))?;
        let value: serde_json::Value = serde_json::from_str(&item.text[start..]).ok()?;
        let strings = json_strings(&item.text, start);
        let after_key = |key: &str, count: usize| {
            let is_key = |(text, span): &(String, Range<usize>)| {
                text == key && item.text[span.end..].trim_start().starts_with(':')
            };
            let parts = strings.iter().skip_while(|string| !is_key(string)).skip(1).take(count);
            embedded(item, Embedding::Json, parts.cloned().collect())
        };
        let count = value["args"].as_array().map_or(0, Vec::len);
        skip_wrappers(&[after_key("command", 1), after_key("args", count)].concat(), program)
    })
}

/// Returns the string literals in JSON text, with their byte ranges.
fn json_strings(text: &str, mut from: usize) -> Vec<(String, Range<usize>)> {
    let mut strings = Vec::new();
    while let Some(start) = text[from..].find('"').map(|offset| from + offset) {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        let Some(Ok(string)) = values.next() else { break };
        from = start + values.byte_offset();
        strings.push((string, start..from));
    }
    strings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{KUBE_APISERVER, read};

    fn invocation(container: &str) -> Option<Invocation> {
        let manifests = read(&format!("spec:\n containers:\n - {container}"));
        manifests.objects[0].pod()?.containers().next()?.runs(&KUBE_APISERVER)
    }

    #[test]
    fn a_flag_is_found_however_the_program_is_started() {
        for container in [
            "command: [kube-apiserver, --port=2, --port=1]",
            "{command: [/bin/kube-apiserver], args: [--bare, --port, 1]}",
            "{image: 'r/kube-apiserver-arm64:v1', args: [-port=1]}",
            "{command: [/go-runner], args: [--log-file=/log/kube-apiserver, --also-stdout, /kube-apiserver, --port=1]}",
            "command: [hyperkube, kube-apiserver, --port=1]",
            "command: [flock, --timeout=30, /var/lock/api, kube-apiserver, --port=1]",
            "command: [bash, -c, -o, pipefail, 'kube-apiserver --port=1 | tee log']",
            r#"command: [sh, -c, "cat >a <<-'END' 2>&-\nit's\nkube-apiserver --port 2 -v 2\n\tEND\nkube-apiserver --port=1"]"#,
            "command: [/unknown, -x, --, kube-apiserver, --port=1]",
            "command: [/bin/sh, -ec, 'kube-apiserver --version; A=b exec kube-apiserver --port \"1\" 2>&1']",
            "command: [bash, -c, 'exec kube-apiserver \"$@\"', --, --port=1]",
            r#"command: [/http-prober, -command, '{"args":["--port","1"],"command":"/kube-apiserver"}']"#,
            "{command: [kube-apiserver, --port=$(B)], env: [{name: A, value: '1'}, {name: B, value: $(A)}]}",
        ] {
            let found = invocation(container).expect(container);
            assert_eq!(found.value("port"), Some("1"), "{container}");
            assert_eq!(found.other_start, None, "{container}");
            assert!(found.flag("port").unwrap().value_place().text().len() < 12, "{container}");
        }
    }

    #[test]
    fn mentioning_the_program_does_not_count_as_running_it() {
        for container in [
            "command: [kubectl, logs, kube-apiserver, -f]",
            "command: [dlv, exec, /kube-apiserver, --, --port=1]",
            "command: [wait, --for, kube-apiserver, --timeout=1]",
            "command: [sh, -c, 'cp /bin/kube-apiserver /out; echo kube-apiserver --help']",
            "{name: kube-apiserver, image: kube-apiserver, command: [sleep]}",
        ] {
            assert!(invocation(container).is_none(), "{container}");
        }
    }

    #[test]
    fn a_value_that_is_set_at_run_time_is_unknown() {
        let command = "[kube-apiserver, --a=$(IP), '--b=${X}', --c, 'false']";
        let container = format!("{{command: {command}, env: [{{name: IP, valueFrom: {{}}}}]}}");
        let found = invocation(&container).unwrap();
        assert_eq!([found.value("a"), found.value("b")], [None, None]);
        assert_eq!(found.flag("c").unwrap().as_bool(), Some(true));
    }
}
