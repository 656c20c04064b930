use towline_diagnostic::Source;

use super::*;

const PAUSE: &str = "{kind: Placement, spec: {action: pause, name: web, inNamespace: roma}}";
const EXCLUDE: &str =
    "{kind: Placement, spec: {action: exclude, selector: app=web, label: pool=gpu}}";
const RELOCATE: &str = "{kind: Relocation, spec: {prefix: 'oci://mirror.example.com/all'}}";
const TUNNEL: &str = "{apiVersion: towline.dev/v1, kind: Tunnel, metadata: {name: roma}, \
    spec: {kubernetesVersion: auto, endpoint: {host: 192.0.2.1}, server: {namespace: roma}}}";

fn read(configs: &[&str]) -> Result<Mutations, Invalid> {
    Mutations::read(&[Source::new("configs.yaml", configs.join("\n---\n"))])
}

fn workload(kind: &str) -> Value {
    let labels = json!({"app": "web"});
    let pod = json!({"securityContext": {}, "containers": [{"name": "main", "image": "nginx:1"}]});
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": "web", "namespace": "roma", "managedFields": [{"manager": "owner"}]},
        "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    })
}

fn api_server(kind: &str) -> Value {
    let mut object = workload(kind);
    object["spec"]["template"]["spec"]["containers"][0] = json!({
        "name": "main",
        "image": "registry.k8s.io/kube-apiserver:v1.34.1",
        "command": ["kube-apiserver", "--kubelet-preferred-address-types=InternalIP"],
    });
    object
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let add = json!([{"op": "add", "path": pointer, "value": value}]);
    json_patch::patch(&mut object, &serde_json::from_value::<json_patch::Patch>(add).unwrap())
        .unwrap();
    object
}

/// Returns the admitted object and the warnings. The request is an update of `roma/web`, unless it says otherwise.
fn send(configs: &[&str], fields: Value) -> (Value, String) {
    let mut request =
        json!({"uid": "7", "operation": "UPDATE", "namespace": "roma", "name": "web"});
    json_patch::merge(&mut request, &fields);
    let mut object = fields["object"].clone();
    request["object"] = object.clone();
    let body =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let review = answer(&read(configs).unwrap(), body.to_string().as_bytes()).unwrap().review;
    let response = &review["response"];
    assert_eq!([&response["uid"], &response["allowed"]], [&json!("7"), &json!(true)]);
    if let Some(patch) = response["patch"].as_str() {
        let patch: json_patch::Patch =
            serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap();
        assert!(!patch.is_empty());
        json_patch::patch(&mut object, &patch).unwrap();
    }
    (object, response.get("warnings").map(Value::to_string).unwrap_or_default())
}

fn admit(configs: &[&str], object: &Value) -> (Value, String) {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("roma");
    send(configs, json!({"operation": "CREATE", "namespace": namespace, "object": object}))
}

#[track_caller]
fn assert_ignored(configs: &[&str], object: &Value) {
    assert_eq!(admit(configs, object), (object.clone(), String::new()));
}

#[test]
fn configs_in_any_order_give_one_result_that_a_second_pass_keeps() {
    let mut configs = [RELOCATE, TUNNEL, EXCLUDE, PAUSE];
    let (expected, warnings) = admit(&configs, &api_server("Deployment"));
    let pod = &expected["spec"]["template"]["spec"];
    assert_eq!(expected["spec"]["replicas"], 0, "{warnings}");
    assert!(pod["affinity"].to_string().contains("gpu"));
    assert!(pod["containers"][1]["image"].as_str().unwrap().starts_with("mirror.example.com/all/"));
    assert_eq!(expected["metadata"]["managedFields"], json!([{"manager": "owner"}]));
    assert!(!expected.to_string().contains("spelling"));
    for _ in 0..configs.len() {
        configs.rotate_left(1);
        assert_eq!(admit(&configs, &api_server("Deployment")).0, expected);
        assert_ignored(&configs, &expected);
    }
}

#[test]
fn resume_and_undo_restore_the_object_and_then_stay_quiet() {
    let undo = [PAUSE.replace("pause", "resume"), EXCLUDE.replace("label:", "undo: true, label:")];
    let undo = undo.each_ref().map(String::as_str);
    for original in ["DaemonSet", "StatefulSet"].map(workload) {
        let (changed, _) = admit(&[PAUSE, EXCLUDE], &original);
        assert_ne!(changed, original);
        assert_eq!(admit(&undo, &changed).0, original);
        assert_ignored(&undo, &original);
    }
}

