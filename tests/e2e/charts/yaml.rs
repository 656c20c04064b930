//! Writing and reading YAML, JSON and TOML, on seeded random input.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{both, chart};

#[rustfmt::skip]
const TEXT_PIECES: &[&str] = &[
    "a", "B", "word", "several short words in a row ", "a-long-word-with-no-place-to-fold-it-anywhere", " ", "  ",
    "\n", "\n", "\t", "\r", ":", ": ", "#", " #", "-", "- ", "?", "'", "\"", "\\", ",", "[", "{", "*", "&", "!", "|",
    ">", "%", "@", "`", "<<", "=", "---", "...", "~", "null", "yes", "No", "on", "true", "0", "1", "07", "9", "0x",
    "0b", "0o", ".", "e3", "_", "+", ".inf", "12:30", "2001-02-03", "T04:05:06Z", " 4:5:6", "é", "世界", "😀", "\u{a0}",
    "\u{2028}", "\u{feff}", "\u{1}",
];

/// Keys that Go's library sorts consistently. On some mixtures of digits and letters its order is random.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "a", "A", "b", "a1", "a2", "a10", "a01", "a-b", "a_b", "a.b", "aB", "_", "1", "2", "10", "", "é", "yes", "a b", "a: b",
    "two\nlines", "#", "x/y",
];

#[rustfmt::skip]
const YAML_PIECES: &[&str] = &[
    "a", "b c", "1", "0x1F", "1.50", "no", "~", "é", "k: ", "k: ", "j:", "j:", ": ", ":", "- ", "- ", "-", "? ", " ", " ",
    "  ", "\n", "\n", "\n", "\n ", "\n  ", "\n  ", "\n    ", "\r\n", "\t", "[", "]", "{", "}", ", ", ",", "[x, z]", "{p: q}",
    "\"", "'", "\"d\"", "'s'", "\\", "\\n", "#", " # c", "|", ">", "|-\n  ", ">+\n  ", "|2\n   ", "&x ", "*x", "<<: ",
    "!!str ", "!t ", "\n---\n", "\u{2028}",
];

fn joined(random: &mut ChaCha8Rng, pieces: &[&str], most: usize) -> String {
    (0..random.random_range(0..=most)).map(|_| *pieces.choose(random).unwrap()).collect()
}

fn value(random: &mut ChaCha8Rng, depth: usize) -> Value {
    let count = random.random_range(0..4);
    match random.random_range(0..if depth == 0 { 6 } else { 10 }) {
        0 => [json!(null), json!(true), json!(0), json!(-0.0)][count].clone(),
        1 => json!(
            f64::from(random.random_range(-999..999)) * 10_f64.powi(random.random_range(-9..24))
        ),
        2 | 3 => json!(joined(random, TEXT_PIECES, 3)),
        4 => json!(joined(random, TEXT_PIECES, 12)),
        5 => json!(joined(random, &TEXT_PIECES[..7], 20) + &joined(random, TEXT_PIECES, 2)),
        6 | 7 => (0..count).map(|_| value(random, depth - 1)).collect(),
        _ => (0..count)
            .map(|_| {
                (
                    KEYS.choose(random).unwrap().repeat(*[1, 1, 1, 1, 50].choose(random).unwrap()),
                    value(random, depth - 1),
                )
            })
            .collect(),
    }
}

