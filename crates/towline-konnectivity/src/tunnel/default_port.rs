//! The server's ports, where a Tunnel names none.

use crate::release::LISTEN_PORTS;

/// For the API server, over TCP.
pub const FRONTEND: u16 = 8131;
/// What agents dial.
pub const ENDPOINT: u16 = 8132;
pub const ADMIN: u16 = 8133;
pub const HEALTH: u16 = 8134;

/// Where it listens for agents that dial this port.
pub fn for_agents(dialled: u16) -> u16 {
    if LISTEN_PORTS.contains(&dialled) { dialled } else { ENDPOINT }
}
