//! The places where towline runs, each on a PATH that holds nothing else of towline or Helm.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Once;

use towline_testkit::{Cmd, Folder, Tool};

/// A path in what `cargo xtask dist` lays out. Needs `plugin`.
pub(super) fn built(path: &str) -> PathBuf {
    let root =
        std::env::var_os("TOWLINE_TEST_PLUGIN").expect("`cargo xtask test` builds the plugin");
    Path::new(&root).join(path)
}

pub(super) struct Host {
    home: Folder,
    /// The words that stand for `towline`.
    words: Vec<PathBuf>,
}

impl Host {
    pub(super) fn native() -> Self {
        Self::running(&[env!("CARGO_BIN_EXE_towline").into()])
    }

    /// Needs `plugin, node`.
    pub(super) fn wasi() -> Self {
        Self::running(&[Tool::NODE.path(), built("wasi/towline.mjs")])
    }

    /// With the plugins installed. Needs `plugin, helm`.
    pub(super) fn helm() -> Self {
        let host = Self::bare_helm();
        host.install();
        host
    }

    /// Helm takes seconds to compile the module, so all tests share one result.
    pub(super) fn bare_helm() -> Self {
        static COMPILED: Once = Once::new();
        let compiled = built("helm-plugin/.compiled");
        let new = || {
            let host = Self::running(&[Tool::HELM.path(), "towline".into()]);
            symlink(Tool::HELM.path(), host.home.join("bin/helm")).unwrap();
            fs::create_dir(host.home.join("cache")).unwrap();
            symlink(&compiled, host.home.join("cache/wazero-build")).unwrap();
            host
        };
        COMPILED.call_once(|| {
            fs::create_dir_all(&compiled).unwrap();
            let first = new();
            first.install();
            first.towline().arg("--version").ok();
        });
        new()
    }

    fn install(&self) {
        self.helm_cmd().words("plugin install").arg(built("helm-plugin/towline")).ok();
    }

    fn running(words: &[PathBuf]) -> Self {
        let home = Folder::new();
        fs::create_dir(home.join("bin")).unwrap();
        for program in ["sh", "cp", "dirname", "ln", "mkdir", "rm"] {
            let found = ["/usr/bin", "/bin"].map(|folder| Path::new(folder).join(program));
            let found = found.into_iter().find(|path| path.exists()).unwrap();
            symlink(found, home.join("bin").join(program)).unwrap();
        }
        Self { home, words: words.to_vec() }
    }

    fn inside(&self, command: Cmd) -> Cmd {
        command
            .env("PATH", self.home.join("bin"))
            .env("HELM_DATA_HOME", self.home.join("data"))
            .env("HELM_CACHE_HOME", self.home.join("cache"))
    }

    pub(super) fn towline(&self) -> Cmd {
        self.inside(Cmd::new(&self.words[0]).args(&self.words[1..]))
    }

    pub(super) fn helm_cmd(&self) -> Cmd {
        self.inside(Tool::HELM.cmd())
    }

    /// `kustomize build`, with this host as the `towline` that the configs name.
    pub(super) fn kustomize(&self, folder: impl AsRef<Path>) -> Cmd {
        let shim = self.home.join("bin/towline");
        if !shim.exists() {
            let words: Vec<_> =
                self.words.iter().map(|word| format!("'{}'", word.display())).collect();
            fs::write(&shim, format!("#!/bin/sh\nexec {} \"$@\"\n", words.join(" "))).unwrap();
            fs::set_permissions(shim, Permissions::from_mode(0o755)).unwrap();
        }
        let kustomize = Tool::KUSTOMIZE.cmd().words("build --enable-alpha-plugins --enable-exec");
        self.inside(kustomize).arg(folder.as_ref())
    }

    pub(super) fn plugins(&self) -> PathBuf {
        self.home.join("data/plugins")
    }
}
