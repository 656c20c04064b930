//! The server, without a cluster.

use std::fs;
use std::net::{SocketAddr, TcpStream};

use serde_json::{Value, json};
use towline_testkit::{Authority, Cmd, Daemon, Folder, Https, Usage, wait_for};

use super::{ADD_ON, CONFIGS};
use crate::{assert_contains, objects, towline_in};

const COMMAND: &str = "webhook configs.yaml --listen 0 --tls-cert tls.crt --tls-key tls.key";
const POST: &str = "POST /mutate HTTP/1.1\r\nHost: test\r\n";

struct Webhook {
    daemon: Daemon,
    address: SocketAddr,
    authority: Authority,
    folder: Folder,
}

fn write_certificate(folder: &Folder, authority: &Authority) {
    let (cert, key) = authority.issue("webhook", Usage::Server(&["127.0.0.1"]));
    for (name, file) in [("tls.crt", cert), ("tls.key", key)] {
        // Indented, as if it was copied from a YAML file.
        folder.write(name, fs::read_to_string(file).unwrap().replace('\n', "\n    "));
    }
}

impl Webhook {
    fn start(flags: &str) -> Self {
        let (folder, authority) = (Folder::new(), Authority::new("webhook CA"));
        folder.write("configs.yaml", format!("\u{feff}{}", CONFIGS.replace('\n', "\r\n")));
        write_certificate(&folder, &authority);
        let mut daemon = Daemon::start(towline_in(&folder, COMMAND).words(flags));
        let address = daemon.wait_for("it listens", |daemon| {
            daemon.log().strip_prefix("Listening on https://")?.strip_suffix('\n')?.parse().ok()
        });
        Self { daemon, address, authority, folder }
    }

    fn connect(&self) -> Https {
        Https::connect(self.address, &self.authority.cert(), None).unwrap()
    }

    fn request(&self, line: &str, body: &str) -> (u16, String) {
        self.connect().request(line, "application/json", body).unwrap()
    }
}

fn review(object: &Value) -> String {
    let request = json!({"uid": "1", "operation": "CREATE", "object": object});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
        .to_string()
}

fn add_on() -> Value {
    objects(ADD_ON).remove(0)
}

#[track_caller]
fn assert_patched((status, body): (u16, String)) {
    assert!(status == 200 && body.contains("JSONPatch"), "{status} {body}");
}

#[test]
fn each_result_is_answered_and_counted() {
    let (webhook, mut broken) = (Webhook::start(""), add_on());
    broken["spec"]["template"]["spec"]["nodeSelector"] = json!("linux");
    assert_patched(webhook.request("POST /mutate?timeout=5s", &review(&add_on())));
    for (line, body, status, part) in [
        (
            "POST /mutate",
            &*review(&add_on()).replace("flow-agent", "other"),
            200,
            r#""allowed":true}"#,
        ),
        ("POST /mutate", &review(&broken), 200, "admitted unchanged"),
        ("POST /mutate", "{", 400, "not an AdmissionReview"),
        ("GET /mutate", "", 405, "POST"),
        ("GET /", "", 404, "/mutate"),
        ("GET /healthz", "", 200, "ok"),
        ("GET /readyz", "", 200, "ok"),
    ] {
        let response = webhook.request(line, body);
        assert!(response.0 == status && response.1.contains(part), "{line}: {response:?}");
    }
    let (_, metrics) = webhook.request("GET /metrics", "");
    for result in ["patched", "unchanged", "failed", "invalid"] {
        assert_contains(
            &metrics,
            &[&format!("towline_webhook_reviews_total{{result=\"{result}\"}} 1\n")],
        );
    }
    assert_contains(
        &metrics,
        &["le=\"+Inf\"} 4\n", "_count 4\n", "\ntowline_webhook_certificate_expiry"],
    );
    assert_contains(&webhook.daemon.log(), &["admitted unchanged", "nodeSelector"]);
}

#[test]
fn a_bad_config_certificate_or_address_fails_at_start() {
    let webhook = Webhook::start("");
    webhook.folder.write("all.yaml", "kind: Placement\nspec: {action: pause}\n");
    webhook.folder.write("large.crt", vec![b'\n'; (1 << 20) + 1]);
    fs::copy(webhook.authority.key(), webhook.folder.join("other.key")).unwrap();
    for (from, to, cause) in [
        ("configs.yaml", "configs.yaml all.yaml", "all.yaml:2"),
        ("configs.yaml", "missing.yaml", "cannot read missing.yaml"),
        ("tls.crt", "tls.key", "contains no certificate"),
        ("tls.crt", "large.crt", "limit of 1 MiB"),
        ("tls.key", "tls.crt", "no unencrypted private key"),
        ("tls.key", "other.key", "cannot use tls.crt with the key other.key"),
        ("0", &webhook.address.to_string(), "cannot listen on"),
    ] {
        assert_contains(&towline_in(&webhook.folder, &COMMAND.replace(from, to)).fails(), &[cause]);
    }
}

