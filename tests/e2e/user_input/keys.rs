//! Certificates and keys.

use std::fs;

use towline_testkit::{Authority, ChartRepository, Folder, RegistryOptions};

use super::{ENCODINGS, FILE, Format, run_on};

const PASTED: [Format; 4] = [
    ("after a Latin-1 comment", |text| [b"# Z\xfcrich\n", text.as_bytes()].concat()),
    ("on one line", |text| text.replace('\n', " ").into()),
    ("with text around it", |text| format!("Bag Attributes\n  name: Zürich\n{text}\n$ ").into()),
    ("indented, from a YAML file", |text| format!("    {}", text.replace('\n', "\n    ")).into()),
];

#[test]
fn a_ca_produces_the_same_kubeconfig_however_it_is_saved() {
    let (folder, authority) = (Folder::new(), Authority::new("kubernetes"));
    let both = [authority.cert(), authority.key()].map(|file| fs::read_to_string(file).unwrap());
    let args =
        "pki --set kubernetesVersion=1.34,endpoint.host=a.example -o pki --ca-key key --ca-cert";
    let run = |save: fn(&str) -> Vec<u8>| {
        folder.write("key", save(&both[1]));
        run_on(&folder, args, save(&both[0])).exits(0);
        let mut files = folder.snapshot();
        files.retain(|name, _| name != FILE && name != "key");
        files
    };
    let clean = run(|text| text.into());
    for (format_name, save) in ENCODINGS.into_iter().chain(PASTED) {
        assert!(run(save) == clean, "{format_name}");
    }
}

#[test]
fn a_server_is_trusted_however_its_ca_is_saved() {
    let repository = ChartRepository::with(RegistryOptions { tls: true, ..Default::default() });
    repository.folder().write("index.yaml", "apiVersion: v1\nentries: {}\n");
    let ca = fs::read_to_string(repository.ca_file()).unwrap();
    let args = format!(
        "repo add r {} --repository-config r.yaml --repository-cache cache --ca-file",
        repository.url()
    );
    for (format_name, save) in ENCODINGS.into_iter().chain(PASTED) {
        let run = run_on(&Folder::new(), &args, save(&ca));
        assert!(run.succeeded(), "{format_name}: {}", run.stderr);
    }
}
