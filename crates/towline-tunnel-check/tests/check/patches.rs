//! Patches, and the workloads that they change.

use crate::{HOSTED, check_files, check_text, edited, problems, without};

/// The control plane of `HOSTED` before it has a tunnel, and the patch that adds the server.
fn base_and_patch() -> (String, String) {
    let workload = HOSTED.split("---\n").next().unwrap();
    let (base, server) = workload.split_once("        - name: gate\n").unwrap();
    let patch = format!(
        "spec:\n  template:\n    metadata:\n      labels: {{role: control-plane}}\n    spec:\n      containers:\n        - name: gate\n{server}"
    );
    (edited(base, "-egress ; -/run/tunnel"), patch)
}

#[test]
fn a_bare_patch_is_a_sidecar_whose_other_volumes_are_not_known() {
    let (_, patch) = base_and_patch();
    let check = |edits| {
        check_files(&[
            ("patch.yaml", &edited(&patch, edits)),
            ("rest.yaml", &without(HOSTED, &["kind: Deployment"])),
        ])
    };
    for edits in ["", "-emptyDir ; -secretName: gate-tls"] {
        let report = check(edits);
        assert!(problems(&report).is_empty(), "{}", report.to_text());
        assert_eq!(report.tunnels[0].server.as_ref().unwrap().placement, "Sidecar");
    }
    assert_eq!(problems(&check("=grpc => =http-connect")), ["error protocol-mismatch"]);
}

#[test]
fn a_patch_with_only_init_containers_is_checked() {
    let (_, patch) = base_and_patch();
    let patch = patch.replace(
        "containers:\n        - name: gate\n",
        "initContainers:\n        - name: gate\n          restartPolicy: Always\n",
    );
    let rest = without(HOSTED, &["kind: Deployment"]);
    let check =
        |edits| check_files(&[("patch.yaml", &edited(&patch, edits)), ("rest.yaml", &rest)]);
    assert_eq!(check("").tunnels[0].server.as_ref().unwrap().placement, "Sidecar");
    assert_eq!(problems(&check("=grpc => =http-connect")), ["error protocol-mismatch"]);
}

#[test]
fn an_api_server_is_not_blamed_for_what_its_patch_may_add() {
    let (base, patch) = base_and_patch();
    let patch = format!("kind: Deployment\nmetadata: {{name: control-plane}}\n{patch}");
    let rest = without(HOSTED, &["kind: Deployment"]);
    let report = check_files(&[
        ("base/api.yaml", &base),
        ("own/patch.yaml", &patch),
        ("own/rest.yaml", &rest),
    ]);
    assert!(problems(&report).is_empty(), "{}", report.to_text());
    assert!(report.to_text().contains("what patches change in Deployment tenant/control-plane"));
}

#[test]
fn a_flag_that_a_kustomization_may_add_is_not_reported_as_missing() {
    let text = edited(HOSTED, "---ca-cert");
    let kustomization = "patches: [{target: {kind: DaemonSet, name: runner}, path: flags.json}]";
    assert_eq!(problems(&check_text(&text)), ["error certificate-flag-missing"]);
    let report = check_files(&[("all.yaml", &text), ("kustomization.yaml", kustomization)]);
    assert!(problems(&report).is_empty(), "{}", report.to_text());
}

#[test]
fn a_patch_that_only_changes_the_image_is_not_a_second_server() {
    let patch = "kind: Deployment\nmetadata: {name: a}\nspec: {template: {spec: {containers: \
        [{name: gate, image: 'registry.k8s.io/kas-network-proxy/proxy-server:v0.35.0'}]}}}";
    let report = check_files(&[("all.yaml", HOSTED), ("newer.yaml", patch)]);
    assert_eq!((report.to_text().as_str(), report.tunnels.len()), ("", 1));
}
