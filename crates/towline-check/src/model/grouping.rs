//! Which parts make one tunnel.
//!
//! Parts that name each other belong together. Failing that, two parts do if each is the only one near the other,
//! which is what lets a wrong name be found. Anything less certain stays apart, and is reported as not checked.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use towline_manifest::{Backing, Container};

use super::nearby::{Clue, Nearby, Position};
use super::{ApiServer, Binding, Client, Egress, File, Item, Parts, Proxy, Tunnel};
use super::{file_name, pairing, text};

/// A Service may select several servers, but so many alike are tenants that nothing tells apart.
const MOST_SERVERS_OF_A_SERVICE: usize = 8;

/// Bindings that lie no nearer to one tunnel than to another, by the names of their subjects.
pub(super) type SharedBindings<'a> = HashMap<&'a str, Vec<&'a Binding<'a>>>;

/// The first tunnels are those of the servers, in their order.
pub(crate) fn tunnels<'a>(parts: &'a Parts<'a>) -> Vec<Tunnel<'a>> {
    let of_server = |server| Tunnel { server: Some(server), ..Tunnel::new(parts) };
    let mut tunnels: Vec<_> = parts.servers.iter().map(of_server).collect();
    let servers = index(&parts.servers, |server| server.item.position(), server_clues);
    add_services(parts, &servers, &mut tunnels);
    let mut clients = clients(parts);
    let unread = unread_egresses(parts, &clients);
    clients.extend(unread.map(|egress| Client { api_server: None, egress: Some(egress) }));
    add_clients(parts, &servers, clients, &mut tunnels);
    pairing::add_agents(parts, &mut tunnels);
    add_bindings_and_policies(parts, &mut tunnels);
    tunnels
}

pub(super) fn index<'a, T>(
    parts: &'a [T],
    position: impl Fn(&'a T) -> Position<'a>,
    clues: impl Fn(&'a T) -> Vec<Clue>,
) -> Nearby {
    Nearby::new(parts.iter().enumerate().map(|(at, part)| (at, position(part), clues(part))))
}

fn server_clues(server: &Proxy<'_>) -> Vec<Clue> {
    let socket = server.get("uds-name").map(|socket| socket.text);
    let on_node = socket.and_then(|path| host_path(server.container, path));
    let sockets = socket.map(str::to_owned).into_iter().chain(on_node).map(Clue::Socket);
    Clue::labels_of(server.pod()).chain(sockets).chain([Clue::Any]).collect()
}

fn host_path(container: Container<'_>, path: &str) -> Option<String> {
    if let Backing::Host(path) = container.resolve(path)?.backing() { Some(path) } else { None }
}

fn add_services<'a>(parts: &'a Parts<'a>, servers: &Nearby, tunnels: &mut [Tunnel<'a>]) {
    for service in parts.services.iter().copied() {
        let position = service.item.position();
        let candidates = service.candidates(servers).all();
        if candidates.len() > MOST_SERVERS_OF_A_SERVICE {
            continue;
        }
        let selected: Vec<_> =
            candidates.filter(|at| service.selects(parts.servers[*at].pod())).collect();
        match servers.beside(&Clue::Any, position).only() {
            Some(at) if selected.is_empty() => tunnels[at].stray_services.push(service),
            _ => selected.into_iter().for_each(|at| tunnels[at].services.push(service)),
        }
    }
}

