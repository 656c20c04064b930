//! Files in other encodings, layouts and spellings produce the same result as clean ones, or an error with the cause.

mod charts;
mod keys;
mod manifests;
mod text;
mod tunnels;
mod values;

use serde_json::Value;
use towline_testkit::{Folder, Run};

use crate::filters::objects;

const FILE: &str = "мои файлы/設定 (1).YML";

/// A description, and a function that converts clean text to that format.
type Format = (&'static str, fn(&str) -> Vec<u8>);

/// Other encodings and line endings of the same text.
const ENCODINGS: [Format; 6] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("UTF-8 with a BOM", |text| format!("\u{feff}{text}").into()),
    ("PowerShell's", |text| {
        utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)
    }),
    ("UTF-16BE", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("UTF-16 without a BOM", |text| utf16(text, u16::to_le_bytes)),
];

/// Other layouts of the same documents.
const LAYOUTS: [Format; 5] = [
    ("no final newline", |text| text.trim_end().into()),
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
const LISTS: [Format; 2] = [
    ("kubectl's List", |text| {
        let list = serde_json::json!({"apiVersion": "v1", "items": objects(text), "kind": "List", "metadata": {"resourceVersion": ""}});
        towline_yaml::to_string(&list).unwrap().into()
    }),
    ("a JSON list", |text| Value::from(objects(text)).to_string().into()),
];

/// Unreadable formats, each with a part of the expected error.
const UNREADABLE: [(Format, &str); 5] = [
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

fn documents(text: &str, separator: &str, write: fn(&Value) -> String) -> Vec<u8> {
    objects(text).iter().map(write).collect::<Vec<_>>().join(separator).into()
}

/// Runs a command with a file as its last argument.
fn run_on(folder: &Folder, args: &str, bytes: impl AsRef<[u8]>) -> Run {
    folder.write(FILE, bytes);
    crate::towline_in(folder, args).arg(FILE).run()
}

#[track_caller]
fn assert_unreadable_files_are_reported(args: &str, clean: &str) {
    for ((format_name, save), cause) in UNREADABLE {
        let stderr = run_on(&Folder::new(), args, save(clean)).exits(1).stderr;
        assert!(stderr.contains(cause) && stderr.contains(FILE), "{args}, {format_name}: {stderr}");
    }
}
