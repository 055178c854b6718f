//! Positions, and the nested arrays that hold them, read straight from the text.

use super::text;
use ogrcut_kernel::{Shape, Xy};

/// Numbers after the third have no meaning in either format, and are passed over.
#[derive(Clone, Copy)]
pub struct Position {
    pub xy: Xy,
    pub z: Option<f64>,
}

/// Adds a vertex. The first that has a height gives the others a height of 0.
#[inline]
pub fn push(position: Position, shape: &mut Shape) {
    if position.z.is_some() && !shape.dims.z {
        shape.dims.z = true;
        shape.zm.resize(shape.xy.len(), [0.0; 2]);
    }
    shape.push(position.xy, [position.z.unwrap_or(0.0), 0.0]);
}

/// Walks nested arrays of numbers, in text that is known to be JSON. Each method gives `None` if something else is next.
pub struct Cursor<'a> {
    json: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn over(json: &'a str) -> Self {
        Self { json, at: 0 }
    }

    /// The next byte that is no white space or comma.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.json.as_bytes().get(self.at)? {
                ..=b' ' | b',' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Calls `item` at each item of an array, which it must pass.
    #[inline]
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (self.peek()? == b'[').then(|| self.at += 1)?;
        while self.peek()? != b']' {
            item(self)?;
        }
        self.at += 1;
        Some(())
    }

    #[inline]
    pub fn token(&mut self) -> &'a str {
        let rest = &self.json[self.at..];
        let length = rest.bytes().position(|byte| matches!(byte, 0..=b' ' | b',' | b']')).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    #[inline]
    pub fn position(&mut self) -> Option<Position> {
        let (mut numbers, mut count) = ([None; 3], 0);
        self.list(|cursor| {
            let token = cursor.token();
            let number = if token == "null" { None } else { Some(text::number(token)?) };
            numbers.get_mut(count).into_iter().for_each(|slot| *slot = number);
            count += 1;
            Some(())
        })?;
        let [x, y, z] = numbers;
        (count >= 2).then(|| Position { xy: [x, y].map(|ordinate| ordinate.unwrap_or(f64::NAN)), z })
    }
}
