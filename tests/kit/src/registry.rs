use std::net::TcpStream;
use std::path::PathBuf;

use serde_json::json;

use crate::{Authority, Daemon, Folder, Tool, Usage, free_port};

/// [`Registry::USERNAME`] with the bcrypt hash of [`Registry::PASSWORD`].
const HTPASSWD: &str = "pilot:$2y$04$5hhpl50XBOd/46IcG3N6aOskQNT5vgdTRyAnGu8XyiAtmLs0FeyU6\n";

#[derive(Clone, Copy, Debug, Default)]
pub struct RegistryOptions {
    pub tls: bool,
    pub password: bool,
}

/// The Distribution registry on loopback, empty. Needs `registry`.
pub struct Registry {
    daemon: Daemon,
    port: u16,
    authority: Authority,
    _folder: Folder,
}

impl Registry {
    pub const USERNAME: &str = "pilot";
    pub const PASSWORD: &str = "open-sesame";

    /// Plain HTTP, open to all.
    pub fn start() -> Self {
        Self::with(RegistryOptions::default())
    }

    pub fn with(options: RegistryOptions) -> Self {
        let (folder, port, authority) = (Folder::new(), free_port(), Authority::new("registry CA"));
        let mut config = json!({
            "version": "0.1",
            "log": {"level": "error"},
            "storage": {"filesystem": {"rootdirectory": folder.join("data")}, "delete": {"enabled": true}},
            "http": {"addr": format!("127.0.0.1:{port}"), "secret": "test"},
        });
        if options.tls {
            let (certificate, key) =
                authority.issue("registry", Usage::Server(&["localhost", "127.0.0.1"]));
            config["http"]["tls"] = json!({"certificate": certificate, "key": key});
        }
        if options.password {
            config["auth"] =
                json!({"htpasswd": {"realm": "test", "path": folder.write("htpasswd", HTPASSWD)}});
        }
        let mut daemon = Daemon::start(
            Tool::REGISTRY.cmd().arg("serve").arg(folder.write("config", config.to_string())),
        );
        daemon.wait_for("the registry listens", |_| TcpStream::connect(("127.0.0.1", port)).ok());
        Self { daemon, port, authority, _folder: folder }
    }

    /// `127.0.0.1:PORT`
    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// `oci://127.0.0.1:PORT/PATH`
    pub fn url(&self, path: &str) -> String {
        format!("oci://{}/{path}", self.host())
    }

    /// The CA of its TLS certificate.
    pub fn ca_file(&self) -> PathBuf {
        self.authority.cert()
    }

    /// Its access log, a line for each request.
    pub fn log(&self) -> String {
        self.daemon.log()
    }
}
