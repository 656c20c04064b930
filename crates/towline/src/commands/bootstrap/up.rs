use std::time::Duration;

use towline_core::Response;
use towline_core::bootstrap::{Action, Plan, Standing, describe, node_address, reason_to_skip};
use towline_core::pki::ClusterCaArgs;
use towline_core::tunnel::OneTunnel;
use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::Invalid;

use super::cluster::{Answer, Cluster, Failure, retry};
use super::{Sides, default_route};
use crate::host::NativeHost;
use crate::{files, terminal};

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
        let address = node_address(self.node_ip.as_deref(), &draft, default_route::source_address)?;
        let plan = Plan::make(&NativeHost, &self.sides.root, &draft, address, &self.cluster_ca)?;
        let cluster = Cluster::new(self.sides.kubeconfig.as_deref())?;
        plan.diagnostics.iter().for_each(terminal::report);
        for file in &plan.files {
            files::write_all(std::slice::from_ref(file))?;
            terminal::inform(&format!("Wrote {}", file.path.display()));
        }
        // Before the wait, so that the installer can open the port meanwhile.
        terminal::print(self.sides.show(Action::Open(&plan.record.firewall)).as_bytes())?;

        terminal::inform(&format!("Waiting for the API server at {}", cluster.url));
        let attempt = || cluster.ping().and_then(|()| apply_all(&cluster, &plan));
        Ok(retry(self.timeout, attempt).map_err(|failure| self.gave_up(&cluster, &failure))?)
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
    let (mut response, mut own) = (Response::default(), Vec::new());
    for entry @ (kind, object) in &plan.objects {
        let live = cluster.get(*kind, object)?;
        match Standing::of(*kind, object, live.as_ref()) {
            Standing::Own => own.push(entry),
            Standing::Borrowed(remark) => response.diagnostics.push(remark),
            Standing::Leaving(cause) => return Err(Failure::Busy(cause)),
            Standing::Taken(cause) => return Err(Failure::Refused(cause)),
        }
    }
    for (kind, object) in own {
        cluster.apply(*kind, object)?;
        terminal::inform(&format!("Applied {}", describe(*kind, object)));
    }
    Ok(response)
}
