//! The limits of docs/limits.md on registries, bundles and plugin packages.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use towline_testkit::Folder;

use super::fixtures::{INDEX, Image, MANIFEST, pack, write_chart, write_keys};
use super::quirky::{Fault, Quirks, Quirky};
use crate::limits::{Case, assert_section, sparse};

/// An image whose layers are listed but do not exist. Each has a distinct digest.
fn with_layers(image: &mut Image, numbers: std::ops::Range<usize>, size: u64) -> Value {
    let layer = |number| json!({"digest": format!("sha256:{number:064x}"), "size": size});
    let config = image.add("application/vnd.oci.image.config.v1+json", b"{}".into());
    let manifest = json!({"schemaVersion": 2, "config": config, "layers": numbers.map(layer).collect::<Value>()});
    image.add(MANIFEST, manifest.to_string().into())
}

fn index_of(image: &mut Image, manifests: Vec<Value>) -> Value {
    image.add_manifest(INDEX, json!({"manifests": manifests}))
}

/// The arguments that bundle a chart with this one image.
fn bundle(folder: &Folder, root: impl FnOnce(&mut Image) -> Value) -> String {
    let mut image = Image::default();
    image.root = root(&mut image);
    let registry = Quirky::with(Quirks { referrers_api: true, ..Quirks::default() });
    write_chart(folder, "1.0.0", &[registry.insert("web:1", &image)]);
    "bundle app -o app.tar --plain-http".into()
}

fn pull(quirks: Quirks, fault: Fault, times: usize) -> String {
    let registry = Quirky::with(quirks);
    registry.inject("GET /tags/", fault, times);
    format!("pull oci://{}/app --plain-http", registry.host)
}

fn verify(folder: &Folder, archive: impl AsRef<[u8]>) -> String {
    write_keys(folder, "signer");
    folder.write("app.tar", archive);
    "verify app.tar --key signer.pub".into()
}

fn entry(kind: tar::EntryType, bytes: &[u8]) -> Vec<u8> {
    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_entry_type(kind);
    header.set_size(bytes.len() as u64);
    builder.append_data(&mut header, "blobs", bytes).unwrap();
    builder.get_ref().clone()
}

fn sign_with(folder: &Folder, key: &str) -> String {
    let index = json!({"schemaVersion": 2, "manifests": []}).to_string().into_bytes();
    folder
        .write("app.tar", pack([(&"oci-layout".into(), &vec![]), (&"index.json".into(), &index)]));
    folder.write("cosign.key", key);
    "sign app.tar --key cosign.key".into()
}

