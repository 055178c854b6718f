//! Finding the features of a GeoJSON file by its brackets alone, so that they can be parsed on several threads.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use crate::error::Fallible;

/// About the bytes of the features that one thread reads at a time.
pub const CHUNK_BYTES: u64 = 1 << 20;

/// What may stand between features: white space, commas, and the record separator of RFC 8142.
pub const SEPARATORS: [char; 7] = [' ', '\n', '\r', '\t', ',', '\u{1e}', '\u{feff}'];

#[derive(Default)]
pub struct Layout {
    /// The text of the first top-level object, with nothing in its array of features.
    pub head: Vec<u8>,
    /// The texts of any later collections, likewise.
    pub later_heads: Vec<Vec<u8>>,
    /// Runs of features. A top-level object that is no collection is a feature itself.
    pub chunks: Vec<Range<u64>>,
}

impl Layout {
    /// Of a file that holds any number of objects, one after another.
    pub fn of(file: impl Read) -> Fallible<Self> {
        let mut file = BufReader::with_capacity(1 << 16, file);
        let (mut this, mut object) = (Self::default(), Vec::new());
        let (mut depth, mut in_string, mut is_escaped) = (0_u32, false, false);
        let (mut in_features, mut is_collection) = (false, false);
        // Where the text starts that is in no chunk yet.
        let (mut start, mut position) = (0, 0);
        while let bytes @ [_, ..] = file.fill_buf()? {
            for (&byte, at) in bytes.iter().zip(position..) {
                match byte {
                    _ if in_string => {
                        (in_string, is_escaped) = (is_escaped || byte != b'"', !is_escaped && byte == b'\\')
                    }
                    b'[' if depth == 1 && ends_in_features_key(&object) => {
                        object.push(byte);
                        (depth, in_features, is_collection, start) = (2, true, true, at + 1);
                    }
                    b'{' => depth += 1,
                    b'[' if depth > 0 => depth += 1,
                    b'"' if depth > 0 => in_string = true,
                    b']' | b'}' if depth > 0 => {
                        depth -= 1;
                        if (in_features && depth <= 2) || (depth == 0 && !is_collection) {
                            in_features = depth == 2;
                            this.add_chunk(start..at + u64::from(depth != 1));
                            start = at + 1;
                        }
                        if depth == 0 {
                            object.push(byte);
                            this.add_object(&mut object, std::mem::take(&mut is_collection));
                            start = at + 1;
                        }
                    }
                    // These are the separators, the bytes of a byte order mark, and the padding of some writers.
                    b' ' | b'\n' | b'\r' | b'\t' | b',' | 0x1e | 0xef | 0xbb | 0xbf | 0 => {}
                    _ if depth == 0 => {
                        return Err(format!("it is damaged, or not GeoJSON in UTF-8: see byte {at}").into());
                    }
                    _ => {}
                }
                if !in_features && depth > 0 {
                    object.push(byte);
                }
            }
            let count = bytes.len();
            position += count as u64;
            file.consume(count);
        }
        if depth > 0 { Err("it is damaged: it, or one of its features, is cut short".into()) } else { Ok(this) }
    }

    fn add_chunk(&mut self, bytes: Range<u64>) {
        match self.chunks.last_mut() {
            Some(last) if last.end == bytes.start && last.end - last.start < CHUNK_BYTES => last.end = bytes.end,
            _ => self.chunks.push(bytes),
        }
    }

    fn add_object(&mut self, object: &mut Vec<u8>, is_collection: bool) {
        if self.head.is_empty() {
            self.head = std::mem::take(object);
        } else if is_collection {
            self.later_heads.push(std::mem::take(object));
        }
        object.clear();
    }
}

fn ends_in_features_key(text: &[u8]) -> bool {
    text.trim_ascii_end().strip_suffix(b":").is_some_and(|key| key.trim_ascii_end().ends_with(b"\"features\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head_and_features(text: &str) -> (String, String) {
        let layout = Layout::of(text.as_bytes()).unwrap();
        let features = layout.chunks.iter().map(|chunk| &text[chunk.start as usize..chunk.end as usize]).collect();
        (String::from_utf8(layout.head).unwrap(), features)
    }

    #[test]
    fn features_are_found_whatever_their_text_holds() {
        let features = r#"{"a": "}]\"{"}, {"features": [1]}"#;
        let text = format!(r#"{{"name": "features", "features": [{features}], "type": "x"}}"#);
        let head = r#"{"name": "features", "features": [], "type": "x"}"#;
        assert_eq!(head_and_features(&text), (head.into(), features.into()));
        assert_eq!(head_and_features("{\"a\":[1]}\n{}\n"), ("{\"a\":[1]}".into(), "{\"a\":[1]}\n{}".into()));
    }
}
