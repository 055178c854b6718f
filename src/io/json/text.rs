//! JSON as programs really write it: with NaN, halves of surrogate pairs, raw tabs in strings and trailing commas.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// The JSON numbers that stand for NaN and infinity in a repaired text. No writer spells a number so.
const NOT_A_NUMBER: &str = "0e9999";
const INFINITY: &str = "1e9999";

/// The same text as strict JSON. Half a surrogate pair becomes U+FFFD.
pub fn repaired(text: &str) -> String {
    let code_unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut out, mut rest, mut in_string) = (String::with_capacity(text.len()), text, false);
    while let Some(letter) = rest.chars().next() {
        let (length, replacement): (usize, Option<Cow<str>>) = match letter {
            '\\' if in_string => match code_unit(rest) {
                Some(0xd800..0xdc00) if matches!(code_unit(&rest[6..]), Some(0xdc00..0xe000)) => (12, None),
                Some(0xd800..0xe000) => (6, Some("\u{fffd}".into())),
                _ => (1 + rest[1..].chars().next().map_or(0, char::len_utf8), None),
            },
            ..' ' if in_string => (1, Some(format!("\\u{:04x}", letter as u32).into())),
            'N' if !in_string && rest.starts_with("NaN") => (3, Some(NOT_A_NUMBER.into())),
            'I' if !in_string && rest.starts_with("Infinity") => (8, Some(INFINITY.into())),
            ',' if !in_string && rest[1..].trim_ascii_start().starts_with([']', '}']) => (1, Some("".into())),
            _ => (letter.len_utf8(), None),
        };
        in_string ^= letter == '"';
        out.push_str(replacement.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}

/// The value of a JSON number.
#[inline]
pub fn number(json: &str) -> Option<f64> {
    if json == NOT_A_NUMBER { Some(f64::NAN) } else { json.parse().ok() }
}

/// The value of a JSON string. Any other value gives its own text.
#[inline]
pub fn unquoted(json: &str) -> Cow<'_, str> {
    match json {
        _ if json.starts_with('"') => serde_json::from_str(json).map_or(json.into(), |Text(text)| text),
        NOT_A_NUMBER => "NaN".into(),
        _ if json.ends_with(INFINITY) => json.replace(INFINITY, "Infinity").into(),
        _ => json.into(),
    }
}

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The keys of an object and the JSON of their values, in order.
#[derive(Default)]
pub struct Members<'a>(pub Vec<(Text<'a>, &'a RawValue)>);

impl<'de: 'a, 'a> Deserialize<'de> for Members<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct InOrder;

        impl<'de> Visitor<'de> for InOrder {
            type Value = Members<'de>;

            fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Members)
            }

            /// PHP writes an empty object as an empty array. The parser refuses one that has items left.
            fn visit_seq<A: SeqAccess<'de>>(self, _: A) -> Result<Self::Value, A::Error> {
                Ok(Members::default())
            }
        }

        from.deserialize_any(InOrder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_nearly_json_keeps_its_values() {
        let text = repaired("[NaN, -Infinity, \"NaN,]\t\\ud83d \\ud83d\\ude00 \\\\ud83d \\\"\", ]");
        let values: Vec<&RawValue> = serde_json::from_str(&text).unwrap();
        assert!(number(values[0].get()).unwrap().is_nan());
        assert_eq!(number(values[1].get()), Some(f64::NEG_INFINITY));
        assert_eq!(unquoted(values[2].get()), "NaN,]\t\u{fffd} 😀 \\ud83d \"");
    }
}
