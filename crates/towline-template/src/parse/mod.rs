//! Parses Go templates. This file handles blocks, and `pipeline` handles the content of an action.

mod arena;
mod lexer;
mod pipeline;
mod tree;

use std::collections::BTreeMap;
use std::mem;

pub(crate) use arena::Ids;
pub(crate) use lexer::find_action;
use lexer::{AfterText, Kind, Lexer, Token};
pub use tree::Span;
pub(crate) use tree::*;

use crate::environment::Functions;
use crate::limits::Budget;
use crate::{Error, Result, Str};

pub(crate) fn parse(source: &[u8], functions: &Functions, budget: &Budget) -> Result<Tree> {
    budget.check_string(source.len())?;
    let mut parser = Parser {
        source,
        functions,
        budget,
        lexer: Lexer::new(source),
        token: Token { kind: Kind::Close, span: Span::new(0..0), follows_space: false },
        scope: Scope::new(),
        depth: 0,
        definitions: BTreeMap::new(),
        parts: Parts::for_source(source.len()),
        nodes: Vec::with_capacity(24),
        branches: Vec::with_capacity(8),
        commands: Vec::with_capacity(8),
        operands: Vec::with_capacity(8),
    };
    let (nodes, ending) = parser.nodes()?;
    if let Ending::End(span) | Ending::Else(span) = ending {
        return Err(Error::new(format!("unexpected {{{{{}}}}}", parser.source_text(span)))
            .at(span, "no `if`, `with` or `range` is open here")
            .with_help("look for an extra `end` before it"));
    }
    let top = parser.block_of(nodes);
    let Parser { definitions, mut parts, .. } = parser;
    let bytes = parts.shrink();
    Ok(Tree { top, definitions: definitions.into_values().collect(), parts, bytes })
}

struct Parser<'a> {
    source: &'a [u8],
    functions: &'a Functions,
    budget: &'a Budget,
    lexer: Lexer<'a>,
    /// The next token. Between actions it stays at the last `}}`.
    token: Token,
    scope: Scope<'a>,
    depth: usize,
    definitions: BTreeMap<Vec<u8>, Definition>,
    parts: Parts,
    // The items of the lists that are still open. They move to `parts` together, so that they are consecutive.
    nodes: Vec<Node>,
    branches: Vec<Branch>,
    commands: Vec<Command>,
    operands: Vec<Operand>,
}

/// The parser state that is local to one `define`.
struct Scope<'a> {
    /// A name's first position here is its [`VariableId`].
    variables: Vec<&'a [u8]>,
    open_ranges: usize,
}

impl Scope<'_> {
    fn new() -> Self {
        Self { variables: vec![b"$"], open_ranges: 0 }
    }
}

/// What ended a list of nodes. After `else`, the rest of its action is still to be read.
enum Ending {
    EndOfFile,
    End(Span),
    Else(Span),
}

