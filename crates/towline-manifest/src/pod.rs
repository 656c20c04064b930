//! Pod specs and their containers.

use towline_yaml::Node;

use crate::{Image, Object};

const TEMPLATE_PATHS: [&[&str]; 4] =
    [&["spec", "template"], &[], &["spec", "jobTemplate", "spec", "template"], &["template"]];

/// A Pod, or the pod template of a workload.
#[derive(Clone, Copy, Debug)]
pub struct Pod<'a> {
    pub object: &'a Object,
    /// The keys from the object to [`Self::template`]; none for a Pod.
    pub path: &'static [&'static str],
    /// Holds `metadata` and `spec`.
    pub template: &'a Node,
    pub spec: &'a Node,
}

impl<'a> Pod<'a> {
    pub(crate) fn of(object: &'a Object) -> Option<Self> {
        TEMPLATE_PATHS.into_iter().find_map(|path| {
            let template = object.at(path)?;
            let spec = template.get("spec")?;
            spec.get("containers").map(|_| Self { object, path, template, spec })
        })
    }

    /// The init containers, then the others.
    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        ["initContainers", "containers"].into_iter().flat_map(move |field| {
            let nodes = list(self.spec, field).iter().enumerate();
            nodes.map(move |(index, node)| Container { pod: self, node, field, index })
        })
    }

    pub fn volumes(self) -> &'a [Node] {
        list(self.spec, "volumes")
    }

    pub fn volume(self, name: &str) -> Option<&'a Node> {
        named(self.volumes(), name)
    }

    pub fn label(self, key: &str) -> Option<&'a str> {
        self.template.at(&["metadata", "labels", key])?.as_str()
    }

    pub fn annotation(self, key: &str) -> Option<&'a str> {
        self.template.at(&["metadata", "annotations", key])?.as_str()
    }

    pub fn uses_host_network(self) -> bool {
        self.spec.get("hostNetwork").and_then(Node::as_bool) == Some(true)
    }

    pub fn service_account(self) -> &'a str {
        let name = |key| self.spec.get(key)?.as_str().filter(|name| !name.is_empty());
        name("serviceAccountName").or_else(|| name("serviceAccount")).unwrap_or("default")
    }

    /// The workload's `spec.replicas`, where it is written.
    pub fn replicas(self) -> Option<&'a Node> {
        self.object.at(&["spec", "replicas"])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Container<'a> {
    pub pod: Pod<'a>,
    pub node: &'a Node,
    /// `containers` or `initContainers`.
    pub field: &'static str,
    pub index: usize,
}

/// When a container runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// To its end, before the others start.
    Init,
    /// An init container with `restartPolicy: Always`: it starts before the others and stops after them.
    NativeSidecar,
    Main,
}

/// Who a container runs as. What is `None` is left to its image.
#[derive(Clone, Debug, Default)]
pub struct Identity<'a> {
    pub user: Option<&'a Node>,
    pub group: Option<&'a Node>,
    /// Owns the pod's volumes, but for host paths, and is a group of every container.
    pub fs_group: Option<&'a Node>,
    pub supplemental_groups: &'a [Node],
    pub must_not_be_root: bool,
}

impl Identity<'_> {
    pub fn uid(&self) -> Option<i64> {
        self.user?.as_i64()
    }

    pub fn gid(&self) -> Option<i64> {
        self.group?.as_i64()
    }

    /// Every group that the manifest gives it.
    pub fn groups(&self) -> impl Iterator<Item = i64> {
        self.group
            .into_iter()
            .chain(self.fs_group)
            .chain(self.supplemental_groups)
            .filter_map(Node::as_i64)
    }
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        self.node.get("name").and_then(Node::as_str).unwrap_or_default()
    }

    pub fn image(self) -> Option<Image<'a>> {
        self.node.get("image")?.as_str().map(Image::parse)
    }

    pub fn role(self) -> Role {
        match (self.field, self.node.get("restartPolicy").and_then(Node::as_str)) {
            ("containers", _) => Role::Main,
            (_, Some("Always")) => Role::NativeSidecar,
            _ => Role::Init,
        }
    }

    /// The entry of `env` that counts for this name.
    pub fn env(self, name: &str) -> Option<&'a Node> {
        named(list(self.node, "env"), name)
    }

    pub fn ports(self) -> &'a [Node] {
        list(self.node, "ports")
    }

    pub fn mounts(self) -> &'a [Node] {
        list(self.node, "volumeMounts")
    }

    pub fn identity(self) -> Identity<'a> {
        let of_pod = |key| self.pod.spec.at(&["securityContext", key]);
        let effective = |key| self.node.at(&["securityContext", key]).or_else(|| of_pod(key));
        Identity {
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
    fn every_kind_of_workload_has_its_pod() {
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
    fn a_containers_own_user_wins_over_the_pods() {
        let manifests = read(
            "spec:\n  securityContext: {runAsUser: 1, runAsGroup: 2, fsGroup: 3, supplementalGroups: [4]}\n  \
             containers: [{securityContext: {runAsUser: 9}}]",
        );
        let identity = manifests.objects[0].pod().unwrap().containers().next().unwrap().identity();
        assert_eq!((identity.uid(), identity.groups().collect()), (Some(9), vec![2, 3, 4]));
    }
}
