//! Lists what a template file contains, whether or not it runs.

use std::iter;

use crate::file::Body;
use crate::parse::{Branch, Constant, Ids, Node, Operand, Parts, Pipeline, Span, Term};
use crate::{Environment, Options, Result, State, Str};

/// The parts of a template file, with the spans that a [`crate::Event`] reports for them.
#[derive(Debug, Default)]
pub struct Outline {
    /// Each run of text between actions.
    pub texts: Vec<Span>,
    /// Each action and condition.
    pub actions: Vec<Span>,
    /// The conditions of each `if`, `with` and `range`.
    pub blocks: Vec<Vec<Span>>,
    /// The name and span of each `define`.
    pub definitions: Vec<(Str, Span)>,
    /// For each of `definitions`, the offset at which its last text or action ends.
    pub definition_ends: Vec<u32>,
    /// Each operand that can name a key.
    pub mentions: Vec<Mention>,
}

/// A chain of fields such as `.Values.image.tag`, or a string, which `index` and `get` use as a key.
#[derive(Debug)]
pub struct Mention {
    /// The fields, or the string alone.
    pub keys: Vec<Str>,
    /// The action or condition that contains it.
    pub action: Span,
    /// The first condition of each block around it, outermost first.
    pub guards: Vec<Span>,
}

impl Environment {
    /// Outlines a file, and parses it unless a render already has.
    pub fn outline(&self, name: &str, source: &Str) -> Result<Outline> {
        let file = State::new(self, Options::default()).file(&name.into(), source)?;
        let parts = &file.body.tree.parts;
        let mut walker = Walker { source, parts, outline: Outline::default(), guards: Vec::new() };
        iter::once(&file.body).chain(file.definitions.values()).for_each(|body| walker.body(body));
        Ok(walker.outline)
    }
}

struct Walker<'a> {
    source: &'a Str,
    parts: &'a Parts,
    outline: Outline,
    guards: Vec<Span>,
}

impl Walker<'_> {
    fn body(&mut self, body: &Body) {
        self.outline.definitions.extend(body.definition.clone());
        let (texts, actions) = (self.outline.texts.len(), self.outline.actions.len());
        self.nodes(body.nodes);
        if let Some((_, span)) = &body.definition {
            let own = self.outline.texts[texts..].iter().chain(&self.outline.actions[actions..]);
            self.outline.definition_ends.push(own.map(|it| it.end).fold(span.end, u32::max));
        }
    }

    fn nodes(&mut self, nodes: Ids<Node>) {
        let parts = self.parts;
        for node in &parts.nodes[nodes] {
            match node {
                Node::Text(span) => self.outline.texts.push(*span),
                Node::Action(pipeline) => self.action(pipeline),
                Node::Choice { branches, otherwise, .. } => {
                    self.block(&parts.branches[*branches], *otherwise)
                }
                Node::Range { each, otherwise } => {
                    self.block(std::slice::from_ref(&parts.branches[*each]), *otherwise)
                }
                Node::Template(invocation) => {
                    self.outline.actions.push(invocation.span);
                    invocation.dot.iter().for_each(|dot| self.pipeline(&parts.pipelines[*dot]));
                }
                Node::Break | Node::Continue => {}
            }
        }
    }

    fn block(&mut self, branches: &[Branch], otherwise: Ids<Node>) {
        self.outline.blocks.push(branches.iter().map(|branch| branch.pipeline.span).collect());
        let outside = self.guards.len();
        for branch in branches {
            self.action(&branch.pipeline);
            if self.guards.len() == outside {
                self.guards.push(branch.pipeline.span);
            }
            self.nodes(branch.nodes);
        }
        self.nodes(otherwise);
        self.guards.truncate(outside);
    }

    fn action(&mut self, pipeline: &Pipeline) {
        self.outline.actions.push(pipeline.span);
        self.pipeline(pipeline);
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        let parts = self.parts;
        for command in &parts.commands[pipeline.commands] {
            iter::once(&command.head)
                .chain(&parts.operands[command.args])
                .for_each(|it| self.operand(it));
        }
    }

    fn operand(&mut self, operand: &Operand) {
        let keys = match &operand.term {
            Term::Constant(Constant::String(text)) => vec![self.parts.string(*text, self.source)],
            _ => operand.field_names(self.source),
        };
        if !keys.is_empty() {
            let action = self.outline.actions.last().copied().unwrap_or_default();
            self.outline.mentions.push(Mention { keys, action, guards: self.guards.clone() });
        }
        if let Term::Pipeline(pipeline) = operand.term {
            self.pipeline(&self.parts.pipelines[pipeline]);
        }
    }
}
