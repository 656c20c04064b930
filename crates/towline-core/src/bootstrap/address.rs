//! The address under which the cluster's nodes reach this one.

use std::net::IpAddr;

use towline_diagnostic::{Diagnostic, Result};
use towline_konnectivity::tunnel::{Address, Draft, IpFamily};

/// That of `--node-ip`, else `None` for the Tunnel's `endpoint.host`, else that of the default route.
pub fn node_address(
    flag: Option<&str>,
    draft: &Draft,
    of_default_route: impl FnOnce(IpFamily) -> Result<IpAddr>,
) -> Result<Option<Address>> {
    let address = match (flag, draft.bootstrap()) {
        (Some(text), _) => parse(text)?,
        (None, Some(bootstrap)) if !draft.has_host() => of_default_route(bootstrap.ip_family)?,
        (None, _) => return Ok(None),
    };
    Ok(Some(Address::Ip(address)))
}

fn parse(text: &str) -> Result<IpAddr> {
    let bare = text.trim().trim_start_matches('[').trim_end_matches(']');
    let refuse = |cause: &str| {
        Diagnostic::error(format!("--node-ip {text:?} {cause}")).with_help(
            "give the address of this node that the others can reach, or leave the flag out",
        )
    };
    let address = bare.parse().map(|ip: IpAddr| ip.to_canonical());
    let address = address.map_err(|_| refuse("is not an IP address"))?;
    if is_dialable(address) {
        Ok(address)
    } else {
        Err(refuse("is not an address that another node could dial"))
    }
}

pub fn is_dialable(address: IpAddr) -> bool {
    let is_for_one_link = match address {
        IpAddr::V4(address) => address.is_broadcast(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !(is_for_one_link || address.is_unspecified() || address.is_multicast())
}
