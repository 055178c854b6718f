//! Well-known binary: ISO and PostGIS flavours in, little-endian ISO out.

use std::ops::Range;

use super::{Dims, Form, Kind, Shape};

const MAX_DEPTH: usize = 32;
const COLLECTION: u32 = 7;

/// Why bytes could not be read as a shape.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WkbError {
    #[error("the WKB claims more than its bytes hold")]
    Truncated,
    #[error("the WKB is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the value is not WKB of a known geometry type")]
    Unknown,
    #[error("the WKB holds curves")]
    Curved,
}

/// A geometry type as ISO numbers it: 1 for Point to 7 for GeometryCollection, with its dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeometryType {
    pub base: u32,
    pub dims: Dims,
}

impl GeometryType {
    pub const NAMES: [&str; 7] =
        ["Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"];

    pub fn code(self) -> u32 {
        self.base + 1000 * u32::from(self.dims.z) + 2000 * u32::from(self.dims.m)
    }

    /// The name that GeoParquet gives it, such as `Polygon Z`.
    pub fn name(self) -> String {
        let suffix = ["", " Z", " M", " ZM"][self.code() as usize / 1000];
        format!("{}{suffix}", Self::NAMES[self.base as usize - 1])
    }
}

/// A set of geometry types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeSet(u32);

impl TypeSet {
    #[inline]
    pub fn insert(&mut self, member: GeometryType) {
        self.0 |= 1 << (member.base * 4 + u32::from(member.dims.z) + 2 * u32::from(member.dims.m));
    }

    pub fn extend(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn iter(self) -> impl Iterator<Item = GeometryType> {
        let member = |bit: u32| GeometryType { base: bit / 4, dims: Dims { z: bit & 1 != 0, m: bit & 2 != 0 } };
        (4..32).filter(move |bit| self.0 >> bit & 1 != 0).map(member)
    }

    /// Every ordinate that any member has.
    pub fn dims(self) -> Dims {
        Dims { z: self.iter().any(|member| member.dims.z), m: self.iter().any(|member| member.dims.m) }
    }
}

/// Reads `bytes` into `shape`. Counts are checked against the bytes left before anything is reserved.
pub fn read(bytes: &[u8], shape: &mut Shape) -> Result<(), WkbError> {
    let mut reader = Reader { bytes, big_endian: false, curved: false };
    reader.geometry(shape, 0)?;
    if reader.curved { Err(WkbError::Curved) } else { Ok(()) }
}

struct Reader<'a> {
    bytes: &'a [u8],
    big_endian: bool,
    curved: bool,
}

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, count: usize) -> Result<&'a [u8], WkbError> {
        self.bytes.split_off(..count).ok_or(WkbError::Truncated)
    }

    #[inline]
    fn number(&mut self) -> Result<u32, WkbError> {
        let (word, rest) = self.bytes.split_first_chunk().ok_or(WkbError::Truncated)?;
        self.bytes = rest;
        Ok(if self.big_endian { u32::from_be_bytes(*word) } else { u32::from_le_bytes(*word) })
    }

    fn header(&mut self) -> Result<(u32, Dims), WkbError> {
        self.big_endian = match self.take(1)?[0] {
            0 => true,
            1 => false,
            _ => return Err(WkbError::Unknown),
        };
        let word = self.number()?;
        let (postgis_z, postgis_m, srid) = (word >> 31 != 0, word >> 30 & 1 != 0, word >> 29 & 1 != 0);
        let iso = word & 0x1fff_ffff;
        if iso >= 4000 {
            return Err(WkbError::Unknown);
        }
        if srid {
            self.number()?;
        }
        Ok((iso % 1000, Dims { z: postgis_z || (iso / 1000) & 1 != 0, m: postgis_m || iso >= 2000 }))
    }

    fn path(&mut self, count: u32, dims: Dims, shape: &mut Shape) -> Result<(), WkbError> {
        let size = (count as usize).checked_mul(8 * dims.count()).ok_or(WkbError::Truncated)?;
        let words = self.take(size)?.as_chunks::<8>().0;
        if !self.big_endian && dims.is_flat() && shape.dims.is_flat() {
            shape.xy.extend(words.as_chunks::<2>().0.iter().map(|pair| pair.map(f64::from_le_bytes)));
            return Ok(());
        }
        let value = if self.big_endian { f64::from_be_bytes } else { f64::from_le_bytes };
        for vertex in words.chunks_exact(dims.count()) {
            let z = if dims.z { value(vertex[2]) } else { 0.0 };
            let m = if dims.m { value(vertex[dims.count() - 1]) } else { 0.0 };
            shape.push([value(vertex[0]), value(vertex[1])], [z, m]);
        }
        Ok(())
    }

    fn geometry(&mut self, shape: &mut Shape, depth: usize) -> Result<(), WkbError> {
        if depth > MAX_DEPTH {
            return Err(WkbError::TooDeep);
        }
        let (base, dims) = self.header()?;
        if depth == 0 {
            shape.reset(dims);
            shape.form = match base {
                1..=3 | 17 => Form::Single,
                COLLECTION => Form::Collection,
                _ => Form::Multi,
            };
        } else if (dims.z && !shape.dims.z) || (dims.m && !shape.dims.m) {
            shape.dims = Dims { z: dims.z || shape.dims.z, m: dims.m || shape.dims.m };
            shape.zm.resize(shape.xy.len(), [0.0; 2]);
        }
        self.curved |= (8..=12).contains(&base);
        match base {
            1 => {
                self.path(1, dims, shape)?;
                // POINT EMPTY is spelled as two NaNs.
                if shape.open_path()[0].iter().all(|ordinate| ordinate.is_nan()) {
                    shape.xy.pop();
                    shape.zm.pop();
                }
                shape.end_path();
                shape.end_part(Kind::Point);
            }
            2 | 8 => {
                let count = self.number()?;
                self.path(count, dims, shape)?;
                shape.end_path();
                shape.end_part(Kind::Line);
            }
            3 | 17 => {
                for _ in 0..self.number()? {
                    let count = self.number()?;
                    self.path(count, dims, shape)?;
                    shape.end_path();
                }
                shape.end_part(Kind::Polygon);
            }
            4..=7 | 9..=12 | 15 | 16 => {
                for _ in 0..self.number()? {
                    self.geometry(shape, depth + 1)?;
                }
            }
            _ => return Err(WkbError::Unknown),
        }
        Ok(())
    }
}

