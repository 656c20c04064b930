//! A Tunnel as it is written, before what only a command can know is filled in.

use serde_json::Value;
use towline_diagnostic::{Diagnostic, Place, Result, Source};
use towline_manifest::SERVER_METADATA;
use towline_yaml::{Data, Node, Scalar, look_alike};

use super::{
    Address, Bootstrap, Invalid, KubernetesVersion, Overlay, Tunnel, conform, overlay, read, schema,
};

pub const API_VERSION: &str = "towline.dev/v1";

/// The name of a Tunnel that gives none.
const DEFAULT_NAME: &str = "default";

/// The name of the text that `--set` fills where there is no file.
const BLANK: &str = "<command line>";

/// A document of kind Tunnel, not yet checked.
#[derive(Clone, Debug)]
pub struct Draft(Node);

/// What a command has found out, and a Tunnel may leave open.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The version of the API server's image, for `kubernetesVersion: auto`.
    pub kubernetes: Option<KubernetesVersion>,
    /// The bootstrap node's address. It takes the place of `endpoint.host`.
    pub host: Option<Address>,
}

impl Draft {
    /// The Tunnels of a file: at least one, and nothing else.
    pub fn read(source: &Source) -> Result<Vec<Self>> {
        let drafts = documents(source)?.into_iter().map(Self::new).collect::<Result<Vec<_>>>()?;
        if drafts.is_empty() {
            return Err(Self::none_in(source.name()));
        }
        Ok(drafts)
    }

    /// The Tunnels of a file in a folder, where other YAML lies too. One that is misspelt is still an error.
    pub fn read_among_others(source: &Source) -> Result<Vec<Self>> {
        let mut documents = documents(source)?;
        if documents.is_empty() {
            return Err(Self::none_in(source.name()));
        }
        documents.retain(Self::is_meant_as_tunnel);
        documents.into_iter().map(Self::new).collect()
    }

    pub fn none_in(path: &str) -> Diagnostic {
        Diagnostic::error(format!("{path} holds no Tunnel"))
            .with_help("`towline init` prints one to start from")
    }

    pub fn new(mut document: Node) -> Result<Self> {
        if Self::is_tunnel(&document) {
            remove_what_a_cluster_adds(&mut document);
            return Ok(Self(document));
        }
        let error = Diagnostic::error("this document is not a Tunnel");
        let error = match document.get("kind") {
            Some(kind) => error.at(&kind.place, "expected Tunnel"),
            None => {
                let first = document.entries().first().map(|entry| &entry.key_place);
                error.at(first.unwrap_or(&document.place), "it has no `kind`")
            }
        };
        Err(look_alike::explain(error.with_help(format!(
            "a Tunnel starts with `apiVersion: {API_VERSION}` and `kind: Tunnel`; `towline init` prints one"
        ))))
    }

    pub fn is_tunnel(document: &Node) -> bool {
        let kind = document.get("kind").and_then(Node::as_str);
        kind.is_some_and(|kind| kind.eq_ignore_ascii_case("Tunnel"))
    }

    /// A Tunnel has three signs, so that it is known with one of them misspelt, and told from other projects' Tunnels.
    pub fn is_meant_as_tunnel(document: &Node) -> bool {
        let group = document.get("apiVersion").and_then(Node::as_str).unwrap_or_default();
        let signs = [
            group.starts_with("towline") || !group.contains('/') && Self::is_tunnel(document),
            Self::is_tunnel(document),
            document.at(&["spec", "kubernetesVersion"]).is_some(),
        ];
        let is_garbled = document.as_str().is_some_and(|text| text.contains(API_VERSION));
        signs.into_iter().filter(|sign| *sign).count() >= 2 || is_garbled
    }

    /// A Tunnel with nothing but a name, for `--set` to fill.
    pub fn blank(name: Option<&str>) -> Result<Self> {
        let text = format!("apiVersion: {API_VERSION}\nkind: Tunnel\nspec: {{}}\n");
        let mut draft = Self::only(Self::read(&Source::new(BLANK, text))?)?;
        draft.rename(name.unwrap_or(DEFAULT_NAME));
        Ok(draft)
    }

