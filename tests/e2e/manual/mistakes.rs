//! The mistakes that a new user makes while following the manual.

use towline_testkit::{Folder, repository};

use super::{assert_contains, assert_not_contains, fixtures};
use crate::towline_in;

/// Has the chart `web` and `tunnel.yaml`.
fn workspace() -> Folder {
    let folder = Folder::new();
    for name in ["Chart.yaml", "values.yaml", "templates/deployment.yaml"] {
        let example = repository().join("examples/kustomize/helm-chart/web").join(name);
        folder.write(format!("web/{name}"), std::fs::read(example).unwrap());
    }
    folder.write("tunnel.yaml", fixtures::tunnel());
    folder
}

#[test]
fn the_wrong_kind_of_argument_gets_the_right_one_as_its_fix() {
    let folder = workspace();
    for (args, status, expected) in [
        ("template web/Chart.yaml", 1, "pass the folder that contains Chart.yaml"),
        ("lint web/values.yaml", 1, "a values file with -f"),
        ("template tunnel.yaml", 1, "for a Tunnel, use `towline build`"),
        ("package tunnel.yaml", 1, "for a Tunnel, use `towline build`"),
        ("template registry.example.com/charts/web", 1, "oci://registry.example.com/charts/web"),
        ("images registry.example.com/charts/web", 1, "oci://registry.example.com/charts/web"),
        ("lint oci://registry.example.com/charts/web", 1, "download it with `towline pull`"),
        ("serve tunnel.yaml", 1, "for a Tunnel, use `towline build`"),
        ("template ../missing/charts/web", 1, "check the path"),
        ("build web", 1, "web is a chart, not a Tunnel"),
        ("render web", 1, "use `towline template`"),
        ("check tunnel.yaml", 0, "`towline build` checks it"),
        ("diff web --set replicas=2", 0, "use --new-values or --new-set"),
        ("bundle web -o web", 1, "it is a folder"),
        ("bundle web -o out/", 1, "it is a folder"),
        ("bundle tunnel.yaml -o tunnel.yaml", 1, "it is also an input"),
    ] {
        let run = towline_in(&folder, args).run().exits(status);
        let output = run.stdout + &run.stderr;
        assert_contains(&output, expected);
        assert_not_contains(&output, "not valid YAML");
    }
    let changed = towline_in(&folder, "diff web --set tag=1 --new-set replicas=2").run().exits(0);
    assert_not_contains(&changed.stderr, "warning");
}

#[test]
fn build_says_what_its_next_steps_assume_and_its_output_can_be_checked() {
    let folder = workspace();
    let steps = towline_in(&folder, "build tunnel.yaml").run().exits(0).stderr;
    assert_contains(&steps, "# your API server's manifest");
    assert_contains(&steps, "reach the server at tunnel.example.com:8132");
    assert_contains(&towline_in(&folder, "check dist").ok(), "missing from the input; add");
}
