//! What a container runs, behind whatever starts it.

use std::ops::Range;

use towline_diagnostic::Place;

use crate::words::embedded;
use crate::{Container, Embedding, Flag, Word, flags, shell};

/// Programs, and words of the shell, that run a later word of their command line.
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
    /// The names of its file.
    pub names: &'static [&'static str],
    /// The names (see [`crate::Image::name`]) of images whose entry point it is.
    pub images: &'static [&'static str],
}

/// A program's arguments.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// The word that names the program; `None` where it is the image's entry point.
    pub program: Option<Word>,
    pub arguments: Vec<Word>,
    /// In the order written, with repeats.
    pub flags: Vec<Flag>,
    /// Another place where its script starts the program, such as the other branch of an `if`.
    pub other_start: Option<Place>,
}

impl Invocation {
    /// The last flag of this name (given without dashes), which is the one that counts for a single value.
    pub fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.is_named(name))
    }

    /// Every flag of this name, for those that add up.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Flag> {
        self.flags.iter().filter(move |flag| flag.is_named(name))
    }

    /// The value of [`Self::flag`], if it is there and known.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.flag(name)?.known_value()
    }
}

impl Container<'_> {
    /// The arguments of `program`, if this container runs it.
    pub fn runs(self, program: &Program) -> Option<Invocation> {
        let words = self.words();
        let is_entry_point = || {
            self.node.get("command").is_none_or(|command| command.items().is_empty())
                && self.image().is_some_and(|image| program.images.contains(&image.name()))
                && words.first().is_none_or(|word| word.text.starts_with(['-', '$']))
        };
        let only = |words| (words, None);
        let found = (behind_wrapper(&words, program).map(only))
            .or_else(|| in_script(&words, program))
            .or_else(|| in_json(&words, program).map(only));
        match found {
            Some((mut words, other_start)) => {
                Some(Invocation { other_start, ..self.invocation_of(Some(words.remove(0)), words) })
            }
            None if is_entry_point() => Some(self.invocation_of(None, words)),
            None => None,
        }
    }

    /// The whole command line, whatever it runs: for a program that is known only by its flags.
    pub fn invocation(self) -> Invocation {
        let mut words = self.words();
        let names_program = words.first().is_some_and(|word| word.slot.field == "command");
        self.invocation_of(names_program.then(|| words.remove(0)), words)
    }

    fn invocation_of(self, program: Option<Word>, mut arguments: Vec<Word>) -> Invocation {
        self.expand(&mut arguments);
        Invocation { program, flags: flags::parse(&arguments), arguments, other_start: None }
    }
}

fn file_name(word: &Word) -> &str {
    word.text.rsplit('/').next().unwrap_or_default()
}

/// The program's word and those after it.
fn behind_wrapper(words: &[Word], program: &Program) -> Option<Vec<Word>> {
    let is_assignment = |word: &&Word| !word.text.starts_with('-') && word.text.contains('=');
    let first = words.iter().take_while(is_assignment).count();
    let is_wrapped = WRAPPERS.contains(&file_name(words.get(first)?));
    let starts_program = |at: &usize| {
        let word = &words[*at];
        if word.text.starts_with('-') || !program.names.contains(&file_name(word)) {
            return false;
        }
        let has_flags =
            words.get(at + 1).is_some_and(|next| next.text.starts_with('-') && next.text != "--");
        // After an unknown program, `kube-apiserver` may as well be the name of a pod or the value of a flag.
        let is_clearly_run =
            |before: &str| before == "--" || word.text.starts_with('/') && !before.starts_with('-');
        *at == first
            || is_wrapped && (has_flags || *at == first + 1)
            || has_flags && is_clearly_run(&words[at - 1].text)
    };
    (first..words.len()).find(starts_program).map(|at| words[at..].to_vec())
}

/// Also gives [`Invocation::other_start`].
fn in_script(words: &[Word], program: &Program) -> Option<(Vec<Word>, Option<Place>)> {
    let shell = words.iter().position(|word| SHELLS.contains(&file_name(word)))?;
    let takes_script = |word: &Word| {
        word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c')
    };
    let mut rest = words[shell..].iter().skip_while(|word| !takes_script(word));
    // The name after `-o`, as in `-o pipefail`, is no script.
    let mut names_option = false;
    let script = rest.find(|word| {
        let is_flag = word.text.starts_with('-');
        !std::mem::replace(&mut names_option, is_flag && word.text.ends_with('o')) && !is_flag
    })?;
    let commands = shell::commands(&script.text);
    let mut words_of_script = embedded(script, Embedding::Shell, commands.concat()).into_iter();
    let runs = commands.iter().filter_map(|command| {
        behind_wrapper(&words_of_script.by_ref().take(command.len()).collect::<Vec<_>>(), program)
    });
    // A script may well ask the program for its version first.
    let serves =
        |run: &[Word]| !run.iter().any(|word| matches!(&*word.text, "--version" | "--help"));
    let mut runs: Vec<Vec<Word>> = runs.collect();
    let main = (0..runs.len()).max_by_key(|at| (serves(&runs[*at]), runs[*at].len()))?;
    let mut found = runs.remove(main);
    let other =
        runs.iter().find(|run| run.len() > 1 && serves(run)).map(|run| run[0].place.clone());
    if let Some(at) = found.iter().position(|word| matches!(&*word.text, "$@" | "${@}")) {
        found.splice(at..=at, rest.skip(1).cloned());
    }
    Some((found, other))
}

/// Kubermatic's http-prober waits for etcd, and then runs `-command '{"command": "...", "args": [...]}'`.
fn in_json(words: &[Word], program: &Program) -> Option<Vec<Word>> {
    words.iter().find_map(|item| {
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
        behind_wrapper(&[after_key("command", 1), after_key("args", count)].concat(), program)
    })
}

/// The strings of a JSON text, with their bytes.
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
            assert_eq!(
                (found.value("port"), &found.other_start),
                (Some("1"), &None),
                "{container}"
            );
            assert!(found.flag("port").unwrap().value_place().text().len() < 12, "{container}");
        }
    }

    #[test]
    fn naming_the_program_is_not_running_it() {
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
    fn a_value_that_only_the_running_pod_has_is_not_known() {
        let found = invocation(
            "{command: [kube-apiserver, --a=$(IP), '--b=${X}', --c, 'false'], env: [{name: IP, valueFrom: {}}]}",
        )
        .unwrap();
        assert_eq!([found.value("a"), found.value("b")], [None, None]);
        assert_eq!(found.flag("c").unwrap().as_bool(), Some(true));
    }
}
