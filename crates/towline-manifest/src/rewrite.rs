//! Applies changes to objects in place, preserving the rest of the file.

use serde_json::Value;
use towline_diagnostic::Result;
use towline_yaml::edit::{Intended, Replacement, draft, rewrite_parts};
use towline_yaml::{Data, Node};

use crate::{Manifests, Object};

impl Manifests {
    /// Removes and returns the changes that apply to objects in this file.
    pub fn take_own<'a>(&self, changes: &mut Vec<(&'a Object, Value)>) -> Vec<(&'a Object, Value)> {
        changes.extract_if(.., |(object, _)| object.is_in(self)).collect()
    }

    /// Returns the file's text with each object set to its new value. A null value removes the object.
    pub fn rewrite(&self, changes: &[(&Object, Value)]) -> Result<String> {
        self.rewrite_and_add(changes, &[])
    }

    /// Like [`Self::rewrite`], but also adds objects. Each is appended to the List that contains the object
    /// it is paired with, or otherwise to the file.
    pub(crate) fn rewrite_and_add(
        &self,
        changes: &[(&Object, Value)],
        additions: &[(&Object, Value)],
    ) -> Result<String> {
        self.write(&self.intended(changes, additions), changes.is_empty() && additions.is_empty())
    }

    /// Returns the file's text with these strings replaced. It holds the value of only one object at a time.
    pub fn replace_strings(&self, changes: &[(&Object, Vec<Replacement>)]) -> Result<String> {
        let mut documents = self.intended(&[], &[]);
        for (object, strings) in changes {
            if let Some(old) = find(&mut documents, object.index, &object.path) {
                *old = Intended::Replaced(object.node(), strings);
            }
        }
        self.write(&documents, changes.is_empty())
    }

    fn write(&self, documents: &[Intended], is_unchanged: bool) -> Result<String> {
        if let Some(error) = self.errors.first() {
            return Err(error.clone());
        }
        if is_unchanged {
            return Ok(self.source.text().to_owned());
        }
        if !self.has_formatting {
            return Ok(crate::json::lines(&Vec::from_iter(
                documents.iter().map(Intended::to_json),
            )));
        }
        rewrite_parts(&self.source, &self.nodes(), documents)
    }

    /// The first attempt of [`Self::rewrite`], which is not verified and so needs less memory.
    pub(crate) fn draft(&self, changes: &[(&Object, Value)]) -> Option<String> {
        draft(&self.source, &self.nodes(), &self.intended(changes, &[]))
    }

    fn nodes(&self) -> Vec<&Node> {
        self.documents.iter().map(|node| &**node).collect()
    }

    fn intended<'a>(
        &'a self,
        changes: &'a [(&Object, Value)],
        additions: &'a [(&Object, Value)],
    ) -> Vec<Intended<'a>> {
        let mut documents: Vec<Intended> = self.nodes().into_iter().map(Intended::Same).collect();
        for (sibling, value) in additions {
            let parent = sibling.path.split_last().map(|(_, parent)| parent);
            match parent.and_then(|path| items(find(&mut documents, sibling.index, path)?)) {
                Some(items) => items.push(Intended::Value(value)),
                None => documents.push(Intended::Value(value)),
            }
        }
        for (object, value) in changes {
            if let Some(old) = find(&mut documents, object.index, &object.path) {
                *old = Intended::Value(value);
            }
        }
        documents
    }
}

fn find<'s, 'a>(
    documents: &'s mut [Intended<'a>],
    index: usize,
    path: &[usize],
) -> Option<&'s mut Intended<'a>> {
    path.iter().try_fold(documents.get_mut(index)?, |list, at| items(list)?.get_mut(*at))
}

/// Opens a List, or a plain sequence of objects, so that its items can change one by one.
fn items<'s, 'a>(list: &'s mut Intended<'a>) -> Option<&'s mut Vec<Intended<'a>>> {
    if let Intended::Same(node) = *list {
        *list = match &node.data {
            Data::List(items, _) => Intended::Items(items.iter().map(Intended::Same).collect()),
            _ => Intended::Entry(node, "items", Box::new(Intended::Same(node.get("items")?))),
        };
    }
    match list {
        Intended::Items(items) => Some(items),
        Intended::Entry(.., inner) => items(inner),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::read;

    #[test]
    fn objects_are_changed_removed_and_added_inside_their_list() {
        let manifests =
            read("kind: List\nitems:\n- kind: A\n- kind: B # stays\n- kind: C\n---\nkind: D\n");
        let [a, _, c, d] = &manifests.objects[..] else { panic!() };
        let changes = [(a, Value::Null), (c, json!({"kind": "C", "x": 1}))];
        let additions = [(c, json!({"kind": "E"})), (d, json!({"kind": "F"}))];
        assert_eq!(
            manifests.rewrite_and_add(&changes, &additions).unwrap(),
            "kind: List\nitems:\n- kind: B # stays\n- kind: C\n  x: 1\n- kind: E\n---\nkind: D\n---\nkind: F\n"
        );
    }
}
