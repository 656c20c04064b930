//! What `up` is about to make on the node. It is written first, so that `down` can undo a run that was cut short.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use towline_diagnostic::{Diagnostic, Result};

use super::{Root, Rule};
use crate::{Access, Host, OutputFile, input};

const FORMAT: u32 = 1;

/// Every path in it is absolute, as the node sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    format: u32,
    pub tunnel: String,
    pub firewall: Rule,
    /// The static pod that was injected.
    pub api_server: String,
    pub egress_file: String,
    /// The server's static pod first, so that it is stopped before its keys go.
    pub files: Vec<String>,
    /// Only those that did not exist.
    pub folders: BTreeSet<String>,
    /// To name what is left when the cluster cannot be asked.
    pub objects: BTreeSet<String>,
}

impl Record {
    pub const PATH: &str = "/etc/kubernetes/towline-bootstrap.json";

    pub(super) fn new(
        tunnel: &str,
        firewall: Rule,
        api_server: String,
        egress_file: String,
    ) -> Self {
        let (files, folders, objects) = Default::default();
        Self {
            format: FORMAT,
            tunnel: tunnel.to_owned(),
            firewall,
            api_server,
            egress_file,
            files,
            folders,
            objects,
        }
    }

    /// The record on the node. One of another Tunnel than `wanted` is an error.
    pub fn read(host: &dyn Host, root: &Root, wanted: Option<&str>) -> Result<Option<Self>> {
        let path = root.join(Self::PATH);
        if host.kind(&path).is_none() {
            return Ok(None);
        }
        let record = Self::parse(input::read_text(host, &path)?.text()).map_err(|cause| {
            Diagnostic::error(format!("cannot use {}: {cause}", path.display())).with_help(
                "use the towline that wrote it, or undo by hand what it lists and remove it",
            )
        })?;
        if let Some(wanted) = wanted.filter(|wanted| *wanted != record.tunnel) {
            return Err(Diagnostic::error(format!(
                "this node has the bootstrap tunnel {}, not {wanted}",
                record.tunnel
            ))
            .with_help(
                "`towline bootstrap down`, with no Tunnel, takes out the one that is there",
            ));
        }
        Ok(Some(record))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let record: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if record.format != FORMAT {
            return Err(format!(
                "its format is {}, and this towline reads {FORMAT}",
                record.format
            ));
        }
        let climbs =
            |path: &&String| Path::new(path).components().any(|part| part == Component::ParentDir);
        if let Some(path) =
            record.files.iter().chain(&record.folders).chain([&record.api_server]).find(climbs)
        {
            return Err(format!("{path} may lead out of the root"));
        }
        Ok(record)
    }

    /// The files that hold no key: the manifests and the certificates.
    pub fn public_files(&self) -> impl Iterator<Item = &String> {
        self.files
            .iter()
            .filter(|path| path.ends_with(".yaml") || path.ends_with(".crt"))
            .chain([&self.api_server])
    }

    pub(super) fn to_file(&self, root: &Root) -> Result<OutputFile> {
        let text = serde_json::to_string_pretty(self)
            .map_err(|error| Diagnostic::error(error.to_string()))?;
        Ok(root.file(Self::PATH, text + "\n", Access::Ordinary))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"format": 1, "tunnel": "t", "firewall": {"port": 8091, "to": "192.0.2.10"},
        "apiServer": "/m/api.yaml", "egressFile": "/k/e.yaml", "files": ["/k/e.yaml"], "folders": ["/k"], "objects": []}"#;

    #[test]
    fn a_record_of_format_1_opens() {
        let record = Record::parse(FORMAT_1).unwrap();
        assert_eq!((record.files, record.firewall.port), (vec!["/k/e.yaml".to_owned()], 8091));
    }

    #[test]
    fn a_newer_format_or_a_path_out_of_the_root_is_refused() {
        assert!(
            Record::parse(&FORMAT_1.replace(": 1,", ": 2,")).unwrap_err().contains("format is 2")
        );
        assert!(
            Record::parse(&FORMAT_1.replace("\"/k\"", "\"/../k\""))
                .unwrap_err()
                .contains("out of the root")
        );
    }
}
