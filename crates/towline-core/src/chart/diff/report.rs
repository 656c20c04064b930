//! Prints a diff for a terminal or a pull request.

use serde_json::Value;
use towline_diagnostic::{Result, counted, printable};

use super::fields::FieldChange;
use super::{Change, Diff, ObjectChange};
use crate::line_diff;

const CONTEXT_LINES: usize = 2;

/// A line of a diff: `+`, `-` or a space, and its text.
type Line = (char, String);

impl Diff {
    /// One sentence that counts the changes.
    pub fn summary(&self) -> String {
        let count = |change: Change| {
            let count = self.changes.iter().filter(|it| it.change == change).count();
            (count > 0).then(|| format!("{} {}", counted(count, "object"), change.word()))
        };
        let counts = [Change::Changed, Change::Added, Change::Removed].map(count);
        let counts: Vec<_> = counts.into_iter().flatten().collect();
        if counts.is_empty() { "no changes".to_owned() } else { counts.join(", ") }
    }

    /// The changes as text, which is empty if there are none.
    pub fn to_text(&self, colour: bool) -> Result<String> {
        let paint = |code: &str, text: String| match colour && !code.is_empty() {
            true => format!("\x1b[{code}m{text}\x1b[0m\n"),
            false => text + "\n",
        };
        let section = |change: &ObjectChange| {
            let lines = change.lines()?.into_iter().map(|(sign, text)| {
                let code = if sign == '+' {
                    "32"
                } else if sign == '-' {
                    "31"
                } else {
                    ""
                };
                paint(code, format!("{sign} {text}"))
            });
            Ok([paint("1", change.title())].into_iter().chain(lines).collect())
        };
        Ok(self.changes.iter().map(section).collect::<Result<Vec<String>>>()?.join("\n"))
    }

    /// The title, the kind of change and the lines of each object, as the text has them.
    pub(crate) fn sections(&self) -> Result<Vec<(String, Change, Vec<Line>)>> {
        self.changes.iter().map(|it| Ok((it.title(), it.change, it.lines()?))).collect()
    }

    /// The changes as GitHub's and GitLab's Markdown. Added objects start collapsed.
    pub fn to_markdown(&self) -> Result<String> {
        let mut text = format!("**{}**\n", self.summary());
        for change in &self.changes {
            let title = change.title().replace('&', "&amp;").replace('<', "&lt;");
            let lines = change.lines()?.into_iter();
            let body: String = lines.map(|(sign, text)| format!("{sign} {text}\n")).collect();
            let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or_default();
            let fence = "`".repeat(longest_run.max(2) + 1);
            let open = if change.change == Change::Changed { " open" } else { "" };
            text += &match change.change {
                Change::Removed => format!("\n<p>{title}</p>\n"),
                _ => format!(
                    "\n<details{open}><summary>{title}</summary>\n\n{fence}diff\n{body}{fence}\n\n</details>\n"
                ),
            };
        }
        Ok(text)
    }
}

impl Change {
    fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

impl ObjectChange {
    fn title(&self) -> String {
        let namespace = self.namespace.as_ref().map(|name| format!(" in {name}"));
        let (object, word, template) = (&self.object, self.change.word(), &self.template);
        printable(&format!("{object}{} {word} ({template})", namespace.unwrap_or_default()))
    }

    fn lines(&self) -> Result<Vec<Line>> {
        let mut lines = Vec::new();
        if let Some(object) = &self.new {
            lines.extend(towline_yaml::to_string(object)?.lines().map(|it| ('+', it.to_owned())));
        }
        for field in &self.fields {
            lines.extend(field_lines(field)?);
        }
        let without_escapes =
            |text: String| Vec::from_iter(text.split('\t').map(printable)).join("\t");
        Ok(lines.into_iter().map(|(sign, text)| (sign, without_escapes(text))).collect())
    }
}

fn field_lines(FieldChange { label, old, new, .. }: &FieldChange) -> Result<Vec<Line>> {
    if let (Some(Value::String(old)), Some(Value::String(new))) = (old, new)
        && old.contains('\n')
        && new.contains('\n')
    {
        return Ok([(' ', format!("{label}:"))].into_iter().chain(text_lines(old, new)).collect());
    }
    let mut lines = Vec::new();
    for (sign, value) in [('-', old), ('+', new)] {
        let Some(value) = value else { continue };
        // As the value of a key, a block gets its line break and its indentation from the writer.
        let yaml = towline_yaml::to_string(&serde_json::json!({ "k": value }))?;
        let mut written = yaml.strip_prefix('k').unwrap_or(&yaml).lines();
        lines.push((sign, format!("{label}{}", written.next().unwrap_or_default())));
        let indent = if value.is_array() { "  " } else { "" };
        lines.extend(written.map(|line| (sign, format!("{indent}{line}"))));
    }
    Ok(lines)
}

/// The changed lines of a file in a ConfigMap, or of a script.
fn text_lines(old: &str, new: &str) -> Vec<Line> {
    // Unlike `lines`, this lets a last line break or a carriage return count as a change.
    let [old, new] = [old, new].map(|text| text.split('\n').collect::<Vec<_>>());
    let hunks = line_diff::hunks(&old, &new, CONTEXT_LINES).into_iter().map(|hunk| {
        Vec::from_iter(hunk.lines.iter().map(|line| (line.sign, format!("  {}", line.text))))
    });
    hunks.collect::<Vec<_>>().join(&(' ', "  ...".to_owned()))
}
