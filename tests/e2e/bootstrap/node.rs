//! The changes that `bootstrap` makes on the node, whether or not the API server is reachable.

use std::fs;

use serde_json::{Value, json};
use towline_testkit::{Cmd, Daemon, Folder, Tool};

use super::{API_SERVER_FILE, EGRESS_FILE, Node, SERVER_FILE};
use crate::towline;

#[test]
fn a_disabled_or_single_node_tunnel_does_nothing_and_says_why() {
    let node = Node::new();
    for (setting, reason) in
        [("enabled=false", "enabled is false"), ("singleNode=true", "singleNode is true")]
    {
        for step in ["up", "down"] {
            assert!(
                node.offline(&format!("{step} bootstrap.yaml --set bootstrap.{setting}"))
                    .ok()
                    .contains(reason)
            );
        }
    }
    assert!(node.offline("up kubeadm.yaml").fails().contains("no `bootstrap` section"));
    node.assert_untouched();
}

#[test]
fn an_invalid_node_ip_is_rejected_before_anything_changes() {
    let node = Node::new();
    for address in
        ["", "node-1", "192.0.2.300", "192.0.2.1/24", "0.0.0.0", "::", "224.0.0.1", "fe80::1"]
    {
        assert!(
            node.offline("up bootstrap.yaml")
                .args(["--node-ip", address])
                .fails()
                .contains("--node-ip"),
            "{address}"
        );
    }
    node.assert_untouched();
}

#[test]
fn without_an_api_server_both_steps_fail_but_the_node_is_set_up_and_restored() {
    let node = Node::new();
    let up = node.offline("up bootstrap.yaml --node-ip 2001:db8::7 --format json").run().exits(1);
    let rule = json!({"action": "open", "protocol": "TCP", "port": 8091, "from": "nodes", "to": "2001:db8::7"});
    assert_eq!(serde_json::from_str::<Value>(&up.stdout).unwrap(), rule);
    assert!(
        node.root
            .read(API_SERVER_FILE)
            .contains(&format!("--egress-selector-config-file=/{EGRESS_FILE}"))
    );
    assert!(node.root.read(SERVER_FILE).contains("requests:"));

    let down = node.offline("down").run().exits(1);
    assert_eq!(down.stdout, "Close TCP port 8091 from the cluster's nodes to 2001:db8::7.\n");
    assert!(
        down.stderr.contains("remaining: DaemonSet openshift-bootstrap-konnectivity/"),
        "{}",
        down.stderr
    );
    node.assert_untouched();
}

#[test]
fn a_second_up_changes_nothing_and_a_new_address_restarts_the_server() {
    let node = Node::new();
    node.offline("up bootstrap.yaml").fails();
    let (first, first_server) = (node.root.snapshot(), node.root.read(SERVER_FILE));
    assert!(!node.offline("up bootstrap.yaml").fails().contains("Wrote"));
    assert!(node.root.snapshot() == first);

    node.offline("up bootstrap.yaml --node-ip 192.0.2.11").fails();
    assert_ne!(node.root.read(SERVER_FILE), first_server);
    node.offline("down bootstrap.yaml --set bootstrap.enabled=false").fails();
    node.assert_untouched();
}

#[test]
fn up_can_be_undone_or_rerun_after_being_killed_at_any_file() {
    let complete = Node::new();
    let file_count = complete.offline("up bootstrap.yaml").fails().matches("Wrote").count();
    assert!(file_count > 10);
    for written in 0..file_count {
        let node = Node::new();
        let mut up = Daemon::start(node.offline("up bootstrap.yaml"));
        let should_kill =
            |log: String| log.matches("Wrote").count() >= written || log.contains("error");
        while !should_kill(up.log()) {
            std::thread::yield_now();
        }
        up.kill();
        let is_injected = node.root.read(API_SERVER_FILE).contains("egress");
        assert!(!is_injected || node.root.join(EGRESS_FILE).exists());
        if written % 3 == 0 {
            node.offline("up bootstrap.yaml").fails();
            assert!(complete.root.snapshot().keys().all(|path| node.root.join(path).exists()));
        }
        node.offline("down bootstrap.yaml").fails();
        node.assert_untouched();
    }
}

#[test]
fn a_file_that_up_did_not_create_is_not_replaced_or_removed() {
    let node = Node::new();
    let theirs = node.root.write(SERVER_FILE, "# someone else's\n");
    assert!(node.offline("up bootstrap.yaml").fails().contains("was not created by"));
    node.offline("down bootstrap.yaml").fails();
    assert_eq!(node.root.read(SERVER_FILE), "# someone else's\n");
    fs::remove_file(theirs).unwrap();

    node.offline("up bootstrap.yaml").fails();
    let notes = node.root.write("etc/kubernetes/konnectivity/notes.txt", "");
    assert!(
        node.offline("down")
            .fails()
            .contains(&format!("remaining: {}", notes.parent().unwrap().display()))
    );
    fs::remove_file(notes).unwrap();
    node.offline("down").fails();
    node.assert_untouched();
}

