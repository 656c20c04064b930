//! Go's view of bytes as characters: each byte that is not UTF-8 counts as one U+FFFD.

/// Each character with its bytes.
pub(crate) fn runes(mut text: &[u8]) -> impl Iterator<Item = (char, &[u8])> + Clone {
    std::iter::from_fn(move || {
        let (rune, length) = first_rune(text)?;
        let (bytes, rest) = text.split_at_checked(length)?;
        text = rest;
        Some((rune, bytes))
    })
}

#[inline]
fn first_rune(text: &[u8]) -> Option<(char, usize)> {
    let lead = *text.first()?;
    if lead.is_ascii() {
        return Some((lead.into(), 1));
    }
    let length = lead.leading_ones() as usize;
    let rune = text.get(..length).and_then(|bytes| str::from_utf8(bytes).ok()?.chars().next());
    Some(rune.map_or((char::REPLACEMENT_CHARACTER, 1), |rune| (rune, length)))
}

/// Whether one of [`runes`] stands for a byte that is not UTF-8.
pub(crate) fn is_invalid(rune: char, bytes: &[u8]) -> bool {
    rune == char::REPLACEMENT_CHARACTER && bytes.len() == 1
}

pub(crate) fn chars(text: &[u8]) -> impl Iterator<Item = char> + Clone {
    runes(text).map(|(rune, _)| rune)
}

pub(crate) fn push(out: &mut Vec<u8>, rune: char) {
    out.extend_from_slice(rune.encode_utf8(&mut [0; 4]).as_bytes());
}

pub(crate) fn trim_space(text: &[u8]) -> &[u8] {
    trim(text, char::is_whitespace)
}

/// Without the unwanted characters at both ends.
pub(crate) fn trim(text: &[u8], unwanted: impl Fn(char) -> bool) -> &[u8] {
    let leading = runes(text).take_while(|(rune, _)| unwanted(*rune));
    let mut text = &text[leading.map(|(_, bytes)| bytes.len()).sum::<usize>()..];
    while let Some((rune, bytes)) = runes(&text[text.len().saturating_sub(4)..]).last()
        && unwanted(rune)
    {
        text = &text[..text.len() - bytes.len()];
    }
    text
}

/// Go maps case one character to one, so `ß` stays as it is.
pub(crate) fn to_upper(rune: char) -> char {
    let mut upper = rune.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(rune) } else { rune }
}

pub(crate) fn to_lower(rune: char) -> char {
    rune.to_lowercase().next().unwrap_or(rune)
}

/// Go's `unicode.IsPrint`.
pub(crate) fn is_printable(rune: char) -> bool {
    if rune.is_ascii() {
        return rune == ' ' || rune.is_ascii_graphic();
    }
    // Rust escapes the same categories, and marks only at the start of a string.
    let mut pair = [b'a'; 5];
    let length = 1 + rune.encode_utf8(&mut pair[1..]).len();
    str::from_utf8(&pair[..length]).is_ok_and(|pair| pair.escape_debug().count() == 2)
}
