//! Saves and removes registry logins where Helm keeps them: in its config.json, or in a credential helper.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use towline_core::{OutputFile, input};
use towline_diagnostic::{Diagnostic, Result, Source, printable};
use towline_images::DOCKER_HUB;
use towline_native::{NativeHost, files};
use towline_oci::{Access, Credential, Registry, RegistryOptions};

const MAX_CONFIG_BYTES: u64 = 4 << 20;

/// Docker Hub's key in config.json, for historical reasons.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// A request to check a login with a registry, and to save it.
pub struct LoginRequest<'a> {
    /// The registry's host. A scheme and a path are ignored.
    pub registry: &'a str,
    /// Empty if the password is an identity token.
    pub username: &'a str,
    /// The password or the identity token.
    pub password: &'a str,
    /// TLS and retries.
    pub options: RegistryOptions,
    /// Helm's config.json.
    pub config: &'a Path,
}

impl LoginRequest<'_> {
    /// Saves nothing unless the registry accepts the login.
    pub fn run(self) -> Result<()> {
        let Self { registry, username, password, mut options, config } = self;
        let (host, origin) = (host_of(registry)?, "this login".to_owned());
        options.credential = Some(Credential::new(username.into(), password.into(), origin));
        Registry::new(host, options, Access::Pull)?.check_login()?;

        let key = key_of(host);
        edit(config, |config| {
            let is_new =
                ["auths", "credsStore", "credHelpers"].iter().all(|it| is_empty(config.get(*it)));
            if let Some(store) = is_new.then(platform_store).flatten() {
                config.insert("credsStore".to_owned(), store.into());
            }
            let Some(helper) = helper_for(config, key) else {
                let auth = BASE64_STANDARD.encode(format!("{username}:{password}"));
                let auths = config.entry("auths").or_insert(Value::Null);
                if !auths.is_object() {
                    *auths = json!({});
                }
                auths[key] = json!({"auth": auth});
                return Ok(());
            };
            let username = if username.is_empty() { "<token>" } else { username };
            let login = json!({"ServerURL": key, "Username": username, "Secret": password});
            call(&helper, "store", &login.to_string()).map(drop)
        })
    }
}

/// Removes the login for a registry from Helm's `config`. Returns whether there was one.
pub fn logout(registry: &str, config: &Path) -> Result<bool> {
    let host = host_of(registry)?;
    let key = key_of(host);
    if !config.exists() {
        return Ok(false);
    }
    edit(config, |config| {
        let erased = helper_for(config, key).map_or(Ok(false), |it| call(&it, "erase", key))?;
        let Some(Value::Object(auths)) = config.get_mut("auths") else { return Ok(erased) };
        // Older clients saved a URL instead of a host.
        let before = auths.len();
        auths.retain(|saved, _| host_of(saved) != Ok(host));
        Ok(erased || auths.len() < before)
    })
}

fn host_of(registry: &str) -> Result<&str> {
    let address = registry.split_once("://").map_or(registry, |(_, address)| address);
    match address.split('/').next().unwrap_or_default() {
        "index.docker.io" | "registry-1.docker.io" => Ok(DOCKER_HUB),
        host if !host.is_empty() && !host.contains(['@', '?', '#', ' ']) => Ok(host),
        _ => Err(Diagnostic::error("the registry is not a host name")
            .with_help("pass HOST or HOST:PORT, such as registry.example.com")),
    }
}

fn key_of(host: &str) -> &str {
    if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host }
}

fn is_empty(field: Option<&Value>) -> bool {
    field.is_none_or(|value| value.is_null() || value == "" || *value == json!({}))
}

/// Like Helm, prefers the system's keychain to a file that has no logins yet.
fn platform_store() -> Option<&'static str> {
    let is_installed = |program: &str| {
        let name = format!("{program}{}", env::consts::EXE_SUFFIX);
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|it| it.join(&name).is_file())
    };
    let store = match env::consts::OS {
        "macos" => "osxkeychain",
        "windows" => "wincred",
        _ if is_installed("pass") => "pass",
        _ => "secretservice",
    };
    is_installed(&format!("docker-credential-{store}")).then_some(store)
}

fn helper_for(config: &Map<String, Value>, key: &str) -> Option<String> {
    let names = [config.get("credHelpers").and_then(|it| it.get(key)), config.get("credsStore")];
    let name = names.into_iter().flatten().filter_map(Value::as_str).find(|name| !name.is_empty());
    name.map(|name| format!("docker-credential-{name}"))
}

/// Runs a credential helper. Returns false if it has no such login.
fn call(helper: &str, action: &str, input: &str) -> Result<bool> {
    let run = || -> io::Result<_> {
        let mut child = Command::new(helper)
            .arg(action)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        // If the helper exits without reading this, its status says why.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    };
    let failed = |cause: &str| {
        Diagnostic::error(printable(&format!("`{helper} {action}` failed: {cause}")))
            .with_help("fix the helper, or remove it from `credsStore` or `credHelpers` in Helm's registry/config.json")
    };
    let output = run().map_err(|error| failed(&error.to_string()))?;
    match String::from_utf8_lossy(&output.stdout).trim() {
        _ if output.status.success() => Ok(true),
        message if action == "erase" && message.contains("credentials not found") => Ok(false),
        "" => Err(failed(&output.status.to_string())),
        message => Err(failed(message)),
    }
}

/// Changes config.json and keeps its other fields. The lock keeps concurrent logins from losing each other.
fn edit<T>(path: &Path, change: impl FnOnce(&mut Map<String, Value>) -> Result<T>) -> Result<T> {
    let _lock = files::wait_for_lock(&path.with_added_extension("lock"))?;
    let bytes = input::read_optional(&NativeHost, path, MAX_CONFIG_BYTES)?;
    let old = parse(path, bytes.clone().unwrap_or_default())?;
    let mut config = old.clone();
    let result = change(&mut config)?;
    if config != old {
        let text = format!("{:#}\n", Value::Object(config));
        let file = OutputFile::new(path.to_owned(), text, towline_core::Access::Secret);
        // Helm and Docker do not take the lock.
        files::write_all(&[file.replacing(bytes)])?;
    }
    Ok(result)
}

fn parse(path: &Path, bytes: Vec<u8>) -> Result<Map<String, Value>> {
    // No snippet or cause is shown, because it could contain passwords.
    let invalid = || {
        Diagnostic::error(format!("{} is not a JSON object", path.display()))
            .with_help("fix the file, or remove it and log in again")
    };
    match Source::decode("", bytes).map_err(|_| invalid())?.text().trim() {
        "" => Ok(Map::new()),
        text => serde_json::from_str(text).map_err(|_| invalid()),
    }
}
