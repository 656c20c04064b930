//! Streams an index in JSON, as `helm repo index --json` writes it.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

use super::Excerpt;

/// Streaming has no limit on values, so it gives up after this much text that it does not skip.
const MAX_KEPT_BYTES: usize = 8 << 20;

/// Returns `None` unless the index is a JSON object, and little of it is needed.
pub(super) fn excerpt(index: impl Read, charts: &[&str]) -> Option<Excerpt> {
    let is_skipping = &Cell::new(false);
    let index = Metered { index, is_skipping, kept: 0 };
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(64 << 10, index));
    let mut skipped = Vec::new();
    let filter = Filter { charts, skipped: &mut skipped, is_skipping, is_entries: false };
    let document = filter.deserialize(&mut json).ok()?;
    json.end().ok().map(|()| Excerpt { document, skipped })
}

struct Metered<'a, R> {
    index: R,
    is_skipping: &'a Cell<bool>,
    kept: usize,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.index.read(buffer)?;
        self.kept += if self.is_skipping.get() { 0 } else { length };
        if self.kept > MAX_KEPT_BYTES {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(length)
        }
    }
}

/// Reads the top-level object, or its `entries`.
struct Filter<'a> {
    charts: &'a [&'a str],
    skipped: &'a mut Vec<String>,
    is_skipping: &'a Cell<bool>,
    is_entries: bool,
}

impl<'de> DeserializeSeed<'de> for Filter<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Filter<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let (Self { charts, skipped, is_skipping, is_entries }, mut kept) = (self, Map::new());
        while let Some(key) = map.next_key::<String>()? {
            if is_entries && !charts.contains(&key.as_str()) {
                is_skipping.set(true);
                map.next_value::<IgnoredAny>()?;
                is_skipping.set(false);
                skipped.push(key);
            } else if !is_entries && key == "entries" {
                // The last of several equal keys wins.
                skipped.clear();
                kept.insert(
                    key,
                    map.next_value_seed(Filter { charts, skipped, is_skipping, is_entries: true })?,
                );
            } else {
                kept.insert(key, map.next_value()?);
            }
        }
        Ok(kept.into())
    }
}