/// Each API server, with the egress file that its mounts lead to or else a loose one that lies beside it.
fn clients<'a>(parts: &'a Parts<'a>) -> Vec<Client<'a>> {
    let held: HashMap<_, _> = parts
        .egresses
        .iter()
        .filter_map(|egress| Some((egress.item.holder.clone()?, egress)))
        .collect();
    let by_holder: HashMap<_, _> =
        held.iter().map(|((holder, _), egress)| (*holder, *egress)).collect();
    let loose = index(
        &parts.egresses,
        |egress| egress.item.position(),
        |egress| match egress.holder {
            None => vec![
                Clue::FileName(file_name(egress.place().source().name()).to_owned()),
                Clue::Any,
            ],
            Some(_) => Vec::new(),
        },
    );
    let readers = index(
        &parts.api_servers,
        |it| it.item.position(),
        |it| {
            let path =
                it.value("egress-selector-config-file").map(|path| Clue::FileName(path.to_owned()));
            path.into_iter().chain(it.may_read_egress_file().then_some(Clue::Any)).collect()
        },
    );
    let egress_of = |api_server: &'a ApiServer<'a>| {
        let Some(path) = api_server.value("egress-selector-config-file") else {
            return mounted_holders(parts, api_server)
                .find_map(|holder| by_holder.get(&holder).copied());
        };
        if let File::Text { holder, entry, .. } =
            parts.files.open(api_server.item, api_server.container(), path)
        {
            return held.get(&(holder, entry.key.clone())).copied();
        }
        let site = &api_server.item.site;
        let beside = |clue: Clue| {
            let egress = &parts.egresses[loose.anywhere(&clue, site).only()?];
            let rivals = readers.anywhere(&Clue::Any, &egress.item.site);
            let alike = readers.anywhere(&Clue::FileName(path.to_owned()), &egress.item.site);
            (rivals.has_one_at(site)
                && (clue != Clue::Any || rivals.all().len() == alike.all().len()))
            .then_some(egress)
        };
        beside(Clue::FileName(file_name(path).to_owned())).or_else(|| beside(Clue::Any))
    };
    parts
        .api_servers
        .iter()
        .map(|it| Client { api_server: Some(it), egress: egress_of(it) })
        .collect()
}

/// The ConfigMaps that the API server's pod mounts.
fn mounted_holders<'a>(
    parts: &'a Parts<'a>,
    api_server: &'a ApiServer<'a>,
) -> impl Iterator<Item = usize> {
    let volumes = api_server.container().pod.volumes().iter();
    volumes.filter_map(|it| {
        parts.files.named("ConfigMap", text(it.get("configMap")?, "name")?, api_server.item)
    })
}

fn unread_egresses<'a>(
    parts: &'a Parts<'a>,
    clients: &[Client<'a>],
) -> impl Iterator<Item = &'a Egress<'a>> + use<'a> {
    let read: HashSet<_> =
        clients.iter().filter_map(|client| client.egress.map(std::ptr::from_ref)).collect();
    parts.egresses.iter().filter(move |egress| !read.contains(&std::ptr::from_ref(*egress)))
}

/// API servers first, so that an egress file that none reads goes only to a server that still lacks one.
fn add_clients<'a>(
    parts: &'a Parts<'a>,
    servers: &Nearby,
    clients: Vec<Client<'a>>,
    tunnels: &mut Vec<Tunnel<'a>>,
) {
    let sidecars: HashMap<*const Item, usize> = parts
        .servers
        .iter()
        .enumerate()
        .map(|(at, server)| (std::ptr::from_ref(server.item), at))
        .collect();
    let mut others = Vec::new();
    for client in clients {
        match client.api_server.and_then(|it| sidecars.get(&std::ptr::from_ref(it.item))) {
            Some(at) => tunnels[*at].clients.push(client),
            None => others.extend(client.item().map(|item| (client, item))),
        }
    }
    let behind = tunnels_by_service(tunnels);
    let named = |client: Client<'a>, item: &Item| {
        let cluster = client.cluster()?;
        if let Some((path, _)) = cluster.socket() {
            let path = client
                .api_server
                .map_or(Some(path.to_owned()), |it| host_path(it.container(), path))?;
            let socket = Clue::Socket(path);
            // Pods of any namespace share a node's folders.
            let on_node = || client.api_server.and(servers.anywhere(&socket, &item.site).only());
            return servers.beside(&socket, item.position()).only().or_else(on_node);
        }
        let service = parts.service_at(cluster.address()?.0.host, item)?;
        behind.get(&std::ptr::from_ref(service.item)).copied()
    };
    for group in others.chunk_by(|a, b| a.0.api_server.is_some() == b.0.api_server.is_some()) {
        let rivals = index(group, |(_, item)| item.position(), |_| vec![Clue::Any]);
        for (client, item) in group.iter().copied() {
            let rivals_at =
                |at: usize| rivals.beside(&Clue::Any, parts.servers[at].item.position());
            let is_taken = |at: usize| {
                !tunnels[at].clients.is_empty() && !rivals_at(at).has_one_at(&item.site)
            };
            let by_name = named(client, item).filter(|at| !is_taken(*at));
            let alone = servers.beside(&Clue::Any, item.position()).only();
            let alone = alone.filter(|at| {
                rivals_at(*at).only().is_some() && rivals_at(*at).has_one_at(&item.site)
            });
            let is_joined = by_name
                .or(alone)
                .is_some_and(|at| join(&mut tunnels[at], client, by_name.is_some()));
            if !is_joined
                && (client.egress.is_some()
                    || client.api_server.is_some_and(|it| it.found.egress_flag().is_some()))
            {
                tunnels.push(Tunnel { clients: vec![client], ..Tunnel::new(parts) });
            }
        }
    }
}

