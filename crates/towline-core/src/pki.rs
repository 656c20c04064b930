//! `towline pki`

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use towline_diagnostic::{Diagnostic, Result, Source};
use towline_konnectivity::pki::{CA_FOLDER, ClusterCa, Outcome, Pki, Request, needs_cluster_ca};
use towline_konnectivity::tunnel::{Address, Credential, Known, KubernetesVersion, Storage};
use towline_konnectivity::{Release, Tunnel};

use crate::tunnel::OneTunnel;
use crate::{Access, Host, OutputFile, Response, input};

const DAY: Duration = Duration::from_secs(86_400);
const CA_DAYS: u32 = 3650;
const MAX_PEM_BYTES: u64 = 1 << 20;

const SERVER_SECRETS: &str = "server-secrets.yaml";
const AGENT_SECRET: &str = "agent-secret.yaml";

/// Make a Tunnel's certificates, its server's kubeconfig, and their Secrets
///
/// Run it again at any time: it keeps what is still valid, and renews what is in the last third of its life or has
/// the wrong names.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  towline pki tunnel.yaml -o pki --ca-cert /etc/kubernetes/pki/ca.crt --ca-key /etc/kubernetes/pki/ca.key
  towline pki tunnel.yaml -o pki --set agentAuth=MutualTLS")]
pub struct Args {
    #[command(flatten)]
    tunnel: OneTunnel,
    /// The folder for the files, one for each Tunnel
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    cluster_ca: ClusterCaArgs,
    /// A further name or address under which agents may reach the server
    #[arg(long, value_name = "HOST", value_parser = address)]
    san: Vec<Address>,
    /// How long new certificates are valid
    #[arg(long, default_value_t = 365, value_parser = clap::value_parser!(u32).range(1..=i64::from(CA_DAYS)))]
    days: u32,
}

#[derive(Clone, Debug, clap::Args)]
pub struct ClusterCaArgs {
    /// The certificate of the cluster's CA; needed for tokens and for leases
    #[arg(long, value_name = "FILE", requires = "ca_key")]
    pub ca_cert: Option<PathBuf>,
    /// Its key, RSA or ECDSA. It signs, and is never copied
    #[arg(long, value_name = "FILE", requires = "ca_cert")]
    pub ca_key: Option<PathBuf>,
}

impl ClusterCaArgs {
    pub(crate) fn read(&self, host: &dyn Host) -> Result<Option<ClusterCa>> {
        let Some((cert, key)) = self.ca_cert.as_ref().zip(self.ca_key.as_ref()) else {
            return Ok(None);
        };
        ClusterCa::parse(&read_pem(host, cert)?, &read_pem(host, key)?).map(Some)
    }
}

fn address(text: &str) -> Result<Address, String> {
    Address::parse(text).map_err(|fault| format!("{}; {}", fault.cause, fault.fix))
}

/// The error for bytes that are no text would quote a line of them, which may be part of a key.
fn read_pem(host: &dyn Host, path: &Path) -> Result<Source> {
    let name = input::name(path);
    Ok(Source::decode(&name, host.read(path, MAX_PEM_BYTES)?)
        .unwrap_or_else(|_| Source::new(name, "")))
}

/// The text of a file that an earlier run may have written.
pub(crate) fn read_existing(host: &dyn Host, path: &Path) -> Result<Option<String>> {
    host.kind(path).map(|_| Ok(read_pem(host, path)?.text().to_owned())).transpose()
}

