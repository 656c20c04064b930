//! Pipelines, their commands and their operands.

use towline_diagnostic::nearest;

use super::lexer::{Kind, Token};
use super::{Command, Constant, Operand, Parser, Pipeline, Span, Target, Term, Text, VariableId};
use crate::{Error, Result};
use towline_go::strconv;

/// Variables are found by linear search, which would be slow with more.
const MAX_VARIABLES: usize = 4096;

const KEYWORDS: [&str; 10] =
    ["block", "break", "continue", "define", "else", "end", "if", "range", "template", "with"];

impl Parser<'_> {
    /// Reads up to `end`, which stays the next token.
    pub(super) fn pipeline(&mut self, context: &str, end: Kind) -> Result<Pipeline> {
        let start = self.token.span;
        let target = self.target(context)?;
        let first = self.commands.len();
        let mut span = start;
        while self.token.kind != end {
            match self.token.kind {
                Kind::Close => return Err(Error::new("unclosed left paren").at(span, "")),
                Kind::RightParen => return Err(self.unexpected(context)),
                _ => {}
            }
            let command = self.command()?;
            if self.commands.len() > first && command.head.is_literal() {
                let error = Error::new("non executable command in pipeline");
                return Err(error.at(command.head.span, "only a function can follow `|`"));
            }
            span = start.to(self.parts.operands[command.args].last().unwrap_or(&command.head).span);
            self.commands.push(command);
            if self.token.kind == Kind::Pipe {
                self.advance()?;
            }
        }
        if self.commands.len() == first {
            return Err(Error::new(format!("missing value for {context}")).at(self.token.span, ""));
        }
        Ok(Pipeline { span, target, commands: self.parts.commands.take(&mut self.commands, first) })
    }

    fn target(&mut self, context: &str) -> Result<Target> {
        let mut target = Target::default();
        while self.token.kind == Kind::Variable {
            let mut ahead = self.lexer.clone();
            let sign = ahead.token()?;
            if !matches!(sign.kind, Kind::Declare | Kind::Assign | Kind::Comma) {
                break;
            }
            target.key = target.value;
            target.value = Some(self.declare(self.token.span)?);
            target.is_assignment = sign.kind == Kind::Assign;
            self.lexer = ahead;
            self.advance()?;
            if sign.kind != Kind::Comma {
                break;
            }
            if context != "range" || target.key.is_some() {
                let error = Error::new(format!("too many declarations in {context}"));
                return Err(error.at(sign.span, "").with_help("only `range` sets two variables"));
            }
            if self.token.kind != Kind::Variable {
                return Err(self.unexpected("the variables of range"));
            }
        }
        Ok(target)
    }

    fn variable(&self, span: Span) -> Option<VariableId> {
        let name = self.text(span);
        self.scope.variables.iter().position(|known| *known == name).map(|id| id as VariableId)
    }

    fn declare(&mut self, span: Span) -> Result<VariableId> {
        if let Some(id) = self.variable(span) {
            return Ok(id);
        }
        let id = self.scope.variables.len();
        if id == MAX_VARIABLES {
            let message = format!("the variables in scope exceed the limit of {MAX_VARIABLES}");
            return Err(Error::limit(message).at(span, ""));
        }
        self.scope.variables.push(self.text(span));
        Ok(id as VariableId)
    }

    fn command(&mut self) -> Result<Command> {
        let head = self.operand()?;
        let first = self.operands.len();
        while !matches!(self.token.kind, Kind::Pipe | Kind::Close | Kind::RightParen) {
            if !self.token.follows_space {
                return Err(self.unexpected("operand").with_help("put a space between arguments"));
            }
            let operand = self.operand()?;
            self.operands.push(operand);
        }
        Ok(Command { head, args: self.parts.operands.take(&mut self.operands, first) })
    }

    fn operand(&mut self) -> Result<Operand> {
        let start = self.token.span;
        if self.token.kind == Kind::Fields {
            self.advance()?;
            return Ok(Operand::new(start, Term::Dot, start));
        }
        let term = self.term()?;
        let end = self.advance()?.span.end;
        let operand = Operand::new(start, term, Span { start: end, end });
        if self.token.kind != Kind::Fields || self.token.follows_space {
            return Ok(operand);
        }
        if operand.is_literal() {
            return Err(self.unexpected("operand"));
        }
        Ok(Operand::new(start, operand.term, self.advance()?.span))
    }

    /// Leaves the term's last token as the next.
    fn term(&mut self) -> Result<Term> {
        let token = self.token;
        Ok(match token.kind {
            Kind::Dot => Term::Dot,
            Kind::Word => self.named_term()?,
            Kind::Variable => Term::Variable(
                self.variable(token.span).ok_or_else(|| self.undefined_variable(token.span))?,
            ),
            Kind::String | Kind::RawString => Term::Constant(Constant::String(self.string(token)?)),
            Kind::Number | Kind::Character => Term::Constant(self.number(token)?),
            Kind::LeftParen => self.nested(|parser| {
                parser.advance()?;
                let pipeline = parser.pipeline("parenthesized pipeline", Kind::RightParen)?;
                Ok(Term::Pipeline(parser.parts.pipelines.push(pipeline)))
            })?,
            _ => return Err(self.unexpected("operand")),
        })
    }

    fn named_term(&self) -> Result<Term> {
        Ok(match self.word() {
            b"and" => Term::Logic(false),
            b"or" => Term::Logic(true),
            b"true" => Term::Constant(Constant::Bool(true)),
            b"false" => Term::Constant(Constant::Bool(false)),
            b"nil" => Term::Constant(Constant::Nil),
            name => Term::Function(self.functions.get(name).ok_or_else(|| self.unknown_word())?),
        })
    }

    pub(super) fn string(&mut self, token: Token) -> Result<Text> {
        let within = Span { start: token.span.start + 1, end: token.span.end - 1 };
        let text = self.text(within);
        if token.kind == Kind::RawString && text.contains(&b'\r') {
            let kept = text.iter().copied().filter(|byte| *byte != b'\r');
            return Ok(self.parts.add_unescaped(kept.collect()));
        }
        if token.kind == Kind::RawString || text.iter().all(|b| b.is_ascii() && *b != b'\\') {
            return Ok(Text::Verbatim(within));
        }
        strconv::unescape(text).map(|text| self.parts.add_unescaped(text)).ok_or_else(|| {
            Error::new("invalid syntax: a string has an unknown escape")
                .at(token.span, "")
                .with_help("double the backslash, or use a raw string in `backquotes`")
        })
    }

    fn number(&self, token: Token) -> Result<Constant> {
        let text = self.text(token.span);
        let is_float = || text.iter().any(|byte| b".eEpP".contains(byte));
        let number = match text {
            [b'\'', within @ .., b'\''] => {
                strconv::character(within).map(|c| Constant::Int(c.into()))
            }
            _ => match strconv::parse_integer(text, 0) {
                // Go ignores a `0x` after a sign, and treats the digit `e` as an exponent.
                Some(integer) if is_float() && !text.starts_with(b"0") => {
                    Some(Constant::Float(integer as f64))
                }
                Some(integer) => (i64::try_from(integer).map(Constant::Int))
                    .or_else(|_| u64::try_from(integer).map(Constant::Uint))
                    .ok(),
                None if is_float() => strconv::parse_float(text).map(Constant::Float),
                None => None,
            },
        };
        number.ok_or_else(|| {
            Error::new(format!("illegal number syntax: {}", self.source_text(token.span)))
                .at(token.span, "")
                .with_help("strings need \"double quotes\"")
        })
    }

    #[cold]
    fn unknown_word(&self) -> Error {
        let (span, name) = (self.token.span, self.source_text(self.token.span));
        if KEYWORDS.contains(&name.as_str()) {
            return self.unexpected("operand");
        }
        let known = self.functions.sorted().into_iter().map(|function| function.name);
        let help = match nearest(&name, known).filter(|_| !name.starts_with(char::is_uppercase)) {
            Some(known) => format!("did you mean `{known}`?"),
            None => format!("a field needs a dot, as in `.{name}`, and a string needs quotes"),
        };
        Error::new(format!("function {name:?} not defined")).at(span, "").with_help(help)
    }

    #[cold]
    fn undefined_variable(&self, span: Span) -> Error {
        let name = self.source_text(span);
        let known =
            self.scope.variables.iter().skip(1).filter_map(|name| str::from_utf8(name).ok());
        let help = match nearest(&name, known) {
            Some(known) => format!("did you mean `{known}`?"),
            None => {
                "a variable is in scope from its `:=` to the `end` of the enclosing block".into()
            }
        };
        Error::new(format!("undefined variable {name:?}")).at(span, "").with_help(help)
    }
}

impl Operand {
    fn is_literal(&self) -> bool {
        !self.has_fields() && matches!(self.term, Term::Dot | Term::Constant(_))
    }
}
