//! Edits that can be undone byte for byte, given only the edited text.
//!
//! Undo works on values, so it still works after kustomize or an API server has reformatted the object. To
//! preserve formatting too, each edit is undone once as a trial, and any formatting that the trial loses is
//! stored in an annotation.

use serde_json::{Value, json};
use towline_diagnostic::{Result, Source};
use towline_yaml::edit::{Intended, OriginalText, original_texts, restore_texts};

use crate::{Manifests, Object, ObjectEditor};

type Changes<'a> = [(&'a Object, Value)];

/// One kind of reversible edit, defined by how to undo it.
pub struct ReversibleEdit<'u> {
    /// The annotation that stores the original formatting. Most files do not need it.
    pub annotation: &'static str,
    /// Undoes the edit in one object. It must leave an object without the edit unchanged.
    pub undo: &'u dyn Fn(&mut ObjectEditor<'_>) -> Result<()>,
}

impl ReversibleEdit<'_> {
    /// Returns the edited text, like [`Manifests::rewrite`].
    ///
    /// `edits` are the changes that `undo` reverts, and `others` are applied without recording their
    /// formatting. Each of the `additions` is a new object, paired with an existing object to add it next to.
    pub fn apply<'a>(
        &self,
        manifests: &Manifests,
        mut edits: Vec<(&'a Object, Value)>,
        others: &Changes<'a>,
        additions: &Changes<'_>,
    ) -> Result<String> {
        edits.retain(|(object, new)| object.node().to_json() != *new);
        if !edits.is_empty() && manifests.has_formatting {
            let lost = self.lost_texts(manifests, &edits)?;
            for ((object, value), lost) in edits.iter_mut().zip(lost) {
                let mut editor = ObjectEditor::new(object);
                editor.value = value.take();
                if lost.is_empty() {
                    editor.remove_annotation(self.annotation);
                } else {
                    editor.annotate(self.annotation, json!(lost).to_string())?;
                }
                *value = editor.value;
            }
        }
        edits.extend_from_slice(others);
        manifests.rewrite_and_add(&edits, additions)
    }

    fn lost_texts(
        &self,
        manifests: &Manifests,
        edits: &Changes<'_>,
    ) -> Result<Vec<Vec<OriginalText>>> {
        let objects: Vec<&Object> = edits.iter().map(|(object, _)| *object).collect();
        let original = self.revert(manifests, &objects, &[])?;
        let mut lost = vec![Vec::new(); objects.len()];
        let undo = |write: &dyn Fn(&Manifests, &Changes<'_>) -> Result<String>| {
            let edited = manifests.reread(manifests.rewrite(edits)?);
            let counterparts: Vec<&Object> =
                objects.iter().filter_map(|object| edited.counterpart(object)).collect();
            write(&edited, &self.undone(&counterparts)?)
        };
        // The draft is verified once the edited tree is gone, so that a large List is not in memory three times.
        let draft = undo(&|edited, undone| Ok(edited.draft(undone).unwrap_or_default()))?;
        if draft == original {
            return Ok(lost);
        }
        let original = manifests.reread(original);
        let restored = match Some(manifests.reread(draft)).filter(|it| it.has_values_of(&original))
        {
            Some(restored) => restored,
            None => manifests.reread(undo(&|edited, undone| edited.rewrite(undone))?),
        };
        let documents = original.documents.iter().zip(&restored.documents);
        let mut previous = 0;
        for (index, (original, restored)) in documents.enumerate() {
            let found = original_texts(original, restored);
            // An edit that also removes something permanently cannot be restored exactly.
            if found.is_empty() || !Intended::Same(original).matches(restored) {
                continue;
            }
            for text in found {
                // Texts and objects are usually in the same order, so the search starts at the previous owner.
                let in_document = |first: usize| {
                    (first..objects.len()).chain(0..first).filter(|at| objects[*at].index == index)
                };
                let owner = in_document(previous).find(|at| text.is_within(&objects[*at].steps()));
                if let Some(owner) = owner.or_else(|| in_document(0).next()) {
                    lost[owner].push(text);
                    previous = owner;
                }
            }
        }
        Ok(lost)
    }

    fn undone<'a>(&self, objects: &[&'a Object]) -> Result<Vec<(&'a Object, Value)>> {
        let undo = |object: &&'a Object| {
            let mut editor = ObjectEditor::new(object);
            editor.remove_annotation(self.annotation);
            (self.undo)(&mut editor).map(|()| editor.finish())
        };
        objects.iter().map(undo).collect()
    }

    /// Returns the text with the edit undone in `objects` and with the `added` objects removed.
    pub fn revert(
        &self,
        manifests: &Manifests,
        objects: &[&Object],
        added: &[&Object],
    ) -> Result<String> {
        let mut changes = self.undone(objects)?;
        changes.extend(added.iter().map(|object| (*object, Value::Null)));
        let text = manifests.rewrite(&changes)?;
        // Stored formatting that is invalid or out of date can be ignored, since it does not affect values.
        let stored = objects.iter().filter_map(|object| {
            let originals: Vec<OriginalText> =
                serde_json::from_str(object.annotation(self.annotation)?).ok()?;
            let removed_before =
                added.iter().filter(|other| other.path.is_empty() && other.index < object.index);
            Some((object.index - removed_before.count(), originals))
        });
        let stored: Vec<_> = stored.collect();
        if stored.is_empty() {
            return Ok(text);
        }
        let restored = manifests.reread(text.clone());
        let placed = stored.iter().flat_map(|(index, originals)| {
            originals.iter().filter_map(|text| Some((&**restored.documents.get(*index)?, text)))
        });
        Ok(restore_texts(&restored.source, &placed.collect::<Vec<_>>()).unwrap_or(text))
    }
}

impl Manifests {
    /// Parses edited text under this file's name.
    pub fn reread(&self, text: String) -> Self {
        if text == self.source.text() {
            return self.clone();
        }
        let file = Self::read(&Source::new(self.source.name(), text));
        Self { has_formatting: self.has_formatting, ..file }
    }

    fn has_values_of(&self, other: &Self) -> bool {
        let mut pairs = self.documents.iter().zip(&other.documents);
        self.errors.is_empty()
            && self.documents.len() == other.documents.len()
            && pairs.all(|(own, other)| Intended::Same(own).matches(other))
    }

    fn counterpart(&self, object: &Object) -> Option<&Object> {
        let key = (object.index, &object.path);
        let found = self.objects.binary_search_by_key(&key, |other| (other.index, &other.path));
        self.objects.get(found.ok()?)
    }
}
