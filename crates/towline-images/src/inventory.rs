//! The images of a chart, each with the places where it was found.

use std::collections::BTreeMap;

use serde::Serialize;
use towline_diagnostic::{Diagnostic, Result, Source};
use towline_manifest::Manifests;

use crate::find::{find, path_text};
use crate::{Origin, Reference};

/// Where Artifact Hub, Helm's proposal and Bitnami each list a chart's images.
const ANNOTATIONS: [&str; 3] = ["artifacthub.io/images", "helm.sh/images", "images"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Sighting {
    pub origin: Origin,
    /// A template or Chart.yaml; for an added image, who added it.
    pub file: String,
    /// `Kind/name`
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The events of a Helm hook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Image<'a> {
    pub image: String,
    pub found: &'a [Sighting],
}

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    images: BTreeMap<Reference, Vec<Sighting>>,
    pub warnings: Vec<Diagnostic>,
}

impl Inventory {
    pub fn add_objects(&mut self, manifests: &Manifests) {
        let file = manifests.source.name();
        for object in &manifests.objects {
            let found = find(&object.node().to_json());
            let name = format!("{}/{}", object.kind().escape_debug(), object.name().escape_debug());
            for (path, error) in found.unreadable {
                let warning = Diagnostic::warning(error.message())
                    .with_note(format!("at {} of {name}, from {file}", path_text(&path)));
                self.warnings.push(
                    warning.with_help("if a node will pull an image there, name it with --image"),
                );
            }
            for occurrence in found.occurrences {
                let sighting = Sighting {
                    object: Some(name.clone()),
                    field: Some(path_text(&occurrence.path)),
                    hook: object
                        .annotation("helm.sh/hook")
                        .map(|events| events.escape_debug().to_string()),
                    ..Sighting::new(occurrence.origin, file)
                };
                self.insert(occurrence.image, sighting);
            }
        }
    }

    /// `file` names the Chart.yaml that has these annotations.
    pub fn add_declared(&mut self, file: &str, annotations: &BTreeMap<String, String>) {
        for (key, list) in ANNOTATIONS.iter().filter_map(|key| annotations.get_key_value(*key)) {
            for image in declared(list) {
                match image {
                    Ok(image) => {
                        let field = Some(format!("annotations.{key}"));
                        self.insert(
                            image,
                            Sighting { field, ..Sighting::new(Origin::Declared, file) },
                        );
                    }
                    Err(error) => self.warnings.push(
                        Diagnostic::warning(format!(
                            "passed over a part of the annotation {key} in {file}"
                        ))
                        .with_note(error.message()),
                    ),
                }
            }
        }
    }

    pub fn add(&mut self, image: Reference, by: &str) {
        self.insert(image, Sighting::new(Origin::Added, by));
    }

    pub fn skip(&mut self, skips: &[Skip]) {
        for skip in skips.iter().filter(|skip| !self.images.keys().any(|image| skip.matches(image)))
        {
            let known: Vec<String> = self.images.keys().map(ToString::to_string).collect();
            let nearest =
                towline_diagnostic::nearest(&skip.0.to_string(), known.iter().map(String::as_str));
            let warning = Diagnostic::warning(format!("--skip-image {} matches no image", skip.0));
            self.warnings.push(
                nearest
                    .iter()
                    .fold(warning, |w, near| w.with_help(format!("did you mean {near}?"))),
            );
        }
        self.images.retain(|image, _| !skips.iter().any(|skip| skip.matches(image)));
    }

    fn insert(&mut self, image: Reference, sighting: Sighting) {
        let sightings = self.images.entry(image.or_latest()).or_default();
        if sightings.last() != Some(&sighting) {
            sightings.push(sighting);
        }
    }

    /// Sorted; each has a tag or a digest.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.images.keys()
    }

    pub fn images(&self) -> impl Iterator<Item = Image<'_>> {
        self.images.iter().map(|(image, found)| Image { image: image.to_string(), found })
    }
}

impl Sighting {
    fn new(origin: Origin, file: &str) -> Self {
        Self { origin, file: file.to_owned(), object: None, field: None, hook: None }
    }
}

/// A YAML list of references, or of maps with an `image`.
fn declared(list: &str) -> Vec<Result<Reference>> {
    let documents = match towline_yaml::parse(&Source::new("annotation", list)) {
        Ok(documents) => documents,
        Err(error) => return vec![Err(error)],
    };
    let entries = documents.iter().flat_map(|document| match document.items() {
        [] if document.as_str().is_some() || !document.entries().is_empty() => {
            std::slice::from_ref(document)
        }
        items => items,
    });
    let image = |entry: &towline_yaml::Node| match entry.get("image").unwrap_or(entry).as_str() {
        Some(text) => Reference::image(text),
        None => Err(Diagnostic::error("an entry has no `image`")),
    };
    entries.map(image).collect()
}

/// An image to leave alone. Without a tag or a digest, it stands for all of them.
#[derive(Clone, Debug)]
pub struct Skip(Reference);

impl Skip {
    pub fn all(texts: &[String]) -> Result<Vec<Self>> {
        texts.iter().map(|text| Reference::image(text).map(Self)).collect()
    }

    pub(crate) fn matches(&self, image: &Reference) -> bool {
        let (skip, image) = (&self.0, image.clone().or_latest());
        (&skip.host, &skip.repository) == (&image.host, &image.repository)
            && (skip.tag.is_none() || skip.tag == image.tag)
            && (skip.digest.is_none() || skip.digest == image.digest)
    }
}
