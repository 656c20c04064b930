//! A parsed file, as one thread's renders use it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use crate::Str;
use crate::parse::{Block, Ids, Node, Span, Tree};
use crate::value::memory::Charge;

pub(crate) struct File {
    pub(crate) body: Rc<Body>,
    pub(crate) definitions: BTreeMap<Str, Rc<Body>>,
    _charge: Charge,
}

/// The top level of a file, or the content of one `define` or `block`.
pub(crate) struct Body {
    /// The whole file.
    pub(crate) source: Str,
    pub(crate) tree: Arc<Tree>,
    /// The name and the opening of a `define` or `block`.
    pub(crate) definition: Option<(Str, Span)>,
    pub(crate) nodes: Ids<Node>,
    /// Whether it contains only whitespace and comments.
    pub(crate) is_blank: bool,
}

impl File {
    pub(crate) fn new(source: &Str, tree: &Arc<Tree>) -> Self {
        let body = |definition, Block { nodes, is_blank }| {
            let (source, tree) = (source.clone(), Arc::clone(tree));
            Rc::new(Body { source, tree, definition, nodes, is_blank })
        };
        let mut definitions = BTreeMap::new();
        for definition in &tree.definitions {
            let name = tree.parts.string(definition.name, source);
            definitions
                .insert(name.clone(), body(Some((name, definition.opening)), definition.block));
        }
        Self { body: body(None, tree.top), definitions, _charge: Charge::new(tree.bytes) }
    }
}
