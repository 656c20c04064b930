//! Which API server to edit.

use towline_diagnostic::{Diagnostic, Place, Result};
use towline_manifest::{ApiServer, Container, KUBE_APISERVER, Manifests, Object, Pod, Program};

/// Programs that start kube-apiserver themselves, with flags that no manifest shows.
const DISTRIBUTIONS: Program = Program { names: &["k0s", "k3s", "rke2"], images: &["k0s", "k3s"] };

/// The kinds from which an operator or a distribution makes an API server.
const CONTROL_PLANES: [&str; 10] = [
    "ClusterConfig",
    "HostedCluster",
    "HostedControlPlane",
    "K0sControlPlane",
    "K0smotronControlPlane",
    "KamajiControlPlane",
    "RKE2ControlPlane",
    "Shoot",
    "TalosControlPlane",
    "TenantControlPlane",
];

/// The kinds from which kubeadm does.
const KUBEADM_CONFIGURATIONS: [&str; 2] = ["ClusterConfiguration", "KubeadmControlPlane"];

const MOST_SHOWN: usize = 8;

/// The one API server in the files, or the one that `target` names.
pub fn find<'a>(files: &'a [Manifests], target: Option<&str>) -> Result<ApiServer<'a>> {
    let found = candidates(files, target)?;
    let [api_server] = <[_; 1]>::try_from(found).map_err(|found| match &found[..] {
        [] => none_in(files),
        _ => listing(
            Diagnostic::error(format!("the input holds {} API servers", found.len())),
            &found,
        ),
    })?;
    if let Some(flag) = api_server.flags_file() {
        return Err(Diagnostic::error("this API server takes its flags from a file")
            .at(flag.place(), "the egress flag belongs in that file, which its operator writes")
            .with_help("set up the tunnel through that operator; `towline render --part server` prints the parts"));
    }
    if let Some(place) = &api_server.invocation.other_start {
        return Err(Diagnostic::error("this script starts kube-apiserver in more than one place")
            .at(place, "this one would be left without the tunnel")
            .with_help("start it once, and let the branches choose only its further flags"));
    }
    let container = api_server.container;
    if container.name().is_empty()
        || container.pod.containers().filter(|it| it.name() == container.name()).count() > 1
    {
        return Err(Diagnostic::error("the API server's container has no name of its own")
            .at(
                container
                    .node
                    .entries()
                    .first()
                    .map_or(&container.node.place, |entry| &entry.key_place),
                "Kubernetes would refuse this too",
            )
            .with_help("give each container another `name`"));
    }
    Ok(api_server)
}

/// The API servers that `target` names, or all. Pods and ReplicaSets count only where no workload is there.
pub(super) fn candidates<'a>(
    files: &'a [Manifests],
    target: Option<&str>,
) -> Result<Vec<ApiServer<'a>>> {
    let mut all: Vec<ApiServer<'a>> =
        files.iter().flat_map(|file| &file.objects).flat_map(ApiServer::all_in).collect();
    let is_workload = |found: &ApiServer<'_>| !found.container.pod.object.is_made_by_workload();
    if all.iter().any(is_workload) {
        all.retain(is_workload);
    }
    let Some(target) = target.filter(|_| !all.is_empty()) else { return Ok(all) };
    let names_workload = |found: &ApiServer<'_>| match target.split_once(':') {
        Some((object, container)) => {
            found.container.pod.object.is_called(object) && found.container.name() == container
        }
        None => found.container.pod.object.is_called(target),
    };
    if all.iter().any(names_workload) {
        all.retain(names_workload);
    } else if all.iter().any(|found| found.container.name() == target) {
        all.retain(|found| found.container.name() == target);
    } else {
        return Err(listing(Diagnostic::error(format!("no API server is called {target}")), &all));
    }
    Ok(all)
}

fn listing(error: Diagnostic, found: &[ApiServer<'_>]) -> Diagnostic {
    let error = found.iter().take(MOST_SHOWN).fold(error, |error, ApiServer { container, .. }| {
        error.at(
            container.pod.object.place(),
            format!("{}, container {}", container.pod.object, container.name()),
        )
    });
    error.with_help("choose one with --target: NAME, KIND/NAME, NAMESPACE/NAME or NAME:CONTAINER")
}

pub(super) fn none_in(files: &[Manifests]) -> Diagnostic {
    let error = Diagnostic::error("no container in the input runs kube-apiserver");
    let objects = || files.iter().flat_map(|file| &file.objects);
    let mut containers = objects().filter_map(Object::pod).flat_map(Pod::containers);
    let has_image = |container: &Container<'_>| {
        container.image().is_some_and(|image| KUBE_APISERVER.images.contains(&image.name()))
    };
    if let Some(command) = containers
        .find(has_image)
        .filter(|it| it.runs(&DISTRIBUTIONS).is_none())
        .and_then(|it| it.node.entry("command"))
    {
        return error
            .at(&command.key_place, "this has its image, but runs something else")
            .with_help("flags in a script's file cannot be edited; put them into `args`, or the script after `sh -c`");
    }
    let starts_it = |object: &&Object| {
        CONTROL_PLANES.contains(&object.kind())
            || object
                .pod()
                .is_some_and(|pod| pod.containers().any(|it| it.runs(&DISTRIBUTIONS).is_some()))
    };
    if let Some(object) = objects().find(starts_it) {
        return error
            .at(object.place(), "this starts the API server itself, with flags of its own making")
            .with_help("set up the tunnel in its configuration; `towline render --part server` prints the parts");
    }
    if let Some(object) = objects().find(|it| KUBEADM_CONFIGURATIONS.contains(&it.kind())) {
        return error.at(object.place(), "kubeadm writes the API server's pod from this").with_help(
            "merge in the kubeadm-cluster-configuration.yaml that `towline build` writes for a StaticPod",
        );
    }
    match objects().find_map(|object| Some((object.pod(), etcd_flag(object)?))) {
        Some((Some(_), place)) => error
            .at(&place, "this is an API server's flag, but of a program with another name")
            .with_help("kube-apiserver must be a word of its own in `command` or `args`, or in the script after `sh -c`"),
        Some((None, place)) => error
            .at(&place, "this looks like one, but is in no workload's `containers`")
            .with_help("check the indentation; if another program makes the pod from this, give `inject` what it makes"),
        None => error.with_help("name the file with the API server's Deployment, StatefulSet or Pod"),
    }
}

/// A flag that every API server has.
fn etcd_flag(object: &Object) -> Option<Place> {
    const FLAG: &str = "--etcd-servers";
    let whole = &object.node().place;
    let start = whole.span().start + whole.text().find(FLAG)?;
    Some(whole.source().place(start..start + FLAG.len()))
}
