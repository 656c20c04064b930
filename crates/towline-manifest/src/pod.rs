//! Pod specs and their containers.

use towline_yaml::Node;

use crate::{Image, Object};

const TEMPLATE_PATHS: [&[&str]; 4] =
    [&["spec", "template"], &[], &["spec", "jobTemplate", "spec", "template"], &["template"]];

/// A Pod, or the pod template of a workload.
#[derive(Clone, Copy, Debug)]
pub struct Pod<'a> {
    /// The Pod or workload.
    pub object: &'a Object,
    /// The keys from the object to [`Self::template`]. Empty for a Pod.
    pub path: &'static [&'static str],
    /// The map that contains `metadata` and `spec`.
    pub template: &'a Node,
    /// The pod spec.
    pub spec: &'a Node,
}

impl<'a> Pod<'a> {
    pub(crate) fn of(object: &'a Object) -> Option<Self> {
        TEMPLATE_PATHS.into_iter().find_map(|path| {
            let template = object.at(path)?;
            let spec = template.get("spec")?;
            // A patch may have only init containers.
            spec.get("containers").or(spec.get("initContainers")).map(|_| Self {
                object,
                path,
                template,
                spec,
            })
        })
    }

    /// Returns the init containers followed by the regular containers.
    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        ["initContainers", "containers"].into_iter().flat_map(move |field| {
            let nodes = list(self.spec, field).iter().enumerate();
            nodes.map(move |(index, node)| Container { pod: self, node, field, index })
        })
    }

    /// Returns the entries of `spec.volumes`.
    pub fn volumes(self) -> &'a [Node] {
        list(self.spec, "volumes")
    }

    /// Returns the last volume called `name`.
    pub fn volume(self, name: &str) -> Option<&'a Node> {
        named(self.volumes(), name)
    }

    /// Returns the value of a pod label.
    pub fn label(self, key: &str) -> Option<&'a str> {
        self.template.at(&["metadata", "labels", key])?.as_str()
    }

    /// Returns the value of a pod annotation.
    pub fn annotation(self, key: &str) -> Option<&'a str> {
        self.template.at(&["metadata", "annotations", key])?.as_str()
    }

    /// Whether the pod sets `hostNetwork: true`.
    pub fn uses_host_network(self) -> bool {
        self.spec.get("hostNetwork").and_then(Node::as_bool) == Some(true)
    }

    /// Returns the name of the pod's service account, or `default` if none is set.
    pub fn service_account(self) -> &'a str {
        let name = |key| self.spec.get(key)?.as_str().filter(|name| !name.is_empty());
        name("serviceAccountName").or_else(|| name("serviceAccount")).unwrap_or("default")
    }

    /// Returns the workload's `spec.replicas`, if it is set.
    pub fn replicas(self) -> Option<&'a Node> {
        self.object.at(&["spec", "replicas"])
    }
}

/// A container or init container of a pod.
#[derive(Clone, Copy, Debug)]
pub struct Container<'a> {
    /// The pod that it belongs to.
    pub pod: Pod<'a>,
    /// The container's YAML tree.
    pub node: &'a Node,
    /// The list that it is in: `containers` or `initContainers`.
    pub field: &'static str,
    /// Its position in that list.
    pub index: usize,
}

/// When a container runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Runs to completion before the regular containers start.
    Init,
    /// An init container with `restartPolicy: Always`: it starts before the others and stops after them.
    NativeSidecar,
    /// A regular container.
    Main,
}

/// The user and groups that a container runs as. The image determines whatever is `None`.
#[derive(Clone, Debug, Default)]
pub struct RunAs<'a> {
    /// The effective `runAsUser`.
    pub user: Option<&'a Node>,
    /// The effective `runAsGroup`.
    pub group: Option<&'a Node>,
    /// The pod's `fsGroup`, which owns all volumes except host paths and is added to every container's
    /// groups.
    pub fs_group: Option<&'a Node>,
    /// The pod's `supplementalGroups`.
    pub supplemental_groups: &'a [Node],
    /// The effective `runAsNonRoot`.
    pub must_not_be_root: bool,
}