#[test]
fn objects_that_no_config_selects_are_ignored() {
    assert_ignored(&[PAUSE], &with(workload("DaemonSet"), "/metadata/name", json!("other")));
    assert_ignored(
        &[PAUSE, TUNNEL],
        &with(api_server("Deployment"), "/metadata/namespace", json!("other")),
    );
    assert_ignored(
        &[EXCLUDE],
        &with(workload("DaemonSet"), "/spec/template/metadata/labels/app", json!("db")),
    );
    assert_ignored(&[TUNNEL], &workload("Deployment"));
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}});
    assert_ignored(&[PAUSE, EXCLUDE, RELOCATE, TUNNEL], &service);
    for fields in [
        json!({"operation": "DELETE", "object": null}),
        json!({"subResource": "status", "object": workload("DaemonSet")}),
    ] {
        assert_eq!(send(&[PAUSE], fields.clone()), (fields["object"].clone(), String::new()));
    }
}

#[test]
fn a_target_selects_one_api_server() {
    let object = api_server("Deployment");
    for (target, namespace, is_selected) in [
        ("web", "", true),
        ("roma/web:main", "", true),
        ("deploy/web", "namespace: roma", true),
        ("main", "namespace: roma", true),
        ("other", "namespace: roma", false),
        ("other/web", "", false),
        ("web", "namespace: other", false),
    ] {
        let metadata = format!("{{name: roma, annotations: {{towline.dev/target: '{target}'}}}}");
        let tunnel =
            TUNNEL.replace("namespace: roma", namespace).replace("{name: roma}", &metadata);
        let (admitted, warnings) = admit(&[&tunnel], &object);
        assert_eq!((admitted != object, &*warnings), (is_selected, ""), "{target}, {namespace}");
    }
}

#[test]
fn the_namespace_of_the_request_counts_if_the_object_has_none() {
    let object = with(workload("DaemonSet"), "/metadata", json!({"name": "web"}));
    assert_eq!(send(&[PAUSE], json!({"namespace": "other", "object": object})).0, object);
    let (paused, _) = send(&[PAUSE], json!({"object": object}));
    assert!(paused != object && paused["metadata"].get("namespace").is_none());
}

#[test]
fn a_replica_set_is_left_to_its_deployment() {
    let owners = json!([{"kind": "Deployment", "name": "web"}]);
    assert_ignored(
        &[TUNNEL, RELOCATE],
        &with(api_server("ReplicaSet"), "/metadata/ownerReferences", owners),
    );
}

#[test]
fn an_immutable_object_keeps_the_images_that_it_was_created_with() {
    let job = with(
        with(workload("Job"), "/apiVersion", json!("batch/v1")),
        "/metadata/labels",
        json!({}),
    );
    let (moved, _) = admit(&[RELOCATE], &job);
    assert_ne!(moved, job);
    for stored in [&job, &moved] {
        assert_eq!(send(&[RELOCATE], json!({"object": job, "oldObject": stored})).0, *stored);
    }
}

#[test]
fn a_workload_that_is_paused_by_name_cannot_be_scaled_up() {
    let by_selector = PAUSE.replace("name: web", "selector: '!other'");
    for (config, name, replicas) in [(PAUSE, "web", 0), (PAUSE, "db", 5), (&by_selector, "web", 5)]
    {
        let scale = json!({"kind": "Scale", "metadata": {"name": name}, "spec": {"replicas": 5}});
        let resource = json!({"group": "apps", "resource": "deployments"});
        let fields =
            json!({"resource": resource, "subResource": "scale", "name": name, "object": scale});
        assert_eq!(send(&[config], fields).0["spec"]["replicas"], replicas);
    }
}

#[test]
fn unusual_text_and_numbers_are_not_changed() {
    let text = "yes: \u{0}\u{7f}\u{85}\u{a0}\u{2028}\u{feff}\u{ffff}é😀\n\t\"\\ {{ x }} #";
    let odd = json!({text: text, "<<": {"a": 1}, "numbers": [1e21, 0.1, 1.0, u64::MAX, i64::MIN, null, "~"]});
    let (paused, warnings) =
        admit(&[PAUSE, RELOCATE], &with(workload("Deployment"), "/odd", odd.clone()));
    assert_eq!((&paused["odd"], &paused["spec"]["replicas"], &*warnings), (&odd, &json!(0), ""));
}

