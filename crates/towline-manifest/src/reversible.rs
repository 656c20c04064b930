//! Edits whose undoing gives back the original bytes, from the edited text alone.
//!
//! An edit is undone by meaning, so that also works after kustomize or an API server has rewritten the object. To
//! see what that would lose of the spelling, the undoing is tried at once, and the difference goes into an annotation.

use serde_json::{Value, json};
use towline_diagnostic::{Result, Source};
use towline_yaml::edit::{Spelling, respell, spellings};

use crate::{Draft, Manifests, Object};

type Changes<'a> = [(&'a Object, Value)];

pub struct Reversible<'u> {
    /// The annotation for spellings. Most files need none.
    pub annotation: &'static str,
    /// Takes the edit out of an object, and leaves one without it as it is.
    pub undo: &'u dyn Fn(&mut Draft<'_>) -> Result<()>,
}

impl Reversible<'_> {
    /// As [`Manifests::rewrite`], with new objects, each beside one that is there. The changes in `edits` are those that `undo` takes back.
    pub fn apply(
        &self,
        manifests: &Manifests,
        edits: &Changes<'_>,
        others: &Changes<'_>,
        additions: &Changes<'_>,
    ) -> Result<String> {
        let mut edits: Vec<_> =
            edits.iter().filter(|(object, new)| object.node().to_json() != *new).cloned().collect();
        if !edits.is_empty() {
            let lost = self.lost_spellings(manifests, &edits)?;
            for ((object, value), lost) in edits.iter_mut().zip(lost) {
                let mut draft = Draft::of(object);
                draft.value = value.take();
                if lost.is_empty() {
                    draft.remove_annotation(self.annotation);
                } else {
                    draft.annotate(self.annotation, json!(lost).to_string())?;
                }
                *value = draft.value;
            }
        }
        manifests.rewrite_and_add(&[&edits, others].concat(), additions)
    }

    fn lost_spellings(
        &self,
        manifests: &Manifests,
        edits: &Changes<'_>,
    ) -> Result<Vec<Vec<Spelling>>> {
        let objects: Vec<&Object> = edits.iter().map(|(object, _)| *object).collect();
        let original = manifests.reread(self.revert(manifests, &objects, &[])?);
        let edited = manifests.reread(manifests.rewrite(edits)?);
        let counterparts: Vec<&Object> =
            objects.iter().filter_map(|object| edited.counterpart(object)).collect();
        let restored = manifests.reread(edited.rewrite(&self.undone(&counterparts)?)?);

        let mut lost = vec![Vec::new(); objects.len()];
        for (index, (original, restored)) in
            original.documents.iter().zip(&restored.documents).enumerate()
        {
            let found = spellings(original, restored);
            // An edit that also removes something for good has no original to go back to.
            if found.is_empty() || original.to_json() != restored.to_json() {
                continue;
            }
            for spelling in found {
                let in_document =
                    || objects.iter().enumerate().filter(|(_, object)| object.index == index);
                let owner = in_document().find(|(_, object)| spelling.lies_in(&object.steps()));
                if let Some((owner, _)) = owner.or_else(|| in_document().next()) {
                    lost[owner].push(spelling);
                }
            }
        }
        Ok(lost)
    }

    fn undone<'a>(&self, objects: &[&'a Object]) -> Result<Vec<(&'a Object, Value)>> {
        let undo = |object: &&'a Object| {
            let mut draft = Draft::of(object);
            draft.remove_annotation(self.annotation);
            (self.undo)(&mut draft).map(|()| draft.finish())
        };
        objects.iter().map(undo).collect()
    }

    /// The text with the edit taken out of `objects`, and without the objects that came with it.
    pub fn revert(
        &self,
        manifests: &Manifests,
        objects: &[&Object],
        added: &[&Object],
    ) -> Result<String> {
        let mut changes = self.undone(objects)?;
        changes.extend(added.iter().map(|object| (*object, Value::Null)));
        let text = manifests.rewrite(&changes)?;
        // A spelling that cannot be read, or no longer fits, changes no meaning by its absence.
        let stored = objects.iter().filter_map(|object| {
            let spellings: Vec<Spelling> =
                serde_json::from_str(object.annotation(self.annotation)?).ok()?;
            let gone =
                added.iter().filter(|other| other.path.is_empty() && other.index < object.index);
            Some((object.index - gone.count(), spellings))
        });
        let stored: Vec<_> = stored.collect();
        if stored.is_empty() {
            return Ok(text);
        }
        let restored = manifests.reread(text.clone());
        let placed = stored.iter().flat_map(|(index, spellings)| {
            spellings
                .iter()
                .filter_map(|spelling| Some((&**restored.documents.get(*index)?, spelling)))
        });
        Ok(respell(&restored.source, &placed.collect::<Vec<_>>()).unwrap_or(text))
    }
}

impl Manifests {
    /// The objects of an edited text, under this file's name.
    pub fn reread(&self, text: String) -> Self {
        Self::read(&Source::new(self.source.name(), text))
    }

    fn counterpart(&self, object: &Object) -> Option<&Object> {
        let found = self.objects.binary_search_by_key(&(object.index, &object.path), |other| {
            (other.index, &other.path)
        });
        self.objects.get(found.ok()?)
    }
}