#[test]
fn a_new_certificate_is_served_and_a_broken_one_is_not() {
    let mut webhook = Webhook::start("");
    let (mut open, renewed) = (webhook.connect(), Authority::new("another CA"));
    // Halfway through a renewal, the key does not match the certificate.
    fs::copy(renewed.key(), webhook.folder.join("tls.key")).unwrap();
    for _ in 0..2 {
        assert_eq!(webhook.request("GET /healthz", "").0, 200);
    }
    assert_eq!(webhook.daemon.log().matches("still serving the previous certificate").count(), 1);

    write_certificate(&webhook.folder, &renewed);
    webhook.authority = renewed;
    assert_eq!(webhook.request("GET /healthz", "").0, 200);
    assert_eq!(open.request("GET /healthz", "text/plain", "").unwrap().0, 200);
}

#[test]
fn stopping_fails_readiness_and_finishes_the_review_in_progress() {
    let (webhook, body) = (Webhook::start("--shutdown-delay 2"), review(&add_on()));
    let (mut idle, mut busy) = (webhook.connect(), webhook.connect());
    busy.send(&format!("{POST}Content-Length: {}\r\n\r\n{}", body.len(), &body[..9])).unwrap();
    Cmd::new("sh").arg("-c").arg(format!("kill -TERM {}", webhook.daemon.id())).ok();

    wait_for("it is not ready", || (webhook.request("GET /readyz", "").0 == 503).then_some(()));
    assert_patched(webhook.request("POST /mutate", &body));
    assert!(idle.response().is_err() && TcpStream::connect(webhook.address).is_err());
    busy.send(&body[9..]).unwrap();
    assert_patched(busy.response().unwrap());
    assert_eq!(webhook.daemon.exit_code(), Some(0));
}

#[test]
fn the_largest_object_is_reviewed_and_a_larger_request_is_rejected() {
    let (webhook, mut large) = (Webhook::start(""), add_on());
    large["metadata"]["annotations"]["large"] = "\",".repeat(1 << 20).into();
    assert_patched(webhook.request("POST /mutate", &review(&large)));

    let mut connection = webhook.connect();
    connection.send(&format!("{POST}Large: {}", "x".repeat(64 << 10))).unwrap();
    assert_eq!(connection.response().unwrap().0, 431);

    let size = (8 << 20) + 1;
    let chunked = format!("Transfer-Encoding: chunked\r\n\r\n{size:x}\r\n{}", " ".repeat(size));
    for rest in [format!("Content-Length: {size}\r\n\r\n"), chunked] {
        let mut connection = webhook.connect();
        connection.send(&format!("{POST}{rest}")).unwrap();
        let (status, cause) = connection.response().unwrap();
        assert!(status == 413 && cause.contains("8 MiB"), "{status} {cause}");
    }
}

#[test]
fn unfinished_bodies_are_limited_in_total_and_time_out() {
    let (webhook, size) = (Webhook::start(""), 8 << 20);
    let stall = |_| {
        let mut connection = webhook.connect();
        connection
            .send(&format!("{POST}Content-Length: {size}\r\n\r\n{}", " ".repeat(size - 1)))
            .unwrap();
        connection
    };
    let stalled = [(); 4].map(stall);
    let body = review(&add_on());
    wait_for("the buffer is full", || {
        (webhook.request("POST /mutate", &body).0 == 503).then_some(())
    });
    assert!(
        stalled.map(|mut it| it.response().is_ok_and(|(status, _)| status == 408)).contains(&true)
    );
    assert_patched(webhook.request("POST /mutate", &body));
}

#[test]
fn a_new_connection_replaces_the_oldest_at_the_limit() {
    let webhook = Webhook::start("");
    let mut oldest = webhook.connect();
    let _idle: Vec<_> = (1..255).map(|_| TcpStream::connect(webhook.address).unwrap()).collect();
    let mut last = webhook.connect();
    assert_eq!(oldest.request("GET /healthz", "text/plain", "").unwrap().0, 200);

    assert_patched(webhook.request("POST /mutate", &review(&add_on())));
    assert!(oldest.request("GET /healthz", "text/plain", "").is_err());
    assert_eq!(last.request("GET /healthz", "text/plain", "").unwrap().0, 200);
}
