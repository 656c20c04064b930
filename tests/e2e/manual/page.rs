//! A page of the manual, followed from top to bottom.

use std::collections::VecDeque;
use std::fs;

use towline_testkit::{Daemon, Run, repository};

use super::shell::{Shell, commands_of};

#[derive(Debug, PartialEq)]
enum Step {
    Command(String),
    /// A block in another language than `sh`: that language, and its text.
    Sample(String, String),
}

/// Each method goes on to the step that it names, and runs the commands on the way, which must succeed.
///
/// A sample that the test passes by fails it, and so does any step that is left at its end.
pub(super) struct Page<'a> {
    name: &'static str,
    steps: VecDeque<Step>,
    shell: &'a Shell,
    servers: Vec<Daemon>,
}

impl<'a> Page<'a> {
    pub(super) fn open(name: &'static str, shell: &'a Shell) -> Self {
        let text = fs::read_to_string(repository().join(name)).unwrap();
        Self { name, steps: steps_of(&text), shell, servers: Vec::new() }
    }

    /// Runs the next command that holds these words, and gives its standard output.
    #[track_caller]
    pub(super) fn run(&mut self, words: &str) -> String {
        self.attempt(words).exits(0).stdout
    }

    #[track_caller]
    pub(super) fn attempt(&mut self, words: &str) -> Run {
        let command = self.take(words);
        self.note("ran", &command);
        self.shell.run(&command)
    }

    /// For a command that does not end by itself.
    #[track_caller]
    pub(super) fn start(&mut self, words: &str) -> Daemon {
        let command = self.take(words);
        self.note("ran", &command);
        self.shell.start_server(&command).unwrap_or_else(|| self.shell.start(&command))
    }

    #[track_caller]
    pub(super) fn skip(&mut self, words: &str, reason: &str) {
        let command = self.take(words);
        self.note(&format!("SKIPPED ({reason})"), &command);
    }

    /// The text of the next block that is no shell script, for the test to hold true.
    #[track_caller]
    pub(super) fn sample(&mut self, language: &str) -> String {
        let text = self.take_sample(language);
        self.note("held", &text);
        text
    }

    #[track_caller]
    pub(super) fn skip_sample(&mut self, language: &str, reason: &str) {
        let text = self.take_sample(language);
        self.note(&format!("SKIPPED ({reason})"), &text);
    }

    #[track_caller]
    fn take_sample(&mut self, language: &str) -> String {
        match self.advance(|_| false) {
            Some(Step::Sample(found, text)) if found == language => text,
            other => panic!("{}: expected a block of `{language}`, found {other:?}", self.name),
        }
    }

    #[track_caller]
    fn take(&mut self, words: &str) -> String {
        match self.advance(|command| command.contains(words)) {
            Some(Step::Command(command)) => command,
            other => panic!("{}: expected `{words}`, found {other:?}", self.name),
        }
    }

    #[track_caller]
    fn advance(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<Step> {
        loop {
            match self.steps.pop_front()? {
                Step::Command(command) if !is_wanted(&command) => {
                    self.note("ran", &command);
                    match self.shell.start_server(&command) {
                        Some(server) => self.servers.push(server),
                        None => drop(self.shell.ok(&command)),
                    }
                }
                step => return Some(step),
            }
        }
    }

    fn note(&self, what: &str, step: &str) {
        println!("{}: {what}: {}", self.name, step.lines().next().unwrap());
    }
}

impl Drop for Page<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.steps, [], "the test of {} does not come to these", self.name);
        }
    }
}

fn steps_of(markdown: &str) -> VecDeque<Step> {
    let mut steps = VecDeque::new();
    let mut lines = markdown.lines();
    while let Some(language) = lines.find_map(|line| line.trim().strip_prefix("```")) {
        let inside = lines.by_ref().take_while(|line| line.trim() != "```");
        let text: String = inside.map(|line| format!("{line}\n")).collect();
        match language {
            "sh" => steps.extend(commands_of(&text).into_iter().map(Step::Command)),
            _ => steps.push_back(Step::Sample(language.to_owned(), text)),
        }
    }
    steps
}

#[test]
fn a_page_is_its_commands_and_samples_in_order() {
    let page = "Text\n```sh\n# a comment\na \\\n  b\nc |\n  d\n```\n```yaml\ne: f\n```\n```sh\ncat <<END\ng\nEND\n```";
    let command = |text: &str| Step::Command(text.to_owned());
    let sample = Step::Sample("yaml".to_owned(), "e: f\n".to_owned());
    assert_eq!(
        steps_of(page),
        [command("a \\\n  b"), command("c |\n  d"), sample, command("cat <<END\ng\nEND")]
    );
}

#[test]
#[should_panic(expected = "does not come to these")]
fn a_step_that_the_test_never_comes_to_fails_it() {
    let steps = steps_of("```sh\nfirst\nsecond\n```");
    Page { name: "a page", steps, shell: &Shell::new(), servers: Vec::new() }.skip("first", "");
}

#[test]
#[should_panic(expected = "expected `after`, found Some(Sample")]
fn a_sample_that_the_test_passes_by_fails_it() {
    let steps = steps_of("```yaml\na: b\n```\n```sh\nafter\n```");
    Page { name: "a page", steps, shell: &Shell::new(), servers: Vec::new() }.skip("after", "");
}
