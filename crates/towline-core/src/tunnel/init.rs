use towline_diagnostic::{Result, Source};
use towline_konnectivity::tunnel::{Address, Draft, Known, Overlay};

use crate::Response;

const STARTER: &str = include_str!("starter.yaml");

/// `bootstrap up` finds the node's address itself, and can start only a static pod.
const BOOTSTRAP_CHANGES: [(&str, &str); 2] =
    [("    host: tunnel.example.com\n", ""), ("placement: Sidecar", "placement: StaticPod")];

/// Print a commented Tunnel to start from
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  towline init > tunnel.yaml
  towline init --name lab --set endpoint.host=192.0.2.10,server.placement=StaticPod > tunnel.yaml")]
pub struct Args {
    /// Its name
    #[arg(long)]
    name: Option<String>,
    /// Fill in fields, with paths from `spec` on: endpoint.port=443,agent.kind=Deployment
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
}

impl Args {
    pub(super) fn run(self) -> Result<Response> {
        let mut starter = Source::new("<starter>", STARTER);
        let mut draft = self.filled(&starter)?;
        if draft.bootstrap().is_some() {
            let text = BOOTSTRAP_CHANGES
                .iter()
                .fold(STARTER.to_owned(), |text, (old, new)| text.replace(old, new));
            starter = Source::new("<starter>", text);
            draft = self.filled(&starter)?;
        }
        let host = (!draft.has_host() && draft.bootstrap().is_some()).then_some(Address::LOOPBACK);
        let diagnostics = match draft.finish(&Known { host, ..Known::default() }) {
            Ok(tunnel) => tunnel.advice().to_vec(),
            Err(invalid) => return Ok(invalid.into()),
        };
        let text = towline_yaml::edit::rewrite(&starter, &[draft.to_json()])?;
        Ok(Response { diagnostics, ..Response::output(text) })
    }

    fn filled(&self, starter: &Source) -> Result<Draft> {
        let mut draft = Draft::only(Draft::read(starter)?)?;
        if let Some(name) = &self.name {
            draft.rename(name);
        }
        for flag in &self.set {
            draft.set(&Overlay::parse(flag)?)?;
        }
        Ok(draft)
    }
}

#[cfg(test)]
mod tests {
    use towline_konnectivity::{Server, Tunnel};

    use super::*;

    #[test]
    fn what_the_starter_comments_out_are_the_defaults() {
        let is_field =
            |line: &str| line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '));
        let uncommented = STARTER.lines().map(|line| match line.split_once("# ") {
            Some((indent, rest)) if is_field(rest) => format!("{indent}{rest}\n"),
            _ => format!("{line}\n"),
        });
        let uncommented: String = uncommented.collect();
        assert!(uncommented.contains("\n  keepalive: 60s\n"));

        let ends = |text: &str| {
            let tunnel = Tunnel::from_yaml("starter", text).unwrap();
            (Server::new(&tunnel).container(), tunnel.agent_values().clone())
        };
        assert_eq!(ends(&uncommented), ends(STARTER));
    }
}
