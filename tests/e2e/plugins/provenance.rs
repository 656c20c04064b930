use std::path::Path;

use towline_testkit::{Cmd, Folder, Registry, Tool};

use super::keys::Keys;
use crate::towline;

/// Includes lines that a cleartext signature has to escape or trim.
const CHART_YAML: &str = "\
apiVersion: v2
name: app
version: 1.0.0
keywords: [first, second]
annotations:
  notes: \"-----BEGIN PGP SIGNATURE-----\\n...\\n\\u00e9\\n\"
  padded: \"ends in blanks \\t\\nFrom here\"
";

fn chart() -> Folder {
    let folder = Folder::new();
    folder.write("app/Chart.yaml", CHART_YAML);
    folder
}

fn sign(folder: &Folder, keyring: &Path) -> Cmd {
    towline().dir(folder).words("package app --sign --keyring").arg(keyring)
}

fn verify(helm: Tool, folder: &Folder, keyring: &Path) -> Cmd {
    helm.cmd().dir(folder).words("verify app-1.0.0.tgz --keyring").arg(keyring)
}

#[test]
#[ignore = "needs gpg, helm, helm3, registry"]
fn helm_and_gpg_accept_a_signed_chart_and_helm_rejects_a_changed_one() {
    let (keys, folder, registry) = (Keys::new(), chart(), Registry::start());
    keys.generate("Releases <releases@example.com>", "rsa2048 sign never", "open sesame");
    let secret = keys.export("secret", "--export-secret-keys", "open sesame");
    let public = keys.export("public", "--export", "");

    sign(&folder, &secret)
        .words("--key Releases --passphrase-file -")
        .stdin("open sesame\r\nx")
        .ok();

    keys.gpg("").arg("--verify").arg(folder.join("app-1.0.0.tgz.prov")).ok();
    for helm in [Tool::HELM, Tool::HELM3] {
        assert!(
            verify(helm, &folder, &public)
                .ok()
                .contains("Signed by: Releases <releases@example.com>")
        );
    }
    towline().dir(&folder).words("push app-1.0.0.tgz --plain-http").arg(registry.url("c")).ok();
    let pull = Tool::HELM.cmd().dir(&folder).words("pull --plain-http --verify -d app --keyring");
    pull.arg(&public).arg(registry.url("c/app:1.0.0")).env("HELM_CACHE_HOME", folder.path()).ok();

    towline().dir(&folder).words("package app --app-version 2").ok();
    assert!(verify(Tool::HELM, &folder, &public).fails().contains("sum does not match"));
}

#[test]
#[ignore = "needs gpg, helm"]
fn a_key_is_found_by_name_or_fingerprint_and_signs_with_a_subkey_if_needed() {
    let keys = Keys::new();
    keys.generate("Team", "ed25519 cert never", "");
    let fingerprint = &*keys.fingerprint("Team");
    keys.gpg("").arg("--quick-add-key").arg(fingerprint).words("nistp256/ecdsa sign never").ok();
    keys.generate("Team two", "ed25519 sign never", "");
    let secret = keys.export("secret", "--export-secret-keys --armor", "");
    let public = keys.export("public", "--export", "");

    for (key, signer) in [("Team", "Team\n"), (fingerprint, "Team\n"), ("two", "Team two\n")] {
        let folder = chart();
        sign(&folder, &secret).arg("--key").arg(key).ok();
        assert!(verify(Tool::HELM, &folder, &public).ok().contains(&format!("by: {signer}")));
    }
}

