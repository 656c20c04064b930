//! Kubernetes' JSONPath templates, such as `{range .items[*]}{.name}{"\n"}{end}`. They are not RFC 9535's queries.

use std::cmp::Ordering;

use serde_json::Value;
use towline_go::float;
use towline_go::json::html_escaped;

/// The error is a cause, for the caller to complete.
type Result<T> = std::result::Result<T, String>;

/// Bounds the nesting of ranges and filters, and so the recursion.
const MAX_TEMPLATE_BYTES: usize = 4096;

pub(super) struct JsonPath(Vec<Part>);

enum Part {
    Text(String),
    Print(Vec<Step>),
    Range(Vec<Step>, Vec<Part>),
}

enum Step {
    Literal(Value),
    Field(String),
    Children,
    Descendants,
    Index(i64),
    Slice { start: Option<i64>, end: Option<i64>, step: Option<i64> },
    Union(Vec<Vec<Step>>),
    Exists(Vec<Step>),
    Compare(Vec<Step>, &'static [Ordering], Vec<Step>),
}

const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

impl JsonPath {
    pub(super) fn parse(mut template: &str) -> Result<Self> {
        if template.len() > MAX_TEMPLATE_BYTES {
            return Err(format!("it is longer than {MAX_TEMPLATE_BYTES} bytes"));
        }
        parts(&mut template, false).map(Self)
    }

    pub(super) fn apply(&self, root: &Value) -> Result<String> {
        let mut output = String::new();
        write(&self.0, root, &mut output).map(|()| output)
    }
}

/// Reads up to the end of the template, or of the enclosing range.
fn parts(rest: &mut &str, in_range: bool) -> Result<Vec<Part>> {
    let mut found = Vec::new();
    while let Some((text, action)) = rest.split_once('{') {
        let (action, after) = split_at(action, "}").ok_or("a `{` is not closed")?;
        *rest = after;
        found.push(Part::Text(text.to_owned()));
        found.push(match (action.trim(), action.trim().strip_prefix("range")) {
            ("end", _) if in_range => return Ok(found),
            ("end", _) => return Err("`{end}` has no `{range}`".to_owned()),
            (_, Some(over)) => Part::Range(steps(over)?, parts(rest, true)?),
            (action, None) => Part::Print(steps(action)?),
        });
    }
    found.push(Part::Text(std::mem::take(rest).to_owned()));
    Ok(found)
}

/// Splits at the first `separator` that is outside quotes and brackets.
fn split_at<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (mut quote, mut depth, mut chars) = (None, 0, text.char_indices());
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => _ = chars.next(),
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
            _ if depth == 0 && text[at..].starts_with(separator) => {
                return Some((&text[..at], &text[at + separator.len()..]));
            }
            '"' | '\'' => quote = Some(c),
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn steps(text: &str) -> Result<Vec<Step>> {
    let (mut rest, mut found) = (text.trim(), Vec::new());
    if let Some(literal) = literal(rest) {
        return Ok(vec![Step::Literal(literal)]);
    }
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        match first {
            '$' | '@' | ' ' => {}
            '.' if rest.starts_with('.') => {
                found.push(Step::Descendants);
                rest = &rest[1..];
                if rest.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
                    found.push(field(&mut rest));
                }
            }
            '.' => found.push(field(&mut rest)),
            '[' => {
                let (inside, after) = split_at(rest, "]").ok_or("a `[` is not closed")?;
                found.push(subscript(inside.trim())?);
                rest = after;
            }
            _ => return Err(format!("expected `.` or `[` before `{first}{rest}`")),
        }
    }
    Ok(found)
}

fn literal(text: &str) -> Option<Value> {
    match text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')) {
        Some(quoted) => Some(quoted.replace("\\'", "'").into()),
        None => serde_json::from_str(text).ok().filter(|it: &Value| !it.is_array()),
    }
}

fn field(rest: &mut &str) -> Step {
    let (mut name, mut chars) = (String::new(), rest.chars());
    while let Some(c) = chars.next().filter(|c| !".,[]$@{} ".contains(*c)) {
        name.extend(if c == '\\' { chars.next() } else { Some(c) });
        *rest = chars.as_str();
    }
    if name == "*" { Step::Children } else { Step::Field(name) }
}

fn subscript(text: &str) -> Result<Step> {
    if let Some(test) = text.strip_prefix("?(").and_then(|test| test.strip_suffix(')')) {
        let split = |(sign, accepted)| Some((split_at(test, sign)?, accepted));
        return Ok(match OPERATORS.into_iter().find_map(split) {
            Some(((left, right), accepted)) => Step::Compare(steps(left)?, accepted, steps(right)?),
            None => Step::Exists(steps(test)?),
        });
    }
    if text.contains(',') {
        let each = text.split(',').map(|one| Ok(vec![subscript(one.trim())?]));
        return each.collect::<Result<_>>().map(Step::Union);
    }
    // Kubernetes reads a quoted key as a path, so a dot in it must be escaped too.
    if let Some(key) = text.strip_prefix('\'').and_then(|key| key.strip_suffix('\'')) {
        return Ok(Step::Union(vec![steps(&format!(".{key}"))?]));
    }
    let number =
        |part: &str| if part.is_empty() { Some(None) } else { part.parse().ok().map(Some) };
    let numbers = if text == "*" { ":" } else { text }.split(':').map(number);
    match numbers.collect::<Option<Vec<Option<i64>>>>().as_deref() {
        Some(&[Some(index)]) => Ok(Step::Index(index)),
        Some(&[start, end]) => Ok(Step::Slice { start, end, step: None }),
        Some(&[start, end, step]) => Ok(Step::Slice { start, end, step }),
        _ => Err(format!("`[{text}]` is not an index, a slice, a quoted key or a filter")),
    }
}