/// Runs a pipeline, in which `.` is the case, on all cases in one render.
#[track_caller]
fn assert_same_for_each(cases: &[Value], pipeline: &str) -> Vec<String> {
    let template =
        r#"{{ range .Files.Get "cases.json" | fromJsonArray }}#={{ PIPELINE | b64enc }}"#;
    let folder = chart(&[
        ("cases.json", &json!(cases).to_string()),
        ("templates/a.yaml", &(template.replace("PIPELINE", pipeline) + "\n{{ end }}")),
        ("templates/_read.tpl", READ),
    ]);
    let [helm, ours] = both(&folder, &[]).map(|run| {
        let decode = |line| String::from_utf8(BASE64_STANDARD.decode(line).unwrap()).unwrap();
        run.exits(0)
            .stdout
            .lines()
            .filter_map(|line| line.strip_prefix("#="))
            .map(decode)
            .collect::<Vec<_>>()
    });
    assert_eq!((helm.len(), ours.len()), (cases.len(), cases.len()));
    let differences: Vec<_> = (cases.iter().zip(helm.iter().zip(&ours)))
        .filter(|(_, (helm, ours))| helm != ours)
        .map(|(case, (helm, ours))| format!("{case}\n  Helm: {helm:?}\n  ours: {ours:?}"))
        .collect();
    let shown = differences[..differences.len().min(20)].join("\n");
    assert!(differences.is_empty(), "{pipeline} differs on {} cases:\n{shown}", differences.len());
    ours
}

/// What a text holds, or that it is refused.
const READ: &str = r#"{{ define "read" }}
{{- $map := fromYaml . }}{{ $list := fromYamlArray . }}
{{- if not $map.Error }}{{ toJson $map }}
{{- else if contains "unmarshal array" $map.Error }}{{ toJson $list }}
{{- else if contains "cannot unmarshal" $map.Error }}{{ $map.Error }}
{{- else }}refused{{ end }}{{ end }}"#;

#[test]
#[ignore = "needs helm"]
fn random_values_are_written_as_helm_writes_them() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let cases: Vec<Value> = (0..4000).map(|_| value(&mut random, 3)).collect();
    for pipeline in [
        "toYaml .",
        "toYamlPretty .",
        "toJson .",
        r#"toToml (dict "k" .)"#,
        r#"include "read" (toYaml .)"#,
    ] {
        assert_same_for_each(&cases, pipeline);
    }
}

#[test]
#[ignore = "needs helm"]
fn random_text_is_read_or_refused_as_helm_does_it() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let start = ["k: ", "- ", "k:\n  j: ", "k:\n- ", "k: &x\n  - "];
    let text = |_| {
        json!(start.choose(&mut random).unwrap().to_string() + &joined(&mut random, YAML_PIECES, 8))
    };
    let results =
        assert_same_for_each(&(0..30_000).map(text).collect::<Vec<_>>(), r#"include "read" ."#);
    let refused = results.iter().filter(|result| *result == "refused").count();
    assert!((5000..25_000).contains(&refused), "{refused} of the texts are refused");
}

#[test]
#[ignore = "needs helm"]
fn control_characters_meet_the_same_fate() {
    let cases =
        ["\u{7f}", "a \u{85} b", "a\u{85}\u{85}b", "\u{9f}", "\u{fffe}", "\0"].map(Value::from);
    assert_same_for_each(&cases, "list (toYaml .) (toYamlPretty .) (toYaml (dict . 1)) | toJson");
}

#[test]
#[ignore = "needs helm"]
fn the_readers_give_helms_values_and_its_usual_messages() {
    let yaml = [
        "",
        "text",
        "1",
        "- a",
        "a: b: c",
        "a: 1\nb: c: d",
        "a: 1\n- b",
        "a: *b",
        "a: \"\\/\"",
        "1e3: 0o7",
        " a: 1\nb: 2",
    ];
    assert_same_for_each(&yaml.map(Value::from), "list (fromYaml .) (fromYamlArray .) | toJson");
    let json = ["", "null", "1", "[1e6]", r#"{"a": {"b": null}}"#, "{", "{a}", "{} x"];
    assert_same_for_each(&json.map(Value::from), "list (fromJson .) (fromJsonArray .) | toJson");
    let toml = [
        "",
        "a = 1\nb = 1_0.5\nc = [0x1f, 'x']\nd.e = true",
        "[[t]]\na = 1\n[[t]]\n[t.u]\nb = \"\"\"\nx\"\"\"",
    ];
    assert_same_for_each(&toml.map(Value::from), r#"printf "%#v" (fromToml .)"#);
}
