//! The address under which the cluster's nodes reach this one.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::tunnel::IpFamily;

pub(super) fn parse(text: &str) -> Result<IpAddr> {
    let bare = text.trim().trim_start_matches('[').trim_end_matches(']');
    let refuse = |cause: &str| {
        Diagnostic::error(format!("--node-ip {text:?} {cause}")).with_help(
            "give the address of this node that the others can reach, or leave the flag out",
        )
    };
    let address = bare.parse().map_err(|_| refuse("is not an IP address"))?;
    if is_dialable(address) {
        Ok(address)
    } else {
        Err(refuse("is not an address that another node could dial"))
    }
}

/// The source address of the default route. Connecting a UDP socket looks the route up, and sends nothing.
pub(super) fn of_default_route(family: IpFamily) -> Result<IpAddr> {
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

fn is_dialable(address: IpAddr) -> bool {
    let is_for_one_link = match address {
        IpAddr::V4(address) => address.is_broadcast(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !(is_for_one_link || address.is_unspecified() || address.is_multicast())
}