pub(super) fn tunnels_by_service(tunnels: &[Tunnel<'_>]) -> HashMap<*const Item, usize> {
    let services = tunnels
        .iter()
        .enumerate()
        .flat_map(|(at, tunnel)| tunnel.services.iter().map(move |it| (it, at)));
    services.map(|(service, at)| (std::ptr::from_ref(service.item), at)).collect()
}

/// Whether the tunnel had room for the client.
fn join<'a>(tunnel: &mut Tunnel<'a>, client: Client<'a>, is_named: bool) -> bool {
    match (client.api_server, tunnel.clients.first_mut()) {
        (None, Some(first)) if first.egress.is_none() => first.egress = client.egress,
        (_, None) => tunnel.clients.push(client),
        (Some(_), Some(_)) if is_named => tunnel.clients.push(client),
        _ => return false,
    }
    true
}

fn add_bindings_and_policies<'a>(parts: &'a Parts<'a>, tunnels: &mut [Tunnel<'a>]) {
    let owners = Nearby::new(tunnels.iter().enumerate().flat_map(|(at, tunnel)| {
        tunnel.proxies().map(move |proxy| {
            let name = proxy.tunnel_name().map(|name| Clue::TunnelName(name.to_owned()));
            (at, proxy.item.position(), name.into_iter().chain([Clue::Any]))
        })
    }));
    let owner = |item: &Item| {
        let name =
            item.object.label("towline.dev/tunnel").map(|name| Clue::TunnelName(name.to_owned()));
        name.into_iter().chain([Clue::Any]).find_map(|clue| {
            let mut nearest = owners.anywhere(&clue, &item.site).all();
            nearest.next().filter(|first| nearest.all(|other| other == *first))
        })
    };
    let mut shared = SharedBindings::new();
    let mut seen = HashSet::new();
    for binding in &parts.bindings {
        let object = &binding.item.object;
        match owner(binding.item) {
            Some(at) => tunnels[at].bindings.push(binding),
            // A fleet repeats one binding for each of its clusters.
            None if seen.insert((
                &binding.subjects,
                object.namespace(),
                object.text(&["roleRef", "name"]),
            )) =>
            {
                binding
                    .subjects
                    .iter()
                    .for_each(|it| shared.entry(it.name()).or_default().push(binding));
            }
            None => {}
        }
    }
    let shared = Rc::new(shared);
    tunnels.iter_mut().for_each(|tunnel| tunnel.shared_bindings = shared.clone());
    for (policy, at) in parts.policies.iter().filter_map(|policy| Some((policy, owner(policy)?))) {
        tunnels[at].policies.push(policy);
    }
}
