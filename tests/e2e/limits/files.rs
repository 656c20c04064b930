use towline_testkit::Folder;

use super::{Case, assert_section, chart_with, concat_n, large_aliases, sparse};

fn manifest(folder: &Folder, text: String) -> String {
    folder.write("m.yaml", text);
    "pause m.yaml".to_owned()
}

fn too_large(folder: &Folder, args: &str) -> String {
    sparse(folder, "large.yaml", 8 << 30);
    chart_with(folder, "values.yaml", "");
    folder.write(".helmignore", "large.yaml");
    format!("{args} large.yaml")
}

const CASES: &[Case] = &[
    Case { row: "A Tunnel, values", input: |f| too_large(f, "render"), expected: "256 MiB" },
    Case { row: "A Tunnel, values", input: |f| too_large(f, "template . -f"), expected: "256 MiB" },
    Case { row: "A Tunnel, values", input: |f| too_large(f, "pause"), expected: "256 MiB" },
    Case { row: "A Tunnel, values", input: |f| too_large(f, "diagnose"), expected: "256 MiB" },
    Case { row: "A Tunnel, values", input: |_| "check /dev/zero".into(), expected: "256 MiB" },
    Case {
        row: "A certificate or key",
        input: |folder| {
            sparse(folder, "ca", (1 << 20) + 1);
            folder.write("t.yaml", super::tunnel::TUNNEL);
            "pki t.yaml -o pki --ca-cert ca --ca-key ca".into()
        },
        expected: "1 MiB",
    },
    Case {
        row: "Helm's registry/config.json",
        input: |folder| {
            sparse(folder, "config.json", (4 << 20) + 1);
            "registry logout localhost --registry-config config.json".into()
        },
        expected: "4 MiB",
    },
    Case {
        row: "A kubeconfig",
        input: |f| too_large(f, "template . --validate --kubeconfig"),
        expected: "16 MiB",
    },
    Case {
        row: "Folders searched",
        input: |folder| {
            folder.write("d/".repeat(33) + "m.yaml", "");
            "check .".into()
        },
        expected: "32 folders deep",
    },
    Case {
        row: "Nesting of YAML",
        input: |f| manifest(f, "[".repeat(1_000_000)),
        expected: "200 levels",
    },
    Case {
        row: "Nesting of YAML",
        input: |f| manifest(f, "- ".repeat(201) + "x"),
        expected: "200 levels",
    },
    Case {
        row: "Nesting of YAML",
        input: |f| {
            manifest(f, format!("- &a {0}{1}\n- {0}*a{1}", "[".repeat(100), "]".repeat(100)))
        },
        expected: "200 levels",
    },
    Case {
        row: "Keys and values",
        input: |f| manifest(f, format!("[{}]", "{a,a,a,a,a,a,a,a},".repeat(1_200_000))),
        expected: "20000000 keys and values",
    },
    Case {
        row: "What aliases expand to",
        input: |f| {
            manifest(
                f,
                "- &0 x\n".to_owned() + &concat_n(60, |n| format!("- &{} [*{n}, *{n}]\n", n + 1)),
            )
        },
        expected: "99 times",
    },
    Case {
        row: "What aliases expand to",
        input: |f| manifest(f, (large_aliases() + "---\n").repeat(2)),
        expected: "32 MiB",
    },
    Case {
        row: "What aliases expand to",
        input: |f| chart_with(f, "values.yaml", (large_aliases() + "---\n").repeat(2)),
        expected: "32 MiB",
    },
    Case {
        row: "What aliases expand to",
        input: |f| chart_with(f, "templates/a.yaml", (large_aliases() + "---\n").repeat(2)),
        expected: "32 MiB",
    },
    Case {
        row: "What anchors within anchors",
        input: |f| {
            manifest(
                f,
                concat_n(199, |n| format!("&{n} [")) + &"1,".repeat(300_000) + &"]".repeat(199),
            )
        },
        expected: "32 MiB",
    },
    Case {
        row: "A key without `?`",
        input: |f| manifest(f, "k".repeat(1025) + ": 1"),
        expected: "1024 characters",
    },
    Case {
        row: "Documents of one file",
        input: |folder| {
            folder.write("m.yaml", "---\n[\n".repeat(100_000));
            "check m.yaml".into()
        },
        expected: "the rest of this file was not read",
    },
];

#[test]
fn files_and_yaml_that_exceed_a_limit_are_rejected() {
    assert_section("Files and YAML", CASES, &[]);
}