fn write(parts: &[Part], current: &Value, output: &mut String) -> Result<()> {
    for part in parts {
        match part {
            Part::Text(text) => output.push_str(text),
            Part::Print(steps) => {
                let found = select(steps, vec![current])?;
                output.push_str(&Vec::from_iter(found.into_iter().map(text)).join(" "));
            }
            Part::Range(steps, body) => {
                select(steps, vec![current])?.iter().try_for_each(|it| write(body, it, output))?;
            }
        }
    }
    Ok(())
}

fn select<'a>(steps: &'a [Step], mut values: Vec<&'a Value>) -> Result<Vec<&'a Value>> {
    for step in steps {
        let mut next = Vec::new();
        if let Step::Union(paths) = step {
            for path in paths {
                next.extend(select(path, values.clone())?);
            }
        }
        for value in &values {
            next.extend(step.apply(value)?);
        }
        if let (Step::Field(name), true) = (step, next.is_empty() && !values.is_empty()) {
            return Err(format!("there is no key `{name}`"));
        }
        values = next;
    }
    Ok(values)
}

impl Step {
    /// A union is left to [`select`], because its results are ordered by path and not by value.
    fn apply<'a>(&'a self, value: &'a Value) -> Result<Vec<&'a Value>> {
        let list = || value.as_array().ok_or_else(|| format!("{:.40} is not a list", text(value)));
        Ok(match self {
            Self::Literal(literal) => vec![literal],
            Self::Field(name) => Vec::from_iter(value.get(name)),
            Self::Children => children(value),
            Self::Descendants => containers(value),
            Self::Union(_) => Vec::new(),
            Self::Index(_) | Self::Slice { .. } if value.is_null() => Vec::new(),
            Self::Index(index) => {
                slice(list()?, Some(*index), index.checked_add(1).filter(|end| *end != 0), None)?
            }
            Self::Slice { start, end, step } => slice(list()?, *start, *end, *step)?,
            Self::Exists(path) => {
                let has = |item: &&Value| select(path, vec![item]).is_ok_and(|it| !it.is_empty());
                list()?.iter().filter(has).collect()
            }
            Self::Compare(left, accepted, right) => {
                let mut kept = Vec::new();
                for item in list()? {
                    let sides = (select(left, vec![item])?, select(right, vec![item])?);
                    if let ([left], [right]) = (&sides.0[..], &sides.1[..]) {
                        kept.extend(accepted.contains(&compare(left, right)?).then_some(item));
                    }
                }
                kept
            }
        })
    }
}

fn children(value: &Value) -> Vec<&Value> {
    let entries = value.as_object().into_iter().flat_map(|map| map.values());
    entries.chain(value.as_array().into_iter().flatten()).collect()
}

/// This value and those below it, if they have children.
fn containers(value: &Value) -> Vec<&Value> {
    let below = children(value);
    let own = (!below.is_empty()).then_some(value);
    own.into_iter().chain(below.into_iter().flat_map(containers)).collect()
}

fn slice(
    items: &[Value],
    start: Option<i64>,
    end: Option<i64>,
    step: Option<i64>,
) -> Result<Vec<&Value>> {
    let length = items.len() as i64;
    let [start, end] =
        [start.unwrap_or(0), end.unwrap_or(length)].map(|at| if at < 0 { at + length } else { at });
    let step = usize::try_from(step.unwrap_or(1)).ok().filter(|step| *step > 0);
    let step = step.ok_or("the step of a slice must be positive")?;
    if start == end {
        return Ok(Vec::new());
    }
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let selected = range.and_then(|(start, end)| items.get(start..end));
    let selected = selected.ok_or_else(|| format!("an index is outside a list of {length}"))?;
    Ok(selected.iter().step_by(step).collect())
}

fn compare(left: &Value, right: &Value) -> Result<Ordering> {
    let ordering = match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        _ => left.as_f64().zip(right.as_f64()).and_then(|(left, right)| left.partial_cmp(&right)),
    };
    ordering.ok_or_else(|| format!("{left} cannot be compared with {right}"))
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // Helm reads every number as a float, so 1000000 prints as 1e+06.
        Value::Number(number) => float::general(number.as_f64().unwrap_or_default()),
        _ => json(value),
    }
}

/// JSON as Go writes it.
fn json(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match value {
        Value::Number(number) => float::json(number.as_f64().unwrap_or_default()),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(json).collect())),
        Value::Object(entries) => {
            let entry =
                |(key, value): (&String, _)| json(&key.as_str().into()) + ":" + &json(value);
            format!("{{{}}}", joined(entries.iter().map(entry).collect()))
        }
        _ => html_escaped(value.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_or_huge_template_is_rejected() {
        for template in ["{.a", "{.a[0}", "{a}", "{end}", "{.a[x]}", "{é}", &"{range}".repeat(600)]
        {
            assert!(JsonPath::parse(template).is_err(), "{template}");
        }
    }

    #[test]
    fn extreme_indexes_do_not_overflow() {
        for template in ["{[9223372036854775807]}", "{[-9223372036854775808]}", "{[::0]}"] {
            assert!(JsonPath::parse(template).unwrap().apply(&serde_json::json!([1])).is_err());
        }
    }
}
