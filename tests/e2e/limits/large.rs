//! Large input within the limits, shaped so that a quadratic algorithm would exceed the CPU time limit.

use towline_testkit::{Folder, Tool};

use super::{capped, chart_with, concat_n};
use crate::filters::HOSTED;

fn rendered(name: &str, text: &str, template: &str) -> String {
    let folder = Folder::new();
    folder.write("templates/a.yaml", template);
    capped(&folder, &chart_with(&folder, name, text)).ok()
}

#[test]
fn a_values_file_of_many_documents_is_merged() {
    let values = concat_n(100_000, |n| format!("---\nm: {{k{n}: 1}}\n"));
    assert!(rendered("values.yaml", &values, "n: {{ len .Values.m }}").contains("n: 100000"));
}

#[test]
fn many_flags_and_files_are_applied_to_large_values_and_traced() {
    let folder = Folder::new();
    folder.write("large.yaml", concat_n(30_000, |n| format!("k{n}: 1\n")));
    folder.write("small.yaml", "k7: 2\n");
    chart_with(&folder, "values.yaml", "");
    let flags = " -f small.yaml --set k8=3".repeat(100);

    let values = capped(&folder, &format!("explain . -f large.yaml {flags}")).ok();

    let expected = ["k7: 2  # small.yaml:1", "k8: 3  # --set", "k29999: 1  # large.yaml:30000"];
    crate::assert_contains(&values, &expected);
}

#[test]
fn many_keys_that_sort_by_their_digits_are_written() {
    let template = "# {{ splitn `` -1 (repeat 200000 `a`) | toYaml | trunc -10 }}";
    assert!(rendered("values.yaml", "", template).contains("# _199999: a"));
}

#[test]
fn many_repeated_annotations_are_read() {
    let annotations =
        ["[]", "a"].map(|value| concat_n(100_000, |n| format!("k{n}: {value},"))).concat();
    let template = format!("metadata: {{annotations: {{{annotations}}}}}");
    assert!(rendered("values.yaml", "", &template).contains("k99999: a"));
}

#[test]
fn a_format_with_many_unclosed_indexes_is_printed() {
    let template = "n: {{ printf (repeat 300000 `%[d`) | len }}";
    assert!(rendered("values.yaml", "", template).contains("n: 3900000"));
}

#[test]
fn one_line_of_many_json_objects_is_edited() {
    let folder = Folder::new();
    let padding = "x".repeat(2000);
    let spec = r#""spec":{"containers":[{"name":"a","image":"a:1"}]}"#;
    folder.write("m.json", concat_n(4000, |n| format!(r#"{{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"p{n}","uid":"{padding}"}},{spec}}}"#)));
    let edited = capped(&folder, "relocate oci://mirror.example.com/m m.json").ok();
    assert_eq!(edited.matches("mirror.example.com").count(), 4000);
}

#[test]
fn an_error_about_a_long_name_or_line_is_fast_and_short() {
    let (long, similar) = ("a".repeat(1_000_000), "b".repeat(1_000_000));
    for source in [
        format!("{{{{ define `{similar}` }}}}{{{{ end }}}}{{{{ include `{long}` . }}}}"),
        format!("{long}{{{{ nil }}}}{long}"),
        format!("a: [{long} }} {long}"),
        format!("{{{{ fail `{long}` }}}}"),
    ] {
        let folder = Folder::new();
        let message = capped(&folder, &chart_with(&folder, "templates/a.yaml", source)).fails();
        assert!(message.len() < 20_000 && message.contains("a.yaml:1:"), "{message:.2000}");
    }
}

/// Writes workloads as a stream or as the items of a List, and an API server. Returns the size of the file.
fn write_workloads(folder: &Folder, count: usize, as_list: bool) -> u64 {
    let workload = |n| {
        format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: app-{n}\n  namespace: default\n  labels:\n    \
             team: web\nspec:\n  replicas: 1\n  selector:\n    matchLabels:\n      app: app-{n}\n  template:\n    \
             metadata:\n      labels:\n        app: app-{n}\n    spec:\n      containers:\n      - name: app\n        \
             image: registry.example.com/app:1.0"
        )
    };
    let text = match as_list {
        true => {
            "apiVersion: v1\nkind: List\nitems:\n".to_owned()
                + &concat_n(count, |n| format!("- {}\n", workload(n).replace('\n', "\n  ")))
        }
        false => concat_n(count, |n| format!("---\n{}\n", workload(n))),
    };
    folder.write("all.yaml", format!("{text}---\n{HOSTED}")).metadata().unwrap().len()
}

/// Holding the value of every object would take over 25 times the file's size.
#[test]
#[ignore = "needs time"]
fn a_filter_needs_at_most_25_times_the_size_of_its_file() {
    for as_list in [false, true] {
        for filter in [
            "pause --name app-0",
            "relocate oci://mirror.example.com/m",
            "inject --set kubernetesVersion=1.34,endpoint.host=a.example",
        ] {
            let peak_bytes = |count: usize| {
                let folder = Folder::new();
                let size = write_workloads(&folder, count, as_list);
                let time =
                    Tool::TIME.cmd().words("-f %M -o peak").arg(env!("CARGO_BIN_EXE_towline"));
                time.words(filter).words("all.yaml -i").dir(&folder).ok();
                (size, folder.read("peak").trim().parse::<u64>().unwrap() << 10)
            };
            let ((_, idle), (size, peak)) = (peak_bytes(1), peak_bytes(2000));
            let times = (peak - idle) / size;
            assert!(times < 25, "{filter}: {times} times, as_list: {as_list}");
        }
    }
}
