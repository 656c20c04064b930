use p256::pkcs8::{EncodePrivateKey, EncodePublicKey, LineEnding};
use rand::{Rng, SeedableRng};
use towline_testkit::{Authority, Daemon, Folder, free_port};

use super::Trial;
use crate::filters::{HOSTED, NODE_AGENT, STATIC_POD};
use crate::tunnel::random;

const TUNNEL: &str = "--set kubernetesVersion=1.34,endpoint.host=192.0.2.1,agentAuth=MutualTLS";

fn towline(folder: &Folder, words: &str) -> String {
    crate::towline().dir(folder).words(words).ok()
}

/// The chart `app`, with a file that does not compress.
fn write_chart(folder: &Folder, seed: u64) {
    let mut noise = vec![0; 20_000];
    rand_chacha::ChaCha8Rng::seed_from_u64(seed).fill_bytes(&mut noise);
    folder.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    folder.write("app/noise", noise);
    folder.write("app/templates/a.yaml", "kind: A\nnoise: {{ .Files.Get \"noise\" | b64enc }}\n");
    folder.write("app/templates/b.yaml", format!("kind: B\nseed: {seed}\n"));
}

/// Without what comes from a random source: the lines of PEM blocks, base64, and digests of those.
fn without_keys(bytes: &[u8]) -> Vec<u8> {
    let (text, mut is_in_block) = (String::from_utf8_lossy(bytes), false);
    let mut kept = String::new();
    for line in text.split_inclusive('\n') {
        let is_random = line.contains(" LS0tLS1") || line.contains("towline.dev/certificates");
        if line.starts_with("-----") {
            is_in_block = line.contains("BEGIN");
        } else if is_in_block || is_random {
            continue;
        }
        kept += line;
    }
    kept.into()
}

#[test]
fn build_of_a_fleet_into_a_new_folder() {
    let start = Folder::new();
    start.write("fleet.yaml", random::file(0..3));
    Trial::of(&start, "build fleet.yaml").run();
}

#[test]
fn build_over_an_earlier_one_with_another_placement() {
    let start = Folder::new();
    towline(&start, &format!("build {TUNNEL}"));
    Trial::of(&start, &format!("build {TUNNEL},server.placement=StaticPod,keepalive=45s")).run();
}

#[test]
fn package_bundle_and_template_over_earlier_output() {
    for words in
        ["package app -d out", "bundle app -o out/app.tar", "template app --output-dir out"]
    {
        let start = Folder::new();
        write_chart(&start, 1);
        towline(&start, words);
        write_chart(&start, 2);
        Trial::of(&start, words).run();
    }
}

#[test]
fn pull_over_an_earlier_archive_and_unpacked() {
    let (source, address) = (Folder::new(), format!("127.0.0.1:{}", free_port()));
    write_chart(&source, 1);
    let serve = crate::towline().dir(&source).words("serve app --listen").arg(&address);
    let mut server = Daemon::start(serve);
    server.wait_for("it listens", |_| std::net::TcpStream::connect(&address).ok());

    let start = Folder::new();
    start.write("app-1.0.0.tgz", "an earlier one");
    let pull = format!("pull oci://{address}/app --version 1.0.0 --plain-http");
    Trial::of(&start, &pull).run();
    Trial { is_repeatable: false, ..Trial::of(&start, &format!("{pull} --untar")) }.run();
}

#[test]
fn sign_of_a_bundle() {
    let (start, key) = (Folder::new(), p256::SecretKey::from_slice(&[7; 32]).unwrap());
    start.write("signer.key", key.to_pkcs8_pem(LineEnding::LF).unwrap());
    start.write("signer.pub", key.public_key().to_public_key_pem(LineEnding::LF).unwrap());
    write_chart(&start, 1);
    towline(&start, "bundle app -o app.tar");
    Trial::of(&start, "sign app.tar --key signer.key")
        .run_and(|folder| drop(towline(folder, "verify app.tar --key signer.pub")));
}

#[test]
fn pki_when_it_is_new_and_when_it_renews() {
    let start = Folder::new();
    for words in [format!("pki {TUNNEL} -o pki"), format!("pki {TUNNEL} -o pki --san b.example")] {
        let authority = start.snapshot().remove("pki/ca/agents.key");
        Trial { view: without_keys, ..Trial::of(&start, &words) }.run_and(|folder| {
            let settled = folder.snapshot();
            assert!(authority.iter().all(|key| *key == settled["pki/ca/agents.key"]));
            towline(folder, &words);
            assert!(folder.snapshot() == settled, "the rerun left a pair that does not match");
        });
        towline(&start, &words);
    }
}

#[test]
fn filters_in_place() {
    let start = Folder::new();
    start.write("m/api.yaml", HOSTED);
    start.write("m/agents/probe.yaml", NODE_AGENT);
    for words in [
        &format!("inject {TUNNEL} m -i"),
        "pause m -l !absent -i",
        "resume m -l !absent -i",
        "exclude m -l !absent --label spot -i",
        "convert m --name flow-probe --to deployment -i",
        "eject m -i",
    ] {
        Trial::of(&start, words).run();
        towline(&start, words);
    }
}

/// The API server never answers, so each ends with 1 once it has done the node's part.
#[test]
fn bootstrap_up_and_down() {
    let (start, authority) = (Folder::new(), Authority::new("kubernetes"));
    let nowhere = format!("https://127.0.0.1:{}", free_port());
    let kubeconfig = authority.kubeconfig(&nowhere, "admin", "system:masters");
    let flags = format!("--root . --timeout 0 --kubeconfig {}", kubeconfig.display());
    start.write("etc/kubernetes/manifests/kube-apiserver.yaml", STATIC_POD);
    let untouched = start.snapshot();
    for step in [format!("up {TUNNEL},bootstrap.enabled=true"), "down".to_owned()] {
        let words = format!("bootstrap {step} {flags}");
        Trial { exit_status: 1, view: without_keys, ..Trial::of(&start, &words) }.run();
        crate::towline().dir(&start).words(&words).refused();
    }
    assert!(start.snapshot() == untouched);
}
