//! Files as people save and type them give what clean ones give, or a message that names the cause.

mod keys;
mod manifests;
mod text;
mod tunnels;
mod values;

use serde_json::Value;
use towline_testkit::{Folder, Run};

use crate::filters::objects;

const FILE: &str = "мои файлы/設定 (1).YML";

type Saving = (&'static str, fn(&str) -> Vec<u8>);

/// The same text in other bytes.
const ENCODINGS: [Saving; 6] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("UTF-8 with a mark", |text| format!("\u{feff}{text}").into()),
    ("PowerShell's", |text| {
        utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)
    }),
    ("UTF-16BE", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("UTF-16 without a mark", |text| utf16(text, u16::to_le_bytes)),
];

/// The same documents in other text.
const LAYOUTS: [Saving; 5] = [
    ("no last line end", |text| text.trim_end().into()),
    ("markers and comments", |text| format!("--- # Grüße\n{text}...\n# 終\n").into()),
    ("JSON with tabs", |text| {
        documents(text, "\n", |it| format!("{it:#}").replace("\n  ", "\n\t"))
    }),
    ("flow style", |text| {
        documents(text, "\n---\n", |it| format!("# flow\n{it}").replace("\":", "\": "))
    }),
    ("jq -c", |text| documents(text, "\n", Value::to_string)),
];

/// Several objects in one document.
const LISTS: [Saving; 2] = [
    ("kubectl's List", |text| {
        let list = serde_json::json!({"apiVersion": "v1", "items": objects(text), "kind": "List", "metadata": {"resourceVersion": ""}});
        towline_yaml::to_string(&list).unwrap().into()
    }),
    ("a JSON list", |text| Value::from(objects(text)).to_string().into()),
];

/// What cannot be read, and the words that say why.
const UNREADABLE: [(Saving, &str); 5] = [
    (("Latin-1", |text| [text.as_bytes(), b"# caf\xe9\n"].concat()), "save the file as UTF-8"),
    (
        ("UTF-32", |text| {
            format!("\u{feff}{text}").chars().flat_map(|c| u32::from(c).to_le_bytes()).collect()
        }),
        "UTF-32",
    ),
    (("tabs", |text| text.replace("\n  ", "\n\t").into()), "tab"),
    (("a Markdown fence", |text| format!("```yaml\n{text}```\n").into()), "fence"),
    (("a no-break space", |text| text.replacen(": ", ":\u{a0}", 1).into()), "no-break space"),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn documents(text: &str, between: &str, write: fn(&Value) -> String) -> Vec<u8> {
    objects(text).iter().map(write).collect::<Vec<_>>().join(between).into()
}

/// Runs a command with a file as its last argument.
fn run_on(folder: &Folder, words: &str, bytes: impl AsRef<[u8]>) -> Run {
    folder.write(FILE, bytes);
    crate::towline().dir(folder).words(words).arg(FILE).run()
}

#[track_caller]
fn assert_unreadable_files_are_named(words: &str, clean: &str) {
    for ((how, save), cause) in UNREADABLE {
        let said = run_on(&Folder::new(), words, save(clean)).exits(1).stderr;
        assert!(said.contains(cause) && said.contains(FILE), "{words}, {how}: {said}");
    }
}