impl<'a> Parser<'a> {
    fn text(&self, span: Span) -> &'a [u8] {
        self.source.get(span.range()).unwrap_or_default()
    }

    fn source_text(&self, span: Span) -> String {
        String::from_utf8_lossy(self.text(span)).into_owned()
    }

    /// Consumes the next token and returns it.
    fn advance(&mut self) -> Result<Token> {
        let next = self.lexer.token()?;
        Ok(mem::replace(&mut self.token, next))
    }

    fn word(&self) -> &'a [u8] {
        if self.token.kind == Kind::Word { self.text(self.token.span) } else { b"" }
    }

    fn expect_close(&self, context: &str) -> Result<()> {
        if self.token.kind == Kind::Close { Ok(()) } else { Err(self.unexpected(context)) }
    }

    #[cold]
    fn unexpected(&self, context: &str) -> Error {
        let found = self.source_text(self.token.span);
        Error::new(format!("unexpected `{found}` in {context}")).at(self.token.span, "")
    }

    /// Runs a part of the parser that can recurse, and checks the nesting limits.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.budget.check_stack().map_err(|error| error.at(self.token.span, ""))?;
        if self.depth == self.budget.limits.depth {
            let message = format!("action nesting exceeds the limit of {} levels", self.depth);
            return Err(Error::limit(message).at(self.token.span, ""));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn nodes(&mut self) -> Result<(Ids<Node>, Ending)> {
        let first = self.nodes.len();
        let ending = loop {
            let (text, after) = self.lexer.text()?;
            if text.start < text.end {
                self.nodes.push(Node::Text(text));
            }
            match after {
                AfterText::End => break Ending::EndOfFile,
                AfterText::Comment => {}
                AfterText::Action => {
                    if let Some(ending) = self.action()? {
                        break ending;
                    }
                }
            }
        };
        Ok((self.parts.nodes.take(&mut self.nodes, first), ending))
    }

    fn action(&mut self) -> Result<Option<Ending>> {
        self.advance()?;
        let keyword = self.token.span;
        let node = match self.word() {
            b"end" => {
                self.advance()?;
                return self.expect_close("end").map(|()| Some(Ending::End(keyword)));
            }
            b"else" => return self.advance().map(|_| Some(Ending::Else(keyword))),
            b"define" => return self.definition().map(|()| None),
            b"if" => self.nested(|parser| parser.choice("if")),
            b"with" => self.nested(|parser| parser.choice("with")),
            b"range" => self.nested(Self::range),
            b"template" => self.template(),
            b"block" => self.block(),
            b"break" => self.jump(Node::Break, "break"),
            b"continue" => self.jump(Node::Continue, "continue"),
            _ => self.pipeline("command", Kind::Close).map(Node::Action),
        }?;
        self.nodes.push(node);
        Ok(None)
    }

    fn choice(&mut self, keyword: &str) -> Result<Node> {
        let (opening, in_scope) = (self.token.span, self.scope.variables.len());
        let first = self.branches.len();
        let otherwise = loop {
            self.advance()?;
            let pipeline = self.pipeline(keyword, Kind::Close)?;
            let (nodes, ending) = self.nodes()?;
            self.branches.push(Branch { pipeline, nodes });
            if !matches!(ending, Ending::Else(_)) || self.word() != keyword.as_bytes() {
                break self.otherwise(opening, ending)?;
            }
        };
        self.scope.variables.truncate(in_scope);
        let branches = self.parts.branches.take(&mut self.branches, first);
        Ok(Node::Choice { branches, otherwise, sets_dot: keyword == "with" })
    }

    fn range(&mut self) -> Result<Node> {
        let (opening, in_scope) = (self.advance()?.span, self.scope.variables.len());
        let pipeline = self.pipeline("range", Kind::Close)?;
        self.scope.open_ranges += 1;
        let (nodes, ending) = self.nodes()?;
        self.scope.open_ranges -= 1;
        let otherwise = self.otherwise(opening, ending)?;
        self.scope.variables.truncate(in_scope);
        Ok(Node::Range { each: self.parts.branches.push(Branch { pipeline, nodes }), otherwise })
    }

    /// The nodes of a plain `else`, if that is the ending, up to the block's `end`.
    fn otherwise(&mut self, opening: Span, ending: Ending) -> Result<Ids<Node>> {
        if let Ending::Else(_) = ending {
            self.expect_close("else")?;
            return self.nodes_to_end(opening);
        }
        self.expect_end(opening, ending).map(|()| Ids::EMPTY)
    }

    fn nodes_to_end(&mut self, opening: Span) -> Result<Ids<Node>> {
        let (nodes, ending) = self.nodes()?;
        self.expect_end(opening, ending).map(|()| nodes)
    }

    fn expect_end(&self, opening: Span, ending: Ending) -> Result<()> {
        match ending {
            Ending::End(_) => Ok(()),
            Ending::Else(span) => Err(Error::new("expected {{end}}; found {{else}}").at(span, "")),
            Ending::EndOfFile => Err(Error::new("unexpected end of file")
                .at(opening, "this is never closed")
                .with_help("add the missing `{{ end }}`, for this block or a nested one")),
        }
    }

    fn jump(&mut self, node: Node, keyword: &str) -> Result<Node> {
        let span = self.advance()?.span;
        self.expect_close(keyword)?;
        if self.scope.open_ranges == 0 {
            return Err(Error::new(format!("{{{{{keyword}}}}} outside {{{{range}}}}")).at(span, ""));
        }
        Ok(node)
    }

    /// Reads a keyword and the quoted name after it.
    fn template_name(&mut self, context: &str) -> Result<(Text, Span)> {
        let keyword = self.advance()?.span;
        if !matches!(self.token.kind, Kind::String | Kind::RawString) {
            let help = "the name must be a quoted string; use `include` for a computed name";
            return Err(self.unexpected(context).with_help(help));
        }
        let name = self.advance()?;
        Ok((self.string(name)?, keyword.to(name.span)))
    }

    fn template(&mut self) -> Result<Node> {
        let (name, span) = self.template_name("template clause")?;
        let has_dot = self.token.kind != Kind::Close;
        let dot = has_dot.then(|| self.pipeline("template clause", Kind::Close)).transpose()?;
        let dot = dot.map(|dot| self.parts.pipelines.push(dot));
        Ok(Node::Template(Invocation { span, name, dot }))
    }

    fn block(&mut self) -> Result<Node> {
        let (name, span) = self.template_name("block clause")?;
        let dot = self.pipeline("block clause", Kind::Close)?;
        self.define(name, span)?;
        Ok(Node::Template(Invocation { span, name, dot: Some(self.parts.pipelines.push(dot)) }))
    }

    fn definition(&mut self) -> Result<()> {
        if self.depth > 0 {
            let help = "`define` is only allowed at the top level: is an `end` missing before it?";
            return Err(self.unexpected("a block").with_help(help));
        }
        let (name, span) = self.template_name("define clause")?;
        self.expect_close("define clause")?;
        self.define(name, span)
    }

    fn define(&mut self, name: Text, opening: Span) -> Result<()> {
        let outer = mem::replace(&mut self.scope, Scope::new());
        let nodes = self.nested(|parser| parser.nodes_to_end(opening))?;
        self.scope = outer;
        let (block, key) = (self.block_of(nodes), self.parts.bytes(name, self.source));
        if self.definitions.get(key).is_none_or(|earlier| earlier.block.is_blank) {
            self.definitions.insert(key.to_vec(), Definition { name, opening, block });
        } else if !block.is_blank {
            return Err(Error::new(format!(
                "multiple definition of template {:?}",
                Str::from(key)
            ))
            .at(opening, "already defined in this file")
            .with_help("rename or remove one of the two"));
        }
        Ok(())
    }

    fn block_of(&self, nodes: Ids<Node>) -> Block {
        let is_space = |span: Span| towline_go::utf8::trim_space(self.text(span)).is_empty();
        let is_blank = |node: &Node| matches!(node, Node::Text(span) if is_space(*span));
        Block { nodes, is_blank: self.parts.nodes[nodes].iter().all(is_blank) }
    }
}
