//! The text of a GeoJSON FeatureCollection: where its features are, and what each holds.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::geom::{BaseType, Form, Kind, Shape};

/// About the bytes of the features that one thread reads at a time.
const CHUNK_BYTES: u64 = 1 << 20;
/// A file with more than this outside its features is no plain collection.
const MAX_FRAME_BYTES: usize = 1 << 16;

/// The text with no features in it, and the places of runs of those.
pub fn frame_and_chunks(file: impl Read) -> Option<(Vec<u8>, Vec<Range<u64>>)> {
    let mut file = BufReader::with_capacity(1 << 16, file);
    let (mut frame, mut chunks, mut start) = (Vec::<u8>::new(), Vec::<Range<u64>>::new(), 0);
    let (mut depth, mut in_text, mut is_escaped, mut in_features, mut position) = (0_u32, false, false, false, 0);
    while let bytes @ [_, ..] = file.fill_buf().ok()? {
        for (&byte, at) in bytes.iter().zip(position..) {
            match byte {
                _ if in_text => (in_text, is_escaped) = (is_escaped || byte != b'"', !is_escaped && byte == b'\\'),
                b'"' => in_text = true,
                b'[' | b'{' => {
                    depth += 1;
                    if depth == 2
                        && frame
                            .trim_ascii_end()
                            .strip_suffix(b":")
                            .is_some_and(|key| key.trim_ascii_end().ends_with(b"\"features\""))
                    {
                        frame.push(byte);
                        in_features = true;
                    } else if depth == 3 && in_features {
                        start = at;
                    }
                }
                b']' | b'}' => {
                    depth = depth.checked_sub(1)?;
                    in_features &= depth > 1;
                    match chunks.last_mut() {
                        _ if !in_features || depth != 2 => {}
                        Some(chunk) if chunk.end - chunk.start < CHUNK_BYTES => chunk.end = at + 1,
                        _ => chunks.push(start..at + 1),
                    }
                }
                _ => {}
            }
            if !in_features {
                frame.push(byte);
            }
        }
        let count = bytes.len();
        position += count as u64;
        file.consume(count);
        (frame.len() < MAX_FRAME_BYTES).then_some(())?;
    }
    Some((frame, chunks))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feature<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    #[serde(borrow)]
    pub properties: Properties<'a>,
    #[serde(borrow)]
    pub geometry: Option<Geometry<'a>>,
    #[serde(default, rename = "bbox")]
    _bbox: serde::de::IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Geometry<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    coordinates: &'a RawValue,
}

/// Keys and the text of their values, in order.
pub struct Properties<'a>(pub Vec<(Key<'a>, &'a RawValue)>);

#[derive(Deserialize)]
pub struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Properties<'a> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct InOrder;
        impl<'de> Visitor<'de> for InOrder {
            type Value = Properties<'de>;

            fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Properties)
            }
        }
        from.deserialize_map(InOrder)
    }
}

impl Geometry<'_> {
    /// Reads it into `shape`, with each ordinate as `number` gives it. `None` unless it is flat and has nothing empty in it.
    #[inline]
    pub fn read(&self, shape: &mut Shape, number: impl Fn(&str) -> Option<f64>) -> Option<BaseType> {
        let (name, is_multi) = self.kind.strip_prefix("Multi").map_or((self.kind, false), |name| (name, true));
        let (kind, base) = match name {
            "Point" => (Kind::Point, BaseType::Point),
            "LineString" => (Kind::Line, BaseType::LineString),
            "Polygon" => (Kind::Polygon, BaseType::Polygon),
            _ => return None,
        };
        shape.reset(Default::default());
        shape.form = if is_multi { Form::Multi } else { Form::Single };
        // How deep positions, paths and parts lie.
        let of_part = 1 + usize::from(is_multi);
        let of_position = of_part + kind as usize;
        let of_path = of_position - usize::from(kind != Kind::Point);
        let (mut rest, mut depth, mut has_any) = (self.coordinates.get(), 0, false);
        while let Some(byte) = rest.bytes().next() {
            match byte {
                b'[' => (depth, has_any) = (depth + 1, false),
                b']' if has_any => {
                    if depth == of_path {
                        shape.end_path();
                    }
                    if depth == of_part {
                        shape.end_part(kind);
                    }
                    depth -= 1;
                }
                b',' | b' ' | b'\n' | b'\r' | b'\t' => {}
                _ => return None,
            }
            rest = &rest[1..];
            if byte == b'[' && depth == of_position {
                let end = rest.find(']')?;
                let (x, y) = rest[..end].split_once(',')?;
                shape.xy.push([number(x.trim_ascii())?, number(y.trim_ascii())?]);
                (rest, has_any) = (&rest[end..], true);
            }
        }
        Some(if is_multi { BaseType::multi(kind) } else { base })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::testing::wkt_of;

    #[test]
    fn features_are_found_whatever_their_text_holds() {
        let text = r#"{"name": "features", "features": [{"a": "}]\"{"}, {"features": [1]}], "type": "x"}"#;
        let (frame, chunks) = frame_and_chunks(text.as_bytes()).unwrap();
        assert_eq!(str::from_utf8(&frame).unwrap(), r#"{"name": "features", "features": [], "type": "x"}"#);
        assert_eq!(&text[chunks[0].start as usize..chunks[0].end as usize], r#"{"a": "}]\"{"}, {"features": [1]}"#);
    }

    #[test]
    fn only_flat_geometry_of_the_right_depth_is_read() {
        let read = |kind: &str, coordinates: &str| {
            let (text, mut shape) =
                (format!(r#"{{"coordinates": {coordinates}, "type": "{kind}"}}"#), Shape::default());
            serde_json::from_str::<Geometry>(&text)
                .unwrap()
                .read(&mut shape, |text| text.parse().ok())
                .map(|_| wkt_of(&shape))
        };
        assert_eq!(
            read("MultiLineString", "[[[0, 1], [2,3]], [ [4,5],[6,7e0] ]]").unwrap(),
            "MULTILINESTRING ((0 1,2 3),(4 5,6 7))"
        );
        assert_eq!(read("Point", "[1, -2]").unwrap(), "POINT (1 -2)");
        for (kind, coordinates) in
            [("Point", "[1, 2, 3]"), ("Polygon", "[[]]"), ("Polygon", "[[0, 1]]"), ("Point", "[[0, 1]]")]
        {
            assert_eq!(read(kind, coordinates), None);
        }
    }
}
