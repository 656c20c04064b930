//! Shrinks the Unicode classes of a pattern.
//!
//! Go matches a class in one instruction. Rust compiles it to an automaton over UTF-8, and copies that for each
//! repetition, so `\pL{1000}` would take tens of megabytes. But a pattern tells only a few groups of characters apart.
//! If one character stands for its group, in the pattern and in the text, then every class is small.

use std::borrow::Cow;
use std::collections::HashMap;

use regex_syntax::hir::{Capture, Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

/// Up to this many non-ASCII members of a class are written as alternatives.
const FEW_MEMBERS: usize = 6;

/// The first characters that take two, three and four bytes. Groups do not span them, so that offsets are preserved.
const LENGTH_CHANGES: [char; 3] = ['\u{80}', '\u{800}', '\u{10000}'];

/// For each run of non-ASCII characters, in order: its first character, and the one that stands for it.
#[derive(Clone, Debug)]
pub(super) struct Alphabet(Vec<(char, char)>);

impl Alphabet {
    /// Returns `None` if the pattern has no non-ASCII characters, or too many different classes of them.
    pub(super) fn of(pattern: &Hir) -> Option<Self> {
        let mut classes = Vec::new();
        collect(pattern, &mut classes)?;
        classes.first()?;
        let edges = classes.iter().flat_map(ClassUnicode::iter);
        let edges = edges.flat_map(|range| [Some(range.start()), (range.end()..=char::MAX).nth(1)]);
        let mut starts: Vec<char> =
            edges.flatten().filter(|start| !start.is_ascii()).chain(LENGTH_CHANGES).collect();
        starts.sort_unstable();
        starts.dedup();
        let mut groups = HashMap::new();
        let runs = starts.into_iter().map(|start| {
            let bit = |bits: u128, class| bits << 1 | u128::from(contains(class, start));
            let group = (classes.iter().fold(0, bit), start.len_utf8());
            (start, *groups.entry(group).or_insert(start))
        });
        Some(Self(runs.collect()))
    }

    /// Removes the characters that [`Self::text`] never returns.
    pub(super) fn pattern(&self, pattern: &Hir) -> Hir {
        let kept = self.0.iter().filter(|(start, stand_in)| start == stand_in);
        let kept = kept.map(|&(start, _)| ClassUnicodeRange::new(start, start));
        restrict(pattern, &ClassUnicode::new(kept.chain([ClassUnicodeRange::new('\0', '\x7f')])))
    }

    /// Replaces each character with the one that stands for it. Invalid UTF-8 is kept.
    pub(super) fn text<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        if text.is_ascii() {
            return text.into();
        }
        let mut replaced = Vec::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            for rune in chunk.valid().chars() {
                let runs = &self.0[..self.0.partition_point(|(start, _)| *start <= rune)];
                crate::utf8::push(&mut replaced, runs.last().map_or(rune, |run| run.1));
            }
            replaced.extend_from_slice(chunk.invalid());
        }
        replaced.into()
    }

    pub(super) fn memory_usage(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// Adds the distinct classes that have non-ASCII members. A literal character counts as a class.
fn collect(pattern: &Hir, classes: &mut Vec<ClassUnicode>) -> Option<()> {
    let mut add = |class: &ClassUnicode| {
        if !class.is_ascii() && !classes.contains(class) {
            classes.push(class.clone());
        }
        (classes.len() <= u128::BITS as usize).then_some(())
    };
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) => add(class),
        HirKind::Literal(literal) => (str::from_utf8(&literal.0).ok()?.chars())
            .filter(|rune| !rune.is_ascii())
            .try_for_each(|rune| add(&ClassUnicode::new([ClassUnicodeRange::new(rune, rune)]))),
        other => other.subs().iter().try_for_each(|inner| collect(inner, classes)),
    }
}

fn contains(class: &ClassUnicode, rune: char) -> bool {
    let after = class.ranges().partition_point(|range| range.end() < rune);
    class.ranges().get(after).is_some_and(|range| range.start() <= rune)
}

/// For the first class with a non-ASCII member, the compiler fills a table of 300 kB. Literals do not need it.
fn spell_out(class: ClassUnicode) -> Hir {
    let members = class.iter().flat_map(|range| range.start().max('\u{80}')..=range.end());
    let members: Vec<char> = members.take(FEW_MEMBERS + 1).collect();
    if members.len() > FEW_MEMBERS {
        return Hir::class(Class::Unicode(class));
    }
    let mut ascii = ClassUnicode::new([ClassUnicodeRange::new('\0', '\x7f')]);
    ascii.intersect(&class);
    let literals = members.iter().map(|rune| Hir::literal(rune.to_string().into_bytes()));
    Hir::alternation([Hir::class(Class::Unicode(ascii))].into_iter().chain(literals).collect())
}

fn restrict(pattern: &Hir, kept: &ClassUnicode) -> Hir {
    let inner = |pattern| restrict(pattern, kept);
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            class.intersect(kept);
            spell_out(class)
        }
        HirKind::Repetition(repetition) => Hir::repetition(repetition.with(inner(&repetition.sub))),
        HirKind::Capture(Capture { index, name, sub }) => {
            Hir::capture(Capture { index: *index, name: name.clone(), sub: inner(sub).into() })
        }
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(inner).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(inner).collect()),
        _ => pattern.clone(),
    }
}

#[cfg(test)]
mod tests {
    use regex_automata::meta;

    use crate::regex::compile;

    #[test]
    fn a_long_repetition_of_a_unicode_class_is_small() {
        let regex = compile(r"^[\p{L}\p{N} ]{1,1000}$").unwrap();
        assert!(regex.memory_usage() < 1 << 20, "{}", regex.memory_usage());
        assert!(regex.is_match("é東𐐀 7".repeat(200)));
        assert!(!regex.is_match("é".repeat(1001)) && !regex.is_match("é€"));
    }

    #[test]
    fn matches_are_the_same_as_with_the_whole_alphabet() {
        let text: String = ('\0'..=char::MAX).step_by(97).chain("éÉſKa東京€".chars()).collect();
        let text = [text.as_bytes(), b"\xff\xc3a"].concat();
        for pattern in [
            r"\pL+",
            r"\PL\p{Lu}",
            r"(?i)é\p{Ll}|k",
            r"東\p{Han}|[^\pN].",
            r"[\pS\pZ]*",
            r"[^a-z]+?.",
            r"(.)[^é]{2}",
        ] {
            let (small, whole) = (compile(pattern).unwrap(), meta::Regex::new(pattern).unwrap());
            let (engine, haystack) = small.prepare(&text);
            assert!(haystack != text, "{pattern}");
            assert!(engine.find_iter(&*haystack).eq(whole.find_iter(&text)), "{pattern}");
        }
    }
}