impl Args {
    pub fn run(self, host: &dyn Host) -> Result<Response> {
        // No certificate depends on the version, which a Tunnel may leave to `inject`.
        let kubernetes = Some(KubernetesVersion { minor: Release::NEWEST.minor() });
        let known = Known { kubernetes, ..Known::default() };
        let tunnel = match self.tunnel.draft(host).and_then(|draft| draft.finish(&known)) {
            Ok(tunnel) => tunnel,
            Err(invalid) => return Ok(invalid.into()),
        };
        let existing = |path: &str| read_existing(host, &self.output.join(path));
        let pki = Pki::make(&Request {
            tunnel: &tunnel,
            cluster_ca: self.cluster_ca.read(host)?.as_ref(),
            other_hosts: &self.san,
            lifetime: DAY * self.days,
            ca_lifetime: DAY * CA_DAYS,
            now: host.now(),
            seed: host.entropy()?,
            existing: &existing,
        })?;

        let mut wanted: Vec<_> =
            pki.files.iter().map(|file| (&*file.path, file.text.clone(), file.has_key)).collect();
        let mut diagnostics = [tunnel.advice(), &pki.warnings].concat();
        for name in [SERVER_SECRETS, AGENT_SECRET] {
            let credentials =
                tunnel.credentials().into_iter().filter(|one| secrets_file(*one) == name);
            let secrets: Vec<_> =
                credentials.filter_map(|credential| pki.secret(&tunnel, credential)).collect();
            if !secrets.is_empty() {
                wanted.push((name, towline_yaml::to_stream(&secrets)?, true));
            } else if existing(name)?.is_some() {
                let message =
                    format!("this Tunnel has no use for {}", self.output.join(name).display());
                diagnostics.push(
                    Diagnostic::warning(message)
                        .with_help("remove it, and its Secrets from the cluster"),
                );
            }
        }
        if self.cluster_ca.ca_cert.is_some() && !needs_cluster_ca(&tunnel) {
            diagnostics.push(Diagnostic::note(
                "the cluster's CA was not used: this Tunnel's own CAs sign everything",
            ));
        }

        let mut files = Vec::new();
        for (path, text, has_key) in wanted {
            if existing(path)?.as_ref() != Some(&text) {
                let access = if has_key { Access::Secret } else { Access::Ordinary };
                files.push(OutputFile { path: self.output.join(path), bytes: text.into(), access });
            }
        }
        let summary = self.steps(&pki)
            + &if files.is_empty() { String::new() } else { self.next(&tunnel, &pki) };
        Ok(Response { diagnostics, files, summary, ..Response::default() })
    }

    fn steps(&self, pki: &Pki) -> String {
        pki.steps.iter().fold(String::new(), |mut text, step| {
            let path = self.output.join(&step.path);
            let _ =
                write!(text, "{:7} {}, valid until {}", step.outcome, path.display(), step.expires);
            if let Outcome::Renewed(reason) = step.outcome {
                let _ = write!(text, " ({reason})");
            }
            text + "\n"
        })
    }

    fn next(&self, tunnel: &Tunnel, pki: &Pki) -> String {
        let path = |name: &str| input::shell_path(&self.output.join(name));
        let (on_host, in_secrets): (Vec<_>, Vec<_>) = (tunnel.credentials().into_iter())
            .partition(|credential| matches!(tunnel.storage_of(*credential), Storage::Folder(_)));
        let apply = |credential| match (secrets_file(credential), &tunnel.server().namespace) {
            (AGENT_SECRET, _) => {
                format!("kubectl apply -f {}   # in the agents' cluster", path(AGENT_SECRET))
            }
            (file, Some(_)) => format!("kubectl apply -f {}   # beside the server", path(file)),
            (file, None) => {
                format!("kubectl apply -f {} -n NAMESPACE   # the server's", path(file))
            }
        };
        let mut steps: Vec<String> = in_secrets.into_iter().map(apply).collect();
        steps.dedup();
        if let Some(folder) =
            tunnel.server().placement.host_dir().filter(|it| self.output != Path::new(it))
        {
            let names: Vec<String> = on_host.iter().map(|it| path(it.name())).collect();
            let copy = format!("mkdir -p {folder} && cp -r {} {folder}/", names.join(" "));
            steps.insert(0, copy + "   # on each control plane host");
        }
        if pki.steps.iter().any(|step| matches!(step.outcome, Outcome::Renewed(_))) {
            steps.push(
                "restart what reads a renewed certificate: the proxy loads them only at its start"
                    .to_owned(),
            );
        }
        steps.push(format!(
            "keep {} out of version control: it holds keys",
            input::shell_path(&self.output)
        ));
        if pki.files.iter().any(|file| file.path.starts_with(CA_FOLDER)) {
            steps.push(format!(
                "keep {} private, for renewals; it is deployed nowhere",
                path(CA_FOLDER)
            ));
        }
        format!("\nNext:\n  {}\n", steps.join("\n  "))
    }
}

fn secrets_file(credential: Credential) -> &'static str {
    if credential == Credential::Agent { AGENT_SECRET } else { SERVER_SECRETS }
}
