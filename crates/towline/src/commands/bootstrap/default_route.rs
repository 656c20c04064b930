//! This node's address, as its routing table has it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use towline_core::bootstrap::is_dialable;
use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::tunnel::IpFamily;

/// The source address of the default route. Connecting a UDP socket looks the route up, and sends nothing.
pub(super) fn source_address(family: IpFamily) -> Result<IpAddr> {
    // No host has these addresses. A test network may use the range of one, so two must agree.
    let (name, any, elsewhere): (_, IpAddr, [IpAddr; 3]) = match family {
        IpFamily::V4 => (
            "IPv4",
            Ipv4Addr::UNSPECIFIED.into(),
            [[198, 51, 100, 1], [203, 0, 113, 1], [240, 0, 0, 1]].map(IpAddr::from),
        ),
        IpFamily::V6 => {
            let prefixes = [[0x2001, 0xdb8], [0x2001, 2], [0x3fff, 0]];
            (
                "IPv6",
                Ipv6Addr::UNSPECIFIED.into(),
                prefixes.map(|[a, b]| [a, b, 0, 0, 0, 0, 0, 1].into()),
            )
        }
    };
    let source_towards = |target: &IpAddr| {
        let socket = UdpSocket::bind((any, 0)).ok()?;
        socket.connect((*target, 9)).and_then(|()| socket.local_addr()).ok().map(|local| local.ip())
    };
    let sources: Vec<IpAddr> =
        elsewhere.iter().filter_map(source_towards).filter(|source| is_dialable(*source)).collect();
    let agreed =
        sources.iter().find(|source| sources.iter().filter(|other| other == source).count() > 1);
    agreed.copied().ok_or_else(|| {
        Diagnostic::error(format!("this node has no {name} default route to take its address from"))
            .with_help("pass --node-ip ADDRESS, or set endpoint.host or another bootstrap.ipFamily in the Tunnel")
    })
}
