//! OpenShift's KubeAPIServerConfig, the file that `--openshift-config` names.
//!
//! kube-apiserver turns it into flags, and parses those after its command line. A flag on the command line therefore
//! works, unless the file sets it too.

use towline_yaml::Node;

use crate::{Argument, ArgumentPosition, Embedding, Flag, FlagSyntax, Object};

/// The file's `apiVersion`.
pub const API_VERSION: &str = "kubecontrolplane.config.openshift.io/v1";
/// The file's `kind`.
pub const KIND: &str = "KubeAPIServerConfig";
/// The field that maps each flag's name to a list of values.
pub const ARGUMENTS: &str = "apiServerArguments";

/// The folder of a bootstrap node in which the installer puts the file.
pub const BOOTSTRAP_FOLDER: &str = "/etc/kubernetes/bootstrap-configs";
/// Where the bootstrap API server mounts that folder.
pub const BOOTSTRAP_MOUNT: &str = "/etc/kubernetes/config";
/// The file's name in that folder.
pub const BOOTSTRAP_FILE: &str = "kube-apiserver-config.yaml";

/// Returns the flags that a configuration sets, after its overrides are merged into it as the installer does.
///
/// Objects of other kinds are ignored. The flags are for reading only: they are in no container.
pub fn flags<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Vec<Flag> {
    let configs = objects.into_iter().filter(|object| object.kind() == KIND);
    // Only a complete configuration has to say where to listen.
    let (complete, overrides): (Vec<_>, Vec<_>) =
        configs.partition(|config| config.at(&["servingInfo"]).is_some());
    let mut flags = Vec::new();
    for config in complete.into_iter().chain(overrides) {
        flags.extend(listen_flags(config).into_iter().flatten());
        for entry in config.at(&[ARGUMENTS]).map_or(&[][..], Node::entries) {
            flags.retain(|flag: &Flag| flag.name != entry.key);
            flags.extend(entry.value.items().iter().map(|value| {
                flag(&entry.key, value.as_str().unwrap_or(value.place.text()), value)
            }));
        }
    }
    flags
}

fn listen_flags(config: &Object) -> Option<[Flag; 2]> {
    let address = config.at(&["servingInfo", "bindAddress"])?;
    let (host, port) = address.as_str()?.rsplit_once(':')?;
    let host = host.trim_matches(['[', ']']);
    Some([flag("bind-address", host, address), flag("secure-port", port, address)])
}

fn flag(name: &str, value: &str, origin: &Node) -> Flag {
    let word = Argument {
        text: format!("--{name}={value}"),
        place: origin.place.clone(),
        position: ArgumentPosition { field: ARGUMENTS, index: 0, embedding: Embedding::Item },
    };
    let (name, value) = (name.to_owned(), value.to_owned());
    Flag { name, value, syntax: FlagSyntax::Joined, value_word: word.clone(), word }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read;

    #[test]
    fn an_override_replaces_whole_lists_and_an_argument_wins_over_serving_info() {
        let file = read(
            "{kind: KubeAPIServerConfig, apiServerArguments: {a: [new], b: []}}\n---\n\
             {kind: Other, apiServerArguments: {a: [other]}}\n---\n\
             {kind: KubeAPIServerConfig, servingInfo: {bindAddress: '[::]:6443'},\n \
              apiServerArguments: {a: [x, y], b: [x], c: [x, y], secure-port: ['7443']}}",
        );
        let words: Vec<_> = flags(&file.objects).into_iter().map(|flag| flag.word.text).collect();
        assert_eq!(words.join(" "), "--bind-address=:: --c=x --c=y --secure-port=7443 --a=new");
    }
}