    /// The one Tunnel, for a command that cannot take several.
    pub fn only(drafts: Vec<Self>) -> Result<Self> {
        <[Self; 1]>::try_from(drafts).map(|[draft]| draft).map_err(|drafts| {
            let error = Diagnostic::error(format!("expected one Tunnel, found {}", drafts.len()));
            let shown = drafts.iter().take(3);
            shown
                .fold(error, |error, draft| error.at(draft.place(), ""))
                .with_help("choose one with --name")
        })
    }

    pub fn set(&mut self, overlay: &Overlay) -> Result<()> {
        overlay.apply(&mut self.0)
    }

    /// Gives it the name of a `--name` flag.
    pub fn rename(&mut self, name: &str) {
        let place = Source::new("--name", name).place(0..name.len());
        let slot = overlay::child(overlay::child(&mut self.0, "metadata", &place), "name", &place);
        *slot = Node { data: Data::Scalar(Scalar::Text(name.to_owned().into())), place };
    }

    /// The document, with each value in the spelling of the schema.
    pub fn to_json(&self) -> Value {
        self.conformed().0.to_json()
    }

    pub fn name(&self) -> String {
        let written = self.0.at(&["metadata", "name"]).and_then(conform::text_of);
        written.unwrap_or_else(|| DEFAULT_NAME.to_owned())
    }

    /// Where its name is written.
    pub fn place(&self) -> &Place {
        &self.0.at(&["metadata", "name"]).or_else(|| self.0.get("kind")).unwrap_or(&self.0).place
    }

    /// Whether it has an `endpoint.host`.
    pub fn has_host(&self) -> bool {
        self.0.at(&["spec", "endpoint", "host"]).is_some()
    }

    /// Its `bootstrap` section, which says whether and how to look for the host. Faults are left to [`Self::finish`].
    pub fn bootstrap(&self) -> Option<Bootstrap> {
        self.0.get("spec")?.entry("bootstrap")?;
        read::bootstrap(self.conformed().0.get("spec")?)
    }

    /// Checks it, and reports every fault at once.
    pub fn finish(&self, known: &Known) -> Result<Tunnel, Invalid> {
        let (document, mut findings) = self.conformed();
        let tunnel = read::tunnel(self.name(), &document, known, &mut findings);
        findings.sort_by_key(|finding| {
            let place = finding.labels().first().map(|label| &label.place);
            place.map(|place| (place.source() != document.place.source(), place.span().start))
        });
        match tunnel {
            Some(tunnel) if !findings.iter().any(Diagnostic::is_error) => {
                findings.extend(look_alike::warning(&document));
                Ok(Tunnel { advice: findings, ..tunnel })
            }
            _ => Err(findings
                .into_iter()
                .filter(Diagnostic::is_error)
                .map(|error| look_alike::explain(error.without_places_in(BLANK)))
                .collect()),
        }
    }

    fn conformed(&self) -> (Node, Vec<Diagnostic>) {
        let mut document = self.0.clone();
        let errors = conform::conform(&mut document, schema::json_schema());
        (document, errors)
    }
}

/// With each list replaced by its items, be it JSON's or kubectl's.
fn documents(source: &Source) -> Result<Vec<Node>> {
    let mut documents = Vec::new();
    for document in towline_yaml::parse(source).map_err(look_alike::explain)? {
        let kind = document.get("kind").and_then(Node::as_str);
        match document.entry("items").filter(|_| matches!(kind, Some("List" | "TunnelList"))) {
            Some(items) => documents.extend_from_slice(items.value.items()),
            None => match document.data {
                Data::List(items, _) => documents.extend(items),
                _ => documents.push(document),
            },
        }
    }
    Ok(documents)
}

fn remove_what_a_cluster_adds(document: &mut Node) {
    let Data::Map(entries, _) = &mut document.data else { return };
    entries.retain(|entry| entry.key != "status");
    for metadata in entries.iter_mut().filter(|entry| entry.key == "metadata") {
        if let Data::Map(fields, _) = &mut metadata.value.data {
            fields.retain(|field| !SERVER_METADATA.contains(&field.key.as_str()));
        }
    }
}
