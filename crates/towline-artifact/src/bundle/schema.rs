//! The JSON Schema of a Bundle file, which both editors and towline validate against.

use serde_json::{Value, json};
use towline_konnectivity::tunnel::API_VERSION;
use towline_manifest::schema::{
    boolean, list_of, object, pattern, requiring, string, string_enum, with,
};

/// The limit for each list.
const MAX_ITEMS: u16 = 5000;

/// The JSON Schema of a Bundle file.
#[rustfmt::skip]
pub fn json_schema() -> Value {
    let any_map = || json!({"type": "object"});
    let list = |item| list_of(item, MAX_ITEMS);
    let metadata = object([
        ("name", "Names the lock file: NAME.images.lock. Default: this file's name.", label()),
        ("labels", "Not used.", any_map()),
        ("annotations", "Not used.", any_map()),
    ]);
    let mut tunnel = requiring(&["path"], object([
        ("path", "A file or folder of Tunnels.", example("tunnel.yaml")),
        ("version", "The version of the agents' charts. Default: 0.1.0.", string()),
    ]));
    tunnel["type"] = json!(["string", "object"]);
    let spec = object([
        ("charts", "The charts, each with the values that it will be installed with.", list(chart())),
        ("tunnels", "Tunnel files. Each Tunnel adds its agent chart and both proxy images.", list(tunnel)),
        ("images", "Images to add, such as those that an operator starts.", list(string())),
        ("skipImages", "Images to leave out. `*` matches any text, and no tag matches every tag.", list(string())),
        ("skipUnusedImages", "Leave out images that only an annotation in Chart.yaml names.", boolean()),
        ("platforms", "The platforms to keep, such as linux/amd64. Default: all.", list(string())),
    ]);
    let mut document = requiring(&["apiVersion", "kind", "spec"], object([
        ("apiVersion", "The version of this format.", string_enum(&[API_VERSION])),
        ("kind", "Always Bundle.", string_enum(&["Bundle"])),
        ("metadata", "The Bundle's name.", metadata),
        ("spec", "What the bundle holds. Paths start at this file.", spec),
    ]));
    document["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    document["title"] = "Bundle".into();
    document["description"] = "Charts, Tunnels and images for `towline bundle`.".into();
    document
}

/// The fields of the function's `HelmChart`.
#[rustfmt::skip]
fn chart() -> Value {
    let strings = || json!({"type": ["array", "string"], "items": string()});
    let version = || json!({"type": ["string", "number"]});
    let integer = |minimum: u32, maximum: u32| json!({"type": "integer", "minimum": minimum, "maximum": maximum});
    let mut chart = object([
        ("chart", "A folder, a .tgz, a URL, REPO/NAME, or a name in `repo`.", example("./web")),
        ("repo", "The URL of the repository that contains the chart.", string()),
        ("version", "The version or range of a chart to download. Default: the newest release.", version()),
        ("devel", "Include pre-releases when there is no version.", boolean()),
        ("files", "In place of `chart`: the chart's files, by name.", json!({"type": "object", "additionalProperties": string()})),
        ("archive", "In place of `chart`: a .tgz in base64.", string()),
        ("releaseName", "The release to render for. It tells two entries of one chart apart.", name(53, r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", "lower-case letters, digits, hyphens and dots")),
        ("namespace", "The release's namespace.", label()),
        ("valuesFiles", "Values files or their URLs. Later ones take precedence.", strings()),
        ("values", "Values, which take precedence over the files.", json!({"type": "object"})),
        ("kubeVersion", "The Kubernetes version for .Capabilities.KubeVersion.", version()),
        ("apiVersions", "Additional APIs for .Capabilities.APIVersions.", strings()),
        ("helmVersion", "The version of Helm to reproduce: 3.19, 4.2.0 or 4.2.4.", version()),
        ("isUpgrade", "Set .Release.IsUpgrade instead of .Release.IsInstall.", boolean()),
        ("skipSchemaValidation", "Skip schema validation.", boolean()),
        ("seed", "Derive random values from this string.", string()),
        ("includeCRDs", "No effect: a bundle always has the whole chart.", boolean()),
        ("noHooks", "Leave out the images of hooks and tests.", boolean()),
        ("skipTests", "Leave out the images of tests.", boolean()),
        ("plainHTTP", "Reach the chart's registry without TLS.", boolean()),
        ("caFile", "CA certificates to trust, in addition to the system's.", string()),
        ("certFile", "A client certificate.", string()),
        ("keyFile", "The private key of the client certificate.", string()),
        ("insecureSkipTLSVerify", "Skip TLS certificate verification.", boolean()),
        ("registryConfig", "Helm's registry credentials file.", string()),
        ("registryTimeout", "Abort a connection that makes no progress for this many seconds.", integer(1, 86_400)),
        ("registryRetries", "The number of retries after a transient failure.", integer(0, 100)),
        ("repositoryConfig", "Helm's list of repositories.", string()),
        ("repositoryCache", "The folder for the indexes of added repositories.", string()),
        ("passCredentials", "Also send the password to other hosts that the repository's index names.", boolean()),
        ("verify", "Require a provenance file that a key in the keyring signed.", boolean()),
        ("keyring", "The keyring for `verify`. Default: pubring.gpg in GnuPG's folder.", string()),
    ]);
    chart["description"] = "A chart entry is a map, such as `{chart: ./web}`.".into();
    chart
}

fn example(text: &str) -> Value {
    json!({"type": "string", "examples": [text]})
}

fn label() -> Value {
    name(63, "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", "lower-case letters, digits and hyphens")
}

fn name(max_length: u32, regex: &str, expected: &str) -> Value {
    with(pattern(regex, expected), json!({"maxLength": max_length}))
}
