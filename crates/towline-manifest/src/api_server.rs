use crate::{Container, Flag, Invocation, Object, Program, Role};

pub const KUBE_APISERVER: Program =
    Program { names: &["kube-apiserver"], images: &["kube-apiserver"] };

/// The API server's flag for its egress file, without dashes.
pub const EGRESS_FLAG: &str = "egress-selector-config-file";

/// A container that runs kube-apiserver.
#[derive(Clone, Debug)]
pub struct ApiServer<'a> {
    pub container: Container<'a>,
    pub invocation: Invocation,
}

impl<'a> ApiServer<'a> {
    /// The API servers of an object, whatever their containers are called.
    pub fn all_in(object: &'a Object) -> impl Iterator<Item = Self> {
        let containers = object.pod().into_iter().flat_map(|pod| pod.containers());
        containers.filter(|container| container.role() != Role::Init).filter_map(|container| {
            Some(Self { container, invocation: container.runs(&KUBE_APISERVER)? })
        })
    }

    /// The flag that names a file with further flags, as OpenShift's API server has.
    pub fn flags_file(&self) -> Option<&Flag> {
        self.invocation.flag("openshift-config")
    }

    pub fn egress_flag(&self) -> Option<&Flag> {
        self.invocation.flag(EGRESS_FLAG)
    }

    /// The N of the Kubernetes 1.N in its image's tag.
    pub fn minor_version(&self) -> Option<u32> {
        minor_version(self.container.image()?.tag?)
    }
}

/// The 34 of `1.34`, `v1.34.3` or `v1.34.3-rke2r1`.
pub(crate) fn minor_version(version: &str) -> Option<u32> {
    let rest = version.strip_prefix('v').unwrap_or(version).strip_prefix("1.")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
