//! Reads the KubeAPIServerConfig of an OpenShift API server, whose flags win over the command line.

use towline_diagnostic::{Diagnostic, Result, Source};
use towline_manifest::openshift::{self, KIND};
use towline_manifest::{ApiServer, EGRESS_FLAG, Flag, Manifests, MountSource, Object};

use super::{Injection, unmanaged};

/// Reads the objects of the file that `--openshift-config` names.
pub fn read_config(source: &Source) -> Result<Vec<Object>> {
    let Manifests { objects, errors, .. } = Manifests::read(source);
    match errors.into_iter().next() {
        Some(error) => Err(error),
        None if objects.first().is_some_and(|object| object.kind() == KIND) => Ok(objects),
        None => Err(Diagnostic::error(format!("{} is not a {KIND}", source.name()))
            .with_help("kube-apiserver would not start with it: correct its `kind`")),
    }
}

/// Returns whether a configuration's flags name the egress file `own`. Fails if they name any other.
pub fn names_egress_file(flags: &[Flag], own: &str) -> Result<bool> {
    match flags.iter().rfind(|flag| flag.is_named(EGRESS_FLAG)) {
        Some(flag) if flag.value != own => {
            let message = "the API server has a Konnectivity tunnel that towline did not set up";
            Err(Diagnostic::error(message)
                .at(flag.value_place(), format!("its {KIND} names an egress file already"))
                .with_note("this file wins over the command line, so --replace cannot override it")
                .with_help("`towline import` prints that tunnel; to replace it, remove this setting where the file is generated"))
        }
        flag => Ok(flag.is_some()),
    }
}

impl<'a> Injection<'a> {
    /// Returns the API server with the flags of its configuration file added, if it has one.
    pub(super) fn configured(&self, diagnostics: &mut Vec<Diagnostic>) -> Result<ApiServer<'a>> {
        let mut api_server = self.api_server.clone();
        let Some(file) = self.api_server.flags_file() else { return Ok(api_server) };
        let source = self.mounted_file(&file.value)?;
        let mounted = source.as_ref().map(read_config).transpose()?.unwrap_or_default();
        let backing = api_server.container.resolve(&file.value).map(|it| it.source());
        // The installer merges overrides into a file on the host, but not into a ConfigMap.
        let is_final = source.is_some() && !matches!(backing, Some(MountSource::Host(_)));
        let standalone = self.objects().filter(|object| !is_final && object.kind() == KIND);
        let configs: Vec<&Object> = mounted.iter().chain(standalone).collect();
        if configs.is_empty() {
            diagnostics.extend(self.unread_config(file, backing)?);
        }
        let mut flags = openshift::flags(configs);
        names_egress_file(&flags, &self.server()?.egress_path())?;
        flags.retain(|flag| !flag.is_named(EGRESS_FLAG));
        api_server.invocation.flags.extend(flags);
        Ok(api_server)
    }

    fn unread_config(
        &self,
        file: &Flag,
        backing: Option<MountSource<'_>>,
    ) -> Result<Option<Diagnostic>> {
        let help = match backing {
            Some(MountSource::Host(path)) => {
                format!("add {path} to the input, or point --root at the host's files")
            }
            Some(MountSource::ConfigMap { name, .. }) => {
                format!("add the ConfigMap {name} to the input")
            }
            _ => "add the file to the input".to_owned(),
        };
        let message = format!("the API server's {KIND} is not in the input");
        match (unmanaged::sidecars(self.api_server).is_empty(), self.replace) {
            (true, _) => {
                let risk = "if this names an egress file, the API server uses that one instead";
                Ok(Some(Diagnostic::warning(message).at(file.value_place(), risk).with_help(help)))
            }
            (false, true) => {
                let risk = "this probably points to the server that --replace would remove";
                Err(Diagnostic::error(message).at(file.value_place(), risk).with_help(help))
            }
            // The other tunnel's sidecar is rejected next.
            (false, false) => Ok(None),
        }
    }
}