impl RunAs<'_> {
    /// Returns the numeric user ID, if the manifest sets one.
    pub fn uid(&self) -> Option<i64> {
        self.user?.as_i64()
    }

    /// Returns every group ID that the manifest assigns.
    pub fn groups(&self) -> impl Iterator<Item = i64> {
        let groups = self.group.into_iter().chain(self.fs_group).chain(self.supplemental_groups);
        groups.filter_map(Node::as_i64)
    }
}

impl<'a> Container<'a> {
    /// Returns the container's name, or an empty string.
    pub fn name(self) -> &'a str {
        text(self.node, "name").unwrap_or_default()
    }

    /// Returns the container's image, if it is set.
    pub fn image(self) -> Option<Image<'a>> {
        text(self.node, "image").map(Image::parse)
    }

    /// Returns whether this is an init container, a native sidecar or a regular container.
    pub fn role(self) -> Role {
        match (self.field, text(self.node, "restartPolicy")) {
            ("containers", _) => Role::Main,
            (_, Some("Always")) => Role::NativeSidecar,
            _ => Role::Init,
        }
    }

    /// Returns the last `env` entry called `name`, which is the one that takes effect.
    pub fn env(self, name: &str) -> Option<&'a Node> {
        named(list(self.node, "env"), name)
    }

    /// Returns the entries of `ports`.
    pub fn ports(self) -> &'a [Node] {
        list(self.node, "ports")
    }

    /// Returns the entries of `volumeMounts`.
    pub fn mounts(self) -> &'a [Node] {
        list(self.node, "volumeMounts")
    }

    /// Returns the user and groups. The container's security context overrides the pod's.
    pub fn identity(self) -> RunAs<'a> {
        let of_pod = |key| self.pod.spec.at(&["securityContext", key]);
        let effective = |key| self.node.at(&["securityContext", key]).or_else(|| of_pod(key));
        RunAs {
            user: effective("runAsUser"),
            group: effective("runAsGroup"),
            fs_group: of_pod("fsGroup"),
            supplemental_groups: of_pod("supplementalGroups").map_or(&[], Node::items),
            must_not_be_root: effective("runAsNonRoot").and_then(Node::as_bool) == Some(true),
        }
    }
}

pub(crate) fn list<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key).map_or(&[], Node::items)
}

pub(crate) fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str()
}

fn named<'a>(items: &'a [Node], name: &str) -> Option<&'a Node> {
    items.iter().rfind(|item| text(item, "name") == Some(name))
}

#[cfg(test)]
mod tests {
    use crate::read;

    #[test]
    fn the_pod_is_found_in_every_kind_of_workload() {
        let pod = "spec: {containers: [{name: c}]}";
        let manifests = read(&format!(
            "{{kind: Pod, {pod}}}\n---\nspec: {{template: {{{pod}}}}}\n---\n\
             {{kind: PodTemplate, template: {{{pod}}}}}\n---\n\
             {{kind: CronJob, spec: {{jobTemplate: {{spec: {{template: {{{pod}}}}}}}}}}}\n---\nkind: Service"
        ));
        let found: Vec<_> = manifests.objects.iter().map(|object| object.pod().is_some()).collect();
        assert_eq!(found, [true, true, true, true, false]);
    }

    #[test]
    fn the_container_user_overrides_the_pod_user() {
        let manifests = read(
            "spec:\n  securityContext: {runAsUser: 1, runAsGroup: 2, fsGroup: 3, supplementalGroups: [4]}\n  \
             containers: [{securityContext: {runAsUser: 9}}]",
        );
        let identity = manifests.objects[0].pod().unwrap().containers().next().unwrap().identity();
        assert_eq!((identity.uid(), identity.groups().collect()), (Some(9), vec![2, 3, 4]));
    }
}