#[test]
#[ignore = "needs gpg, helm, registry"]
fn pull_verifies_helms_signature_and_writes_nothing_if_it_fails() {
    let (keys, folder, registry) = (Keys::new(), chart(), Registry::start());
    keys.generate("Stranger", "ed25519 sign never", "");
    let stranger = keys.export("stranger", "--export", "");
    keys.generate("Releases", "rsa2048 sign never", "");
    let secret = keys.export("secret", "--export-secret-keys", "");
    let public = keys.export("public", "--export --armor", "");
    keys.revoke("Releases");
    let revoked = keys.export("revoked", "--export", "");
    let push = |prefix: &str| {
        towline()
            .dir(&folder)
            .words("push app-1.0.0.tgz --plain-http")
            .arg(registry.url(prefix))
            .ok()
    };
    towline().dir(&folder).words("package app").ok();
    push("unsigned");
    let helm = Tool::HELM.cmd().dir(&folder).words("package app --sign --key Releases --keyring");
    helm.arg(&secret).ok();
    let helm_output = verify(Tool::HELM, &folder, &secret).ok();
    push("signed");
    towline().dir(&folder).words("package app --app-version 2").ok();
    push("changed");

    let pull = |prefix: &str, keyring: &Path| {
        let pull = towline().dir(&folder).words("pull --plain-http --verify -d got --keyring");
        pull.arg(keyring).arg(registry.url(&format!("{prefix}/app")))
    };
    for (prefix, keyring, reason) in [
        ("unsigned", &public, "has no provenance file"),
        ("changed", &public, "not the archive that was signed"),
        ("signed", &stranger, "has signed it"),
        ("signed", &revoked, "the key of Releases is revoked"),
    ] {
        let error = pull(prefix, keyring).fails();
        assert!(error.contains(reason) && !folder.join("got").exists(), "{error}");
    }
    assert!(pull("signed", &public).ok().ends_with(&helm_output));
    assert_eq!(folder.read("got/app-1.0.0.tgz.prov"), folder.read("app-1.0.0.tgz.prov"));
}

#[test]
#[ignore = "needs gpg"]
fn a_key_that_cannot_sign_is_rejected_and_nothing_is_written() {
    let (keys, folder) = (Keys::new(), chart());
    let in_the_past = keys.gpg("").words("--faked-system-time 20200101T000000");
    in_the_past.words("--quick-generate-key Old ed25519 sign 1y").ok();
    keys.generate("Certifier", "ed25519 cert never", "");
    keys.generate("Revoked", "ed25519 sign never", "");
    keys.revoke("Revoked");
    let plain = keys.export("plain", "--export-secret-keys", "");
    keys.generate("Locked", "ed25519 sign never", "open sesame");
    let locked = keys.export("locked", "--export-secret-keys Locked", "open sesame");
    let public = keys.export("public", "--export", "");
    let before = folder.snapshot();

    for (keyring, flags, reason) in [
        (&plain, "", "contains several secret keys"),
        (&plain, "--key Nobody", "it contains Certifier"),
        (&plain, "--key Old", "has expired"),
        (&plain, "--key Revoked", "is revoked"),
        (&plain, "--key Certifier", "may not sign"),
        (&locked, "", "needs a passphrase"),
        (&locked, "--passphrase-file app/Chart.yaml", "wrong passphrase for the key of Locked"),
        (&public, "", "contains no secret key"),
        (&public.with_file_name("pubring.kbx"), "", "keybox"),
        (&folder.join("app/Chart.yaml"), "", "keyring"),
    ] {
        let error = sign(&folder, keyring).words(flags).fails();
        assert!(error.contains(reason), "{flags}: {error}");
    }
    assert_eq!(folder.snapshot(), before);
}

#[test]
fn a_plugin_whose_name_escapes_the_folder_is_not_packaged() {
    let folder = Folder::new();
    folder.write("p/plugin.yaml", "name: ../p\nversion: 1.0.0\n");
    let error = towline().dir(&folder).words("package p").fails();
    assert!(error.contains("no valid `name`") && error.contains("plugin.yaml:1:7"), "{error}");
}

#[test]
#[ignore = "needs gpg"]
fn armored_keys_and_a_provenance_file_are_read_as_they_are_pasted() {
    let (keys, folder) = (Keys::new(), chart());
    let read = |path| std::fs::read_to_string(path).unwrap();
    keys.generate("Other", "ed25519 sign never", "");
    keys.generate("Signer", "ed25519 sign never", "");
    sign(&folder, &keys.export("secret", "--export-secret-keys Signer", "")).ok();
    let provenance = folder.read("app-1.0.0.tgz.prov");
    folder.write("app-1.0.0.tgz.prov", format!("$ cat\n{provenance}\n \n"));
    let [other, signer] =
        ["Other", "Signer"].map(|it| read(keys.export(it, &format!("--armor --export {it}"), "")));
    let powershell = format!("\u{feff}{signer}").replace('\n', "\r\n");

    for keyring in [
        format!("{other}{signer}").into_bytes(),
        signer.replace('\n', " \n  ").into_bytes(),
        powershell.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        folder.write("keyring", keyring);
        let verified = towline().dir(&folder).words("verify app-1.0.0.tgz --keyring keyring").ok();
        assert!(verified.contains("Signed by: Signer"), "{verified}");
    }
}