/// Appends `parts` of a shape to `out`, wrapped as `form` where they allow it, and returns the type written.
pub fn write(shape: &Shape, parts: Range<usize>, form: Form, out: &mut Vec<u8>) -> GeometryType {
    if form == Form::Single && parts.len() == 1 {
        return write_part(shape, parts.start, out);
    }
    let mut kinds = parts.clone().map(|part| shape.kind(part));
    let base = match kinds.next() {
        Some(first) if form != Form::Collection && kinds.all(|kind| kind == first) => first as u32 + 4,
        _ => COLLECTION,
    };
    let written = write_header(base, shape.dims, out);
    out.extend_from_slice(&(parts.len() as u32).to_le_bytes());
    for part in parts {
        write_part(shape, part, out);
    }
    written
}

pub fn to_bytes(shape: &Shape) -> Vec<u8> {
    let mut out = Vec::with_capacity(shape.xy.len() * 16 + 32);
    write(shape, shape.parts(), shape.form, &mut out);
    out
}

pub fn from_bytes(bytes: &[u8]) -> Result<Shape, WkbError> {
    let mut shape = Shape::default();
    read(bytes, &mut shape).map(|()| shape)
}

#[inline]
fn write_header(base: u32, dims: Dims, out: &mut Vec<u8>) -> GeometryType {
    let written = GeometryType { base, dims };
    let [a, b, c, d] = written.code().to_le_bytes();
    out.extend_from_slice(&[1, a, b, c, d]);
    written
}

#[inline]
fn write_part(shape: &Shape, part: usize, out: &mut Vec<u8>) -> GeometryType {
    let (kind, paths) = (shape.kind(part), shape.paths_of(part));
    let written = write_header(kind as u32 + 1, shape.dims, out);
    if kind == Kind::Polygon {
        out.extend_from_slice(&(paths.len() as u32).to_le_bytes());
    }
    for path in paths {
        let vertices = shape.vertices_of(path);
        if kind != Kind::Point {
            out.extend_from_slice(&(vertices.len() as u32).to_le_bytes());
        }
        if shape.dims.is_flat() && cfg!(target_endian = "little") {
            out.extend_from_slice(bytemuck::cast_slice(&shape.xy[vertices]));
            continue;
        }
        for vertex in vertices {
            let ([x, y], [z, m]) = (shape.xy[vertex], shape.zm_at(vertex));
            let ordinates = [Some(x), Some(y), shape.dims.z.then_some(z), shape.dims.m.then_some(m)];
            out.extend(ordinates.into_iter().flatten().flat_map(f64::to_le_bytes));
        }
    }
    written
}
