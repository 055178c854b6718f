//! GeoPackage's geometry blobs: a header, perhaps a box, and then WKB.

use std::ops::Range;

use rusqlite::Connection;
use rusqlite::functions::{Context as Call, FunctionFlags};

use ogrcut_kernel::{Rect, wkb};

const MAGIC: [u8; 3] = *b"GP\0";
const LITTLE_ENDIAN: u8 = 1;
const XY_BOX: u8 = 1 << 1;
const EMPTY: u8 = 1 << 4;
const EXTENDED: u8 = 1 << 5;
const SRS_ID: Range<usize> = 4..8;

/// Appends the blob of a geometry with those `bounds`. A point needs no box.
pub fn write(wkb: &[u8], bounds: &Rect, srs_id: i32, out: &mut Vec<u8>) {
    let has_box = !bounds.is_empty() && bounds.min != bounds.max;
    out.extend_from_slice(&MAGIC);
    out.push(LITTLE_ENDIAN | if has_box { XY_BOX } else { 0 } | if bounds.is_empty() { EMPTY } else { 0 });
    out.extend_from_slice(&srs_id.to_le_bytes());
    if has_box {
        for side in [bounds.min[0], bounds.max[0], bounds.min[1], bounds.max[1]] {
            out.extend_from_slice(&side.to_le_bytes());
        }
    }
    out.extend_from_slice(wkb);
}

/// `None` if it is not a standard blob.
#[inline]
pub fn wkb_of(blob: &[u8]) -> Option<&[u8]> {
    let [flags, ..] = blob.strip_prefix(&MAGIC)? else { return None };
    let box_ordinates = [0, 4, 6, 6, 8].get(usize::from(flags >> 1 & 7))?;
    if flags & EXTENDED != 0 {
        return None;
    }
    blob.get(SRS_ID.end + 8 * box_ordinates..)
}

fn bounds_in(call: &Call) -> Rect {
    let wkb = call.get_raw(0).as_blob().ok().and_then(wkb_of);
    wkb.and_then(|wkb| wkb::from_bytes(wkb).ok()).map_or(Rect::EMPTY, |shape| shape.bounds())
}

/// Adds the functions that a spatial index's triggers call, and `with_srs(blob, id)` for blobs that we wrote.
pub fn add_functions(database: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    database.create_scalar_function("ST_IsEmpty", 1, flags, |call| Ok(bounds_in(call).is_empty()))?;
    for (side, name) in ["ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY"].into_iter().enumerate() {
        database.create_scalar_function(name, 1, flags, move |call| Ok(bounds_in(call).sides()[side]))?;
    }
    database.create_scalar_function("with_srs", 2, flags, |call| {
        let mut blob: Option<Vec<u8>> = call.get(0)?;
        if let Some(id) = blob.as_mut().and_then(|blob| blob.get_mut(SRS_ID)) {
            id.copy_from_slice(&call.get::<i32>(1)?.to_le_bytes());
        }
        Ok(blob)
    })
}
