//! What all filters share.

use towline_testkit::Folder;

use super::{NODE_AGENT, TUNNEL_AGENT, assert_says, filter, in_folder, objects};

#[test]
fn a_folder_is_printed_as_one_stream_and_edited_file_by_file() {
    let folder = Folder::new();
    folder.write("a.json", r#"{"kind":"ConfigMap"}{"kind":"Secret"}"#);
    folder.write("b.yaml", NODE_AGENT.trim_end());
    folder.write("c.yml", TUNNEL_AGENT);
    let before = folder.snapshot();

    assert_eq!(objects(&in_folder(&folder, "pause . --name flow-probe").ok()).len(), 4);
    assert_eq!(folder.snapshot(), before);

    assert_eq!(in_folder(&folder, "pause . b.yaml --name flow-probe --in-place").ok(), "");
    let changed: Vec<_> = folder
        .snapshot()
        .into_iter()
        .filter(|(name, bytes)| before.get(name) != Some(bytes))
        .collect();
    assert_eq!(changed.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["b.yaml"]);
    in_folder(&folder, "resume . -i").ok();
    assert_eq!(folder.snapshot(), before);
}

#[test]
fn one_file_that_does_not_parse_leaves_all_as_they_were() {
    let folder = Folder::new();
    folder.write("a.yaml", NODE_AGENT);
    folder.write("b.yaml", "kind: Service\nspec: [\n");
    let before = folder.snapshot();
    assert_says(&in_folder(&folder, "pause . -i").refused(), &["not valid YAML", "b.yaml"]);
    assert_eq!(folder.snapshot(), before);
}

#[test]
fn standard_input_cannot_be_edited_in_place() {
    assert_says(&filter("pause -i", NODE_AGENT).refused(), &["standard input"]);
}
