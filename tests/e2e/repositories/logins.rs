//! `registry login` and `registry logout`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use towline_testkit::{Cmd, Registry, RegistryOptions};

use super::{Home, write_chart};
use crate::assert_contains;

const CONFIG: &str = "config/registry/config.json";

/// A credential helper that keeps one login in a file next to itself.
const HELPER: &str = r#"#!/bin/sh
input=$(cat)
[ "$1" = store ] && echo "$input" > "$0.json" && exit
[ -e "$0.json" ] || { echo "credentials not found in native keychain"; exit 1; }
[ "$1" = get ] && cat "$0.json" || rm "$0.json"
"#;

#[test]
#[ignore = "needs helm, registry"]
fn each_program_uses_and_removes_the_login_that_the_other_saved() {
    let (home, registry) =
        (Home::new(), Registry::with(RegistryOptions { tls: true, password: true }));
    write_chart(&home.0, "1.0.0");
    home.towline("package app").ok();
    let helper = home.0.write("bin/docker-credential-file", HELPER);
    fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", home.0.join("bin").display());
    let (host, ca) = (registry.host(), format!("--ca-file {}", registry.ca_file().display()));
    let login = format!("registry login {host} -u pilot --password-stdin {ca}");
    let pull = format!("pull {} {ca}", registry.url("c/app:1.0.0"));
    let push = format!("push app-1.0.0.tgz {} {ca} --username pilot --password", registry.url("c"));
    home.towline(&push).arg(Registry::PASSWORD).ok();

    let refused = home.towline(&login).stdin("hunter2").fails();
    assert!(refused.contains("401") && !refused.contains("hunter2"), "{refused}");
    assert!(!home.0.join(CONFIG).exists());

    let programs: [fn(&Home, &str) -> Cmd; 2] = [Home::towline, Home::helm];
    for store in [json!({}), json!({"credsStore": "file"}), json!({"credHelpers": {&host: "file"}})]
    {
        let saved = [(0, 1), (1, 0)].map(|(first, second)| {
            let run = |at: usize, args: &str| programs[at](&home, args).env("PATH", &path);
            let mut config = store.clone();
            config["auths"] = json!({"other.example.com": {"auth": "YTpi"}});
            config["unknown"] = json!([1]);
            home.0.write(CONFIG, config.to_string());
            let read = || serde_json::from_str::<Value>(&home.0.read(CONFIG)).unwrap();

            run(first, &login).stdin(format!("{}\n", Registry::PASSWORD)).ok();
            let saved = read();
            assert!(saved == config || home.mode(CONFIG) == 0o600);
            run(second, &pull).ok();
            run(second, "registry logout").arg(&host).ok();
            run(first, &pull).fails();
            assert_eq!(read(), config);
            saved
        });
        assert_eq!(saved[0], saved[1]);
    }
}

#[test]
fn a_broken_or_huge_file_is_kept_and_not_shown() {
    let home = Home::new();
    for (text, expected) in
        [("{\"auths\": secret".to_owned(), "not a JSON object"), (" ".repeat(5 << 20), "4 MiB")]
    {
        home.0.write(CONFIG, &text);
        let error = home.towline("registry logout localhost").fails();
        assert_contains(&error, &[expected]);
        assert!(!error.contains("secret") && home.0.read(CONFIG) == text);
    }
}

#[test]
fn a_change_to_the_file_during_a_logout_is_kept() {
    let home = Home::new();
    let config = home.0.write(CONFIG, r#"{"credsStore": "edit", "auths": {"a.example": {}}}"#);
    let script = format!("#!/bin/sh\nread -r _\necho '{{}}' > '{}'\n", config.display());
    let helper = home.0.write("bin/docker-credential-edit", script);
    fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();

    let error = home.towline("registry logout a.example").env("PATH", home.0.join("bin")).fails();

    assert_contains(&error, &["config.json changed after it was read"]);
    assert_eq!(home.0.read(CONFIG), "{}\n");
}
