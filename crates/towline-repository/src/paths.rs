//! Where Helm keeps its configuration and its caches.

use std::env;
use std::path::PathBuf;

use towline_native::path_variable;

/// Helm's files and folders. Each field has the name of the flag that overrides it.
#[derive(Clone, Debug)]
pub struct Paths {
    /// repositories.yaml.
    pub repository_config: PathBuf,
    /// The folder in which Helm expects the index of each added repository.
    pub repository_cache: PathBuf,
    /// The folder for downloads. towline uses only its subfolder `towline`.
    pub content_cache: PathBuf,
    /// The credentials for registries.
    pub registry_config: PathBuf,
}

impl Default for Paths {
    fn default() -> Self {
        Self::from_env()
    }
}

impl Paths {
    /// Reads the `HELM_*` and `XDG_*` variables, and falls back to Helm's defaults for this platform.
    pub fn from_env() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let (config, cache) = match env::consts::OS {
            "macos" => (home.join("Library/Preferences"), home.join("Library/Caches")),
            "windows" => (path_variable("APPDATA").unwrap_or_default(), env::temp_dir()),
            _ => (home.join(".config"), home.join(".cache")),
        };
        let folder = |helm, xdg, default| {
            path_variable(helm)
                .unwrap_or_else(|| path_variable(xdg).unwrap_or(default).join("helm"))
        };
        let config = folder("HELM_CONFIG_HOME", "XDG_CONFIG_HOME", config);
        let cache = folder("HELM_CACHE_HOME", "XDG_CACHE_HOME", cache);
        let path = |name, default| path_variable(name).unwrap_or(default);
        Self {
            repository_config: path("HELM_REPOSITORY_CONFIG", config.join("repositories.yaml")),
            repository_cache: path("HELM_REPOSITORY_CACHE", cache.join("repository")),
            content_cache: path("HELM_CONTENT_CACHE", cache.join("content")),
            registry_config: path("HELM_REGISTRY_CONFIG", config.join("registry/config.json")),
        }
    }

    /// Helm's copy of the index of the repository with this name.
    pub(crate) fn helm_index(&self, name: &str) -> PathBuf {
        self.repository_cache.join(format!("{name}-index.yaml"))
    }
}
