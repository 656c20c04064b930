//! The one opening that the tunnel needs. towline does not know the installer's firewall, so it only prints the rule.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use towline_konnectivity::Tunnel;

const PROTOCOL: &str = "TCP";
const FROM: &str = "the cluster's nodes";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub port: u16,
    /// The bootstrap node's address.
    pub to: String,
}

impl Rule {
    pub fn of(tunnel: &Tunnel) -> Self {
        Self { port: tunnel.endpoint().port, to: tunnel.endpoint().host.to_string() }
    }
}

/// What the installer must do to its firewall.
#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    Open(&'a Rule),
    Close(&'a Rule),
    /// With the reason.
    Nothing(&'a str),
}

impl Action<'_> {
    pub fn to_text(self) -> String {
        match self {
            Self::Open(Rule { port, to }) => {
                format!("Open {PROTOCOL} port {port} from {FROM} to {to}.\n")
            }
            Self::Close(Rule { port, to }) => {
                format!("Close {PROTOCOL} port {port} from {FROM} to {to}.\n")
            }
            Self::Nothing(reason) => format!("Nothing to do: {reason}.\n"),
        }
    }

    pub fn to_json(self) -> Value {
        let (action, Rule { port, to }) = match self {
            Self::Open(rule) => ("open", rule),
            Self::Close(rule) => ("close", rule),
            Self::Nothing(reason) => return json!({"action": "none", "reason": reason}),
        };
        json!({"action": action, "protocol": PROTOCOL, "port": port, "from": "nodes", "to": to})
    }
}