#[test]
fn down_keeps_the_api_servers_files_if_its_manifest_cannot_be_restored() {
    let node = Node::new();
    node.offline("up bootstrap.yaml").fails();
    let injected = node.root.read(API_SERVER_FILE);
    node.root.write(API_SERVER_FILE, format!("{injected}\t: ["));

    assert!(node.offline("down").fails().contains("remaining: the tunnel in"));
    assert!(node.root.join(EGRESS_FILE).exists() && node.root.join(SERVER_FILE).exists());

    node.root.write(API_SERVER_FILE, injected);
    node.offline("down").fails();
    node.assert_untouched();
}

#[test]
#[ignore = "needs ip, namespaces"]
fn the_host_defaults_to_the_address_of_the_default_route() {
    let up_after = |routes: &str, family: &str| {
        let node = Node::new();
        let tunnel = format!(
            "up --set kubernetesVersion=auto,agentAuth=MutualTLS,bootstrap.ipFamily={family}"
        );
        let up = node.offline(&tunnel).into_command();
        let links = "link add one type veth peer name two\nlink set one up\nlink set two up\n\
                     addr add 198.51.100.7/24 dev two\naddr add 10.1.0.5/24 dev one\naddr add fd00:1::5/64 dev one nodad\n";
        let isolated = Cmd::new("unshare")
            .words("--net --map-root-user sh -c")
            .arg(r#""$0" -batch - && exec "$@""#);
        isolated
            .arg(Tool::IP.path())
            .arg(up.get_program())
            .args(up.get_args())
            .stdin(format!("{links}{routes}"))
            .run()
    };
    assert!(
        up_after("route add default via 10.1.0.1\n", "IPv4").stdout.ends_with(" to 10.1.0.5.\n")
    );
    assert!(
        up_after("route add default via fd00:1::1\n", "IPv6").stdout.ends_with(" to fd00:1::5.\n")
    );
    assert!(
        up_after("route add default via fd00:1::1\n", "IPv4")
            .stderr
            .contains("no IPv4 default route")
    );
}

#[test]
fn a_bootstrap_tunnel_takes_its_own_ca_alerts_and_extra_volumes_but_not_cert_manager() {
    let node = Node::new();
    let set = "--set agentAuth=Token,certificates.serverCA=Tunnel,monitoring.enabled=true \
               --set server.extraVolumes[0].name=logs,server.extraVolumes[0].hostPath.path=/var/log";
    let up = |more: &str| {
        let up = towline().words("bootstrap up").arg(crate::tunnel::example("bootstrap"));
        let up =
            up.words(set).words(more).arg("--root").arg(node.root.path()).arg("--manifests-dir");
        let up = up.arg(node.root.join("manifests")).arg("--ca-cert").arg(node.authority.cert());
        up.arg("--ca-key").arg(node.authority.key())
    };
    assert!(up("--set certificates.issuer=CertManager").fails().contains("of a static pod"));
    node.assert_untouched();

    up("").ok();
    assert!(node.root.read(SERVER_FILE).contains("path: /var/log"));
    let files =
        node.root.snapshot().into_iter().filter(|(name, _)| name.starts_with("manifests/t"));
    let applied: Vec<Value> =
        files.flat_map(|(_, bytes)| crate::objects(&String::from_utf8(bytes).unwrap())).collect();
    let of_kind = |kind: &str| applied.iter().find(|object| object["kind"] == kind).unwrap();
    assert_eq!(Vec::from_iter(of_kind("Secret")["data"].as_object().unwrap().keys()), ["ca.crt"]);
    assert_eq!(
        of_kind("PrometheusRule")["metadata"]["labels"]["towline.dev/bootstrap"],
        "bootstrap"
    );
}

#[test]
fn an_unusable_kubeconfig_is_rejected_before_anything_changes() {
    let (node, folder) = (Node::new(), Folder::new());
    for (contents, cause) in [
        (b"\xff\xfea".to_vec(), "not valid UTF-16"),
        (vec![b' '; (16 << 20) + 1], "16 MiB"),
        (b"current-context: gone".to_vec(), "no context \"gone\""),
        (b"kind: Config".to_vec(), "no cluster is configured"),
    ] {
        let up = node.bootstrap("up bootstrap.yaml", &folder.write("admin.conf", contents));
        crate::assert_contains(&up.fails(), &[cause, "an administrator's kubeconfig"]);
    }
    node.assert_untouched();
}
