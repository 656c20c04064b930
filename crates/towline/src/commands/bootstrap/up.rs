use std::time::Duration;

use serde_json::Value;
use towline_core::Response;
use towline_core::bootstrap::{
    Action, Kind, OWNER_LABEL, Plan, describe, pod_security_of, reason_to_skip,
};
use towline_core::pki::ClusterCaArgs;
use towline_core::tunnel::OneTunnel;
use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::Invalid;
use towline_konnectivity::tunnel::{Address, Draft};

use super::cluster::{Answer, Cluster, Failure, name_of, retry};
use super::{Sides, node_ip};
use crate::files::Staged;
use crate::host::NativeHost;
use crate::terminal;

/// Start the server on this node and the agents in the cluster, and print the firewall rule to open
///
/// It can be run again at any time, also after it was cut short.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  towline bootstrap up bootstrap.yaml --kubeconfig admin.conf
  towline bootstrap up bootstrap.yaml --root /host --node-ip 192.0.2.10 --format json")]
pub(super) struct Args {
    #[command(flatten)]
    tunnel: OneTunnel,
    #[command(flatten)]
    sides: Sides,
    /// This node's address [default: endpoint.host, else the source address of the default route]
    #[arg(long, value_name = "ADDRESS")]
    node_ip: Option<String>,
    /// How long to wait for the API server
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = super::timeout)]
    timeout: Duration,
    #[command(flatten)]
    cluster_ca: ClusterCaArgs,
}

impl Args {
    pub(super) fn run(self) -> Result<Response, Invalid> {
        let draft = self.tunnel.draft(&NativeHost)?;
        if let Some(reason) = reason_to_skip(&draft)? {
            return Ok(Response::output(self.sides.show(Action::Nothing(reason))));
        }
        let plan = Plan::make(
            &NativeHost,
            &self.sides.root,
            &draft,
            self.address(&draft)?,
            &self.cluster_ca,
        )?;
        let cluster = Cluster::new(self.sides.kubeconfig.as_deref())?;
        plan.diagnostics.iter().for_each(terminal::report);
        for file in &plan.files {
            Staged::new(file)?.commit()?;
            terminal::inform(&format!("Wrote {}", file.path.display()));
        }
        // Before the wait, so that the installer can open the port meanwhile.
        terminal::print(self.sides.show(Action::Open(&plan.record.firewall)).as_bytes())?;

        terminal::inform(&format!("Waiting for the API server at {}", cluster.url));
        let attempt = || cluster.ping().and_then(|()| apply_all(&cluster, &plan));
        Ok(retry(self.timeout, attempt).map_err(|failure| self.gave_up(&cluster, &failure))?)
    }

    /// `None` leaves it to `endpoint.host`.
    fn address(&self, draft: &Draft) -> Result<Option<Address>> {
        let address = match (&self.node_ip, draft.bootstrap()) {
            (Some(text), _) => node_ip::parse(text)?,
            (None, Some(bootstrap)) if !draft.has_host() => {
                node_ip::of_default_route(bootstrap.ip_family)?
            }
            (None, _) => return Ok(None),
        };
        Ok(Some(Address::Ip(address)))
    }

    fn gave_up(&self, cluster: &Cluster, failure: &Failure) -> Diagnostic {
        let waited = match failure {
            Failure::Unreachable(_) | Failure::Busy(_) => format!(" within {:?}", self.timeout),
            Failure::NotFound(_) | Failure::Refused(_) => String::new(),
        };
        Diagnostic::error(format!(
            "cannot start the agents through {}{waited}: {failure}",
            cluster.url
        ))
        .with_note("the node's files are in place")
        .with_help("mend that and run this again, or undo it with `towline bootstrap down`")
    }
}

/// Looks at every object before it makes any.
fn apply_all(cluster: &Cluster, plan: &Plan) -> Answer<Response> {
    let (mut response, mut own): (_, Vec<&(Kind, Value)>) = (Response::default(), Vec::new());
    for entry @ (kind, object) in &plan.objects {
        let name = describe(*kind, object);
        match cluster.get(*kind, object)? {
            Some(live) if live["metadata"]["deletionTimestamp"].is_string() => {
                return Err(Failure::Busy(format!("{name} is still being deleted")));
            }
            Some(live) if live["metadata"]["labels"][OWNER_LABEL] != *plan.record.tunnel => {
                if kind.name != "Namespace" {
                    return Err(Failure::Refused(format!(
                        "{name} exists, and `bootstrap up` did not make it"
                    )));
                }
                response.diagnostics.push(borrowed_namespace(&live, object));
            }
            _ => own.push(entry),
        }
    }
    for (kind, object) in own {
        cluster.apply(*kind, object)?;
        terminal::inform(&format!("Applied {}", describe(*kind, object)));
    }
    Ok(response)
}

fn borrowed_namespace(live: &Value, wanted: &Value) -> Diagnostic {
    let name = name_of(live);
    match pod_security_of(wanted).filter(|level| pod_security_of(live) != Some(level)) {
        Some(level) => Diagnostic::warning(format!(
            "the namespace {name} was there already, so its labels are left alone"
        ))
        .with_help(format!(
            "agents on the host's network need the Pod Security level {level} there"
        )),
        None => Diagnostic::note(format!(
            "the namespace {name} was there already, so `bootstrap down` will leave it"
        )),
    }
}