const CASES: &[Case] = &[
    Case {
        row: "A manifest",
        input: |folder| bundle(folder, |image| with_layers(image, 0..50_000, 1)),
        expected: "larger than 4 MiB",
    },
    Case {
        row: "A blob",
        input: |folder| bundle(folder, |image| with_layers(image, 0..1, 65 << 30)),
        expected: "limit of 64 GiB",
    },
    Case {
        row: "A bundle",
        input: |folder| bundle(folder, |image| with_layers(image, 0..17, 64 << 30)),
        expected: "larger than 1 TiB",
    },
    Case {
        row: "A bundle",
        input: |folder| verify(folder, entry(tar::EntryType::Directory, b"").repeat(200_001)),
        expected: "limit of 200000 entries",
    },
    Case {
        row: "A layout's",
        input: |folder| {
            folder.write("layout/oci-layout", "");
            sparse(folder, "layout/index.json", 65 << 20);
            "images layout".into()
        },
        expected: "larger than 64 MiB",
    },
    Case {
        row: "A tar header",
        input: |folder| verify(folder, entry(tar::EntryType::GNULongName, &vec![b'x'; 65 << 10])),
        expected: "damaged",
    },
    Case {
        row: "A tar header",
        input: |folder| sign_with(folder, &"x".repeat(65 << 10)),
        expected: "cosign.key is larger",
    },
    Case {
        row: "A file of logins",
        input: |folder| {
            sparse(folder, "logins.json", 5 << 20);
            let quirks = Quirks { tokens: true, ..Quirks::default() };
            pull(quirks, Fault::Drop, 0) + " --registry-config logins.json"
        },
        expected: "larger than 4 MiB",
    },
    Case {
        row: "A file of logins",
        input: |_| pull(Quirks::default(), Fault::Drop, 0) + " --ca-file /dev/zero",
        expected: "larger than 4 MiB",
    },
    Case {
        row: "An OpenPGP keyring",
        input: |folder| {
            write_chart(folder, "1.0.0", &[]);
            sparse(folder, "keyring", 65 << 20);
            "package app --sign --keyring keyring".into()
        },
        expected: "64 MiB",
    },
    Case {
        row: "Blobs of one copy",
        input: |folder| {
            bundle(folder, |image| {
                let part = |n: usize| with_layers(image, n * 40_000..(n + 1) * 40_000, 1);
                let manifests = (0..13).map(part).collect();
                index_of(image, manifests)
            })
        },
        expected: "limit of 500000 blobs",
    },
    Case {
        row: "Manifests of one image",
        input: |folder| {
            bundle(folder, |image| {
                let manifests = (0..2001).map(|n| with_layers(image, n..n + 1, 1)).collect();
                index_of(image, manifests)
            })
        },
        expected: "more than 2000 manifests",
    },
    Case {
        row: "Manifests of one image",
        input: |folder| {
            bundle(folder, |image| {
                let innermost = with_layers(image, 0..1, 1);
                (0..9).fold(innermost, |inner, _| index_of(image, vec![inner]))
            })
        },
        expected: "more than 8 manifests deep",
    },
    Case {
        row: "A list of tags",
        input: |_| pull(Quirks { endless_pages: true, ..Quirks::default() }, Fault::Drop, 0),
        expected: "more than 1000 pages",
    },
    Case {
        row: "Redirects",
        input: |_| pull(Quirks::default(), Fault::RedirectLoop, usize::MAX),
        expected: "more than 10 times",
    },
    Case {
        row: "A wait",
        input: |_| pull(Quirks::default(), Fault::Status(429, Some(121)), 1),
        expected: "asks to wait 121 s",
    },
    Case {
        row: "Memory to open",
        input: |folder| {
            let sealed = json!({
                "kdf": {"name": "scrypt", "params": {"N": 1 << 30, "r": 8, "p": 1}, "salt": ""},
                "cipher": {"name": "nacl/secretbox", "nonce": BASE64_STANDARD.encode([0; 24])},
                "ciphertext": "",
            });
            let (label, body) =
                ("ENCRYPTED SIGSTORE PRIVATE KEY", BASE64_STANDARD.encode(sealed.to_string()));
            sign_with(folder, &format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"))
        },
        expected: "limit of 256 MiB",
    },
];

#[test]
fn a_registry_or_a_bundle_over_a_limit_is_rejected() {
    assert_section("Registries and bundles", CASES, &[]);
}

#[test]
fn a_table_of_contents_over_its_limit_is_not_read() {
    fn images(folder: &Folder) -> String {
        let mut image = Image::default();
        let mut config = image.add("application/vnd.towline.bundle.contents.v1+json", vec![]);
        config["size"] = json!((64 << 20) + 1);
        let listing = image.add_manifest(MANIFEST, json!({"config": config, "layers": []}));
        let root = json!({
            "artifactType": "application/vnd.towline.bundle",
            "annotations": {"dev.towline.bundle.version": "1"},
            "manifests": [listing],
        });
        let mut root = image.add_manifest(INDEX, root);
        root["annotations"] = json!({"org.opencontainers.image.ref.name": "bundle"});
        folder.write("b/oci-layout", "");
        folder.write("b/index.json", json!({"schemaVersion": 2, "manifests": [root]}).to_string());
        for (digest, bytes) in &image.content {
            folder.write(format!("b/blobs/{}", digest.replace(':', "/")), bytes);
        }
        "images b".into()
    }
    let case = Case { row: "A bundle's table of contents", input: images, expected: "64 MiB" };
    // See bundles/, registry/serve.rs and the tests of towline-images.
    let elsewhere = ["Each list", "Parts of", "Connections to", "A client of", "Files embedded"];
    assert_section("Bundle files", &[case], &elsewhere);
}

#[test]
fn a_plugin_or_a_site_over_a_limit_is_rejected() {
    fn plugin(folder: &Folder, file: &str, bytes: u64) -> String {
        folder.write("p/plugin.yaml", "name: p\nversion: 1.0.0\n");
        sparse(folder, &format!("p/{file}"), bytes);
        "package p".into()
    }
    let row = "A plugin's package";
    let cases = [
        Case { row, input: |folder| plugin(folder, "large", 101 << 20), expected: "100 MiB" },
        Case {
            row,
            input: |folder| plugin(folder, &("d/".repeat(33) + "f"), 0),
            expected: "32 folders",
        },
        Case {
            row: "A file of the page",
            input: |folder| {
                sparse(folder, "site/index.html", 65 << 20);
                "preview --site site".into()
            },
            expected: "64 MiB",
        },
    ];
    // These limits need their hosts: see plugins/limits.rs, and the tests of the page and of `preview`.
    let elsewhere = [
        "The Helm",
        "Stack for",
        "An editor's text",
        "A folder in",
        "A values file",
        "A render in",
    ];
    assert_section("Inside other programs", &cases, &elsewhere);
}
