//! `status`, with the real proxy.

use std::fs;
use std::net::{SocketAddr, TcpListener};

use serde_json::{Value, json};
use towline_testkit::{Authority, Cmd, Usage, wait_for};

use super::control_plane::{ControlPlane, FIRST_HOST};
use super::fakes;
use super::network::{GATEWAY, Host, isolated};
use super::pod::{Pod, list, text};
use super::workers::Worker;

fn status(plane: &ControlPlane) -> Cmd {
    plane.towline("status tunnel.yaml --format json --kubeconfig").arg(&plane.kubeconfigs[0])
}

/// Asserts the first line of the report, and returns the report.
#[track_caller]
fn expect(status: Cmd, state: &str, cause: Option<&str>) -> Value {
    let run = status.run().exits(cause.is_some().into());
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((text(&report["state"]), report["cause"].as_str()), (state, cause), "{report:#}");
    report
}

/// Starts an agent with more flags.
fn start_agent(plane: &ControlPlane, worker: &Worker, flags: &[&str], is_ready: bool) -> Pod {
    let mut pod = plane.agent_pod(worker);
    pod["spec"]["containers"][0]["args"]
        .as_array_mut()
        .unwrap()
        .extend(flags.iter().map(|it| json!(it)));
    let mut agent = plane.start_on(worker, pod);
    match is_ready {
        true => agent.pass_probes("readinessProbe", &worker.host),
        false => {
            agent.wait_for("the agent fails to connect", |log| log.contains("cannot connect once"))
        }
    }
    set_status(plane, &agent.manifest, &worker.host, is_ready);
    agent
}

/// Sets a pod's status as a kubelet would.
fn set_status(plane: &ControlPlane, pod: &Value, host: &Host, is_ready: bool) {
    let name = &pod["spec"]["containers"][0]["name"];
    let container = json!({"name": name, "ready": is_ready, "state": {"running": {}}});
    let status =
        json!({"phase": "Running", "podIP": host.address, "containerStatuses": [container]});
    let patch = plane.kubectl("patch pod -n kube-system --subresource=status --type=merge");
    patch.args([text(&pod["metadata"]["name"]), "-p", &json!({"status": status}).to_string()]).ok();
}

/// Creates the mirror pods that the control plane host's kubelet would.
fn mirror_static_pods(plane: &ControlPlane) {
    for mut pod in plane.pods.iter().map(|pod| pod.manifest.clone()) {
        pod["spec"]["nodeName"] = json!("api0");
        let metadata = &mut pod["metadata"];
        metadata["name"] = json!(format!("{}-api0", text(&metadata["name"])));
        metadata["annotations"]["kubernetes.io/config.mirror"] = json!("hash");
        metadata["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": "Node", "name": "api0", "uid": "1"}]);
        plane.kubectl("create -f -").stdin(pod.to_string()).ok();
        set_status(plane, &pod, &plane.hosts[0], true);
    }
}

fn stop_agent(plane: &ControlPlane, worker: &Worker, agent: Pod) {
    plane
        .kubectl("delete pod -n kube-system --force")
        .arg(text(&agent.manifest["metadata"]["name"]))
        .ok();
    drop(agent);
    for api_server in 0..plane.kubeconfigs.len() {
        let has_no_agent = || plane.logs(api_server, worker).stderr.contains("No agent available");
        wait_for("the server has no agent", || has_no_agent().then_some(()));
    }
}

