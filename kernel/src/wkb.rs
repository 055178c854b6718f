//! Well-known binary: ISO and PostGIS flavours in, little-endian ISO out.

use std::ops::Range;

use super::{BaseType, Dims, Form, GeometryType, Kind, Shape};

const MAX_DEPTH: usize = 32;
const COLLECTION: u32 = 7;

/// WKB of the type 0, which no geometry has. It stands for one that its format's reader could not make sense of.
pub const MALFORMED: &[u8] = &[1, 0, 0, 0, 0];

/// Why bytes could not be read as a shape.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WkbError {
    #[error("the WKB claims more than its bytes hold")]
    Truncated,
    #[error("the WKB is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the value is not WKB of a known geometry type")]
    Unknown,
    #[error("the geometry is malformed: its coordinates do not fit its type")]
    Malformed,
    #[error("the WKB holds curves")]
    Curved,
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
        let postgis_z = word >> 31 != 0;
        let postgis_m = word >> 30 & 1 != 0;
        let srid = word >> 29 & 1 != 0;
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

    /// Passes over one geometry, if it [`is_plain`]. `visit` gets the size of each flat path, and of all from its start onwards.
    fn skip_plain(&mut self, depth: usize, visit: &mut impl FnMut(usize, usize)) -> Option<GeometryType> {
        let code = self.take(1).ok().filter(|order| *order == [1] && depth <= MAX_DEPTH).and(self.number().ok())?;
        let dims = Dims { z: (code / 1000) & 1 != 0, m: code >= 2000 };
        let base = BaseType::from_code(code % 1000).filter(|_| code < 4000)?;
        let count = if base == BaseType::Point { 1 } else { self.number().ok()? };
        let mut skip_path = |reader: &mut Self, vertices: u32| {
            let (size, left) = (vertices as usize * 8 * dims.count(), reader.bytes.len());
            reader.take(size).ok()?;
            if dims.is_flat() {
                visit(size, left);
            }
            Some(())
        };
        match base {
            BaseType::Point | BaseType::LineString => skip_path(self, count)?,
            BaseType::Polygon => {
                for _ in 0..count {
                    let vertices = self.number().ok()?;
                    skip_path(self, vertices)?;
                }
            }
            _ => {
                let fits = |member: &GeometryType| {
                    member.dims == dims && base.kind().is_none_or(|kind| member.base == BaseType::single(kind))
                };
                for _ in 0..count {
                    self.skip_plain(depth + 1, visit).filter(fits)?;
                }
            }
        }
        Some(GeometryType { base, dims })
    }

    fn geometry(&mut self, shape: &mut Shape, depth: usize) -> Result<(), WkbError> {
        if depth > MAX_DEPTH {
            return Err(WkbError::TooDeep);
        }
        let (base, dims) = self.header()?;
        if depth == 0 {
            shape.reset(dims);
            shape.xy.reserve(self.bytes.len() / (8 * dims.count()));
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
            0 => return Err(WkbError::Malformed),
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
        Some(first) if form != Form::Collection && kinds.all(|kind| kind == first) => BaseType::multi(first),
        _ => BaseType::GeometryCollection,
    };
    if parts == shape.parts() {
        out.reserve(9 + 9 * parts.len() + 4 * shape.paths().len() + 8 * shape.dims.count() * shape.xy.len());
    }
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
fn write_header(base: BaseType, dims: Dims, out: &mut Vec<u8>) -> GeometryType {
    let written = GeometryType { base, dims };
    let [a, b, c, d] = written.code().to_le_bytes();
    out.extend_from_slice(&[1, a, b, c, d]);
    written
}

#[inline]
fn write_part(shape: &Shape, part: usize, out: &mut Vec<u8>) -> GeometryType {
    let kind = shape.kind(part);
    let paths = shape.paths_of(part);
    let written = write_header(BaseType::single(kind), shape.dims, out);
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
            let [x, y] = shape.xy[vertex];
            let [z, m] = shape.zm_at(vertex);
            let ordinates = [Some(x), Some(y), shape.dims.z.then_some(z), shape.dims.m.then_some(m)];
            out.extend(ordinates.into_iter().flatten().flat_map(f64::to_le_bytes));
        }
    }
    written
}

/// Whether `bytes` are exactly one geometry as we and GDAL write it: little-endian ISO, of straight edges, with members
/// that fit their collection.
pub fn is_plain(bytes: &[u8]) -> bool {
    let mut reader = Reader { bytes, big_endian: false, curved: false };
    reader.skip_plain(0, &mut |_, _| ()).is_some() && reader.bytes.is_empty()
}

/// Visits, in order, where `bytes` hold the vertices of each path with no Z or M, for as far as they are plain.
#[inline]
pub fn each_flat_path(bytes: &[u8], mut visit: impl FnMut(Range<usize>)) {
    let mut reader = Reader { bytes, big_endian: false, curved: false };
    reader.skip_plain(0, &mut |size, left| visit(bytes.len() - left..bytes.len() - left + size));
}
