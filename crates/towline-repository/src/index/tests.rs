use super::*;

const WEB: &str = "{name: web, version: 1.0.0, urls: [web.tgz]}";

fn read(text: &[u8]) -> Result<Index> {
    Index::read("https://h", || Ok(text), &["web"])
}

/// Asserts that both readers find the one real version of `web`. Returns whether the index was streamed.
fn is_streamed(text: &[u8]) -> bool {
    let (index, shown) = (read(text), String::from_utf8_lossy(text));
    assert_eq!(index, Index::parse("https://h", text.to_vec(), &["web"]), "{shown}");
    let index = index.unwrap();
    let urls: Vec<_> = index.versions("web").unwrap().iter().map(|it| &it.url).collect();
    assert_eq!(urls, ["web.tgz"], "{shown}");
    yaml::excerpt(text, &["web"]).unwrap().or_else(|| json::excerpt(text, &["web"])).is_some()
}

#[test]
fn text_that_looks_like_a_key_or_a_quote_is_streamed_past() {
    for other in [
        "a: |\n      web:\n      - \"open",
        "a: >2-\n       [open\n\n      # 'open",
        "a: \"one\n  web: []\nentries: \\\" \\\n  web: []\"",
        "a: 'it''s\n  web: []\n  '",
        "a: plain\n      \"continued",
        "a:\n      plain\n     'continued",
        "a: [it's, \"]\", # ]\n  web, {b: '}'}]",
        "a: b # \"\n# '\n    'c': \"d\"",
        "&x a: &y\n    - - *x\n      - 'b'",
    ] {
        let text =
            format!("apiVersion: v1\nentries:\n  web:\n  - {WEB}\n  z:\n  - {other}\n  last: []\n");
        assert!(is_streamed(text.as_bytes()), "{text}");
        assert!(is_streamed(text.replace('\n', "\r\n").as_bytes()), "{text}");
    }
}

#[test]
fn usual_layouts_are_streamed() {
    let long = "x".repeat(300_000);
    for text in [
        format!("\u{feff}# index\n---\n entries:\n     a: []\n     \"w\\x65b\" :\n       - {WEB}\n apiVersion: v1"),
        format!("apiVersion: v1\nserverInfo:\n  web: 1\nkeys:\n- a\n'entries':\n  a: {long}\n  web: [{WEB}]"),
        format!("apiVersion: v1\nentries:\n  old: []\nentries:\n  on: []\n  web: []\n  web: [{WEB}]"),
        r#"{"entries": {"a": [{"b": "\/"}], "web": [{"name": "web", "version": "1", "urls": ["web.tgz"]}]}, "apiVersion": "v1"}"#.to_owned(),
    ] {
        assert!(is_streamed(text.as_bytes()), "{text}");
    }
}

#[test]
fn rare_syntax_goes_to_the_full_parser() {
    let plain = format!("apiVersion: v1\nentries:\n  web: [{WEB}]\n");
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let others = [
        format!("{{apiVersion: v1, entries: {{web: [{WEB}]}}}}"),
        format!("apiVersion: v1\nx: &a []\nentries:\n  a: &a\n  - {WEB}\n  web: *a"),
        format!("apiVersion: v1\nentries:\n  <<:\n    web: [{WEB}]"),
        format!("apiVersion: v1\nentries:\n  ? web\n  : !!seq [{WEB}]"),
        format!("apiVersion: v1\nentries:\n  a: b\u{2028}  web: [{WEB}]"),
        format!("%YAML 1.1\n---\n{plain}---\nentries: {{}}"),
        plain.replace('\n', "\r"),
    ];
    for text in others.map(String::into_bytes).into_iter().chain([utf16]) {
        assert!(!is_streamed(&text));
    }
}

#[test]
fn a_broken_index_is_explained() {
    for (text, expected) in [
        ("", "it is empty"),
        ("<!DOCTYPE html>\n<title>Sign in: charts: x</title>", "it is a web page"),
        ("entries: {}", "no `apiVersion`"),
        ("apiVersion: v1\nentries: [a]", "`entries` is not a map"),
        ("apiVersion: v1\nentries:\n  a:\n  - b\n  web:\n  - a: b: c", "index.yaml:6:"),
        ("apiVersion: v1\nentries:\n  a:\n  - \"cut off", "index.yaml:4:"),
    ] {
        let error = read(text.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn versions_are_selected_as_by_helm() {
    let entry = |version| format!("  - {{name: web, version: {version}, urls: [u]}}\n");
    let versions =
        ["1.2.0+a", "1.2.0+b", "v1.10.0", "2.0.0-rc.1", "latest", "0.9"].map(entry).concat();
    let text = format!(
        "apiVersion: v1\nentries:\n  web:\n  -\n  - {{name: web, version: 9.0.0}}\n{versions}"
    );
    let index = read(text.as_bytes()).unwrap();
    for (range, expected) in [
        ("", "v1.10.0"),
        (">=0.0.0-0", "2.0.0-rc.1"),
        ("1.2.0+b", "1.2.0+b"),
        ("1.10.0", "v1.10.0"),
        ("<1", "0.9"),
    ] {
        assert_eq!(index.select("web", range).unwrap().version.original(), expected);
    }
    let help = |chart, range| index.select(chart, range).unwrap_err().help().unwrap().to_owned();
    assert_eq!(help("web", "^3"), "its versions are 2.0.0-rc.1, v1.10.0, 1.2.0+a, 1.2.0+b, 0.9");
    assert_eq!(help("webb", ""), "did you mean `web`?");
}

/// A small deterministic fuzzer. It inserts awkward syntax into an index, and compares both readers where it is valid.
#[test]
fn both_readers_agree_on_mutated_indexes() {
    const PIECES: &str = "\"~'~[~]~{~}~,~: ~:~- ~-~ #~#~|~>~|1~\\~&a ~*a~? ~\t~ ~  ~\n~\n ~\n  ~\n    ~\r\n~web:~---~x";
    let pieces: Vec<&str> = PIECES.split('~').collect();
    let index = "apiVersion: v1\nentries:\n  a:\n  - b: c\n    d: \"e\"\n    f: |\n      g\n    h: [i, 'j']\n  \
        web:\n  - name: web\n    version: 1.0.0\n    urls:\n    - u\n  z:\n  - k: l\nm: n\n";
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let mut valid = 0;
    for _ in 0..10_000 {
        let mut text = index.to_owned();
        for _ in 0..=below(5) {
            let at = 15 + below(text.len() - 17);
            text.replace_range(at..at + below(2), pieces[below(pieces.len())]);
        }
        if let Ok(whole) = Index::parse("https://h", text.clone().into(), &["web"]) {
            assert_eq!(read(text.as_bytes()), Ok(whole), "{text}");
            valid += 1;
        }
    }
    assert!(valid > 1000, "{valid}");
}

#[test]
fn only_the_needed_part_of_a_json_index_is_limited() {
    let web = r#"{"name": "web", "version": "1.0.0", "urls": ["web.tgz"]}"#;
    let index = |name: &str| {
        let values = "0,".repeat(MAX_JSON_VALUES);
        format!(r#"{{"apiVersion": "v1", "entries": {{"web": [{web}], "{name}": [{values}0]}}}}"#)
    };
    assert_eq!(read(index("other").as_bytes()).unwrap().versions("web").unwrap().len(), 1);
    let error = read(index("web").as_bytes()).unwrap_err();
    assert!(error.message().contains("more than 5000000 keys and values"), "{}", error.message());
}
