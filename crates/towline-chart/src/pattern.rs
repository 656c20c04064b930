//! Glob patterns as in Go's `path.Match`: `*` and `?` do not match a slash.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

/// A glob pattern.
#[derive(Debug)]
pub struct Pattern(Vec<Token>);

#[derive(Debug, PartialEq)]
enum Token {
    Star,
    Any,
    Literal(char),
    Class { ranges: Vec<RangeInclusive<char>>, is_negated: bool },
}

impl Pattern {
    /// Returns `None` if the pattern is malformed.
    pub fn parse(pattern: &str) -> Option<Self> {
        let (mut chars, mut tokens) = (pattern.chars().peekable(), Vec::new());
        while let Some(c) = chars.next() {
            tokens.push(match c {
                '*' => Token::Star,
                '?' => Token::Any,
                '[' => class(&mut chars)?,
                '\\' => Token::Literal(chars.next()?),
                c => Token::Literal(c),
            });
        }
        Some(Self(tokens))
    }

    /// Whether all of `path` matches. Backtracks only to the most recent star, so the time is at most quadratic.
    pub fn matches(&self, path: &str) -> bool {
        // This rejects most paths for patterns such as `*.bak`.
        if matches!(self.0.last(), Some(Token::Literal(last)) if !path.ends_with(*last)) {
            return false;
        }
        let (mut pattern, mut text) = (&self.0[..], path.chars());
        let mut retry: Option<(&[Token], Chars<'_>)> = None;
        loop {
            match pattern.split_first() {
                None if text.as_str().is_empty() => return true,
                Some((Token::Star, rest)) => {
                    pattern = rest;
                    retry = Some((rest, text.clone()));
                }
                Some((token, rest)) if text.next().is_some_and(|c| token.accepts(c)) => {
                    pattern = rest
                }
                _ => {
                    let Some((after_star, start)) = &mut retry else { return false };
                    if start.next().is_none_or(|c| c == '/') {
                        return false;
                    }
                    (pattern, text) = (after_star, start.clone());
                }
            }
        }
    }
}

fn class(chars: &mut Peekable<Chars<'_>>) -> Option<Token> {
    let member = |chars: &mut Peekable<Chars<'_>>| match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    };
    let is_negated = chars.next_if_eq(&'^').is_some();
    let mut ranges = Vec::new();
    while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
        let low = member(chars)?;
        ranges.push(low..=if chars.next_if_eq(&'-').is_some() { member(chars)? } else { low });
    }
    Some(Token::Class { ranges, is_negated })
}

impl Token {
    fn accepts(&self, c: char) -> bool {
        match self {
            Self::Star | Self::Any => c != '/',
            Self::Literal(literal) => c == *literal,
            Self::Class { ranges, is_negated } => {
                ranges.iter().any(|range| range.contains(&c)) != *is_negated
            }
        }
    }
}