#[test]
#[ignore = "needs proxy, cluster, helm"]
fn status_tells_a_healthy_tunnel_from_a_stopped_agent_and_an_unmet_server() {
    isolated(|| {
        let plane = ControlPlane::hosted(json!({"endpoint": {"host": GATEWAY}}), 2);
        let (worker, other) =
            (plane.add_worker(1, "192.168.11.1"), plane.add_worker(2, "192.168.11.2"));
        worker.host.add_route("192.168.11.2", &other.host.address.to_string());
        plane.install_agents();
        let mut agent = start_agent(&plane, &worker, &[], true);
        plane.expect_logs(&worker, &mut agent);
        // An API server that loses the race to create the Service registers its address ten seconds later.
        wait_for("both API servers to be listed", || {
            let slices = plane.kubectl("get endpointslices -n default -o json").ok();
            [FIRST_HOST, "10.10.10.11"].iter().all(|host| slices.contains(host)).then_some(())
        });
        let report = expect(status(&plane).words("--deny warnings"), "up", None);
        assert_eq!(report["servers"], json!({"met": 2, "total": 2, "pods": []}));
        assert_eq!(
            (&report["agents"]["ready"], &report["agents"]["sampled"][0]["servers"]),
            (&json!(1), &json!(2))
        );
        let requests = json!([{"node": "node1", "error": null}, {"node": "node2", "error": null}]);
        let probe = |host| json!({"apiServer": format!("https://{host}:6443"), "direct": true, "usesTunnel": true, "requests": requests});
        assert_eq!(report["probes"], json!([probe(FIRST_HOST), probe("10.10.10.11")]));

        stop_agent(&plane, &worker, agent);
        expect(status(&plane), "down", Some("no agent is running"));

        // This port leads to the first server only.
        let first = SocketAddr::new(plane.hosts[0].address, 8132);
        fakes::load_balancer(TcpListener::bind((GATEWAY, 9000)).unwrap(), vec![first]);
        let _agent = start_agent(&plane, &worker, &["--proxy-server-port=9000"], true);
        let report =
            expect(status(&plane), "degraded", Some("no agent has met one of the servers"));
        assert_eq!(
            (&report["servers"]["met"], &report["failures"][0]["file"]),
            (&json!(1), &json!("https://10.10.10.11:6443"))
        );
    });
}

#[test]
#[ignore = "needs proxy, cluster, helm, kubeadm"]
fn status_finds_a_wrong_certificate_in_a_hosts_files_and_in_a_running_server() {
    isolated(|| {
        let spec = json!({"endpoint": {"host": FIRST_HOST}, "server": {"placement": "StaticPod"}});
        let mut plane = ControlPlane::kubeadm(spec);
        plane.install_static_server();
        plane.run_static_pods();
        let worker = plane.add_worker(1, "192.168.11.1");
        plane.install_agents();
        mirror_static_pods(&plane);
        let on_host =
            |plane: &ControlPlane| status(plane).arg("--root").arg(plane.hosts[0].root.path());
        let agent = start_agent(&plane, &worker, &[], true);
        let report = expect(on_host(&plane).words("--deny warnings"), "up", None);
        assert_eq!(report["notTested"], json!([]));
        let days: Vec<_> = list(&report["certificates"])
            .iter()
            .map(|it| it["days"].as_i64().unwrap() / 100)
            .collect();
        assert_eq!(days, [3, 3, 36, 3], "{report:#}");
        let server =
            json!({"name": "konnectivity-server-api0", "running": true, "met": true, "agents": 1});
        let elsewhere = expect(status(&plane).words("--deny warnings"), "up", None);
        assert_eq!(
            [&report["servers"]["pods"], &elsewhere["servers"]["pods"]],
            [&json!([server]); 2]
        );
        assert!(
            text(&elsewhere["notTested"][0]).starts_with("files on the nodes"),
            "{elsewhere:#}"
        );
        stop_agent(&plane, &worker, agent);

        let folder = plane.hosts[0].root.join("etc/kubernetes/konnectivity/tls");
        let authority = Authority::new("other");
        let (cert, key) = authority.issue("server", Usage::Server(&[FIRST_HOST]));
        for (from, to) in [(cert, "tls.crt"), (key, "tls.key")] {
            fs::write(folder.join(to), fs::read(from).unwrap()).unwrap();
        }
        plane.pods.clear();
        fs::remove_dir_all(folder.with_file_name("socket")).unwrap();
        plane.run_static_pods();
        let mut agent = start_agent(&plane, &worker, &[], false);
        // As if the agent ran on this host, and had failed in another way long ago.
        let now = Cmd::new("date").words("-u +%FT%T.%NZ").ok();
        let mut log =
            "2020-01-01T00:00:00.1+02:00 stderr F Error: unknown flag: --old\n".to_owned();
        agent.wait_for("its log is copied", |lines| {
            log.extend(lines.lines().map(|line| format!("{} stderr F {line}\n", now.trim())));
            true
        });
        let file = "var/log/pods/kube-system_konnectivity-agent-a_1/konnectivity-agent/0.log";
        let file = plane.hosts[0].root.write(file, log);
        let cause = "the server's certificate was not issued by a CA that the other side trusts";
        let first = &expect(on_host(&plane), "down", Some(cause))["failures"][0];
        assert_eq!((&first["id"], &first["file"]), (&json!("certificate-untrusted"), &json!(file)));
        // Away from the host, only the handshake shows it.
        expect(status(&plane), "down", Some("a certificate is from an unknown CA"));
    });
}
