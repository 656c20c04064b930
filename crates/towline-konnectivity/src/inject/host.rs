//! What a static pod needs on its host. Without it the API server does not start, and then nothing can mend it but a shell.

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Result, Severity};

use super::Injection;
use super::egress::{Selections, is_direct, name};
use crate::Server;
use crate::server::{STATIC_POD_FILE, STATIC_POD_FOLDER};
use crate::tunnel::{CERT, Credential, Placement};

impl Injection<'_> {
    /// The other selections of the egress file on the host, which must hold the tunnel and all that is `wanted`.
    pub(super) fn selections_on_host(
        &self,
        server: &Server<'_>,
        wanted: Vec<Value>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Value>> {
        let (path, cluster) = (server.egress_path(), server.egress_selection());
        let copy = "copy it there from what `towline build` writes; --root says where the host's files are";
        let file = (self.host_files)(&path)?.as_ref().map(Selections::parse).transpose()?;
        match &file {
            None => diagnostics
                .push(self.unready(format!("the egress file {path} is not there yet"), copy)?),
            Some(file) if file.cluster.as_ref() != Some(&cluster) => {
                diagnostics.push(
                    self.unready(format!("the egress file {path} is not this Tunnel's"), copy)?,
                );
            }
            Some(_) => {}
        }
        let keys = cluster["connection"]["transport"]["tcp"]["tlsConfig"].as_object();
        for key in keys.into_iter().flat_map(|keys| keys.values()).filter_map(Value::as_str) {
            if (self.host_files)(key)?.is_none() {
                diagnostics.push(
                    self.unready(format!("{key} is not there yet"), "`towline pki` makes it")?,
                );
            }
        }

        // A selection that is left out is dialled directly, so only the others would be lost.
        let present = file.map(|file| file.others).unwrap_or_default();
        let is_lost = |selection: &&Value| {
            !is_direct(selection) && !present.iter().any(|it| name(it) == name(selection))
        };
        let lost: Vec<&Value> = wanted.iter().filter(is_lost).collect();
        if !lost.is_empty() {
            let fix = format!(
                "add this to its egressSelections:\n{}",
                towline_yaml::to_string(&lost)?.trim_end()
            );
            diagnostics.push(
                self.unready(format!("{path} lacks selections that the API server has now"), &fix)?,
            );
        }
        Ok(present)
    }

    /// The API server starts without its server, but reaches no node and no webhook.
    pub(super) fn server_on_host(&self) -> Option<Diagnostic> {
        let Placement::StaticPod { host_dir } = &self.tunnel.server.placement else { return None };
        let needs = [
            (
                format!("{STATIC_POD_FOLDER}/{STATIC_POD_FILE}"),
                "copy it there from what `towline build` writes",
            ),
            (format!("{host_dir}/{}/{CERT}", Credential::Server.name()), "`towline pki` makes it"),
        ];
        let is_missing = |(path, _): &(String, _)| matches!((self.host_files)(path), Ok(None));
        let (path, fix) = needs.into_iter().filter(|_| self.in_place).find(is_missing)?;
        let warning = Diagnostic::warning(format!("the server cannot run yet: there is no {path}"));
        Some(
            warning
                .with_note("until it does, the API server reaches no node and no webhook")
                .with_help(fix),
        )
    }

    /// An error for a file that is edited in place, else a warning.
    pub(super) fn unready(&self, message: String, fix: &str) -> Result<Diagnostic> {
        let severity = if self.in_place { Severity::Error } else { Severity::Warning };
        let diagnostic = Diagnostic::new(severity, message)
            .at(self.workload().place(), "a kubelet restarts this as soon as its file changes")
            .with_help(fix);
        if self.in_place { Err(diagnostic) } else { Ok(diagnostic) }
    }
}