#[test]
fn an_object_that_cannot_be_handled_is_admitted_unchanged_with_a_warning() {
    let (container, second) =
        ("/spec/template/spec/containers/0", TUNNEL.replace("name: roma}", "name: two}"));
    let flag = json!("--egress-selector-config-file=/etc/egress.yaml");
    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    for (other, pointer, value, cause) in [
        (PAUSE, "/spec/replicas", json!("two"), "not an integer"),
        (PAUSE, "/deep", deep, "recursion limit"),
        (PAUSE, "/wide", json!(vec![0; 200_000]), "more than 200000 values"),
        (PAUSE, "/metadata", json!(7), "no metadata"),
        (PAUSE, &format!("{container}/ports"), json!([{"containerPort": 8132}]), "already in use"),
        (PAUSE, &format!("{container}/command/-"), flag, "egress"),
        (&second, "/status", json!({}), "roma and two both select it"),
    ] {
        let object = with(api_server("Deployment"), pointer, value);
        let (admitted, warnings) = admit(&[EXCLUDE, TUNNEL, other], &object);
        assert!(
            warnings.contains("admitted unchanged") && warnings.contains(cause),
            "{cause}: {warnings}"
        );
        assert_eq!(admitted, object);
    }
}

#[test]
fn a_body_that_is_not_a_review_is_an_error() {
    for body in ["", "[]", "{}", r#"{"apiVersion": "admission.k8s.io/v1", "request": {}}"#] {
        assert!(answer(&Mutations::default(), body.as_bytes()).is_err(), "{body}");
    }
}

#[test]
fn an_invalid_config_is_reported_at_its_place() {
    let output = "{name: roma, annotations: {towline.dev/output: agent}}";
    for (config, cause) in [
        (PAUSE.replace("name: web,", ""), "every workload"),
        (PAUSE.replace("name: web", "selector: ''"), "`spec.selector` is not valid"),
        (PAUSE.replace("name:", "nmae:"), "did you mean `name`?"),
        (PAUSE.replace("pause", "pause, policy: true"), "needs no policy"),
        (PAUSE.replace("pause", "convert, to: deployment"), "cannot change the kind"),
        (RELOCATE.replace("mirror.", "no such "), "no such"),
        (format!("{RELOCATE}\n---\n{RELOCATE}"), "only one Relocation"),
        (TUNNEL.replace("namespace: roma", ""), "which API server"),
        (TUNNEL.replace("namespace: roma", "placement: StaticPod"), "static pod"),
        (TUNNEL.replace("host:", "hots:"), "hots"),
        (TUNNEL.replace("{name: roma}", output), "cannot be `agent`"),
        ("{kind: Check}".to_owned(), "cannot apply a Check"),
        ("{kind: Placment}".to_owned(), "did you mean Placement?"),
        ("# nothing".to_owned(), "contains no config"),
    ] {
        let report = read(&[&config]).unwrap_err().to_string();
        assert!(report.contains(cause) && report.contains("configs.yaml"), "{config}: {report}");
    }
    assert_eq!(read(&[&format!("{{kind: List, items: [{PAUSE}, {TUNNEL}]}}")]).unwrap().count(), 2);
}

#[test]
fn a_kamaji_control_plane_is_edited_instead_of_its_deployment() {
    let tenant = json!({
        "apiVersion": "kamaji.clastix.io/v1alpha1",
        "kind": "TenantControlPlane",
        "metadata": {"name": "web", "namespace": "roma"},
        "spec": {"kubernetes": {"version": "v1.34.1"}, "networkProfile": {"address": "192.0.2.1"}},
    });
    let (injected, warnings) = admit(&[TUNNEL], &tenant);
    assert_eq!(injected["spec"]["addons"]["konnectivity"]["server"]["port"], 8132, "{warnings}");
    assert_ignored(&[TUNNEL], &injected);

    let convert =
        "{kind: Placement, spec: {action: convert, to: deployment, name: tenantcontrolplane/web}}";
    let (converted, _) = admit(&[convert], &injected);
    assert_eq!(converted["spec"]["addons"]["konnectivity"]["agent"]["mode"], "Deployment");
    assert_ignored(&[convert], &converted);

    let labels = json!({"kamaji.clastix.io/name": "web"});
    assert_ignored(&[TUNNEL, convert], &with(api_server("Deployment"), "/metadata/labels", labels));
}
